"""The `landmark` kind: is id N still at its position on the map?

This is a persistence filter (Rosen, Mason and Leonard, ICRA 2016) with an exponential survival time. For
each landmark, with its probability p and its odds o = p / (1 - p):

    predict   p <- floor + (p - floor) exp(-dt / memory), but not below one half
    update    o <- o P(outcome | present) / P(outcome | absent), from `sensor` and `association`
    decide    confirm on p; release on p, if the hits and the misses with a line of sight agree

Prediction is lazy, so the cost of a frame depends only on the landmarks in view.
"""

import math
from collections.abc import Container, Iterable, Mapping

import numpy as np

from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.detector.confirmability import (
    validate_confirmable,
)
from bayes_belief.filters.landmark.association import NO_ASSOCIATION, Association, MapAssociation
from bayes_belief.filters.landmark.line_of_sight import LineOfSightModel
from bayes_belief.filters.landmark.schedule import DecaySchedule
from bayes_belief.filters.landmark.sensor import DetectionLikelihood, LandmarkSensorModel
from bayes_belief.filters.landmark.state import (
    Entry,
    SavedLandmarks,
    decode_detection,
    decode_visibility,
    encode_details,
)
from bayes_belief.filters.landmark.survey import Survey, list_locations
from bayes_belief.filters.landmark.validation import compute_max_landmark_probability, validate_map
from bayes_belief.filters.tracked import TrackedBelief
from bayes_belief.settings.landmark import LandmarkConfig, LandmarkSourceConfig
from bayes_belief.tracking.pose_tracker import TrackedDetection
from bayes_belief.types import (
    DetectionFrame,
    FilterResult,
    Location,
    Observation,
    SurveyEntry,
    TrackState,
    Update,
)


