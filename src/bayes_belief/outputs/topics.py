"""Which topics the node has, and when each is sent. Output that nobody wants is not built."""

from collections.abc import Callable, Mapping
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.tracked import TrackedBelief
from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.names import topic_token
from bayes_belief.outputs.cdr import diagnostic_array, serialize_pose_stamped, update_array
from bayes_belief.outputs.diagnostics import Diagnostics, Problem
from bayes_belief.outputs.messages import (
    DIAGNOSTICS,
    Message,
    Publisher,
    PublisherFactory,
    belief_status,
    confirmed_status,
    decision_status,
    stamp_of,
)
from bayes_belief.outputs.places import PoseTopics
from bayes_belief.outputs.visualization import Visualization
from bayes_belief.tracker import Tracker
from bayes_belief.types import ForwardedPose, StepResult, Update

_ID_SIZE, _PLACE_SIZE = 4, 3  # how many values of a snapshot an id's own topics count as, and a place
_TIME, _DECISION = attrgetter("time"), attrgetter("decision")


class _IdTopics(NamedTuple):
    probability: Publisher
    confirmed: Publisher


class _LatchedTopic:
    """First sent when it is wanted, and from then on at each change, so that its kept message is current."""

    def __init__(self, belief: str, outlet: Publisher, build: Callable[[Message], Message | None]) -> None:
        self.belief, self.outlet, self.build = belief, outlet, build
        self.sent: object = None


