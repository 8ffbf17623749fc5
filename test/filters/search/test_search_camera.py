"""A camera on a grid: visibility, correlated frames and viewpoint planning."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.kinds.search_topics import make_search_topics
from bayes_belief.types import DetectionFrame, Detections, SearchObservation
from support.categorical import build_belief, get_probabilities, write_map

OPEN_GRID = {"grid": {"size": [40, 30], "resolution": 0.25, "origin": [-5, -3]}}
VIEW = {"half_angle": 0.6, "near": 0.5, "far": 3.0}
CAMERA = {"id": 7, "view": VIEW, "correlation_time": 0.0}
ORIGIN_POSE = RobotPose(0.0, 0.0, 0.0)
STAMP = {"sec": 1, "nanosec": 0}
ROOMS = """
############
#....#.....#
#....#.....#
#..........#
#....#.....#
#....#..??.#
############
"""


def build_map_belief(directory, map_rows=ROOMS, view=None, **map_settings):
    camera = CAMERA | {"view": view or {"half_angle": 3.1416, "far": 30.0}}
    return build_belief(
        "search", {"grid": {"map": str(write_map(directory, map_rows, **map_settings))}}, camera
    )


def render_observed_cells(belief, robot):
    """Apply one miss, and return rows, top first, with `o` for each cell whose weight decreased."""
    before = belief.distribution.weights.copy()
    belief.update("s", 0.0, DetectionFrame({}, robot=robot))
    visible = (belief.distribution.weights < before).reshape(belief.space.free_mask.shape)
    return ["".join(row) for row in np.where(visible, "o", ".")[::-1]]


@given(st.floats(-4.9, 4.9), st.floats(-2.9, 4.4), st.floats(-9, 9), st.floats(0.05, 3.14), st.floats(-3, 3))
def test_frame_without_target_is_a_miss_in_every_visible_cell(x, y, yaw, half_angle, view_yaw):
    belief = build_belief(
        "search", OPEN_GRID, CAMERA | {"view": VIEW | {"half_angle": half_angle, "yaw": view_yaw}}
    )
    belief.update("s", 0.0, DetectionFrame({"8": None}, robot=RobotPose(x, y, yaw)))
    cell_x, cell_y = np.meshgrid(np.arange(40) / 4 - 4.875, np.arange(30) / 4 - 2.875)
    offset = (cell_x - x + 1j * (cell_y - y)) * np.exp(-1j * (yaw + view_yaw))
    view_margin = np.minimum.reduce([half_angle - abs(np.angle(offset)), abs(offset) - 0.5, 3 - abs(offset)])
    probabilities = belief.heat_map().probabilities
    unambiguous = abs(view_margin) > 1e-9
    assert (probabilities / probabilities.max())[unambiguous] == approx(
        np.where(view_margin > 0, 0.2, 1.0)[unambiguous]
    )


@pytest.mark.parametrize("x", [1.5, 2.7, 4.2, 4.9])
def test_walls_block_the_view_but_a_door_does_not(tmp_path, x):
    map_rows = render_observed_cells(build_map_belief(tmp_path), RobotPose(x, 3.5, 0.0))
    assert [row[1:5] for row in map_rows[1:-1]] == ["oooo"] * 5 and map_rows[3] == ".oooooooooo."
    slope = 0.5 / (6 - x)  # of the wedge past the door's far posts
    for row in (1, 2, 4, 5):
        for column in range(6, 11):
            if abs(row - 3) + 0.5 < slope * (column - x) and ROOMS.split()[row][column] == ".":
                assert map_rows[row][column] == "o"  # wholly in the wedge
            if abs(row - 3) - 0.5 > slope * (column + 1 - x):
                assert map_rows[row][column] == "."  # wholly outside it


@pytest.mark.parametrize("seed", range(10))
def test_thin_diagonal_wall_blocks_every_ray(tmp_path, seed):
    rng = np.random.default_rng(seed)
    belief = build_map_belief(tmp_path, np.where(np.eye(20), 0, 254).astype(np.uint8))
    map_rows = render_observed_cells(belief, RobotPose(*rng.uniform(0, 9, 2), rng.uniform(-3, 3)))
    visible = np.array([list(row) for row in map_rows]) == "o"
    assert not np.triu(visible).any() and visible.sum() > 150


def test_visibility_respects_map_rotation(tmp_path):
    unrotated, rotated = (
        build_map_belief(tmp_path, view=VIEW),
        build_map_belief(tmp_path, view=VIEW, origin=[10, 20, math.pi / 2]),
    )
    assert render_observed_cells(unrotated, RobotPose(3.4, 3.3, 0.1)) == render_observed_cells(
        rotated, RobotPose(6.7, 23.4, 0.1 + math.pi / 2)
    )
    assert rotated.space.get_centre(13) == approx((8.5, 21.5))


@pytest.mark.parametrize("frame_rate", [10, 30, 100])
def test_one_second_of_static_frames_adds_less_than_one_observation(frame_rate):
    belief = build_belief("search", OPEN_GRID, CAMERA | {"correlation_time": 1.0})
    for frame_index in range(frame_rate + 1):
        belief.update("s", frame_index / frame_rate, DetectionFrame({}, robot=ORIGIN_POSE))
    assert get_probabilities(belief).min() / get_probabilities(belief).max() == approx(
        0.2 * math.exp(-0.8), rel=0.02
    )


def test_newly_visible_cells_get_an_independent_observation():
    belief = build_belief("search", OPEN_GRID, CAMERA | {"correlation_time": 1.0, "false_alarm_rate": 0.1})
    for frame_index in range(10):
        belief.update("s", frame_index / 1e6, DetectionFrame({}, robot=RobotPose(0, 0, frame_index / 10)))
    assert set(np.round(get_probabilities(belief) / get_probabilities(belief).max(), 3)) == {0.222, 1.0}


def test_hit_without_pose_applies_to_all_visible_cells():
    belief = build_belief("search", OPEN_GRID, CAMERA)
    belief.update(
        "s", 0.0, DetectionFrame({"7": None}, Detections(["7"], poses=[(0, 0, 0, 0, 0, 0, 1)]), ORIGIN_POSE)
    )
    visible = get_probabilities(belief)[
        belief.space.find_visible_cells(belief.sources["s"].view, ORIGIN_POSE)
    ]
    assert visible == approx((1 - 1e-6) / len(visible)) and not belief.confirmed


@pytest.mark.parametrize(("forward", "cell"), [(2.125, "x28y14"), (4.125, "x36y14")])
def test_hits_with_pose_confirm_target_cell_even_beyond_view_far(forward, cell):
    belief = build_belief("search", OPEN_GRID, CAMERA | {"false_alarm_rate": 0.01})
    for timestamp in range(30):
        belief.update(
            "s",
            timestamp,
            DetectionFrame(
                {"7": None}, Detections(["7"], poses=[(-0.625, 0, forward, 0, 0, 0, 1)]), ORIGIN_POSE
            ),
        )
    assert list(belief.confirmed) == [cell]


def test_frame_without_valid_robot_pose_is_no_evidence(tmp_path):
    belief = build_map_belief(tmp_path, view=VIEW)
    before = get_probabilities(belief)
    updates = belief.update("s", 0.0, DetectionFrame({})).updates
    for observation, expected_message in [
        (DetectionFrame({"7": None}), "pose is missing"),
        (DetectionFrame({}, robot=RobotPose(math.nan, 0, 0)), "not finite"),
        (DetectionFrame({}, robot=RobotPose(1e300, -50, 0)), "outside the grid"),
        (SearchObservation("x0y0", True), "at a wall"),
    ]:
        with pytest.raises(InvalidMessageError, match=expected_message):
            belief.update("s", 1.0, observation)
    assert list(get_probabilities(belief)) == list(before) and [row.outcome for row in updates] == ["unseen"]


@pytest.mark.parametrize("view", [VIEW, VIEW | {"yaw": 1.5}, {"half_angle": 3.1416, "far": 1.0}])
def test_next_look_covers_every_room_and_keeps_clearance(tmp_path, view):
    pixels = np.kron([[254 * (symbol != "#") for symbol in row] for row in ROOMS.split()], np.ones((4, 4)))
    map_file = write_map(tmp_path, pixels.astype(np.uint8), resolution=0.125)
    belief = build_belief(
        "search", {"grid": {"map": str(map_file), "clearance": 0.15}, "other": 0.1}, CAMERA | {"view": view}
    )
    walls = np.array([belief.space.get_centre(i) for i in np.flatnonzero(belief.space.wall_mask)])
    for timestamp in range(60):
        look, other_probability = belief.next_look(), belief.get_probability("other")
        assert np.hypot(*(walls - look.goal[:2]).T).min() >= 0.15 + 0.0625
        belief.update("s", timestamp, DetectionFrame({}, robot=look.goal))
        assert belief.get_probability("other") == approx(other_probability / (1 - look.chance))
        if "other" in belief.confirmed:
            return
    pytest.fail(f"`other` reached only {other_probability:.3f}")


def test_no_goal_is_given_where_the_robot_fits_nowhere(tmp_path):
    belief = build_map_belief(tmp_path, view=VIEW, resolution=0.01)
    assert make_search_topics(belief, "map")[0][2](STAMP) is None


def test_the_topics_of_a_grid(tmp_path):
    map_file = write_map(tmp_path, "#? ..", origin=[1, 2, 0], resolution=0.5)
    belief = build_belief("search", {"grid": {"map": str(map_file)}, "other": 0.5}, {})
    belief.update("s", 0.0, SearchObservation(0, False))
    messages = {name: build_message(STAMP) for name, _, build_message in make_search_topics(belief, "world")}
    assert (
        messages["next_look"]["header"] == messages["map"]["header"] == {"stamp": STAMP, "frame_id": "world"}
    )
    assert messages["next_look"]["pose"]["position"] == {"x": 1.75, "y": 2.25, "z": 0.0}
    assert list(messages["map"]["data"]) == [20, 100, -1, -1]
    assert messages["give_up"] == {"data": False}


def test_the_topics_of_regions():
    belief = build_belief("search", {"ids": ["A", "B"], "prior": [40, 60], "x": [0, 3], "y": [0, 4]}, {})
    messages = {name: build_message(STAMP) for name, _, build_message in make_search_topics(belief, "map")}
    assert messages["next_look"] == {"data": "B"} and belief.heat_map() is None
    assert messages["next_goal"]["pose"]["position"] == {"x": 3.0, "y": 4.0, "z": 0.0}


def test_map_without_a_possible_cell_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no free cell; check `negate`"):
        build_map_belief(tmp_path, "## ??")
    with pytest.raises(InputError, match="zero in every free cell"):
        build_belief("search", {"grid": {"map": str(write_map(tmp_path, "#."))}, "prior": [1, 0]}, {})


def test_saved_state_is_rejected_after_walls_change(tmp_path):
    state = build_map_belief(tmp_path, "... ...").save_state()
    with pytest.raises(InputError, match="its walls"):
        build_map_belief(tmp_path, "... .#.").restore_state(state)


def test_without_viewpoint_the_goal_is_the_best_cell():
    strip = {"grid": {"size": [3, 1], "resolution": 2.0, "viewpoint": False}, "prior": [20, 50, 30]}
    assert build_belief("search", strip, CAMERA).next_look() == ("x1y0", approx(0.4), (3.0, 1.0, 0.0))


def test_ray_through_shared_corner_of_two_walls_is_blocked(tmp_path):
    assert render_observed_cells(build_map_belief(tmp_path, "#. .#"), RobotPose(0.5, 0.5, 0.0)) == [
        "..",
        "o.",
    ]


def test_one_hit_confirms_a_coarse_cell():
    belief = build_belief("search", {"grid": {"size": [4, 1], "resolution": 1.5}}, CAMERA)
    belief.update(
        "s",
        0.0,
        DetectionFrame(
            {"7": None}, Detections(["7"], poses=[(0, 0, 2, 0, 0, 0, 1)]), RobotPose(1.95, -1.25, math.pi / 2)
        ),
    )
    assert belief.get_probability("x0y0") == approx(0.0122, abs=1e-4) and list(belief.confirmed) == ["x1y0"]


@pytest.mark.parametrize("seed", range(8))
def test_long_view_agrees_with_brute_force_ray_marching(tmp_path, seed):
    rng = np.random.default_rng(seed)
    walls = rng.random((60, 60)) < 0.02
    walls[29:31, 29:31] = False
    belief = build_map_belief(
        tmp_path, np.where(walls, 0, 254).astype(np.uint8)[::-1], {"half_angle": 2.0, "far": 28.0}
    )
    robot, view = RobotPose(*rng.uniform(29, 31, 2), rng.uniform(-3, 3)), belief.sources["s"].view
    visible = belief.space.find_visible_cells(view, robot)
    in_view = build_belief(
        "search", {"grid": {"size": [60, 60], "resolution": 1}}, {}
    ).space.find_visible_cells(view, robot)

    def check_lines_of_sight(cells):
        """Return, for 17 points across each cell, whether the line to the point crosses no wall."""
        start, centres = complex(*robot[:2]), (cells % 60 + 0.5 + 1j * (cells // 60 + 0.5))[:, None]
        ends = centres + 1j * np.linspace(-0.4, 0.4, 17) * (centres - start) / abs(centres - start)
        samples = start + (ends[..., None] - start) * np.linspace(0, 1, 300)
        return ~walls[samples.imag.astype(int), samples.real.astype(int)].any(axis=2)

    assert len(visible) > 300 and check_lines_of_sight(visible[::3]).any(axis=1).all()
    assert (
        check_lines_of_sight(np.setdiff1d(in_view, visible)[::3]).all(axis=1).mean() < 0.02
    )  # corners between samples


@pytest.mark.parametrize(("door", "crosses"), [("#", False), (".", True)])
def test_goals_are_reachable(tmp_path, door, crosses):
    belief = build_map_belief(tmp_path, f"..#...... ..{door}...... ..#......", VIEW)
    goals = [RobotPose(0.5, 0.5, 0.0)]
    for timestamp in range(9):
        belief.update("s", timestamp, DetectionFrame({}, robot=goals[-1]))
        goals.append(belief.next_look().goal)
    assert any(goal.x > 2 for goal in goals) == crosses


def test_unreachable_room_does_not_prevent_giving_up(tmp_path):
    grid = {"map": str(write_map(tmp_path, "....#.. ....#.. ....#.."))}
    belief, goal = build_belief("search", {"grid": grid, "other": 0.2}, CAMERA), RobotPose(0.5, 0.5, 0.0)
    for timestamp in range(50):
        belief.update("s", timestamp, DetectionFrame({}, robot=goal))
        if belief.should_give_up():
            break
        goal = belief.next_look().goal
    other_probability, searchable = (
        belief.get_probability("other"),
        belief.heat_map().probabilities[:, :4].sum(),
    )
    assert (
        other_probability < 0.5
        and 0.95 <= other_probability / (other_probability + searchable) < 0.98
        and timestamp < 49
    )
