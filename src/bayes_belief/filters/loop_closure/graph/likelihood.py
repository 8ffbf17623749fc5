"""The likelihood ratio of a cycle's error e: its closure is an inlier, against an outlier.

Inlier: e is Student-t with covariance s C. C is the estimated covariance, and log(s) is Student-t too,
with the uncertainty of that estimate. An error far below a loose stated covariance is therefore evidence.
With a small probability s restores the stated size instead, in case C was fitted to a few atypical cycles.
The density is also divided by (1 + (|translation of e| / bound)^4)^2, where the bound is a fraction of
the cycle's length: whatever covariance is stated, odometry is not wrong by as much as it has travelled.

Outlier: e is Student-t with covariance s C + S, where S is the covariance of the relative pose of two
arbitrary keyframes. S is limited by the map, and by the odometry's length between the closure's ends. So a
cycle whose C is much larger than S is no evidence either way. A fraction of the outliers are near misses
instead, which are Cauchy with a width of k sigmas.

With m_i the eigenvalues of C relative to S, d and D the Mahalanobis distances under C and under s C + S,
and t(0) = cauchy(0) = 1:

    inlier  = mean over s of t(d / sqrt(s)) / s^1.5
    outlier = mean over s of t(D) / volume(s + 1 / m_i) + NEAR_MISS_FRACTION * cauchy(d / k) / k^3

Only three dimensions are counted, in 3D too: a false closure between two positions on one floor agrees in
height and tilt. So volume(x_i) is the geometric mean of the x_i to the power of 1.5.
"""

import math
from typing import NamedTuple

import numpy as np

from bayes_belief.filters.loop_closure.graph.cycles import Cycle
from bayes_belief.filters.loop_closure.graph.motion import PLANAR_AXES, PLANAR_BLOCK
from bayes_belief.geometry.se3 import Array

DEGREES_OF_FREEDOM = 6.0  # of the error's Student-t distribution
LOG_SCALE_DEGREES_OF_FREEDOM = 4.0  # of log(s); a Gaussian is overconfident after a few cycles
STATED_COVARIANCE_WEIGHT = 0.03  # the probability that s restores the size of the stated covariance
ERROR_BOUND_FRACTION = 0.5  # of the cycle's length
OUTLIER_SEPARATION_FRACTION = 0.7  # an outlier's position sigma over the odometry's length between its ends
OUTLIER_ROTATION_SIGMA = 1.0  # radians
MIN_SQUARED_EXTENT = 1.0  # square metres, added to S and to the squared bound, for a stationary robot
NEAR_MISS_FRACTION = 0.1  # of outliers
NEAR_MISS_SIGMAS = 10.0  # the minimum size of a near miss
NEAR_MISS_LENGTHS = 2.0  # the same in RMS closure lengths: a single closure with less error is only imprecise

_MIN_DENSITY = 1e-300  # the inlier density of an extreme error underflows to zero
# The values of log(s) in standard deviations, and their weights. The last node is for the stated covariance.
_QUADRATURE_NODES = np.append(np.linspace(-4, 4, 17), 0.0)
_NODE_DENSITIES = (1 + _QUADRATURE_NODES[:-1] ** 2 / LOG_SCALE_DEGREES_OF_FREEDOM) ** (
    -(LOG_SCALE_DEGREES_OF_FREEDOM + 1) / 2
)
_QUADRATURE_WEIGHTS = np.append(
    (1 - STATED_COVARIANCE_WEIGHT) * _NODE_DENSITIES / _NODE_DENSITIES.sum(), STATED_COVARIANCE_WEIGHT
)


class CycleLikelihood(NamedTuple):
    """The evidence of one cycle, in natural logarithms."""

    log_ratio: float  # inlier against outlier
    log_resolution: float  # the number of outlier poses that the cycle can distinguish


UNINFORMATIVE = CycleLikelihood(0.0, 0.0)


class GraphStatistics:
    """The properties of the whole graph on which the outlier distribution depends."""

    def __init__(self) -> None:
        self.is_planar = True  # until an edge leaves the plane
        self.map_variance = 0.0  # of the keyframes' positions, summed over the axes
        self.mean_squared_length = 0.0  # of the accepted closures' translations

    def compute_outlier_variance(self, separation: float) -> float:
        """Return S per position axis, for two keyframes with `separation` metres of odometry between them."""
        variance = min(self.map_variance, (OUTLIER_SEPARATION_FRACTION * separation) ** 2)
        return variance + self.mean_squared_length + MIN_SQUARED_EXTENT


