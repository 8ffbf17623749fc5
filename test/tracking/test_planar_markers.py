"""The estimate of a planar marker, on the poses of a real solver, with default settings."""

import math

import numpy as np
import pytest

from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from support.planar import MOUNT, PlanarCamera, get_angle, make_marker, make_rotation, mirror_pose

with_and_without_odometry = pytest.mark.parametrize("has_odometry", [True, False])
with_seeds = pytest.mark.parametrize("seed", range(4))


def get_approach_pose(t):
    """Park for 2 s, and then curve towards a marker at x = 3."""
    distance = 0.25 * max(t - 2, 0)
    return distance, 0.8 * math.exp(-distance), -math.atan(0.8 * math.exp(-distance))


@with_and_without_odometry
@with_seeds
def test_an_approach_has_no_gap_and_far_less_angle_error_than_the_solver(has_odometry, seed):
    camera = PlanarCamera(has_odometry=has_odometry, seed=seed)
    camera.run(12, lambda t: make_marker(3), get_approach_pose)
    raw_degrees = list(map(get_angle, camera.detected_poses, camera.true_poses))[3 * camera.rate :]
    metres, degrees = camera.get_errors(since=3)
    assert camera.get_longest_gap() < 0.2
    assert degrees.mean() < np.mean(raw_degrees) * (0.5 if has_odometry else 0.7)
    assert metres.mean() < 0.025


@with_and_without_odometry
@with_seeds
def test_a_noisy_marker_seen_head_on_is_forwarded_within_two_seconds(has_odometry, seed):
    camera = PlanarCamera(has_odometry=has_odometry, rate=5, noise=0.5, seed=seed)
    camera.run(10, lambda t: make_marker(1.5))
    assert camera.get_accepted_times()[0] < 2
    assert camera.get_longest_gap() < 0.5


@pytest.mark.parametrize("normal_axis", ["z", "-z", "y"])
@pytest.mark.parametrize("yaw", [0.25, 0.6, 0.9])
@pytest.mark.parametrize("rate", [5, 30])
def test_the_true_orientation_goes_out_while_a_parked_robots_solution_flips(normal_axis, yaw, rate):
    axes = make_rotation({"z": 0.0, "-z": math.pi, "y": math.pi / 2}[normal_axis])
    camera, marker = PlanarCamera(rate=rate, noise=0.05), lambda t: make_marker(1.5, 0.0, yaw)
    camera.run(60, marker, alter=lambda pose: compose(pose, axes))
    camera.run(4, marker, alter=lambda pose: compose(mirror_pose(pose), axes))
    _, degrees = camera.get_errors([compose(pose, axes) for pose in camera.true_poses], since=60)
    assert len(degrees) == 4 * rate
    assert degrees.max() < 2


def test_the_result_of_a_forwarded_flip_has_its_reason_its_measurement_and_the_estimate():
    camera, marker = PlanarCamera(noise=0.05), make_marker(1.5, 0.0, 0.6)
    result = camera.run(3, lambda t: marker).run(0.2, lambda t: marker, alter=mirror_pose).results[-1]
    assert (result.rejection_reason, result.outlier_reason) == ("", "flipped solution")
    assert get_angle(result.estimate, marker) < 2
    assert get_angle(result.measurement, marker) == pytest.approx(math.degrees(1.2), abs=3)
    assert result.measurement[:3] == pytest.approx(marker[:3], abs=0.01)


@pytest.mark.parametrize("forward", [None, {"topic": "out"}])
@with_seeds
def test_skipped_repeats_outvote_frequent_flips(forward, seed):
    camera = PlanarCamera(rate=30, noise=0.05, seed=seed, forward=forward)
    camera.run(
        30,
        lambda t: make_marker(1.5, 0.0, 0.6),
        alter=lambda pose: mirror_pose(pose) if camera.random.random() < 0.15 else pose,
    )
    assert camera.get_errors(since=5)[1].max() < 5  # a flip is 69 degrees off


@with_and_without_odometry
def test_the_position_is_no_worse_than_that_of_a_detector_whose_bias_grows_with_the_range(has_odometry):
    def add_range_bias(pose):
        scale = 1 + 0.007 * math.hypot(*pose[:3])
        return *(scale * coordinate for coordinate in pose[:3]), *pose[3:]

    camera = PlanarCamera(has_odometry=has_odometry, noise=0.15)
    camera.run(12, lambda t: make_marker(3), get_approach_pose, alter=add_range_bias)
    pairs = zip(camera.detected_poses, camera.true_poses, strict=True)
    raw_metres = [math.dist(detected[:3], true[:3]) for detected, true in pairs][3 * camera.rate :]
    assert camera.get_errors(since=3)[0].mean() < 1.02 * np.mean(raw_metres)


