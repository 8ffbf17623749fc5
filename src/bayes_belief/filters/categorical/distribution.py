"""Categorical distributions, with Bayes' rule and relaxation towards the prior."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bayes_belief.geometry.view import Floats

Indices = NDArray[np.intp]
#: Maps an index to its prior, its likelihood, and the evidence, sum(prior * likelihood).
BayesTerms = Callable[[int], tuple[float, float, float]]
NO_INDICES: Indices = np.zeros(0, np.intp)


class CategoricalDistribution:
    """A dense distribution: an update visits every entry. No probability falls below `floor`."""

    def __init__(self, prior: Floats, floor: float) -> None:
        self.set_prior(prior, floor)
        self.set_weights(self.prior)

    def set_prior(self, prior: Floats, floor: float) -> None:
        """Set the target of `relax` and the `floor`, without changing the probabilities."""
        self.floor = floor
        self.prior = self._normalize_with_floor(prior)

    def set_weights(self, weights: Floats) -> None:
        """Replace the distribution with the normalized `weights`. Entry i has `self.weights[i] / total`."""
        self.weights, self.total = self._normalize_with_floor(weights), 1.0

    def get_probability(self, index: int) -> float:
        return self.weights.item(index) / self.total

    def relax(self, time_constants: float) -> None:
        """Move towards the prior by the fraction 1 - exp(-time_constants)."""
        self.set_weights(
            self.weights * (math.exp(-time_constants) / self.total) - self.prior * math.expm1(-time_constants)
        )

    def apply_log_likelihoods(self, log_likelihood: Floats) -> BayesTerms:
        """Apply Bayes' rule to every entry. At least one value of `log_likelihood` must be finite."""
        return self._apply_likelihoods(np.exp(log_likelihood - log_likelihood.max()))

    def apply_sparse_likelihoods(
        self, indices: Indices, likelihoods: Floats, default_likelihood: float
    ) -> BayesTerms:
        """Apply Bayes' rule with `likelihoods` at the ascending `indices`, and the default elsewhere."""
        likelihood = np.full(len(self.weights), default_likelihood)
        likelihood[indices] = likelihoods
        return self._apply_likelihoods(likelihood)

    def _apply_likelihoods(self, likelihood: Floats) -> BayesTerms:
        prior = self.weights
        joint = prior * likelihood
        evidence = float(joint.sum())
        self.set_weights(joint)
        return lambda index: (prior.item(index), likelihood.item(index), evidence)

    def _normalize_with_floor(self, weights: Floats) -> Floats:
        """Normalize `weights`, raise the entries below `floor` to it, and scale the others down."""
        probabilities: Floats = weights / weights.sum()
        while probabilities.min() < self.floor:
            at_floor = probabilities <= self.floor
            probabilities = np.where(
                at_floor,
                self.floor,
                probabilities * ((1 - self.floor * at_floor.sum()) / probabilities[~at_floor].sum()),
            )
        return probabilities


