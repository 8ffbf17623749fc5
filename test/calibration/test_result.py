import numpy as np
import pytest

from bayes_belief.calibration.result import RateCount


def test_intervals_cover_the_true_rate_and_widen_for_repeats():
    counts = np.random.default_rng(0).binomial(200, 0.1, 1000)
    covered = [
        low <= 0.1 <= high for low, high in (RateCount("", count, 200).compute_interval() for count in counts)
    ]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
    assert np.ptp(RateCount("", 200, 2000, 4.0).compute_interval()) == pytest.approx(
        np.ptp(RateCount("", 50, 500).compute_interval())
    )
    assert (
        RateCount("", 0, 50).compute_interval()[0],
        RateCount("", 9, 50).has_few_events,
        RateCount("", 10, 50).has_few_events,
    ) == (0, True, False)
