"""Small `one_of` and `search` beliefs, maps, and worked examples, for tests."""

from typing import NamedTuple

import cv2
import numpy as np

from bayes_belief.config.load import make_config
from bayes_belief.kinds.registry import make_belief

GREY_LEVELS = {".": 254, "#": 0, "?": 205}


def make_parameters(kind, belief, source):
    return {
        "beliefs": {"b": {"kind": kind, **belief}},
        "sources": {"s": {"belief": "b", **source}},
        "pose": {"topic": "pose"},
    }


def build_belief(kind, belief, source):
    """Return the belief `b`, whose source is `s`."""
    return make_belief(make_config(make_parameters(kind, belief, source)), "b")


def get_probabilities(belief):
    """Return every probability: the ids or cells, then `other`."""
    return belief.distribution.weights / belief.distribution.total


def write_map(directory, pixels, image="map.pgm", **settings):
    """Write a map from pixels, or from rows of `.`, `#` and `?`, the top row first."""
    if isinstance(pixels, str):
        pixels = np.array([[GREY_LEVELS[symbol] for symbol in row] for row in pixels.split()], np.uint8)
    cv2.imwrite(str(directory / image), pixels)
    defaults = {
        "resolution": 1.0,
        "origin": [0, 0, 0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    lines = [
        f"{key}: {value}\n"
        for key, value in ({"image": image} | defaults | settings).items()
        if value is not None
    ]
    (directory / "map.yaml").write_text("".join(lines))
    return directory / "map.yaml"


class WorkedExample(NamedTuple):
    """A worked example: settings, what arrives on the topic `in`, and every probability after each."""

    belief: dict
    source: dict
    type: str
    messages: list
    results: list

    @property
    def parameters(self):
        return {
            "beliefs": {"b": self.belief},
            "sources": {"s": {"belief": "b", "topic": "in", **self.source}},
        }


def _make_failed_search(prior, detection_rate, results):
    belief = {"kind": "search", "ids": list("ABCD"[: len(prior)]), "prior": prior}
    source = {"fields": {"cell": "data"}, "detection_rate": detection_rate}
    return WorkedExample(belief, source, "std_msgs/msg/String", [{"data": "A"}] * len(results), results)


_READING = {"fields": {"reading": "data"}}
CASES = {
    "rooms": WorkedExample(
        {"kind": "one_of", "ids": ["a", "b", "c"], "prior": [0.3, 0.3, 0.4]},
        _READING | {"likelihoods": {"door": [2 / 3, 1 / 6, 1 / 8]}},
        "std_msgs/msg/String", [{"data": "door"}], [[0.6667, 0.1667, 0.1667]],
    ),
    "gaussian": WorkedExample(
        {"kind": "one_of", "ids": ["near", "far"]},
        _READING | {"means": [2.0, 2.3], "sigma": 0.1},
        "std_msgs/msg/Float64", [{"data": 2.1}], [[0.8176, 0.1824]],
    ),
    "two_failures": _make_failed_search(
        [0.4, 0.3, 0.2, 0.1], 0.5, [[0.25, 0.375, 0.25, 0.125], [0.1429, 0.4286, 0.2857, 0.1429]]
    ),
    "one_failure": _make_failed_search([0.5, 0.3, 0.2], 0.6, [[0.2857, 0.4286, 0.2857]]),
    "many_failures": _make_failed_search(
        [0.7, 0.3], 0.4, [[p, 1 - p] for p in (0.7 * 0.6**m / (0.7 * 0.6**m + 0.3) for m in range(1, 7))]
    ),
    "zero_prior": WorkedExample(  # from the floor of 1e-6, each reading multiplies the odds by 100
        {"kind": "one_of", "ids": ["a", "b"], "prior": [1.0, 0.0]},
        _READING | {"likelihoods": {"3": [0.01, 1.0]}},
        "std_msgs/msg/Int32", [{"data": 3}] * 4,
        [[0.9999, 0.0001], [0.9901, 0.0099], [0.5, 0.5], [0.0099, 0.9901]],
    ),
}  # fmt: skip


def apply_observations(belief, observations, period):
    """Apply `observations` at intervals of `period` seconds, and return the updates."""
    return [
        update
        for index, observation in enumerate(observations)
        for update in belief.update("s", index * period, observation).updates
    ]
