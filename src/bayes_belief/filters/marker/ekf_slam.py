"""Planar EKF-SLAM with range and bearing, which locates markers relative to a sensor whose odometry drifts.

The state is the sensor's (x, y, heading), then each marker's (x, y), with one covariance P. A detection of
one marker corrects the drift, and so also corrects the bearings of all the others.
"""

import cmath
import math

import numpy as np

from bayes_belief.filters.detector.positions import compute_position_sigmas
from bayes_belief.geometry.poses import MAX_POSE_STEP, RobotPose
from bayes_belief.geometry.view import Floats

# The process noise, as variances. The values are conservative: they suit a small robot's dead reckoning.
_HEADING_PER_RADIAN, _HEADING_PER_METRE, _HEADING_PER_SECOND, _POSITION_PER_METRE = 4e-3, 2e-3, 1e-4, 3e-3
_MAX_JUMP = 2.0  # metres; a smaller one may be real motion, from a pose that is seldom published
_INITIAL_VARIANCE = 1e3  # of a marker's position before its first detection
_INLIER_DISTANCE, _OUTLIER_DISTANCE = 9.0, 50.0  # squared Mahalanobis distances; the gain falls between them


class EkfSlam2D:
    """A marker is identified by its index, from 0. An offset is metres ahead + i * metres to the left."""

    def __init__(self) -> None:
        self._state, self._covariance = np.zeros(3), np.zeros((3, 3))
        self._odometry: RobotPose | None = None

    def predict(self, odometry: RobotPose, dt: float, *, has_jumped: bool = False) -> bool:
        """Apply the motion since the last pose, or return False for a large jump. P <- F P F' + Q."""
        previous, self._odometry = self._odometry or odometry, odometry
        if not math.dist(odometry[:2], previous[:2]) < (_MAX_JUMP if has_jumped else MAX_POSE_STEP):
            return False
        state, covariance = self._state, self._covariance
        translation = complex(odometry.x - previous.x, odometry.y - previous.y) * cmath.rect(
            1, state[2] - previous.yaw
        )
        rotation = math.remainder(odometry.yaw - previous.yaw, math.tau)
        state[:3] += translation.real, translation.imag, rotation
        heading_jacobian = np.array([-translation.imag, translation.real])
        covariance[:2] += heading_jacobian[:, None] * covariance[2]
        covariance[:, :2] += covariance[:, 2:3] * heading_jacobian
        covariance[0, 0] += _POSITION_PER_METRE * abs(translation)
        covariance[1, 1] += _POSITION_PER_METRE * abs(translation)
        covariance[2, 2] += (
            _HEADING_PER_RADIAN * abs(rotation)
            + _HEADING_PER_METRE * abs(translation)
            + _HEADING_PER_SECOND * dt
        )
        return True

    def initialize_marker(self, index: int, offset: complex) -> None:
        """Initialise a marker from its first detection. `index` is an existing one, or the next."""
        row = 3 + 2 * index
        if row == len(self._state):
            self._state, self._covariance = np.pad(self._state, (0, 2)), np.pad(self._covariance, (0, 2))
        state, covariance = self._state, self._covariance
        ray = offset * cmath.rect(1, state[2])
        state[row : row + 2] = state[0] + ray.real, state[1] + ray.imag
        covariance[row : row + 2] = covariance[:, row : row + 2] = 0.0
        covariance[row, row] = covariance[row + 1, row + 1] = _INITIAL_VARIANCE
        self.correct(index, offset)

    def correct(self, index: int, offset: complex) -> bool:
        """Apply a detection and return True, or return False for an outlier. K = P H' / (H P H' + R)."""
        state, covariance, row = self._state, self._covariance, 3 + 2 * index
        dx, dy = (state[row : row + 2] - state[:2]).tolist()
        r = math.hypot(dx, dy) + 1e-6
        dx, dy, columns = dx / r, dy / r, [0, 1, 2, row, row + 1]
        jacobian = np.array([[-dx, -dy, 0, dx, dy], [dy / r, -dx / r, -1, -dy / r, dx / r]])
        innovation = np.array(
            [abs(offset) - r, math.remainder(cmath.phase(offset) - math.atan2(dy, dx) + state[2], math.tau)]
        )
        along_sigma, across_sigma = compute_position_sigmas(r)
        noise = along_sigma**2, (across_sigma / r) ** 2
        cross_covariance = covariance[:, columns] @ jacobian.T
        information = np.linalg.inv(jacobian @ cross_covariance[columns] + np.diag(noise))
        distance = float(innovation @ information @ innovation)
        if not distance <= _OUTLIER_DISTANCE:
            return False
        gain = cross_covariance @ information * (_INLIER_DISTANCE / max(distance, _INLIER_DISTANCE))
        state += gain @ innovation
        covariance -= gain @ cross_covariance.T
        self._covariance = (covariance + covariance.T) / 2
        return True

    def compute_polar_estimates(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Return each marker's range and bearing, and the variances of the two."""
        state, covariance = self._state, self._covariance
        rays = state[3:].reshape(-1, 2) - state[:2]
        r = np.hypot(*rays.T) + 1e-6
        along = rays / r[:, None]
        across = along[:, ::-1] * (-1, 1) / r[:, None]
        indices = np.arange(len(r))
        jacobians = np.zeros((2, len(r), len(state)))
        jacobians[:, :, :2] = -np.array([along, across])
        jacobians[1, :, 2] = -1
        for axis in (0, 1):
            jacobians[:, indices, 3 + axis + 2 * indices] = along[:, axis], across[:, axis]
        variances = ((jacobians @ covariance) * jacobians).sum(axis=2)
        bearings = (np.arctan2(rays[:, 1], rays[:, 0]) - state[2] + np.pi) % math.tau - np.pi
        return r, bearings, variances[0], variances[1]
