"""The interface of an orientation filter, and recovery from a run of orientation outliers."""

from collections.abc import Callable
from typing import Protocol

from bayes_belief.geometry.poses import Quaternion
from bayes_belief.tracking.measurement import PoseMeasurement, Step
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import NoiseEstimator


class OrientationFilter(Protocol):
    """Estimates an orientation in the tracking frame."""

    noise: NoiseEstimator
    is_mirrored: bool  # whether the latest measurement was the mirror image of the estimate
    squared_residual: float  # rad^2, of the latest measurement

    def update(self, measurement: PoseMeasurement, step: Step) -> bool:
        """Predict by `step`. If the measurement passes the gate, update with it and return True."""

    def get_estimate(self) -> Quaternion: ...

    def is_turning(self, time: float) -> bool:
        """Return whether the innovations show that the object is turning at `time`."""

    def get_variances(self) -> tuple[float, float]:
        """Return the variances, in rad^2, about the line of sight and about each axis across it."""

    def transform(self, rotation: Quaternion) -> None:
        """Apply a rotation of the tracking frame."""


class OrientationHypotheses:
    """The current filter, and an alternative that starts from its outliers and may replace it.

    The support of each is a bounded counter in seconds: inliers raise it, and the other's inliers lower it.
    """

    def __init__(
        self, create_filter: Callable[[PoseMeasurement], OrientationFilter], measurement: PoseMeasurement
    ) -> None:
        self._create_filter = create_filter
        self.current = self._alternative = create_filter(measurement)
        self._support = self._alternative_support = 0.0

    def update(self, measurement: PoseMeasurement, step: Step) -> bool:
        """Return whether the measurement is an inlier of the filter that is current afterwards."""
        duration = min(step.duration, PARAMETERS.update_period)
        max_support = PARAMETERS.twin_switch_delay if step.is_static else PARAMETERS.hold_time / 2
        if self.current.update(measurement, step):
            self._support = min(self._support + duration, max_support)
            self._alternative_support -= duration
            return True
        self._support = min(self._support - duration, max_support)
        if self._alternative_support <= 0 or not self._alternative.update(measurement, step):
            self._alternative, self._alternative_support = self._create_filter(measurement), duration
            return False
        self._alternative_support += duration
        if self._alternative_support <= self._support:
            return False
        self.current, self._support = self._alternative, self._alternative_support
        self._alternative_support = 0.0
        return True

    def transform(self, rotation: Quaternion) -> None:
        self.current.transform(rotation)
        self._alternative_support = 0.0
