"""The hard cases, from a bag, through the file that `init` writes, to the forwarded poses."""

import math
import random

import pytest

from bayes_belief.config.load import make_config
from bayes_belief.geometry.poses import make_planar_pose
from bayes_belief.replay.run import Replay
from bayes_belief.types import StepResult
from support.bags import header, write_bag
from support.planar import MOUNT, PlanarCamera, get_angle, make_marker, mirror_pose
from support.runs import generate_settings
from support.scenes import START, as_fields, transform


class BagRecorder:
    """Takes the place of a tracker, and keeps each frame as the messages of ros2_aruco and of odometry."""

    def __init__(self):
        transforms = [transform(START, "base_link", "camera", MOUNT)]
        self.rows = [("/tf_static", "tf2_msgs/msg/TFMessage", START, {"transforms": transforms})]

    def step(self, source, t, ids, poses=(), robot=None, mount=None):
        stamp = START + t
        if robot:
            pose = {"pose": as_fields(make_planar_pose(*robot))}
            odometry = {"header": header(stamp, "odom"), "child_frame_id": "base_link", "pose": pose}
            self.rows.append(("/odom", "nav_msgs/msg/Odometry", stamp, odometry))
        if ids:  # ros2_aruco sends no empty frames
            markers = {"header": header(stamp), "marker_ids": ids, "poses": list(map(as_fields, poses))}
            self.rows.append(("/markers", "ros2_aruco_interfaces/msg/ArucoMarkers", stamp + 0.01, markers))
        return StepResult()


def make_camera(**options):
    camera = PlanarCamera(**options)
    camera.tracker = BagRecorder()
    return camera


@pytest.fixture
def run_gate(tmp_path, capsys):
    def run(camera):
        """Return the verdict on each detection, with `init`'s settings."""
        bag = write_bag(tmp_path / "bag", camera.tracker.rows)
        settings = generate_settings(capsys, bag)
        (source,) = settings["sources"].values()
        source["forward"] = {"topic": "out", "id": 7}
        with Replay(bag, make_config(settings)) as replay:
            return [result for step in replay.steps() for result in step.gate_results]

    return run


def get_withheld_times(results):
    return [result.time - START for result in results if result.rejection_reason]


@pytest.mark.parametrize("has_odometry", [True, False])
def test_a_marker_that_is_read_on_one_frame_in_four_while_driving_has_no_gap(run_gate, has_odometry):
    camera = make_camera(has_odometry=has_odometry)
    camera.run(
        15,
        lambda t: make_marker(3, 0.3, 0.4) if t < 5 or camera.random.random() < 0.25 else None,
        lambda t: (0.2 * max(t - 5, 0), 0, 0),
    )
    assert max(get_withheld_times(run_gate(camera))) < 1


def test_a_noisy_marker_seen_head_on_is_forwarded_within_two_seconds(run_gate):
    camera = make_camera(rate=5, noise=0.5).run(20, lambda t: make_marker(1.5))
    assert max(get_withheld_times(run_gate(camera))) < 1.8


def test_a_marker_that_is_found_elsewhere_after_a_dropout_is_forwarded_at_once(run_gate):
    camera = make_camera(has_odometry=False).run(5, lambda t: make_marker(2)).run(0.5, lambda t: None)
    assert max(get_withheld_times(run_gate(camera.run(5, lambda t: make_marker(2, 0.6))))) < 5.9


def test_the_true_orientation_goes_out_while_a_parked_robots_solution_flips(run_gate):
    camera, marker = make_camera(rate=5, noise=0.05), lambda t: make_marker(1.5, 0.0, 0.6)
    results = run_gate(camera.run(60, marker).run(4, marker, alter=mirror_pose))
    assert max(get_withheld_times(results)) < 1
    assert max(get_angle(result.pose, camera.true_poses[-1]) for result in results[-20:]) < 2


def test_a_moving_marker_that_is_detected_once_a_second_is_followed(run_gate):
    camera = make_camera(rate=1, noise=0.1)
    camera.run(60, lambda t: make_marker(1.8 + 0.8 * math.sin(0.5 * t), 0.7 * math.sin(0.7 * t), 0.5))
    assert len(get_withheld_times(run_gate(camera))) < 8


def test_a_random_depth_is_never_forwarded(run_gate):
    def randomize_depth(pose):
        scale = generator.uniform(1.5, 9) / pose[2]
        return *(scale * each for each in pose[:3]), *pose[3:]

    generator = random.Random(0)
    camera = make_camera().run(20, lambda t: make_marker(2, 0.2, 0.5), alter=randomize_depth)
    assert len(get_withheld_times(run_gate(camera))) == 300


@pytest.mark.parametrize("seed", range(10))
def test_a_silent_detectors_false_alarms_at_90_hz_are_never_forwarded(run_gate, seed):
    def get_false_alarm(t):
        x, y, yaw = (camera.random.uniform(*limits) for limits in [(1, 5), (-0.5, 0.5), (-1, 1)])
        return make_marker(x, y, yaw) if camera.random.random() < 0.05 else None

    camera = make_camera(has_odometry=False, rate=90, seed=seed)
    results = run_gate(camera.run(20, get_false_alarm))
    assert [result.rejection_reason for result in results] == ["id not confirmed"] * len(camera.times)
