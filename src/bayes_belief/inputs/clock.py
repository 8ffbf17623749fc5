"""The tracker's time. Arrival times decide what is overdue, and stamps say when evidence was taken."""

import math
from dataclasses import dataclass
from heapq import heappop, heappush

from bayes_belief.inputs.statistics import MAX_STAMP_DISORDER, TopicStatistics


@dataclass(slots=True)
class Timer:
    """The time at which the deadline of one stream is next checked."""

    #: The name of the source, and the index of the stream in it. It also orders equal deadlines.
    key: tuple[str, int]
    deadline: float = math.inf


class Clock:
    """A monotonic clock of arrival times, in seconds, and its offset from the stamps."""

    def __init__(self) -> None:
        self.now = -math.inf
        self.next_deadline = math.inf  # no stream has a deadline before this time
        self._timers: list[tuple[float, tuple[str, int], Timer]] = []  # a heap
        self.shift = 0.0  # added to each arrival time, so that `now` survives a clock that is set back
        self.set_back_at = -math.inf
        #: The latest stamp of `reference_topic` minus its arrival time.
        self.offset = 0.0
        #: Identifies the topic with the least latency. Any other may replace it after `reference_expiry`.
        self.reference_topic: object = None
        self.reference_expiry = -math.inf
        self.rewind_count = 0
        self.rewound_at = -math.inf
        #: The topics whose first message had no stamp; None once any message has had one.
        self.unstamped_topics: list[TopicStatistics] | None = []

    @property
    def stamp(self) -> float:
        """The expected stamp of a message that arrives now."""
        return self.now + self.offset if self.now > -math.inf else 0.0

    def to_monotonic(self, arrival: float) -> float:
        """Return the value of `now` for an arrival time, and detect a clock that was set back."""
        now = arrival + self.shift
        if now >= self.now:
            return now
        if now < self.now - MAX_STAMP_DISORDER:
            self.shift, self.set_back_at = self.now - arrival, self.now
        return self.now

    def schedule(self, timer: Timer, deadline: float) -> None:
        """Make `timer` expire at `deadline`, unless it expires earlier."""
        if deadline < timer.deadline:
            timer.deadline = deadline
            heappush(self._timers, (deadline, timer.key, timer))
            self.next_deadline = self._timers[0][0]

    def pop_timer(self) -> Timer | None:
        """Remove the timer of `next_deadline`. Return None if an earlier deadline had replaced that one."""
        deadline, _, timer = heappop(self._timers)
        self.next_deadline = self._timers[0][0] if self._timers else math.inf
        if timer.deadline != deadline:
            return None
        timer.deadline = math.inf
        return timer

    def record_first_offset(self, offset: float) -> None:
        """If the first stamp is on another clock than the arrivals, move earlier first messages onto it."""
        for statistics in self.unstamped_topics or ():
            if statistics.first_stamp is not None and abs(offset) > MAX_STAMP_DISORDER:
                statistics.first_stamp += offset
        self.unstamped_topics = None

    def record_rewind(self) -> None:
        self.rewind_count += 1
        self.rewound_at, self.reference_expiry = self.now, -math.inf