@pytest.mark.parametrize("offset", [-0.2, -0.08, 0.08, 0.2])
@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_a_flip_that_is_only_roughly_the_mirror_image_does_not_take_over(offset, noise):
    camera, marker = PlanarCamera(noise=noise), lambda t: make_marker(1.5, 0.0, 0.6)
    camera.run(60, marker).run(
        4, marker, alter=lambda pose: compose(mirror_pose(pose), make_rotation(y=offset))
    )
    assert camera.get_errors(since=60)[1].max() < 5


@pytest.mark.parametrize("yaw", [0.5, 0.9])
def test_flips_about_a_normal_on_y_are_measurements_too(yaw):
    axes, camera = make_rotation(math.pi / 2), PlanarCamera(noise=0.05, forward={})
    for flip in (tuple, mirror_pose) * 5:
        seconds = 1 if flip is tuple else 0.2
        camera.run(
            seconds, lambda t: make_marker(1.5, 0, yaw), alter=lambda p, flip=flip: compose(flip(p), axes)
        )
    assert [result.rejection_reason for result in camera.results[-4:]] == [""] + ["flipped solution"] * 3


@with_and_without_odometry
@pytest.mark.parametrize("outlier", [mirror_pose, lambda pose: compose(pose, make_rotation(z=math.pi / 2))])
def test_without_an_id_flips_and_outliers_are_dropped(has_odometry, outlier):
    camera = PlanarCamera(has_odometry=has_odometry, noise=0.1, rate=10, forward={"topic": "out"})
    for _ in range(5):
        camera.run(1.8, lambda t: make_marker(1.5, 0.2, 0.6)).run(
            0.2, lambda t: make_marker(1.5, 0.2, 0.6), alter=outlier
        )
    is_dropped = [bool(result.rejection_reason) for result in camera.results]
    assert is_dropped[3:] == (([False] * 18 + [True] * 2) * 5)[3:]
    assert {result.rejection_reason for result in camera.results[3:]} == {"", "flipped solution"}


@with_and_without_odometry
def test_a_first_orientation_that_was_an_outlier_is_replaced(has_odometry):
    camera, marker = PlanarCamera(has_odometry=has_odometry, noise=0.1), lambda t: make_marker(1.5, 0.2, 0.6)
    camera.run(0.3, marker, alter=lambda pose: compose(pose, make_rotation(z=math.pi / 2))).run(3, marker)
    assert camera.get_errors(since=1.0)[1].max() < 3


@with_and_without_odometry
@pytest.mark.parametrize("rate", [10, 30])
@with_seeds
def test_a_marker_that_is_read_on_one_frame_in_four_while_driving_has_no_gap(has_odometry, rate, seed):
    camera = PlanarCamera(has_odometry=has_odometry, rate=rate, seed=seed)
    camera.run(
        12, lambda t: make_marker(3) if t < 2 or camera.random.random() < 0.25 else None, get_approach_pose
    )
    assert [
        result.rejection_reason for result in camera.results if result.time > 1 and result.rejection_reason
    ] == []


def test_a_marker_that_is_only_ever_read_on_one_frame_in_four_is_confirmed():
    camera = PlanarCamera(has_odometry=False, rate=20)
    camera.run(8, lambda t: make_marker(2) if camera.frame_count % 4 == 0 else None)
    assert camera.get_accepted_times()[0] < 3
    assert camera.get_longest_gap() < 0.3


@pytest.mark.parametrize("rate", [5, 10, 30])
@pytest.mark.parametrize("offset", [(0.0, 0.6), (0.6, 0.0), (-0.6, 0.0)])
def test_without_odometry_a_marker_that_is_found_elsewhere_after_a_dropout_is_forwarded_at_once(rate, offset):
    camera = PlanarCamera(has_odometry=False, rate=rate).run(5, lambda t: make_marker(2))
    camera.run(0.5, lambda t: None).run(2, lambda t: make_marker(2 + offset[0], offset[1]))
    assert min(t for t in camera.get_accepted_times() if t > 5) < 5.9
    assert camera.get_errors(since=5)[0].max() < 0.1


