"""Subscribing to one topic in a way that suits its publishers: their type, their QoS, and their absence."""

import math
import time
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSCompatibility, ReliabilityPolicy, qos_check_compatible

from bayes_belief.errors import InputError
from bayes_belief.inputs.source import Source
from bayes_belief.inputs.subscriptions import Subscription
from bayes_belief.outputs.diagnostics import Problem
from bayes_belief.outputs.messages import ERROR, STALE, WARN
from bayes_belief.ros.arrivals import StallMonitor
from bayes_belief.ros.executor import Executor
from bayes_belief.ros.messages import MissingPackage, get_schema, message_class
from bayes_belief.ros.qos import QosOverrides
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.tracker import Tracker

QUEUE = 2000  # messages; images have a queue of one, or of ten if only their stamps are read
MAX_WAIT = 1.0  # seconds after its arrival at which a frame is dropped, being too old to act on
MAX_WAIT_TO_FORWARD = 0.5  # Nav2's docking rejects a pose whose stamp is a second old
_DISCOVERY_TIME = 2.0  # seconds in which the publishers that were there before the node are found
_FULL_CHECK = 10  # one check of the publishers in so many reads their QoS, whatever their count
_SETTINGS = {"prior", "camera_info", "pose", "tf_static"}  # roles whose latched last value is worth having


class Inputs(NamedTuple):
    """What the subscribers of one node share."""

    node: Any
    executor: Executor
    monitor: StallMonitor
    overrides: QosOverrides
    tracker: Tracker
    deliver: Callable[[str, bytes, float], None]  # takes a route's topic, the bytes, and their arrival


class _Subscription(NamedTuple):
    request: tuple[str, bool]  # the type, and whether it is reliable
    qos: Any
    handle: Any


