"""Changing a setting keeps what the inputs have learnt."""

import pytest

from support.bags import header
from support.configs import marker_settings
from support.detectors import MARKER_MESSAGES
from support.driving import Driver

VISION = "vision_msgs/msg/Detection2DArray"  # some producers of this type omit empty frames, and some do not


def send_frame(driver, timestamp, ids):
    message = MARKER_MESSAGES[VISION](timestamp, ids) | {"header": header(timestamp)}
    driver.send("/detections", VISION, timestamp, message)


@pytest.mark.parametrize("changes", [{}, {"beliefs.tag.release_after": 2.0}, {"sources.camera.timeout": 3.0}])
def test_a_stall_is_no_miss_for_a_detector_that_has_sent_an_empty_frame(changes):
    driver = Driver(marker_settings())
    send_frame(driver, 1.0, [])
    if changes:
        driver.tracker.change(changes)
    for index in range(1, 30):
        send_frame(driver, 1.0 + index / 30, [7])
    send_frame(driver, 2.6, [7])
    assert [outcome for _, outcome in driver.story] == ["hit"] * 30
