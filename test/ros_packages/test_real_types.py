"""The live node on other projects' message types, with no `fields`, against a replay of the same run."""

import itertools
import math
import random

import pytest

from support.bags import APRILTAGS, apriltags, header, write_bag
from support.configs import marker_settings, replay_rows
from support.detectors import MARKER_MESSAGES, rtabmap_info

pytest.importorskip("rclpy")
from support.live import LATCHED, statuses

pytestmark = pytest.mark.usefixtures("packages")

TF = "tf2_msgs/msg/TFMessage"
PATIENT = {"timeout": 1000.0}  # a busy test machine must not make the source stale


def table(rows):
    return [(row["hypothesis"], row["probability"], row["confirmed"]) for row in rows]


def same_live_and_replayed(live, settings, messages):
    """Check that (topic, type, seconds, message) tuples give the same rows both ways, and return them."""
    rows = replay_rows(write_bag(live.folder / "run", [(f"/{m[0]}", *m[1:]) for m in messages]), settings)
    live.start(settings)
    updates = live.listen("bayes_belief/updates")
    senders = {
        topic: live.publisher(topic, type, *[LATCHED] * (topic == "tf_static"))
        for topic, type in dict(message[:2] for message in messages).items()
    }
    for topic, _, t, message in messages:
        due = sum(float(row["time"]) < t - 1e-6 for row in rows)
        live.until(lambda due=due: sum(len(array.status) for array in updates) >= due)
        senders[topic].send(message)
    live.until(lambda: len(statuses(updates)) >= len(rows))
    assert table(statuses(updates)) == table(rows)
    return rows


@pytest.mark.parametrize(
    "type", [APRILTAGS, "apriltag_msgs/msg/ApriltagArrayStamped", "ros2_aruco_interfaces/msg/ArucoMarkers"]
)
def test_marker_detectors(live, type):
    chance = random.Random(1)
    frames = [[7] * 4] + [[7] + [chance.randrange(100, 500)] * (chance.random() < 0.3) for _ in range(30)]
    times = [5 + i / 30 for i in range(len(frames))]
    messages = [
        ("detections", type, t, MARKER_MESSAGES[type](t, ids)) for t, ids in zip(times, frames, strict=True)
    ]
    rows = same_live_and_replayed(live, marker_settings(source=PATIENT), messages)
    assert float(rows[0]["probability"]) == pytest.approx(0.2963, abs=5e-5)
    assert {row["hypothesis"] for row in rows if row["confirmed"] == "1"} == {"7"}


def test_confirmed_markers_go_out_with_their_places(live):
    type = "aruco_opencv_msgs/msg/ArucoDetection"
    live.start(marker_settings(source=PATIENT))
    arrays = live.listen("bayes_belief/tag/markers", "vision_msgs/msg/Detection3DArray")
    camera, stamps = live.publisher("detections", type), itertools.count(1, 1 / 30)
    live.until(lambda: camera.send(MARKER_MESSAGES[type](next(stamps), [7])) or live.wait(0.03) or arrays)
    ((result,),) = (detection.results for detection in arrays[0].detections)
    assert (result.hypothesis.class_id, result.pose.pose.position.z) == ("7", pytest.approx(1.5))
    assert result.hypothesis.score > 0.95


def test_rtabmap(live):
    infos = [rtabmap_info(10, 100, None), rtabmap_info(11, 200, 50, strength=1.0)]
    infos += [rtabmap_info(12 + i, 500 + i, 20 + i) for i in range(4)]
    settings = {
        "beliefs": {"loop": {"kind": "loop_closure"}},
        "sources": {"slam": {"belief": "loop", "topic": "info"}},
    }
    messages = [("info", "rtabmap_msgs/msg/Info", 10 + i, info) for i, info in enumerate(infos)]
    first, *_, last = same_live_and_replayed(live, settings, messages)
    assert (first["hypothesis"], float(first["probability"])) == ("500:20", pytest.approx(0.3125))
    assert float(last["probability"]) > float(first["probability"])


def transform(t, parent, child, x, yaw=0.0):
    moved = {"translation": {"x": x}, "rotation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}
    return {"transforms": [{"header": header(t, parent), "child_frame_id": child, "transform": moved}]}


def test_landmarks_with_the_pose_from_tf(live):
    """On an open site, the rover drives from x = 10 towards tags 1 and 2. 2 is gone, and 3 is behind it."""
    belief = {
        "kind": "landmark",
        "ids": [1, 2, 3],
        "x": [15.0, 15.0, 5.0],
        "y": [0.0, 0.5, 0.0],
        "prior": 0.5,
    }
    source = PATIENT | {"view": {"half_angle": 0.6, "far": 6.0}, "occlusion": False}
    settings = marker_settings(belief, source, pose={"map_frame": "map", "robot_frame": "base_link"})
    messages = [("tf_static", TF, 1.0, transform(0, "map", "odom", 10.0))]
    for i in range(30):
        t = 1 + i / 10
        messages.append(("tf", TF, t, transform(t, "odom", "base_link", i / 10, 0.1 * math.sin(i))))
        messages.append(("detections", APRILTAGS, t, apriltags(t, [1])))
    last = {
        row["hypothesis"]: float(row["probability"])
        for row in same_live_and_replayed(live, settings, messages)
    }
    assert last["1"] > 0.95
    assert last["2"] < 0.05
    assert last["3"] == pytest.approx(0.5, abs=0.01)
