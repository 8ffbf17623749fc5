"""The projection of detections onto the ground plane."""

import cmath
import math

import pytest
from scipy.spatial.transform import Rotation

from bayes_belief.filters.detector.positions import project_detections
from bayes_belief.types import DetectionFrame, Detections

OPTICAL, BODY = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5]), Rotation.identity()


@pytest.mark.parametrize(
    ("axes", "pitch", "roll"),
    [(axes, pitch, 0.0) for axes in (OPTICAL, BODY) for pitch in (0.0, 0.8, -0.8)]
    + [(OPTICAL, 0.0, math.pi / 2), (OPTICAL, 0.0, math.pi), (BODY, 0.0, math.pi)],
)
def test_the_bearing_is_the_same_for_any_mount(axes, pitch, roll):
    heading, offset = 2.0, cmath.rect(3.0, 0.4)
    rotation = Rotation.from_euler("ZYX", [heading, pitch, roll]) * axes
    ray = offset * cmath.rect(1, heading)
    pose = (*rotation.inv().apply([ray.real, ray.imag, 0.7]), 0, 0, 0, 1)
    sensor = (5.0, 6.0, 0.3, *rotation.as_quat())
    (detection,) = project_detections(DetectionFrame({}, Detections(["7"], poses=[pose]), sensor=sensor))
    assert detection.compute_offset() == pytest.approx(offset)
    assert detection.point == pytest.approx(5 + 6j + ray)
