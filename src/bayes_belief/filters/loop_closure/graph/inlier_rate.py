"""The front end's inlier rate, as an unknown offset to the prior log-odds of every cluster.

The posterior of the offset is computed on a grid. A cluster with prior log-odds a and log-likelihood ratio r
has the likelihood (1 + exp(a + offset + r)) / (1 + exp(a + offset)). Where the cycle test is uninformative,
a graph without outliers therefore keeps its closures, and a graph with many outliers does not.

Isolated closures and sequences have different failure causes, so each has a separate offset. Many front ends
make almost no isolated false closures, so most of that offset's prior is on its largest value. This says
nothing about perceptual aliasing, which makes false sequences.
"""

import math

import numpy as np

from bayes_belief.filters.loop_closure.graph.clusters import ClosureCluster
from bayes_belief.geometry.se3 import Array

OFFSETS = np.linspace(-1.0, 4.0, 6)  # log-odds; a lower minimum rejects true clusters on real graphs
OFFSET_SIGMA = 1.5  # of the offset's Gaussian prior
CLEAN_PROBABILITY = 0.9  # the prior probability that is moved to the isolated closures' largest offset


class InlierRateEstimator:
    """The unnormalised log posterior of the offset: a row for isolated closures, and one for sequences."""

    def __init__(self) -> None:
        self._samples: dict[ClosureCluster, tuple[int, Array]] = {}  # the row, and the log-likelihoods in it
        sequence_prior = np.exp(-((OFFSETS / OFFSET_SIGMA) ** 2) / 2)
        isolated_prior = (1 - CLEAN_PROBABILITY) * sequence_prior / sequence_prior.sum()
        isolated_prior[-1] += CLEAN_PROBABILITY
        self._log_posteriors = np.log([isolated_prior, sequence_prior])

    def compute_prior_correction(self, cluster: ClosureCluster) -> float:
        """Remove the sample of `cluster`, and return the log-odds correction from all other clusters."""
        self.remove_sample(cluster)
        log_posterior = self._log_posteriors[int(cluster.is_sequence())]
        log_weights = log_posterior - np.logaddexp(0, cluster.compute_prior_log_odds() + OFFSETS)
        weights = np.exp(log_weights - log_weights.max())  # of each offset, if `cluster` is an outlier
        return math.log(weights.dot(np.exp(OFFSETS)) / weights.sum())

    def update_sample(self, cluster: ClosureCluster) -> None:
        """Replace the sample of `cluster` with its current evidence, if it was tested on a cycle."""
        self.remove_sample(cluster)
        if cluster.test.cycle:
            priors = cluster.compute_prior_log_odds() + OFFSETS
            posteriors = cluster.compute_log_odds() - cluster.prior_correction + OFFSETS
            log_likelihoods = np.logaddexp(0, posteriors) - np.logaddexp(0, priors)
            row = int(cluster.is_sequence())
            self._samples[cluster] = row, log_likelihoods
            self._log_posteriors[row] += log_likelihoods

    def remove_sample(self, cluster: ClosureCluster) -> None:
        if cluster in self._samples:
            row, log_likelihoods = self._samples.pop(cluster)
            self._log_posteriors[row] -= log_likelihoods
