"""The node's publishers."""

from typing import Any

from rclpy.qos import DurabilityPolicy

from bayes_belief.messages.serialize import Message, serializer
from bayes_belief.ros.messages import get_schema, message_class
from bayes_belief.ros.qos import QosOverrides

QUEUE = 1000


class RosPublisher:
    """An `Outlet` on a live, reliable topic."""

    def __init__(self, node: Any, overrides: QosOverrides, topic: str, type: str, latched: bool) -> None:
        full_name, depth = node.resolve_topic_name(topic), 1 if latched else QUEUE
        qos = overrides.profile(full_name, "publisher", depth=depth, reliable=True, latched=latched)
        self._publisher = node.create_publisher(message_class(type), topic, qos)
        self._serialize = serializer(get_schema(type))
        self._kept_on_request = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL and not latched

    def wanted(self) -> bool:
        return self._kept_on_request or bool(self._publisher.get_subscription_count())

    def send(self, message: Message | bytes) -> None:
        self._publisher.publish(message if isinstance(message, bytes) else self._serialize(message))
