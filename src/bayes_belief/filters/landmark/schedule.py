"""When each landmark's decay must be reported, although nothing observes it."""

import heapq
import math

_REPORTED_FRACTION, _MIN_REPORTED_DECAY = 0.5, 0.004  # decay is reported once 1 - p has grown by both


class DecaySchedule:
    """A priority queue of landmark indices. Every landmark is due at the start."""

    def __init__(self, landmark_count: int) -> None:
        self._due_times = [-math.inf] * landmark_count
        self._queued_times = self._due_times.copy()  # the earliest time of each landmark in `_queue`
        self._queue = [(-math.inf, index) for index in range(landmark_count)]

    def reschedule(self, index: int, probability: float, now: float, memory: float) -> None:
        """Record that landmark `index` was reported with `probability` at the time `now`."""
        target = max(probability - max(_REPORTED_FRACTION * (1 - probability), _MIN_REPORTED_DECAY), 0.5)
        delay = memory * math.log(probability / target) if probability > 0.501 else math.inf
        self._due_times[index] = now + delay
        self._enqueue(index)

    def pop_due(self, now: float) -> list[int]:
        """Return the landmarks whose decay must be reported by `now`."""
        due = []
        while self._queue and self._queue[0][0] <= now:
            time, index = heapq.heappop(self._queue)
            if time == self._queued_times[index]:
                self._queued_times[index] = math.inf
                if self._due_times[index] <= now:
                    due.append(index)
                else:
                    self._enqueue(index)
        return due

    def _enqueue(self, index: int) -> None:
        if self._due_times[index] < self._queued_times[index]:
            self._queued_times[index] = self._due_times[index]
            heapq.heappush(self._queue, (self._queued_times[index], index))
