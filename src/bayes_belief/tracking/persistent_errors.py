"""The error model of a general 6-DoF detector, whose wrong solutions stay at one pose for many frames.

The solutions form clusters, one for each track. A cluster of wrong solutions has more frame-to-frame noise
than the model's prior, which is that of a correct one. With the learnt variances v and their priors v0:

    noise ratio    q = v_range / v0_range + v_angle / v0_angle
    sample weight  w = q^(-d / 2), at most 1

The weight is the peak of the track's noise density over that of a correct solution, in d = 4 dimensions:
the range and three angles. Each hit and each miss counts as w samples.

A cluster with w < 1 may also hold wrong solutions. As in a Dirichlet process mixture, the prior odds that a
detection shares the cluster's mean are the cluster's sample count n. So a detection at the Mahalanobis
distance D from that mean is an inlier if n exp(-D^2 / 2) > 1.
"""

from collections.abc import Iterable
from math import exp

from bayes_belief.tracking.models import MeasurementModel
from bayes_belief.tracking.position import Innovation
from bayes_belief.tracking.statistics import NoiseEstimator

NEAR_RANGE = 1.5  # m; a correct solution's errors grow with the range only beyond it
ANGLE_ERROR = 0.11  # rad: the standard deviation of a correct solution about its cluster's mean
MIN_WEIGHT = 0.02  # so that the noisiest track is confirmed after about 100 hits


def compute_sample_weight(noises: Iterable[NoiseEstimator], distance: float) -> float:
    """Return w for the noise estimators of range and angle, of a track at `distance` metres."""
    noise_ratio = sum(noise.variance / noise.prior_variance for noise in noises)
    return max(MIN_WEIGHT, max(noise_ratio / max(distance / NEAR_RANGE, 1.0) ** 2, 1.0) ** -2)


def is_cluster_inlier(
    model: MeasurementModel,
    innovation: Innovation,
    squared_angle: float,
    distance: float,
    sample_count: float,
) -> bool:
    """Test the residuals from the mean, `innovation` and `squared_angle`, against the model's biases."""
    along, across = (
        innovation.squared_along / model.range_bias**2,
        innovation.squared_across / model.bearing_bias**2,
    )
    squared_distance = (along + across) / max(distance, NEAR_RANGE) ** 2 + squared_angle / ANGLE_ERROR**2
    return sample_count * exp(-squared_distance / 2) > 1