class TopicSubscriber:
    """Keeps the subscriptions of one route.

    A volatile subscription hears every publisher. Where older messages count, a latched one is added for
    the publishers that keep them, and the second copy of a message is left out.
    """

    def __init__(self, inputs: Inputs, route: Subscription) -> None:
        self._inputs, self._route, self._tracker = inputs, route, inputs.tracker
        self.key = route.topic  # in `tracker.subscriptions`
        self.problem: Problem | None = None
        self.has_short_queue = False
        self._name = route.configured_topic  # before remapping
        self._subscriptions: dict[bool, _Subscription] = {}  # by whether each is latched
        self._publishers: int | None = None
        self._discovered_by = time.monotonic() + _DISCOVERY_TIME
        self._checks, self._flowing = 0, False  # whether a message has come since the last check
        self._sequence: int | None = None  # of the last message, if it was the only publisher's
        roles = {each.role for each in route.handlers if each.role != "source"}
        sources = [self._tracker.sources[name] for name in route.source_names]
        self._events = bool(sources) and not any(source.is_periodic for source in sources)
        self._wants_history = roles <= _SETTINGS and (self._events or not sources)
        # Whether each recent message came first on the latched subscription, by source timestamp and hash.
        self._heard: dict[tuple[int, int], bool] = {}
        self._max_wait = _max_wait(self._tracker, roles, sources)
        self._detections = any(isinstance(source.config, DetectorConfig) for source in sources)
        self._last_arrival = -math.inf
        if route.type:
            with suppress(MissingPackage):  # `check_publishers` reports it
                self._subscribe(route.type, reliable=route.qos != "best_effort", latched=False)

    @property
    def waiting(self) -> bool:
        """Whether a publisher may yet appear that is not being heard."""
        return not self._publishers and not self._route.is_optional

    def check_publishers(self) -> None:
        """Subscribe anew if the publishers call for it, and set `problem`."""
        self._prefer_namespaced_tf()
        route, node, before = self._route, self._inputs.node, self._publishers
        self._update_deferral()
        self._checks, flowing, self._flowing = self._checks + 1, self._flowing, False
        # Counting is ten times cheaper. A publisher that was replaced shows as a silence.
        if (
            self._checks % _FULL_CHECK
            and (flowing or not before)
            and node.count_publishers(route.topic) == before
        ):
            return
        publishers = node.get_publishers_info_by_topic(route.topic)
        self._publishers = len(publishers)
        if self._publishers != before:
            # A publisher that starts after the node numbers its messages from 1, so early losses show.
            is_new = before == 0 and time.monotonic() > self._discovered_by
            self._sequence = 0 if is_new and self._events and not self._subscriptions else None
        try:
            self.problem = self._match(publishers)
        except MissingPackage as error:
            self.problem = Problem(ERROR, str(error))
        except InputError as error:
            self.problem = Problem(ERROR, f"wrong type: {error}")
        except RuntimeError as error:  # rcl's
            self.problem = Problem(ERROR, f"cannot subscribe to {route.topic}: {error}")
        self._tracker.inputs.set_published(self.key, not self.problem or self.problem.level == WARN)

    def _update_deferral(self) -> None:
        """Keep the robot's poses from waking the node. They are needed only when a frame arrives."""
        is_deferred = (
            bool(self._publishers)
            and not self.has_short_queue
            and self._tracker.inputs.holds_only_robot_poses(self.key)
        )
        for subscription in self._subscriptions.values():
            self._inputs.executor.set_deferred(subscription.handle, is_deferred=is_deferred)

    def _prefer_namespaced_tf(self) -> None:
        """Nav2 remaps TF into a robot's namespace. As in a replay, that topic is read if it is there."""
        if self._name == self._route.topic and self._name in ("/tf", "/tf_static"):
            node = self._inputs.node
            inside = node.resolve_topic_name(self._name[1:])
            if inside != self._name and node.count_publishers(inside):
                node.get_logger().info(f"listening to {inside} in place of {self._name}")
                self._name = self._route.topic = inside
                for subscription in self._subscriptions.values():
                    self._inputs.executor.unsubscribe(subscription.handle)
                self._subscriptions.clear()
                self._publishers = None

    def _match(self, publishers: list[Any]) -> Problem | None:
        route = self._route
        if not publishers:
            if route.is_optional:
                return None
            if route.type:
                message_class(route.type)
            return Problem(STALE, f"no publisher on {route.topic}")
        types = sorted({publisher.topic_type for publisher in publishers})
        current = route.schema.name if route.schema else ""
        type = route.type or (current if current in types else types[0])
        if type not in types:
            raise InputError(f"{route.topic} has {types[0]}, not {type}")
        offers = [publisher.qos_profile for publisher in publishers if publisher.topic_type == type]
        kept = [offer for offer in offers if offer.durability == DurabilityPolicy.TRANSIENT_LOCAL]
        for latched, group in ((True, kept if self._wants_history else []), (False, offers)):
            if group:
                reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in group)
                self._subscribe(type, reliable if route.qos == "auto" else route.qos == "reliable", latched)
        verdicts = [qos_check_compatible(offer, self._subscriptions[False].qos) for offer in offers]
        if reasons := [reason for verdict, reason in verdicts if verdict == QoSCompatibility.ERROR]:
            text = f"QoS mismatch on {route.topic}: {reasons[0].removeprefix('ERROR: ')}"
            return Problem(WARN if len(reasons) < len(offers) else ERROR, f"{text} see qos and qos_overrides")
        if len(types) > 1:
            return Problem(WARN, f"wrong type: {route.topic} has {' and '.join(types)}; reading {type}")
        return None

    def _subscribe(self, type: str, reliable: bool, latched: bool) -> None:
        route, executor = self._route, self._inputs.executor
        if (old := self._subscriptions.get(latched)) and old.request == (type, reliable):
            return
        if not route.schema or route.schema.name != type:
            self._tracker.bind(self.key, get_schema(type))
        if old:
            executor.unsubscribe(self._subscriptions.pop(latched).handle)
        depth = 1 if route.has_images else 10 if type.endswith("Image") else QUEUE
        qos = self._inputs.overrides.profile(
            route.topic, "subscription", depth=depth, reliable=reliable, latched=latched
        )
        self.has_short_queue = qos.depth < QUEUE
        handle = executor.subscribe(message_class(type), self._name, qos, partial(self._take, latched))
        self._subscriptions[latched] = _Subscription((type, reliable), qos, handle)

    def _take(self, latched: bool, data: bytes, arrival: float, now: float, info: Mapping[str, Any]) -> None:
        self._flowing = True
        # With two subscriptions, the latched one has the numbers from the start.
        if self._publishers == 1 and latched == (True in self._subscriptions):
            self._count_lost(info.get("publication_sequence_number"))
        if self._wants_history and self._is_copy(latched, data, info):
            return
        gap, self._last_arrival = arrival - self._last_arrival, arrival
        # A lone look, or a pose that is latched, has no successor to stand in for it.
        if now - arrival > self._max_wait and (
            self._detections or (gap < MAX_WAIT and True not in self._subscriptions)
        ):
            self._tracker.inputs.record_dropped(self.key, 1)
            return
        self._inputs.deliver(self.key, data, arrival)
        if arrival < self._inputs.monitor.resumed_at:  # those after it may be lost, with nothing to show it
            self._tracker.inputs.record_dropped(self.key, 0)

    def _count_lost(self, sequence: int | None) -> None:
        last, self._sequence = self._sequence, sequence
        if sequence and last is not None and sequence > last + 1:
            if self._inputs.node.count_publishers(self._route.topic) > 1:  # a new one, with its own numbers
                self._publishers = None
                return
            self._tracker.inputs.record_dropped(self.key, sequence - last - 1)
            if not last:
                self._tracker.warnings.append(
                    f"{self.key}: {sequence - 1} messages were sent before the node had learnt their type; "
                    "give the source a `type`"
                )

    def _is_copy(self, latched: bool, data: bytes, info: Mapping[str, Any]) -> bool:
        """Tell whether the other subscription has had this. Of settings, only the last is remembered."""
        key, heard = (info["source_timestamp"], hash(data)), self._heard
        if key in heard:
            # With no source_timestamp, equal bytes on the same subscription are a new message.
            return bool(info["source_timestamp"]) or heard[key] != latched
        heard[key] = latched
        if len(heard) > (2 * QUEUE if self._events else 1):
            del heard[next(iter(heard))]
        return False


def _max_wait(tracker: Tracker, roles: Set[str], sources: list[Source]) -> float:
    """Return the age at which messages are dropped, given a topic's sources and its other roles."""
    if not (roles <= {"frames", "pose", "tf"} and all(source.is_periodic for source in sources)):
        return math.inf
    forwards = any(source.config.forward for source in tracker.sources.values() if source.is_periodic)
    return MAX_WAIT_TO_FORWARD if forwards else MAX_WAIT
