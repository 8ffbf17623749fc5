"""The live node on RTAB-Map's own type: a whole graph beside a dock."""

import time

import pytest

from support.bags import header
from support.configs import marker_settings
from support.driving import Driver
from support.graphs import generate_town
from support.slam_messages import make_rtabmap_graph

pytest.importorskip("rclpy")
from support.live import statuses

POSE, MAP_GRAPH = "geometry_msgs/msg/PoseStamped", "rtabmap_msgs/msg/MapGraph"


def get_decisions(arrays):
    return [
        (status["hypothesis"], status["message"])
        for status in statuses(arrays)
        if ":" in status["hypothesis"]
    ]


def test_dock_poses_are_forwarded_while_a_whole_graph_is_processed(live, packages):
    settings = marker_settings(source={"id": 7, "type": POSE, "forward": {"topic": "dock", "id": 7}})
    settings["beliefs"]["loop"] = {"kind": "loop_closure"}
    settings["sources"]["slam"] = {"belief": "loop", "topic": "graph", "type": MAP_GRAPH}
    graph = make_rtabmap_graph(
        100, generate_town(0, keyframe_count=3000, false_cluster_count=30, block_count=8)
    )
    replay = Driver(settings)
    replay.send("/graph", MAP_GRAPH, 100.0, graph)
    expected = [(update.hypothesis, update.decision) for update in replay.updates if update.decision]

    live.start(settings)
    decisions, poses = live.listen("bayes_belief/decisions"), live.listen("dock", POSE)
    camera, slam = live.publisher("detections", POSE), live.publisher("graph", MAP_GRAPH)

    def send_frame():
        camera.send({"header": header(time.time()), "pose": {"position": {"z": 1.0}}})
        live.wait(0.03)

    live.until(lambda: send_frame() or poses)
    slam.send(graph)
    live.until(lambda: send_frame() or get_decisions(decisions))
    pose_count = len(poses)
    live.until(lambda: send_frame() or len(poses) > pose_count + 3)
    assert len(get_decisions(decisions)) < len(expected)
    live.until(lambda: send_frame() or len(get_decisions(decisions)) >= len(expected))
    assert get_decisions(decisions) == expected
