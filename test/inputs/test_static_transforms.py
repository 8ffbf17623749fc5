"""A frame that is published on both /tf_static and /tf."""

import pytest

from support.bags import APRILTAGS, apriltags, header
from support.configs import marker_settings
from support.driving import Driver

TF = "tf2_msgs/msg/TFMessage"


def lookup_robot_x(messages, timestamp):
    """Send each (topic, x) of the robot at 1 s, and return the x that a frame at `timestamp` is given."""
    driver = Driver(marker_settings(pose={"robot_frame": "base_link"}))
    for topic, x in messages:
        transform = {"translation": {"x": x}, "rotation": {"w": 1.0}}
        link = {"header": header(1.0, "map"), "child_frame_id": "base_link", "transform": transform}
        driver.send(topic, TF, 1.0, {"transforms": [link]})
    driver.send("/detections", APRILTAGS, timestamp, apriltags(timestamp, []))
    robot = driver.observations[-1].robot
    return robot and robot.x


@pytest.mark.parametrize("topics", [("/tf", "/tf_static"), ("/tf_static", "/tf")])
def test_a_copy_on_tf_does_not_hide_a_static_transform(topics):
    assert lookup_robot_x([(topic, 2.0) for topic in topics], 60.0) == 2.0


def test_the_latest_message_decides_whether_a_frame_is_static_as_in_tf2():
    assert lookup_robot_x([("/tf", 1.0), ("/tf_static", 2.0)], 60.0) == 2.0
    assert lookup_robot_x([("/tf_static", 2.0), ("/tf", 1.0)], 1.0) == 1.0
    assert lookup_robot_x([("/tf_static", 2.0), ("/tf", 1.0)], 60.0) is None
