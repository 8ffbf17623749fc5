"""ROS's `qos_overrides` parameters, such as `qos_overrides./detections.subscription.depth`."""

from collections.abc import Mapping
from typing import Any

from rclpy import qos
from rclpy.duration import Duration

from bayes_belief.errors import InputError
from bayes_belief.settings.declare import Setting, choose

PREFIX = "qos_overrides."
_ENUMS = {
    "reliability": qos.ReliabilityPolicy,
    "durability": qos.DurabilityPolicy,
    "history": qos.HistoryPolicy,
    "liveliness": qos.LivelinessPolicy,
}
_DURATIONS = ("deadline", "lifespan", "liveliness_lease_duration")  # in nanoseconds
_POLICIES = {
    **{
        name: Setting("text", None, "", choices=tuple(p.name.lower() for p in enum if p.name != "UNKNOWN"))
        for name, enum in _ENUMS.items()
    },
    **dict.fromkeys(_DURATIONS, Setting("integer", None, "", "[0, inf)")),
    "depth": Setting("integer", None, "", "[0, 1000000]"),
    "avoid_ros_namespace_conventions": Setting("flag", None, ""),
}
_FOREVER = 2**63 - 1


class QosOverrides:
    """Those of a configuration. One for a topic that the node does not use has no effect, as in rclpy."""

    def __init__(self, given: Mapping[str, object]) -> None:
        self.parameters: dict[str, Any] = {}
        self._policies: dict[tuple[str, str], dict[str, Any]] = {}
        for key in (key for key in given if key.lower().startswith(PREFIX)):
            parts = key.split(".")[1:]
            if len(parts) != 3 or not parts[0].startswith("/"):
                raise InputError(f"{key:.120}: write {PREFIX}/FULL/TOPIC.subscription.POLICY, or .publisher.")
            topic, entity, policy = parts
            choose(key, entity.partition("_")[0], ("publisher", "subscription"))  # an id may follow
            policy = choose(key, policy, _POLICIES)
            value = _POLICIES[policy].convert(key, given[key])
            if policy in _DURATIONS:
                value = min(value, _FOREVER)
            self.parameters[key] = value
            if policy in _ENUMS:
                value = _ENUMS[policy][value.upper()]
            elif policy in _DURATIONS:
                value = Duration(nanoseconds=value)
            self._policies.setdefault((topic, entity.lower()), {})[policy] = value

    def profile(self, topic: str, entity: str, *, depth: int, reliable: bool, latched: bool) -> Any:
        """Return the QoSProfile of a "publisher" or a "subscription", given the topic's full name."""
        usual = {
            "history": qos.HistoryPolicy.KEEP_LAST,
            "depth": depth,
            "reliability": qos.ReliabilityPolicy.RELIABLE if reliable else qos.ReliabilityPolicy.BEST_EFFORT,
            "durability": qos.DurabilityPolicy.TRANSIENT_LOCAL if latched else qos.DurabilityPolicy.VOLATILE,
        }
        return qos.QoSProfile(**usual | self._policies.get((topic, entity), {}))
