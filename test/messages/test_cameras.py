"""CameraInfo as drivers fill it in: binned, cropped, and beside rectified images."""

import cv2
import numpy as np
import pytest

from bayes_belief.config.load import make_config
from bayes_belief.replay.run import Replay
from support.bags import header, write_bag
from support.configs import plain_settings
from support.images import CAMERA, SIZE, marker_scene

MARKER_POSITION = (0.1, -0.05, 1.0)
SCENE = marker_scene({7: MARKER_POSITION})
PINHOLE = {"k": CAMERA.ravel().tolist(), "p": np.c_[CAMERA, [0, 0, 0]].ravel().tolist()}
LENS = {
    "k": [800.0, 0, 300, 0, 800, 250, 0, 0, 1],
    "d": [-0.3, 0.1, 0, 0, 0],
    "distortion_model": "plumb_bob",
}
BINNED, CROPPED = {"binning_x": 2, "binning_y": 2}, {"roi": {"x_offset": 200, "y_offset": 100}}


def halve_resolution(image):
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
@pytest.mark.parametrize(
    ("topic", "image", "info"),
    [
        ("image_raw", halve_resolution(SCENE), BINNED),
        ("image_raw", SCENE[100:, 200:], CROPPED),
        ("image_raw", halve_resolution(SCENE[100:, 200:]), BINNED | CROPPED),
        ("image_direct", SCENE, {"p": [900.0, 0, 300, 0, 0, 900, 250, 0, 0, 0, 1, 0]}),
        ("image_rect", SCENE, LENS),
        ("image_rect_color", halve_resolution(SCENE[100:, 200:]), LENS | BINNED | CROPPED),
        ("image_rect_raw", SCENE, {"p": [0.0] * 12}),
    ],
    ids=["binned", "cropped", "both", "raw", "rectified", "rectified_binned_cropped", "rectified_with_no_p"],
)
def test_marker_position_is_correct(tmp_path, topic, image, info, storage):
    height, width = image.shape
    image_fields = {
        "height": height,
        "width": width,
        "step": width,
        "encoding": "mono8",
        "data": image.tobytes(),
    }
    messages = [("/camera_info", "sensor_msgs/msg/CameraInfo", 1.0, PINHOLE | info)]
    messages += [
        (f"/{topic}", "sensor_msgs/msg/Image", timestamp, image_fields | {"header": header(timestamp)})
        for timestamp in (1.1, 1.2, 1.3)
    ]
    source = {
        "topic": topic,
        "dictionary": "DICT_6X6_250",
        "marker_size": SIZE,
        "forward": {"topic": "dock", "id": 7},
    }
    bag, forwarded_messages = write_bag(tmp_path / "run.bag", messages, storage), []
    with Replay(bag, make_config(plain_settings(source=source))) as replay:
        forwarded_messages += [item.message for result in replay.steps() for item in result.forwarded]
    assert forwarded_messages[-1].pose[:3] == pytest.approx(MARKER_POSITION, abs=0.025)
