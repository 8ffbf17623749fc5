"""When each message arrived, on any middleware, and whether the node has been held up. Needs no rclpy.

A message's `received_timestamp` is only an upper bound. Cyclone DDS gives zero (Humble) or the time at
which the message was taken from the queue (Jazzy), and after a suspended process resumes, every
middleware receives its old messages as new. All of them give the publisher's `source_timestamp`, but that
is on another machine's clock.
"""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

_PAUSE = 0.05  # seconds off the CPU after which the middleware's threads may be behind too
_CATCH_UP = 0.25  # the most seconds that they are given for that
_STALL = 0.5  # a pause so long that messages may have been lost
_RESEND = 5.0  # seconds after a stall in which publishers may still resend old messages


class StallMonitor:
    """The message loop's wall clock. Each reading notices whether the loop was held up since the last."""

    def __init__(self, on_stall: Callable[[], None]) -> None:
        self._on_stall = on_stall
        self.read_at = time.time()
        self._paused_at = 0.0
        self.settling = 0.0  # seconds from the last pause until empty queues mean something again
        self.timeout = 0.0  # for how long the loop meant to sleep
        self.idle_at = self.read_at  # every message that is still to come arrived after this
        self.resumed_at = -math.inf  # the end of the last stall

    def start(self) -> None:
        """Begin to watch; the time that the node took to start is no stall."""
        self.read_at = self.idle_at = time.time()

    def now(self) -> float:
        now = time.time()
        pause, self.read_at = now - self.read_at - self.timeout, now
        if pause > _PAUSE:
            self._paused_at, self.settling = now, min(pause, _CATCH_UP)
            if pause > _STALL:
                self.resumed_at = now
                self._on_stall()
        return now

    def sleep(self, seconds: float) -> None:
        self.timeout = max(seconds, 0.0)
        time.sleep(self.timeout)
        self.now()

    def record_idle(self, now: float) -> bool:
        """Note that every queue is empty, and tell whether that shows that nothing was sent."""
        if 0 <= now - self._paused_at < self.settling:
            return False
        self.settling = 0.0
        if not 0 <= now - self.resumed_at < _RESEND:
            self.idle_at = now
        return True


class ArrivalEstimator:
    """For one subscription: arrival = source_timestamp + offset, within the bounds that are known.

    A message arrived after the one before it and after the queue was last empty, and no later than
    `received_timestamp`. Whenever a bound applies, it corrects the offset between the two clocks.
    """

    def __init__(self, monitor: StallMonitor) -> None:
        self._monitor = monitor
        self._offset, self._last = math.inf, -math.inf

    def estimate(self, info: Mapping[str, Any], now: float) -> float:
        sent: float = info["source_timestamp"] / 1e9
        latest: float = info["received_timestamp"] / 1e9 or now
        arrival = min(max(sent + self._offset, self._last, self._monitor.idle_at), latest) if sent else latest
        self._offset, self._last = arrival - sent, arrival
        return arrival


def order_key(info: Mapping[str, Any], arrival: float, before_take: float) -> float:
    """Return a time that sorts the messages of different topics, which the estimates are too coarse for."""
    received: float = info["received_timestamp"] / 1e9
    sent: float = info["source_timestamp"] / 1e9
    if 0 < received < before_take:  # so it is a true one
        return received
    return sent if abs(arrival - sent) < _CATCH_UP else arrival  # the two clocks agree, or they do not
