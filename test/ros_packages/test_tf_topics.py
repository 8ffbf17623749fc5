"""TF as Nav2's namespaced bring-up publishes it, live and in a replay."""

import itertools

import pytest

from support.bags import APRILTAGS, apriltags, header
from support.configs import marker_settings, write_config

pytest.importorskip("rclpy")
from support.live import LATCHED, statuses

pytestmark = pytest.mark.usefixtures("packages")

TF = "tf2_msgs/msg/TFMessage"


def transform(t, parent, child, z):
    return {
        "transforms": [
            {"header": header(t, parent), "child_frame_id": child, "transform": {"translation": {"z": z}}}
        ]
    }


@pytest.mark.parametrize("topic", ["tf", "/tf"])
def test_a_namespaced_node_reads_its_namespaces_tf_or_else_the_global_one(live, topic):
    source = {"timeout": 1000.0, "forward": {"topic": "dock", "id": 7, "tf_frame": "tag36h11:7"}}
    config = write_config(live.folder / "gate.yaml", marker_settings(source=source))
    live.run("node", "--config", config, "--ros-args", "-r", f"__ns:={live.namespace}")  # and no remapping
    poses, health = live.listen("dock", "geometry_msgs/msg/PoseStamped"), live.health("tf")
    tf, camera = live.publisher(topic, TF), live.publisher("detections", APRILTAGS)
    another_robot = live.publisher("/tf", TF, subscribers=0)
    stamps = itertools.count(1, 1 / 30)

    def film():
        tf.send(transform(t := next(stamps), "camera", "tag36h11:7", 1.5))
        if topic == "tf":
            another_robot.send(transform(t, "camera", "tag36h11:7", 9.0))
        camera.send(apriltags(t, [7]))
        live.wait(0.03)

    live.until(lambda: film() or (poses and health()["message"] == "ok"))
    assert {pose.pose.position.z for pose in poses} == {1.5}
    assert health()["topic"] == live.node.resolve_topic_name(topic)


def test_a_volatile_publisher_on_tf_static_hides_no_latched_transform(live):
    live.publisher("tf_static", TF, LATCHED, subscribers=0).send(transform(0, "map", "odom", 0.0))
    volatile = live.publisher("tf_static", TF, subscribers=0)
    belief = {"kind": "landmark", "ids": [1], "x": [3.0], "y": [0.0], "prior": 0.5}
    source = {"timeout": 1000.0, "view": {"half_angle": 0.6, "far": 6.0}}
    live.start(marker_settings(belief, source, pose={"map_frame": "map"}))
    updates, camera = live.listen("bayes_belief/updates"), live.publisher("detections", APRILTAGS)
    stamps = itertools.count(1, 0.1)

    def film():  # a miss counts only if both transforms place the robot
        volatile.send(transform(0, "odom", "base_link", 0.0))
        camera.send(apriltags(next(stamps), []))
        live.wait(0.05)

    assert statuses(live.until(lambda: film() or updates))[0]["message"] == "miss"


def test_a_marker_that_exists_only_in_tf_is_gated_among_the_robots_own_frames(live):
    source = {"topic": "tf", "child_frame": "marker_7", "id": 7, "forward": {"topic": "dock", "id": 7}}
    live.start(marker_settings(source=source | {"timeout": 1000.0}, pose={"map_frame": "odom"}))
    poses, tf = live.listen("dock", "geometry_msgs/msg/PoseStamped"), live.publisher("tf", TF)
    stamps = itertools.count(1, 1 / 30)

    def publish_frame():
        tf.send(transform(stamp := next(stamps), "odom", "base_link", 0.0))
        tf.send(transform(stamp, "camera", "marker_70", 9.0), transform(stamp, "camera", "marker_7", 1.5))
        live.wait(0.03)

    live.until(lambda: publish_frame() or len(poses) > 3)
    assert {(pose.header.frame_id, round(pose.pose.position.z, 3)) for pose in poses} == {("camera", 1.5)}
