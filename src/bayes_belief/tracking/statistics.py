"""The Student-t error model, and the online estimator of a noise variance."""

from math import exp, log, log1p, tau

DEGREES_OF_FREEDOM = 5.0  # of every Student-t density
CHI_SQUARED_GATE = 25.0  # the squared Mahalanobis distance beyond which a 3D innovation is significant
CHI_SQUARED_99 = 11.34  # the 99th percentile of that distance
FADING_GAIN = 0.1  # the weight of the latest sample in a fading-memory mean
MAX_NOISE_FACTOR = 10.0  # by which a learnt standard deviation may differ from its prior
_CHI_SQUARED_MEDIAN = 0.455  # with one degree of freedom
_LOG_TAU = log(tau)


def compute_log_density(squared_distance: float, determinant: float, dimension: int) -> float:
    """Return the log of a Student-t density, with the normal distribution's normalising constant.

    `squared_distance` is the squared Mahalanobis distance, and `determinant` that of the scale matrix.
    """
    tail = (DEGREES_OF_FREEDOM + dimension) * log1p(squared_distance / DEGREES_OF_FREEDOM)
    return -0.5 * (dimension * _LOG_TAU + log(determinant) + tail)


def compute_robust_weight(squared_distance: float, dimension: int) -> float:
    """Return the Student-t weight of a measurement, at most 1, by which its precision is multiplied."""
    return min(1.0, (DEGREES_OF_FREEDOM + dimension) / (DEGREES_OF_FREEDOM + squared_distance))


def compute_excess_variance(mean_innovation: float, innovation_variance: float, gain: float) -> float:
    """Return the process noise to add for a mean innovation that white noise does not explain.

    That mean has a fading memory with this `gain`, so its variance is gain / (2 - gain) of an innovation's.
    """
    return max(0.0, mean_innovation**2 - 3 * innovation_variance * gain / (2 - gain))


class NoiseEstimator:
    """A fading-memory estimate of a variance from the mean squared error. The prior counts as two samples."""

    def __init__(self, prior: float) -> None:
        """`prior` is a standard deviation."""
        self.variance = self.prior_variance = prior**2
        self._minimum, self._maximum = (prior / MAX_NOISE_FACTOR) ** 2, (prior * MAX_NOISE_FACTOR) ** 2
        self._sample_count = 2.0

    def add_sample(self, squared_error: float, weight: float) -> None:
        """Add a sample with a `weight` of at most 1."""
        self._sample_count += weight
        gain = weight * max(1 / self._sample_count, FADING_GAIN)
        variance = self.variance * self._compute_factor(squared_error / self.variance, gain)
        self.variance = min(max(variance, self._minimum), self._maximum)

    def _compute_factor(self, ratio: float, gain: float) -> float:
        """An outlier counts as 2.5 standard deviations."""
        return 1 + gain * (min(ratio, 6.25) - 1)


class MedianNoiseEstimator(NoiseEstimator):
    """Follows the median squared error instead, so it resists outliers and recovers quickly from them."""

    def _compute_factor(self, ratio: float, gain: float) -> float:
        return exp(2.4 * gain * min(max(log(ratio / _CHI_SQUARED_MEDIAN + 1e-9), -2.0), 2.0))
