"""What Kimera-Distributed, RTAB-Map and slam_toolbox really send, alone and on several topics."""

import json

import pytest

from bayes_belief.geometry.poses import IDENTITY
from support.bags import write_bag
from support.detectors import rtabmap_info
from support.driving import Driver
from support.graphs import Edge, count_errors, generate_town
from support.runs import command
from support.slam_messages import (
    make_kimera_graph,
    make_kimera_loop_closures,
    make_rtabmap_graph,
    make_slam_toolbox_graph,
)

KIMERA_GRAPH, KIMERA_CLOSURES = (
    "pose_graph_tools_msgs/msg/PoseGraph",
    "pose_graph_tools_msgs/msg/LoopClosures",
)
MAP_GRAPH, INFO = "rtabmap_msgs/msg/MapGraph", "rtabmap_msgs/msg/Info"
EDGES = generate_town(1, keyframe_count=200, false_cluster_count=2, block_count=2)
OTHER_EDGES = generate_town(5, keyframe_count=200, false_cluster_count=2, block_count=2)
CLOSURES = [edge for edge in EDGES if edge.loop is not None]


def make_driver(*topics):
    sources = {topic: {"belief": "loop", "topic": topic} for topic in topics}
    return Driver({"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": sources})


def get_probabilities(driver):
    return dict(driver.tracker.beliefs["loop"].get_top_hypotheses(1000))


def get_decisions(driver):
    return [(update.hypothesis, update.decision) for update in driver.updates if update.decision]


def run_init_and_replay(tmp_path, capsys, messages):
    """Return the confirmed closures of each belief that `init` finds."""
    rows = [(topic, type, 100 + index / 10, body) for index, (topic, type, body) in enumerate(messages)]
    bag = write_bag(tmp_path / "bag", rows)
    (tmp_path / "a.yaml").write_text(command(capsys, "init", bag)[1])
    summary = json.loads(command(capsys, "replay", bag, "--config", tmp_path / "a.yaml", "--json")[1])
    return {name: set(belief["confirmed_at_end"]) for name, belief in summary["beliefs"].items()}


def run_two_kimera_robots(*closure_topics):
    """Both robots drive the path of EDGES, and its closures join robot 0 to robot 1."""
    driver = make_driver("graph0", "graph1", "closures")
    for robot in (0, 1):
        graph = make_kimera_graph(100, [edge for edge in EDGES if edge.loop is None])
        graph["edges"] = [edge | {"robot_from": robot, "robot_to": robot} for edge in graph["edges"]]
        driver.send(f"/graph{robot}", KIMERA_GRAPH, 100.0, graph)
    closures = make_kimera_loop_closures(CLOSURES)
    graph = make_kimera_graph(101, []) | {"edges": [edge | {"type": 1} for edge in closures["edges"]]}
    for topic in closure_topics:
        driver.send(
            topic,
            *((KIMERA_CLOSURES, 101.0, closures) if topic == "/closures" else (KIMERA_GRAPH, 101.0, graph)),
        )
    return driver


def test_kimeras_loop_closures_with_no_type_are_judged_as_closures():
    confirmed = run_two_kimera_robots("/closures").tracker.beliefs["loop"].confirmed
    assert set(confirmed) == {f"0/{edge.start}:1/{edge.end}" for edge in CLOSURES if edge.loop}


def test_a_closure_that_kimera_sends_on_three_topics_counts_once():
    expected = get_probabilities(run_two_kimera_robots("/closures"))
    assert get_probabilities(run_two_kimera_robots("/closures", "/graph0", "/graph1")) == pytest.approx(
        expected
    )


def test_init_separates_kimeras_submaps_from_its_keyframes(tmp_path, capsys):
    messages = [
        (f"/rover/{node}/pose_graph_incremental", KIMERA_GRAPH, make_kimera_graph(100, [edge]))
        for pair in zip(EDGES, OTHER_EDGES, strict=False)
        for node, edge in zip(("kimera_vio_ros", "kimera_distributed"), pair, strict=True)
    ]
    messages.append(
        ("/rover/kimera_distributed/loop_closures", KIMERA_CLOSURES, make_kimera_loop_closures([]))
    )
    confirmed, count = run_init_and_replay(tmp_path, capsys, messages), len(messages) // 2
    assert confirmed.keys() == {"loop", "submap_loop"}
    assert count_errors(EDGES[:count], confirmed["loop"]) == (0, 0)
    assert count_errors(OTHER_EDGES[:count], confirmed["submap_loop"]) == (0, 0)


