"""A measured relative pose with its covariance, in the representation that the pose graph uses."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bayes_belief.geometry.se3 import Array, invert_adjoint, make_adjoint, transform_covariance

LEVER_ARM = 10.0  # metres at which a rotation error is compared with a translation error
MAX_VARIANCE = 1e5  # square metres at LEVER_ARM; more on one axis would cause rounding errors on the others
PLANAR_TOLERANCE = 1e-6  # of a planar pose's height and tilt
DEFAULT_SIGMAS = 0.1, 0.01  # metres and radians, if no covariance is stated; their scale is then estimated

PLANAR_AXES = np.array([0, 1, 5])  # x, y and yaw within a twist
PLANAR_BLOCK = PLANAR_AXES[:, None] * 6 + PLANAR_AXES


class Motion(NamedTuple):
    """The pose of one keyframe in the frame of another."""

    adjoint: Array
    covariance: Array  # 2 x 6 x 6, of a twist after the motion: the translation and rotation components
    cost: float  # a scalar measure of the covariance, which is additive along a path
    is_planar: bool

    def is_unconstrained(self) -> bool:
        """Return True if the variance on every principal axis was limited to MAX_VARIANCE."""
        if self.cost < MAX_VARIANCE:
            return False
        return bool(np.linalg.eigvalsh(self.covariance.sum(axis=0) * _LEVER_UNITS)[0] > MAX_VARIANCE / 2)

    def invert(self) -> "Motion":
        covariance = transform_covariance(self.adjoint, self.covariance)
        return self._replace(adjoint=invert_adjoint(self.adjoint), covariance=covariance)


def make_motion(pose: Sequence[float], covariance: tuple[float, ...] | None) -> Motion:
    """Convert `pose` (x, y, z, quaternion) and `covariance` (row-major 6x6, translation first).

    A covariance that is None, or not positive definite (such as all zeros), is replaced by the default.
    """
    _, _, z, qx, qy, _, _ = pose
    is_planar = abs(z) + abs(qx) + abs(qy) < PLANAR_TOLERANCE
    components, cost = _split_covariance(covariance or _DEFAULT_COVARIANCE, is_planar)
    return Motion(make_adjoint(pose), components, cost, is_planar)


@lru_cache(maxsize=64)
def _split_covariance(covariance: tuple[float, ...], is_planar: bool) -> tuple[Array, float]:
    """Return the translation and rotation components of `covariance`, and its cost."""
    matrix = np.array(covariance, dtype=float)
    x, y, z, roll, pitch, yaw = covariance[::7]
    if is_planar:  # publishers fill the other three axes with arbitrary values, from 0 to 1e6
        matrix = np.where(_PLANAR_MASK, matrix, 0.0)
        matrix[14], matrix[21], matrix[28] = x, yaw, yaw
        z = roll = pitch = 0.0
    cost = x + y + z + LEVER_ARM**2 * (roll + pitch + yaw)
    try:
        if MAX_VARIANCE < cost < math.inf:
            matrix = _limit_variances(matrix.reshape(6, 6)).ravel()
        # Factored in reverse order, the first columns hold the rotation and all that is correlated with it.
        factor = np.linalg.cholesky(matrix[::-1].reshape(6, 6))[::-1, ::-1]
    except np.linalg.LinAlgError:
        return _split_covariance(_DEFAULT_COVARIANCE, is_planar)
    if not math.isfinite(factor.sum()):
        return _split_covariance(_DEFAULT_COVARIANCE, is_planar)
    blocks = (factor + _SIGMA_FLOOR).reshape(6, 2, 3).transpose(1, 0, 2)
    return blocks @ blocks.transpose(0, 2, 1), cost


def _limit_variances(covariance: Array) -> Array:
    """Return `covariance` with at most MAX_VARIANCE on each principal axis."""
    variances, axes = np.linalg.eigh(covariance * _LEVER_UNITS)
    limited: Array = (axes * np.minimum(variances, MAX_VARIANCE)) @ axes.T / _LEVER_UNITS
    return limited


_DEFAULT_COVARIANCE = tuple(np.diag(np.repeat(DEFAULT_SIGMAS, 3) ** 2).ravel().tolist())
_LEVER_LENGTHS = np.repeat((1.0, LEVER_ARM), 3)
_LEVER_UNITS = np.outer(_LEVER_LENGTHS, _LEVER_LENGTHS)  # converts a covariance to square metres
_SIGMA_FLOOR = np.eye(6) * 1e-7  # added to each sigma, so that rounding cannot make a sum singular
_PLANAR_MASK = np.isin(np.arange(36), PLANAR_BLOCK)
