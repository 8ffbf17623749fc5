"""Calibrating a `marker` or `landmark` belief against ground truth.

The rates are counted first. No real detector follows the model exactly, so counted rates
give overconfident beliefs, and the settings are also tuned to predict the truth. Each richer model is kept
only if it is better than the previous one, and the last only if it beats the configuration.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_belief.calibration.detector import counting
from bayes_belief.calibration.detector.counting import CameraRecording
from bayes_belief.calibration.detector.fitter import CONFIRMATION_MARGIN, NO_SCORE_LIMITS, DetectorFitter
from bayes_belief.calibration.fitter import Objective, SettingValues
from bayes_belief.calibration.model import Episode
from bayes_belief.calibration.result import (
    MIN_EVENT_COUNT,
    BoolArray,
    RateCount,
    round_significant,
)
from bayes_belief.errors import InputError

MAX_SAMPLES = 45_000  # pairs of an id and a time, on which a model is evaluated
_OPTIMIZER_STEPS = 3  # each takes one replay per tuned setting
_SAMPLES_PER_TRANSITION = 8  # the independent samples that one transition of the truth is assumed to give


def fit_to_truth(fitter: DetectorFitter) -> None:
    """Count the rates, tune them, and keep the model that best predicts the ground truth."""
    statistics, counted = counting.compute_truth_statistics(fitter.runs, fitter.names), dict[str, Any]()

    def get_truth(recording: CameraRecording, name: str) -> BoolArray:
        return counting.evaluate_truth(recording.run, name, recording.times)

    # Count.
    without_limits = {
        f"sources.{name}.{key}": None for name in fitter.frame_periods for key in NO_SCORE_LIMITS
    }
    for name, table in fitter.make_detection_tables(
        fitter.initial_model.apply_settings(without_limits), get_truth
    ).items():
        counted |= fitter.fit_scores(name, table)
    counted |= {f"{fitter.key}.{key}": None for key in fitter.optional_groups}
    prior, memory = fitter.estimate_prior_and_memory(statistics)
    counted[f"{fitter.key}.memory"] = round_significant(min(max(memory, 0.1), 1e7))
    counted |= (
        {}
        if isinstance(fitter.initial_model.belief.prior, tuple)
        else {f"{fitter.key}.prior": round_significant(prior)}
    )
    for name, table in fitter.make_detection_tables(
        fitter.initial_model.apply_settings(counted), get_truth
    ).items():
        counted |= fitter.count_rates(name, table)
        _validate_contrast(
            name, *fitter.counted[name], scored=f"sources.{name}.score_model.scores" in counted
        )

    # Tune on some of the frames, and choose on all of them.
    objective = _make_objective(fitter)
    subsample = replace(
        objective.make_subsample(restartable=fitter.restartable), fixed=fitter.lenient_thresholds
    )
    fitter.adopt_settings(as_counted := fitter.apply_safety_limits(counted))
    if fitter.can_confirm({}):
        fitter.fit.log_losses["counted"] = objective.predict(fitter.model).compute_log_loss()
    for name, start in fitter.iterate_variants(counted):
        if fitter.can_confirm(tuned := _tune_settings(fitter, subsample, start)):
            if fitter.can_confirm({}):
                fitter.adopt_variant(objective, name, tuned)
            else:
                fitter.adopt_settings(tuned)
    fitter.select_better_model(objective)
    if fitter.fit.settings not in ({}, as_counted):
        fitter.fit.notes.append("The written rates are the tuned ones, so they differ from the counts.")
    if fitter.compute_log_odds_deficit(fitter.model) >= CONFIRMATION_MARGIN:
        raise InputError(
            f"{fitter.key} could never be confirmed with the measured rates; lower confirm_threshold"
        )
    fitter.evaluate_model(objective, "time")


def _tune_settings(fitter: DetectorFitter, objective: Objective, start: SettingValues) -> SettingValues:
    ranges = fitter.get_parameter_ranges(fitter.initial_model.apply_settings(start))
    return fitter.fit_parameters(
        objective,
        ranges,
        replays=_OPTIMIZER_STEPS * (len(ranges) + 1) + 1,
        constraint_violation=fitter.compute_log_odds_deficit,
        settings=lambda numbers: fitter.apply_safety_limits(start | numbers),
    )


def _make_objective(fitter: DetectorFitter) -> Objective:
    """Query every id on evenly spaced frames. Each `sample_duration` of one id is an independent sample."""
    runs = fitter.runs
    stride = math.ceil(sum(len(run.events) for run in runs) * len(fitter.names) / MAX_SAMPLES)
    episodes, labels, groups, fall_count = [], [], [], 0
    for run_index, run in enumerate(runs):
        sampled_indices = range(min(stride, len(run.events)) // 2, len(run.events), stride)
        times = np.array([run.events[index].time for index in sampled_indices])
        true = np.array([counting.evaluate_truth(run, name, times) for name in fitter.names]).T
        period = ((times - times.min()) // fitter.sample_duration).astype(int) * len(runs) + run_index
        episodes.append(Episode(run.events, dict.fromkeys(sampled_indices, fitter.names)))
        labels.append(true.ravel())
        groups.append((period[:, None] * len(fitter.names) + np.arange(len(fitter.names))).ravel())
        fall_count += int((true[:-1] & ~true[1:]).sum())
    distinct, group = np.unique(np.concatenate(groups), return_inverse=True)
    # Only the measured rates have to reach a strict threshold.
    default_threshold = {
        f"{fitter.key}.confirm_threshold": min(fitter.initial_model.belief.confirm_threshold, 0.95)
    }
    return Objective(
        episodes,
        np.concatenate(labels),
        group,
        _SAMPLES_PER_TRANSITION * fall_count + len(distinct),
        fixed=default_threshold,
    )


def _validate_contrast(name: str, true: RateCount, false: RateCount, *, scored: bool) -> None:
    rates_overlap = (
        false.trials >= MIN_EVENT_COUNT and true.compute_interval()[0] <= false.events / false.trials
    )
    if not true.events or (rates_overlap and not scored):
        raise InputError(
            f"{name} cannot tell true from false: it hit on {true.events:,} of {true.trials:,} true "
            f"looks and {false.events:,} of {false.trials:,} false ones; check the truth's times and ids"
        )
