"""Loop-closure beliefs and candidates for tests."""

import numpy as np

from bayes_belief.config.load import make_config
from bayes_belief.keyframes import parse_keyframe
from bayes_belief.kinds.registry import make_belief
from bayes_belief.types import KeyframeId, LoopCandidate

PAIR_FIELDS = {"query": "query", "match": "match"}
RECOGNISER = {"belief": "loop", "topic": "candidates", "fields": PAIR_FIELDS}
SCORED_RECOGNISER = RECOGNISER | {"fields": PAIR_FIELDS | {"score": "score"}}
ICP = {
    "belief": "loop",
    "topic": "checks",
    "fields": PAIR_FIELDS | {"passed": "passed"},
    "detection_rate": 0.95,
    "false_alarm_rate": 0.01,
}


def make_loop_config(belief=None, *, calibrating=False, **sources):
    """The belief `loop`; by default with the sources `place` and `icp`."""
    beliefs = {"loop": {"kind": "loop_closure", **(belief or {})}}
    sources = sources or {"place": RECOGNISER, "icp": ICP}
    return make_config({"beliefs": beliefs, "sources": sources}, calibrating=calibrating)


def parse_keyframes(*values):
    """Return a KeyframeId for each of `values`, unless it is one already."""
    return tuple(value if isinstance(value, KeyframeId) else parse_keyframe(value) for value in values)


class LoopDriver:
    """Drives the belief `loop`, one message a second."""

    def __init__(self, config=None):
        self.updates, self.timestamp = [], 0.0
        self.belief = make_belief(config or make_loop_config(), "loop")

    def send(self, source, query, match, score=None, passed=None, hit=True):
        """Return the first update that the message caused, if any."""
        count = len(self.updates)
        self.timestamp += 1
        self.updates += self.belief.update(
            source, self.timestamp, LoopCandidate(*parse_keyframes(query, match), score, passed, hit)
        ).updates
        return self.updates[count] if len(self.updates) > count else None

    def send_candidates(self, pairs, source="place"):
        return [self.send(source, *pair[:5]) for pair in pairs]

    def send_check(self, query, match, passed, source="icp"):
        return self.send(source, query, match, passed=passed)


def generate_candidates(seed, count=2000, revisits=0.25, separation=5.0, scale=1.0):
    """Return a recogniser's best match for each keyframe, and the truth by (query, match).

    True runs advance at their own slope, with occasional outliers. Half of the false candidates
    continue a run of their own. True scores are `separation` deviations above the false, times `scale`.
    """
    rng, candidates, truth, false_match = np.random.default_rng(seed), [], {}, 500
    for first_query in range(10_000, 10_000 + count, 50):
        is_revisit, start, slope = rng.random() < revisits, rng.integers(500, 9000), rng.choice([1, -1, 0.6])
        for i in range(50):
            is_true = bool(is_revisit and rng.random() > 0.03)
            false_match = false_match + rng.integers(-2, 3) if rng.random() < 0.5 else rng.integers(500, 9000)
            pair = parse_keyframes(first_query + i, int(start + slope * i if is_true else false_match))
            candidates.append(LoopCandidate(*pair, scale * rng.normal(separation * is_true)))
            truth[pair] = is_true
    return candidates, truth
