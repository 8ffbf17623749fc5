"""The likelihood ratio of a measurement between a track and clutter.

Association uses all three axes. A false detection often has the right bearing, so only the range is
evidence that a track exists.
"""

from collections.abc import Iterable
from math import log, tau
from typing import NamedTuple

from bayes_belief.tracking.models import MeasurementModel
from bayes_belief.tracking.position import Innovation
from bayes_belief.tracking.statistics import CHI_SQUARED_99, CHI_SQUARED_GATE, compute_log_density

CLUTTER_DEPTH = 6.0  # m: the interval of ranges over which clutter is uniform
CLUTTER_BEARING_SPREAD = 0.5  # rad


class Association(NamedTuple):
    """How a measurement compares with a track."""

    log_ratio: float  # against clutter; the measurement may belong to the track if this is positive
    range_log_ratio: float  # the same for its range alone
    static_innovation: Innovation
    moving_innovation: Innovation

    def fits_neither_model(self) -> bool:
        """Return whether the position is too far from the track even for an object that starts to move."""
        return (
            self.static_innovation.compute_squared_distance() > CHI_SQUARED_GATE
            and self.moving_innovation.compute_squared_distance() > CHI_SQUARED_99
        )


def compute_track_log_densities(hypotheses: Iterable[tuple[float, Innovation]]) -> tuple[float, float]:
    """Return the log-densities of a position and of its range under the likeliest of several motions.

    Each of `hypotheses` is the log-prior of a motion and the innovation under it.
    """
    log_density, log_prior, innovation = max(
        [(prior + innovation.compute_log_density(), prior, innovation) for prior, innovation in hypotheses]
    )
    return log_density, log_prior + innovation.compute_range_log_density()


def compute_clutter_log_densities(
    model: MeasurementModel, innovation: Innovation, distance: float
) -> tuple[float, float]:
    """Return the same for one false detection at `distance` metres. `innovation` is the static model's."""
    range_log_density = -log(CLUTTER_DEPTH)
    if model.clutter_spread:
        variance = (model.clutter_spread * distance) ** 2
        range_log_density = compute_log_density(innovation.squared_along / variance, variance, 1)
    return range_log_density - log(tau * (CLUTTER_BEARING_SPREAD * distance) ** 2), range_log_density
