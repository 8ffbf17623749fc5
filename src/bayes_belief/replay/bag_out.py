"""A replay that writes what the node would publish into a bag."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.storage import Topic
from bayes_belief.bags.writer import BagWriter
from bayes_belief.errors import InputError
from bayes_belief.inputs.clock import Clock
from bayes_belief.messages.serialize import Message
from bayes_belief.names import NODE_NAME, resolve_topic
from bayes_belief.outputs.topics import Outputs
from bayes_belief.replay.run import Replay
from bayes_belief.types import StepResult

SLOW_RATE = 1.0  # of diagnostics, drawings and maps, in Hz
LONGEST_SILENCE = 60.0  # seconds of a gap in the bag through which the timers go on
SNAPSHOT_SIZE = 12  # values in a snapshot of the beliefs; a larger one is written that much less often


def _tick_at(time: float, rate: float) -> int:
    return math.floor((time + 1e-6) * rate)  # today's times are floats only to a quarter of a microsecond


@dataclass
class _Timer:
    rate: float
    publish: Callable[[float], object]
    throttled: bool = True  # by the size of a snapshot
    due: float = -math.inf
    version: int = 0  # of the beliefs, when it last fired


class BagOut:
    """Give `process_step` each of `replay.steps(ticks=self.ticks)`, then call `finish`.

    A message's log time is when the node would have sent it. Every update is written. Snapshots of all
    hypotheses are thinned, as a busy node thins them, so that their cost does not grow with the map.
    """

    def __init__(self, replay: Replay, writer: BagWriter) -> None:
        self._replay, self._writer, self._tracker = replay, writer, replay.tracker
        self._forwarded = dict(_own_types(replay))
        self._version, self._due = 0, -math.inf
        self._tracker.set_details(True)
        self._outputs = outputs = Outputs(
            self._tracker, self._open, resolve_topic(NODE_NAME, replay.namespace)
        )
        self._timers = [
            _Timer(self._tracker.config.publish_rate, outputs.publish_state),
            _Timer(SLOW_RATE, outputs.publish_views),
            _Timer(SLOW_RATE, lambda now: outputs.publish_health(now, {}), throttled=False),
        ]

    def ticks(self, until: float) -> Iterator[float]:
        """Yield each time before `until` at which a timer is due, since timers fire between messages too."""
        last = min(until, self._tracker.clock.now + LONGEST_SILENCE)
        while self._due < last - 1e-6:
            yield max(self._due, self._tracker.clock.now)

    def process_step(self, result: StepResult) -> None:
        now = self._tracker.clock.now
        self._version += len(result.updates)
        self._outputs.publish(result)
        if now + 1e-6 >= self._due:
            for timer in self._timers:
                if now + 1e-6 >= timer.due:
                    timer.publish(now)
                    size = self._outputs.snapshot_size if timer.throttled else 0
                    ticks = _tick_at(now, timer.rate) + max(math.ceil(size / SNAPSHOT_SIZE), 1)
                    timer.due, timer.version = ticks / timer.rate, self._version
            self._due = min(timer.due for timer in self._timers)

    def finish(self) -> None:
        """Write the end state, which may be younger than the last snapshots."""
        now = self._tracker.clock.now
        for timer in self._timers:
            if timer.throttled and timer.version != self._version:
                timer.publish(now)

    def _open(self, written: str, type: str, latched: bool) -> "_BagPublisher":
        topic = self._forwarded.get(written, Topic("", type))
        same = (each for each in self._forwarded.values() if each.type == type)
        if type.startswith("vision_msgs/") and written not in self._forwarded and any(map(_is_older, same)):
            raise InputError(f"a bag has room for one version of {type}")  # so `markers` is left out
        topic = topic._replace(name=resolve_topic(written, self._replay.namespace))
        return _BagPublisher(topic, latched, self._writer, self._tracker.clock)


def _own_types(replay: Replay) -> Iterator[tuple[str, Topic]]:
    """Yield each `forward` topic that has its source's own type, and the input bag's definition of that."""
    tracker = replay.tracker
    for topic, subscription in tracker.subscriptions.items():
        for source in (tracker.sources[name] for name in subscription.source_names):
            forward = source.config.forward
            if (
                subscription.schema
                and forward
                and not tracker.gates[source.belief_name].get_forwarded_type(source.name, None)
            ):
                yield forward.topic, replay.defined_topic(topic)


def _is_older(topic: Topic) -> bool:
    return get_schemas(topic)[0] != get_schemas(Topic("", topic.type))[0]


@dataclass
class _BagPublisher:
    topic: Topic
    latched: bool
    writer: BagWriter
    clock: Clock

    def wanted(self) -> bool:
        return True

    def send(self, message: Message | bytes) -> None:
        if (now := self.clock.now) > -math.inf:  # before the first message, there is no time to give it
            self.writer.write(self.topic, round(now * 1e6) * 1000, message, latched=self.latched)
