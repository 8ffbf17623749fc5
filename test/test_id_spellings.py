"""Every method that takes an id accepts each spelling of it."""

import numpy as np
import pytest

from bayes_belief import Tracker
from support.configs import marker_tracker


@pytest.mark.parametrize("spelling", [7, 7.0, np.int32(7)])
def test_a_marker_id_may_be_a_number(spelling):
    tracker = marker_tracker()
    for index in range(10):
        tracker.observe("camera", index / 10, ids=[7], poses=[(0, 0, 2, 0, 0, 0, 1)])
    belief = tracker.beliefs["tag"]
    assert belief.leading_place(spelling) == belief.leading_place("7")
    assert belief.leading_place(spelling).pose[:3] == pytest.approx((0, 0, 2))
    assert tracker.probability("tag", spelling) == tracker.probability("tag", "7") > 0.95
    assert tracker.is_confirmed("tag", spelling)


@pytest.mark.parametrize("spelling", ["500:20", "20:500", "000500:020"])
def test_a_closure_may_be_reversed_or_padded(spelling):
    source = {"belief": "loop", "detection_rate": 0.95, "false_alarm_rate": 0.01}
    tracker = Tracker.from_dict({"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"icp": source}})
    tracker.observe("icp", 0.0, query=500, match=20, passed=True)
    assert tracker.probability("loop", spelling) == pytest.approx(0.9774, abs=1e-4)
    assert tracker.is_confirmed("loop", spelling)
