"""The counts and the safety limits for calibrating a belief whose sources are marker detectors."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayes_belief.calibration.detector import counting
from bayes_belief.calibration.detector.counting import CameraRecording, DetectionTable, TruthStatistics
from bayes_belief.calibration.fitter import Fitter, Objective, ParameterRange, SettingValues
from bayes_belief.calibration.model import BeliefModel
from bayes_belief.calibration.result import (
    MIN_EVENT_COUNT,
    BoolArray,
    CalibrationResult,
    LabelledValues,
    RateCount,
    round_significant,
)
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.calibration.scores import fit_score_model
from bayes_belief.errors import InputError, listing
from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.belief import Belief
from bayes_belief.messages.detections import apply_score_limits, get_best_scores
from bayes_belief.settings.common import Config
from bayes_belief.truth import IntervalTruth
from bayes_belief.types import DetectionFrame

ONLINE_ESTIMATION_VERDICT = (
    "With no truth, the given settings are kept: the node learns the rates as it runs."
)
CONFIRMATION_MARGIN = 0.5  # log-odds by which consecutive hits must be able to exceed `confirm_threshold`
NO_SCORE_LIMITS = {"min_score": None, "max_score": None}
MAX_SINGLE_HIT_FRACTION = 0.8  # of the odds of `confirm_threshold`, which a single hit may reach


class DetectorFitter(Fitter, ABC):
    """The steps that markers and landmarks share."""

    state_labels: tuple[str, str]  # for true and for false
    restartable = True  # whether a belief that starts in the middle of a run converges quickly
    sample_duration = 60.0  # seconds after which the errors of one id's belief are independent
    optional_groups: tuple[str, ...] = ()  # the groups of settings that the counted model omits

    def __init__(
        self, filter: type[Belief[Any, Any]], config: Config, belief: str, runs: Sequence[RecordedRun]
    ) -> None:
        super().__init__(filter, config, belief, _apply_score_limits)
        self.key = f"beliefs.{belief}"
        self.runs = [run for run in runs if len(run.events) > 1]
        self.recordings = {
            name: recordings
            for name in self.model.sources
            if (recordings := counting.list_recordings(runs, name))
        }
        if not self.recordings:
            raise InputError(f"the bags hold no frames for {self.key}; check its sources' topics")
        self.frame_periods = {
            name: float(np.median([recording.frame_period for recording in recordings]))
            for name, recordings in self.recordings.items()
        }
        for run in self.runs:
            counting.validate_truth(run)
        self.hit_counts = Counter(counting.list_detected_ids(runs))
        self.names = self.list_hypotheses()
        if not self.hit_counts.keys() & self.names:
            detected_ids = listing(self.hit_counts, 8) or "none at all"
            raise InputError(f"the bags hold no detection of an id of {self.key}; they have {detected_ids}")
        if unlabelled_ids := self.hit_counts.keys() - self.names:
            self.fit.notes.append(f"Seen, but left out as unlabelled: {listing(sorted(unlabelled_ids), 12)}.")
        self.counted: dict[
            str, tuple[RateCount, RateCount]
        ] = {}  # each source's hits when true, and when false

    @property
    def all_recordings(self) -> list[CameraRecording]:
        return [recording for recordings in self.recordings.values() for recording in recordings]

    @abstractmethod
    def fit_with_truth(self) -> None:
        """Fit the settings to the ground truth, or raise InputError."""

    @abstractmethod
    def fit_without_truth(self) -> None:
        """Fit the settings that the detections alone determine, or raise InputError."""

    @abstractmethod
    def estimate_prior_and_memory(self, statistics: TruthStatistics) -> tuple[float, float]:
        """Return the prior and the memory at which the belief changes as often as the truth did."""

    @abstractmethod
    def compute_max_probability(self, model: BeliefModel, source: str, frame_period: float) -> float:
        """Return the probability that a hit every `frame_period` seconds gives an improbable id."""

    @abstractmethod
    def get_resting_probability(self, model: BeliefModel) -> float:
        """Return the highest probability from which one hit must not confirm."""

    def list_hypotheses(self) -> list[str]:
        """Return the declared ids, then those in the ground truth or, without it, those detected."""
        truths = [run.truth for run in self.runs if isinstance(run.truth, IntervalTruth)]
        declared, labelled_ids = self.model.belief.ids, [name for truth in truths for name in truth.intervals]
        if labelled_ids and (unlabelled_ids := [name for name in declared if name not in labelled_ids]):
            self.fit.notes.append(
                f"Not in the truth, so taken as always false: {listing(unlabelled_ids, 12)}."
            )
        return list(dict.fromkeys([*declared, *(labelled_ids or self.hit_counts)]))

    def make_frame_selector(self, source: str, recording: CameraRecording) -> Callable[[int], BoolArray]:
        """Return a function from the index of an id to the frames on which it could be detected."""
        rows = recording.is_frame_start
        return lambda _: rows

    def filter_frame(self, frame: DetectionFrame) -> DetectionFrame:
        """Return `frame` with only the hits that count towards the detector's rates."""
        return frame

    def get_parameter_ranges(self, model: BeliefModel) -> dict[str, ParameterRange]:
        """Return the settings that may be tuned, centred on their values in `model`."""
        ranges = {f"{self.key}.memory": ParameterRange(model.belief.memory, 0.1, 1e7, 1.0)}
        if not isinstance(model.belief.prior, tuple):
            ranges[f"{self.key}.prior"] = ParameterRange(model.belief.prior, 1e-4, 0.9999)
        for source in (model.sources[name] for name in self.frame_periods):
            ranges[f"{source.key}.detection_rate"] = ParameterRange(source.rates[0], 1e-3, 0.999)
            ranges[f"{source.key}.false_alarm_rate"] = ParameterRange(source.rates[1], 1e-7, 0.98)
            seconds = max(source.correlation_time, self.frame_periods[source.name] / 3)
            ranges[f"{source.key}.correlation_time"] = ParameterRange(seconds, 1e-3, 60)
        return ranges

    def iterate_variants(self, counted: SettingValues) -> Iterator[tuple[str, SettingValues]]:
        """Yield each model to tune, by name, with the settings to start from."""
        yield "tuned", counted

    def adopt_variant(self, objective: Objective, name: str, settings: SettingValues) -> None:
        """Adopt a tuned model if it is better than the current one."""
        self.adopt_if_better(objective, name, settings)

    def run(self) -> CalibrationResult:
        """Fit the belief's model, or raise InputError if the data cannot distinguish true from false."""
        if self.runs[0].truth:
            self.fit_with_truth()
        else:
            self.fit_without_truth()
        for name in sorted(self.model.sources.keys() - self.frame_periods.keys()):
            self.fit.notes.append(f"{name} had nothing in view in these bags, so its settings are unchanged.")
        return self.fit

    def make_detection_tables(
        self, model: BeliefModel, get_truth: Callable[[CameraRecording, str], BoolArray]
    ) -> dict[str, DetectionTable]:
        """Return the observations of each source that had any, under the score limits of `model`."""
        tables = {}
        for name, recordings in self.recordings.items():
            frames = (
                [
                    self.filter_frame(_apply_score_limits(model.sources[name], frame))
                    for frame in recording.frames
                ]
                for recording in recordings
            )
            tables[name] = DetectionTable.concatenate(
                counting.make_detection_table(
                    filtered_frames,
                    self.names,
                    self.make_frame_selector(name, recording),
                    partial(get_truth, recording),
                )
                for recording, filtered_frames in zip(recordings, frames, strict=True)
            )
        self.frame_periods = {
            name: frame_period for name, frame_period in self.frame_periods.items() if len(tables[name].hit)
        }
        if not self.frame_periods:
            raise InputError(
                f"no id of {self.key} was ever in view; check x, y and view, and that the pose is in the bags"
            )
        return {name: tables[name] for name in self.frame_periods}

    def count_rates(self, name: str, table: DetectionTable) -> SettingValues:
        """Count a source's hits, and return the rates and the correlation time that they show."""
        true, false = self.counted[name] = (
            table.count_hits(f"{name}: hits when {self.state_labels[0]}", table.true),
            table.count_hits(f"{name}: hits when {self.state_labels[1]}", ~table.true),
        )
        self.fit.counts += [count for count in (true, false) if count.trials]
        repeats = max(
            true, false, key=lambda count: min(count.events, count.trials - count.events)
        ).trials_per_sample
        seconds = self.frame_periods[name] / -math.log(max((repeats - 1) / (repeats + 1), 1e-3))
        rates = {"detection_rate": true.rate, "correlation_time": seconds}
        rates |= {"false_alarm_rate": false.rate} if false.trials >= MIN_EVENT_COUNT else {}
        return {f"sources.{name}.{key}": round_significant(value) for key, value in rates.items()}

    def fit_scores(self, name: str, table: DetectionTable) -> SettingValues:
        """Return a score model that replaces the score limits of source `name`, if its hits suffice."""
        if not (scored := ~np.isnan(table.score)).any():
            return {}
        hits = self.fit.scores[name] = LabelledValues(table.score[scored], table.true[scored])
        if score_model := fit_score_model(hits):
            side = "Higher" if score_model.log_ratios[-1] > score_model.log_ratios[0] else "Lower"
            self.fit.notes.append(f"{side} scores of {name} are better.")
            values = {
                f"score_model.{key}": value for key, value in vars(score_model).items()
            } | NO_SCORE_LIMITS
            return {f"sources.{name}.{key}": value for key, value in values.items()}
        true, false = int(hits.labels.sum()), int((~hits.labels).sum())
        reason = "are too thin for a score model" if min(true, false) < MIN_EVENT_COUNT else "score alike"
        self.fit.notes.append(f"The {true:,} true and {false:,} false hits of {name} {reason}.")
        return {}

    def apply_safety_limits(self, values: SettingValues) -> SettingValues:
        """Use the conservative end of the interval of a small count, and let no single hit confirm."""
        model, values = self.initial_model.apply_settings(values), dict(values)
        max_ratio = (
            MAX_SINGLE_HIT_FRACTION
            * to_odds(model.belief.confirm_threshold)
            / to_odds(self.get_resting_probability(model))
        )
        for name, (true, false) in self.counted.items():
            source = model.sources[name]
            d, f = source.rates
            d = min(d, true.compute_interval()[0]) if true.has_few_events and true.events else d
            f = (
                max(f, false.compute_interval()[1])
                if false.has_few_events and false.trials >= MIN_EVENT_COUNT
                else f
            )
            if getattr(source, "vote", ())[:1] <= (1,):  # a vote takes several frames anyway
                f = max(f, d / max_ratio)
                if source.score_model:
                    max_log_ratio = round(max(math.log(max_ratio * f / d), 0.0), 2)
                    ratios = tuple(min(ratio, max_log_ratio) for ratio in source.score_model.log_ratios)
                    values[f"{source.key}.score_model.log_ratios"] = ratios
            values[f"{source.key}.detection_rate"] = round_significant(d)
            values[f"{source.key}.false_alarm_rate"] = round_significant(min(f, 0.97 * d))
        return values

    def compute_log_odds_deficit(self, model: BeliefModel) -> float:
        """Return the log-odds that the best source lacks to confirm an id, at its frame rate."""
        probabilities = [
            self.compute_max_probability(model, name, frame_period)
            for name, frame_period in self.frame_periods.items()
        ]
        max_probability = min(max(1e-12, *probabilities), 1 - 1e-12)
        return (
            math.log(to_odds(model.belief.confirm_threshold) / to_odds(max_probability)) + CONFIRMATION_MARGIN
        )

    def can_confirm(self, settings: SettingValues) -> bool:
        return self.compute_log_odds_deficit(self.model.apply_settings(settings)) < 0.9 * CONFIRMATION_MARGIN

    def make_ambiguity_error(self, reason: str) -> InputError:
        return InputError(f"cannot tell true from false for {self.key} without truth: {reason}; pass --truth")

    @property
    def lenient_thresholds(self) -> SettingValues:
        """Thresholds under which the filter accepts nearly any trial settings."""
        floor = self.model.belief.floor
        return {f"{self.key}.confirm_threshold": 0.5, f"{self.key}.release_threshold": max(0.2, floor)}

    def get_loss_tolerance(self) -> float:
        """Return the fraction of the fitted model's log-loss by which the initial model must beat it."""
        return 0.0

    def select_better_model(self, objective: Objective) -> tuple[float, float]:
        """Revert to the initial model if it predicts as well and can confirm. Return both log-losses."""
        initial_loss, fitted_loss = (
            objective.predict(model).compute_log_loss() for model in (self.initial_model, self.model)
        )
        if (
            initial_loss <= fitted_loss * (1 - self.get_loss_tolerance())
            and self.compute_log_odds_deficit(self.initial_model) < CONFIRMATION_MARGIN
        ):
            self.model, self.fit.settings = self.initial_model, {}
        return initial_loss, fitted_loss


def _apply_score_limits(source: Any, frame: DetectionFrame) -> DetectionFrame:
    """Return a recorded frame without the detections outside the score limits of `source`."""
    if not frame.detections.scores or (source.min_score is None and source.max_score is None):
        return frame
    detections = apply_score_limits(source, frame.detections)
    return replace(frame, hits=get_best_scores(source, detections), detections=detections)
