"""The base filter for mutually exclusive hypotheses, of which exactly one is true."""

import math
from collections.abc import Container, Iterable, Sequence
from typing import TypeVar

import numpy as np

from bayes_belief.errors import InputError
from bayes_belief.filters.belief import Belief, S
from bayes_belief.filters.categorical.distribution import BayesTerms, CategoricalDistribution
from bayes_belief.geometry.view import Floats
from bayes_belief.settings.categorical import OTHER, CategoricalConfig
from bayes_belief.types import RELEASED, FilterResult

C = TypeVar("C", bound=CategoricalConfig)
_SUM_TOLERANCE = 0.0101  # relative; accepts 0.33 for one third


class CategoricalBelief(Belief[C, S]):
    """Holds a `distribution` with one entry per id or cell, then one for `other` if that has a prior."""

    distribution: CategoricalDistribution
    declared: dict[str, int]  # the index of each hypothesis that is always reported
    _filter_time: float | None = None

    def find_index(self, hypothesis: str) -> int | None:
        return self.declared.get(hypothesis)

    def get_probability(self, hypothesis: str) -> float:
        index = self.find_index(hypothesis)
        return 0.0 if index is None else self.distribution.get_probability(index)

    def get_top_hypotheses(self, limit: int) -> list[tuple[str, float]]:
        return [(name, self.distribution.get_probability(index)) for name, index in self.declared.items()]

    def reset_state(self) -> None:
        self.distribution.set_weights(self.distribution.prior)
        self._filter_time = None

    def build_prior(self, config: C, count: int) -> Floats:
        """Validate `config`, and return the prior of `count` ids or cells, then that of `other`."""
        key = f"beliefs.{config.name}"
        if bool(config.other) != bool(self.config.other):
            raise InputError(f"{key}.other adds or removes a hypothesis; restart to change it to or from 0")
        if config.other and OTHER in config.ids:
            raise InputError(f"{key}.ids names `{OTHER}`, which `other` adds by itself; remove one of them")
        # The cells of a grid have one floor in total.
        competitor_count = count + bool(config.other) - 1 if config.ids else 1
        if (
            config.floor * competitor_count > 1 - config.confirm_threshold
            or config.floor * (competitor_count + 1) >= 1
        ):
            raise InputError(
                f"{key}.floor on {competitor_count + 1:,} hypotheses "
                "keeps every probability below confirm_threshold; lower it"
            )
        prior = (
            np.ones(count) if config.prior == () else broadcast_setting(f"{key}.prior", config.prior, count)
        )
        total = float(prior.sum())
        valid_sums = [scale * fraction for scale in (1, 100) for fraction in (1, 1 - config.other)]
        if config.prior != () and not any(
            abs(total / valid_sum - 1) < _SUM_TOLERANCE for valid_sum in valid_sums
        ):
            raise InputError(
                f"{key}.prior sums to {total:g}; it must sum to 1 or 100, or be omitted for a uniform prior"
            )
        prior = self.mask_prior(prior)
        prior *= (1 - config.other) / prior.sum()
        return np.append(prior, config.other) if config.other else prior

    def mask_prior(self, prior: Floats) -> Floats:
        """Return the configured `prior` with the entries that the kind excludes set to zero."""
        return prior

    def predict_to(self, timestamp: float) -> None:
        """Relax the distribution towards the prior, up to `timestamp`, in seconds."""
        if self._filter_time is None:
            self._filter_time = timestamp
        elif timestamp > self._filter_time:
            if self.config.memory < math.inf:
                self.distribution.relax((timestamp - self._filter_time) / self.config.memory)
            self._filter_time = timestamp

    def get_reported_hypotheses(self) -> Iterable[tuple[str, int]]:
        """Return the name and index of each hypothesis that an update may have to report."""
        if self.details:
            return self.declared.items()
        ids = self.config.ids
        above_threshold = np.flatnonzero(self.distribution.weights >= self.config.confirm_threshold).tolist()
        indices = sorted({*above_threshold, *(self.declared[name] for name in self.confirmed)})
        return [(ids[index] if index < len(ids) else OTHER, index) for index in indices]

    def make_result(
        self,
        timestamp: float,
        source: str,
        outcome: str,
        get_terms: BayesTerms,
        observed_indices: Container[int] | None = None,
    ) -> FilterResult:
        """Apply the thresholds after an update, and return the updates, with the releases first.

        A hypothesis whose index is not in `observed_indices` gets the outcome "unseen"; None means that all
        were observed.
        """
        rows = []
        for name, index in self.get_reported_hypotheses():
            probability = self.distribution.get_probability(index)
            decision = self.apply_thresholds(name, probability, source, timestamp)
            if decision or self.details:
                rows.append((name, index, probability, decision))
        updates = []
        for name, index, probability, decision in sorted(rows, key=lambda row: row[3] != RELEASED):
            prior, p_if_true, evidence = get_terms(index)
            p_if_false = max(evidence - prior * p_if_true, 0.0) / (1 - prior) if prior < 1 else p_if_true
            hypothesis_outcome = (
                outcome if observed_indices is None or index in observed_indices else "unseen"
            )
            updates.append(
                self.make_update(
                    timestamp,
                    name,
                    probability,
                    decision,
                    source,
                    hypothesis_outcome,
                    prior,
                    p_if_true,
                    p_if_false,
                )
            )
        return FilterResult(updates)


def index_declared_hypotheses(config: CategoricalConfig, count: int) -> dict[str, int]:
    """Return the index of each id, and of `other`, which follows the `count` ids or cells."""
    return {name: index for index, name in enumerate(config.ids)} | ({OTHER: count} if config.other else {})


def broadcast_setting(key: str, values: float | Sequence[float], count: int) -> Floats:
    """Return the setting `key` as an array of `count` numbers. A scalar is repeated."""
    if isinstance(values, Sequence) and len(values) != count:
        raise InputError(f"{key} has {len(values):,} values but needs {count:,}, one for each id or cell")
    return np.full(count, values, float)