@with_and_without_odometry
@with_seeds
def test_a_marker_on_a_moving_robot_that_is_detected_once_a_second_is_followed(has_odometry, seed):
    def get_marker(t):
        return make_marker(
            1.8 + 0.8 * math.sin(0.5 * t + seed), 0.7 * math.sin(0.7 * t), 0.8 * math.sin(0.6 * t)
        )

    camera = PlanarCamera(has_odometry=has_odometry, rate=1, noise=0.1, seed=seed).run(60, get_marker)
    metres, degrees = camera.get_errors(camera.detected_poses)
    assert len(metres) > 52
    assert metres.mean() < 0.02
    assert degrees.mean() < 3


@with_and_without_odometry
@pytest.mark.parametrize("rate", [5, 10, 30])
@with_seeds
def test_a_random_depth_is_never_confirmed(has_odometry, rate, seed):
    def randomize_depth(pose):
        scale = camera.random.uniform(1.5, 9) / pose[2]
        return *(scale * each for each in pose[:3]), *pose[3:]

    camera = PlanarCamera(has_odometry=has_odometry, rate=rate, seed=seed)
    camera.run(300 / rate, lambda t: make_marker(2, 0.2, 0.5), alter=randomize_depth)
    assert camera.get_accepted_times() == []


def get_weaving_pose(t):
    return 0.2 * t, 0.2 * math.sin(t), 0.3 * math.sin(1.5 * t)


def get_rocking_pose(t):
    return compose(
        make_planar_pose(0.2 * t, 0, 0), make_rotation(0.2 * math.sin(6 * t), 0.1 * math.sin(5 * t))
    )


FAULTS = {
    "marker size": {"robot": get_weaving_pose, "alter": lambda p: (*(1.13 * x for x in p[:3]), *p[3:])},
    "late stamps": {"robot": get_weaving_pose, "odometry": lambda t: get_weaving_pose(t + 0.3)},
    "frame id": {"robot": get_weaving_pose, "alter": lambda pose: compose(MOUNT, pose)},
    "other clock": {"robot": get_weaving_pose, "odometry": lambda t: get_weaving_pose(t + 37)},
    "frozen odometry": {"robot": get_weaving_pose, "odometry": lambda t: (0, 0, 0)},
    "rocking drone": {"robot": get_rocking_pose, "odometry": lambda t: (0.2 * t, 0, 0)},
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rate", [10, 30])
def test_the_estimate_stays_with_the_detections_when_the_odometry_misleads(fault, rate):
    camera = PlanarCamera(rate=rate, noise=0.1, size=0.16)
    camera.run(9, lambda t: make_marker(2.5, 0.0, 0.5), **FAULTS[fault])
    metres, degrees = camera.get_errors(camera.detected_poses)
    assert camera.get_longest_gap() < 0.15
    assert metres.max() < 0.03
    assert degrees.mean() < 1.0
    assert degrees.max() < 4.0


@pytest.mark.parametrize("rate", [10, 30])
def test_a_marker_that_is_turned_through_head_on_is_followed(rate):
    camera = PlanarCamera(rate=rate, noise=0.1, size=0.16)
    camera.run(10, lambda t: make_marker(1.0, 0.0, 0.6 * math.cos(1.5 * max(t - 3, 0))))
    _, degrees = camera.get_errors(since=3)
    assert degrees.mean() < 2
    assert degrees.max() < 12


def test_the_covariance_contains_the_truth_about_as_often_as_it_claims():
    distances = []
    for seed in range(8):
        camera = PlanarCamera(seed=seed).run(1, lambda t: make_marker(3), get_approach_pose)
        for _ in range(50):
            estimate = (
                camera.run(0.2, lambda t: make_marker(3), get_approach_pose)
                .tracker.beliefs["tag"]
                .leading_place(7)
            )
            *axis, w = compose(estimate.pose, inverse(make_marker(3)))[3:]
            error = np.r_[np.subtract(estimate.pose[:3], (3, 0, 0)), np.multiply(axis, math.copysign(2, w))]
            distances.append(error @ np.linalg.solve(np.reshape(estimate.covariance, (6, 6)), error))
    assert np.mean(np.less(distances, 12.59)) > 0.93  # the 95% region in six dimensions
    assert np.median(distances) > 0.2  # and it is not uselessly wide
