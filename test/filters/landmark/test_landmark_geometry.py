"""Landmarks on default settings, with detections that have positions."""

import math
import random

import pytest

from bayes_belief import Tracker
from bayes_belief.errors import InputError
from support.simulated_camera import SimulatedCamera, get_circling_pose, list_released
from support.simulated_detections import make_landmark_settings, make_ring_map

RING = [
    (name, complex(x, y)) for name, x, y in zip(*map(make_ring_map().get, ("ids", "x", "y")), strict=True)
]
SPARSE = {
    key: values[::3] for key, values in make_ring_map().items() if key != "kind"
}  # one in view at a time
FORMS = pytest.mark.parametrize("form", ["poses", "polar"])
RATES = pytest.mark.parametrize("rate", [5, 20])


def make_camera(belief=None, source=None, **options):
    return SimulatedCamera(Tracker.from_dict(make_landmark_settings(belief, source)), **options)


def get_warnings(camera):
    return [
        text for text in camera.tracker.beliefs["map"].get_warnings() if "fits" in text or "transform" in text
    ]


@FORMS
def test_a_poster_is_no_hit_however_long_it_is_in_view(form):
    camera = make_camera(form=form)
    rows = camera.run(60, [*RING, (6, 3 + 0.5j)])  # 6 is behind the robot
    assert {row.outcome for row in rows if row.hypothesis == "6"} - {"unseen"} == {"elsewhere"}
    assert not list_released(rows + camera.run(40, [*RING, (6, 3 + 0.5j)], get_circling_pose))
    assert camera.tracker.probability("map", 6) > 0.95
    assert not camera.tracker.warnings


def test_a_poster_does_not_keep_a_removed_landmark():
    camera = make_camera({"ids": [7], "x": [3.0], "y": [0.0]}, {"occlusion": False})
    rows = camera.run(15, [(7, 3 + 1j)])
    assert "hit" not in {row.outcome for row in rows}
    assert list_released(rows) == ["7"]


def test_a_poster_stays_no_hit_while_the_robots_pose_is_missing():
    camera = make_camera()
    camera.run(2, [*RING, (6, 3 + 0.5j)])
    rows = camera.run(2, [*RING, (6, 3 + 0.5j)], localize=lambda *_: None)
    assert {row.hypothesis for row in rows if row.outcome == "hit"} == {"0", "1", "11"}


def test_another_id_at_a_landmarks_position_is_immediate_evidence_against_it():
    def get_probability(markers):
        camera = make_camera(rate=4, d=0.25)
        camera.run(63, RING, get_circling_pose)
        camera.run(4, markers)
        return camera.tracker.probability("map", 0)

    assert 1 - get_probability([(6, RING[0][1]), *RING[1:6]]) > 10 * (1 - get_probability(RING[1:]))


def test_a_poster_beside_its_landmark_does_not_lower_its_probability():
    camera = make_camera()
    rows = camera.run(30, [*RING, (0, 3 + 1j)])
    assert min(row.probability for row in rows if row.hypothesis == "0" and row.time > 1) > 0.95


@RATES
def test_a_landmark_detected_elsewhere_becomes_improbable_and_is_released_by_misses(rate):
    camera, moved = make_camera(rate=rate), [(name, 3 + 0.5j if name == 6 else point) for name, point in RING]
    camera.run(31.4, RING, get_circling_pose)
    assert not list_released(camera.run(3, moved))
    assert camera.tracker.probability("map", 6) < 0.2
    assert list_released(camera.run(32, moved, get_circling_pose)) == ["6"]


@RATES
@pytest.mark.parametrize("seed", range(4))
def test_a_map_whose_ids_are_shuffled_gives_a_warning_and_no_mass_release(rate, seed):
    names = [name for name, _ in RING]
    random.Random(seed).shuffle(names)
    camera = make_camera({"ids": names}, rate=rate)
    assert len(list_released(camera.run(64, RING, get_circling_pose))) <= 1
    assert sum("nothing fits the map" in text for text in camera.tracker.warnings) == 1
    assert get_warnings(camera)


def test_a_shuffle_that_leaves_a_third_of_the_ids_right_gives_no_mass_release():
    camera = make_camera({"ids": [1, 4, 2, 3, 5, 7, 6, 0, 9, 11, 10, 8]}, rate=10)
    assert len(list_released(camera.run(64, RING, get_circling_pose))) <= 2
    assert get_warnings(camera)


@pytest.mark.parametrize(("rate", "belief"), [(5, None), (15, SPARSE)], ids=["dense", "sparse"])
@pytest.mark.parametrize("jump", [(1, 0, 0), (0, -1, 0), (-0.7, 0.7, 0)])
def test_a_jump_in_localisation_releases_nothing_and_the_warning_ends_with_it(rate, belief, jump):
    camera = make_camera(belief, rate=rate)
    rows = []
    for _ in range(2):
        rows += camera.run(35, RING, get_circling_pose)
        rows += camera.run(
            35, RING, get_circling_pose, lambda *pose: tuple(map(sum, zip(pose, jump, strict=True)))
        )
    assert any("nothing fits the map" in text for text in camera.tracker.warnings)
    assert not list_released(rows + camera.run(40, RING, get_circling_pose))
    assert not get_warnings(camera)
    assert list_released(camera.run(65, RING[1:], get_circling_pose)) == ["0"]


