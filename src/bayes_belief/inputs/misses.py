"""Stage 3: inferring the empty frames of a detector that sends no message for them."""

import math
from abc import ABC, abstractmethod
from collections import deque

from bayes_belief.frame_period import LARGE_SAMPLE_SIZE, MIN_GAP, estimate_frame_period

MAX_INFERRED_MISSES = 200_000  # in one gap; a longer gap is an outage
_SAME_STAMP = 1e-4  # seconds within which two stamps belong to one frame


class MissInference(ABC):
    """One way to infer the stamps of empty frames."""

    deadline = math.inf  # the arrival time at which the next miss becomes final
    last_miss = -math.inf  # the stamp of the latest miss that became final at a deadline
    late_detection_advice = ""  # for the user, if a detection arrives after that

    @abstractmethod
    def on_detection(self, timestamp: float, arrival: float) -> list[float]:
        """Record a message from the detector, and return the stamps of the misses that precede it."""

    def on_deadline(self, now: float) -> float | None:
        """Return the stamp of the miss that was due at `deadline`, or None if the gap is an outage."""
        return None

    def is_late(self, timestamp: float) -> bool:
        """Return whether the frame with this stamp has already been counted as a miss."""
        return timestamp <= self.last_miss + _SAME_STAMP

    def reset(self) -> None:
        """Infer no miss before the next message, because messages may have been lost."""
        self.deadline, self.last_miss = math.inf, -math.inf


class FixedPeriodMisses(MissInference):
    """With `frame_period`: miss k is k periods after the last message, and final half a period later."""

    late_detection_advice = "if that is usual, raise frame_period, or set use_sim_time for a simulator"

    def __init__(self, period: float) -> None:
        self._period = period
        self._last_stamp = self._last_arrival = 0.0
        self._next_index = 1  # the k of the next miss

    def on_detection(self, timestamp: float, arrival: float) -> list[float]:
        period, start = self._period, self._last_stamp
        end_index = math.floor((timestamp - start) / period + 0.5) if self.deadline < math.inf else 0
        is_outage = end_index - self._next_index > MAX_INFERRED_MISSES
        misses = [] if is_outage else [start + k * period for k in range(self._next_index, end_index)]
        self._last_stamp, self._last_arrival, self._next_index = timestamp, arrival, 1
        self.deadline = arrival + 1.5 * period
        return misses

    def on_deadline(self, now: float) -> float | None:
        if now - self.deadline > MAX_INFERRED_MISSES * self._period:
            self.reset()
            return None
        self.last_miss = self._last_stamp + self._next_index * self._period
        self._next_index += 1
        self.deadline = self._last_arrival + (self._next_index + 0.5) * self._period
        return self.last_miss


class AnnouncedFrameMisses(MissInference):
    """With `frame_topic`: an announced frame that has no detection within `delay` seconds is a miss."""

    late_detection_advice = "raise frame_delay"

    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._pending: deque[tuple[float, float]] = deque(maxlen=10_000)  # each frame's stamp and deadline
        self._detection_stamps: deque[float] = deque(maxlen=32)  # a detection may overtake its announcement

    def on_announcement(self, timestamp: float, arrival: float) -> None:
        if not any(abs(timestamp - stamp) <= _SAME_STAMP for stamp in self._detection_stamps):
            self._pending.append((timestamp, arrival + self._delay))
            self.deadline = self._pending[0][1]

    def on_detection(self, timestamp: float, arrival: float) -> list[float]:
        self._detection_stamps.append(timestamp)
        misses = []
        while self._pending and self._pending[0][0] <= timestamp + _SAME_STAMP:
            if (stamp := self._pop_frame()) < timestamp - _SAME_STAMP:
                misses.append(stamp)
        return misses

    def on_deadline(self, now: float) -> float:
        self.last_miss = self._pop_frame()
        return self.last_miss

    def reset(self) -> None:
        self._pending.clear()
        self._detection_stamps.clear()
        super().reset()

    def _pop_frame(self) -> float:
        stamp, _ = self._pending.popleft()
        self.deadline = self._pending[0][1] if self._pending else math.inf
        return stamp


class EstimatedPeriodMisses(MissInference):
    """For a detector that has never sent an empty frame: the gaps between its messages show its period.

    The misses in a gap are inferred when the message that ends the gap arrives.
    """

    _MAX_MISSES = 50  # in one gap; more would change no belief
    _REESTIMATION_INTERVAL = 32  # gaps, once there are many

    def __init__(self, *, frames_are_correlated: bool) -> None:
        self._min_even_count = 3 if frames_are_correlated else 1
        self._gaps: deque[float] = deque(maxlen=128)
        self._last_stamp, self._period, self._gap_count = -math.inf, math.inf, 0

    def on_detection(self, timestamp: float, arrival: float) -> list[float]:
        gap, self._last_stamp = timestamp - self._last_stamp, timestamp
        if not MIN_GAP < gap < math.inf:
            return []
        self._gaps.append(gap)
        self._gap_count += 1
        if self._gap_count <= LARGE_SAMPLE_SIZE or not self._gap_count % self._REESTIMATION_INTERVAL:
            self._period = estimate_frame_period(
                self._gaps, omits_frames=True, min_even_count=self._min_even_count
            )
        period_count = int(gap / self._period + 0.25)
        miss_count = min(period_count - 1, self._MAX_MISSES)
        return [timestamp - k * gap / period_count for k in range(miss_count, 0, -1)]

    def reset(self) -> None:
        self._last_stamp = -math.inf
