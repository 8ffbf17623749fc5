"""The recommendation of one pair of thresholds."""

import random

import pytest

from bayes_belief.calibration.result import OperatingPoint
from bayes_belief.calibration.thresholds import format_recommendation, recommend_point


def make_point(confirm_threshold, true_positives, false_positives):
    return OperatingPoint(confirm_threshold, 0.2, true_positives, false_positives, 1000 - true_positives)


def test_the_recommended_pair_is_never_beaten_and_never_worse_than_the_written_one():
    rng = random.Random(0)
    for _ in range(500):
        points = [make_point(index, 100 * rng.randint(1, 5), 50 * rng.randint(0, 4)) for index in range(6)]
        written, best = points[0], recommend_point(points[0], points)
        assert best.precision >= written.precision and best.recall >= written.recall
        for other in points:
            gains = other.precision - best.precision, other.recall - best.recall
            assert min(gains) < 0 or max(gains) == 0


@pytest.mark.parametrize(
    ("written_counts", "other_counts", "expected"),
    [
        ((800, 200), (800, 200), "Keep confirm_threshold 0.95 and release_threshold 0.2."),
        ((800, 0), (990, 10), "Keep confirm_threshold 0.95"),
        ((800, 200), (900, 100), "90.0%, against 80.0% and 80.0% with your thresholds. Set them"),
        ((800, 0), (801, 0), "The gain is small"),
        ((0, 0), (500, 500), "Use confirm_threshold 0.8 and release_threshold 0.2."),
        ((0, 0), (0, 5), "none is recommended"),
    ],
)
def test_the_advice(written_counts, other_counts, expected):
    written = make_point(0.95, *written_counts)
    assert expected in format_recommendation(written, [make_point(0.8, *other_counts), written])
