"""The yes-or-no and loop-closure reference values, through the functions, a replay and the live node."""

import pytest

from bayes_belief import bayes_update, posterior_binary
from bayes_belief.filters.bayes import compute_vote_rate
from support.bags import write_bag
from support.configs import PLAIN_BELIEF, PLAIN_SOURCE, replay_rows
from support.stand_ins import CANDIDATE_FIELDS, CHECK_FIELDS, CLOSURE, TAG_FIELDS, TAGS, closure, tags

# name: prior, detection rate, false-alarm rate, hits and misses, result
MARKERS = {
    "base_rate": (0.05, 0.8, 0.1, "H", 0.2963),
    "even": (0.5, 0.8, 0.1, "H", 0.8889),
    "corridor": (0.01, 0.8, 0.1, "H", 0.0748),
    "silence": (0.05, 0.8, 0.1, "M", 0.0116),
    "five_frames": (0.05, 0.8, 0.1, "HHHHM", 0.9796),
    "rounded_vote": (0.05, 0.9421, 0.0086, "H", 0.8522),
    "rare": (0.001, 0.99, 0.01, "H", 0.0902),
    "rare_19_68": (0.02, 0.95, 0.05, "H", 19 / 68),
    "rare_1_12": (0.01, 0.9, 0.1, "H", 1 / 12),
}
VOTED = (0.05, 0.8, 0.1, "HMHMH", 0.8528)
LOOPS = {"500:20": 0.3125, "900:300": 0.9774, "1400:700": 0.0224}
EXPECTED = {(name, "7"): case[-1] for name, case in (MARKERS | {"vote": VOTED}).items()}
EXPECTED |= {("loop", pair): value for pair, value in LOOPS.items()}


def scenario():
    """Return the settings and the messages of every case at once."""
    beliefs = {"loop": {"kind": "loop_closure", "prior": 0.01}}
    rates = {"detection_rate": 0.95, "false_alarm_rate": 0.01}
    sources = {
        "place": {"belief": "loop", "topic": "place", "fields": CANDIDATE_FIELDS},
        "icp": {"belief": "loop", "topic": "icp", "fields": CHECK_FIELDS, **rates},
    }
    messages = [("place", CLOSURE, 1.0, closure(1.0, *pair.split(":"))) for pair in LOOPS]
    messages += [
        ("icp", CLOSURE, 1.1, closure(1.1, 900, 300, 1)),
        ("icp", CLOSURE, 1.1, closure(1.1, 1400, 700)),
    ]
    for name, (prior, d, f, frames, _) in (MARKERS | {"vote": VOTED}).items():
        beliefs[name] = {"kind": "marker", "ids": [7], "prior": prior, **PLAIN_BELIEF}
        rates = {"detection_rate": d, "false_alarm_rate": f, **PLAIN_SOURCE}
        sources[name] = {"belief": name, "topic": name, "fields": TAG_FIELDS, **rates}
        for i, frame in enumerate(frames):
            messages.append((name, TAGS, 1.2 + i / 10, tags(1.2 + i / 10, [7] if frame == "H" else [])))
    sources["vote"]["vote"] = [3, 5]
    return {"beliefs": beliefs, "sources": sources}, sorted(messages, key=lambda message: message[2])


@pytest.mark.parametrize("name", MARKERS)
def test_functions(name):
    p, d, f, frames, expected = MARKERS[name]
    both = [p, 1 - p]
    for frame in frames:
        likelihood = (d, f) if frame == "H" else (1 - d, 1 - f)
        p, both = posterior_binary(p, *likelihood), bayes_update(both, likelihood)
    assert (p, both[0]) == pytest.approx((expected, expected), abs=5e-5)


def test_functions_for_a_vote_and_a_loop_closure():
    d, f = compute_vote_rate(0.8, 3, 5), compute_vote_rate(0.1, 3, 5)
    candidate = posterior_binary(0.01, 0.9, 0.02)
    checked = posterior_binary(candidate, 0.95, 0.01), posterior_binary(candidate, 0.05, 0.99)
    assert (d, f, posterior_binary(0.05, d, f)) == pytest.approx((0.9421, 0.0086, 0.8528), abs=5e-5)
    assert (candidate, *checked) == pytest.approx(tuple(LOOPS.values()), abs=5e-5)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_replay(tmp_path, storage):
    settings, messages = scenario()
    bag = write_bag(tmp_path / "run.bag", [(f"/{topic}", *rest) for topic, *rest in messages], storage)
    last = {
        (row["belief"], row["hypothesis"]): float(row["probability"]) for row in replay_rows(bag, settings)
    }
    assert last == pytest.approx(EXPECTED, abs=5e-5)


def test_live_node(live):
    from support.live import statuses

    settings, messages = scenario()
    live.start(settings)
    arrays = live.listen("bayes_belief/updates")
    senders = {topic: live.publisher(topic, type) for topic, type in {m[0]: m[1] for m in messages}.items()}
    for topic, _, _, message in messages:
        senders[topic].send(message)
    live.until(lambda: len(statuses(arrays)) >= len(messages))
    last = {
        (status["name"], status["hypothesis"]): float(status["probability"]) for status in statuses(arrays)
    }
    assert last == pytest.approx(EXPECTED, abs=5e-5)
