"""Estimating the field of view of a sensor from the positions of its hits."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from bayes_belief.filters.detector.positions import MIN_SIGMA
from bayes_belief.settings.view import ViewConfig

_MAX_SAMPLES = 4000
_OUTLIER_FRACTION = 0.01  # of the hits, excluded at each boundary as possible false alarms
_MARGIN = 0.02  # added around the hits: radians of bearing, and a fraction of the range


class FieldOfViewEstimator:
    """Fits a circular sector to the hits. An id counts once per viewpoint, so a stopped robot adds none."""

    def __init__(self) -> None:
        self.samples: dict[tuple[str, int, int], complex] = {}
        self.view: ViewConfig | None = None
        self._new_sample_count = 0

    def add_hit(self, name: str, offset: complex) -> None:
        """Add a hit. `offset` is the metres ahead + i * the metres to the left."""
        distance, bearing = cmath.polar(offset)
        key, samples = (name, round(distance * 20), round(bearing * 50)), self.samples
        if key in samples:
            return
        samples[key] = offset
        if len(samples) > _MAX_SAMPLES:
            del samples[next(iter(samples))]
        self._new_sample_count += 1
        if self._new_sample_count > len(samples) / 100:
            self._new_sample_count, self.view = 0, fit_field_of_view(np.array(list(samples.values())))


def fit_field_of_view(hits: NDArray[np.complex128]) -> ViewConfig:
    """Return the sector that contains `hits`, except for `_OUTLIER_FRACTION` of them at each boundary.

    It is never empty: around hits directly above or below the sensor, which have no bearing, it is a disc.
    """
    heading = cmath.phase(np.exp(1j * np.angle(hits)).sum())
    outlier_count = int(_OUTLIER_FRACTION * len(hits))
    polar = np.sort([np.angle(hits * cmath.rect(1, -heading)), abs(hits)])
    (right, left), (near, far) = polar[:, [outlier_count, -1 - outlier_count]].tolist()
    return ViewConfig(
        half_angle=min((left - right) / 2 + max(_MARGIN, MIN_SIGMA / (far or 1e-9)), math.pi),
        near=near * (1 - _MARGIN),
        far=far + max(_MARGIN * far, MIN_SIGMA),
        yaw=heading + (left + right) / 2,
    )
