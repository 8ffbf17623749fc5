"""What a replay did, kept for questions afterwards."""

import math
import shlex
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bayes_belief.errors import InputError, get_named, listing
from bayes_belief.expectations.evidence import seconds
from bayes_belief.keyframes import format_pair
from bayes_belief.kinds.base import Kind
from bayes_belief.kinds.registry import get_kind
from bayes_belief.names import normalize_id
from bayes_belief.replay.forwarding import GateEvent
from bayes_belief.replay.gate_gaps import GateGap
from bayes_belief.replay.run import Replay
from bayes_belief.replay.summary import summarize
from bayes_belief.settings.common import Config
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.tracker import Tracker
from bayes_belief.types import CONFIRMED, DetectionFrame, InputEvent, LoopCandidate, Update

Key = tuple[str, str]  # a belief and a hypothesis
Span = tuple[float, float]


class Violation(NamedTuple):
    """What happened in place of what was expected, and when. No time means that it never happened."""

    hypothesis: str
    happened: str
    time: float | None


class History:
    """One replay of a bag. Every time, those of updates too, is in seconds from the first message.

    It keeps all decisions, and all updates of the hypotheses in `watch`. Asking for those of
    another hypothesis replays the bag again.
    """

    def __init__(
        self, bag: Path, config_file: Path, config: Config, *, namespace: str = "/",
        msg_paths: Sequence[Path] = (), watch: Iterable[Key] = (),
    ) -> None:  # fmt: skip
        self.bag, self.config_file, self.namespace, self.msg_paths = bag, config_file, namespace, msg_paths
        self.config = config
        self._rows: dict[Key, list[Update]] = {}
        self._seen: dict[str, set[str]] = {name: set() for name in config.sources}
        self._located: set[str] = set()  # the sources of which a frame had the robot's pose
        #: What the sources reported of each watched closure, with the stamp and the source.
        self.candidates: dict[Key, list[tuple[float, str, LoopCandidate]]] = defaultdict(list)
        replay = self._replay({self.key(*each) for each in watch})
        #: What `replay --json` prints.
        self.summary = summarize(replay)
        self.tracker, self._gates, self._start = replay.tracker, replay.gates, replay.start
        self._events: dict[str, dict[Key | None, list[GateEvent]]] = {}
        self._gate_gaps: dict[str, dict[str, list[GateGap]]] = {}  # by source and id
        self.warnings, self.went_back = replay.warnings, bool(replay.tracker.clock.rewind_count)
        #: Why each source that gave nothing to judge by did so.
        self.source_problems = list(self._find_source_problems(replay.tracker))
        self._decisions: dict[Key, list[Update]] = defaultdict(list)
        for update in replay.decisions:
            self._decisions[self.key(update.belief, update.hypothesis)].append(
                _relative_to(replay.start, update)
            )
        stamps = [source.statistics.last_stamp or replay.start for source in replay.tracker.sources.values()]
        times = [*stamps, *(update.time for update in replay.decisions)]
        frames = [
            t
            for each in replay.tracker.sources.values()
            if (t := each.statistics.first_frame_time) is not None
        ]
        #: Below zero if misses were inferred before the first message.
        self.beginning = round(min([replay.start, *frames]) - replay.start, 6)
        self.duration = max(float(self.summary["duration"]), round(max(times) - replay.start, 6))

    def key(self, belief: str, hypothesis: object) -> Key:
        """Return the one key of a hypothesis: a closure is the same in either order."""
        return belief, kind_of(self.config, belief).get_spellings(normalize_id(hypothesis))[0]

    def confirmed(self, belief: str) -> list[str]:
        """Return the hypotheses that were ever confirmed, in that order."""
        kind_of(self.config, belief)
        return list(self.summary["beliefs"][belief]["confirmed"])

    def seen(self, belief: str) -> set[str]:
        """Return the declared hypotheses, and the markers and closures that any source named."""
        settings = self.config.beliefs[belief]
        sources = self.config.get_belief_sources(belief) if kind_of(self.config, belief).open_ended else ()
        return set(settings.declared).union(*(self._seen[source] for source in sources))

    def spans(self, belief: str, hypothesis: object) -> list[Span]:
        """Return each (confirmed, released). A span that lasts to the end closes at infinity."""
        spans: list[Span] = []
        for update in self._decisions.get(self.key(belief, hypothesis), ()):
            if update.decision == CONFIRMED:
                spans.append((update.time, math.inf))
            else:
                spans[-1] = spans[-1][0], max(update.time, spans[-1][0])
        return spans

    def updates(self, belief: str, hypothesis: object) -> list[Update]:
        """Return every update of a hypothesis, in the order in which they were made."""
        self.watch([(belief, normalize_id(hypothesis))])
        return self._rows[self.key(belief, hypothesis)]

    def latest(self, belief: str, hypothesis: object, at: float) -> Update | None:
        """Return the last update that is stamped `at` or before."""
        return next((row for row in reversed(self.updates(belief, hypothesis)) if row.time <= at), None)

    def gate(self, source: str, hypothesis: object = None) -> list[GateEvent]:
        """Return what a source's gate did with each detection or closure, or with those of one hypothesis."""
        belief, key = belief_behind_gate(self.config, source), cache(self.key)
        if source not in self._events:
            events = self._events[source] = defaultdict[Key | None, list[GateEvent]](list)
            for t, *rest in self._gates[source]:
                event = GateEvent._make([round(t - self._start, 6), *rest])
                events[None].append(event)
                events[key(belief, event.hypothesis)].append(event)
        return self._events[source][None if hypothesis is None else key(belief, hypothesis)]

    def get_gate_gaps(self, source: str, hypothesis: str) -> list[GateGap]:
        """Return the gate gaps of one id at the gate of `source`."""
        if source not in self._gate_gaps:
            self._gate_gaps[source] = defaultdict(list)
            for gap in self._gates[source].find_gate_gaps():
                start, end = (round(time - self._start, 6) for time in (gap.start, gap.end))
                self._gate_gaps[source][gap.hypothesis].append(gap._replace(start=start, end=end))
        return self._gate_gaps[source][hypothesis]

    def time_problem(self, times: Sequence[float]) -> str:
        """Say why the bag cannot answer for these times, or return ""."""
        first, last = min(times, default=0.0), max(times, default=0.0)
        if times and self.went_back:
            return f"time goes back in {self.bag}, so {seconds(last)} is ambiguous; split the bag there"
        if last > self.duration:
            hint = "; count seconds from the first message" * (last >= self._start > 0)
            return f"{seconds(last)} is past the end of {self.bag}, at {seconds(self.duration)}{hint}"
        if first < self.beginning:
            return f"{seconds(first)} is before the start of {self.bag}, at {seconds(self.beginning)}"
        return ""

    def known_hypotheses_hint(self, beliefs: Sequence[str]) -> str:
        """Help someone who asked for a hypothesis that has none."""
        names = listing((name for belief in beliefs for name in sorted(self.seen(belief))), 12)
        reasons = {kind_of(self.config, b).explain_missing_updates(self.config.beliefs[b]) for b in beliefs}
        return "; ".join([f"the bag names: {names or 'nothing'}", *filter(None, reasons)])

    def explain_command(self, belief: str, hypothesis: str, time: float) -> str:
        """Return the command that shows a hypothesis around a time."""
        words = ["bayes-belief", "explain", self.bag, "--config", self.config_file]
        words += ["--namespace", self.namespace] * (self.namespace != "/")
        words += [word for folder in self.msg_paths for word in ("--msg-path", folder)]
        words += [
            "--belief",
            belief,
            "--from",
            math.floor(max(time - 5, self.beginning)),
            "--to",
            round(time + 2),
        ]
        return shlex.join(map(str, [*words, *["--"] * hypothesis.startswith("-"), hypothesis]))

    def watch(self, hypotheses: Iterable[Key]) -> None:
        """Fetch the updates of several hypotheses in one pass."""
        if missing := {self.key(*each) for each in hypotheses} - self._rows.keys():
            self._replay(missing)

    def _replay(self, keys: set[Key]) -> Replay:
        rows: dict[Key, list[Update]] = {key: [] for key in keys}
        by_spelling = dict(rows)
        for (belief, name), kept in rows.items():
            by_spelling |= {
                (belief, other): kept for other in kind_of(self.config, belief).get_spellings(name)
            }
        with Replay(
            self.bag, self.config, namespace=self.namespace, msg_paths=self.msg_paths, details=False
        ) as replay:
            for belief, _ in keys:
                replay.tracker.beliefs[belief].details = True
            for result in replay.steps():
                for event in result.events:
                    self._record_event(by_spelling, event)
                for update in result.updates:
                    if (key := update[1:3]) in by_spelling:
                        by_spelling[key].append(update)
        start = replay.start
        self._rows |= {key: [_relative_to(start, update) for update in kept] for key, kept in rows.items()}
        return replay

    def _find_source_problems(self, tracker: Tracker) -> Iterator[str]:
        missing = {
            handler.owner: subscription.topic
            for subscription in tracker.subscriptions.values()
            for handler in subscription.handlers
            if handler.role in ("frames", "trigger")
            and handler.statistics.message_count <= handler.statistics.invalid_count
        }
        for name, source in tracker.sources.items():
            statistics, topic = source.statistics, source.config.topic
            if not statistics.message_count:
                yield f"source {name} has no messages on {topic}"
            elif statistics.message_count <= statistics.invalid_count:
                yield f"source {name} has no usable messages on {topic}: {statistics.last_error}"
            elif name in missing:
                yield f"source {name} needs {missing[name]}, which has no usable messages"
            elif (
                isinstance(source.config, DetectorConfig)
                and source.pose_options.needs_robot_pose
                and name not in self._located
            ):
                yield f"source {name} has a view, but no frame came with a fresh pose; check `pose`"

    def _record_event(self, watched: Container[Key], event: InputEvent) -> None:
        source, observation = event.source, event.observation
        if isinstance(observation, DetectionFrame):
            self._seen[source].update(observation.hits)
            if observation.robot:
                self._located.add(source)
        elif isinstance(observation, LoopCandidate):
            self._seen[source].add(name := format_pair(observation.query, observation.match))
            if (key := (self.config.sources[source].belief, name)) in watched:
                self.candidates[self.key(*key)].append((event.time, source, observation))


def kind_of(config: Config, belief: str) -> Kind:
    return get_kind(get_named("belief", belief, config.beliefs).kind)


def belief_behind_gate(config: Config, source: str) -> str:
    """Return the belief of a source, which must have a gate."""
    if not get_named("source", source, config.sources).forward:
        raise InputError(f"sources.{source} has no `forward`, so it has no gate")
    return str(config.sources[source].belief)


def _relative_to(start: float, update: Update) -> Update:
    return Update(round(update.time - start, 6), *update[1:])
