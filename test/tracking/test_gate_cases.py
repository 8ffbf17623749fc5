"""What the gate forwards on default settings: for both kinds, with and without `pose`, and through TF."""

import math
from functools import partial
from itertools import product

import pytest

from support.scenes import Scene

DOCK, BESIDE = (2.0, 0.0, 0.0), (2.0, 0.6, 0.0)
SETUPS = [*product(["marker", "landmark"], [False, True], [False, True])]


@pytest.fixture(params=SETUPS, ids=lambda setup: setup[0] + "-pose" * setup[1] + "-tf" * setup[2])
def scene(request):
    return partial(Scene, *request.param)


def dock(_):
    return [("dock", DOCK)]


def test_a_second_copy_never_takes_over_on_missed_frames(scene):
    scene = scene().run(1, dock)
    assert scene.belief.get_warnings() == []
    scene.run(8, lambda t: [("copy", BESIDE)] + dock(t) * (round(t * 10) % 20 != 3))
    scene.run(2, lambda _: [("copy", BESIDE)]).run(1, lambda t: [("copy", BESIDE), *dock(t)])
    assert scene.share("copy") == 0
    assert scene.share("dock", since=0.5) > 0.9
    assert scene.belief.get_warnings() == ["7 has two tracks"]
    assert [place.label for place in scene.belief.get_locations()] == ["", "secondary"]


def test_of_two_copies_that_appear_together_the_nearer_leads(scene):
    scene = scene().run(2, lambda t: [("far", (3.0, 1.0, 0.0)), *dock(t)])
    assert (scene.share("far"), scene.share("dock", since=0.5)) == (0, 1)


@pytest.mark.parametrize("gap", [0.5, 1.9])
def test_one_false_sighting_after_the_dock_has_left_view_is_withheld(scene, gap):
    scene = scene().run(2, dock).run(gap, lambda _: []).run(0.1, lambda _: [("ghost", (2.0, 1.0, 0.0))])
    assert scene.run(1, lambda _: []).share("ghost") == 0


@pytest.mark.parametrize("flip", [0.4, math.pi])
def test_a_flipped_solution_is_answered_with_the_true_orientation(scene, flip):
    scene = scene()
    scene.run(8, lambda t: [("flipped", (2.0, 0.0, flip))] if round(t * 10) % 20 == 1 else dock(t))
    assert scene.share("flipped", since=0.5) == 1
    assert scene.get_max_yaw_error(DOCK, since=0.5) < 0.06  # three times the noise
    assert scene.share("dock", since=0.5) > 0.95
    assert scene.belief.get_warnings() == []


def test_a_rear_cameras_ghosts_stay_in(scene):
    scene = scene(cameras=("front", "rear"), rate=30)
    ghost = [("ghost", (-2.0, 0.3, math.pi))]
    scene.run(4, lambda t: {"front": dock(t), "rear": ghost * (round(t * 30) % 40 > 35)})
    assert (scene.share("ghost"), scene.share("dock", since=0.5)) == (0, 1)


@pytest.mark.parametrize("tf", [False, True])
def test_with_a_pose_even_a_poster_that_stays_in_the_rear_cameras_view_stays_in(tf):
    scene = Scene(pose=True, tf=tf, cameras=("front", "rear"))
    scene.run(6, lambda t: {"front": dock(t), "rear": [("poster", (-2.0, 0.3, math.pi))] * (t > 1)})
    assert (scene.share("poster"), scene.share("dock", since=0.5)) == (0, 1)
    assert scene.belief.get_warnings() == ["7 has two tracks"]


def test_two_cameras_on_one_tag_each_forward_their_own(scene):
    scene = scene(cameras=("front", "side"))
    scene.run(3, lambda _: {"front": [("front", DOCK)], "side": [("side", (2.05, 0.05, 0.03))]})
    assert (scene.share("front", since=0.5), scene.share("side", since=0.5)) == (1, 1)
    assert scene.belief.get_warnings() == []
    assert len([place for place in scene.belief.get_locations() if not place.label]) == 1


MOTIONS = {
    "approach": (lambda t: (4.0, 0.2, 0.0), lambda t: (min(max(t - 1, 0) * 0.6, 3.4), 0.0, 0.0)),
    "turn": (lambda t: DOCK, lambda t: (0.0, 0.0, 0.5 * math.sin(2 * max(t - 1, 0)))),
    "carried across": (
        lambda t: (2.5, 1.4 * (abs((max(t - 2, 0) + 1) % 4 - 2) - 1), 0.0),
        lambda t: (0, 0, 0),
    ),
    "carried round": (
        lambda t: (3 + math.cos(1.4 * t), math.sin(1.4 * t), 0.4 * math.sin(t)),
        lambda t: (0, 0, 0),
    ),
}


@pytest.mark.parametrize("motion", MOTIONS)
def test_smooth_motion_is_followed(scene, motion):
    tag, robot = MOTIONS[motion]
    scene = scene().run(10, lambda t: [("tag", tag(t))], robot)
    assert scene.share("tag") >= 0.95
    assert scene.belief.get_warnings() == []


def test_a_tag_that_is_carried_behind_something_is_picked_up_again():
    scene = Scene(pose=True).run(8, lambda t: [("tag", (3.0, t - 4, 0.0))] * (not 3 < t < 5))
    assert scene.share("tag", since=5.8) == 1


