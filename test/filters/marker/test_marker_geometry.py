"""Markers with the robot's pose: estimated rates, and predicted visibility."""

import cmath
import math
import random
from itertools import pairwise

import numpy as np
import pytest

from bayes_belief import Tracker
from bayes_belief.filters.marker.ekf_slam import EkfSlam2D
from bayes_belief.filters.marker.visibility import MAX_MARKERS
from bayes_belief.geometry.poses import RobotPose
from support.simulated_camera import SimulatedCamera, find_visible, get_circling_pose, list_released

DOCK = [(7, 2 + 0.2j)]
RING = [(name, cmath.rect(4, name * math.tau / 12)) for name in range(12)]


def make_camera(belief=None, source=None, **options):
    settings = {
        "beliefs": {"tag": {"kind": "marker", **(belief or {})}},
        "sources": {"camera": {"belief": "tag", **(source or {})}},
        "pose": {"topic": "odom"},
    }
    return SimulatedCamera(Tracker.from_dict(settings), **options)


def make_intermittent_detector(seed=0):
    """Return a detector with dropouts of 3 s for each marker, and a low rate in between."""
    rng = random.Random(seed)
    return lambda timestamp, name: (
        random.Random(f"{name} {timestamp // 3}").random() < 0.6 and rng.random() < 0.4
    )


def get_last_rates(rows):
    """Return the rates in use, from the last hit that followed a miss."""
    pairs = pairwise(rows)
    last = [row for previous, row in pairs if (previous.outcome, row.outcome) == ("miss", "hit")][-1]
    return last.p_if_true, last.p_if_false


@pytest.mark.parametrize("rate", [10, 30, 60])
@pytest.mark.parametrize("d", [0.8, 1.0])
def test_a_good_detectors_covered_marker_is_released_within_a_second_and_a_half_every_time(rate, d):
    camera = make_camera(rate=rate, d=d)
    for _ in range(20):
        assert not list_released(camera.run(3, DOCK))
        assert camera.tracker.is_confirmed("tag", 7)
        assert list_released(camera.run(1.5, [])) == ["7"]
        camera.run(1.5, [])


@pytest.mark.parametrize("rate", [10, 15, 30])
@pytest.mark.parametrize("markers", [DOCK, [(7 + k, 2 + 0.2j * k) for k in range(4)]], ids=["one", "four"])
def test_a_good_detector_that_is_covered_in_quick_succession_is_not_classed_as_intermittent(rate, markers):
    camera = make_camera(rate=rate, d=0.9)
    camera.run(1, markers)
    for seconds in (1, 2, 1):
        camera.run(seconds, [])
        camera.run(0.7, markers)
    assert camera.tracker.is_confirmed("tag", 7)
    camera.run(1.5, [])
    assert not camera.tracker.is_confirmed("tag", 7)


def test_a_good_detector_that_sweeps_past_a_marker_is_not_classed_as_intermittent():
    camera = make_camera(rate=10)
    camera.run(60 * math.pi, DOCK, lambda timestamp: (0.0, 0.0, timestamp))
    camera.run(3, DOCK)
    assert list_released(camera.run(1.5, [])) == ["7"]


@pytest.mark.parametrize("form", ["poses", "polar"])
@pytest.mark.parametrize("d", [0.25, 0.5])
def test_a_detection_rate_that_is_omitted_is_estimated(form, d):
    camera = make_camera(d=d, form=form)
    camera.run(30, DOCK)
    rows = camera.run(60, DOCK)
    assert get_last_rates(rows) == pytest.approx((d, d / 8), rel=0.15)
    assert camera.tracker.is_confirmed("tag", 7)
    assert not list_released(rows)


def test_rates_that_are_given_are_used_as_written():
    camera = make_camera(source={"detection_rate": 0.7, "false_alarm_rate": 0.05}, rate=5)
    rows = camera.run(120, DOCK, is_detected=make_intermittent_detector())
    assert get_last_rates(rows) == (0.7, 0.05)
    assert list_released(rows)


def test_the_reference_values_hold_with_a_pose():
    camera = make_camera({"memory": math.inf}, {"correlation_time": 0.0}, rate=10)
    camera.run(0.5, DOCK, is_detected=lambda timestamp, _: timestamp < 0.35)
    assert camera.tracker.probability("tag", 7) == pytest.approx(0.9796, abs=5e-5)


