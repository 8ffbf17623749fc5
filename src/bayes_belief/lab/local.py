"""The belief node's work done in this process, for a lab that runs without ROS."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.storage import Topic
from bayes_belief.lab.topics import CLOCK, HEARD, TYPES, Message, encode
from bayes_belief.names import NODE_NAME, resolve_topic
from bayes_belief.outputs.topics import Outputs
from bayes_belief.settings.common import Config
from bayes_belief.tracker import Tracker


@dataclass
class _LocalPublisher:
    topic: str
    outbox: list[Message]

    def wanted(self) -> bool:
        return self.topic in HEARD

    def send(self, message: dict[str, Any] | bytes) -> None:
        if self.wanted():
            self.outbox.append(
                Message(self.topic, message) if isinstance(message, bytes) else encode(self.topic, message)
            )


class LocalBeliefs:
    """Answers a step's messages with what the node would publish."""

    def __init__(self, config: Config) -> None:
        self.tracker = Tracker(config)
        self._outbox: list[Message] = []
        self._outputs = Outputs(
            self.tracker, lambda topic, *_: _LocalPublisher(resolve_topic(topic), self._outbox), NODE_NAME
        )
        self._now = 0.0
        for topic in self.tracker.subscriptions.keys() & TYPES:
            self.tracker.bind(topic, get_schemas(Topic(topic, TYPES[topic]))[0])

    def __call__(self, messages: Sequence[Message]) -> list[Message]:
        for message in messages:
            if message.topic == CLOCK:
                clock = message.decode().clock
                self._now = clock.sec + clock.nanosec / 1e9
                self._outputs.publish(self.tracker.tick(self._now))
            elif message.topic in self.tracker.subscriptions:
                self._outputs.publish(self.tracker.receive(*message, self._now))
        self._outputs.publish_state(self._now)
        self._outputs.publish_views(self._now)
        answers = self._outbox.copy()
        self._outbox.clear()
        return answers
