"""The orientation of a planar marker, whose solver returns either it or its mirror image.

In a frame whose z axis is the line of sight, a marker's rotation is a spin about that axis and then a tilt
away from it. With the quaternion written as the complex numbers a = w + iz and b = x + iy:

    spin = a^2 / |a|^2       a unit complex number
    tilt = b a / |a|^2       tan(angle / 2) times the direction of the tilt's axis

The mirror solution has the same spin and the opposite tilt. What the image measures is the spin and
tilt^2, which are the same for both. Corner noise gives each the same standard deviation, in proportion to
the range. So the tilt itself is noisy when the marker is seen head-on, where d(tilt^2) = 2 tilt d(tilt)
vanishes.

The spin has a scalar Kalman filter, and the tilt a `TiltFilter`. If their innovations keep one sign, the
marker is turning, and its rotation between frames becomes process noise.
"""

from cmath import phase, rect
from math import inf, sqrt

from bayes_belief.geometry.poses import IDENTITY, Quaternion
from bayes_belief.tracking.algebra import align_vectors, conjugate, multiply, normalize
from bayes_belief.tracking.measurement import PoseMeasurement, Step
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import (
    CHI_SQUARED_99,
    CHI_SQUARED_GATE,
    NoiseEstimator,
    compute_excess_variance,
)
from bayes_belief.tracking.tilt import TiltFilter, TiltMode, compute_tilt_variance

#: Per metre of range: corner noise / (focal length * marker size), such as 0.4 px / (650 px * 0.1 m).
PRIOR_NOISE = 0.006
ANGLE_BIAS = 0.01  # rad: the error that lasts, from the calibration of the camera and its mount


_MAX_TILT = 0.7  # that of 70 degrees, beyond which a marker is seldom decoded
_HALF = sqrt(0.5)
#: The rotations that take z to each axis on which a detector may put the normal: z, -z, y, -y, x and -x.
_NORMAL_AXES: tuple[Quaternion, ...] = (
    IDENTITY[3:],
    (1.0, 0.0, 0.0, 0.0),
    (-_HALF, 0.0, 0.0, _HALF),
    (_HALF, 0.0, 0.0, _HALF),
    (0.0, _HALF, 0.0, _HALF),
    (0.0, -_HALF, 0.0, _HALF),
)


def decompose_rotation(rotation: Quaternion, normal_axis: Quaternion) -> tuple[complex, complex]:
    """Return the tilt and the spin of a `rotation` that is given in the line-of-sight frame."""
    x, y, z, w = multiply(rotation, normal_axis)
    a = complex(w, z) or 1e-9
    return complex(x, y) / a.conjugate(), a / a.conjugate()


def _select_normal_axis(rotation: Quaternion) -> Quaternion:
    """Return the axis that is nearest to the line of sight, or z if that is within about 68 degrees."""

    def compute_alignment(axis: Quaternion) -> float:
        x, y, z, w = multiply(rotation, axis)
        return (w * w + z * z - x * x - y * y) * (2.5 if axis in _NORMAL_AXES[:2] else 1.0)

    return max(_NORMAL_AXES, key=compute_alignment)