@pytest.mark.parametrize("scattered", [True, False])
def test_ten_minutes_of_false_alarms_confirm_nothing(scattered):
    camera, rng = make_camera(d=0.1), random.Random(1)
    rows = camera.run(
        600,
        lambda _: [(7, cmath.rect(rng.uniform(1, 5), rng.uniform(-0.5, 0.5)))] if scattered else DOCK,
    )
    assert not any(row.decision for row in rows)


@pytest.mark.parametrize("form", ["poses", "polar"])
@pytest.mark.parametrize("rate", [4, 10])
def test_an_intermittent_detectors_markers_are_predicted_through_drifting_odometry(form, rate):
    camera = make_camera({"ids": list(range(12))}, rate=rate, form=form)
    is_detected = make_intermittent_detector()

    def get_drifting_pose(*_):
        x, y, yaw = get_circling_pose(camera.time * 1.03)
        return x, y, yaw

    camera.run(95, RING, get_circling_pose, get_drifting_pose, is_detected)
    rows = camera.run(60, RING, get_circling_pose, get_drifting_pose, is_detected)
    truth = {
        timestamp: {str(name) for name, _ in find_visible(RING, get_circling_pose(timestamp))}
        for timestamp in {row.time for row in rows}
    }
    misclassified = [row for row in rows if (row.probability > 0.5) != (row.hypothesis in truth[row.time])]
    assert len(misclassified) < 0.02 * len(rows)
    assert len(list_released(rows)) <= 2 * len(RING), "once a lap, on leaving the view"


def test_an_intermittent_detectors_marker_is_held_through_dropouts_but_not_for_ever():
    camera = make_camera(rate=4)
    camera.run(30, DOCK, is_detected=make_intermittent_detector())
    assert not list_released(camera.run(120, DOCK, is_detected=make_intermittent_detector()))
    assert list_released(camera.run(600, [])) == ["7"]


def test_an_intermittent_detectors_marker_is_released_when_the_robot_turns_away():
    camera = make_camera(rate=4)
    camera.run(60, DOCK, is_detected=make_intermittent_detector())
    assert list_released(camera.run(3, DOCK, lambda timestamp: (0.0, 0.0, timestamp - 60))) == ["7"]


def test_a_marker_that_is_put_elsewhere_is_predicted_there():
    camera, elsewhere = make_camera(rate=4), [(7, -3 + 0j)]
    camera.run(60, DOCK, is_detected=make_intermittent_detector())
    camera.run(
        30,
        elsewhere,
        lambda timestamp: (0.0, 0.0, min(timestamp - 60, math.pi)),
        is_detected=make_intermittent_detector(),
    )
    camera.run(5, [], lambda _: (0.0, 0.0, math.pi))
    assert camera.tracker.probability("tag", 7) > 0.9


def test_clutter_is_not_confirmed_and_does_not_evict_an_intermittent_detectors_marker():
    camera, rng, is_detected = make_camera(rate=4), random.Random(0), make_intermittent_detector()
    camera.run(60, DOCK, is_detected=is_detected)

    def get_markers(_):
        return [
            *DOCK,
            (rng.randrange(100, 400), cmath.rect(rng.uniform(1, 5), rng.uniform(-0.5, 0.5))),
        ]

    rows = camera.run(300, get_markers, is_detected=is_detected)
    assert not [row for row in rows if row.decision]
    assert len(camera.tracker.beliefs["tag"]._cameras["camera"].predictor._markers) == MAX_MARKERS


def test_one_cameras_marker_does_not_validate_another_cameras_false_alarms():
    sources = {name: {"belief": "tag"} for name in ("camera", "front")}
    tracker = Tracker.from_dict(
        {"beliefs": {"tag": {"kind": "marker"}}, "sources": sources, "pose": {"topic": "odom"}}
    )
    rear, priors = SimulatedCamera(tracker, rate=10, d=0.1), []
    for _ in range(1200):
        tracker.observe("front", rear.time, ids=[7], ranges=[2.0], bearings=[0.0], robot=(0, 0, 0))
        priors += [row.prior for row in rear.run(0.1, DOCK)]
    assert np.mean(priors) < 0.1


