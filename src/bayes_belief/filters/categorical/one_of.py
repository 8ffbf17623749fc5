"""The `one_of` filter: which one of several discrete states is true."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from bayes_belief.errors import InputError, InvalidMessageError, listing
from bayes_belief.filters.categorical.belief import (
    CategoricalBelief,
    broadcast_setting,
    index_declared_hypotheses,
)
from bayes_belief.filters.categorical.distribution import CategoricalDistribution
from bayes_belief.filters.evidence import compute_repeat_probability
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import Floats
from bayes_belief.names import normalize_id
from bayes_belief.settings.categorical import CategoricalConfig
from bayes_belief.settings.one_of import LikelihoodTableConfig, MarkerReadingConfig, ReadingConfig
from bayes_belief.types import DetectionFrame, FilterResult, Observation, Reading


class OneOfBelief(CategoricalBelief[CategoricalConfig, LikelihoodTableConfig]):
    """log P(state | reading) = log P(state) + log P(reading | state) - log P(reading).

    A reading that repeats the previous one with probability rho has the weight 1 - rho. The weight
    multiplies the log-likelihoods, because a likelihood here is defined only up to a constant factor.
    """

    def __init__(self, config: CategoricalConfig, sources: Mapping[str, LikelihoodTableConfig]) -> None:
        super().__init__(config, sources)
        if len(config.ids) + bool(config.other) < 2 or not config.ids:
            raise InputError(f"beliefs.{config.name}.ids must name two states or more, or one with `other`")
        self.declared = index_declared_hypotheses(config, len(config.ids))
        self.distribution = CategoricalDistribution(self.build_prior(config, len(config.ids)), config.floor)
        # The time and the robot pose of the latest occurrence, by source and reading.
        self._previous_readings: dict[tuple[str, str], tuple[float, RobotPose | None]] = {}
        self.configure(config, sources)

    def configure(self, config: CategoricalConfig, sources: Mapping[str, LikelihoodTableConfig]) -> None:
        prior = self.build_prior(config, len(config.ids))
        self._models = {name: _make_reading_model(config, source) for name, source in sources.items()}
        self.distribution.set_prior(prior, config.floor)
        super().configure(config, sources)

    def update(self, source: str, timestamp: float, observation: Observation) -> FilterResult:
        if not isinstance(observation, (DetectionFrame, Reading)):
            raise InvalidMessageError(f"the one_of belief '{self.name}' takes a reading, or marker ids")
        readings = self._compute_log_likelihoods(self._models[source], observation)
        log_likelihoods = np.zeros(len(self.declared))
        for reading, reading_log_likelihoods in readings.items():
            weight = self._compute_reading_weight(source, reading, timestamp, observation.robot)
            if weight:
                log_likelihoods += weight * reading_log_likelihoods
        self.predict_to(timestamp)
        get_terms = self.distribution.apply_log_likelihoods(log_likelihoods)
        return self.make_result(timestamp, source, "reading" if readings else "unseen", get_terms)

    def reset_state(self) -> None:
        super().reset_state()
        self._previous_readings.clear()

    def _compute_log_likelihoods(
        self, model: "_DiscreteModel | _GaussianModel", observation: DetectionFrame | Reading
    ) -> dict[str, Floats]:
        """Return the log-likelihood of every state, for each reading in `observation`."""
        if isinstance(observation, Reading):
            return model.compute_log_likelihoods(observation.value)
        if isinstance(model, _GaussianModel):
            raise InvalidMessageError("a source with `means` takes a number; set `fields.reading`")
        listed_readings = {name: model.rows[name] for name in observation.hits if name in model.rows}
        return listed_readings or (
            model.compute_log_likelihoods(next(iter(observation.hits))) if observation.hits else {}
        )

    def _compute_reading_weight(
        self, source: str, reading: str, timestamp: float, robot: RobotPose | None
    ) -> float:
        """Record `reading`, and return the probability that it is independent of its previous occurrence."""
        previous = self._previous_readings.get((source, reading))
        self._previous_readings[source, reading] = timestamp, robot
        return (
            1
            - compute_repeat_probability(
                self.sources[source], max(timestamp - previous[0], 0.0), previous[1], robot
            )
            if previous
            else 1.0
        )


class _DiscreteModel:
    """The likelihoods of discrete readings. Under `other`, every reading has the mean of the table."""

    def __init__(self, key: str, table: Mapping[str, tuple[float, ...]], config: CategoricalConfig) -> None:
        rows = np.array(
            [broadcast_setting(f"{key}.{name}", row, len(config.ids)) for name, row in table.items()]
        )
        if config.other:
            rows = np.column_stack([rows, np.full(len(rows), (rows / rows.size).sum())])
        for name, row in zip(table, rows, strict=True):
            if not row.any():
                raise InputError(f"{key}.{name} is zero for every state; raise a value, or set `other`")
        # The log of zero is kept finite, so that two mutually exclusive readings do not give NaN.
        log_likelihoods = np.log(np.maximum(rows / rows.max(axis=1, keepdims=True), 1e-300))
        self.rows: dict[str, Floats] = dict(zip(table, log_likelihoods, strict=True))
        self._names_by_casefold = {name.casefold(): name for name in table}

    def compute_log_likelihoods(self, value: float | str) -> dict[str, Floats]:
        name = normalize_id(value)
        if name not in self.rows:
            name = self._names_by_casefold.get(name.strip().casefold(), name)
        if name not in self.rows:
            raise InvalidMessageError(
                f"the reading '{name}' is not in `likelihoods`, which has {listing(self.rows, 8)}"
            )
        return {name: self.rows[name]}


class _GaussianModel:
    """The likelihoods of a number with Gaussian noise.

    Under `other` the density is constant. It equals that of a uniform distribution from five sigmas below
    the lowest mean to five sigmas above the highest.
    """

    def __init__(self, means: Floats, sigmas: Floats, has_other: bool) -> None:
        self._means, self._sigmas = means, sigmas
        self._log_peaks = -np.log(sigmas) - math.log(2 * math.pi) / 2
        support_width = max((means + 5 * sigmas).max() - (means - 5 * sigmas).min(), 10 * sigmas.max())
        self._other_log_likelihood = [-math.log(support_width)] if has_other else []

    def compute_log_likelihoods(self, value: float | str) -> dict[str, Floats]:
        if not isinstance(value, (float, Real)) or not abs(float(value)) < math.inf:
            raise InvalidMessageError(f"a Gaussian reading must be a finite number, not {value!r:.40}")
        with np.errstate(over="ignore"):
            z_scores = np.minimum(np.abs(float(value) - self._means) / self._sigmas, 1e150)
        log_likelihoods = self._log_peaks - z_scores * z_scores / 2
        if self._other_log_likelihood:
            log_likelihoods = np.append(log_likelihoods, self._other_log_likelihood)
        return {"": log_likelihoods}


def _make_reading_model(
    config: CategoricalConfig, source: LikelihoodTableConfig
) -> _DiscreteModel | _GaussianModel:
    key, count = f"sources.{source.name}", len(config.ids)
    if isinstance(source, MarkerReadingConfig) and source.score_model:
        raise InputError(f"{key}.score_model is not for a one_of belief; use min_score or max_score")
    if source.likelihoods:
        if isinstance(source, ReadingConfig) and (source.means or source.sigma is not None):
            raise InputError(f"{key} has both `likelihoods` and `means` or `sigma`; keep one kind of reading")
        return _DiscreteModel(f"{key}.likelihoods", source.likelihoods, config)
    if not isinstance(source, ReadingConfig) or not source.means or source.sigma is None:
        raise InputError(f"{key} needs `likelihoods`, or both `means` and `sigma`")
    if source.topic and not source.fields.reading:
        raise InputError(f"{key}.fields.reading is missing: name the number in the message, such as `data`")
    means, sigmas = (
        broadcast_setting(f"{key}.means", source.means, count),
        broadcast_setting(f"{key}.sigma", source.sigma, count),
    )
    return _GaussianModel(means, sigmas, bool(config.other))
