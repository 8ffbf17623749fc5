"""An overloaded or suspended node, on each middleware and with each executor."""

import signal
import time
from pathlib import Path

import pytest

from support.bags import header
from support.configs import marker_settings
from support.stand_ins import CLOSURE, TAG_FIELDS, TAGS, tags

pytest.importorskip("rclpy")
from rclpy.qos import DurabilityPolicy, QoSProfile

from support.live import BEST_EFFORT, needs_message_info, statuses

pytestmark = needs_message_info

POSE = "geometry_msgs/msg/PoseStamped"
GATE = marker_settings(source={"id": 7, "type": POSE, "forward": {"topic": "dock", "id": 7}})
SILENT = marker_settings(source={"fields": TAG_FIELDS, "frame_period": 0.5})
NAV2_TIMEOUT = 1.0


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def gate(live):
    """Start the gate. Return its process, a function that films, and the age of each pose as it is sent."""
    from geometry_msgs.msg import PoseStamped

    node, camera, ages = live.start(GATE), live.publisher("detections", POSE), []

    def note(pose, info):
        ages.append(info["source_timestamp"] / 1e9 - seconds(pose.header.stamp))

    live.listen("dock", POSE)
    live.node.create_subscription(PoseStamped, "dock", note, 1000)

    def film(duration, rate):
        for _ in range(round(duration * rate)):
            camera.send({"header": header(time.time()), "pose": {"position": {"z": 1.0}}})
            time.sleep(1 / rate)
        live.wait(0.05)

    return node, film, ages


@pytest.mark.parametrize(
    "quirks", ["", "cyclone_humble,publisher_clock_ahead", "cyclone_jazzy", "cyclone_jazzy,no_private_api"]
)
def test_an_overloaded_node_forwards_fresh_poses_and_says_so(live, quirks):
    live.quirks = ["slow", *filter(None, quirks.split(","))]
    _, film, ages = gate(live)
    health = live.health()
    film(2.0, 100)  # five times what it can take
    live.until(lambda: health()["message"].startswith("overloaded") and int(health()["dropped"]) > 100)
    assert len(ages) > 5
    assert max(ages) < NAV2_TIMEOUT


def test_a_resumed_node_forwards_no_old_pose(live):
    node, film, ages = gate(live)
    live.until(lambda: film(0.2, 30) or ages)
    time.sleep(0.1)  # so that no frame is suspended half way
    node.process.send_signal(signal.SIGSTOP)
    try:
        film(1.5, 30)
    finally:
        node.process.send_signal(signal.SIGCONT)
    before = len(ages)
    live.until(lambda: film(0.2, 30) or len(ages) > before + 20)
    assert max(ages) < NAV2_TIMEOUT


def test_a_resumed_node_keeps_a_lone_look_and_a_latched_pose(live):
    look = {"belief": "keys", "topic": "looks", "fields": {"cell": "header.frame_id", "found": "point.x"}}
    beliefs = {"keys": {"kind": "search", "ids": ["hall", "shed"]}}
    node = live.start({"beliefs": beliefs, "sources": {"look": look}, "pose": {"topic": "amcl_pose"}})
    # A writer with a history of one may overwrite a pose that the suspended node has not acknowledged.
    latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    looks, poses = live.publisher("looks", CLOSURE), live.publisher("amcl_pose", POSE, latched, subscribers=2)
    healths = live.health("look"), live.health("pose")

    def send():
        looks.send({"header": header(time.time(), "hall")})
        poses.send({"header": header(time.time(), "map")})

    send()
    live.wait(1.1)
    node.process.send_signal(signal.SIGSTOP)
    try:
        send()
        poses.send({"header": header(time.time(), "map")})
        time.sleep(1.2)
    finally:
        node.process.send_signal(signal.SIGCONT)
    live.until(lambda: healths[0]().get("messages") == "2" and int(healths[1]()["messages"]) >= 3)
    assert [health()["dropped"] for health in healths] == ["0", "0"]


@pytest.mark.parametrize("quirks", [[], ["no_private_api"]])
def test_a_node_that_is_suspended_in_a_callback_invents_no_misses(live, quirks):
    live.quirks = ["suspended_in_first_callback", *quirks]
    node = live.start(SILENT)
    updates, camera = live.listen("bayes_belief/updates"), live.publisher("detections", TAGS, BEST_EFFORT)
    camera.send(tags(1.0, [7]))
    live.until(lambda: Path(f"/proc/{node.process.pid}/stat").read_text().split()[2] == "T")
    time.sleep(1.0)
    node.process.send_signal(signal.SIGCONT)
    live.until(lambda: updates)
    live.wait(0.5)
    assert "miss" not in {status["message"] for status in statuses(updates)}


def test_an_overloaded_node_drops_old_frames_invents_no_misses_and_recovers(live):
    node = live.start(SILENT)
    health, updates = live.health(), live.listen("bayes_belief/updates")
    camera = live.publisher("detections", TAGS, BEST_EFFORT)
    camera.send(tags(1.0, [7]))
    live.until(lambda: updates)
    node.process.send_signal(signal.SIGSTOP)
    try:
        camera.send(*(tags(1.0 + i / 2, [7]) for i in range(1, 6000)))
        time.sleep(1.0)
    finally:
        node.process.send_signal(signal.SIGCONT)
    stamps = iter(range(6000, 10**6))

    def carry_on(condition):
        camera.send(tags(1.0 + next(stamps) / 2, [7]))
        live.wait(0.02)
        return condition(health()["message"])

    live.until(lambda: carry_on(lambda message: message.startswith("overloaded")))
    live.until(lambda: carry_on(lambda message: message == "ok"))
    assert int(health()["dropped"]) > 1000
    assert "miss" not in {status["message"] for status in statuses(updates)}
