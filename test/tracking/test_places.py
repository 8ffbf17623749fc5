"""The places themselves: where they are, what harms them, and how many there can be."""

import math
import random

import numpy as np
import pytest

from bayes_belief import InputError, Tracker
from bayes_belief.config.load import make_config
from bayes_belief.geometry.poses import compose, make_planar_pose
from bayes_belief.tracking import camera_tracks
from bayes_belief.tracking.track_set import MAX_MARKER_TRACKS
from support.configs import marker_settings
from support.scenes import OPTICAL, Scene

DOCK = (2.0, 0.5, 0.3)
AHEAD = (0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0)


def dock(_):
    return [("dock", DOCK)]


def gated(**source):
    """Return a tracker for a program's own poses, and the list that takes the gate's reasons."""
    tracker = Tracker.from_dict(marker_settings(source={"forward": {"topic": "out", "id": 7}} | source))
    reasons = []
    tracker.hooks.gate = lambda source, t, id, reason, *_: reasons.append(reason)
    return tracker, reasons


def test_a_place_is_kept_in_the_fixed_frame_or_else_in_the_cameras():
    def robot(t):
        return 0.2 * t, 0.0, 0.05 * t

    fixed, loose = (Scene(pose=pose).run(4, dock, robot).belief.leading_place("7") for pose in (True, False))
    assert (fixed.frame, loose.frame) == ("odom", "front")
    assert fixed.pose == pytest.approx(make_planar_pose(*DOCK), abs=0.015)
    camera = compose(make_planar_pose(*robot(3.9)), OPTICAL)
    assert compose(camera, loose.pose)[:3] == pytest.approx(make_planar_pose(*DOCK)[:3], abs=0.04)


def test_a_place_keeps_up_with_slow_drift():
    scene = Scene(pose=True, noise=0.001).run(20, dock, odometry=lambda t: (0.005 * t, 0.0, 0.0))
    assert scene.belief.leading_place("7").pose[0] == pytest.approx(DOCK[0] + 0.1, abs=0.015)


@pytest.mark.parametrize("noise", [0.002, 0.01])
def test_the_covariance_covers_the_error_and_is_widest_along_the_line_of_sight(noise):
    scene, distances = Scene(pose=True, noise=noise).run(2, dock), []
    for _ in range(50):
        place = scene.run(0.1, dock).belief.leading_place("7")
        covariance = np.reshape(place.covariance, (6, 6))
        error = np.subtract(place.pose[:3], make_planar_pose(*DOCK)[:3])
        distances.append(error @ np.linalg.solve(covariance[:3, :3], error))
    assert max(distances) < 11.3  # 99% of a chi-squared with three degrees of freedom
    variances, axes = np.linalg.eigh(covariance[:3, :3])
    sight = np.subtract(make_planar_pose(*DOCK)[:3], OPTICAL[:3])
    assert abs(axes[:, 2] @ sight) / np.linalg.norm(sight) > 0.99
    assert 0 < variances[0] < variances[2] < 0.1**2
    assert np.allclose(covariance, covariance.T)


@pytest.mark.parametrize("robot", [None, (1.0, 2.0, 0.3)])
@pytest.mark.parametrize("axis", range(7))
@pytest.mark.parametrize("value", [math.nan, math.inf, -1e200, 1e30, "zero"])
def test_a_wild_pose_harms_no_place(value, axis, robot):
    wild = list(AHEAD)
    if value == "zero":
        wild = [0.0] * 3 + wild[3:] if axis < 3 else wild[:3] + [0.0] * 4
    else:
        wild[axis] = value
    tracker, reasons = gated()
    for i in range(30):
        pose = wild if i in (0, 15, 16) else AHEAD
        tracker.observe("camera", i / 10, ids=[7], poses=[pose], robot=robot, mount=OPTICAL)
    assert reasons[10:] == [""] * 5 + ["no usable pose"] * 2 + [""] * 13
    (place,) = tracker.beliefs["tag"].get_locations()
    expected = compose(compose(make_planar_pose(*robot), OPTICAL), AHEAD) if robot else AHEAD
    assert place.position == pytest.approx(expected[:3])


def test_a_quaternions_sign_and_length_make_no_difference():
    tracker, reasons = gated()
    for i, scale in enumerate([1, -1, 2, -0.5] * 5):
        tracker.observe("camera", i / 10, ids=[7], poses=[(0, 0, 2, *(scale * q for q in (0.6, 0, 0, 0.8)))])
    assert reasons[3:] == [""] * 17
    assert np.abs(tracker.beliefs["tag"].leading_place("7").pose[3:]) == pytest.approx((0.6, 0, 0, 0.8))