class GridDistribution(CategoricalDistribution):
    """A large distribution, in which an update visits only the indices that it is given.

    Normalization is deferred: a probability is its weight divided by the running `total`. The floor is
    divided among the cells, because a million cells cannot each keep 1e-6. An observed cell keeps at least
    floor / cell count, and after a hit the unobserved cells keep at least `floor` in total. Only the first
    `cell_count` entries are ranked. An entry outside `possible_mask` stays at zero.
    """

    _BLOCK_BITS = 7
    _BLOCK_SIZE = 2**_BLOCK_BITS  # entries per cached maximum
    _MAX_EXACT_SIZE = 10_000  # entries; a larger distribution relaxes in steps
    _RELAX_STEP = 0.01  # as a fraction of `memory`

    def __init__(
        self, prior: Floats, floor: float, possible_mask: NDArray[np.bool_], cell_count: int
    ) -> None:
        self._possible_mask, self._cell_count = possible_mask, cell_count
        self._possible_count = int(possible_mask.sum())
        super().__init__(prior, floor)

    def set_weights(self, weights: Floats) -> None:
        block_count = len(weights) // self._BLOCK_SIZE + 1
        self._blocks = np.zeros((block_count, self._BLOCK_SIZE))
        self.weights = self._blocks.reshape(-1)[: len(weights)]
        self.weights[:] = self._normalize_with_floor(weights)
        self._block_maxima, self._dirty_blocks = np.zeros(block_count), np.ones(block_count, bool)
        self.total = self._accumulated_total = 1.0
        self._pending_relaxation = 0.0
        self._cached_best: tuple[int, float] | None = None  # the index and weight of the best cell

    def relax(self, time_constants: float) -> None:
        self._pending_relaxation += time_constants
        if self._pending_relaxation >= self._RELAX_STEP or len(self.weights) <= self._MAX_EXACT_SIZE:
            super().relax(self._pending_relaxation)

    def apply_sparse_likelihoods(
        self, indices: Indices, likelihoods: Floats, default_likelihood: float
    ) -> BayesTerms:
        self._correct_numerical_drift()
        weights, total = self.weights, self.total
        old_weights = weights[indices]
        remaining_weight = total - float(old_weights.sum())
        if remaining_weight < 1e-9 * total:  # catastrophic cancellation in the subtraction
            remaining_weight = float(np.delete(weights, indices).sum())
        cell_floor = self.floor / self._possible_count
        joint = np.maximum(old_weights, cell_floor * total) * likelihoods
        joint_sum = float(joint.sum())
        evidence = (joint_sum + remaining_weight * default_likelihood) / total
        if len(indices):
            # The other entries keep their weights, so the observed ones are divided by that likelihood.
            remaining_joint = max(
                remaining_weight * default_likelihood, joint_sum * self.floor / (1 - self.floor)
            )
            scale = remaining_weight / remaining_joint if remaining_weight else total / joint_sum
            new_weights = np.maximum(joint * scale, cell_floor * (remaining_weight + joint_sum * scale))
            weights[indices] = new_weights
            self._dirty_blocks[indices >> self._BLOCK_BITS] = True
            self.total = remaining_weight + float(new_weights.sum())
            self._accumulated_total += total + self.total
            if self._cached_best and not new_weights.max() < self._cached_best[1] == weights.item(
                self._cached_best[0]
            ):
                self._cached_best = None

        def get_terms(index: int) -> tuple[float, float, float]:
            position = int(indices.searchsorted(index))
            if position < len(indices) and indices[position] == index:
                return old_weights.item(position) / total, likelihoods.item(position), evidence
            return weights.item(index) / total, default_likelihood, evidence

        return get_terms

    def find_best_cell(self) -> int:
        """Return the index of the most probable cell. A tie goes to the lowest index."""
        if self._cached_best is None:
            block_start = int(self._update_block_maxima().argmax()) * self._BLOCK_SIZE
            cell = block_start + int(
                self.weights[block_start : min(block_start + self._BLOCK_SIZE, self._cell_count)].argmax()
            )
            self._cached_best = cell, self.weights.item(cell)
        return self._cached_best[0]

    def find_top_cells(self, limit: int) -> list[int]:
        """Return the indices of up to `limit` cells, the most probable first."""
        blocks = find_largest_indices(self._update_block_maxima(), limit)
        cells = (blocks[:, None] * self._BLOCK_SIZE + np.arange(self._BLOCK_SIZE)).ravel()
        cells = cells[cells < self._cell_count]
        return list(cells[find_largest_indices(self.weights[cells], limit)].tolist())

    def _update_block_maxima(self) -> Floats:
        blocks = self._dirty_blocks.nonzero()[0]
        if len(blocks):
            self._block_maxima[blocks] = self._blocks[blocks].max(axis=1)
            last_block, last_block_length = divmod(self._cell_count, self._BLOCK_SIZE)
            if blocks[-1] >= last_block:
                self._block_maxima[last_block:] = 0.0
                self._block_maxima[last_block] = self._blocks[last_block, :last_block_length].max(initial=0.0)
            self._dirty_blocks[blocks] = False
        return self._block_maxima

    def _correct_numerical_drift(self) -> None:
        """Renormalize if `total` nears the limits of a float, and recompute it if rounding errors add up."""
        if not 1e-100 < self.total < 1e100:
            self.set_weights(self.weights)
        elif self._accumulated_total > 1e5 * self.total:  # each sum has a relative error of up to 1e-16
            self.total = self._accumulated_total = float(self.weights.sum())

    def _normalize_with_floor(self, weights: Floats) -> Floats:
        probabilities: Floats = weights / weights.sum()
        np.maximum(probabilities, self.floor / self._possible_count, out=probabilities)
        probabilities *= self._possible_mask
        probabilities /= probabilities.sum()
        return probabilities


def find_largest_indices(values: Floats, limit: int) -> Indices:
    """Return the indices of up to `limit` largest positive `values`, by value and then by index."""
    if limit <= 0:
        return NO_INDICES
    threshold = np.partition(values, -limit)[-limit] if limit < len(values) else 0.0
    above = np.flatnonzero(values > threshold)
    equal = np.flatnonzero(values == threshold)[: limit - len(above)] if threshold > 0 else NO_INDICES
    return np.concatenate([above[np.argsort(-values[above], kind="stable")], equal])
