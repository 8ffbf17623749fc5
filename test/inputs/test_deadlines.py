"""The deadlines of many sources expire in the order of their times."""

from bayes_belief import Tracker


def test_misses_of_many_sources_are_inferred_in_order():
    periods = {f"camera{index}": 0.1 + index * 0.013 for index in range(12)}
    sources = {name: {"belief": "tag", "frame_period": period} for name, period in periods.items()}
    tracker = Tracker.from_dict({"beliefs": {"tag": {"kind": "marker"}}, "sources": sources})
    for name in sources:
        tracker.observe(name, 100.0, ids=[7])
    events = tracker.tick(103.0).events
    deadlines = [event.time + periods[event.source] / 2 for event in events]
    assert deadlines == sorted(deadlines)
    for name, period in periods.items():
        assert sum(event.source == name for event in events) == int(3.0 / period - 0.5)
