"""Fits settings by replaying recorded observations through a kind's own filter.

A kind defines what is predicted, as an `Objective`, and each parameter, as a `ParameterRange`. The result
is the maximum a posteriori estimate. With x the parameters' distances from their centres, in widths, it
minimises

    effective_sample_size * mean(-log P(label)) + |x|^2 / 2

That is a sum of squared deviance residuals, which SciPy's trust-region least squares solves with far fewer
replays than a general minimiser.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit
from tqdm import tqdm

from bayes_belief.calibration.model import BeliefModel, Episode
from bayes_belief.calibration.result import (
    BoolArray,
    CalibrationResult,
    Floats,
    Indices,
    LabelledValues,
    OperatingPoint,
    round_significant,
)
from bayes_belief.errors import InputError
from bayes_belief.filters.belief import Belief
from bayes_belief.settings.common import Config

SettingValues = dict[str, Any]
BEFORE_LABEL, WRITTEN_LABEL = "before calibration", "as written"
MAX_EVENTS, CHUNK_SIZE = 12_000, 4000  # events in a subsample, and in each of its chunks
_DIFFERENCE_STEP = 0.02  # of a finite difference, in widths
_CONVERGENCE_TOLERANCE = 0.2  # nats; the fit stops after a step that gains less
_CONSTRAINT_WEIGHT = 30.0  # residual per unit of constraint violation
# A significant gain in log-loss exceeds all three: per sample, relative, and in standard errors.
_MIN_GAIN, _MIN_RELATIVE_GAIN, _MIN_STANDARD_ERRORS = 0.002, 0.05, 2.0


class ParameterRange(NamedTuple):
    """The bounds of a parameter, and its normal prior.

    The prior is on the value itself if `low` is 0 or less, on its log-odds if `high` is below 1, and
    otherwise on its logarithm.
    """

    centre: float
    low: float
    high: float
    width: float = 1.5

    def get_value(self, widths: float) -> float:
        """Return the value at `widths` standard deviations from the centre, clamped to the bounds."""
        centre, shift = min(max(self.centre, self.low), self.high), self.width * min(max(widths, -50), 50)
        if self.low <= 0:
            value = centre + shift
        else:
            value = float(expit(logit(centre) + shift)) if self.high < 1 else centre * math.exp(shift)
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Objective:
    """The data to predict: one binary label for each query of the episodes, in order."""

    episodes: Sequence[Episode]
    labels: BoolArray
    groups: Indices  # labels with the same number, from 0 up, are not independent of each other
    effective_sample_size: float  # the equivalent number of independent labels
    #: Maps the beliefs to the probabilities of the labels, if the labels are not the truth itself.
    link: Callable[[BeliefModel, Floats], Floats] = lambda _, beliefs: beliefs
    #: Settings that apply during prediction, and are not written to the result.
    fixed: SettingValues = field(default_factory=dict)

    def make_subsample(self, max_events: int = MAX_EVENTS, *, restartable: bool = True) -> "Objective":
        """Return about `max_events` events: evenly spaced chunks if `restartable`, else the first chunks."""
        chunk_size, chunks, row = CHUNK_SIZE if restartable else max_events, [], 0
        for events, queries in self.episodes:
            for start in range(0, len(events), chunk_size):
                chunk_queries = {
                    index: queries[start + index] for index in range(chunk_size) if start + index in queries
                }
                rows = np.arange(row, row := row + sum(map(len, chunk_queries.values())))
                if chunk_queries and (restartable or not start):
                    chunks.append((Episode(events[start : start + chunk_size], chunk_queries), rows))
        kept_chunks = chunks[:: math.ceil(sum(len(episode.events) for episode, _ in chunks) / max_events)]
        rows = np.concatenate([rows for _, rows in kept_chunks])
        return replace(
            self, episodes=[episode for episode, _ in kept_chunks], labels=self.labels[rows],
            groups=self.groups[rows],
            effective_sample_size=self.effective_sample_size * len(rows) / len(self.labels),
        )  # fmt: skip

    def predict(self, model: BeliefModel) -> LabelledValues:
        """Replay the episodes. If the filter rejects the settings, every prediction is wrong."""
        model = model.apply_settings(self.fixed)
        try:
            return LabelledValues(self.link(model, model.replay(self.episodes)[0]), self.labels)
        except InputError:
            return LabelledValues((~self.labels).astype(float), self.labels)


class Fitter:
    """The current model of one belief, and the result that is being built."""

    def __init__(
        self, filter: type[Belief[Any, Any]], config: Config, belief: str,
        filter_observation: Callable[[Any, Any], Any] = lambda _, observation: observation,
    ) -> None:  # fmt: skip
        self.initial_model = self.model = BeliefModel(
            filter, config.beliefs[belief], config.get_belief_sources(belief), filter_observation
        )
        self.fit = CalibrationResult(belief)

    def adopt_settings(self, settings: Mapping[str, Any]) -> None:
        """Apply `settings`, by full dotted key, to the model and the result. None removes a key."""
        self.model = self.model.apply_settings(settings)
        self.fit.settings |= settings

    def fit_parameters(
        self, objective: Objective, ranges: Mapping[str, ParameterRange], *,
        replays: int = 60,
        settings: Callable[[SettingValues], SettingValues] = dict,
        constraint_violation: Callable[[BeliefModel], float] = lambda _: 0.0,
    ) -> SettingValues:  # fmt: skip
        """Return the most probable settings found within `replays` replays, without adopting them.

        `settings` maps the parameter values to settings, if their names are not dotted keys or they depend
        on each other. `constraint_violation` is kept at about zero or below.
        """
        costs_by_point: dict[tuple[float, ...], float] = {}
        scale = np.where(objective.labels, 1, -1) * math.sqrt(
            objective.effective_sample_size / len(objective.labels)
        )
        latest_residuals: list[Floats] = []
        replay_count = 0

        def to_values(x: Sequence[float]) -> SettingValues:
            return {
                key: parameter.get_value(widths)
                for (key, parameter), widths in zip(ranges.items(), x, strict=True)
            }

        def compute_residuals(x: Floats) -> Floats:
            nonlocal replay_count
            model, replay_count = self.model.apply_settings(settings(to_values(x.tolist()))), replay_count + 1
            deviances = scale * np.sqrt(2 * objective.predict(model).compute_losses())
            progress.update()
            return np.asarray(np.r_[deviances, x, _CONSTRAINT_WEIGHT * max(constraint_violation(model), 0.0)])

        def evaluate_point(x: Floats) -> Floats:
            if replay_count >= replays:
                raise StopIteration
            latest_residuals[:] = [compute_residuals(x)]
            best, costs_by_point[tuple(x)] = (
                min(costs_by_point.values(), default=math.inf),
                float(latest_residuals[0] @ latest_residuals[0]) / 2,
            )
            if 0 <= best - costs_by_point[tuple(x)] < _CONVERGENCE_TOLERANCE:
                raise StopIteration
            return latest_residuals[0]

        def compute_jacobian(x: Floats) -> Floats:
            if replay_count + len(x) >= replays:
                raise StopIteration
            return (
                np.array(
                    [
                        compute_residuals(x + _DIFFERENCE_STEP * axis) - latest_residuals[0]
                        for axis in np.eye(len(x))
                    ]
                ).T
                / _DIFFERENCE_STEP
            )

        progress = tqdm(desc=f"fitting {self.fit.belief}", total=replays, leave=False, disable=None)
        with progress, suppress(StopIteration):
            least_squares(evaluate_point, np.zeros(len(ranges)), compute_jacobian)
        best = to_values(min(costs_by_point, key=costs_by_point.__getitem__))
        return settings({key: round_significant(value) for key, value in best.items()})

    def adopt_if_better(self, objective: Objective, name: str, settings: Mapping[str, Any]) -> bool:
        """Adopt `settings` if they reduce the log-loss significantly, and return whether they did."""
        old_losses, new_losses = (
            objective.predict(model).compute_losses()
            for model in (self.model, self.model.apply_settings(settings))
        )
        self.fit.log_losses[name] = float(new_losses.mean())
        gains = np.bincount(objective.groups, old_losses - new_losses)
        min_gain = max(
            _MIN_RELATIVE_GAIN * old_losses.sum(),
            _MIN_STANDARD_ERRORS * math.sqrt(gains @ gains),
            _MIN_GAIN * len(old_losses),
        )
        if is_better := bool(gains.sum() > min_gain):
            self.adopt_settings(settings)
        return is_better

    def evaluate_model(self, objective: Objective, unit: str) -> None:
        """Store how the final model scores against the truth. `unit` names the samples, such as "time"."""
        fit, labels, belief = self.fit, objective.labels, self.model.belief

        def replay_with_thresholds(confirm: float, release: float) -> tuple[Floats, OperatingPoint]:
            pair = {f"{belief.key}.confirm_threshold": confirm, f"{belief.key}.release_threshold": release}
            beliefs, confirmed = self.model.apply_settings(pair).replay(objective.episodes)
            counts = (
                int(mask.sum()) for mask in (confirmed & labels, confirmed & ~labels, ~confirmed & labels)
            )
            return beliefs, OperatingPoint(confirm, release, *counts)

        def compute_other_points() -> list[OperatingPoint]:
            points = []
            for pair in sorted(
                {(confirm, other_release) for other_release in (0.05, 0.5, 0.75)}
                | {(other_confirm, release) for other_confirm in (0.8, 0.99)}
            ):
                if pair[0] > pair[1] > belief.floor and pair != (confirm, release):
                    with suppress(InputError):  # nothing could be confirmed
                        points.append(replay_with_thresholds(*pair)[1])
            return points

        confirm, release = belief.confirm_threshold, belief.release_threshold
        beliefs, point = replay_with_thresholds(confirm, release)
        fit.beliefs, fit.operating_point, fit.other_thresholds = (
            LabelledValues(beliefs, labels),
            point,
            compute_other_points,
        )
        before, constant_baseline = (
            objective.predict(self.initial_model),
            LabelledValues(np.full(len(labels), labels.mean()), labels),
        )
        fit.log_losses = {
            "a constant guess": constant_baseline.compute_log_loss(),
            BEFORE_LABEL: before.compute_log_loss(),
            **fit.log_losses,
        }
        fit.log_losses[WRITTEN_LABEL] = loss = fit.beliefs.compute_log_loss()
        loss_text = (
            f"Calibration takes the log-loss on these runs from {before.compute_log_loss():.3f} to {loss:.3f}"
        )
        if not fit.settings:
            loss_text = (
                f"No fitted model clearly beat the given one, so it is kept: its log-loss is {loss:.3f}"
            )
        precision_text = (
            f"is right for {point.precision:.0%} of the confirmed {unit}"
            if point.true_positives
            else "is never right"
        )
        fit.verdict = (
            f"{loss_text} (a constant guess: {constant_baseline.compute_log_loss():.3f}); "
            f"the node confirms {point.recall:.0%} of the true {unit}, and {precision_text}."
        )
