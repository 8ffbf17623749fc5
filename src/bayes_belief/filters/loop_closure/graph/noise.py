"""Online estimation of the factors by which the stated covariances are wrong.

A cycle's covariance is the sum of five components, each with an estimated scale: the closures' translation
and rotation, the odometry's, and the drift. Drift is a bias of the odometry, so its variance grows with the
square of the step count. The posterior of the log scales is a Laplace approximation, found by Fisher scoring
on the accepted cycles.
"""

import math
from collections import deque
from contextlib import suppress

import numpy as np

from bayes_belief.filters.loop_closure.graph.cycles import Cycle
from bayes_belief.filters.loop_closure.graph.likelihood import (
    DEGREES_OF_FREEDOM,
    CycleLikelihood,
    GraphStatistics,
    compute_likelihood,
)
from bayes_belief.filters.loop_closure.graph.motion import PLANAR_AXES, PLANAR_BLOCK
from bayes_belief.geometry.se3 import Array

DRIFT_STEP_COUNT = 200  # odometry steps at which a drift scale of 1 adds the stated covariance once
TYPICAL_PATH_STEP_COUNT = 20  # odometry steps over which a search compares odometry with a closure
MAX_CYCLE_SAMPLES = 128  # within clusters, and again between clusters
CONVERGENCE_TOLERANCE = 0.5  # the change of a log scale below which estimation waits for more cycles
MAX_ITERATIONS = 10  # of Fisher scoring, per closure
# A closure's sigma stays above 1/7 of the stated one: precise closures do not rule out an imprecise one.
MIN_LOG_SCALES = -4.0, -4.0, -12.0, -12.0, -12.0
MAX_LOG_SCALE = 18.0  # 8,000 times the stated sigma
#: The prior of the log scales is a sum of independent terms. Each has a sigma, and the scales that share it.
PRIOR_TERMS = (
    (3.0, slice(0, 5)),  # all
    (2.0, slice(0, 4)),  # all but the drift
    (2.0, slice(2, 5)),  # the odometry and its drift
    *((1.5, slice(index, index + 1)) for index in range(5)),
)


