"""The shipped gate, on the live node, between real detectors' types and a stand-in for Nav2's docking."""

import math
import time
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

from support.bags import APRILTAGS, apriltags, header

pytest.importorskip("rclpy")
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from support.live import BEST_EFFORT, build, statuses

pytestmark = pytest.mark.usefixtures("packages")

SHIPPED = Path(__file__).parents[2] / "config" / "nav2_docking.yaml"
NAV2_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.VOLATILE)
NAV2_TIMEOUT = 1.0  # its external_detection_timeout: an older stamp fails the approach
RATE, START, DOCK = 30, 1_700_000_000.123, 7
LONGEST_GAP = round(NAV2_TIMEOUT * RATE) - 1  # frames without the dock that plain Nav2 survives
TURN = {"x": 0.1, "y": -0.7, "z": 0.1, "w": 0.7}


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def assert_estimates(forwarded, detected):
    """Check that each forwarded pose has the header of its detection, and is within 1 cm and 1 degree."""
    assert [each.header for each in forwarded] == [each.header for each in detected]
    for estimate, detection in zip(forwarded, detected, strict=True):
        assert get_numbers(estimate.pose) == pytest.approx(get_numbers(detection.pose), abs=0.009)


def get_numbers(pose):
    """Return the position and the quaternion, with the sign that makes its w positive."""
    sign = math.copysign(1, pose.orientation.w)
    return [getattr(pose.position, axis) for axis in "xyz"] + [
        sign * getattr(pose.orientation, axis) for axis in "xyzw"
    ]


class Approach:
    """A detector, the node and Nav2's subscriber.

    The clock is simulated, and waits for the node at each detection, so a busy machine changes nothing.
    """

    def __init__(self, live, config, sim_time=True):
        self.live, self.now, self.sim_time = live, START, sim_time
        self.sent, self.received = [], []  # the dock's poses; (time of arrival, pose)
        self.blank = False  # whether the detector leaves its poses all zero
        self.waits = True  # whether a confirmed hit must go out before the next frame comes
        live.node.create_subscription(PoseStamped, "detected_dock_pose", self._receive, NAV2_QOS)
        self.node = live.start(config, "-p", f"use_sim_time:={sim_time}")
        self.updates = live.listen("bayes_belief/updates")
        self._clock = live.publisher("clock", "rosgraph_msgs/msg/Clock", subscribers=int(sim_time))
        self.connect()
        live.until(lambda: self.show([]) or live.wait(0.02) or self.updates)

    def show(self, ids, frames=1, **more):
        for _ in range(frames):
            self.pause(1)
            if self.detect(ids, **more):
                dock = self.live.until(self._latest_update)
                if dock["message"] in ("hit", "confirmed") and dock["confirmed"] == "1" and self.waits:
                    self.live.until(
                        lambda: self.received and self.received[-1][1].header == self.sent[-1].header
                    )

    def pause(self, frames):
        """Let time pass with no word from the detector or its camera."""
        self.now = self.now + frames / RATE if self.sim_time else time.time()
        self._clock.send({"clock": header(self.now)["stamp"]})

    def pose_of(self, id, is_dock):
        """Return a pose that no other tag or frame has."""
        position = {"x": id + 0.5 * (not is_dock), "y": self.now % 1 / 100, "z": 1.5}
        pose = {"position": {} if self.blank else position, "orientation": {} if self.blank else TURN}
        if is_dock:
            self.sent.append(
                build("geometry_msgs/msg/PoseStamped", {"header": header(self.now), "pose": pose})
            )
        return pose

    @property
    def forwarded(self):
        self.live.wait(0.2)  # for anything that should not have been sent
        return [pose for _, pose in self.received]

    @property
    def oldest_stamp(self):
        """The greatest age that Nav2's newest pose ever reached."""
        return max(arrival - seconds(pose) for (_, pose), (arrival, _) in pairwise(self.received))

    def _receive(self, pose):
        self.received.append((self.now if self.sim_time else time.time(), pose))

    def _latest_update(self):
        mine = (status for status in statuses(self.updates[-1:]) if status["hypothesis"] == str(DOCK))
        return next((status for status in mine if abs(status["time"] - self.now) < 1e-4), None)


