"""The simulated rover on ROS: its topics, and lockstep with the belief node."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile

from bayes_belief.lab.topics import (
    CLOCK,
    COMMANDS,
    DEMO,
    HEARD,
    HEAT_MAP,
    NEXT_LOOK,
    SENSORS,
    TYPES,
    UPDATES,
    Message,
)
from bayes_belief.names import NODE_NAME
from bayes_belief.ros.messages import message_class

PATIENCE = 60.0  # seconds to wait for the belief node


class Rover:
    """Publishes on the topics in `sent`, and collects what arrives on those in `heard`."""

    def __init__(self, node: Any, sent: Iterable[str], heard: Iterable[str]) -> None:
        self.node = node
        self._inbox: list[Message] = []
        self._publishers = {
            topic: node.create_publisher(message_class(TYPES[topic]), topic, 10) for topic in sent
        }
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic in heard:
            qos = latched if topic in (NEXT_LOOK, HEAT_MAP) else 100
            node.create_subscription(
                message_class(TYPES[topic]), topic, partial(self._hear, topic), qos, raw=True
            )

    def publish(self, messages: Iterable[Message]) -> None:
        for topic, data in messages:
            self._publishers[topic].publish(data)

    def collect(self) -> list[Message]:
        """Return what has arrived since the last call."""
        messages, self._inbox = self._inbox, []
        return messages

    def _hear(self, topic: str, data: bytes) -> None:
        self._inbox.append(Message(topic, data))


class LockstepRover(Rover):
    """Answers a step's messages with all that the belief node published for them.

    The node serves a request only after the messages that it has received, and replies after it has
    published for them. So a request that changes nothing tells us that it has caught up.
    """

    def __init__(self, node: Any, executor: Any, alive: Callable[[], bool]) -> None:
        super().__init__(node, [*COMMANDS, *SENSORS, *DEMO], HEARD)
        self._executor, self._alive = executor, alive
        self._client = node.create_client(GetParameters, f"/{NODE_NAME}/get_parameters")
        self._searching = False
        self._clock = -1.0

    def connect(self, inputs: Iterable[str], searching: bool) -> None:
        """Wait until the node listens to its `inputs`, and, if it is `searching`, has given its advice."""
        publishers = [self._publishers[topic] for topic in {CLOCK, *inputs} if topic in self._publishers]
        self._wait(lambda: all(publisher.get_subscription_count() for publisher in publishers))
        self._wait(self._client.service_is_ready)
        self._catch_up()
        self._searching = searching
        self._await_advice()

    def __call__(self, messages: Sequence[Message]) -> list[Message]:
        *context, frame = messages
        resets = self._clock_went_back(context)
        self.publish(context)
        self._catch_up()  # DDS keeps no order between topics
        self.publish([frame])
        self._catch_up()
        self._catch_up()  # the first request may have overtaken the frame, if they arrived together
        if resets or self._has(UPDATES):
            self._await_advice()
        return self.collect()

    def _clock_went_back(self, messages: Sequence[Message]) -> bool:
        clock = next(message for message in messages if message.topic == CLOCK).decode().clock
        before, self._clock = self._clock, clock.sec + clock.nanosec / 1e9
        return bool(self._clock < before)

    def _await_advice(self) -> None:
        """A search's topics go out on the node's own timer, some time after the belief has changed."""
        if self._searching:
            self._spin(lambda: self._has(NEXT_LOOK) and self._has(HEAT_MAP), 5.0)

    def _catch_up(self) -> None:
        def answered() -> bool:  # The first reply can be lost while the two ends discover each other.
            return self._spin(self._client.call_async(GetParameters.Request()).done, 1.0)

        self._wait(answered)
        count = -1
        while count != len(self._inbox):
            count = len(self._inbox)
            for _ in HEARD:
                self._executor.spin_once(timeout_sec=0.0)

    def _has(self, topic: str) -> bool:
        return any(message.topic == topic for message in self._inbox)

    def _wait(self, ready: Callable[[], bool]) -> None:
        if not self._spin(ready, PATIENCE):
            raise TimeoutError("the belief node did not answer")

    def _spin(self, ready: Callable[[], bool], seconds: float) -> bool:
        for _ in _for(seconds):
            if ready():
                return True
            if not self._alive():
                raise TimeoutError("the belief node stopped")
            self._executor.spin_once(timeout_sec=0.05)
        return False


def _for(seconds: float) -> Iterator[None]:
    """Yield until `seconds` have passed, not counting a long stop such as Ctrl-Z."""
    while seconds > 0:
        start = time.monotonic()
        yield
        seconds -= min(time.monotonic() - start, 1.5)


@contextmanager
def lockstep_rover(alive: Callable[[], bool]) -> Iterator[LockstepRover]:
    """Join the ROS domain of this process's environment. `alive` tells whether the belief node runs."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(
            "rover", context=context, start_parameter_services=False, enable_rosout=False
        )
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        try:
            yield LockstepRover(node, executor, alive)
        finally:
            executor.shutdown()
            node.destroy_node()
    finally:
        context.try_shutdown()
