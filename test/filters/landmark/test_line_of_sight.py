"""Landmarks that racks hide from most viewpoints, on default settings and with no occupancy map."""

import json
import math
import random

import pytest

from bayes_belief import Tracker
from bayes_belief.config.load import make_config
from bayes_belief.filters.landmark.line_of_sight import LineOfSightModel, Viewpoint
from bayes_belief.filters.landmark.map_index import MapIndex
from bayes_belief.geometry.poses import RobotPose
from support.simulated_camera import list_released
from support.simulated_detections import make_landmark_settings
from support.warehouse import LAYOUTS, Tag, Warehouse, observe_frames


def make_tracker(warehouse, **options):
    return Tracker.from_dict(warehouse.make_settings(**options), details=False)


def list_ids(tracker, status):
    return {entry.hypothesis for entry in tracker.beliefs["map"].get_survey() if entry.status == status}


def remove_tags(warehouse, count=3):
    names = random.Random(warehouse.seed).sample(sorted(warehouse.tags), count)
    for name in names:
        del warehouse.tags[name]
    return sorted(map(str, names))


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS, 10)))
def test_only_the_removed_tags_are_released(seed, layout):
    warehouse = Warehouse(seed, **LAYOUTS[layout])
    tracker = make_tracker(warehouse, has_view=bool(seed % 2))
    assert list_released(observe_frames(tracker, warehouse.drive_lap())) == []
    removed = remove_tags(warehouse)
    assert sorted(list_released(observe_frames(tracker, warehouse.drive_lap()))) == removed


@pytest.mark.parametrize("seed", [602, 605])  # at the limit of the view, and of the angle of incidence
def test_parking_at_a_limit_of_visibility_releases_nothing(seed):
    warehouse, generator = Warehouse(seed, is_random=True), random.Random(seed)
    tracker = make_tracker(warehouse, has_view=bool(seed % 2))
    updates = observe_frames(tracker, warehouse.drive_lap())
    for x in sorted(generator.uniform(-1, 12) for _ in range(14)):
        updates += observe_frames(tracker, warehouse.drive_through([complex(x, 0)]))
        updates += observe_frames(tracker, warehouse.park(60))
    assert list_released(updates) == []


def test_ids_alone_suffice_on_the_same_route():
    warehouse = Warehouse(20)
    tracker = make_tracker(warehouse)
    assert list_released(observe_frames(tracker, warehouse.drive_lap(), has_poses=False)) == []
    removed = remove_tags(warehouse)
    assert sorted(list_released(observe_frames(tracker, warehouse.drive_lap(), has_poses=False))) == removed


def test_with_ids_alone_a_grazing_view_on_a_new_route_releases_nothing():
    warehouse = Warehouse(28, **LAYOUTS["wide lens"])
    frames = [
        frame for is_reversed in (False, True, True) for frame in warehouse.drive_lap(is_reversed=is_reversed)
    ]
    assert list_released(observe_frames(make_tracker(warehouse), frames, has_poses=False)) == []


def test_the_facing_of_a_tag_tells_from_where_it_is_visible_on_a_new_route():
    warehouse = Warehouse(21)
    tracker = make_tracker(warehouse)
    observe_frames(tracker, warehouse.drive_lap())
    removed = remove_tags(warehouse)
    frames = [*warehouse.drive_lap(is_reversed=True), *warehouse.drive_lap(is_reversed=True)]
    assert sorted(list_released(observe_frames(tracker, frames))) == removed


@pytest.mark.parametrize("lap_count", [0, 1])
def test_parking_with_hidden_tags_in_range_releases_none(lap_count):
    warehouse = Warehouse(22, frame_rate=5.0)
    tracker = make_tracker(warehouse)
    frames = [frame for _ in range(lap_count) for frame in warehouse.drive_lap()]
    frames += [*warehouse.drive_through([1 + 0j]), *warehouse.park(600)]
    assert list_released(observe_frames(tracker, frames)) == []


def test_a_tag_that_was_never_there_is_released_after_several_laps():
    warehouse = Warehouse(23, aisle_count=2, frame_rate=5.0)
    tracker = make_tracker(warehouse)
    del warehouse.tags[4]
    frames = [frame for _ in range(6) for frame in warehouse.drive_lap()]
    assert list_released(observe_frames(tracker, frames)) == ["4"]


