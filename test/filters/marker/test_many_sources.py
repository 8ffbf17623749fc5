"""A marker belief with many sources gives the largest of the probabilities that each source would give."""

import random

import pytest

from bayes_belief import Tracker
from bayes_belief.filters.marker.binary_filter import BACKGROUND
from bayes_belief.filters.marker.max_odds import MaxOddsIndex


def make_tracker(sources, *, details=True, **belief):
    settings = {
        "beliefs": {"tag": {"kind": "marker", **belief}},
        "sources": {name: {"belief": "tag", **source} for name, source in sources.items()},
    }
    return Tracker.from_dict(settings, details=details)


@pytest.mark.parametrize("seed", range(5))
def test_the_index_agrees_with_a_scan_of_every_source(seed):
    generator, index, odds_by_source = random.Random(seed), MaxOddsIndex(), {}
    for _ in range(500):
        source = generator.choice("abcde")
        names = [BACKGROUND, *generator.sample("1234", generator.randrange(4))] * (generator.random() < 0.9)
        odds_by_source[source] = {name: generator.choice([0.5, 1.0, generator.random()]) for name in names}
        index.set_odds(source, odds_by_source[source])
        active = [odds for odds in odds_by_source.values() if odds]
        assert set(index.ids) == {name for odds in active for name in odds}
        for name in "12345" if active else "":
            assert index.get_max_odds(name) == max(odds.get(name, odds[BACKGROUND]) for odds in active)


@pytest.mark.parametrize("details", [True, False])
def test_the_probability_is_the_largest_of_the_sources(details):
    generator = random.Random(0)
    sources = {f"camera{index}": {"detection_rate": 0.5 + index / 20} for index in range(6)}
    combined = make_tracker(sources, details=details)
    separate = {name: make_tracker({name: source}) for name, source in sources.items()}
    for frame in range(300):
        for index, name in enumerate(sources):
            ids = [(frame // 60 + index) % 4] * (generator.random() < 0.8)
            for tracker in (combined, separate[name]):
                tracker.observe(name, frame / 10, ids=ids)
        for marker_id in range(5):
            expected = max(tracker.probability("tag", marker_id) for tracker in separate.values())
            assert combined.probability("tag", marker_id) == pytest.approx(expected, rel=1e-5)


def test_an_id_is_released_only_after_the_last_source_has_lost_it():
    tracker, decisions = make_tracker({"front": {}, "rear": {}, "side": {}}, details=False), []
    for frame in range(150):
        for name, end_frame in (("front", 30), ("rear", 80), ("side", 0)):
            updates = tracker.observe(name, frame / 10, ids=[7] * (frame < end_frame))
            decisions += [(update.decision, update.time) for update in updates]
    assert [decision for decision, _ in decisions] == ["confirmed", "released"]
    assert 9.0 < decisions[1][1] < 10.0


def test_an_id_that_outlives_its_source_by_a_high_prior_is_released_by_the_others():
    weak_source = {"detection_rate": 0.1, "false_alarm_rate": 0.01}
    tracker = make_tracker({"front": {}, "rear": weak_source}, prior_topic="prior", memory=0.5)
    tracker.set_prior("tag", 0.9)
    for frame in range(60):
        if frame < 20:
            tracker.observe("front", frame / 10, ids=[7])
        tracker.observe("rear", frame / 10, ids=[])
    assert tracker.is_confirmed("tag", 7)
    tracker.set_prior("tag", 0.01)
    for frame in range(60, 120):
        tracker.observe("rear", frame / 10, ids=[])
    assert not tracker.is_confirmed("tag", 7)
