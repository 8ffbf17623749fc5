"""The node's executor: it delivers messages in order of arrival, for a fraction of the usual cost.

rclpy's default executor spends several times more on a message than the whole tracker does. Its
EventsExecutor is cheaper, but Humble lacks it, it queues without bound under overload, and it cannot
pass on the sequence numbers that show a lost frame. So subscriptions are read from the wait set
that both are built on, and the default executor is left with the services.

That wait set is private to rclpy. If it is not as expected, the default executor does everything.
"""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.subscription import Subscription

from bayes_belief.ros.arrivals import ArrivalEstimator, StallMonitor, order_key

#: Takes a serialized message, the wall time of its arrival, the time now, and rclpy's message info.
Callback = Callable[[bytes, float, float, Mapping[str, Any]], None]
_Taken = tuple[float, float, Any, Any, Mapping[str, Any]]  # order, arrival, subscription, message, info

_WAITS_AFTER_REQUEST = 100  # that include the services, since one request is often followed by more
_API_ERRORS = (ImportError, AttributeError, TypeError, LookupError, ValueError)
_NO_MESSAGE_INFO = {"source_timestamp": 0, "received_timestamp": 0}  # 0 is rmw's value for an unknown time


class Executor:
    """Serves every subscription and service of one node."""

    def __init__(self, node: Any, monitor: StallMonitor) -> None:
        self._node, self._monitor = node, monitor
        self._default = SingleThreadedExecutor(context=node.context)
        self._default.add_node(node)
        self._receivers: dict[Any, tuple[ArrivalEstimator, Callback]] = {}
        self._reader: _WaitSetReader | None = _WaitSetReader(node, self._receivers, monitor)
        self._delivered = False

    def subscribe(self, message_class: Any, topic: str, qos: Any, callback: Callback) -> Any:
        """Return a new subscription to serialized messages."""
        estimator = ArrivalEstimator(self._monitor)

        def deliver(data: bytes, info: Mapping[str, Any]) -> None:  # only the default executor calls this
            now, self._delivered = self._monitor.now(), True
            callback(data, estimator.estimate(info, now), now, info)

        # Humble's executor passes only the message. Later ones add `info` only if the callback requires it.
        passes_info = hasattr(Subscription, "CallbackType")
        handler = deliver if passes_info else partial(deliver, info=_NO_MESSAGE_INFO)
        subscription = self._node.create_subscription(message_class, topic, handler, qos, raw=True)
        self._receivers[subscription] = estimator, callback
        self._note_change()
        return subscription

    def unsubscribe(self, subscription: Any) -> None:
        self.set_deferred(subscription, is_deferred=False)
        del self._receivers[subscription]
        self._node.destroy_subscription(subscription)
        self._note_change()

    def set_deferred(self, subscription: Any, *, is_deferred: bool) -> None:
        """Let the messages of `subscription` wait until another message or a timeout wakes the node.

        They keep their order among the other messages. A wakeup costs more than a pose takes to store.
        """
        if self._reader and is_deferred != (subscription in self._reader.deferred):
            self._reader.deferred ^= {subscription}
            self._note_change()

    def spin_once(self, timeout: float) -> bool:
        """Deliver the oldest message, or else serve a request. Return False if the queues stayed empty."""
        self._monitor.timeout = timeout = max(timeout, 0.0)
        if not (reader := self._reader):
            return self._spin_default(timeout)
        try:
            taken = reader.take(timeout)
        except _API_ERRORS as error:
            self._node.get_logger().warning(
                f"this rclpy's wait set is not as expected ({error!r:.200}), so its slower executor is used"
            )
            reader.group.reserved, self._reader = False, None
            return self._spin_default(timeout)
        if not taken:
            return self._serve_request()
        _, arrival, subscription, message, info = taken
        if receiver := self._receivers.get(subscription):
            receiver[1](message, arrival, self._monitor.read_at, info)
        else:  # rclpy's own, for /clock
            subscription.callback(message)
        return True

    def poll_services(self) -> None:
        """Call this regularly: it answers a request that messages kept waiting, and looks for the next.

        Services stay out of most waits, since each one makes a wait dearer.
        """
        self._serve_request()
        if self._reader:
            self._reader.service_waits = max(self._reader.service_waits, 1)

    def shut_down(self) -> None:
        self._default.shutdown()

    def _spin_default(self, timeout: float) -> bool:
        self._delivered = False
        for wait in (timeout, 0, 0):  # a turn may go to a service, or to /clock
            self._default.spin_once(timeout_sec=wait)
            if self._delivered:
                return True
        return False

    def _serve_request(self) -> bool:
        if not (self._reader and self._reader.has_request):
            return False
        self._reader.has_request = False
        self._default.spin_once(timeout_sec=0)
        self._note_change()  # setting use_sim_time makes or destroys a subscription
        return True

    def _note_change(self) -> None:
        if self._reader:
            self._reader.wait_set = None


