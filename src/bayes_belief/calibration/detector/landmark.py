"""What calibration may fit for a `landmark` belief."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayes_belief.calibration.detector.counting import CameraRecording, TruthStatistics
from bayes_belief.calibration.detector.fitter import ONLINE_ESTIMATION_VERDICT, DetectorFitter
from bayes_belief.calibration.detector.with_truth import fit_to_truth
from bayes_belief.calibration.fitter import Objective, ParameterRange, SettingValues
from bayes_belief.calibration.model import BeliefModel
from bayes_belief.calibration.result import MIN_EVENT_COUNT, BoolArray, CalibrationResult, RateCount
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.filters.detector.positions import project_detections
from bayes_belief.filters.landmark.belief import LandmarkBelief
from bayes_belief.filters.landmark.line_of_sight import LineOfSightModel
from bayes_belief.filters.landmark.sensor import LandmarkSensorModel
from bayes_belief.filters.landmark.validation import compute_recovery_probability
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import in_view, range_and_bearing
from bayes_belief.settings.common import Config
from bayes_belief.settings.view import ViewConfig
from bayes_belief.types import DetectionFrame

_UNKNOWN_POSE = RobotPose(math.inf, 0.0, 0.0)  # from which nothing is in view
_LOSS_TOLERANCE = 0.02  # the relative difference within which two log-losses are a tie


class LandmarkFitter(DetectorFitter):
    state_labels = "in place", "gone"
    restartable = False
    sample_duration = math.inf  # an error lasts until the robot returns

    def list_hypotheses(self) -> list[str]:
        return super().list_hypotheses()[: len(self.model.belief.ids)]

    def make_frame_selector(self, source: str, recording: CameraRecording) -> Callable[[int], BoolArray]:
        belief, view, rows = self.model.belief, self.model.sources[source].view, recording.is_frame_start
        if belief.x and not any(config.view for config in self.model.sources.values()):
            view = self._estimate_view(source, recording)
        if not view:
            return lambda _: rows & (not belief.x)
        path = RobotPose._make(np.array([frame.robot or _UNKNOWN_POSE for frame in recording.frames]).T)
        return lambda index: (
            rows & in_view(view, *range_and_bearing(view, path, belief.x[index], belief.y[index]))
        )

    def filter_frame(self, frame: DetectionFrame) -> DetectionFrame:
        """Remove the hits whose detections are away from their map positions."""
        map_positions = self._map_positions
        if not (detections := project_detections(frame, map_positions)):
            return frame
        matching_ids = {
            detection.name
            for detection in detections
            if detection.compute_residual(map_positions[detection.name]) <= 1
        }
        return replace(
            frame, hits={name: score for name, score in frame.hits.items() if name in matching_ids}
        )

    @cached_property
    def _map_positions(self) -> dict[str, complex]:
        belief = self.model.belief
        return dict(zip(belief.ids, map(complex, belief.x, belief.y), strict=False))

    def _estimate_view(self, source: str, recording: CameraRecording) -> ViewConfig | None:
        """Return the field of view that the node would have estimated by the end of `recording`."""
        belief = self.model.belief
        indices_by_id, odds = {name: index for index, name in enumerate(belief.ids)}, [1.0] * len(belief.ids)
        sensor = LandmarkSensorModel(
            belief, self.model.sources[source], indices_by_id, LineOfSightModel(), estimates_view=True
        )
        for frame in recording.frames:
            sensor.compute_likelihoods(0.0, replace(frame, sensor=None), frame.hits, odds, count_misses=False)
        return sensor.view

    def estimate_prior_and_memory(self, statistics: TruthStatistics) -> tuple[float, float]:
        present = RateCount(
            "landmarks in place at the start", statistics.initially_true_count, statistics.sequence_count
        )
        removals = RateCount(
            "removals, a second",
            statistics.fall_count,
            max(round(statistics.true_seconds), statistics.fall_count),
        )
        self.fit.counts += [present, removals]
        return present.rate, 1 / removals.rate

    def get_parameter_ranges(self, model: BeliefModel) -> dict[str, ParameterRange]:
        ranges = super().get_parameter_ranges(model)
        for source in (model.sources[name] for name in self.frame_periods):
            if view := source.view:
                unit_falloff = 1 / (view.far - view.near)
                ranges[f"{source.key}.view.falloff"] = ParameterRange(
                    view.falloff or unit_falloff, unit_falloff / 100, min(10 * unit_falloff, 100)
                )
                ranges[f"{source.key}.view.trust"] = ParameterRange(0.5, 0.1, 1e3, 1.0)
        return ranges

    def iterate_variants(self, counted: SettingValues) -> Iterator[tuple[str, SettingValues]]:
        """Also yield a variant for an open site, on which every landmark in view is visible.

        It starts from the best model so far, which is nearer to its optimum than the counted one.
        """
        yield "tuned", counted
        sources = [self.model.sources[name] for name in self.frame_periods]
        if self.model.belief.x and any(source.occlusion for source in sources):
            yield (
                "tuned, with no occlusion",
                (self.fit.settings or counted) | {f"{source.key}.occlusion": False for source in sources},
            )

    def adopt_variant(self, objective: Objective, name: str, settings: SettingValues) -> None:
        """Adopt a tuned model for any gain in log-loss, because the counted rates are biased.

        They include the misses of hidden landmarks and of blind spots, which the filter discounts again.
        """
        current_loss, loss = (
            objective.predict(model).compute_log_loss()
            for model in (self.model, self.model.apply_settings(settings))
        )
        self.fit.log_losses[name] = loss
        if loss < current_loss:
            self.adopt_settings(settings)

    def get_loss_tolerance(self) -> float:
        """Prefer measured rates in a tie with the defaults, which are estimated again after every start."""
        sources = [self.initial_model.sources[name] for name in self.frame_periods]
        return 0.0 if any("detection_rate" in source.given for source in sources) else _LOSS_TOLERANCE

    def compute_max_probability(self, model: BeliefModel, source: str, frame_period: float) -> float:
        return compute_recovery_probability(model.belief, model.sources[source], frame_period)

    def get_resting_probability(self, model: BeliefModel) -> float:
        return float(model.belief.release_threshold)

    def fit_with_truth(self) -> None:
        fit_to_truth(self)

    def fit_without_truth(self) -> None:
        """Check the map against the hits. Count the rates only of a fixed sensor, which estimates none."""
        self.fit.verdict = ONLINE_ESTIMATION_VERDICT
        measured: SettingValues = {}
        for name, table in self.make_detection_tables(
            self.initial_model, lambda recording, _: np.ones(len(recording.times), bool)
        ).items():
            if not self.initial_model.belief.x:
                measured |= self.count_rates(name, table)
                continue
            frames = [frame for recording in self.recordings[name] for frame in recording.frames]
            ids = set(self.names)
            hits = sum(len(ids.intersection(frame.hits)) for frame in frames)
            trial_count = len(frames) * len(ids)
            inside = table.count_hits(f"{name}: hits in view", table.true)
            outside = RateCount(f"{name}: hits elsewhere", hits - inside.events, trial_count - inside.trials)
            self.fit.counts += [inside, outside]
            if outside.trials >= MIN_EVENT_COUNT and inside.compute_interval()[0] < 3 * outside.rate:
                raise self.make_ambiguity_error(
                    f"{name} hits about as often away from the map positions; check x, y, view and pose"
                )
        if measured and self.can_confirm(measured := self.apply_safety_limits(measured)):
            self.adopt_settings(measured)
            self.fit.verdict = (
                "With no truth, the rates were counted as if every landmark had stayed in place."
            )


def fit_landmark(config: Config, belief: str, runs: Sequence[RecordedRun]) -> CalibrationResult:
    return LandmarkFitter(LandmarkBelief, config, belief, runs).run()