class AprilTagApproach(Approach):
    """apriltag_ros sends every frame, empty or not, and puts the poses in TF."""

    def __init__(self, live, tf_first=False, **more):
        self._order = -1 if tf_first else 1
        super().__init__(live, SHIPPED, **more)

    def connect(self):
        self._tf = self.live.publisher("tf", "tf2_msgs/msg/TFMessage")
        self._detections = self.live.publisher("detections", APRILTAGS)

    def detect(self, ids, family="tag36h11"):
        transforms = []
        for id in ids:
            pose = self.pose_of(id, (family, id) == ("tag36h11", DOCK))
            moved = {"translation": pose["position"], "rotation": pose["orientation"]}
            transforms.append(
                {"header": header(self.now), "child_frame_id": f"{family}:{id}", "transform": moved}
            )
        both = [(self._detections, apriltags(self.now, ids, family)), (self._tf, {"transforms": transforms})]
        for sender, message in both[:: self._order]:
            sender.send(message)
        return bool(ids or self.updates)


class ArucoApproach(Approach):
    """ros2_aruco is silent on an empty frame, and its messages carry the poses."""

    def __init__(self, live):
        settings = yaml.safe_load(SHIPPED.read_text())["/**"]["ros__parameters"]
        del settings["sources"]["camera"]["forward"]["tf_frame"]
        settings["sources"]["camera"]["frame_topic"] = "camera_info"
        super().__init__(live, settings)

    def connect(self):
        self._detections = self.live.publisher("detections", "ros2_aruco_interfaces/msg/ArucoMarkers")
        self._frames = self.live.publisher("camera_info", "sensor_msgs/msg/CameraInfo", BEST_EFFORT)

    def detect(self, ids):
        self._frames.send({"header": header(self.now)})
        if ids:
            poses = [self.pose_of(id, id == DOCK) for id in ids]
            self._detections.send({"header": header(self.now), "marker_ids": ids, "poses": poses})
        return bool(ids)


@pytest.fixture(params=["tf_after", "tf_before", "in_message"])
def approach(request, live, packages):
    if request.param == "in_message":
        return ArucoApproach(live)
    return AprilTagApproach(live, tf_first=request.param == "tf_before")


def test_only_the_believed_dock_gets_through_with_its_stamp_and_pose(approach):
    approach.show([DOCK], 3)  # a ghost
    approach.show([], RATE)
    approach.show([9], RATE)
    assert ("9", "confirmed") in [(s["hypothesis"], s["message"]) for s in statuses(approach.updates)]
    assert approach.forwarded == []

    approach.show([9, DOCK, 3], RATE)
    approach.show([9], 5)
    count = len(approach.forwarded)
    assert count >= RATE / 2
    assert_estimates(approach.forwarded, approach.sent[-count:])


def test_the_docks_id_in_another_family_never_gets_through(live):
    approach = AprilTagApproach(live)
    approach.show([DOCK], RATE, family="tag16h5")
    assert approach.forwarded == []
    approach.show([DOCK], RATE)
    before = approach.forwarded
    approach.show([DOCK], 10, family="tag16h5")  # while the true dock is still confirmed
    assert approach.forwarded == before != []


def test_gaps_that_plain_nav2_survives_lose_no_pose(approach):
    approach.show([DOCK], RATE)
    withheld = len(approach.sent) - len(approach.forwarded)
    for gap in (lambda frames: approach.show([], frames), approach.pause) * 2:
        gap(LONGEST_GAP)
        approach.show([DOCK], RATE // 2)
    assert "miss" in {
        status["message"] for status in statuses(approach.updates) if status["confirmed"] == "1"
    }
    assert_estimates(approach.forwarded, approach.sent[withheld:])
    assert approach.oldest_stamp == pytest.approx(NAV2_TIMEOUT, abs=1e-4)  # as it is without the gate


def test_an_all_zero_pose_is_a_hit_that_is_not_forwarded(approach):
    approach.blank, approach.waits = True, False
    approach.show([DOCK], RATE)
    approach.live.until(lambda: "id 7 is confirmed but not forwarded" in approach.node.output)
    assert approach.node.output.count("all zero") == 1
    assert approach.forwarded == []

    approach.blank = False
    approach.show([DOCK], 10)
    assert_estimates(approach.forwarded, approach.sent[-6:])  # the place has to be believed first


def test_on_the_wall_clock_poses_arrive_within_nav2s_timeout(live):
    approach = AprilTagApproach(live, sim_time=False)
    live.until(lambda: approach.show([DOCK]) or live.wait(1 / RATE) or len(approach.received) == 10)
    assert min(arrival - seconds(pose) for arrival, pose in approach.received) < NAV2_TIMEOUT
    assert_estimates(approach.forwarded[-1:], approach.sent[-1:])
