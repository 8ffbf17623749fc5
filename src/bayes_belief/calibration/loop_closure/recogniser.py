"""Fitting one recogniser's model to labelled candidates, through the real filter.

A recording holds thousands of candidates but only a few revisits, so an unregularised fit overfits.
Each parameter therefore has a conservative prior. Scores are measured from the boundary of the false
scores, in standard deviations of the two classes, so that one prior serves distances and inlier counts.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from bayes_belief.calibration.fitter import Fitter, Objective, ParameterRange, SettingValues
from bayes_belief.calibration.loop_closure.proposals import compute_robust_std
from bayes_belief.calibration.result import MIN_EVENT_COUNT, LabelledValues, RateCount, round_significant
from bayes_belief.calibration.scores import fit_score_model
from bayes_belief.errors import InputError
from bayes_belief.filters.loop_closure.evidence import to_log_odds
from bayes_belief.settings.loop_closure import (
    DECISIVE_LOG_RATIO,
    SCORED_RUN_DEFAULTS,
    ClosureSourceConfig,
    RunConfig,
)

FALSE_CANDIDATE_COST = 3  # relative to a missed true candidate, in choosing the boundary
MIN_SEPARATED_FRACTION = 0.25  # of the true scores that must exceed 98% of the false ones, for a ramp

#: An isolated candidate's log-odds are linear in its score, from `min_log_odds` up to MAX_LOG_ODDS.
RAMP_RANGES = {
    "zero_crossing": ParameterRange(0.3, -50, 50, 0.2),
    "slope": ParameterRange(5.5, 0.05, 50, 0.2),
    "min_log_odds": ParameterRange(-6, -12, -1, 1),
}
MAX_LOG_ODDS = 8.0
RUN_RANGES = {
    "steady_ratio": ParameterRange(2.0, 1.0, 400, 0.5),
    "unsteady_ratio": ParameterRange(0.4, 0.002, 1.0, 0.5),
    "ceiling": ParameterRange(0.98, 0.01, 0.99999, 1.0),
}


def fit_recogniser(fitter: Fitter, name: str, objective: Objective, scores: LabelledValues) -> SettingValues:
    """Return a source's settings, and the prior that suits them at its present rates."""
    source, is_true = fitter.model.sources[name], scores.labels
    fitter.adopt_settings({f"{source.key}.{key}": None for key in ("min_score", "max_score")})
    if len(is_true) and np.ptp(scores.values):
        if min(is_true.sum(), (~is_true).sum()) < MIN_EVENT_COUNT:
            raise InputError(
                f"{name} has {is_true.sum()} true and {(~is_true).sum()} false candidates with a score; "
                f"measuring its scores takes {MIN_EVENT_COUNT} of each, so record or label more"
            )
        fitter.fit.scores[name] = scores
        for direction, comparative in ((1, "higher"), (-1, "lower")):
            values = direction * scores.values
            if (values[is_true] > np.quantile(values[~is_true], 0.98)).mean() >= MIN_SEPARATED_FRACTION:
                fitter.fit.notes.append(f"For {name}, a {comparative} score is better.")
                return _fit_ramp(fitter, source, objective, *_estimate_score_scale(scores, direction))
    return _fit_run(fitter, source, objective, scores)


def _fit_ramp(
    fitter: Fitter, source: ClosureSourceConfig, objective: Objective, boundary: float, unit: float
) -> SettingValues:
    # A candidate with no score stays at or below a probability of 0.5.
    base_log_odds = min(to_log_odds(_count_true_labels(objective).rate), 0.0)
    prior = {f"{fitter.model.belief.key}.prior": _compute_prior(source, base_log_odds)}

    def make_settings(ramp: SettingValues) -> SettingValues:
        end_log_odds = ramp["min_log_odds"], MAX_LOG_ODDS
        knots = sorted(
            (boundary + unit * (ramp["zero_crossing"] + end / ramp["slope"]), end - base_log_odds)
            for end in end_log_odds
        )
        return _make_score_settings(source, *zip(*knots, strict=True))

    objective = replace(objective, fixed=objective.fixed | prior | get_run_defaults(source, is_decisive=True))
    scores, ratios = fitter.fit_parameters(
        objective.make_subsample(), RAMP_RANGES, settings=make_settings, replays=30
    ).values()
    decimal_count = 3 - math.floor(math.log10(scores[1] - scores[0]))
    return prior | _make_score_settings(
        source, [round(score, decimal_count) for score in scores], [round(ratio, 2) for ratio in ratios]
    )


