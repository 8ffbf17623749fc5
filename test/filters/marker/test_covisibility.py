import math

import pytest

from bayes_belief.errors import InputError
from support.configs import marker_tracker

IDS = {"ids": [1, 2, 3], "memory": 2.0}
WEAK = {"detection_rate": 0.3, "false_alarm_rate": 0.01, "correlation_time": 0.3}
ONE_WITH_TWO = [0.8, 0.0, 0.0]


def observe_ids(tracker, seconds, ids, start=0.0, bearing=None):
    poses = None if bearing is None else [(math.sin(bearing), 0, math.cos(bearing), 0, 0, 0, 1)] * len(ids)
    for frame_index in range(seconds * 4):
        tracker.observe("camera", start + frame_index / 4, ids=ids, poses=poses)


def test_a_hit_raises_only_its_covisible_id_and_never_confirms_it():
    tracker = marker_tracker(IDS | {"company": {"shares": ONE_WITH_TWO}}, WEAK)
    observe_ids(tracker, 5, [1])
    assert tracker.probability("tag", 2) > 0.3 > 0.05 > tracker.probability("tag", 3)
    assert list(tracker.beliefs["tag"].confirmed) in ([], ["1"])
    observe_ids(tracker, 60, [], start=5)
    assert tracker.probability("tag", 2) < 0.05


def test_a_new_layout_outweighs_the_given_shares():
    tracker = marker_tracker(IDS | {"company": {"shares": ONE_WITH_TWO}}, WEAK)
    observe_ids(tracker, 120, [1, 3])
    observe_ids(tracker, 60, [], start=120)
    observe_ids(tracker, 5, [1], start=180)
    assert tracker.probability("tag", 3) > 2 * tracker.probability("tag", 2)


def test_a_hit_at_the_image_border_decays_faster():
    def get_final_probability(bearing):
        tracker = marker_tracker(IDS | {"company": {"spread": 0.25, "memory": 30.0}}, WEAK)
        observe_ids(tracker, 5, [1], bearing=bearing)
        observe_ids(tracker, 6, [], start=5)
        return tracker.probability("tag", 1)

    assert get_final_probability(0.0) > 3 * get_final_probability(0.5)
    assert get_final_probability(-0.5) == pytest.approx(get_final_probability(0.5))


@pytest.mark.parametrize(
    ("belief", "message"),
    [({"ids": [1]}, "needs 2 to 100 ids"), ({"ids": [1, 2]}, "does not match the 2 ids; calibrate again")],
)
def test_shares_must_match_the_ids(belief, message):
    with pytest.raises(InputError, match=message):
        marker_tracker(belief | {"company": {"shares": ONE_WITH_TWO}})
