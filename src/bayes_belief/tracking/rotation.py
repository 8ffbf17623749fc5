"""The orientation of a general 6-DoF pose: a multiplicative Kalman filter with isotropic noise."""

from bayes_belief.geometry.poses import Quaternion
from bayes_belief.tracking.algebra import (
    ZERO,
    add_rotation,
    add_scaled,
    dot,
    multiply,
    subtract,
    subtract_rotations,
)
from bayes_belief.tracking.measurement import PoseMeasurement, Step
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import (
    CHI_SQUARED_GATE,
    FADING_GAIN,
    NoiseEstimator,
    compute_robust_weight,
)

PRIOR_NOISE = 0.025  # rad, on each axis
BIAS = 0.04  # rad, on each axis: the error that lasts


class RotationFilter:
    """An `OrientationFilter`. A mean innovation that the noise cannot explain adds to its variance."""

    is_mirrored = False

    def __init__(self, measurement: PoseMeasurement) -> None:
        self.noise = NoiseEstimator(PRIOR_NOISE)
        self.squared_residual = 0.0
        self._estimate = self._previous = measurement.orientation
        self._variance = 4 * self.noise.variance
        self._mean_innovation = self._difference = ZERO

    def update(self, measurement: PoseMeasurement, step: Step) -> bool:
        if not measurement.has_odometry:  # a turn of the camera rotates the line of sight equally
            self.transform(step.sight_rotation)
        motion_variance = 0.0 if step.is_static else (PARAMETERS.turn_rate * step.duration) ** 2
        innovation = subtract_rotations(measurement.orientation, self._estimate)
        difference = subtract_rotations(measurement.orientation, self._previous)
        self.squared_residual = dot(innovation, innovation)
        innovation_variance = self._variance + self.noise.variance + BIAS**2 + motion_variance
        if self.squared_residual > CHI_SQUARED_GATE * innovation_variance:
            return False

        second_difference = add_scaled(difference, -step.duration_ratio, self._difference)
        self.noise.add_sample(
            dot(second_difference, second_difference) / step.noise_factor / 3, step.noise_weight
        )
        self._previous, self._difference, noise = measurement.orientation, difference, self.noise.variance
        mean = add_scaled(self._mean_innovation, FADING_GAIN, subtract(innovation, self._mean_innovation))
        variance = self._variance + motion_variance + max(0.0, dot(mean, mean) / 3 - 2 * noise)
        weight = step.independence * compute_robust_weight(self.squared_residual / (variance + noise), 3)
        gain = variance / (variance + noise / weight)
        self._estimate = add_rotation(self._estimate, gain, innovation)
        self._variance, self._mean_innovation = variance * (1 - gain), mean
        return True

    def get_estimate(self) -> Quaternion:
        return self._estimate

    def is_turning(self, time: float) -> bool:
        return False

    def get_variances(self) -> tuple[float, float]:
        variance = self._variance + self.noise.variance + BIAS**2
        return variance, variance

    def transform(self, rotation: Quaternion) -> None:
        self._estimate, self._previous = (
            multiply(rotation, self._estimate),
            multiply(rotation, self._previous),
        )