@pytest.mark.parametrize("has_poses", [True, False])
def test_a_tag_behind_a_bare_rack_is_not_yet_observed_until_its_aisle_is_driven(has_poses):
    warehouse = Warehouse(25, aisle_count=2, frame_rate=5.0)
    for name in (1, 3, 5, 6, 8, 10):  # on both faces of the rack between the aisles
        del warehouse.tags[name], warehouse.mapped_tags[name]
    tracker, hidden_ids = make_tracker(warehouse), {"7", "9", "11"}
    frames = [*warehouse.drive_through([12 + 0j, 0j] * 8 + [3 + 0j]), *warehouse.park(120)]
    assert list_released(observe_frames(tracker, frames, has_poses=has_poses)) == []
    assert list_ids(tracker, "unobserved") == hidden_ids
    assert min(tracker.probability("map", name) for name in hidden_ids) >= 0.5
    frames = [*warehouse.drive_through([-1.5 + 0j]), *warehouse.drive_lap()]
    observe_frames(tracker, frames, has_poses=has_poses)
    assert len(list_ids(tracker, "present")) == 6


def test_a_tag_that_was_never_detected_is_not_yet_observed_while_nothing_shows_a_line_of_sight():
    warehouse = Warehouse(26, aisle_count=1, tags_per_aisle=0)
    warehouse.mapped_tags[0] = Tag(6 + 1j, 0.0)
    settings = warehouse.make_settings()
    settings["beliefs"]["map"]["prior"] = 0.5
    tracker = Tracker.from_dict(settings)
    observe_frames(tracker, warehouse.drive_through([12 + 0j, 0j] * 3))
    assert list_ids(tracker, "unobserved") == {"0"}
    assert tracker.probability("map", 0) == 0.5


@pytest.mark.parametrize(("seed", "detection_rate"), [(30, 0.3), (31, 0.3), (33, 0.15)])
def test_the_dropouts_of_a_poor_detector_do_not_release_hidden_tags(seed, detection_rate):
    warehouse = Warehouse(seed, detection_rate=detection_rate, frame_rate=5.0)
    tracker = make_tracker(warehouse, has_view=bool(seed % 2))
    frames = [frame for _ in range(3) for frame in warehouse.drive_lap()]
    assert list_released(observe_frames(tracker, frames)) == []
    assert len(list_ids(tracker, "present")) == 24


def test_isolated_false_alarms_do_not_show_a_line_of_sight():
    warehouse, generator = Warehouse(27, aisle_count=2, frame_rate=5.0), random.Random(27)
    tracker = make_tracker(warehouse)
    frames = [
        frame._replace(ids=frame.ids + [name for name in warehouse.tags if generator.random() < 0.01])
        for _ in range(3)
        for frame in warehouse.drive_lap()
    ]
    assert list_released(observe_frames(tracker, frames, has_poses=False)) == []


def test_the_visibility_survives_a_restart():
    warehouse = Warehouse(24)
    before, after = make_tracker(warehouse), make_tracker(warehouse)
    observe_frames(before, warehouse.drive_lap(), has_poses=False)
    state = json.loads(json.dumps(before.beliefs["map"].save_state()))
    after.beliefs["map"].restore_state(state)
    assert after.beliefs["map"].get_survey() == before.beliefs["map"].get_survey()
    removed = remove_tags(warehouse)
    assert sorted(list_released(observe_frames(after, warehouse.drive_lap(), has_poses=False))) == removed


@pytest.mark.parametrize(
    ("hit_offset", "expected_evidence", "can_release"),
    [
        (0j, 8 * math.log(1 + 20 / 8), True),
        (0.5j, 2 * (1 - math.exp(-0.4 * 20 / 2)), False),
        (-4j, 0.0, False),
    ],
    ids=["verified", "uncertain", "hidden"],
)
def test_misses_add_up_to_the_likelihood_of_their_viewpoint(hit_offset, expected_evidence, can_release):
    config = make_config(make_landmark_settings({"ids": [0], "x": [3.0], "y": [0.0]}))
    map_index, model = MapIndex(config.beliefs["map"]), LineOfSightModel()

    def move_robot(position):
        robot = RobotPose(position.real, position.imag, 0.0)
        map_index.find_visible(config.sources["camera"].view, robot)
        return Viewpoint(robot, 0.0)

    model.add_hit(0, 0.0, map_index, move_robot(0.3 + hit_offset))
    results = [model.add_miss(0, 10.0, 0.1, map_index, move_robot(0.3 + 0j)) for _ in range(200)]
    assert sum(0.1 * factor for factor, _ in results) == pytest.approx(expected_evidence, rel=1e-3)
    assert {flag for _, flag in results} == {can_release}