class CycleNoiseModel:
    """The estimated covariance scales with their uncertainty, and the cycles that they are estimated from."""

    def __init__(self) -> None:
        self.statistics = GraphStatistics()
        self.scales: Array = np.ones(5)  # of variances
        self.closure_cost_weight = 1.0  # the closures' scale over the odometry's, for comparing paths
        self._intra_cluster_cycles: deque[Cycle] = deque(maxlen=MAX_CYCLE_SAMPLES)
        self._inter_cluster_cycles: dict[object, Cycle] = {}
        self._change_count = 0
        self._log_scale_covariance: Array = np.zeros((5, 5))
        for sigma, indices in PRIOR_TERMS:
            self._log_scale_covariance[indices, indices] += sigma**2
        self._prior_information = np.linalg.inv(self._log_scale_covariance)

    def evaluate_cycle(self, cycle: Cycle, cluster_size: int = 1) -> CycleLikelihood:
        """Return the likelihood of `cycle`, whose smallest cluster has `cluster_size` closures."""
        weights = _compute_weights(self.scales, cycle.step_count)
        return compute_likelihood(cycle, cluster_size, weights, self._log_scale_covariance, self.statistics)

    def add_intra_cluster_cycle(self, cycle: Cycle, squared_length: float) -> None:
        """Add a sample: a cycle through two closures of an accepted cluster, and one's `squared_length`."""
        self._intra_cluster_cycles.append(cycle)
        sample_count = len(self._intra_cluster_cycles)
        statistics = self.statistics
        statistics.mean_squared_length += (squared_length - statistics.mean_squared_length) / sample_count
        self._change_count += 1

    def set_inter_cluster_cycle(self, key: object, cycle: Cycle | None) -> None:
        """Replace the sample stored under `key` with `cycle`, or remove it if `cycle` is None."""
        previous_cycle = self._inter_cluster_cycles.pop(key, None)
        if cycle:
            self._inter_cluster_cycles[key] = cycle
            if len(self._inter_cluster_cycles) > MAX_CYCLE_SAMPLES:
                del self._inter_cluster_cycles[next(iter(self._inter_cluster_cycles))]
        self._change_count += (previous_cycle is None) != (cycle is None)

    def update_scales(self) -> bool:
        """Estimate the scales again if an eighth of the cycles are new. Return True if so."""
        cycle_count = len(self._intra_cluster_cycles) + len(self._inter_cluster_cycles)
        if not cycle_count or self._change_count <= cycle_count // 8:
            return False
        self._change_count = 0
        cycles = *self._intra_cluster_cycles, *self._inter_cluster_cycles.values()
        errors, components, step_counts, *_ = map(np.array, zip(*cycles, strict=True))
        if self.statistics.is_planar:
            errors, components = errors[:, PLANAR_AXES], components[:, :, PLANAR_BLOCK.ravel()]
        dimension = errors.shape[1]
        drift_components = components[:, 2:].sum(axis=1) * step_counts[:, None] / DRIFT_STEP_COUNT
        components = np.concatenate([components, drift_components[:, None]], axis=1)
        components = components.reshape(-1, 5, dimension, dimension)
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):  # a covariance may be singular
            for _ in range(MAX_ITERATIONS):
                if self._run_fisher_step(errors, components) < CONVERGENCE_TOLERANCE:
                    break
        weights = _compute_weights(self.scales, TYPICAL_PATH_STEP_COUNT).sum(axis=0)
        self.closure_cost_weight = math.sqrt(weights[0] * weights[1] / (weights[2] * weights[3]))
        return True

    def _run_fisher_step(self, errors: Array, stated_components: Array) -> float:
        """Update the scales from each cycle's error and five components. Return the largest log change."""
        dimension, components = errors.shape[1], stated_components * self.scales[:, None, None]
        information = np.linalg.inv(components.sum(axis=1))
        solved = np.einsum("nij,nj->ni", information, errors)
        squared_distances = np.einsum("ni,ni->n", solved, errors)
        weights = (DEGREES_OF_FREEDOM + dimension) / (DEGREES_OF_FREEDOM + squared_distances)
        outer_products = (weights[:, None] * solved)[:, :, None] * solved[:, None]
        observed = np.einsum("nkij,nij->k", components, outer_products)
        fractions = information[:, None] @ components
        log_scales = np.log(self.scales)
        traces = np.einsum("nkii->nk", fractions)
        gradient = (observed - traces.sum(axis=0)) / 2 - self._prior_information @ log_scales
        # The Fisher information of a Student-t distribution, which is less than that of a Gaussian.
        products = np.tensordot(fractions, fractions, ((0, 2, 3), (0, 3, 2)))
        exponent = DEGREES_OF_FREEDOM + dimension
        fisher = (exponent * products - traces.T @ traces) / (2 * exponent + 4) + self._prior_information
        covariance = np.linalg.inv(fisher)
        step = covariance @ gradient
        if not (np.isfinite(step).all() and np.linalg.eigvalsh(covariance)[0] > 0):  # rounding errors
            return 0.0
        self._log_scale_covariance = covariance
        self.scales = np.exp((log_scales + step.clip(-1, 1)).clip(MIN_LOG_SCALES, MAX_LOG_SCALE))
        return float(np.abs(np.log(self.scales) - log_scales).max())


def _compute_weights(scales: Array, step_count: int) -> Array:
    """Return the 5 x 4 contributions of `scales` to the components of a cycle of `step_count` steps."""
    weights: Array = _SCALE_TO_COMPONENT * scales[:, None]
    weights[4] *= step_count / DRIFT_STEP_COUNT
    return weights


_SCALE_TO_COMPONENT = np.vstack([np.eye(4), (0, 0, 1, 1)])
