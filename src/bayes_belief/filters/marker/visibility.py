"""Predicting which markers are in view, for a detector that misses them for seconds at a time.

    P(in view) = P(its range and bearing are in the field of view) P(it exists at that position)

`EkfSlam2D` gives the range and bearing, with their variances. The field of view is a sector that contains
99% of the hits. After s seconds in view with no hit, the odds that a marker exists are divided by
(1 + s / (30 mean dropout durations))^3: a power law, because dropout durations are heavy-tailed.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.detector.field_of_view import FieldOfViewEstimator
from bayes_belief.filters.detector.positions import project_detections, project_sensor
from bayes_belief.filters.marker.ekf_slam import EkfSlam2D
from bayes_belief.filters.marker.rates import DetectionRateEstimator
from bayes_belief.geometry.view import Floats
from bayes_belief.types import DetectionFrame

MAX_MARKERS = 48  # the EKF's cost is quadratic in it; the oldest is evicted, unconfirmed ones first
_UPDATE_PERIOD = 0.1  # seconds between two updates of one marker, whatever the frame rate
_CONFIRMED_ODDS = 200.0  # that a marker exists, just after a hit, if it was ever confirmed
_NEW_MARKER_ODDS = 20.0  # that a new marker exists, until clutter has been counted
_FIRST_HIT_ODDS = 0.2  # the maximum during its first hit, which must not be counted twice
_MIN_IN_VIEW_ON_HIT = 0.75  # the minimum probability of being in view, for an inlier detection
_TAIL_SCALE = 30.0  # mean dropout durations
_MIN_PROBABILITY = 5e-4  # that geometry predicts
_MAX_OUTLIERS = 3  # consecutive outliers after which a marker is reinitialised
_NEIGHBOUR_COUNT, _NEIGHBOUR_MEMORY = 3.0, 15.0  # markers expected near a newly discovered one; seconds
_MAX_NEIGHBOUR_PROBABILITY = 0.45  # for each id
_NEIGHBOUR_FLOOR = 0.1  # the fraction of that probability that never decays
_MIN_HALF_ANGLE, _MAX_NEAR = 0.5, 1.0  # radians and metres: the field of view assumed of any camera
_RANGE_MARGIN = 0.1  # metres by which the field of view extends beyond the hits, at least


def _compute_in_view_probabilities(
    estimator: FieldOfViewEstimator,
    distance: Floats,
    bearing: Floats,
    range_variance: Floats,
    bearing_variance: Floats,
) -> Floats:
    """Return the probability that each point is in the field of view, which extends beyond the hits."""
    view = estimator.view
    assert view
    half_angle = max(view.half_angle + abs(view.yaw) - 0.03, _MIN_HALF_ANGLE)
    near = min(0.8 * view.near - _RANGE_MARGIN, _MAX_NEAR)
    far = view.far * (1 + 0.5 / math.sqrt(len(estimator.samples))) + _RANGE_MARGIN
    radial = _compute_interval_probabilities(near, far, distance, 2 * range_variance + (0.09 * distance) ** 2)
    if half_angle > math.pi - 0.1:  # a disc
        return radial
    variance = 2 * bearing_variance + 0.02**2
    return radial * _compute_interval_probabilities(-half_angle, half_angle, bearing, variance)


def _compute_interval_probabilities(low: float, high: float, mean: Floats, variance: Floats) -> Floats:
    """Return P(low < x < high) for a logistic x, which is near a Gaussian but has heavier tails."""
    scale = 0.85 / np.sqrt(variance)
    return np.asarray((np.tanh((high - mean) * scale) - np.tanh((low - mean) * scale)) / 2)


@dataclass(slots=True)
class _MarkerState:
    index: int
    time: float  # of its latest detection
    repeat_count: int = 0  # inlier detections after the first
    was_confirmed: bool = False
    undetected_duration: float = 0.0  # seconds in view since the latest detection
    outlier_count: int = 0  # consecutive


class VisibilityPredictor:
    """Locates the markers that one sensor has detected. It starts from the latest hit of each id."""

    def __init__(self, estimator: DetectionRateEstimator) -> None:
        self._estimator, self._slam, self._field_of_view = estimator, EkfSlam2D(), FieldOfViewEstimator()
        self._markers: dict[str, _MarkerState] = {}
        self._odds: dict[str, float] = {}
        self._jump_count = 0
        self._real_count = _NEW_MARKER_ODDS  # first detections that were repeated
        self._clutter_count = 1.0  # first detections that were not
        latest_hits = sorted(estimator.latest_hits.items(), key=lambda item: item[1].time)[-MAX_MARKERS:]
        self._time = self._prediction_time = self._discovery_time = latest_hits[0][1].time
        for name, latest in latest_hits:
            self._update_slam(latest.time, latest.frame, {name})
            if name in self._markers:
                self._markers[name].was_confirmed = latest.is_real

    def predict_odds(
        self,
        timestamp: float,
        frame: DetectionFrame,
        confirmed_ids: Collection[str],
        declared_ids: Collection[str],
    ) -> dict[str, float]:
        """Apply a frame that has the sensor's pose, and return each id's odds of being in view."""
        markers, hits = self._markers, frame.hits
        due_ids = {
            name
            for name in hits
            if name not in markers or abs(timestamp - markers[name].time) >= _UPDATE_PERIOD
        }
        if self._odds and not due_ids and abs(timestamp - self._prediction_time) < _UPDATE_PERIOD:
            return self._odds
        self._update_slam(timestamp, frame, due_ids)
        dt, self._prediction_time = min(max(timestamp - self._prediction_time, 0.0), 1.0), timestamp
        if not markers:
            return {}
        polar_estimates = self._slam.compute_polar_estimates()
        in_view = _compute_in_view_probabilities(self._field_of_view, *polar_estimates).tolist()
        tail_duration = _TAIL_SCALE * self._estimator.mean_dropout_duration
        expected_clutter_count = sum(
            min(marker.undetected_duration / tail_duration, 1.0)
            for marker in markers.values()
            if not marker.repeat_count
        )
        new_marker_odds = min(
            self._real_count / (self._clutter_count + expected_clutter_count), _NEW_MARKER_ODDS
        )
        self._odds = odds = {}
        for name, marker in markers.items():
            marker.was_confirmed |= name in confirmed_ids
            probability = in_view[marker.index]
            marker.undetected_duration += probability * dt
            existence_odds = (
                _CONFIRMED_ODDS
                if marker.was_confirmed
                else new_marker_odds * 2 ** min(marker.repeat_count, 6)
            )
            existence_odds /= (1 + marker.undetected_duration / tail_duration) ** 3
            if name in hits and not marker.outlier_count:
                probability = max(probability, _MIN_IN_VIEW_ON_HIT)  # the hit may extend the field of view
                if not marker.was_confirmed:
                    existence_odds = min(existence_odds, _FIRST_HIT_ODDS * 8 ** min(marker.repeat_count, 6))
            odds[name] = to_odds(max(probability * existence_odds / (1 + existence_odds), _MIN_PROBABILITY))
        # A declared marker with no position yet is likeliest just after another one was discovered.
        unlocated_ids = [name for name in declared_ids if name not in markers and name not in hits]
        probability = min(_NEIGHBOUR_COUNT / (len(unlocated_ids) or 1), _MAX_NEIGHBOUR_PROBABILITY)
        probability *= _NEIGHBOUR_FLOOR + math.exp(-abs(timestamp - self._discovery_time) / _NEIGHBOUR_MEMORY)
        odds |= dict.fromkeys(unlocated_ids, to_odds(probability))
        return odds

    def _update_slam(self, timestamp: float, frame: DetectionFrame, names: Collection[str]) -> None:
        """Predict the EKF to `frame`, and correct it with the detections of `names`."""
        assert frame.sensor
        has_jumped, self._jump_count = frame.jump_count != self._jump_count, frame.jump_count
        dt, self._time = max(timestamp - self._time, 0.0), timestamp
        if not self._slam.predict(project_sensor(frame.sensor), dt, has_jumped=has_jumped):
            return  # the pose may be so large that the offsets have no precision
        offsets_by_id: dict[str, list[complex]] = {}
        for detection in project_detections(frame, names)[:MAX_MARKERS]:
            offsets_by_id.setdefault(detection.name, []).append(detection.compute_offset())
        for name, offsets in offsets_by_id.items():
            if name not in self._markers or not self._correct_marker(timestamp, name, offsets):
                self._initialize_marker(timestamp, name, offsets[0])

    def _correct_marker(self, timestamp: float, name: str, offsets: list[complex]) -> bool:
        """Apply the first of `offsets` that is an inlier. Return False to reinitialise the marker."""
        marker = self._markers[name]
        marker.time = timestamp
        for offset in offsets:
            if self._slam.correct(marker.index, offset):
                if not marker.repeat_count:
                    self._real_count, self._discovery_time = self._real_count + 1, timestamp
                marker.repeat_count = marker.repeat_count + 1
                marker.outlier_count = 0
                marker.undetected_duration = 0.0
                self._field_of_view.add_hit(name, offset)
                return True
        marker.outlier_count += 1
        return marker.outlier_count < min(marker.repeat_count + 1, _MAX_OUTLIERS)

    def _initialize_marker(self, timestamp: float, name: str, offset: complex) -> None:
        markers = self._markers
        replaced = markers.get(name)
        if not replaced and len(markers) >= MAX_MARKERS:
            replaced = markers.pop(
                min(markers, key=lambda other: (markers[other].was_confirmed, markers[other].time))
            )
        self._clutter_count += bool(replaced and not replaced.repeat_count)
        markers[name] = _MarkerState(replaced.index if replaced else len(markers), timestamp)
        self._slam.initialize_marker(markers[name].index, offset)
        if not self._field_of_view.view:
            self._field_of_view.add_hit(name, offset)