class PlanarMarkerFilter:
    """An `OrientationFilter`."""

    squared_residual = 0.0  # no caller needs it of this filter

    def __init__(self, measurement: PoseMeasurement) -> None:
        self.noise = NoiseEstimator(PRIOR_NOISE)
        self._spin_noise, self._spin_difference = NoiseEstimator(PRIOR_NOISE), 0.0  # rad
        self.is_mirrored, self._turning_until = False, -inf
        self._noise_variance = self.noise.variance * measurement.range**2  # of tilt^2, at the latest range
        #: The line-of-sight frame. It is carried along with the line of sight, and never spun about it.
        self._sight = align_vectors((0.0, 0.0, 1.0), measurement.direction)
        rotation = multiply(conjugate(self._sight), measurement.orientation)
        self._start(rotation, _select_normal_axis(rotation), 1.0)

    def _start(self, rotation: Quaternion, normal_axis: Quaternion, vote_count: float) -> None:
        tilt, spin = decompose_rotation(rotation, normal_axis)
        self._normal_axis, self._previous_rotation = normal_axis, rotation
        self._tilt = TiltFilter(tilt, self._noise_variance, vote_count)
        self._spin, self._spin_variance, self._mean_spin_innovation = spin, self._noise_variance, 0.0
        self._previous_tilt, self._previous_spin, self._difference = tilt, spin, 0j
        self._turn_variance = 0.05  # rad^2: the fading mean of the squared rotation between frames

    def update(self, measurement: PoseMeasurement, step: Step) -> bool:
        self._predict(step)
        if measurement.time < self._turning_until:
            step = step._replace(is_static=False, independence=1.0)
        rotation = multiply(conjugate(self._sight), measurement.orientation)
        self._noise_variance = self.noise.variance * measurement.range**2
        if not self._tilt.is_facing():  # it was seen from behind, so this is no normal of a planar marker
            self._start(rotation, _select_normal_axis(rotation), 1.0)
        tilt, spin = decompose_rotation(rotation, self._normal_axis)
        if not self._passes_gate(tilt, spin, self._tilt.best, self._spin, step):
            if not self._switch_normal_axis(rotation, step):
                return False
            tilt, spin = decompose_rotation(rotation, self._normal_axis)
        self._learn_noise(tilt, spin, measurement.range, step)
        self._previous_rotation = rotation

        is_turning = self._detect_turn(tilt, spin, measurement.time, step)
        process_noise = is_turning * self._turn_variance
        if not step.is_static:
            interval = max(step.duration, PARAMETERS.min_decorrelation_time)
            process_noise += PARAMETERS.turn_rate**2 * interval * step.duration
        self._update_spin(spin, process_noise, step)
        self._tilt.update(tilt, self._noise_variance, process_noise, step, is_turning=is_turning)
        self.is_mirrored = self._tilt.is_mirrored(tilt, self._noise_variance)
        return True

    def get_estimate(self) -> Quaternion:
        a = self._spin**0.5
        b = self._tilt.get_estimate() * a.conjugate()
        rotation = multiply(normalize(b.real, b.imag, a.imag, a.real), conjugate(self._normal_axis))
        return multiply(self._sight, rotation)

    def is_turning(self, time: float) -> bool:
        return time < self._turning_until

    def get_variances(self) -> tuple[float, float]:
        """Part of one frame's error lasts, since it comes from the marker's position on the pixel grid."""
        noise = self._noise_variance
        tilt_variance = self._tilt.get_variance() + compute_tilt_variance(self._tilt.best.tilt, noise) / 4
        return self._spin_variance + noise / 4 + ANGLE_BIAS**2, 2 * tilt_variance + ANGLE_BIAS**2

    def transform(self, rotation: Quaternion) -> None:
        self._sight = multiply(rotation, self._sight)

    def _predict(self, step: Step) -> None:
        """Only parallax changes the tilt: a turn of the camera, or an error in its heading, does not."""
        if step.travel:
            x, y, _, w = multiply(multiply(conjugate(self._sight), conjugate(step.parallax)), self._sight)
            self._tilt.predict(complex(x, y) / (w or 1e-9))
        self._sight = normalize(*multiply(step.sight_rotation, self._sight))

    def _passes_gate(
        self, tilt: complex, spin: complex, mode: TiltMode, expected_spin: complex, step: Step
    ) -> bool:
        if abs(tilt) > 2:  # it is unbounded for a marker that faces away
            return False
        duration = min(step.duration, PARAMETERS.update_period) if step.is_static else step.duration
        turn = self._turn_variance + (PARAMETERS.turn_rate * duration) ** 2
        tilt_variance = mode.compute_innovation_variance(self._noise_variance, turn / 4)
        spin_variance = 2 * self._noise_variance + self._spin_variance + turn
        tilt_distance = 2 * abs(tilt**2 - mode.tilt**2) ** 2 / tilt_variance
        return tilt_distance + phase(spin / expected_spin) ** 2 / spin_variance < CHI_SQUARED_GATE

    def _switch_normal_axis(self, rotation: Quaternion, step: Step) -> bool:
        """Restart with another normal if an outlier is the previous inlier's mirror image about that one."""
        for axis in _NORMAL_AXES:
            tilt, spin = decompose_rotation(rotation, axis)
            previous_tilt, previous_spin = decompose_rotation(self._previous_rotation, axis)
            is_opposite = abs(tilt + previous_tilt) < abs(tilt - previous_tilt) / 4
            is_candidate = axis != self._normal_axis and abs(tilt) < _MAX_TILT and is_opposite
            if is_candidate and self._passes_gate(
                tilt, spin, TiltMode(previous_tilt, 0.0), previous_spin, step
            ):
                self._start(self._previous_rotation, axis, self._tilt.best.vote_count)
                return True
        return False

    def _learn_noise(self, tilt: complex, spin: complex, distance: float, step: Step) -> None:
        difference = tilt**2 - self._previous_tilt**2
        squared_error = abs(difference - step.duration_ratio * self._difference) ** 2 / step.noise_factor
        self.noise.add_sample(squared_error / distance**2, step.noise_weight * step.independence)
        spin_difference = phase(spin / self._previous_spin)
        # White noise makes successive differences anticorrelated, and even a fast rocking does not.
        self._spin_noise.add_sample(max(0.0, -spin_difference * self._spin_difference), step.noise_weight)
        self._spin_difference = spin_difference
        turn = (
            spin_difference**2
            + 4 * min(abs(tilt - self._previous_tilt), abs(tilt + self._previous_tilt)) ** 2
        )
        self._turn_variance += 0.3 * (turn - self._turn_variance)
        self._previous_tilt, self._previous_spin, self._difference = tilt, spin, difference

    def _detect_turn(self, tilt: complex, spin: complex, time: float, step: Step) -> bool:
        """Update the fading-memory means of the innovations, and return whether the marker is turning."""
        self._tilt.observe_innovation(tilt, self._noise_variance, step)
        self._mean_spin_innovation += step.fading_gain * (
            phase(spin / self._spin) - self._mean_spin_innovation
        )
        squared_mean = abs(self._tilt.best.mean_innovation) ** 2 / self._noise_variance
        squared_mean += self._mean_spin_innovation**2 / (2 * self._get_spin_noise())
        if squared_mean > 2 * CHI_SQUARED_99 * step.fading_gain:
            self._turning_until = time + PARAMETERS.hold_time
        return time < self._turning_until

    def _get_spin_noise(self) -> float:
        """Return the variance of a measured spin: what corner noise gives, or more if more is measured."""
        return max(self._noise_variance / 2, self._spin_noise.variance)

    def _update_spin(self, spin: complex, process_noise: float, step: Step) -> None:
        noise, variance = self._get_spin_noise(), self._spin_variance + process_noise
        variance += compute_excess_variance(self._mean_spin_innovation, noise + variance, step.fading_gain)
        gain = variance / (variance + noise / step.independence)
        self._spin *= rect(1.0, gain * phase(spin / self._spin))
        self._spin_variance = variance * (1 - gain)