def test_init_finds_slam_toolboxs_pose_graph(tmp_path, capsys):
    graphs = [make_slam_toolbox_graph(100, EDGES[:count]) for count in (150, len(EDGES))]
    messages = [("/slam_toolbox/pose_graph", "slam_toolbox/msg/PoseGraph", graph) for graph in graphs]
    assert count_errors(EDGES, run_init_and_replay(tmp_path, capsys, messages)["loop"]) == (0, 0)


def send_rtabmap_session(driver, edges, topics=("/graph",), *, is_proximity=False):
    """Send an Info and the whole graph for each edge. The graph's ids are those of `edges` plus 1."""
    for count, edge in enumerate(edges, 1):
        timestamp, match = 100.0 + count, None if edge.loop is None else edge.start + 1
        for topic in topics:
            if topic == "/graph":
                driver.send(topic, MAP_GRAPH, timestamp, make_rtabmap_graph(timestamp, edges[:count]))
            elif is_proximity:
                info = rtabmap_info(timestamp, edge.end + 1, None, proximity_detection_id=match or 0)
                driver.send(topic, INFO, timestamp, info)
            else:
                driver.send(topic, INFO, timestamp, rtabmap_info(timestamp, edge.end + 1, match, match or 0))
    return driver


SHORT_EDGES = generate_town(1, keyframe_count=120, false_cluster_count=1, block_count=2)


@pytest.mark.parametrize("is_proximity", [False, True])
@pytest.mark.parametrize(
    "topics", [("/info", "/graph"), ("/graph", "/info")], ids=["info first", "graph first"]
)
def test_a_closure_in_rtabmaps_info_and_graph_counts_once(topics, is_proximity):
    expected = send_rtabmap_session(make_driver("graph"), SHORT_EDGES)
    actual = send_rtabmap_session(
        make_driver("info", "graph"), SHORT_EDGES, topics, is_proximity=is_proximity
    )
    assert get_decisions(actual) == get_decisions(expected) != []
    assert get_probabilities(actual) == get_probabilities(expected)


def send_standstill_and_drive(driver, edges, last_standstill_id):
    """RTAB-Map deletes each node of a standstill, so its first link leads to one id after another."""
    for node in range(1, min(last_standstill_id, 4)):
        driver.send(
            "/graph", MAP_GRAPH, 100.0 + node, make_rtabmap_graph(100 + node, [Edge(0, node, IDENTITY)])
        )
    edges = [
        edge._replace(start=edge.start and edge.start + last_standstill_id, end=edge.end + last_standstill_id)
        for edge in edges
    ]
    for count in (1, 2, 3, 4, len(edges)):
        driver.send("/graph", MAP_GRAPH, 110.0 + count, make_rtabmap_graph(110 + count, edges[:count]))
    return set(driver.tracker.beliefs["loop"].confirmed)


@pytest.mark.parametrize(
    ("first_wait", "second_wait"), [(0, 7), (7, 0), (7, 12), (7, 150), (7, 900), (300, 7)]
)
def test_an_rtabmap_restart_is_detected_whatever_its_first_link(first_wait, second_wait):
    driver = make_driver("graph")
    old_confirmed = send_standstill_and_drive(driver, EDGES, first_wait)
    assert old_confirmed and not driver.tracker.warnings
    expected = send_standstill_and_drive(make_driver("graph"), OTHER_EDGES, second_wait)
    assert send_standstill_and_drive(driver, OTHER_EDGES, second_wait) == expected
    assert {update.hypothesis for update in driver.updates if update.outcome == "reset"} == old_confirmed


def test_a_merged_link_from_the_first_node_is_no_restart():
    driver, graph = make_driver("graph"), make_rtabmap_graph(100, EDGES)
    driver.send("/graph", MAP_GRAPH, 100.0, graph)
    (first_link,) = [link for link in graph["links"] if (link["from_id"], link["to_id"]) == (1, 2)]
    graph["links"].append(first_link | {"to_id": 3, "type": 6})
    assert driver.send("/graph", MAP_GRAPH, 101.0, graph).updates == []