class _ReservedGroup(ReentrantCallbackGroup):  # type: ignore[misc]
    """Subscriptions that the default executor must leave alone."""

    reserved = True

    def can_execute(self, entity: object) -> bool:
        return not self.reserved


class _WaitSetReader:
    """Every use of rclpy's private API."""

    def __init__(
        self, node: Any, receivers: Mapping[Any, tuple[ArrivalEstimator, Callback]], monitor: StallMonitor
    ) -> None:
        self._node, self._receivers, self._monitor = node, receivers, monitor
        self._heads: dict[Any, _Taken] = {}  # the oldest message of each queue
        self._last_pointer = 0  # of the subscription whose message was returned last
        self._waited_at = 0.0  # every queue that held a message at this time has one in `_heads`
        self._deferred_pointers: list[int] = []
        self.deferred: set[Any] = set()  # the subscriptions that are polled after a wait, and never end one
        self.group = _ReservedGroup()
        self.wait_set: Any = None  # until it is built for the node's present subscriptions
        self.service_waits = 0  # how many more waits include the services
        self.has_request = False

    def take(self, timeout: float) -> _Taken | None:
        """Return the message that arrived first, and wait up to `timeout` seconds if there is none."""
        heads = self._heads
        if heads and self.wait_set and not self.service_waits:
            # Only the queue of the previous message has changed since the last wait.
            self._take_head(self._last_pointer, self._monitor.now())
            if min(head[0] for head in heads.values()) > self._waited_at:
                self._wait(0.0)
        else:
            self._wait(0.0 if heads or self._last_pointer in self._deferred_pointers else timeout)
        if not heads:
            self._last_pointer = 0
            return None
        self._last_pointer = (
            min(heads, key=lambda key: heads[key][0]) if len(heads) > 1 else next(iter(heads))
        )
        return heads.pop(self._last_pointer)

    def _wait(self, timeout: float) -> None:
        """Wait until a message arrives that is not deferred, then take the oldest message of each queue."""
        wait_set = self.wait_set or self._build()
        wait_set.clear_entities()
        for handle in self._handles:
            wait_set.add_subscription(handle)
        if with_services := self.service_waits > 0:
            self.service_waits -= 1
            for handle in self._services:
                wait_set.add_service(handle)
        wait_set.wait(int(timeout * 1e9))
        now = self._waited_at = self._monitor.now()
        for pointer in wait_set.get_ready_entities("subscription") + self._deferred_pointers:
            self._take_head(pointer, now)
        if with_services and wait_set.get_ready_entities("service"):
            self.has_request, self.service_waits = True, _WAITS_AFTER_REQUEST

    def _take_head(self, pointer: int, now: float) -> None:
        subscription, handle, estimator = self._subscriptions[pointer]
        if pointer not in self._heads and (
            taken := handle.take_message(subscription.msg_type, subscription.raw)
        ):
            message, info = taken
            arrival = estimator.estimate(info, now)
            self._heads[pointer] = order_key(info, arrival, now), arrival, subscription, message, info

    def _build(self) -> Any:
        self._subscriptions = {}
        for each in self._node.subscriptions:
            each.callback_group = self.group
            estimator = (
                self._receivers[each][0] if each in self._receivers else ArrivalEstimator(self._monitor)
            )
            self._subscriptions[each.handle.pointer] = each, each.handle, estimator
        self._handles = [each.handle for each in self._node.subscriptions if each not in self.deferred]
        self._deferred_pointers = [subscription.handle.pointer for subscription in self.deferred]
        self._services = [each.handle for each in self._node.services]
        for pointer, head in list(self._heads.items()):
            if head[2] not in self._node.subscriptions:
                del self._heads[pointer]
        rclpy = import_module("rclpy.impl.implementation_singleton").rclpy_implementation
        counts = len(self._subscriptions), 0, 0, 0, len(self._services), 0
        self.wait_set = rclpy.WaitSet(*counts, self._node.context.handle)
        return self.wait_set
