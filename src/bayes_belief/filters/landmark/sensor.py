"""The sensor model of a landmark belief: the likelihoods of one frame's hits and misses.

An *observation* is one landmark on one frame, in view or detected. An independent observation is a hit with
probability f if the landmark is absent, and if it is present with probability

    d = f + (detection_rate - f) exp(-falloff r) factors        r: metres beyond `near`

An observation repeats the previous outcome with probability rho, as for a marker. `rates` and
`line_of_sight` estimate the factors, and the rates that the settings omit. A detector with a lower rate also
has longer runs of misses, so a default `correlation_time` grows as the estimated rate falls.

With a large rho, a run of misses has little weight and the hit that ends it has a lot, so isolated false
alarms would accumulate. That hit is therefore applied by the fraction 1 - rho, or by as much as one miss
cancels if that is more. The remainder is applied if the next observation is also a hit.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bayes_belief.filters.detector.field_of_view import FieldOfViewEstimator
from bayes_belief.filters.evidence import compute_repeat_probability, compute_score_log_ratio
from bayes_belief.filters.landmark.line_of_sight import LineOfSightModel, Viewpoint
from bayes_belief.filters.landmark.map_index import MapIndex
from bayes_belief.filters.landmark.rates import LandmarkRateEstimator
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.settings.landmark import LandmarkConfig, LandmarkSourceConfig
from bayes_belief.settings.view import ViewConfig
from bayes_belief.types import DetectionFrame

SAMPLE_PERIOD = 0.09  # seconds between the frames that update the estimates; those between add little
_CORRELATION_EXPONENT = 0.35  # of the estimated rate's fall, by which a default correlation grows
_MAX_FALSE_ALARM_PROBABILITY = 2e-6  # of a series of hits with no position that counts as real

#: Is a hit, P(outcome | present), P(outcome | absent), and may contribute to a release.
DetectionLikelihood = tuple[bool, float, float, bool]


class _FrameRates(NamedTuple):
    detection_rate: float
    false_alarm_rate: float
    min_repeat_rate: float = 0.0  # an estimate lowers the probability of a first hit, not of a repeated one
    correlation_exponent: float = 1.0
    quality: float = 1.0  # `detection_rate` as a fraction of the settings' rate


@dataclass(slots=True)
class _LastObservation:
    """A sensor's latest observation of one landmark."""

    time: float = -math.inf
    robot: RobotPose | None = None
    is_hit: bool = False
    applied_fraction: float = 1.0  # of the likelihood ratio, if it was a hit
    rate_factor: float = 1.0  # from blind spots and blur
    hit_frame_index: int = -1  # of its latest hit
    false_alarm_probability: float = 1.0  # that false alarms explain its latest series of hits