@RATES
@pytest.mark.parametrize(("belief", "max_releases"), [(None, 0), (SPARSE, 1)], ids=["dense", "sparse"])
def test_a_wrong_heading_is_detected_at_the_second_landmark(rate, belief, max_releases):
    camera = make_camera(belief, rate=rate)
    camera.run(40, RING, get_circling_pose)
    assert (
        len(list_released(camera.run(70, RING, get_circling_pose, lambda x, y, yaw: (x, y, yaw + 0.3))))
        <= max_releases
    )
    assert get_warnings(camera)


@pytest.mark.parametrize("rate", [10, 30])
def test_a_jump_in_heading_is_detected_at_the_only_landmark_in_view(rate):
    camera = make_camera(SPARSE, rate=rate)
    camera.run(5, RING)
    assert not list_released(camera.run(20, RING, localize=lambda x, y, yaw: (x, y, yaw + 0.3)))
    assert get_warnings(camera)


@RATES
@pytest.mark.parametrize(("form", "speed"), [("poses", 0.4), ("ids", 1.0), ("poses", 3.0)])
def test_a_spinning_robot_with_motion_blur_releases_nothing(rate, form, speed):
    camera = make_camera(rate=rate, form=form)
    camera.run(10, RING)
    assert not list_released(camera.run(60, [], lambda timestamp: (0.0, 0.0, speed * (timestamp - 10))))


def test_a_spinning_robot_without_blur_still_detects_a_removal():
    def get_pose(timestamp):
        return 0.0, 0.0, timestamp

    camera = make_camera()
    assert list_released(camera.run(7, RING, get_pose) + camera.run(113, RING[1:], get_pose)) == ["0"]


def test_with_no_transform_positions_are_not_compared_and_it_warns_once():
    camera = make_camera(form="unmounted")
    rows = camera.run(10, [(6, 3 + 0j)])
    assert "hit" in {row.outcome for row in rows if row.hypothesis == "6"}
    (warning,) = camera.tracker.warnings
    assert "not compared with the map" in warning


def test_invalid_poses_have_no_effect():
    camera = make_camera()
    for frame_index, x in enumerate([math.nan, math.inf, 1e300, 0.0] * 10):
        camera.tracker.observe(
            "camera", frame_index / 30 - 2, ids=[0], ranges=[x], bearings=[0.0], robot=(0, 0, 0)
        )
    assert not list_released(camera.run(5, RING))
    assert camera.tracker.probability("map", 0) > 0.99


@pytest.mark.parametrize("form", ["poses", "ids"])
def test_a_poor_detectors_rate_is_estimated_so_only_the_removed_landmark_is_released(form):
    def simulate_releases(source):
        camera = make_camera(source=source, rate=5, d=0.2, form=form)
        return list_released(
            camera.run(300, RING, get_circling_pose) + camera.run(900, RING[1:], get_circling_pose)
        )

    assert simulate_releases({}) == ["0"]
    assert (
        len(
            set(
                simulate_releases(
                    {
                        "detection_rate": 0.8,
                        "occlusion": False,
                        "view": {"half_angle": 0.6, "far": 6.0, "trust": math.inf},
                    }
                )
            )
        )
        > 3
    )


def test_frequent_false_alarms_are_estimated_so_they_keep_no_removed_landmark():
    tracker, rng, rows = Tracker.from_dict(make_landmark_settings()), random.Random(0), []
    for frame_index in range(3000):
        ids = [name for name, _ in RING if rng.random() < (0.8 if name in (1, 11) else 0.1)]
        rows += tracker.observe("camera", frame_index / 10, ids=ids, robot=(0, 0, 0))
    assert list_released(rows) == ["0"]
    assert not tracker.is_confirmed("map", 0)
    misses = [row for row in rows if row.outcome == "miss"]
    assert min(row.p_if_false for row in misses[-100:]) == pytest.approx(0.9, abs=0.03)


def make_settings_without_view():
    settings = make_landmark_settings()
    del settings["sources"]["camera"]["view"]
    return settings


@pytest.mark.parametrize("form", ["poses", "polar", "ids"])
@pytest.mark.parametrize("facing", [0.0, math.pi], ids=["ahead", "astern"])
def test_a_view_that_is_omitted_is_estimated_so_only_the_removed_landmark_is_released(form, facing):
    camera = SimulatedCamera(
        Tracker.from_dict(make_settings_without_view()), rate=10, form=form if not facing else "ids"
    )
    rows = []
    for seconds, markers in ((32, RING), (33, RING[1:])):
        rows += camera.run(seconds, markers, get_circling_pose, lambda x, y, yaw: (x, y, yaw + facing))
    assert list_released(rows) == ["0"]


def test_false_alarms_do_not_widen_a_estimated_view():
    camera = SimulatedCamera(Tracker.from_dict(make_settings_without_view()), rate=10, form="ids")
    rng = random.Random(0)

    def get_markers(timestamp):
        x, y, yaw = get_circling_pose(timestamp)
        ahead = complex(x + 2 * math.cos(yaw), y + 2 * math.sin(yaw))
        return RING + [(name, ahead) for name, _ in RING if rng.random() < 0.01]

    assert not list_released(camera.run(200, get_markers, get_circling_pose))


def test_a_view_cannot_be_estimated_without_the_robots_pose_and_a_warning_says_so():
    camera = SimulatedCamera(Tracker.from_dict(make_settings_without_view()), rate=5)
    camera.run(10, RING, localize=lambda *_: None)
    assert any("no robot pose" in text for text in camera.tracker.warnings)


def test_a_map_needs_the_robots_pose():
    with pytest.raises(InputError, match="x and y need the robot's pose"):
        Tracker.from_dict(
            {key: value for key, value in make_settings_without_view().items() if key != "pose"}
        )
