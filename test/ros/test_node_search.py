"""`one_of` and `search` through the live node."""

import math

import pytest
from pytest import approx

from support.bags import header
from support.categorical import CASES, write_map

pytest.importorskip("rclpy")

from support.live import LATCHED, statuses

POSE, GRID, IDS = (
    "geometry_msgs/msg/PoseStamped",
    "nav_msgs/msg/OccupancyGrid",
    "std_msgs/msg/Int32MultiArray",
)


def test_the_worked_examples(live):
    sources = {name: {"belief": name, "topic": name, **case.source} for name, case in CASES.items()}
    live.start({"beliefs": {name: case.belief for name, case in CASES.items()}, "sources": sources})
    updates = live.listen("bayes_belief/updates")
    next_looks = live.listen("bayes_belief/one_failure/next_look", "std_msgs/msg/String", LATCHED)
    live.until(lambda: next_looks)
    for name, case in CASES.items():
        live.publisher(name, case.type).send(*case.messages)
    expected = {
        name: [probability for row in case.results for probability in row] for name, case in CASES.items()
    }
    live.until(lambda: len(statuses(updates)) >= sum(map(len, expected.values())))
    for name, results in expected.items():
        values = [float(row["probability"]) for row in statuses(updates) if row["name"] == name]
        assert values == approx(results, abs=5e-5), name
    live.until(lambda: len(next_looks) > 1)
    assert [message.data for message in next_looks] == ["A", "B"]


def test_following_next_look_covers_the_map_and_state_survives_restart(live):
    write_map(live.folder, "...# .... ?...")
    view = {"half_angle": 0.8, "far": 3.0}
    camera = {"belief": "b", "topic": "ids", "fields": {"id": "data[]"}, "id": 7, "view": view}
    settings = {
        "pose": {"topic": "pose", "timeout": 60.0},
        "state_file": "state.json",
        "beliefs": {"b": {"kind": "search", "grid": {"map": "map.yaml"}, "other": 0.5}},
        "sources": {"camera": camera | {"correlation_time": 0.0}},
    }
    node = live.start(settings)
    goals = live.listen("bayes_belief/b/next_look", POSE, LATCHED)
    maps = live.listen("bayes_belief/b/map", GRID, LATCHED)
    give_up = live.listen("bayes_belief/b/give_up", "std_msgs/msg/Bool", LATCHED)
    poses, frames = live.publisher("pose", POSE), live.publisher("ids", IDS)
    for look in range(1, 20):
        live.until(lambda look=look: min(len(goals), len(maps), len(give_up)) >= look)
        if give_up[-1].data:
            break
        position, orientation = goals[-1].pose.position, goals[-1].pose.orientation
        pose = {
            "position": {"x": position.x, "y": position.y},
            "orientation": {"z": orientation.z, "w": orientation.w},
        }
        for _ in range(2):  # the rover stands still, so its pose is not extrapolated
            poses.send({"header": header(0, goals[-1].header.frame_id), "pose": pose})
            live.wait(0.05)
        frames.send({"data": []})
    assert give_up[-1].data and 2 < look < 12
    assert math.hypot(orientation.z, orientation.w) == approx(1)
    assert (maps[0].header.frame_id, maps[0].info.width, maps[0].info.height) == ("map", 4, 3)
    assert list(maps[0].data) == [-1, *[100] * 10, -1] and set(maps[1].data) == {-1, 20, 100}

    assert node.stop() == 0
    last_map = list(maps[-1].data)
    maps.clear()
    live.start(settings)
    assert list(live.until(lambda: maps)[0].data) == last_map
