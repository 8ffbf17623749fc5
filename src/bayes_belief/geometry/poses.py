"""Rigid poses in 3D, as plain tuples, which at this size are quicker than arrays."""

import math
from array import array
from collections.abc import Iterable
from typing import NamedTuple, cast

from bayes_belief.errors import InvalidMessageError

Position = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w
Pose = tuple[float, float, float, float, float, float, float]  # a position, then a unit quaternion
IDENTITY: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
NO_POSE: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)  # as a detector leaves a pose that it could not solve
MAX_POSE_STEP = 1000.0  # metres between two successive poses, beyond which one of them is no motion


class RobotPose(NamedTuple):
    """A pose on the plane of a fixed frame."""

    x: float
    y: float
    yaw: float


def normalize_pose(pose: Pose) -> Pose:
    """Return a pose with its quaternion normalised, or raise BadMessage."""
    x, y, z, a, b, c, w = pose
    norm = math.hypot(a, b, c, w)
    if not (math.isfinite(sum(pose)) and 0 < norm < math.inf):
        raise InvalidMessageError("a pose is NaN or infinite, or its quaternion is all zero")
    return pose if abs(norm - 1) < 1e-6 else (x, y, z, a / norm, b / norm, c / norm, w / norm)


def compose(outer: Pose, inner: Pose) -> Pose:
    """Return the pose `inner`, given in the frame whose pose is `outer`, in the frame above."""
    x, y, z, a, b, c, w = outer
    u, v, s, i, j, k, r = inner
    tx, ty, tz = 2 * (b * s - c * v), 2 * (c * u - a * s), 2 * (a * v - b * u)
    return (
        x + u + w * tx + b * tz - c * ty,
        y + v + w * ty + c * tx - a * tz,
        z + s + w * tz + a * ty - b * tx,
        w * i + a * r + b * k - c * j,
        w * j - a * k + b * r + c * i,
        w * k + a * j - b * i + c * r,
        w * r - a * i - b * j - c * k,
    )


def compute_relative_pose(frame: Pose, pose: Pose) -> Pose:
    """Return `pose` in the frame whose pose is `frame`, which is `compose(inverse(frame), pose)`."""
    x, y, z, a, b, c, w = frame
    u, v, s, i, j, k, r = pose
    return compose((0.0, 0.0, 0.0, -a, -b, -c, w), (u - x, v - y, s - z, i, j, k, r))


def inverse(pose: Pose) -> Pose:
    return compute_relative_pose(pose, IDENTITY)


def interpolate(start: Pose, end: Pose, share: float) -> Pose:
    """Return the pose this share of the way from `start` to `end`. The quaternions are blended linearly."""
    x, y, z, a, b, c, w = start
    u, v, s, i, j, k, r = end
    rest, toward = 1 - share, math.copysign(1.0, a * i + b * j + c * k + w * r) * share
    a, b, c, w = rest * a + toward * i, rest * b + toward * j, rest * c + toward * k, rest * w + toward * r
    norm = math.hypot(a, b, c, w)
    return (
        rest * x + share * u,
        rest * y + share * v,
        rest * z + share * s,
        a / norm,
        b / norm,
        c / norm,
        w / norm,
    )


def project_to_plane(pose: Pose) -> RobotPose:
    """Return the position and heading of a pose, seen from above."""
    x, y, _, i, j, k, w = pose
    return RobotPose(x, y, math.atan2(2 * (w * k + i * j), w * w + i * i - j * j - k * k))


def make_planar_pose(x: float, y: float, yaw: float) -> Pose:
    """Return a pose on the plane as one in 3D."""
    return x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


def is_valid_pose(pose: Pose) -> bool:
    """Tell a pose from one that a detector left unset: no marker is at the camera's own centre."""
    return math.isfinite(sum(pose)) and any(pose[:3]) and any(pose[3:])


def to_pose(numbers: object) -> Pose:
    """Return what a program gives as a pose: seven numbers, or x, y and yaw. Raises TypeError otherwise."""
    values = array("d", cast("Iterable[float]", numbers))
    if len(values) == 3:
        x, y, yaw = values
        return make_planar_pose(x, y, yaw) if math.isfinite(yaw) else (x, y, yaw, *NO_POSE[3:])
    if len(values) != 7:
        raise TypeError(f"a pose has 3 or 7 numbers, not {len(values)}")
    x, y, z, a, b, c, w = values
    return x, y, z, a, b, c, w