def test_the_slam_filters_variances_match_its_errors():
    errors = []
    for seed in range(40):
        rng, slam = random.Random(seed), EkfSlam2D()
        slam.predict(RobotPose(0.0, 0.0, 0.0), 0.0)
        slam.initialize_marker(0, cmath.rect(rng.gauss(4, 0.24), rng.gauss(0.3, 0.02)))
        position, yaw = 0j, 0.0
        for step in range(1, 21):  # the odometry says straight ahead
            position += cmath.rect(0.1, yaw) + complex(*(rng.gauss(0, 3e-4**0.5) for _ in "xy"))
            yaw += rng.gauss(0, 2e-4**0.5)
            slam.predict(RobotPose(step / 10, 0.0, 0.0), 0.0)
        r, bearing, r_variance, bearing_variance = np.ravel(slam.compute_polar_estimates())
        true_r, true_bearing = cmath.polar((cmath.rect(4, 0.3) - position) / cmath.rect(1, yaw))
        errors.append([(r - true_r) ** 2 / r_variance, (bearing - true_bearing) ** 2 / bearing_variance])
    assert np.mean(errors, axis=0) == pytest.approx([1, 1], abs=0.5)


@pytest.mark.parametrize("noise", [0.0, 1e-12, 0.003])
@pytest.mark.parametrize("kind", ["marker", "landmark"])
def test_an_intermittently_detected_marker_directly_above_the_sensor_stays_confirmed(kind, noise):
    belief = {"kind": kind} | ({"ids": [7], "x": [0.0], "y": [0.0]} if kind == "landmark" else {})
    tracker = make_camera(belief, {"mount": [0, 0, 0, 0, 0, 0, 1]}).tracker
    is_detected, rng, updates = make_intermittent_detector(), random.Random(0), []
    for timestamp in np.arange(0, 120, 0.25).tolist():
        ids = [7] * is_detected(timestamp, 7)
        poses = [(rng.gauss(0, noise), rng.gauss(0, noise), 2, 0, 0, 0, 1) for _ in ids]
        updates += tracker.observe("camera", timestamp, ids=ids, poses=poses, robot=(0, 0, 0))
    assert tracker.is_confirmed("tag", 7)
    assert not list_released(update for update in updates if update.time > 30)


@pytest.mark.parametrize("is_after_gap", [False, True])
@pytest.mark.parametrize("outlier", [30.0, 5e6, 3.4e38])
def test_one_outlier_in_the_robots_pose_does_not_harm_the_prediction(outlier, is_after_gap):
    camera, is_detected = make_camera(rate=4), make_intermittent_detector()
    camera.run(60, DOCK, is_detected=is_detected)
    camera.run(0.25 * is_after_gap, DOCK, localize=lambda *_: None)
    rows = camera.run(0.25, DOCK, localize=lambda *_: (outlier, outlier, 0.0))
    assert not list_released(rows + camera.run(60, DOCK, is_detected=is_detected))
    assert list_released(camera.run(3, [], lambda timestamp: (0.0, 0.0, timestamp - 120.25))) == ["7"]


@pytest.mark.parametrize("rate", [4, 10, 30])
@pytest.mark.parametrize("seed", range(3))
def test_an_intermittent_detector_is_recognised_within_its_first_dropouts(rate, seed):
    camera, is_detected = make_camera(rate=rate), make_intermittent_detector(seed)
    camera.run(20, DOCK, is_detected=is_detected)
    assert not list_released(camera.run(60, DOCK, is_detected=is_detected))


@pytest.mark.parametrize("rate", [10, 30])
def test_a_good_detectors_marker_that_is_covered_after_one_second_is_released_in_time(rate):
    camera = make_camera(rate=rate, d=1.0)
    camera.run(1, DOCK)
    assert list_released(camera.run(1.5, [])) == ["7"]


def test_a_good_but_slow_detector_that_is_covered_repeatedly_is_not_classed_as_intermittent():
    camera = make_camera(rate=5, d=0.95)
    for _ in range(10):
        camera.run(4, DOCK)
        assert list_released(camera.run(2.2, [])) == ["7"]
