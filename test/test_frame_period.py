"""The one estimator of a source's frame period."""

import random

import pytest

from bayes_belief.frame_period import estimate_frame_period


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ([], 0.0),
        ([0.1] * 8 + [100.0], 0.1),  # an outage
        ([0.0, 0.0, 0.0, 0.4] * 4, 0.1),  # bursts
        ([4.0, 6.0, 5.0, 60.0], 5.0),  # a slow source
    ],
)
def test_a_source_that_sends_every_frame(gaps, expected):
    assert estimate_frame_period(gaps) == pytest.approx(expected)


def test_a_few_split_frames_do_not_shorten_the_period():
    assert estimate_frame_period([0.24] * 100 + [0.003] * 5 + [3.0] * 20, omits_frames=True) == 0.24


@pytest.mark.parametrize("detection_rate", [0.05, 0.3, 0.95])
def test_a_detector_that_omits_empty_frames(detection_rate):
    rng, gaps, frame_count = random.Random(0), [], 0
    while len(gaps) < 500:
        frame_count += 1
        if rng.random() < detection_rate:
            gaps.append(frame_count * 0.1 + rng.gauss(0, 0.003))
            frame_count = 0
    assert estimate_frame_period(gaps, omits_frames=True) == pytest.approx(0.1, rel=0.02)
