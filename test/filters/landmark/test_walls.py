"""Landmarks whose wall follows from their neighbours, on default settings."""

import math

import pytest

from bayes_belief import Tracker
from support.simulated_camera import list_released
from support.warehouse import Tag, Warehouse, observe_frames

WALL_Y = 1.5


def make_open_site(seed, tag_count, spacing):
    """Return a site with no racks, and one row of tags that is centred on x = 5."""
    site = Warehouse(seed, aisle_count=0, length=0.0, frame_rate=5.0, detection_rate=0.9)
    offsets = [(index - (tag_count - 1) / 2) * spacing for index in range(tag_count)]
    site.tags = {index: Tag(complex(5 + x, WALL_Y), -math.pi / 2) for index, x in enumerate(offsets)}
    site.mapped_tags = dict(site.tags)
    return site


def list_released_ids(site, frames, *, has_poses):
    tracker = Tracker.from_dict(site.make_settings(), details=False)
    return sorted(list_released(observe_frames(tracker, frames, has_poses=has_poses)))


@pytest.mark.parametrize("has_poses", [True, False])
@pytest.mark.parametrize("route", ["past", "towards"])
@pytest.mark.parametrize(
    ("tag_count", "spacing", "removed_id"),
    [(5, 1.0, 2), (5, 1.0, 0), (5, 1.0, 4), (2, 0.5, 0), (2, 0.5, 1)],
    ids=["middle", "first", "last", "first of two", "second of two"],
)
def test_a_tag_that_was_removed_before_the_run_is_released_within_four_passes(
    tag_count, spacing, removed_id, route, has_poses
):
    site = make_open_site(40 + removed_id, tag_count, spacing)
    x = site.tags.pop(removed_id).position.real
    waypoints = [12 + 0j, -2 + 0j] * 2
    if route == "towards":
        site.position, site.yaw = 5 - 6j, math.pi / 2
        waypoints = [complex((5 + x) / 2, WALL_Y - 1), 5 - 6j] * 4
    frames = site.drive_through(waypoints)
    assert list_released_ids(site, frames, has_poses=has_poses) == [str(removed_id)]


@pytest.mark.parametrize("has_poses", [True, False])
def test_one_lap_in_reverse_releases_the_removed_tags(has_poses):
    warehouse = Warehouse(41, detection_rate=0.9, frame_rate=5.0)
    frames = list(warehouse.drive_lap())
    for name in (2, 9, 14):
        del warehouse.tags[name]
    frames += warehouse.drive_lap(is_reversed=True)
    assert list_released_ids(warehouse, frames, has_poses=has_poses) == ["14", "2", "9"]


def test_with_ids_alone_a_route_closer_to_the_wall_releases_nothing_at_the_limit_of_incidence():
    warehouse = Warehouse(45, aisle_count=1, detection_rate=0.9, speed=0.25, frame_rate=5.0)
    waypoints = [-1.5 - 0.1j, 13.5 - 0.1j, 13.5 - 9j, -1.5 - 9j, -1.5 + 0.2j, 13.5 + 0.2j]
    assert list_released_ids(warehouse, warehouse.drive_through(waypoints), has_poses=False) == []


def test_with_ids_alone_a_row_of_signs_is_not_released_from_behind():
    site = make_open_site(42, 5, 2.0)
    site.tags = {name: tag._replace(facing=math.pi) for name, tag in site.tags.items()}
    assert list_released_ids(site, site.drive_through([12 + 0j, -2 + 0j] * 4), has_poses=False) == []


@pytest.mark.parametrize("has_poses", [True, False])
def test_the_tags_on_the_back_of_a_rack_are_not_on_its_front_wall(has_poses):
    warehouse = Warehouse(43, aisle_count=2, rack_width=0.6, tags_per_aisle=12, frame_rate=5.0)
    frames = warehouse.drive_through([13.5 + 0j, -1.5 + 0j] * 4)
    assert list_released_ids(warehouse, frames, has_poses=has_poses) == []


def test_the_identity_orientation_of_a_position_detector_gives_no_wall():
    warehouse = Warehouse(44, aisle_count=2, frame_rate=5.0)
    frames = [
        frame._replace(poses=[(*pose[:3], 0.0, 0.0, 0.0, 1.0) for pose in frame.poses])
        for frame in warehouse.drive_lap()
    ]
    tracker = Tracker.from_dict(warehouse.make_settings(), details=False)
    observe_frames(tracker, frames)
    assert [entry["facing"] for entry in tracker.beliefs["map"].save_state().values()] == [[0, 0]] * 12
