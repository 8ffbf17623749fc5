"""`state_file` on the live node."""

import json
import resource
import signal

import pytest

from support.bags import header
from support.stand_ins import CHECK_FIELDS, CLOSURE, TAG_FIELDS, TAGS, closure, tags

pytest.importorskip("rclpy")
from support.live import LATCHED, statuses


def landmarks(state):
    camera = {
        "belief": "map",
        "topic": "detections",
        "view": {"half_angle": 0.5, "far": 5.0},
        "occlusion": False,
        "fields": TAG_FIELDS,
    }
    return {
        "beliefs": {
            "map": {"kind": "landmark", "ids": [1, 2], "x": [2.0, 2.0], "y": [0.0, 0.3], "prior": 0.5}
        },
        "sources": {"camera": camera},
        "pose": {"topic": "pose"},
        "state_file": str(state),
    }


def looker(live):
    """Return a function that shows the node one frame, and the list of its updates."""
    updates = live.listen("bayes_belief/updates")
    pose, camera = live.publisher("pose", "geometry_msgs/msg/PoseStamped"), live.publisher("detections", TAGS)

    def look(t, ids, turned_away=False):
        pose.send(
            {"header": header(t, "map"), "pose": {"orientation": {"z": 1.0, "w": 0.0}} if turned_away else {}}
        )
        camera.send(tags(t, ids))

    return look, updates


def saved(state, id):
    return json.loads(state.read_text())["beliefs"]["map"]["state"][id]["probability"]


def test_landmarks_survive_a_kill(live, tmp_path):
    node = live.start(settings := landmarks(state := tmp_path / "state.json"))
    fresh, (look, updates) = state.read_text(), looker(live)
    look(1.0, [1])
    live.until(lambda: updates and state.read_text() != fresh)
    before = {status["hypothesis"]: float(status["probability"]) for status in statuses(updates)}
    node.stop(signal.SIGKILL)
    live.start(settings, "-r", "__node:=again")
    beliefs = live.listen("again/beliefs")
    after = statuses(live.until(lambda: beliefs))[0]
    assert {name: float(after[name]) for name in before} == pytest.approx(before)
    assert before["1"] > 0.9 > 0.5 > before["2"]
    assert json.loads(state.read_text())["format"] == 1


def test_a_late_subscriber_gets_the_status_of_each_landmark_after_a_restart(live, tmp_path):
    node = live.start(settings := landmarks(tmp_path / "state.json"))
    look, updates = looker(live)
    for index in range(30):
        look(1.0 + index / 10, [1, 5])
        live.until(lambda index=index: len(updates) > index)
    assert node.stop() == 0
    live.start(settings, "-r", "__node:=again")
    live.wait(0.5)
    messages = live.listen("again/map/status", qos=LATCHED)
    survey = {status.name: status.message for status in live.until(lambda: messages)[0].status}
    assert survey == {"1": "present", "2": "missing", "5": "unmapped"}


def test_two_namespaced_nodes_with_one_configuration_lose_nothing(live, tmp_path):
    settings, other = landmarks(tmp_path / "state.json"), ("-r", f"__ns:={live.namespace}_2")
    nodes = live.start(settings), live.start(settings, *other)
    look, updates = looker(live)
    look(1.0, [1])
    live.until(lambda: updates)
    assert [node.stop() for node in nodes] == [0, 0]
    live.start(settings, *other), live.start(settings)  # now the other starts first
    heard = live.listen("bayes_belief/beliefs"), live.listen(f"{live.namespace}_2/bayes_belief/beliefs")
    live.until(lambda: all(heard))
    first, second = (float(statuses(arrays)[0]["1"]) for arrays in heard)
    assert (first > 0.9, second) == (True, pytest.approx(0.5))


def test_a_second_node_of_the_same_name_is_refused(live, tmp_path):
    live.start(landmarks(tmp_path / "state.json"))
    twin = live.run(
        "node", "--config", tmp_path / "config_0.yaml", "--ros-args", "-r", f"__ns:={live.namespace}"
    )
    assert twin.process.wait(30) == 2
    assert "in use by another node named" in twin.output


def test_a_save_that_fails_is_an_error_in_diagnostics_and_is_made_good(live, tmp_path):
    node = live.start(landmarks(state := tmp_path / "state.json"))
    fresh, health, (look, _) = state.read_text(), live.health("state_file"), looker(live)
    limits = resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(
        node.process.pid, resource.RLIMIT_FSIZE, (10, limits[1])
    )  # writes fail as on a full disk
    look(1.0, [1])
    live.until(lambda: health().get("level") == 2)
    assert health()["message"].startswith("not saved")
    assert state.read_text() == fresh
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, limits)
    live.until(lambda: health()["message"] == "ok")
    assert saved(state, "1") > 0.9


def test_a_rewind_costs_no_stored_belief(live, tmp_path):
    node = live.start(landmarks(state := tmp_path / "state.json"))
    look, _ = looker(live)
    look(100.0, [1])
    live.until(lambda: saved(state, "1") > 0.9)
    look(1.0, [], turned_away=True)
    look(1.1, [], turned_away=True)
    live.until(lambda: "time went back" in node.output)
    assert node.stop() == 0
    assert saved(state, "1") > 0.9


def test_a_closure_that_was_confirmed_before_a_kill_is_released_after_it(live, tmp_path):
    settings = {
        "beliefs": {"loop": {"kind": "loop_closure"}},
        "sources": {"icp": {"belief": "loop", "topic": "checks", "type": CLOSURE, "fields": CHECK_FIELDS}},
        "state_file": str(state_path := tmp_path / "state.json"),
    }
    node = live.start(settings)
    live.publisher("checks", CLOSURE).send(closure(1.0, 500, 20, True))
    live.until(lambda: "500:20" in state_path.read_text())
    node.stop(signal.SIGKILL)
    live.start(settings, "-r", "__node:=again", "-r", "checks:=later_checks")
    decisions = live.listen("again/decisions")
    live.publisher("later_checks", CLOSURE).send(closure(2.0, 500, 20, False))
    (status,) = statuses(live.until(lambda: decisions))
    assert (status["hypothesis"], status["message"]) == ("500:20", "released")