def test_places_are_bounded_and_a_storm_of_ghosts_does_not_unseat_the_leader(monkeypatch):
    monkeypatch.setattr(camera_tracks, "MAX_IDS", 20)
    (tracker, _), draw, sent = gated(), random.Random(0), []
    for i in range(200):
        ghosts = [(draw.uniform(1, 9), draw.uniform(-9, 9), 3, 0, 0, 0, 1) for _ in range(9 * (i > 9))]
        result = tracker.step(
            "camera", i / 10, ids=[100 + i, 7, *[7] * len(ghosts)], poses=[AHEAD, AHEAD, *ghosts]
        )
        sent += [each.message.pose for each in result.forwarded]
    found = [place.hypothesis for place in tracker.beliefs["tag"].get_locations()]
    assert (found.count("7"), len(set(found))) == (MAX_MARKER_TRACKS, 20)
    assert sent == [AHEAD] * 197


@pytest.mark.parametrize("with_pose", [False, True])
def test_ranges_and_bearings_are_gated_as_the_robot_turns(with_pose):
    tracker, reasons = gated()
    for i in range(60):
        yaw, ghost = 0.04 * i, i % 20 == 19
        seen = {"ranges": [1.0 if ghost else 3.0], "bearings": [1.0 - yaw]}
        tracker.observe("camera", i / 10, ids=[7], robot=(0, 0, yaw) if with_pose else None, **seen)
    assert [i for i, reason in enumerate(reasons) if reason] == [0, 1, 2, 19, 39, 59]
    place, bearing = tracker.beliefs["tag"].leading_place("7"), 1.0 if with_pose else 1.0 - 0.04 * 58
    assert place.pose[:2] == pytest.approx((3 * math.cos(bearing), 3 * math.sin(bearing)), abs=0.02)
    assert place.covariance[35] >= 1e6  # nothing is known of its orientation


def test_a_detector_of_positions_does_not_seem_to_turn_with_the_robot():
    tracker, reasons = gated()
    for i in range(30):
        yaw = 0.6 * (i // 10 % 2)
        pose = (2 * math.cos(yaw), -2 * math.sin(yaw), 0, 0, 0, 0, 1)
        tracker.observe("camera", i / 10, ids=[7], poses=[pose], robot=(0, 0, yaw), mount=(0, 0, 0))
    assert reasons[3:] == [""] * 27


def test_a_mount_in_the_settings_stands_in_for_tf():
    tracker, _ = gated(mount=list(OPTICAL))
    for i in range(5):
        tracker.observe("camera", i / 10, ids=[7], poses=[AHEAD], robot=(1.0, 0.0, 0.0))
    assert tracker.beliefs["tag"].leading_place("7").pose[:3] == pytest.approx((3.1, 0.0, 0.3))
    with pytest.raises(InputError, match="mount needs seven numbers"):
        gated(mount=[0.0, 0.0, 0.3, 0.0, 0.0, 1.57])


def test_a_detector_that_often_misses_still_gets_its_places_believed():
    belief = {"kind": "landmark", "ids": [7, 8]}
    tracker, sent = Tracker.from_dict(marker_settings(belief, {"forward": {"topic": "out", "id": 8}})), []
    for i in range(300):
        ids = [7] * (i < 10 or i % 4 == 0) + [8] * (i < 200 or i % 4 == 0)
        poses = [(0.0, 0.0, 2.0 + (id == 8 and i >= 200), 0.0, 0.0, 0.0, 1.0) for id in ids]
        sent += [each.message for each in tracker.step("camera", i / 10, ids=ids, poses=poses).forwarded]
    assert sent[-1].pose[2] == pytest.approx(3.0, abs=0.001)


def test_a_reset_forgets_the_places():
    scene = Scene().run(1, dock)
    scene.tracker.reset()
    assert (scene.belief.get_locations(), scene.belief.leading_place("7")) == ([], None)


def test_the_type_of_the_forwarded_topic_cannot_change_while_running():
    tracker = Tracker(make_config(marker_settings(source={"forward": {"topic": "out"}})))
    with pytest.raises(InputError, match="cannot be added or removed while running"):
        tracker.change({"sources.camera.forward.id": 7})
    assert tracker.config.sources["camera"].forward.id is None
