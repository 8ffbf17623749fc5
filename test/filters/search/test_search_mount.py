"""A search whose camera is not at the robot's centre, or does not face forwards."""

import math

import pytest

from bayes_belief import Tracker

REAR_MOUNT = [-1.0, 0.0, 0.3, -0.5, -0.5, 0.5, 0.5]  # an optical frame, 1 m behind the centre
REGIONS = {"ids": ["ahead", "under", "behind", "far"], "x": [2.0, -0.7, -2.0, -3.0], "y": [0.0] * 4}


def make_tracker():
    camera = {"belief": "dock", "id": 7, "view": {"half_angle": 0.5, "far": 2.5}, "mount": REAR_MOUNT}
    return Tracker.from_dict(
        {
            "beliefs": {"dock": {"kind": "search", **REGIONS}},
            "sources": {"camera": camera},
            "pose": {"topic": "pose"},
        }
    )


def test_a_miss_covers_the_regions_that_the_mounted_camera_faces():
    updates = make_tracker().observe("camera", 0.0, ids=[], robot=(0, 0, 0))
    assert [update.hypothesis for update in updates if update.outcome == "miss"] == ["behind", "far"]


def test_a_hit_is_located_through_the_mount():
    tracker = make_tracker()
    tracker.observe("camera", 0.0, ids=[7], poses=[(0, 0, 2, 0, 0, 0, 1)], robot=(0, 0, 0))
    assert tracker.probability("dock", "far") > 0.7


def test_the_recommended_look_points_the_mounted_camera_at_the_region():
    goal = make_tracker().beliefs["dock"].next_look().goal
    assert math.cos(goal.yaw - math.atan2(-goal.y, 2.0 - goal.x)) == pytest.approx(-1)
