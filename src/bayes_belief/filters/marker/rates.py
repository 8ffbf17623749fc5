"""Estimating the rates of a detector without ground truth, from the robot's pose.

If an id is detected twice at the same position, and the robot has not rotated in between, then it was in
view throughout, and the frames in between were misses of a visible marker. That gives the detection rate.
A detection at a different position from the previous one is a false alarm.

A *dropout* is a run of such misses that lasts over half a second. A *steady* detector has few, so its
dropouts are occlusions, and do not count towards its rate. An *intermittent* detector misses markers that
are visible. Each hit updates the probability of the second model, by which its predictions are weighted.
"""

import math
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from bayes_belief.filters.detector.positions import project_detections
from bayes_belief.settings.marker import MarkerSourceConfig
from bayes_belief.types import DetectionFrame

DROPOUT_SECONDS, DROPOUT_FRAMES = 0.5, 3
STEADY_DROPOUT_RATE, INTERMITTENT_DROPOUT_RATE = 0.01, 0.15  # the fraction of hits that end a dropout
_DROPOUT_LOG_RATIO = math.log(INTERMITTENT_DROPOUT_RATE / STEADY_DROPOUT_RATE)
_NO_DROPOUT_LOG_RATIO = math.log((1 - INTERMITTENT_DROPOUT_RATE) / (1 - STEADY_DROPOUT_RATE))
_RELIABLE_LOG_RATIO = -0.7  # replaces it while the detector is reliable between its dropouts
_FAST_RELIABLE_RATE, _SLOW_RELIABLE_RATE = 0.6, 0.85  # the detection rates from which it is
_SLOW_FRAME_PERIOD = DROPOUT_SECONDS / DROPOUT_FRAMES
_MIN_LOG_RATIO, _MAX_LOG_RATIO = -6.0, 60.0  # the test is clamped, so that it keeps adapting
_MAX_ROTATION = 0.5  # radians of rotation up to which a marker is assumed to have stayed in view
_PRIOR_FRAME_COUNT = 10.0  # the weight of a default rate
_WINDOW = 2000.0  # hits at which the counts are halved
_REAL_RATE_FACTOR, _REAL_LOG_RATIO = 2.5, 10.0  # a multiple of the false-alarm rate; the test's threshold
_MAX_IDS = 1000


@dataclass(slots=True)
class LatestHit:
    """An id's latest hit."""

    frame: DetectionFrame
    time: float
    frame_number: int
    total_rotation: float
    log_ratio: float = 0.0  # real against clutter; see `_test_for_clutter`
    #: The miss count and the duration before each hit that is deferred until `is_real`.
    pending_hits: deque[tuple[int, float]] = field(default_factory=lambda: deque(maxlen=20))

    @property
    def is_real(self) -> bool:
        return self.log_ratio >= _REAL_LOG_RATIO


