"""The message and error counters of one topic."""

from collections import deque

from bayes_belief.errors import InvalidMessageError, WarningLog
from bayes_belief.frame_period import estimate_frame_period

MAX_STAMP_DISORDER = 2.0  # seconds by which a stamp may precede the previous one of its topic


class TopicStatistics:
    """The counters of one source, or of a topic that supports the sources."""

    def __init__(self, log: WarningLog) -> None:
        self.log = log
        self.message_count = 0
        self.hit_message_count = 0  # messages that held evidence for any hypothesis
        self.invalid_count = 0
        self.dropped_count = 0  # messages that were lost before they reached the tracker
        self.last_error = ""
        self.first_stamp: float | None = None
        self.last_stamp: float | None = None
        self.first_frame_time: float | None = None  # which may be that of an inferred miss
        self.is_stale = False
        self.timeout_count = 0
        self.gaps: deque[float] = deque(maxlen=9)  # seconds between the latest frames
        self._rewind_count, self._rewound_seconds = 0, 0.0

    @property
    def frame_period(self) -> float:
        """In seconds, from the latest gaps; 0 before there is one."""
        return estimate_frame_period(self.gaps)

    @property
    def rate(self) -> float | None:
        """The valid messages for each second of stamps, or None before there are two."""
        duration = (self.last_stamp or 0.0) - (self.first_stamp or 0.0) + self._rewound_seconds
        interval_count = self.message_count - self.invalid_count - self._rewind_count - 1
        return interval_count / duration if duration > 0 else None

    def record_rewind(self, seconds: float) -> None:
        self._rewind_count += 1
        self._rewound_seconds += seconds

    def record_invalid_message(self, error: InvalidMessageError) -> None:
        self.invalid_count += 1
        self.last_error = str(error)
        self.log.warn_once("invalid", f"skipped a bad message: {error}")
