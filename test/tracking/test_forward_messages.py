"""`forward` with no `id`: the detector's own messages, with only the believed detections."""

import math

import pytest

from bayes_belief.bags.encode import serialize
from support.bags import APRILTAGS, apriltags, header
from support.configs import marker_settings
from support.driving import Driver

VISION = "vision_msgs/msg/Detection3DArray"


def at(z, x=0.0):
    return {"position": {"x": x, "z": z}, "orientation": {"w": 1.0}}


def forwarded(type, messages, **source):
    driver = Driver(marker_settings(source={"forward": {"topic": "out"}} | source))
    for i, message in enumerate(messages):
        driver.send("/detections", type, 1 + i / 10, message | {"header": header(1 + i / 10)})
    schema = driver.tracker.subscriptions["/detections"].schema
    assert driver.tracker.gates["tag"].get_forwarded_type("camera", schema) == type
    return driver.forwarded


def parallel(*seen):
    return {"marker_ids": [id for id, _ in seen], "poses": [pose for _, pose in seen]}


def items(*seen):
    return {"markers": [{"marker_id": id, "pose": pose} for id, pose in seen]}


def nested(*seen):
    """Each item has a second class, and covariances that mean nothing."""
    wild = {"hypothesis": {"class_id": "cat", "score": 0.1}, "pose": {"covariance": [math.nan] * 36}}
    results = [
        [
            wild,
            {
                "hypothesis": {"class_id": str(id), "score": 0.9},
                "pose": {"pose": pose, "covariance": [-1e300] * 36},
            },
        ]
        for id, pose in seen
    ]
    return {"detections": [{"results": each} for each in results]}


@pytest.mark.parametrize(
    ("type", "build"),
    [
        ("ros2_aruco_interfaces/msg/ArucoMarkers", parallel),
        ("aruco_opencv_msgs/msg/ArucoDetection", items),
        (VISION, nested),
    ],
)
def test_a_ghost_and_a_second_copy_are_taken_out(type, build):
    true = [(7, at(2.0)), (8, at(3.0))]
    last = build((9, at(1.0)), true[0], (7, at(2.0, x=1.0)), true[1])
    if type == VISION:
        last["detections"].insert(0, {"results": []})
    sent = forwarded(type, [build(*true)] * 10 + [last])
    assert sent[0] == serialize(type, build() | {"header": header(1.0)})
    assert sent[-2:] == [serialize(type, build(*true) | {"header": header(t)}) for t in (1.9, 2.0)]


def test_a_detector_with_no_poses_is_judged_by_its_ids_and_scores():
    def frame(*ids):
        message = apriltags(0, ids)
        message["detections"][0]["decision_margin"] = 60.0 if len(ids) == 1 else 1.0
        return message

    sent = forwarded(APRILTAGS, [frame(7)] * 9 + [frame(7, 9, 7)], min_score=10.0)
    assert sent[-2:] == [serialize(APRILTAGS, apriltags(t, [7])) for t in (1.8, 1.9)]


def test_a_message_that_is_one_detection_goes_out_whole_or_not_at_all():
    type = "geometry_msgs/msg/PoseStamped"
    sent = forwarded(type, [{"pose": at(2.0, x=float(i == 7))} for i in range(10)], id=7)
    expected = [{"header": header(1 + i / 10), "pose": at(2.0)} for i in (3, 4, 5, 6, 8, 9)]
    assert sent == [serialize(type, message) for message in expected]