class DetectionRateEstimator:
    """Estimates the rates of one source. A rate that its settings give is used unchanged."""

    def __init__(self, source: MarkerSourceConfig) -> None:
        self.source = source
        self.latest_hits: dict[str, LatestHit] = {}
        self._time, self._frame_period = math.nan, source.frame_period or 0.0
        self._frame_count, self._total_rotation, self._yaw = 0, 0.0, math.nan
        self._hit_count = self._miss_count = 0.0
        self._dropout_count = self._dropout_frame_count = self._dropout_duration = 0.0
        self._false_alarm_count = self._trial_count = 0.0
        self._last_dropout_frame = -math.inf  # the frame that ended it
        self._log_ratio = 0.0  # intermittent against steady

    @property
    def mean_dropout_duration(self) -> float:
        """In seconds."""
        return (self._dropout_duration + 1) / (self._dropout_count + 1)

    @property
    def intermittent_probability(self) -> float:
        """The probability that the detector is intermittent, or 0 if geometry must not be used."""
        source = self.source
        if not source.correlation_time or ("detection_rate" in source.given and source.rates[0] >= 0.5):
            return 0.0  # the settings say that its frames are independent, or that it is reliable
        if not (self._hit_count or (self._is_slow and self.latest_hits)):
            return 0.0  # a fast camera shows a real marker within a second, so all hits so far are clutter
        return 1 / (1 + math.exp(-self._log_ratio))

    @property
    def _is_slow(self) -> bool:
        return self._frame_period > _SLOW_FRAME_PERIOD

    def compute_rates(self) -> tuple[float, float]:
        """Return the detection and false-alarm rates. They differ from the defaults only if significant."""
        (d, f), given = self.source.rates, self.source.given
        hit_ratio = d / f
        if "detection_rate" not in given:
            frame_count = (
                self._hit_count + self._miss_count + self._dropout_frame_count * self.intermittent_probability
            )
            min_rate = 2 * f if "false_alarm_rate" in given else 0.0
            mean = (self._hit_count + _PRIOR_FRAME_COUNT * d) / (frame_count + _PRIOR_FRAME_COUNT)
            d = min(
                max(mean + 2.5 * math.sqrt(mean * (1 - mean) / (frame_count + _PRIOR_FRAME_COUNT)), min_rate),
                d,
            )
        if "false_alarm_rate" not in given:
            f = max(
                d / hit_ratio, min(self._false_alarm_count / (self._trial_count + _PRIOR_FRAME_COUNT), d / 3)
            )
        return d, f

    def add_frame(self, timestamp: float, frame: DetectionFrame, confirmed_ids: Collection[str]) -> None:
        """Count a frame that has the robot's pose."""
        assert frame.robot
        if self._frame_count:
            self._total_rotation += abs(math.remainder(frame.robot.yaw - self._yaw, math.tau))
            interval = min(abs(timestamp - self._time), 1.0)
            self._frame_period += (interval - self._frame_period) / min(self._frame_count, 50)
        self._time, self._yaw, latest_hits = timestamp, frame.robot.yaw, self.latest_hits
        frame_number = self._frame_count = self._frame_count + 1
        self._trial_count += len(latest_hits)
        if not (frame.sensor and frame.detections.poses):
            return
        for name in frame.hits:
            if (latest := latest_hits.get(name)) is None:
                if len(latest_hits) >= _MAX_IDS:
                    del latest_hits[next(iter(latest_hits))]
                latest_hits[name] = LatestHit(frame, timestamp, frame_number, self._total_rotation)
                continue
            miss_count = frame_number - latest.frame_number - 1
            if miss_count and not self._compare_positions(latest, frame, name):
                latest.log_ratio = 0.0
                latest.pending_hits.clear()
            elif not miss_count or self._total_rotation - latest.total_rotation < _MAX_ROTATION:
                if latest.log_ratio >= _REAL_LOG_RATIO:
                    self._count_hit(miss_count, timestamp - latest.time)
                else:
                    self._test_for_clutter(
                        latest, miss_count, timestamp - latest.time, is_confirmed=name in confirmed_ids
                    )
            latest.frame = frame
            latest.time = timestamp
            latest.frame_number = frame_number
            latest.total_rotation = self._total_rotation

    def _test_for_clutter(
        self, latest: LatestHit, miss_count: int, duration: float, *, is_confirmed: bool
    ) -> None:
        """Defer a hit until its id is confirmed, or is detected too often for clutter (a CUSUM test)."""
        f = min(self.source.false_alarm_rate, 0.2)
        increment = math.log(_REAL_RATE_FACTOR) + miss_count * math.log((1 - _REAL_RATE_FACTOR * f) / (1 - f))
        latest.log_ratio = _REAL_LOG_RATIO if is_confirmed else max(latest.log_ratio + increment, 0.0)
        latest.pending_hits.append((miss_count, duration))
        while latest.is_real and latest.pending_hits:
            self._count_hit(*latest.pending_hits.popleft())

    def _compare_positions(self, latest: LatestHit, frame: DetectionFrame, name: str) -> bool:
        """Return whether `name` is where `latest` had it, and count a false alarm if it is not."""
        if name in frame.tracked_ids:  # the pose tracker has already compared them
            return True
        previous, current = project_detections(latest.frame, (name,)), project_detections(frame, (name,))
        matches = any(new.compute_residual(old.point) <= 1 for new in current[:8] for old in previous[:8])
        self._false_alarm_count += bool(previous and current and not matches)
        return matches

    def _count_hit(self, miss_count: int, duration: float) -> None:
        self._hit_count += 1
        if miss_count >= DROPOUT_FRAMES and duration * miss_count / (miss_count + 1) > DROPOUT_SECONDS:
            self._dropout_count += 1
            self._dropout_frame_count += miss_count
            self._dropout_duration += duration
            if self._log_ratio > 0 or self._frame_count > self._last_dropout_frame + DROPOUT_FRAMES:
                self._log_ratio = min(self._log_ratio + _DROPOUT_LOG_RATIO, _MAX_LOG_RATIO)
                self._last_dropout_frame = self._frame_count  # one occlusion may cover several markers
        else:
            self._miss_count += miss_count
            if self._log_ratio > _MIN_LOG_RATIO and not miss_count:
                self._log_ratio += self._compute_consecutive_log_ratio()
        if self._hit_count > _WINDOW:
            self._hit_count, self._miss_count = self._hit_count / 2, self._miss_count / 2
            self._dropout_frame_count /= 2
            self._false_alarm_count, self._trial_count = self._false_alarm_count / 2, self._trial_count / 2

    def _compute_consecutive_log_ratio(self) -> float:
        """Return the evidence of a hit that follows a hit."""
        min_rate = _SLOW_RELIABLE_RATE if self._is_slow else _FAST_RELIABLE_RATE
        if self._hit_count < min_rate * (self._hit_count + self._miss_count + self._is_slow):
            # Dropouts occur at a rate per second, so a faster camera has more hits between them.
            return _NO_DROPOUT_LOG_RATIO * min(self._frame_period / _SLOW_FRAME_PERIOD, 1.0)
        is_established = self._log_ratio > 2 * _DROPOUT_LOG_RATIO
        return _NO_DROPOUT_LOG_RATIO if is_established else _RELIABLE_LOG_RATIO
