"""Feeding a bag to a tracker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from bayes_belief.bags.definitions import get_schemas, types_of
from bayes_belief.bags.fitting import find_schema, misfits
from bayes_belief.bags.reader import Bag, Topic
from bayes_belief.errors import InputError, InvalidMessageError, listing
from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.messages.field_reader import make_reader
from bayes_belief.messages.roles import to_seconds
from bayes_belief.names import resolve_topic
from bayes_belief.replay.forwarding import GateLog
from bayes_belief.settings.common import Config
from bayes_belief.tracker import Tracker
from bayes_belief.types import CONFIRMED, StepResult, Update

CLOCK = "/clock"

Ticks = Callable[[float], Iterable[float]]


class Replay:
    """One pass of a configuration over a bag.

    with Replay(path, config) as replay:
        for result in replay.steps(): ...

    The bag's log times are the arrivals, or its /clock with `use_sim_time`. A replay neither reads
    nor writes `state_file`, so that it gives the same result each time.
    """

    def __init__(
        self, path: Path, config: Config, *, namespace: str = "/", msg_paths: Sequence[Path] = (),
        details: bool = True,
    ) -> None:  # fmt: skip
        self.namespace, self.msg_paths = namespace, msg_paths
        self.decisions: list[Update] = []
        self._warnings: list[str] = []
        with ExitStack() as self._cleanup:
            self.bag = self._cleanup.enter_context(Bag(path))
            self.tracker = Tracker(config, details=details, resolve=self._resolve)
            #: What was forwarded and withheld, for each source that has `forward`.
            self.gates = {
                name: GateLog(once=get_belief_kind(config, source.belief).events)
                for name, source in config.sources.items()
                if source.forward
            }
            #: The topics that are read.
            self.topics = self._present_topics()
            for topic in self.topics:
                self.tracker.bind(topic, find_schema(self.bag, topic, msg_paths))
            for topic in self.tracker.subscriptions:
                self.tracker.inputs.set_published(topic, topic in self.topics)
            self._read_clock = None
            if config.use_sim_time and CLOCK in self.bag.topics:
                self._read_clock = make_reader(find_schema(self.bag, CLOCK, msg_paths), "clock")
                self.topics.append(CLOCK)
            self._cleanup = self._cleanup.pop_all()

    def __enter__(self) -> "Replay":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def inputs(self) -> list[Path]:
        """The bag's files, and those that the configuration names."""
        return [*self.bag.files, *self.tracker.config.files]

    @property
    def warnings(self) -> list[str]:
        return [*self._warnings, *self.bag.warnings, *self.tracker.warnings]

    def defined_topic(self, name: str) -> Topic:
        """Return a topic of the bag with a definition: its own, or that of the version which fits."""
        from bayes_belief.bags.encode import Encoder

        if (topic := self.bag.topics[name]).definition:
            return topic
        version = get_schemas(topic, self.msg_paths).index(find_schema(self.bag, name, self.msg_paths))
        return topic._replace(
            definition=Encoder(topic.type, types_of(topic, self.msg_paths)[version]).definition()
        )

    def steps(self, *, progress: bool = False, ticks: Ticks | None = None) -> Iterator[StepResult]:
        """Yield the result of each message, then that of the time up to the bag's end.

        `ticks` gives the log times before a given one at which to take a step with no message, as a
        timer would. Raises InputError at the end if a topic's bytes turned out not to be what it claimed.
        """
        messages = self.bag.messages(self.topics, progress=progress)
        steps = self._by_sim_time(messages) if self._read_clock else self._by_log_time(messages, ticks)
        for result in steps:
            for update in result.updates:
                if update.decision:
                    self.decisions.append(update)
            for gate_result in result.gate_results:
                if gate_log := self.gates.get(gate_result.source):
                    gate_log.add(gate_result)
            yield result
        self._refuse_misread_topics()

    def run(self, *, progress: bool = False) -> None:
        """Go through the whole bag, keeping only the decisions."""
        for _ in self.steps(progress=progress):
            pass

    def ever_confirmed(self, belief: str) -> dict[str, float]:
        """Return when each hypothesis was first confirmed, in that order."""
        first: dict[str, float] = {}
        for update in self.decisions:
            if update.belief == belief and update.decision == CONFIRMED:
                first.setdefault(update.hypothesis, update.time)
        return first

    @property
    def start(self) -> float:
        """The stamp of the first message of any source, from which expectations count.

        With no message, it is that of the first inferred frame.
        """
        all_statistics = [source.statistics for source in self.tracker.sources.values()]
        stamps = [
            statistics.first_stamp for statistics in all_statistics if statistics.first_stamp is not None
        ]
        frames = [
            statistics.first_frame_time
            for statistics in all_statistics
            if statistics.first_frame_time is not None
        ]
        return min(stamps or frames, default=self.tracker.clock.stamp)

    def _by_log_time(
        self, messages: Iterable[tuple[str, int, bytes]], ticks: Ticks | None
    ) -> Iterator[StepResult]:
        receive, tick = self.tracker.receive, self.tracker.tick
        for topic, time_ns, data in messages:
            if ticks:
                yield from map(tick, ticks(time_ns / 1e9))
            yield receive(topic, data, time_ns / 1e9)
        if ticks:
            yield from map(tick, ticks(self.bag.end_ns / 1e9))
        yield tick(max(self.bag.end_ns / 1e9, self.tracker.clock.now))

    def _by_sim_time(self, messages: Iterable[tuple[str, int, bytes]]) -> Iterator[StepResult]:
        assert self._read_clock
        now = 0.0
        for topic, _, data in messages:
            if topic != CLOCK:
                yield self.tracker.receive(topic, data, now)
                continue
            try:
                now = to_seconds(self._read_clock(data)[0])
            except InvalidMessageError:
                continue
            yield self.tracker.tick(now)

    def _resolve(self, written: str) -> str:
        topic = resolve_topic(written, self.namespace)
        if topic in ("/tf", "/tf_static"):  # Nav2 remaps these into a robot's namespace
            inside = resolve_topic(topic[1:], self.namespace)
            return inside if inside in self.bag.topics else topic
        return topic

    def _present_topics(self) -> list[str]:
        for name, source in self.tracker.config.sources.items():
            if not source.topic:
                raise InputError(f"sources.{name}.topic is missing")
        subscriptions, bag = self.tracker.subscriptions, self.bag
        present = [topic for topic in subscriptions if topic in bag.topics]
        has = f"it has {listing(sorted(bag.topics))}"
        if not any(subscriptions[topic].has_role("source") for topic in present):
            wanted = [
                topic for topic, subscription in subscriptions.items() if subscription.has_role("source")
            ]
            nested = [t.removesuffix(w) for w in wanted for t in bag.topics if t.endswith(w)]
            hint = f"; try --namespace {nested[0]}" if nested else ""
            raise InputError(f"{bag.path} has none of the configured topics ({listing(wanted)}); {has}{hint}")
        if absent := [
            t
            for t, subscription in subscriptions.items()
            if t not in present and not subscription.is_optional
        ]:
            self._warnings.append(f"{bag.path} lacks {listing(absent)}; {has}")
        return present

    def _refuse_misread_topics(self) -> None:
        """An empty frame fits almost any layout, so a guessed layout must also fit those that are not."""
        for name, subscription in self.tracker.subscriptions.items():
            for statistics in (
                each.statistics
                for each in subscription.handlers
                if each.role == "source" and each.statistics.invalid_count
            ):
                topic = self.bag.topics[name]
                allowed = statistics.message_count - 1 if topic.definition else statistics.hit_message_count
                if subscription.schema and statistics.invalid_count > allowed:
                    count = misfits(subscription.schema, (data for _, _, data in self.bag.messages([name])))
                    if count > allowed:
                        raise InputError(
                            f"{name} in {self.bag.path}: the bytes do not fit the layout of {topic.type} "
                            f"({count:,} of {statistics.message_count:,} messages); "
                            "if it was recorded with another version, give its .msg files with --msg-path"
                        )
