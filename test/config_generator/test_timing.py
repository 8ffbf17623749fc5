"""The frame period that `init` infers from the gaps between a silent detector's messages."""

import random
from types import SimpleNamespace

import pytest

from bayes_belief.config_generator.timing import iterate_timing_options
from bayes_belief.types import DetectionFrame


@pytest.mark.parametrize(("rate", "seconds"), [(15, 90), (30, 30)])
def test_the_gaps_between_false_alarms_are_not_taken_for_a_frame_period(rate, seconds):
    sampler = SimpleNamespace(bag=SimpleNamespace(topics={}))
    for rng in map(random.Random, range(100)):
        stamps = [frame_index / rate for frame_index in range(rate * seconds) if rng.random() < 0.05]
        candidate = SimpleNamespace(
            preset=SimpleNamespace(silent=True),
            topic=SimpleNamespace(name="/detections"),
            frames=[(timestamp, timestamp, DetectionFrame({"7": None})) for timestamp in stamps],
        )
        assert all(
            option["frame_period"][0] < 1.5 / rate for option in iterate_timing_options(sampler, candidate)
        )