def test_a_small_flip_of_a_noisy_detector_is_answered_with_the_true_orientation(scene):
    scene = scene(noise=0.012).run(1, dock)
    scene.run(10, lambda t: [("flipped", (2.0, 0.0, 0.5))] if round(t * 10) % 20 == 1 else dock(t))
    assert scene.share("flipped") == 1
    assert scene.get_max_yaw_error(DOCK, since=1.0) < 0.15


def test_the_first_transform_of_a_marker_is_waited_for():
    scene = Scene("landmark", tf=True).run(0.3, dock)
    assert (scene.reasons, scene.tracker.warnings) == (["track not confirmed"] * 2 + [""], [])


def test_a_violent_turn_loses_only_a_few_poses(scene):
    scene = scene().run(
        4, lambda _: [("tag", (3.0, 0.0, 0.0))], lambda t: (0, 0, min(max(t - 2, 0) * 1.9, 0.6))
    )
    assert scene.share("tag", since=2.0) >= 0.8


@pytest.mark.parametrize("rate", [3, 10])
def test_a_marker_that_is_put_elsewhere_is_followed_within_five_seconds(scene, rate):
    scene = scene(rate=rate).run(10, dock).run(6, lambda _: [("moved", (1.5, 0.8, 0.3))])
    assert scene.share("moved", since=14.0) == 1


@pytest.mark.parametrize("empty_frames", [True, False])
def test_the_first_hit_after_a_gap_in_an_approach_goes_out(scene, empty_frames):
    def robot(t):
        return 0.5 * t, 0.0, 0.0

    scene = scene().run(3, lambda _: [("dock", (4.0, 0.2, 0.0))], robot)
    scene.run(0.8, lambda _: [] if empty_frames else {}, robot).run(
        0.1, lambda _: [("first", (4.0, 0.2, 0.0))], robot
    )
    assert scene.share("first") == 1


@pytest.mark.parametrize("pose", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_neither_noise_nor_a_ghost_in_the_gap_keeps_the_first_hit_in(pose, seed):
    def run(seconds, label, place):
        scene.run(seconds, lambda _: [(label, place)] * bool(label), lambda t: (0.5 * t, 0.0, 0.0))

    scene, far = Scene(pose=pose, noise=0.01), (5.5, 1.0, 0.0)
    scene.random.seed(seed)
    for part in (
        (2, "dock", far),
        (0.3, "", far),
        (0.1, "ghost", (3.5, -0.3, 0.0)),
        (0.5, "", far),
        (0.1, "first", far),
    ):
        run(*part)
    assert (scene.share("ghost"), scene.share("first")) == (0, 1)


def test_a_jump_of_the_localisation_loses_no_pose_and_lets_no_copy_in():
    scene = Scene(pose=True).run(1, dock)
    scene.run(5, lambda t: [("copy", BESIDE), *dock(t)], odometry=lambda t: (0.0, -0.6 * (t > 3), 0.0))
    assert (scene.share("copy"), scene.share("dock", since=0.5)) == (0, 1)
    assert scene.belief.leading_place("7").pose[:2] == pytest.approx((2.0, -0.6), abs=0.03)


def test_a_marker_that_returns_to_view_after_the_odometry_has_drifted_goes_out_at_once():
    scene = (
        Scene(pose=True).run(3, dock).run(20, lambda _: []).run(2, dock, odometry=lambda _: (0.2, 0.1, 0.3))
    )
    assert scene.share("dock", since=23.8) == 1


def test_the_lead_survives_the_robots_pose_going_stale_and_coming_back():
    scene, frames = Scene(pose=True).run(1, dock), []
    for scene.pose in (False, True):
        scene.run(2, lambda t: [("copy", (1.5, 0.6, 0.0)), *dock(t)])
        frames.append(scene.belief.leading_place("7").frame)
    assert (scene.share("copy"), scene.share("dock", since=0.5), frames) == (0, 1, ["front", "odom"])


def test_the_dock_takes_the_lead_back_from_a_poster_that_was_seen_meanwhile():
    poster = [("poster", BESIDE)]
    scene = Scene(pose=True).run(3, dock).run(2.5, lambda _: poster)
    assert scene.share("poster") == 0
    scene.run(3, lambda _: poster).run(2, lambda t: poster + dock(t))
    assert (scene.share("poster", since=8.6), scene.share("dock", since=8.5)) == (0, 1)


def test_a_noisy_detector_is_believed_later_but_then_as_fully(scene):
    scene = scene(noise=0.02).run(12, dock)
    assert scene.share("dock", since=5.0) > 0.85


def test_a_far_marker_may_jitter_more(scene):
    scene = scene(noise=0.02).run(4, lambda _: [("dock", (4.5, 1.0, 0.0))])
    assert scene.share("dock", since=1.0) > 0.9


@pytest.mark.parametrize("tf", [False, True])
def test_the_forwarded_id_can_change_while_running(tf):
    scene = Scene(tf=tf)
    for id in (7, 8, 7):
        scene.tracker.change({"sources.front.forward.id": id})
        scene.run(1, lambda _: [(7, DOCK, 7), (8, BESIDE, 8)])
    assert [label for t, label in scene.out if t >= 0.5] == [7] * 5 + [8] * 10 + [7] * 10
