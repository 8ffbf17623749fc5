"""The poses, covariances and order of pose-graph edges."""

import math
from array import array
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from bayes_belief.errors import InvalidMessageError
from bayes_belief.geometry.poses import Pose, normalize_pose
from bayes_belief.keyframes import get_sort_key
from bayes_belief.types import Covariance, GraphObservation, LoopCandidate, Odometry

MAX_TRANSLATION = 1e9  # metres
_PLANAR_INDICES = [6 * row + column for row in (0, 1, 5) for column in (0, 1, 5)]
_GTSAM_AXES = 3, 4, 5, 0, 1, 2
_reorder_axes = itemgetter(*(6 * row + column for row in _GTSAM_AXES for column in _GTSAM_AXES))


def normalize_edge_pose(pose: Pose) -> Pose:
    """Return `pose` with a unit quaternion, or raise InvalidMessageError."""
    if math.hypot(*pose[:3]) > MAX_TRANSLATION:
        raise InvalidMessageError(f"the translation of a pose is infinite or above {MAX_TRANSLATION:g} m")
    return normalize_pose(pose)


def to_covariance(matrix: Any) -> Covariance:
    """Convert a 6x6 matrix, or a 3x3 one of x, y and yaw, flat or nested. Other types raise TypeError."""
    try:
        values: array[float] = array("d", matrix)
    except TypeError:
        values = array("d", (value for row in matrix for value in row))
    if len(values) == 9:
        values_by_index = dict(zip(_PLANAR_INDICES, values, strict=True))
        return tuple(values_by_index.get(index, 0.0) for index in range(36))
    if len(values) != 36:
        raise InvalidMessageError(f"a covariance has 9 or 36 numbers, not {len(values)}")
    return tuple(values)


def reorder_gtsam_covariance(covariance: Sequence[float]) -> Covariance:
    """Return a 6x6 `covariance` with translation first, given one with rotation first."""
    return tuple(_reorder_axes(covariance) if len(covariance) == 36 else covariance)


def invert_information(matrices: Sequence[Sequence[float]]) -> Sequence[Sequence[float] | None]:
    """Return the inverse of each flat 3x3 or 6x6 information matrix, or None if it is singular."""
    import numpy as np

    if sizes := {len(matrix) for matrix in matrices} - {9, 36}:
        raise InvalidMessageError(f"an information matrix has 9 or 36 numbers, not {min(sizes)}")
    try:
        size = math.isqrt(len(matrices[0]))
        inverses = np.linalg.inv(np.array(matrices, dtype=float).reshape(-1, size, size))
    except (np.linalg.LinAlgError, ValueError):  # one matrix is singular, or their sizes differ
        half = len(matrices) // 2
        return (
            [*invert_information(matrices[:half]), *invert_information(matrices[half:])] if half else [None]
        )
    return list(inverses.reshape(len(matrices), -1).tolist())


def sort_chronologically(edges: list[GraphObservation]) -> list[GraphObservation]:
    """Sort `edges` by their newer keyframe, odometry first. A list with no odometry keeps its order."""

    def compute_key(edge: GraphObservation) -> tuple[object, ...]:
        keyframes = edge.keyframes
        first, last = get_sort_key(keyframes[0]), get_sort_key(keyframes[-1])
        return *max(first, last), isinstance(edge, LoopCandidate), *min(first, last)

    return sorted(edges, key=compute_key) if any(isinstance(edge, Odometry) for edge in edges) else edges
