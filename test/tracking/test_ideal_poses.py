"""Exact poses, as an ideal simulated detector gives them, with no `forward`."""

import math

import pytest

from bayes_belief import Tracker
from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from support.configs import marker_settings
from support.planar import get_angle


def get_errors(get_pose, get_robot=None):
    """Return the degrees from each accepted estimate to its detection, over 20 s at 10 Hz."""
    tracker, errors = Tracker.from_dict(marker_settings()), []
    for index in range(200):
        t = index / 10
        keywords = {"robot": get_robot(t), "mount": (0, 0, 0)} if get_robot else {}
        (result,) = tracker.step("camera", t, ids=[7], poses=[get_pose(t)], **keywords).gate_results
        errors += [] if result.rejection_reason else [get_angle(result.pose, get_pose(t))]
    return errors


@pytest.mark.parametrize("has_odometry", [True, False])
@pytest.mark.parametrize("get_yaw", [lambda t: 0.05 * max(t - 2, 0), lambda t: 0.05 * max(10 - t, 0)])
def test_an_orientation_may_start_or_end_at_exactly_the_identity(has_odometry, get_yaw):
    def get_robot(t):
        return 0.1 * t, 0.0, get_yaw(t)

    def get_pose(t):
        return compose(inverse(make_planar_pose(*get_robot(t))), make_planar_pose(3, 0, 0))

    errors = get_errors(get_pose, get_robot if has_odometry else None)
    assert len(errors) > 190
    assert max(errors) < 2


def test_an_object_that_turns_all_the_way_round_is_followed():
    errors = get_errors(lambda t: make_planar_pose(2, 0, 0.1 + 0.5 * t), lambda t: (0, 0, 0))
    assert len(errors) > 190
    assert max(errors[10:]) < 10  # it takes a second to tell a turn through head-on from noise


@pytest.mark.parametrize("w", [0.0, 1e-300, 1e-7])
def test_an_outlier_that_faces_exactly_away_is_dropped(w):
    facing, away = (0.0, 0.0, 2.0, 0.0, 0.0, 1.0, 0.0), (0.0, 0.0, 2.0, 1.0, 0.0, 0.0, w)
    errors = get_errors(lambda t: away if math.isclose(t, 5) else facing)
    assert len(errors) == 196
    assert max(errors) < 0.01


@pytest.mark.parametrize("offset", [(0.3, 0.0), (0.0, 0.25), (-0.25, 0.2)])
def test_one_false_alarm_near_a_static_marker_does_not_move_the_estimate(offset):
    tracker, errors = Tracker.from_dict(marker_settings()), []
    for index in range(30):
        x, y = (3 + offset[0], offset[1]) if index == 20 else (3, 0)
        pose = make_planar_pose(x, y, 2.8)
        step = tracker.step("camera", index / 10, ids=[7], poses=[pose], robot=(0, 0, 0), mount=(0, 0, 0))
        (result,) = step.gate_results
        errors += [] if result.rejection_reason else [math.dist(result.pose[:2], (3, 0))]
    assert len(errors) > 24
    assert max(errors) < 0.01
