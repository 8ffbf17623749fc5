"""Detecting that a source which sends frame after frame has gone stale."""

import math

from bayes_belief.inputs.clock import Clock, Timer
from bayes_belief.inputs.statistics import MAX_STAMP_DISORDER, TopicStatistics
from bayes_belief.types import StreamEvent, TimeCorrection, Timeout

MIN_DEFAULT_TIMEOUT = 1.0  # seconds
_PERIODS_PER_TIMEOUT = 3
_TOLERANCE = 1e-6  # seconds, so that a gap of exactly the timeout is not a timeout


class LivenessMonitor:
    """Times out one stream. A gap in its stamps counts in the same way as a gap in its arrival times."""

    def __init__(self, clock: Clock, timer: Timer, statistics: TopicStatistics) -> None:
        self._clock, self._timer, self._statistics = clock, timer, statistics
        self.configured_timeout: float | None = None
        self.is_live = False
        self.last_stamp: float | None = None
        self.last_arrival = 0.0

    @property
    def timeout(self) -> float:
        """The seconds without a frame after which the stream is stale."""
        return self.configured_timeout or max(
            MIN_DEFAULT_TIMEOUT, _PERIODS_PER_TIMEOUT * self._statistics.frame_period
        )

    @property
    def deadline(self) -> float:
        return self.last_arrival + self.timeout + _TOLERANCE if self.is_live else math.inf

    def record_frame(self, timestamp: float, arrival: float) -> StreamEvent | None:
        """Record a frame, and return the event that the gap before it implies, if any.

        A repeated stamp is no sign of life: a detector may repeat its last frame after its camera has died.
        """
        if timestamp == self.last_stamp:
            return None
        statistics, min_timeout = self._statistics, self.configured_timeout or MIN_DEFAULT_TIMEOUT
        event: StreamEvent | None = None
        if self.last_stamp is not None:
            gap, arrival_gap = timestamp - self.last_stamp, arrival - self.last_arrival
            if gap > min_timeout and gap > self.timeout + _TOLERANCE:
                event = self.expire()
            elif gap < -MAX_STAMP_DISORDER:  # with no rewind, so earlier times were inferred, or an outlier
                event = TimeCorrection(timestamp)
            statistics.gaps.append(gap if gap > arrival_gap else arrival_gap)
        elif statistics.first_frame_time is None:
            statistics.first_frame_time = timestamp
        self.last_stamp, self.last_arrival = timestamp, arrival
        self.is_live, statistics.is_stale = True, False
        self._clock.schedule(self._timer, arrival + min_timeout)
        return event

    def expire(self) -> Timeout | None:
        """Mark the stream as stale. Return None if it was not live."""
        if not self.is_live or self.last_stamp is None:
            return None
        self.is_live, self._statistics.is_stale = False, True
        self._statistics.timeout_count += 1
        return Timeout(self.last_stamp + self.timeout if self.timeout < math.inf else self.last_stamp)

    def get_stale_time(self) -> float | None:
        """Return the stamp that a stale stream would have reached by now; None if it is not stale."""
        if self._statistics.is_stale and self.last_stamp is not None:
            return self.last_stamp + self._clock.now - self.last_arrival
        return None

    def reset(self) -> None:
        self.is_live, self.last_stamp = False, None
        self._statistics.gaps.clear()
