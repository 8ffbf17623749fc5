"""Kimera's, Swarm-SLAM's and RTAB-Map's messages, and field paths: all decide as `prune` does."""

import csv
import json
import math

import pytest

from bayes_belief import Tracker
from bayes_belief.config.load import make_config
from bayes_belief.geometry.poses import IDENTITY, compose, inverse
from bayes_belief.replay.run import Replay
from support.bags import header, write_bag
from support.driving import Driver
from support.graphs import (
    Edge,
    count_errors,
    format_g2o,
    generate_early_outliers,
    generate_town,
    make_covariance,
    run_tracker,
)
from support.runs import command
from support.slam_messages import (
    make_kimera_graph,
    make_pose_fields,
    make_rtabmap_graph,
    make_transform_fields,
)

KIMERA, MAP_GRAPH = "pose_graph_tools_msgs/msg/PoseGraph", "rtabmap_msgs/msg/MapGraph"
SWARM = "cslam_common_interfaces/msg/"
EDGES = generate_town(1, keyframe_count=200, false_cluster_count=2, block_count=2, is_3d=True)


def make_settings(**sources):
    return {
        "beliefs": {"loop": {"kind": "loop_closure"}},
        "sources": {
            name: {"belief": "loop", "topic": name} | overrides for name, overrides in sources.items()
        },
    }


def replay_messages(directory, messages, storage="mcap", **sources):
    rows = [(topic, type, 100 + index / 10, body) for index, (topic, type, body) in enumerate(messages)]
    bag = write_bag(directory / ("a.bag" if storage == "ros1" else "bag"), rows, storage)
    with Replay(bag, make_config(make_settings(**sources))) as run:
        return [update for step in run.steps() for update in step.updates], run


def get_decisions(updates, id_offset=0):
    """Return each decision in order, with the keyframes counted from 0."""
    return [
        (*sorted(int(end) - id_offset for end in update.hypothesis.split(":")), update.decision)
        for update in updates
        if update.decision
    ]


