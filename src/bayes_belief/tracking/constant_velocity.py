"""A Kalman filter of position and velocity with white acceleration noise, in line-of-sight coordinates.

A static object has a velocity too: a detector's bias grows with the range, and odometry's error with the
travel. An average over an approach would lag behind both. So a static object only has less acceleration
noise, and only on frames whose innovation that noise explains.
"""

from bayes_belief.tracking.algebra import ZERO, Vector, add_scaled, add_split, split_squared_norm, subtract
from bayes_belief.tracking.measurement import MIN_DURATION, PoseMeasurement, Step
from bayes_belief.tracking.parameters import PARAMETERS

_CHI_SQUARED_99 = 6.63  # with one degree of freedom


class AxisCovariance:
    """The 2 by 2 covariance of position and velocity on one axis."""

    def __init__(self, position_variance: float, max_speed: float) -> None:
        self.position, self._cross, self._velocity = position_variance, 0.0, (max_speed / 2) ** 2
        self.select_noise(max_speed, is_static=False)

    def select_noise(self, max_speed: float, *, is_static: bool) -> None:
        """Set the process noise of an axis on which a moving object reaches `max_speed` m/s."""
        self._moving_intensity = PARAMETERS.acceleration_noise**2 * max_speed / PARAMETERS.max_speed
        self._intensity = PARAMETERS.drift_noise**2 if is_static else self._moving_intensity

    def predict_moving_variance(self, dt: float) -> float:
        """Return the variance of the position after `dt` seconds, if the object moves."""
        return self._predict_variance(dt, self._moving_intensity, self._get_moving_velocity_variance())

    def update(self, dt: float, squared_residual: float, measurement_variance: float) -> tuple[float, float]:
        """Predict by `dt` and measure the position. Return the Kalman gains of position and velocity."""
        intensity = self._intensity
        position = self._predict_variance(dt, intensity, self._velocity)
        if squared_residual > _CHI_SQUARED_99 * (position + measurement_variance):
            intensity, position = self._moving_intensity, self.predict_moving_variance(dt)
            self._velocity = self._get_moving_velocity_variance()
        cross = self._cross + dt * (self._velocity + intensity * dt / 2)
        innovation_variance = position + measurement_variance
        gain, velocity_gain = position / innovation_variance, cross / innovation_variance
        self.position, self._cross = (1 - gain) * position, (1 - gain) * cross
        self._velocity += intensity * dt - velocity_gain * cross
        return gain, velocity_gain

    def _get_moving_velocity_variance(self) -> float:
        """A motion may have started too recently to show in the latest measurement."""
        return max(self._velocity, self._moving_intensity * PARAMETERS.min_decorrelation_time)

    def _predict_variance(self, dt: float, intensity: float, velocity_variance: float) -> float:
        return self.position + dt * (2 * self._cross + dt * (velocity_variance + intensity * dt / 3))


class ConstantVelocityFilter:
    """Each `noise` holds the variances of a measurement along and across the line of sight, in m^2."""

    def __init__(self, measurement: PoseMeasurement, noise: tuple[float, float]) -> None:
        self.position, self.velocity, self._time = measurement.position, ZERO, measurement.time
        self.along = AxisCovariance(noise[0], PARAMETERS.max_speed)
        self.across = AxisCovariance(noise[1], measurement.max_lateral_speed)

    def select_noise(self, measurement: PoseMeasurement, step: Step, *, is_moving: bool) -> None:
        """Errors in heading move even a static object sideways, unless odometry shows a parked sensor."""
        is_parked = 2 * step.viewpoint_change < step.independence
        self.along.select_noise(PARAMETERS.max_speed, is_static=not is_moving)
        self.across.select_noise(measurement.max_lateral_speed, is_static=step.is_static and is_parked)

    def predict_position(self, time: float) -> tuple[float, Vector]:
        """Return the seconds since the latest update, and the position at `time`."""
        dt = max(time - self._time, MIN_DURATION)
        return dt, add_scaled(self.position, dt, self.velocity)

    def update(self, time: float, position: Vector, direction: Vector, noise: tuple[float, float]) -> None:
        dt, predicted = self.predict_position(time)
        residual, self._time = subtract(position, predicted), time
        along, across = split_squared_norm(residual, direction)
        along_gain, along_velocity_gain = self.along.update(dt, along, noise[0])
        across_gain, across_velocity_gain = self.across.update(dt, across / 2, noise[1])
        self.position = add_split(predicted, residual, direction, along_gain, across_gain)
        self.velocity = add_split(
            self.velocity, residual, direction, along_velocity_gain, across_velocity_gain
        )
