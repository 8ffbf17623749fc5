"""A pose that is far from its neighbours is skipped, unless the next one agrees with it."""

import pytest

from support.bags import APRILTAGS, apriltags, header
from support.configs import marker_settings
from support.driving import Driver

START = 1_700_000_000


def replay_positions(xs, *, uses_tf):
    """Send a pose at each of `xs`, then a frame. Return the x of each frame, and the invalid count."""
    driver = Driver(marker_settings(pose={"robot_frame": "base_link"} if uses_tf else {"topic": "odom"}))
    for index, x in enumerate(xs):
        timestamp = START + index / 10
        message = {"header": header(timestamp, "map"), "child_frame_id": "base_link"}
        if uses_tf:
            message["transform"] = {"translation": {"x": x}, "rotation": {"w": 1.0}}
            driver.send("/tf", "tf2_msgs/msg/TFMessage", timestamp, {"transforms": [message]})
        else:
            message["pose"] = {"pose": {"position": {"x": x}, "orientation": {"w": 1.0}}}
            driver.send("/odom", "nav_msgs/msg/Odometry", timestamp, message)
        driver.send("/detections", APRILTAGS, timestamp, apriltags(timestamp, [7]))
    (handler,) = driver.tracker.subscriptions["/tf" if uses_tf else "/odom"].handlers
    return [frame.robot.x for frame in driver.observations], handler.statistics.invalid_count


@pytest.mark.parametrize("uses_tf", [False, True])
@pytest.mark.parametrize("outlier", [5e6, 3.4e38, -1.7e308])
def test_one_outlier_is_skipped(outlier, uses_tf):
    assert replay_positions([1.0, 1.0, outlier, 1.0, 1.0], uses_tf=uses_tf) == ([1.0] * 5, 1)


@pytest.mark.parametrize("uses_tf", [False, True])
def test_a_lasting_change_to_utm_coordinates_is_accepted_from_its_second_message(uses_tf):
    assert replay_positions([1.0, 1.0, 5e6, 5e6, 5e6], uses_tf=uses_tf) == ([1.0, 1.0, 1.0, 5e6, 5e6], 1)
