"""What the messages about beliefs and decisions say, and where a message goes."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.outputs.cdr import Status
from bayes_belief.types import Update

Message = dict[str, Any]
OK, WARN, ERROR, STALE = range(4)
DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
_LAST_SECOND = 2**31 - 1


class Publisher(Protocol):
    """One topic of a live node or of a bag."""

    def wanted(self) -> bool: ...

    def send(self, message: Message | bytes) -> None: ...


#: Makes the outlet of a topic, named as in a node, from its type and whether it is latched.
PublisherFactory = Callable[[str, str, bool], Publisher]


def pose_fields(pose: Sequence[float]) -> Message:
    x, y, z, qx, qy, qz, qw = pose
    return {"position": {"x": x, "y": y, "z": z}, "orientation": {"x": qx, "y": qy, "z": qz, "w": qw}}


def stamp_of(t: float) -> dict[str, int]:
    sec, nanosec = divmod(round(min(max(t, 0.0), _LAST_SECOND) * 1e6), 10**6)
    return {"sec": sec, "nanosec": nanosec * 1000}


def belief_status(belief: AnyBelief, most: int) -> Status:
    return Status(belief.name, f"{len(belief.confirmed)} confirmed", belief.get_top_hypotheses(most))


def confirmed_status(belief: AnyBelief) -> Status:
    return Status(belief.name, f"{len(belief.confirmed)} confirmed", [(name, 1) for name in belief.confirmed])


def decision_status(update: Update) -> Status:
    values = ("hypothesis", update.hypothesis), ("probability", update.probability)
    return Status(update.belief, update.decision, values)
