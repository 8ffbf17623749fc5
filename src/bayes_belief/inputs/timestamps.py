"""Stage 2: assigning a time to each message of a topic, whatever is wrong with its stamp."""

import math
from collections import deque
from typing import NamedTuple

from bayes_belief.errors import InvalidMessageError
from bayes_belief.frame_period import MAX_BURST_DURATION, estimate_frame_period
from bayes_belief.inputs.clock import Clock
from bayes_belief.inputs.statistics import MAX_STAMP_DISORDER, TopicStatistics
from bayes_belief.messages.roles import to_seconds
from bayes_belief.types import SourceMessage

MAX_FORWARD_JUMP = 3600.0  # seconds by which a single stamp may exceed the time that has passed
SAME_FRAME_WINDOW = 0.005  # seconds within which messages with equal stamps are parts of one frame
_MAX_STAMP = 2.0**31  # the range of ROS's seconds; a larger stamp is in another unit
_REWIND_GRACE_PERIOD = 5.0  # seconds after a rewind in which other topics may still deliver older frames


class Rewind(NamedTuple):
    """Time has gone back to `timestamp`, as in a bag that is played in a loop."""

    timestamp: float


class TimestampValidator:
    """Validates the stamps of one topic.

    A frame whose stamp is far in the past is kept in `held_message`. If the next frame follows on from it,
    the result is a `Rewind`. Otherwise the held frame is counted as invalid.

    The stamps of a topic that is not periodic, such as loop closures, may come in any order.
    """

    def __init__(self, clock: Clock, statistics: TopicStatistics, *, is_periodic: bool) -> None:
        self._clock, self._statistics, self._is_periodic = clock, statistics, is_periodic
        self.held_message: SourceMessage | None = None
        self._last_stamp: float | None = None
        self._last_offset = 0.0  # `_last_stamp` minus its arrival time
        self._earlier_stamp: float | None = None  # the same two values, one message earlier
        self._earlier_offset = 0.0
        self._rejected_offset = math.inf  # of a forward jump that was just rejected
        self._rewind_count = 0  # the clock's, as of `_last_stamp`
        self._stamps_advance = False  # whether the topic has ever had two different stamps
        self._arrival_gaps: deque[float] = deque(maxlen=64)  # between the latest messages with no stamp
        self._last_arrival = self._assigned_time = -math.inf  # of the last of those messages

    def validate(self, message: SourceMessage) -> float | Rewind | None:
        """Return the time of `message` in seconds, or None if it is to be skipped.

        After a `Rewind`, the caller resets the tracker, and validates the held messages and then this one
        again. Raises InvalidMessageError if the stamp is no plausible time.
        """
        stamp, last_stamp = to_seconds(message.stamp), self._last_stamp
        if (
            last_stamp
            and last_stamp < stamp < last_stamp + MAX_STAMP_DISORDER
            and self._rewind_count == self._clock.rewind_count
            and self._stamps_advance
            and not self.held_message
        ):
            return self._accept(stamp)
        if message.data is None:  # a program's time is explicit, even if it is zero or negative
            return self._compare_with_history(stamp, message)
        if not stamp:
            if message.stamp is not None:
                self._warn_of_arrival_times("its stamps are zero")
            return self._assign_arrival_time()
        if not 0 < stamp < _MAX_STAMP:
            raise InvalidMessageError(f"the stamp {stamp:g} is not a time in seconds")
        if stamp != last_stamp or self._stamps_advance or not self._is_periodic:
            return self._compare_with_history(stamp, message)
        age = self._clock.now + self._last_offset - stamp
        if age > MAX_STAMP_DISORDER:
            self._warn_of_arrival_times("its stamps never advance")
        return self._assign_arrival_time() if age > SAME_FRAME_WINDOW else stamp

    def pop_held_message(self) -> SourceMessage | None:
        message, self.held_message = self.held_message, None
        return message

    def _compare_with_history(self, stamp: float, message: SourceMessage) -> float | Rewind | None:
        clock, last_stamp = self._clock, self._last_stamp
        offset = stamp - clock.now
        if clock.unstamped_topics is not None:
            clock.record_first_offset(offset)
        if not self._is_periodic:
            clock.offset = clock.offset or offset
            return stamp
        if last_stamp is not None:
            self._stamps_advance |= stamp != last_stamp
            went_back = stamp < last_stamp - MAX_STAMP_DISORDER and not self._follows_outlier(stamp, offset)
            if self._rewind_count != clock.rewind_count:
                is_recent = clock.now < clock.rewound_at + _REWIND_GRACE_PERIOD
                if is_recent and not went_back and stamp > clock.stamp + MAX_STAMP_DISORDER:
                    self._statistics.dropped_count += 1  # it was sent before the rewind
                    return None
            elif went_back:
                return self._rewind_or_hold(stamp, message)
            elif stamp - last_stamp > MAX_FORWARD_JUMP and abs(offset - self._last_offset) > MAX_FORWARD_JUMP:
                self._validate_forward_jump(stamp, last_stamp)
        self._reject_held_message()
        return self._accept(stamp)

    def _accept(self, stamp: float) -> float:
        clock = self._clock
        offset = stamp - clock.now
        self._earlier_stamp, self._earlier_offset = self._last_stamp, self._last_offset
        self._last_stamp, self._last_offset = stamp, offset
        self._rewind_count, self._rejected_offset = clock.rewind_count, math.inf
        if clock.reference_topic is self or offset > clock.offset or clock.now > clock.reference_expiry:
            clock.reference_topic, clock.offset = self, offset
            clock.reference_expiry = clock.now + MAX_STAMP_DISORDER
        return stamp

    def _rewind_or_hold(self, stamp: float, message: SourceMessage) -> Rewind | None:
        """Return a rewind if the held message or the clock confirms `stamp`, and otherwise hold `message`."""
        if self.held_message and (held_stamp := to_seconds(self.held_message.stamp)) < stamp:
            return Rewind(held_stamp)
        if self._clock.now < self._clock.set_back_at + _REWIND_GRACE_PERIOD:
            return Rewind(stamp)
        self._reject_held_message()
        self.held_message = message
        return None

    def _reject_held_message(self) -> None:
        if message := self.pop_held_message():
            text = (
                f"the stamp {to_seconds(message.stamp):.3f} s is more than {MAX_STAMP_DISORDER:g} s before "
                "the previous stamp, and the next stamp does not follow it"
            )
            self._statistics.record_invalid_message(InvalidMessageError(text))

    def _follows_outlier(self, stamp: float, offset: float) -> bool:
        """Return whether only the last stamp ran ahead of the clock, and `stamp` continues the others."""
        earlier_stamp, earlier_offset = self._earlier_stamp, self._earlier_offset
        return (
            earlier_stamp is not None
            and earlier_stamp < stamp
            and abs(offset - earlier_offset) <= MAX_STAMP_DISORDER < self._last_offset - earlier_offset
        )

    def _validate_forward_jump(self, stamp: float, last_stamp: float) -> None:
        """Reject a jump of more than MAX_FORWARD_JUMP, unless the previous message made the same jump."""
        offset = stamp - self._clock.now
        if abs(offset - self._rejected_offset) > MAX_STAMP_DISORDER:
            self._rejected_offset = offset
            raise InvalidMessageError(
                f"the stamp {stamp:.3f} s is {stamp - last_stamp:.1f} s after the previous stamp; "
                f"the maximum forward jump is {MAX_FORWARD_JUMP:g} s"
            )

    def _assign_arrival_time(self) -> float:
        """Return a time for a message with no usable stamp. The frames of a burst are spaced evenly."""
        now, gaps, previous_time = self._clock.stamp, self._arrival_gaps, self._assigned_time
        gap, self._last_arrival, self._assigned_time = now - self._last_arrival, now, now
        if not (self._is_periodic and 0 <= gap <= MAX_BURST_DURATION):
            gaps.clear()
            return now
        gaps.append(gap)
        period = estimate_frame_period(gaps)
        if len(gaps) > 1 and min(gap, gaps[-2]) < period / 4:
            self._assigned_time = min(max(previous_time + period, now - MAX_BURST_DURATION), now)
        return self._assigned_time

    def _warn_of_arrival_times(self, cause: str) -> None:
        self._statistics.log.warn_once("stamps", f"{cause}, so the time of arrival is used")