class LandmarkSensorModel:
    """One source of a landmark belief."""

    def __init__(
        self, config: LandmarkConfig, source: LandmarkSourceConfig, indices_by_id: dict[str, int],
        line_of_sight: LineOfSightModel, *, estimates_view: bool,
    ) -> None:  # fmt: skip
        self._config, self._indices_by_id, self._line_of_sight = config, indices_by_id, line_of_sight
        self.view: ViewConfig | None = source.view
        self._view_estimator = FieldOfViewEstimator() if estimates_view else None
        self._viewpoint: Viewpoint | None = None
        self._time, self._frame_index = -math.inf, 0  # of the latest frame
        self.map, self._rates = MapIndex(config), LandmarkRateEstimator(source)
        self._last_observations: dict[int, _LastObservation] = defaultdict(_LastObservation)
        self._sample_index = 0  # of the latest frame that updated the estimates
        self.configure(source)

    def configure(self, source: LandmarkSourceConfig) -> None:
        self._source = source
        self._rates.configure(source)
        self._falloff = source.view.falloff if source.view else 0.0
        self._frame_rates = _FrameRates(*source.rates)
        self._sample_time = -math.inf

    def compute_likelihoods(
        self, timestamp: float, frame: DetectionFrame, hits: dict[str, float | None], odds: list[float], *,
        count_misses: bool,
    ) -> dict[int, DetectionLikelihood]:  # fmt: skip
        """Return the likelihoods of `frame` by landmark. `hits` are those that do not contradict the map."""
        source, robot, indices_by_id = self._source, frame.robot, self._indices_by_id
        has_positions = bool(frame.sensor and frame.detections.poses)
        previous_time, self._time, self._frame_index = self._time, timestamp, self._frame_index + 1
        scores = {indices_by_id[name]: score for name, score in hits.items() if name in indices_by_id}
        real_hits = scores if has_positions else list(filter(self._rules_out_false_alarms, scores))
        if self._view_estimator and robot:
            for index in real_hits:
                self._view_estimator.add_hit(self._config.ids[index], self._compute_offset(robot, index))
            self.view = self._view_estimator.view
        view = self.view
        visible = self.map.find_visible(view, robot) if view and robot and count_misses else {}

        # Update the estimates, on a sample of the frames of a fast camera.
        estimator, sample_size = self._rates if view and source.correlation_time else None, 0
        if estimator and (abs(timestamp - self._sample_time) >= SAMPLE_PERIOD or not self._viewpoint):
            sample_size = self._frame_index - self._sample_index
            self._sample_time, self._sample_index = timestamp, self._frame_index
            if robot and count_misses:
                self._count_false_alarms(robot, () if has_positions else scores, visible)
            self._frame_rates = self._estimate_rates(timestamp, scores, frame.turn_rate)
            if robot and not (self._viewpoint and self._viewpoint.contains(robot)):
                self._viewpoint = Viewpoint(robot, timestamp)
        detection_rate, f, min_repeat_rate, correlation_exponent, quality = self._frame_rates
        line_of_sight, viewpoint = self._line_of_sight, self._viewpoint

        likelihoods, last_time, last_robot, rho = {}, math.nan, None, 0.0
        for index in visible | scores if self._config.x else range(len(indices_by_id)):
            hit, last, polar = index in scores, self._last_observations[index], visible.get(index)
            if last.time != last_time or last.robot is not last_robot:  # most share the previous frame
                last_time, last_robot = last.time, last.robot
                rho = compute_repeat_probability(source, timestamp - last_time, last_robot, robot)
                rho **= correlation_exponent

            # Find the detection rate of this landmark from this viewpoint.
            excess_rate, independence, can_release = detection_rate - f, 1 - rho, True
            if view and self._falloff:
                excess_rate *= math.exp(self._falloff * (view.near - (polar[0] if polar else view.far)))
            if estimator and view and viewpoint and polar:
                visibility = 1.0
                if hit:
                    if (sample_size or not last.is_hit) and index in real_hits:
                        line_of_sight.add_hit(index, timestamp, self.map, viewpoint)
                elif source.occlusion and not (last.is_hit and last_time == previous_time):
                    expected_hits = independence * excess_rate * last.rate_factor
                    visibility, can_release = line_of_sight.add_miss(
                        index, timestamp, expected_hits, self.map, viewpoint, quality
                    )
                if sample_size:
                    weight = (1 - rho**sample_size) * visibility if can_release else 0.0
                    if estimator.estimates_detection_rate:
                        weight *= odds[index] / (1 + odds[index])
                    last.rate_factor = estimator.add_observation(
                        index, hit, f + excess_rate, weight, view, *polar
                    )
                excess_rate *= last.rate_factor * visibility
            d = f + excess_rate

            # Compute the likelihoods, given the previous outcome.
            applied_fraction = 1.0
            if not hit:
                scale = 1.0 if last.is_hit else independence
                if_true, if_false = 1 - scale * d, 1 - scale * f
            else:
                score_ratio = 1.0
                if source.score_model:
                    score_ratio = math.exp(compute_score_log_ratio(source.score_model, scores[index]))
                if last.is_hit:
                    if_true = rho + independence * max(d, min_repeat_rate) * score_ratio
                    if_true, if_false = if_true / last.applied_fraction, rho + independence * f
                else:
                    applied_fraction = min(max(independence, f * (1 - f) / (d * score_ratio * (1 - d))), 1.0)
                    if_true, if_false = d * score_ratio * applied_fraction, f
            likelihoods[index] = hit, if_true, if_false, can_release
            last.time, last.robot = timestamp, robot
            last.is_hit, last.applied_fraction = hit, applied_fraction
        return likelihoods

    def _count_false_alarms(self, robot: RobotPose, hits: Iterable[int], visible: Collection[int]) -> None:
        count = sum([self._is_far_outside_view(robot, index) for index in hits if index not in visible])
        self._rates.count_false_alarms(count, len(self._indices_by_id) - len(visible))

    def _estimate_rates(self, timestamp: float, hits: Iterable[int], turn_rate: float) -> _FrameRates:
        source, estimator = self._source, self._rates
        d, f, quality = estimator.start_frame(timestamp, hits, abs(turn_rate))
        min_repeat_rate = source.rates[0] if estimator.estimates_detection_rate else 0.0
        exponent = 1.0 if "correlation_time" in source.given else quality**_CORRELATION_EXPONENT
        return _FrameRates(d, f, min_repeat_rate, exponent, quality)

    def _rules_out_false_alarms(self, index: int) -> bool:
        """Add a hit to a landmark's series, and return whether false alarms cannot explain that series."""
        last, rate = self._last_observations[index], self._rates.counted_false_alarm_rate
        frame_count, last.hit_frame_index = self._frame_index - last.hit_frame_index, self._frame_index
        if last.false_alarm_probability < _MAX_FALSE_ALARM_PROBABILITY:
            if frame_count <= 2:  # at most one miss
                return True
            last.false_alarm_probability = rate  # after a gap, a real series counts as one hit
        last.false_alarm_probability = rate * min(last.false_alarm_probability * frame_count, 1.0)
        return last.false_alarm_probability < _MAX_FALSE_ALARM_PROBABILITY

    def _is_far_outside_view(self, robot: RobotPose, index: int) -> bool:
        """Return whether a landmark is so far outside the view that a hit on it must be false."""
        view = self.view
        assert view
        distance, bearing = cmath.polar(self._compute_offset(robot, index) * cmath.rect(1, -view.yaw))
        return abs(bearing) > view.half_angle + 0.5 or distance > 2 * view.far

    def _compute_offset(self, robot: RobotPose, index: int) -> complex:
        """Return a landmark's map position, as metres ahead of the robot + i * metres to its left."""
        x, y, yaw = robot
        return complex(self._config.x[index] - x, self._config.y[index] - y) * cmath.rect(1, -yaw)
