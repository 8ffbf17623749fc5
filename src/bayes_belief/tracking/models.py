"""The measurement models: what each sort of detector measures, how well, and what its clutter is like."""

from collections.abc import Callable
from typing import NamedTuple

from bayes_belief.tracking.measurement import PoseMeasurement
from bayes_belief.tracking.orientation import OrientationFilter
from bayes_belief.tracking.planar import PlanarMarkerFilter
from bayes_belief.tracking.rotation import RotationFilter


class MeasurementModel(NamedTuple):
    """Each noise, bias and spread is a standard deviation, as a fraction of the range."""

    create_orientation_filter: Callable[[PoseMeasurement], OrientationFilter] | None
    #: The priors of the frame-to-frame noise, which each track then learns.
    range_noise: float = 0.012
    bearing_noise: float = 0.005
    #: The errors that last, and that no number of frames removes.
    range_bias: float = 0.01
    bearing_bias: float = 0.01
    #: The spread in range of wrong solutions; None if clutter is equally likely at any range.
    clutter_spread: float | None = None
    #: Whether wrong solutions stay at one pose for many frames. See `persistent_errors`.
    has_persistent_errors: bool = False


PLANAR_MARKER = MeasurementModel(PlanarMarkerFilter)
GENERAL_POSE = MeasurementModel(
    RotationFilter,
    range_bias=0.02,
    bearing_bias=0.013,
    clutter_spread=0.13,
    has_persistent_errors=True,
)
POSITION_ONLY = MeasurementModel(None, range_noise=0.02, bearing_noise=0.01, range_bias=0.02)
RANGE_AND_BEARING = MeasurementModel(None, range_noise=0.03, bearing_noise=0.02, range_bias=0.02)


def select_model(measurement: PoseMeasurement, *, is_class: bool, is_polar: bool) -> MeasurementModel:
    if measurement.is_oriented:
        return GENERAL_POSE if is_class else PLANAR_MARKER
    return RANGE_AND_BEARING if is_polar else POSITION_ONLY
