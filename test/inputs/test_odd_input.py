"""Field paths, live changes and Python arguments that do not fit."""

import math

import numpy as np
import pytest

from bayes_belief import InputError, Tracker
from support.configs import marker_settings, marker_tracker
from support.detectors import MARKER_MESSAGES
from support.driving import Driver

VISION, BUNDLES = "vision_msgs/msg/Detection2DArray", "apriltag_ros/msg/AprilTagDetectionArray"
GRID = {"kind": "search", "grid": {"origin": [0, 0], "resolution": 1, "size": [4, 4]}}


def test_a_score_of_ones_own_still_judges_each_detections_best_class():
    driver = Driver(
        marker_settings(source={"fields": {"score": "detections[].bbox.size_x"}, "min_score": 20})
    )
    message = MARKER_MESSAGES[VISION](1.0, [7, 8])
    message["detections"][1]["bbox"] = {"size_x": 30.0}
    driver.send("/detections", VISION, 1.0, message)
    assert [update.hypothesis for update in driver.updates] == ["8"]


def test_scores_that_are_not_beside_the_classes_are_a_bad_message():
    score = "detections[].results[0].pose.covariance[]"
    driver = Driver(marker_settings(source={"fields": {"score": score}, "min_score": 0}))
    driver.send("/detections", VISION, 1.0, MARKER_MESSAGES[VISION](1.0, [7]))
    assert "the ids and their scores differ in number" in driver.tracker.warnings[0]


@pytest.mark.parametrize(
    ("belief", "source", "type", "words"),
    [
        ({}, {"fields": {"score": "detections[].size[]"}, "min_score": 0}, BUNDLES, "more lists than the id"),
        ({}, {"fields": {"id": "data", "stamp": "data"}}, "std_msgs/msg/Bool", "is true or false"),
        (GRID, {"fields": {"cell": "detections[].id"}}, VISION, "list of several cells"),
        (GRID, {"fields": {"cell": "detections[].bbox.center.position"}}, VISION, "list of several cells"),
    ],
)
def test_a_path_of_the_wrong_shape_is_refused_before_any_message(belief, source, type, words):
    with pytest.raises(InputError, match=words):
        Driver(marker_settings(belief, source)).send("/detections", type, 1.0, {})


def test_a_closure_whose_fields_leave_out_one_robot_takes_it_for_robot_0():
    driver = Driver(
        marker_settings({"kind": "loop_closure"}, {"fields": {"query": "robot1_id", "match": "robot0_id"}})
    )
    driver.send("/detections", "cslam_common_interfaces/msg/InterRobotLoopClosure", 1.0, {"robot0_id": 2})
    assert [update.hypothesis for update in driver.updates] == ["2/0:0/2"]


@pytest.mark.parametrize("keys", [["pose.topic"], ["sources.rear.belief"]])
def test_a_live_change_cannot_remove_a_whole_part(keys):
    settings = marker_settings(pose={"topic": "pose"})
    settings["sources"]["rear"] = {"belief": "tag"}
    with pytest.raises(InputError, match="cannot change while running"):
        Tracker.from_dict(settings).change(dict.fromkeys(keys))


def relaxed(tracker):
    tracker.observe("camera", 0.0, ids=[])
    return tracker.observe("camera", 1000.0, ids=[7])[0].prior


def test_a_context_prior_outlasts_every_change_but_a_new_prior():
    tracker = marker_tracker()
    tracker.set_prior("tag", 0.5)
    tracker.change({"sources.camera.detection_rate": 0.7})
    with pytest.raises(InputError, match="could never be confirmed"):
        tracker.change({"beliefs.tag.prior": 0.01, "beliefs.tag.memory": 1e-5})
    assert relaxed(tracker) == pytest.approx(0.5)
    tracker.change({"beliefs.tag.prior": 0.2})
    tracker.reset()
    assert relaxed(tracker) == pytest.approx(0.2)


def test_ids_may_be_given_as_opencv_returns_them():
    tracker, expected = marker_tracker(), marker_tracker()
    updates = tracker.observe("camera", 1.0, ids=np.array([[7], [8]], np.int32), scores=np.ones((2, 1)))
    assert updates == expected.observe("camera", 1.0, ids=[7, 8], scores=[1.0, 1.0]) != []
    assert tracker.observe("camera", 1.1, ids=None) == expected.observe("camera", 1.1, ids=[]) != []


def test_a_dummy_pose_setting_makes_no_difference_to_a_program_that_passes_robot():
    estimates = []
    for settings in ({}, {"pose": {"topic": "unused"}}):
        tracker = Tracker.from_dict(
            {"beliefs": {"tag": {"kind": "marker"}}, "sources": {"camera": {"belief": "tag"}}} | settings
        )
        for index in range(40):
            count, distance = int(index % 4 > 0), 4 - index / 100 + 0.01 * (-1) ** index
            robot = index / 100, 0, 0
            tracker.observe(
                "camera",
                index / 10,
                ids=[7] * count,
                ranges=[distance] * count,
                bearings=[0.0] * count,
                robot=robot,
            )
        estimates.append(tracker.beliefs["tag"].leading_place(7))
    assert estimates[0] == estimates[1] and estimates[0].pose[0] == pytest.approx(4, abs=0.02)


@pytest.mark.parametrize("kind", ["landmark", "search"])
def test_a_program_that_passes_robot_needs_no_pose_setting(kind):
    belief = {"kind": kind, "ids": [7, 8], "x": [2.0, -2.0], "y": [0.0, 0.0], "prior": [0.5, 0.5]}
    source = {"belief": "map", "view": {"half_angle": 0.5, "far": 5.0}} | (
        {"id": 7} if kind == "search" else {"occlusion": False}
    )
    tracker = Tracker.from_dict({"beliefs": {"map": belief}, "sources": {"camera": source}})
    tracker.observe("camera", 1.0, ids=[], robot=(0, 0, 0))
    assert tracker.probability("map", 7) < 0.5 <= tracker.probability("map", 8) and not tracker.warnings
    tracker.observe("camera", 1.1, ids=[])
    assert "pass `robot`" in tracker.warnings[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("t", None),
        ("t", math.nan),
        ("ids", 7),
        ("ids", [None]),
        ("ids", [{}]),
        ("ids", np.array([[7, 8]])),
        ("robot", (1, 2)),
        ("mount", "up"),
        ("scores", ["high"]),
        ("scores", [1.0, 2.0]),
        ("poses", [(1, 2)]),
    ],
)
def test_error_names_the_invalid_argument(name, value):
    tracker = marker_tracker()
    with pytest.raises(InputError, match=rf"^{name}\b"):
        tracker.observe("camera", **{"t": 1.0, "ids": [7], name: value})
    assert tracker.probability("tag", 7) == pytest.approx(0.05)


@pytest.mark.parametrize("t", [math.inf, math.nan])
def test_time_cannot_advance_to_no_time(t):
    with pytest.raises(InputError, match="must be a finite number"):
        marker_tracker().advance(t)