class Outputs:
    """Call `publish` with each `StepResult`, and the state, view and health methods on timers."""

    def __init__(self, tracker: Tracker, open_outlet: PublisherFactory, node: str) -> None:
        self._tracker, self._open = tracker, open_outlet
        self._beliefs = open_outlet("~/beliefs", DIAGNOSTICS, False)
        self._decisions = open_outlet("~/decisions", DIAGNOSTICS, False)
        self.updates = open_outlet("~/updates", DIAGNOSTICS, False)
        self._health = open_outlet("/diagnostics", DIAGNOSTICS, False)
        self._markers = open_outlet("~/visualization", "visualization_msgs/msg/MarkerArray", False)
        self._diagnostics, self._visualization = Diagnostics(tracker, node), Visualization(tracker)
        self._ids: dict[tuple[str, str], _IdTopics] = {}
        #: How many values the last `publish_state` had to send.
        self.snapshot_size = 0
        self._places: list[PoseTopics] = []
        self._latched: list[_LatchedTopic] = []
        for belief in tracker.beliefs.values():
            self._open_belief(belief)
        self._confirmed, self._decided = open_outlet("~/confirmed", DIAGNOSTICS, True), False
        self._publish_confirmed(tracker.clock.now)
        self._forwards: dict[str, Publisher] = {}
        self.open_forwards()

    def open_forwards(self) -> None:
        """Open each `forward` topic whose type is known. A closure's is its source's, once that is bound."""
        for name, source in self._tracker.sources.items():
            forward = source.config.forward
            if not (forward and source.config.topic) or name in self._forwards:
                continue
            if type := self._tracker.gates[source.belief_name].get_forwarded_type(name, source.schema):
                self._forwards[name] = self._open(forward.topic, type, False)

    def is_awaited(self) -> bool:
        """Tell whether anyone subscribes to a topic that is sent at once."""
        confirmed = (topics.confirmed for topics in self._ids.values())
        return any(
            each.wanted() for each in (*self._forwards.values(), self._decisions, self.updates, *confirmed)
        )

    def publish(self, result: StepResult) -> None:
        """Publish what does not wait for a timer: the forwarded messages first, then the updates."""
        for source, message in result.forwarded:
            self._forward(source, message)
        if result.updates:
            self.publish_updates(result.updates)

    def publish_updates(self, updates: list[Update]) -> None:
        decisions = list(filter(_DECISION, updates))
        for update in decisions:
            self._decided = True
            if topics := self._ids.get((update.belief, update.hypothesis)):
                topics.confirmed.send({"data": update.confirmed})
        if decisions and self._decisions.wanted():
            for time, batch in groupby(decisions, _TIME):
                self._decisions.send(diagnostic_array(stamp_of(time), map(decision_status, batch)))
        if self.updates.wanted():
            for time, batch in groupby(updates, _TIME):
                self.updates.send(update_array(stamp_of(time), list(batch)))

    def publish_state(self, now: float) -> None:
        """Send the beliefs, stamped `now`."""
        tracker, stamp = self._tracker, stamp_of(now)
        self.snapshot_size = _ID_SIZE * len(self._ids) + _PLACE_SIZE * sum(
            each.publish(now) for each in self._places
        )
        if self._beliefs.wanted():
            most = tracker.config.max_published
            statuses = [belief_status(belief, most) for belief in tracker.beliefs.values()]
            self.snapshot_size += sum(len(status.values) for status in statuses)
            self._beliefs.send(diagnostic_array(stamp, statuses))
        if self._decided:
            self._publish_confirmed(now)
            self.snapshot_size += sum(len(belief.confirmed) for belief in tracker.beliefs.values())
        for (name, id), topics in self._ids.items():
            if topics.probability.wanted():
                topics.probability.send({"data": tracker.beliefs[name].get_probability(id)})
            if topics.confirmed.wanted():
                topics.confirmed.send({"data": id in tracker.beliefs[name].confirmed})

    def publish_views(self, now: float) -> None:
        """Send what is costly to build: the drawing, and each kind's own topics if they have changed."""
        if self._markers.wanted():
            self._markers.send(self._visualization.message())
        for topic in self._latched:
            version = self._tracker.get_version(topic.belief)
            if topic.sent != version and (topic.sent is not None or topic.outlet.wanted()):
                topic.sent = version
                if message := topic.build(stamp_of(now)):
                    topic.outlet.send(message)

    def publish_health(self, now: float, problems: Mapping[str, Problem]) -> None:
        """Send `/diagnostics`, given what is wrong with each topic in the graph."""
        if self._health.wanted():
            self._health.send(diagnostic_array(stamp_of(now), self._diagnostics.statuses(problems)))

    def _publish_confirmed(self, now: float) -> None:
        """Latch all that is confirmed, for a subscriber that joins late. It is sent even with none yet."""
        self._decided = False
        self._confirmed.send(
            diagnostic_array(stamp_of(now), map(confirmed_status, self._tracker.beliefs.values()))
        )

    def _open_belief(self, belief: AnyBelief) -> None:
        config, token = self._tracker.config, topic_token(belief.name)
        prefix = f"~/{'_' * token[0].isdigit()}{token}"
        if len(belief.config.ids) > config.max_id_topics:
            self._tracker.warnings.append(
                f"only the first {config.max_id_topics} ids of {belief.name} get topics; see max_id_topics"
            )
        bases = {id: f"{prefix}/id_{topic_token(id)}" for id in belief.config.ids[: config.max_id_topics]}
        if isinstance(belief, TrackedBelief):
            self._places.append(PoseTopics(belief, self._tracker.inputs, self._open, prefix, bases))
        for id, base in bases.items():
            topics = self._ids[belief.name, id] = _IdTopics(
                self._open(f"{base}/probability", "std_msgs/msg/Float64", False),
                self._open(f"{base}/confirmed", "std_msgs/msg/Bool", True),
            )
            topics.confirmed.send({"data": id in belief.confirmed})
        for name, type, build in get_belief_kind(config, belief.name).make_topics(belief, config):
            self._latched.append(
                _LatchedTopic(belief.name, self._open(f"{prefix}/{name}", type, True), build)
            )

    def _forward(self, source: str, message: ForwardedPose | bytes) -> None:
        self._forwards[source].send(
            message if isinstance(message, bytes) else serialize_pose_stamped(message)
        )
