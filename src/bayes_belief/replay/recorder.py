"""Recording what was on, and when, while a replay runs. Scores and reports are made from this."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.replay.run import Replay
from bayes_belief.replay.spans import RawTrust, Spans, spans_of
from bayes_belief.types import DetectionFrame, InputEvent, Odometry, StepResult, Update

PAUSE = 0.01  # seconds between passes, so that every update clearly belongs to one
_BATCH = 4096  # updates; few enough to stay in the processor's cache
_BELIEF, _DECISION = (itemgetter(Update._fields.index(field)) for field in ("belief", "decision"))


@dataclass(slots=True)
class Event:
    """What became of a hypothesis that is judged once, such as a loop closure."""

    time: float  # of its first update
    probability: float = 0.0
    offered: bool = False  # a source reported it as a hit, or passed it
    confirmed: bool = False
    decided: float | None = None  # the time of its last decision

    @property
    def state(self) -> str:
        return "confirmed" if self.confirmed else "unconfirmed" if self.decided is None else "retracted"


@dataclass
class Pass:
    """A stretch in which stamps run forwards. Passes are laid end to end, each moved by `shift`."""

    shift: float = 0.0
    start: float = -math.inf
    end: float = math.inf


class Verdicts(NamedTuple):
    """The detections of one id that a gate treated alike."""

    hypothesis: str
    reason: str  # why they were withheld; empty if they were forwarded
    times: NDArray[np.float64]


def add_events(events: dict[str, Event], updates: Iterable[Update], shift: float = 0.0) -> None:
    """Bring events up to date. A reset is passed over, so that each keeps what it came to."""
    for update in updates:
        if update.outcome != "reset":
            event = events.get(update.hypothesis) or Event(update.time + shift)
            events[update.hypothesis] = event
            event.probability, event.confirmed = update.probability, update.confirmed
            event.offered |= update.outcome in ("hit", "passed")
            if update.decision:
                event.decided = update.time + shift


class Recorder:
    """Give `process_step` each step of a replay, then call `finish`."""

    def __init__(self, replay: Replay) -> None:
        self._gates, self._tracker = replay.gates, (tracker := replay.tracker)
        kinds = {name: get_belief_kind(tracker.config, name) for name in tracker.beliefs}
        self.events: dict[str, dict[str, Event]] = {name: {} for name, kind in kinds.items() if kind.events}
        #: For every other belief, the times of confirming and releasing each hypothesis.
        self.decided: dict[str, dict[str, list[float]]] = {
            name: defaultdict(list) for name in kinds if name not in self.events
        }
        self.raw = {name: RawTrust() for name in self.decided if kinds[name].open_ended}
        #: The times of going stale and coming back, by source.
        self.stale: dict[str, list[float]] = {name: [] for name in tracker.sources}
        #: By belief, who else wants its updates, in batches, with the seconds to add to their times.
        self.listeners: dict[str, Callable[[list[Update], float], None]] = {}
        self.passes = [Pass()]
        self.end = -math.inf
        self._raw_of = {name: self.raw.get(source.belief) for name, source in tracker.config.sources.items()}
        self._batch: list[Update] = []
        self._stale_sources: set[str] = set()
        self._shift = 0.0
        for name in self.events:
            tracker.beliefs[name].details = True
        self._gate_times = {name: array("d") for name in self._gates}  # laid end to end, unlike the logs' own

    @property
    def first_frame(self) -> float:
        """Inferred misses may come before any message."""
        frames = (source.statistics.first_frame_time for source in self._tracker.sources.values())
        return min((t for t in frames if t is not None), default=math.inf)

    def to_run_time(self, event: InputEvent) -> float:
        """Return the time of an event of the latest step, with the passes laid end to end."""
        own_pass = self.passes[event.reset_count]
        return max(event.time + own_pass.shift, own_pass.start)

    def confirmed(self, belief: str, hypothesis: str) -> Spans:
        return spans_of(self.decided[belief].get(hypothesis, ()), self.end)

    def verdicts(self, belief: str) -> list[Verdicts]:
        """Return what the gates of a belief's sources did."""
        times_by_key = defaultdict(list)
        for source in self._tracker.config.get_belief_sources(belief):
            if log := self._gates.get(source):
                for name, reason, time in zip(
                    log.hypotheses, log.reasons, self._gate_times[source], strict=True
                ):
                    times_by_key[name, reason].append(time)
        return [Verdicts(*key, np.array(times)) for key, times in times_by_key.items()]

    def process_step(self, result: StepResult) -> None:
        updates = result.updates
        for event in result.events:
            while event.reset_count >= len(self.passes):
                updates = self._start_pass(updates)
            self._record_event(event)
        while self._tracker.reset_count >= len(self.passes):
            updates = self._start_pass(updates)
        for gate_result in result.gate_results:
            if gate_result.source in self._gates:
                self._gate_times[gate_result.source].append(gate_result.time + self._shift)
        self._batch += updates
        if len(self._batch) >= _BATCH:
            self._flush()
        for name in list(self._stale_sources) if self._stale_sources else ():
            if not self._tracker.sources[name].statistics.is_stale:
                self._end_stale_span(name, math.inf)

    def finish(self) -> None:
        self._flush()
        self.end = max(self.end, self._tracker.clock.stamp + self._shift)

    def _record_event(self, event: InputEvent) -> None:
        source, observation, time = event.source, event.observation, self.to_run_time(event)
        raw = self._raw_of[source]
        if observation is None:
            if source in self._stale_sources:
                self._end_stale_span(source, time)
            self._stale_sources.add(source)
            self.stale[source].append(time)
            if raw:
                raw.frame(source, time, ())
        elif not isinstance(observation, Odometry):
            if time > self.end:
                self.end = time
            if raw and isinstance(observation, DetectionFrame):
                raw.frame(source, time, observation.hits)

    def _end_stale_span(self, source: str, latest_time: float) -> None:
        self._stale_sources.remove(source)
        last_stamp = self._tracker.sources[source].statistics.last_stamp or 0.0
        self.stale[source].append(min(last_stamp + self._shift, latest_time))

    def _start_pass(self, updates: list[Update]) -> list[Update]:
        """Close the pass with its resets, and return the updates that belong to the next pass."""
        old_count = max((i + 1 for i, update in enumerate(updates) if update.outcome == "reset"), default=0)
        self._batch += updates[:old_count]
        self._flush()
        self.passes[-1].end = self.end
        self.end += PAUSE
        self._shift = self.end - self._tracker.clock.stamp
        self.passes.append(Pass(self._shift, self.end))
        return updates[old_count:]

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        if not batch:
            return
        self.end = max(self.end, batch[-1].time + self._shift)
        alone = len(self._tracker.beliefs) == 1
        for name in self._tracker.beliefs:
            updates = batch if alone else [update for update in batch if _BELIEF(update) == name]
            if name in self.events:
                add_events(self.events[name], updates, self._shift)
            else:
                for update in filter(_DECISION, updates):
                    self.decided[name][update.hypothesis].append(update.time + self._shift)
            if updates and name in self.listeners:
                self.listeners[name](updates, self._shift)
