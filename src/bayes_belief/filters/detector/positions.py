"""Detections as points on the plane of the fixed frame. A point is the complex number x + iy."""

import cmath
import math
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from bayes_belief.geometry.poses import IDENTITY, Pose, RobotPose, compose, is_valid_pose, make_planar_pose
from bayes_belief.types import DetectionFrame

_RANGE_SIGMA, _BEARING_SIGMA = 0.06, 0.025  # of a detection: a fraction of its range; radians
MIN_SIGMA = 0.02  # metres, at zero range
_GATE_SIGMAS = 2.25
_POSE_TOLERANCE = 0.25  # metres by which the robot's pose, or a map, may be wrong
_MAX_RANGE = 1e4  # metres; a larger range is a failed pose solution
_LEVEL_OPTICAL_FRAME: Pose = (0.0, 0.0, 0.0, -0.5, 0.5, -0.5, 0.5)  # z ahead, x to the right


def compute_position_sigmas(distance: float) -> tuple[float, float]:
    """Return the standard deviations of a detected position, along and across the line of sight."""
    return math.hypot(_RANGE_SIGMA * distance, MIN_SIGMA), math.hypot(_BEARING_SIGMA * distance, MIN_SIGMA)


def compute_max_error(distance: float) -> float:
    """Return the metres by which a detection at this range can differ from its position on a map."""
    return _POSE_TOLERANCE + _GATE_SIGMAS * compute_position_sigmas(distance)[0]


class PlanarDetection(NamedTuple):
    """One detection, projected onto the ground plane."""

    name: str
    detection_index: int  # in the lists of `DetectionFrame.detections`
    point: complex
    ray: complex  # from the sensor to `point`
    range: float  # in 3D
    sensor: Pose
    pose: Pose  # in the fixed frame

    def compute_offset(self) -> complex:
        """Return the metres ahead of the sensor + i * the metres to its left. Its phase is the bearing."""
        return self.ray * cmath.rect(1.0, -project_sensor(self.sensor).yaw)

    def compute_normal(self) -> complex:
        """Return the marker's z axis on the plane, with the sign that points it at the sensor."""
        i, j, k, w = self.pose[3:]
        normal = complex(i * k + w * j, j * k - w * i) * (2 / (i * i + j * j + k * k + w * w or 1.0))
        return normal if (normal * self.ray.conjugate()).real < 0 else -normal

    def compute_residual(self, point: complex, extra_bearing_error: float = 0.0) -> float:
        """Return the distance to `point` in units of the maximum error; up to 1, the positions match.

        The error is largest along the line of sight. `extra_bearing_error` is in radians.
        """
        error = (point - self.point) * (abs(self.ray) / self.ray if self.ray else 1)
        along_sigma, across_sigma = compute_position_sigmas(self.range)
        along = error.real / (_POSE_TOLERANCE + _GATE_SIGMAS * along_sigma)
        across = error.imag / (
            _POSE_TOLERANCE + _GATE_SIGMAS * across_sigma + extra_bearing_error * self.range
        )
        return abs(complex(along, across))


def project_detections(frame: DetectionFrame, names: Container[str] | None = None) -> list[PlanarDetection]:
    """Return the detections that have a position in the fixed frame, optionally only those of `names`."""
    sensor, detections, projected = frame.sensor, frame.detections, []
    if sensor:
        for index, (name, pose) in enumerate(zip(detections.names, detections.poses or (), strict=False)):
            if (
                (names is None or name in names)
                and is_valid_pose(pose)
                and (distance := math.hypot(*pose[:3])) < _MAX_RANGE
            ):
                fixed_pose = compose(sensor, pose)
                x, y = fixed_pose[:2]
                ray = complex(x - sensor[0], y - sensor[1])
                projected.append(
                    PlanarDetection(name, index, complex(x, y), ray, distance, sensor, fixed_pose)
                )
    return projected


def project_sensor(sensor: Pose) -> RobotPose:
    """Return the position of a sensor on the plane, and the heading in which it points.

    A frame whose z axis is about vertical and whose y axis is about level is a body frame, which points
    along x. Any other frame is an optical one, which points along z (REP 103).
    """
    x, y, _, i, j, k, w = sensor
    y_axis_height, z_axis_height = 2 * (j * k + w * i), 1 - 2 * (i * i + j * j)
    if abs(z_axis_height) > max(3 * abs(y_axis_height), 0.5):
        return RobotPose(x, y, math.atan2(i * j + w * k, 0.5 - j * j - k * k))
    return RobotPose(x, y, math.atan2(j * k - w * i, i * k + w * j))


def assume_level_sensor(frame: DetectionFrame, pose: RobotPose | None = None) -> DetectionFrame:
    """Return `frame` with a level sensor at `pose`, or at the origin, if it has no sensor pose."""
    if frame.sensor:
        return frame
    axes = _LEVEL_OPTICAL_FRAME if frame.detections.oriented else IDENTITY
    return replace(frame, sensor=compose(make_planar_pose(*pose), axes) if pose else axes)
