"""The offsets in docs/docking.md, put through the formula of Nav2's SimpleChargingDock::getRefinedPose."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bayes_belief.geometry.poses import compose
from bayes_belief.messages.images import ImageDetector
from support.images import CAMERA, SIZE, marker_scene
from support.scenes import OPTICAL

DOCS = (Path(__file__).parents[2] / "docs" / "docking.md").read_text(encoding="utf-8")
PITCH = {axis: float(pitch) for axis, pitch in re.findall(r"\| (Out of|Into) .*\| (-?1\.57) \|", DOCS)}
ROLL, BACK = (float(re.search(rf"{key}: (\S+)", DOCS)[1]) for key in ("rotation_roll", "translation_x"))
TILT, TAG = 0.5, (0.2, 0.0, 1.2)  # in the optical frame

#: Nav2 builds its rotation with setRPY(roll, pitch, yaw); older releases use setEuler(pitch, roll, yaw).
BUILDS = [
    lambda pitch: Rotation.from_euler("xyz", [ROLL, pitch, 0]),
    lambda pitch: Rotation.from_euler("YXZ", [pitch, ROLL, 0]),
]


def goal(forwarded, offset):
    """Return the x, y and yaw at which Nav2 docks, for a robot that stands at the fixed frame's origin."""
    pose = compose(OPTICAL, forwarded)
    ahead = (Rotation.from_quat(pose[3:]) * offset).apply([1, 0, 0])
    yaw = math.atan2(ahead[1], ahead[0])
    return pose[0] + BACK * math.cos(yaw), pose[1] + BACK * math.sin(yaw), yaw


def in_front_of_the_tag():
    x, y = compose(OPTICAL, (*TAG, 0, 0, 0, 1))[:2]
    return pytest.approx((x - abs(BACK) * math.cos(TILT), y + abs(BACK) * math.sin(TILT), -TILT), abs=0.03)


@pytest.mark.parametrize("build", BUILDS)
def test_a_marker_found_in_an_image_gives_a_goal_that_faces_it(build):
    detector = ImageDetector("DICT_6X6_250", SIZE)
    detector.set_camera(CAMERA.ravel(), [0.0] * 5, "plumb_bob")
    _, (pose,) = detector.detect_raw(480, 640, "mono8", 640, 0, marker_scene({7: TAG}, TILT).tobytes())
    assert goal(pose, build(PITCH["Out of"])) == in_front_of_the_tag()
    assert goal(pose, build(PITCH["Into"]))[0] > compose(OPTICAL, pose)[0]  # the stock file's: behind the tag


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    ("z_axis", "axes"),  # the tag's axes in the optical frame of a camera that faces it
    [
        pytest.param("Out of", [[1, 0, 0], [0, -1, 0], [0, 0, -1]], id="apriltag_ros pnp, OpenCV"),
        pytest.param("Out of", [[0, 1, 0], [1, 0, 0], [0, 0, -1]], id="apriltag_ros homography"),
        pytest.param("Into", np.eye(3), id="the AprilTag library"),
        pytest.param("Into", np.diag([-1, -1, 1]), id="isaac_ros_apriltag"),
    ],
)
def test_each_detectors_axes_give_a_goal_that_faces_the_tag(z_axis, axes, build):
    turn = Rotation.from_euler("y", TILT) * Rotation.from_matrix(np.transpose(axes))
    assert goal((*TAG, *turn.as_quat()), build(PITCH[z_axis])) == in_front_of_the_tag()