def compute_likelihood(
    cycle: Cycle, cluster_size: int, weights: Array, log_scale_covariance: Array, statistics: GraphStatistics
) -> CycleLikelihood:
    """Return the likelihood of `cycle`, whose smallest cluster has `cluster_size` closures.

    `weights` (5 x 4) is the contribution of each scale to each of the cycle's covariance components, and
    `log_scale_covariance` (5 x 5) is the uncertainty of the scales' logarithms.
    """
    components, error = cycle.covariance_components, cycle.error
    position_unit = statistics.compute_outlier_variance(cycle.separation) ** -0.5
    units = np.array((position_unit,) * 3 + (1 / OUTLIER_ROTATION_SIGMA,) * 3)
    squared_translation = math.hypot(*error.tolist()[:3]) ** 2
    if statistics.is_planar:
        components = components.take(PLANAR_BLOCK.ravel(), axis=1)
        error, units = error.take(PLANAR_AXES), units.take(PLANAR_AXES)
    dimension = len(error)
    covariance = weights.sum(axis=0).dot(components).reshape(dimension, dimension)
    position_variance = sum(covariance.diagonal()[: 2 if statistics.is_planar else 3].tolist())
    try:
        eigenvalues, eigenvectors = np.linalg.eigh(covariance * units * units[:, None])
    except np.linalg.LinAlgError:
        return UNINFORMATIVE
    if not (eigenvalues[0] > 1e-40 and eigenvalues[-1] < 1e40 and position_variance > 0):  # rounding errors
        return UNINFORMATIVE
    eigenvectors *= units[:, None]
    information = (eigenvectors / eigenvalues).dot(eigenvectors.T)
    squared_distance = float(error.dot(information).dot(error))
    if not 0 <= squared_distance < 1e60:
        return UNINFORMATIVE

    # Each scale contributes to log(s) in proportion to its fraction of the covariance.
    stated_ratios = np.abs(components.dot(information.ravel())) / dimension
    fractions = np.minimum(weights.dot(stated_ratios), 1.0)  # larger only by rounding errors
    log_variance = fractions.dot(log_scale_covariance).dot(fractions)
    factors = np.exp(math.sqrt(log_variance) * _QUADRATURE_NODES)
    factors[-1] = max(sum(stated_ratios.tolist()), 1.0)

    # On the eigenvectors, C is the identity and S is diagonal, with `precisions` on its diagonal.
    exponent, precisions = 1.5 / dimension, 1 / eigenvalues
    outlier_variances = factors[:, None] + precisions
    squared_distances = np.array(
        [squared_distance / factors, (1 / outlier_variances).dot(error.dot(eigenvectors) ** 2 * precisions)]
    )
    if not statistics.is_planar:  # subtract the expected contribution of the other three dimensions
        squared_distances -= np.minimum(squared_distances / 2, 3)
        squared_distance -= min(squared_distance / 2, 3)
    student_t = (1 + squared_distances / DEGREES_OF_FREEDOM) ** (-(DEGREES_OF_FREEDOM + 3) / 2)

    squared_bound = (ERROR_BOUND_FRACTION * cycle.length) ** 2 + MIN_SQUARED_EXTENT
    log_inlier = math.log(_QUADRATURE_WEIGHTS.dot(student_t[0] / factors**1.5) + _MIN_DENSITY)
    log_inlier -= 2 * math.log1p((squared_translation / squared_bound) ** 2)
    outlier = _QUADRATURE_WEIGHTS.dot(student_t[1] * outlier_variances.prod(axis=1) ** -exponent)
    near_miss_variance = (NEAR_MISS_LENGTHS / cluster_size) ** 2 * statistics.mean_squared_length
    k_squared = NEAR_MISS_SIGMAS**2 + near_miss_variance / position_variance
    near_miss = NEAR_MISS_FRACTION / k_squared**1.5 / (1 + squared_distance / k_squared) ** 2

    log_resolution = exponent * sum(map(math.log1p, precisions.tolist()))
    return CycleLikelihood(log_inlier - math.log(outlier + near_miss), log_resolution)
