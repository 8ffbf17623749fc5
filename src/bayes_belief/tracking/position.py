"""The position of a track: two Kalman filters, and a manoeuvre detector that selects between them.

    static   x' = x + w            var(w) = (range_bias travel)^2
    moving   x' = x + v dt + ...   see `constant_velocity`

The moving filter gives the estimate. The static one holds the mean position, with which detections are
compared. When the two disagree for two update periods, the static one restarts from the moving one.

A camera measures range far worse than bearing. So each filter is decoupled in line-of-sight coordinates:
it has one variance along the line of sight, and one for both axes across it.
"""

from math import inf
from typing import NamedTuple

from bayes_belief.geometry.poses import Pose
from bayes_belief.tracking.algebra import (
    ZERO,
    add_scaled,
    add_split,
    rotate,
    split_squared_norm,
    subtract,
)
from bayes_belief.tracking.constant_velocity import ConstantVelocityFilter
from bayes_belief.tracking.measurement import PoseMeasurement, Step
from bayes_belief.tracking.models import MeasurementModel
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import (
    CHI_SQUARED_GATE,
    MedianNoiseEstimator,
    NoiseEstimator,
    compute_log_density,
)


class Innovation(NamedTuple):
    """A measurement's residual from one filter's prediction, in m^2, and the variances predicted for it."""

    squared_along: float
    squared_across: float
    along_variance: float
    across_variance: float

    def compute_squared_distance(self) -> float:
        along, across, along_variance, across_variance = self
        return along / along_variance + across / across_variance

    def compute_log_density(self) -> float:
        determinant = self.along_variance * self.across_variance**2
        return compute_log_density(self.compute_squared_distance(), determinant, 3)

    def add_variance(self, variance: float) -> "Innovation":
        along, across, along_variance, across_variance = self
        return Innovation(along, across, along_variance + variance, across_variance + variance)

    def compute_range_log_density(self) -> float:
        return compute_log_density(self.squared_along / self.along_variance, self.along_variance, 1)


class PositionFilter:
    """Both filters, and the noise of range and bearing that they share."""

    def __init__(self, measurement: PoseMeasurement, model: MeasurementModel) -> None:
        self.range_noise = MedianNoiseEstimator(model.range_noise)
        self.bearing_noise = NoiseEstimator(model.bearing_noise)
        self.moving_until = -inf  # the time until which the moving model is selected
        self._model, self._manoeuvre_duration = model, 0.0
        self._static_position, self._difference = measurement.position, ZERO
        self._along_variance, self._across_variance = noise = self.get_noise(measurement)
        self.moving = ConstantVelocityFilter(measurement, noise)

    def compute_innovations(self, measurement: PoseMeasurement) -> tuple[Innovation, Innovation]:
        """Return the innovations of the static and of the moving model."""
        position, direction = measurement.position, measurement.direction
        along, across = self.get_noise(measurement)
        along_bias, across_bias = self._get_bias(measurement)
        static = Innovation(
            *split_squared_norm(subtract(position, self._static_position), direction),
            self._along_variance + along + along_bias,
            self._across_variance + across + across_bias,
        )
        dt, predicted = self.moving.predict_position(measurement.time)
        moving = Innovation(
            *split_squared_norm(subtract(position, predicted), direction),
            self.moving.along.predict_moving_variance(dt) + along,
            self.moving.across.predict_moving_variance(dt) + across,
        )
        return static, moving

    def update_moving(self, previous: PoseMeasurement, measurement: PoseMeasurement, step: Step) -> None:
        """Learn the noise, and update the moving model."""
        position, direction = measurement.position, measurement.direction
        difference = subtract(position, previous.position)
        second_difference = add_scaled(difference, -step.duration_ratio, self._difference)
        along, across = split_squared_norm(second_difference, direction)
        scale, self._difference = step.noise_factor * measurement.range**2, difference
        self.range_noise.add_sample(along / scale, step.noise_weight)
        self.bearing_noise.add_sample(across / scale / 2, step.noise_weight)
        self.moving.update(measurement.time, position, direction, self.get_noise(measurement))

    def update_static(self, measurement: PoseMeasurement, step: Step, innovation: Innovation) -> None:
        """Update the static model, or restart it after a manoeuvre. `innovation` is its own."""
        along, across = self.get_noise(measurement)
        offset = subtract(self.moving.position, self._static_position)
        along_offset, across_offset = split_squared_norm(offset, measurement.direction)
        distance = along_offset / innovation.along_variance + across_offset / innovation.across_variance
        self._manoeuvre_duration = (
            self._manoeuvre_duration + step.duration if distance > CHI_SQUARED_GATE else 0.0
        )
        is_moving = measurement.time < self.moving_until
        if self._manoeuvre_duration > (0.0 if is_moving else 2 * PARAMETERS.update_period):
            self.moving_until = measurement.time + PARAMETERS.hold_time + step.duration
            self._static_position = self.moving.position
            self._along_variance, self._across_variance = along, across
            return
        drift = (self._model.range_bias * step.travel) ** 2
        along_prior, across_prior = self._along_variance + drift, self._across_variance + drift
        along_gain = along_prior / (along_prior + along / step.independence)
        across_gain = across_prior / (across_prior + across / step.independence)
        residual = subtract(measurement.position, self._static_position)
        self._static_position = add_split(
            self._static_position, residual, measurement.direction, along_gain, across_gain
        )
        self._along_variance = along_prior * (1 - along_gain)
        self._across_variance = across_prior * (1 - across_gain)

    def get_variances(self, measurement: PoseMeasurement) -> tuple[float, float]:
        """Return the estimate's variances along and across the line of sight, with the lasting errors."""
        along_bias, across_bias = self._get_bias(measurement)
        along_noise, _ = self.get_noise(measurement)
        return (
            self.moving.along.position + along_noise + along_bias,
            self.moving.across.position + across_bias,
        )

    def transform(self, correction: Pose) -> None:
        translation, rotation = correction[:3], correction[3:]
        self._static_position = add_scaled(translation, 1.0, rotate(rotation, self._static_position))
        self.moving.position = add_scaled(translation, 1.0, rotate(rotation, self.moving.position))
        self.moving.velocity = rotate(rotation, self.moving.velocity)
        self._difference = rotate(rotation, self._difference)

    def get_noise(self, measurement: PoseMeasurement) -> tuple[float, float]:
        squared_range = measurement.range**2
        return self.range_noise.variance * squared_range, self.bearing_noise.variance * squared_range

    def _get_bias(self, measurement: PoseMeasurement) -> tuple[float, float]:
        model, distance = self._model, measurement.range
        return (model.range_bias * distance) ** 2, (model.bearing_bias * distance) ** 2