class LandmarkBelief(TrackedBelief[LandmarkConfig, LandmarkSourceConfig]):
    """One belief for each mapped landmark, which all of the sources update."""

    def __init__(self, config: LandmarkConfig, sources: Mapping[str, LandmarkSourceConfig]) -> None:
        super().__init__(config, sources)
        validate_map(config, sources)
        # Beside a source with a `view`, one with none gives hits alone: it may not be on the robot.
        self.needs_robot_pose = bool(config.x) and not any(source.view for source in sources.values())
        self._indices_by_id = {name: index for index, name in enumerate(config.ids)}
        self._saved = SavedLandmarks({}, config.key)
        self._update_times: list[float]
        self.reset_state()
        self.configure(config, sources)

    def configure(self, config: LandmarkConfig, sources: Mapping[str, LandmarkSourceConfig]) -> None:
        validate_confirmable(
            config,
            sources,
            lambda name, frame_period: compute_max_landmark_probability(config, sources[name], frame_period),
        )
        odds = [self._predict_odds(index) for index in range(len(config.ids))]
        super().configure(config, sources)
        if self._time is None and not self._is_restored:
            self.reset_state()  # before any evidence, a new prior is the belief itself
        else:
            self._set_odds(odds)
        for name, source in sources.items():
            if name not in self._sensors:
                self._sensors[name] = self._make_sensor(source)
                self._associations[name] = MapAssociation(config, self._indices_by_id)
            self._sensors[name].configure(source)

    def reset_state(self) -> None:
        config, indices_by_id = self.config, self._indices_by_id
        self._line_of_sight, self._survey = LineOfSightModel(), Survey(indices_by_id)
        self._sensors = {name: self._make_sensor(source) for name, source in self.sources.items()}
        self._associations = {name: MapAssociation(config, indices_by_id) for name in self.sources}
        self._time: float | None = None
        self._is_restored = False
        self._priors = config.prior if isinstance(config.prior, tuple) else (config.prior,) * len(config.ids)
        self._set_odds(list(map(to_odds, self._priors)))
        self._direct_odds = [min(odds, self._confirm_odds) for odds in self._odds]

    def _make_sensor(self, source: LandmarkSourceConfig) -> LandmarkSensorModel:
        return LandmarkSensorModel(
            self.config,
            source,
            self._indices_by_id,
            self._line_of_sight,
            estimates_view=self.needs_robot_pose,
        )

    def can_confirm(self, source: str, frame_period: float) -> bool:
        return (
            compute_max_landmark_probability(self.config, self.sources[source], frame_period)
            >= self.config.confirm_threshold
        )

    def update_tracks(
        self, source: str, timestamp: float, observation: Observation
    ) -> tuple[Observation, list[TrackedDetection]]:
        frame, tracked = super().update_tracks(source, timestamp, observation)
        if tracked and self.config.x and isinstance(frame, DetectionFrame):
            tracks = [detection.track for detection in tracked]
            states = [TrackState(track.track_id, track.pose[:3]) if track else None for track in tracks]
            frame.tracks = states
        return frame, tracked

    def update(self, source: str, timestamp: float, observation: Observation) -> FilterResult:
        assert isinstance(observation, DetectionFrame)
        if self._time is None:
            self._update_times = [timestamp] * len(self._update_times)
        self._time = timestamp if self._time is None else max(timestamp, self._time)
        sensor, association = self._sensors[source], self._associations[source]
        frame, hits, associated = observation, observation.hits, NO_ASSOCIATION
        if association.missing_input or (frame.detections.poses and self.config.x):
            associated = association.associate(timestamp, frame, sensor.map.nearby)
            hits = associated.hits
            self._record_positions(timestamp, associated)
            if warning := association.warning:
                self.log.warn_once(warning, f"{source}: {warning}")
        if hits:
            self._survey.add_hits(timestamp, hits, associated.positions)
        likelihoods = sensor.compute_likelihoods(
            timestamp, frame, hits, self._odds, count_misses=not association.consistency.is_lost
        )
        updates = self._update_landmarks(source, timestamp, likelihoods, associated.log_ratios, frame.hits)
        return FilterResult(updates, associated.off_map, associated.unchecked)

    def _record_positions(self, timestamp: float, associated: Association) -> None:
        for index, normal in associated.normals.items():
            self._line_of_sight.landmarks[index].add_normal(normal)
        for name, position in associated.displaced.items():
            self._survey.add_displaced(timestamp, name, position)

    def _update_landmarks(
        self,
        source: str,
        timestamp: float,
        likelihoods: dict[int, DetectionLikelihood],
        log_ratios: Mapping[int, float],
        detected_ids: Container[str],
    ) -> list[Update]:
        """Update the landmarks that were observed, were detected elsewhere, or are due to be reported."""
        assert self._time is not None
        now, ids, confirmed, direct_odds = self._time, self.config.ids, self.confirmed, self._direct_odds
        min_odds, max_odds = self._min_odds, 1 / self._min_odds
        release_odds, confirm_odds = self._release_odds, self._confirm_odds
        updates = []
        indices: Iterable[int] = likelihoods
        if (due_indices := self._schedule.pop_due(now)) or log_ratios:
            indices = {*due_indices, *likelihoods, *log_ratios}
        for index in sorted(indices):
            # Predict.
            odds = prior_odds = self._predict_odds(index)

            # Update. `direct_odds` is the same filter on hits and `can_release` misses, up to `confirm_odds`.
            hit, if_true, if_false, can_release = likelihoods.get(index) or (False, 1.0, 1.0, False)
            direct = direct_odds[index] * if_true / if_false if can_release else direct_odds[index]
            if index in log_ratios:
                if_true *= math.exp(log_ratios[index])
            odds *= if_true / if_false
            odds = max_odds if odds > max_odds else min_odds if odds < min_odds else odds
            direct = direct if direct > odds else odds  # the misses that end a pass are not carried over
            direct_odds[index] = direct = confirm_odds if direct > confirm_odds else direct
            if index in likelihoods or index in log_ratios:
                self._odds[index], self._update_times[index] = odds, now

            # Decide. A release takes at least as many misses as one from `confirm_threshold` would.
            name, decision = ids[index], ""
            if name not in confirmed:
                if odds > confirm_odds * (1 - 1e-9) and (
                    decision := self.apply_thresholds(name, odds / (1 + odds), source, timestamp)
                ):
                    direct_odds[index] = confirm_odds
            elif direct < release_odds * (1 + 1e-9) or confirmed[name]:
                decision = self.apply_thresholds(
                    name, 1 - 1 / (1 + max(odds, direct)), source, timestamp, hit=hit
                )

            if decision or self.details:
                if name in detected_ids:
                    outcome = "hit" if hit else "elsewhere"
                else:
                    outcome = "miss" if index in likelihoods else "unseen"
                probability, prior = odds / (1 + odds), prior_odds / (1 + prior_odds)
                updates.append(
                    self.make_update(
                        timestamp, name, probability, decision, source, outcome, prior, if_true, if_false
                    )
                )
                if self.details:
                    self._schedule.reschedule(index, probability, now, self.config.memory)
        return updates

    def get_probability(self, hypothesis: str) -> float:
        if hypothesis not in self._indices_by_id:
            return self.config.floor
        odds = self._predict_odds(self._indices_by_id[hypothesis])
        return odds / (1 + odds)

    def get_top_hypotheses(self, limit: int) -> list[tuple[str, float]]:
        config, odds = self.config, np.array(self._odds)
        probability = odds / (1 + odds)
        if self._time is not None:
            decay = -np.expm1((np.array(self._update_times) - self._time) / config.memory)
            probability = np.maximum(
                probability - (probability - config.floor) * decay, np.minimum(probability, 0.5)
            )
        return list(zip(config.ids, probability.tolist(), strict=True))

    def get_survey(self) -> list[SurveyEntry]:
        survey, floor = self._survey, self.config.floor
        entries = [
            survey.make_entry(name, probability, max(prior, floor), is_confirmed=name in self.confirmed)
            for (name, probability), prior in zip(self.get_top_hypotheses(0), self._priors, strict=True)
        ]
        return entries + survey.list_unmapped()

    def get_locations(self) -> list[Location]:
        tracks, config = super().get_locations(), self.config
        return (
            list_locations(self.get_survey(), list(zip(config.x, config.y, strict=True)), tracks)
            if config.x
            else tracks
        )

    def get_warnings(self) -> list[str]:
        warnings = [
            f"{name}: {association.warning}"
            for name, association in self._associations.items()
            if association.warning
        ]
        return warnings + super().get_warnings()

    def save_state(self) -> object:
        """Return each landmark's belief, last detection and visibility. Estimated rates are not stored."""
        entries = {}
        for index, (name, probability) in enumerate(self.get_top_hypotheses(0)):
            map_position = self._get_map_position(index)
            entries[name] = Entry(
                probability=probability, confirmed=name in self.confirmed, place=map_position
            )
            entries[name] |= encode_details(
                self._survey.mapped.get(name), self._line_of_sight.landmarks.get(index)
            )
        return self._saved.make_state(entries, self._survey.unmapped)

    def restore_state(self, state: object) -> None:
        """Load saved beliefs. A landmark that is new to the map, or has moved on it, keeps its prior."""
        self._saved = SavedLandmarks(state, self.config.key)
        self.reset_state()
        odds = self._odds
        self.confirmed.clear()
        for name, index in self._indices_by_id.items():
            if entry := self._saved.pop_entry(name, self._get_map_position(index)):
                odds[index] = to_odds(entry["probability"])
                if "sectors" in entry and self.config.x:
                    position = complex(*self._get_map_position(index))
                    self._line_of_sight.restore_landmark(index, position, decode_visibility(entry))
                if last_detection := decode_detection(entry):
                    self._survey.mapped[name] = last_detection
                if entry["confirmed"]:
                    self.confirmed[name] = None
        self._set_odds(odds)
        self._direct_odds = [self._confirm_odds] * len(odds)
        self._survey.unmapped = {
            name: last for name, last in self._saved.unmapped.items() if name not in self._indices_by_id
        }
        self._is_restored = True

    def _predict_odds(self, index: int) -> float:
        """Return a landmark's odds as of the latest frame."""
        odds, config = self._odds[index], self.config
        if self._time is None or odds <= 1:
            return odds
        retention = math.exp((self._update_times[index] - self._time) / config.memory)
        transition = (1 - retention) * (1 + odds)
        odds = (retention * odds + transition * config.floor) / (retention + transition * (1 - config.floor))
        return odds if odds > 1 else 1.0

    def _set_odds(self, odds: list[float]) -> None:
        """Set every landmark's current odds. The next frame reports and decides on all of them."""
        self._min_odds = min_odds = to_odds(self.config.floor)
        self._confirm_odds = to_odds(self.config.confirm_threshold)
        self._release_odds = to_odds(self.config.release_threshold)
        self._odds = [min(max(value, min_odds), 1 / min_odds) for value in odds]  # as of `_update_times`
        self._update_times = [self._time or 0.0] * len(odds)
        self._schedule = DecaySchedule(len(odds))

    def _get_map_position(self, index: int) -> list[float]:
        return [self.config.x[index], self.config.y[index]] if self.config.x else []