def _fit_run(
    fitter: Fitter, source: ClosureSourceConfig, objective: Objective, scores: LabelledValues
) -> SettingValues:
    """Fit the `run` settings and the prior, for a source whose scores are absent or weakly informative."""
    score_settings = {}
    if len(scores.values):
        model, max_log_ratio = fit_score_model(scores), DECISIVE_LOG_RATIO - 1
        ratios = [min(ratio, max_log_ratio) for ratio in model.log_ratios] if model else [0.0]
        score_settings = _make_score_settings(source, model.scores if model else [0.0], ratios)
        fitter.fit.notes.append(f"The scores of {source.name} say {'little' if model else 'nothing'}.")
    true_count, belief = _count_true_labels(objective), fitter.model.belief
    max_prior = _compute_prior(
        source,
        to_log_odds(true_count.get_conservative_rate(upper=False) if true_count.has_few_events else 0.9),
    )
    ranges = {f"{source.key}.run.{key}": parameter_range for key, parameter_range in RUN_RANGES.items()}
    ranges[f"{belief.key}.prior"] = ParameterRange(
        _compute_prior(source, -2.0), belief.floor, max(max_prior, belief.floor), 3.0
    )
    run_defaults = get_run_defaults(source, is_decisive=False, excluded=RUN_RANGES)
    objective = replace(objective, fixed=objective.fixed | score_settings | run_defaults)
    return score_settings | fitter.fit_parameters(objective.make_subsample(), ranges)


def get_run_defaults(
    source: ClosureSourceConfig, *, is_decisive: bool, excluded: Container[str] = ()
) -> SettingValues:
    """Return the values that the `run` settings left out will have, once the written file is loaded."""
    keys = [key for key in SCORED_RUN_DEFAULTS if f"run.{key}" not in source.given and key not in excluded]
    return {
        f"{source.key}.run.{key}": SCORED_RUN_DEFAULTS[key] if is_decisive else getattr(RunConfig, key)
        for key in keys
    }


def _estimate_score_scale(scores: LabelledValues, direction: int) -> tuple[float, float]:
    """Return the boundary of the false scores, and a unit whose sign points towards the true scores."""
    true_scores, false_scores = scores.values[scores.labels], scores.values[~scores.labels]
    smaller_std, larger_std = sorted([compute_robust_std(true_scores), compute_robust_std(false_scores)])
    unit = math.sqrt(max(smaller_std, larger_std / 100) * larger_std) or float(np.ptp(scores.values)) / 2
    separation = abs(float(np.median(true_scores) - np.median(false_scores)))
    unit += separation / min(len(true_scores), len(false_scores))  # a small sample widens the unit
    levels, level_indices = np.unique(-direction * scores.values, return_inverse=True)  # the best score first
    gains = np.bincount(level_indices, np.where(scores.labels, 1, -FALSE_CANDIDATE_COST))
    boundary_index = min(int(np.argmax(np.r_[0, np.cumsum(gains)])), len(levels) - 1)
    return -direction * float(levels[boundary_index]), direction * unit


def _count_true_labels(objective: Objective) -> RateCount:
    return RateCount("", int(objective.labels.sum()), len(objective.labels))


def _compute_prior(source: ClosureSourceConfig, log_odds: float) -> float:
    """Return the prior at which a hit with no score has `log_odds`."""
    return round_significant(float(expit(log_odds - math.log(source.rates[0] / source.rates[1]))))


def _make_score_settings(
    source: ClosureSourceConfig, scores: Sequence[float], ratios: Sequence[float]
) -> SettingValues:
    key = f"{source.key}.score_model"
    return {f"{key}.scores": tuple(scores), f"{key}.log_ratios": tuple(ratios)}