def get_confirmed(updates):
    return {
        name
        for name, is_confirmed in {update.hypothesis: update.confirmed for update in updates}.items()
        if is_confirmed
    }


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
@pytest.mark.parametrize("edges", [EDGES, generate_early_outliers(0)], ids=["3D", "2D, with a retraction"])
def test_kimera_in_a_bag_and_prune_give_the_same_decisions(tmp_path, capsys, edges, storage):
    (tmp_path / "a.g2o").write_text(format_g2o(edges, edges is EDGES))
    command(capsys, "prune", tmp_path / "a.g2o", "--output", tmp_path / "b.g2o", "--csv", tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").open()))
    messages = [
        ("/slam", KIMERA, make_kimera_graph(100, [edge, edge])) for edge in edges
    ]  # it repeats closures
    updates, _ = replay_messages(tmp_path, messages, storage, slam={})
    assert [(update.hypothesis, update.confirmed) for update in updates] == [
        (row["hypothesis"], row["confirmed"] == "1") for row in rows
    ]
    assert [update.probability for update in updates] == pytest.approx(
        [float(row["probability"]) for row in rows], abs=1e-3
    )
    assert count_errors(edges, get_confirmed(updates)) == (0, 0)


@pytest.mark.parametrize(
    ("type", "make_message", "id_offset"),
    [(KIMERA, make_kimera_graph, 0), (MAP_GRAPH, make_rtabmap_graph, 1)],
)
def test_a_whole_graph_that_is_sent_again_counts_once(tmp_path, type, make_message, id_offset):
    graphs = [
        sorted((edge for edge in EDGES if edge.end < count), key=lambda edge: edge.loop is not None)
        for count in (60, 150, 200, 200)
    ]
    updates, _ = replay_messages(
        tmp_path, [("/slam", type, make_message(100, graph)) for graph in graphs], slam={}
    )
    expected = run_tracker(EDGES)[1]
    assert get_decisions(updates, id_offset) == get_decisions(expected) and len(updates) == len(expected)


@pytest.mark.parametrize(
    ("type", "make_message", "id_offset"),
    [(KIMERA, make_kimera_graph, 0), (MAP_GRAPH, make_rtabmap_graph, 1)],
)
def test_the_edges_of_a_rejected_message_are_taken_from_the_next(type, make_message, id_offset):
    driver = Driver(make_settings(slam={}))
    driver.send("/slam", type, 100.0, make_message(100, EDGES[:50]))
    assert "not a time" in str(driver.send("/slam", type, 101.0, make_message(-5, EDGES)).error)
    driver.send("/slam", type, 102.0, make_message(102, EDGES))
    assert get_decisions(driver.updates, id_offset) == get_decisions(run_tracker(EDGES)[1])
    assert len(driver.observations) == len(EDGES)


def test_a_change_of_settings_does_not_deliver_the_graph_again():
    driver = Driver(make_settings(slam={}))
    driver.send("/slam", MAP_GRAPH, 100.0, make_rtabmap_graph(100, EDGES))
    driver.tracker.change({"beliefs.loop.confirm_threshold": 0.96})
    assert driver.send("/slam", MAP_GRAPH, 101.0, make_rtabmap_graph(101, EDGES)).events == []


def test_an_edge_that_kimera_rejects_has_failed_a_check_until_it_is_accepted_again(tmp_path):
    true_closure = next(edge for edge in EDGES if edge.loop)
    messages = [
        ("/slam", KIMERA, make_kimera_graph(100, EDGES, rejected)) for rejected in ([], [true_closure], [])
    ]
    for count, checked in ((2, True), (3, False)):
        _, run = replay_messages(tmp_path / str(count), messages[:count], slam={})
        assert ("check" in run.tracker.beliefs["loop"].get_log_odds_terms(true_closure.name)) == checked


def test_an_invalid_pose_affects_only_its_own_edge(tmp_path):
    edges = [edge._replace(pose=(math.nan,) * 7) if edge[:2] == (3, 4) else edge for edge in EDGES]
    updates, run = replay_messages(tmp_path, [("/slam", KIMERA, make_kimera_graph(100, edges))], slam={})
    assert count_errors(EDGES, get_confirmed(updates)) == (0, 0)
    assert any("left out of the pose graph" in warning for warning in run.warnings)


def generate_swarm_messages(edges, keyframes_per_robot):
    """Keyframes from `keyframes_per_robot` on are robot 1's, whose odometry has a frame of its own."""

    def make_odometry_message(keyframe, pose):
        robot, number = divmod(keyframe, keyframes_per_robot)
        body = {"id": number, "odom": {"header": header(100), "pose": {"pose": make_pose_fields(pose)}}}
        return f"/r{robot}/cslam/keyframe_odom", SWARM + "KeyframeOdom", body

    pose = IDENTITY
    yield make_odometry_message(0, pose)
    for edge in edges:
        (robot0, id0), (robot1, id1) = (
            divmod(edge.start, keyframes_per_robot),
            divmod(edge.end, keyframes_per_robot),
        )
        body = {"success": True, "transform": make_transform_fields(edge.pose)}
        if edge.loop is None:
            yield make_odometry_message(edge.end, pose := compose(pose, edge.pose) if id1 else IDENTITY)
        elif robot0 == robot1:
            ids = {"keyframe0_id": id0, "keyframe1_id": id1}
            yield f"/r{robot0}/cslam/intra", SWARM + "IntraRobotLoopClosure", body | ids
        else:
            ids = {"robot0_id": 0, "robot0_keyframe_id": id0, "robot1_id": 1, "robot1_keyframe_id": id1}
            yield "/cslam/inter", SWARM + "InterRobotLoopClosure", body | ids


def make_swarm_sources(messages):
    return {
        f"s{index}": {"topic": topic}
        for index, topic in enumerate(sorted({message[0] for message in messages}))
    }


def test_swarm_slam_with_one_robot(tmp_path):
    messages = list(generate_swarm_messages(EDGES, 1000))
    messages.append(messages[-1])  # a repeat is no restart
    updates, _ = replay_messages(tmp_path, messages, **make_swarm_sources(messages))
    assert get_decisions(updates) == get_decisions(run_tracker(EDGES, scale=None)[1])
    assert count_errors(EDGES, get_confirmed(updates)) == (0, 0)


def test_swarm_slam_with_two_robots(tmp_path):
    def add_robot_prefixes(edge):
        ends = [divmod(end, 300) for end in edge[:2]]
        return Edge(
            *(f"{robot}/{number}" if edge.end >= 300 else number for robot, number in ends), *edge[2:]
        )

    edges = generate_town(0)
    messages = list(generate_swarm_messages(edges, 300))
    updates, _ = replay_messages(tmp_path, messages, **make_swarm_sources(messages))
    assert len(make_swarm_sources(messages)) == 5
    assert count_errors(list(map(add_robot_prefixes, edges)), get_confirmed(updates)) == (0, 0)


@pytest.mark.parametrize("system", ["kimera", "swarm", "rtabmap"])
def test_the_configuration_from_init_rejects_the_false_runs(tmp_path, capsys, system):
    messages = {
        "kimera": [("/vio/pose_graph_incremental", KIMERA, make_kimera_graph(100, [edge])) for edge in EDGES],
        "swarm": list(generate_swarm_messages(EDGES, 1000)),
        "rtabmap": [("/rtabmap/mapGraph", MAP_GRAPH, make_rtabmap_graph(100, EDGES))],
    }[system]
    bag = write_bag(
        tmp_path / "bag",
        [(*message[:2], 100 + index / 10, message[2]) for index, message in enumerate(messages)],
    )
    (tmp_path / "a.yaml").write_text(command(capsys, "init", bag)[1])
    summary = json.loads(command(capsys, "replay", bag, "--config", tmp_path / "a.yaml", "--json")[1])
    (belief,) = summary["beliefs"].values()
    id_offset = int(system == "rtabmap")
    assert set(belief["confirmed_at_end"]) == {
        f"{edge.start + id_offset}:{edge.end + id_offset}" for edge in EDGES if edge.loop
    }


def to_odometry_message(edge):
    pose = {"pose": make_pose_fields(edge.pose), "covariance": make_covariance().ravel().tolist()}
    return {"header": header(100, str(edge.start)), "child_frame_id": str(edge.end), "pose": pose}


FIELDS = {
    "query": "header.frame_id",
    "match": "child_frame_id",
    "pose": "pose",
    "covariance": "pose.covariance",
}


def test_field_paths_with_edges_in_either_direction(tmp_path):
    edges = [
        Edge(edge.end, edge.start, inverse(edge.pose), edge.loop) if edge.end % 3 == 1 else edge
        for edge in EDGES
    ]
    messages = [("/slam", "nav_msgs/msg/Odometry", to_odometry_message(edge)) for edge in edges]
    assert count_errors(
        edges, get_confirmed(replay_messages(tmp_path, messages, slam={"fields": FIELDS})[0])
    ) == (0, 0)


def test_the_live_node_gives_the_same_decisions(live):
    from support.live import statuses

    edges = generate_early_outliers(0)
    expected = [(update.hypothesis, update.decision) for update in run_tracker(edges)[1] if update.decision]
    live.start(make_settings(slam={"fields": FIELDS, "type": "nav_msgs/msg/Odometry"}))
    received, sender = live.listen("bayes_belief/decisions"), live.publisher("slam", "nav_msgs/msg/Odometry")
    for edge in edges:
        sender.send(to_odometry_message(edge))
        live.wait(0.002)
    live.until(lambda: len(statuses(received)) >= len(expected))
    assert [(status["hypothesis"], status["message"]) for status in statuses(received)] == expected


def test_a_source_can_name_its_robot():
    tracker = Tracker.from_dict(make_settings(slam={"robot": 2}))
    assert tracker.observe("slam", 0.0, query=50, match=3)[0].hypothesis == "2/50:2/3"
