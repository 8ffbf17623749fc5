"""`/diagnostics`: the health of each input, each belief, the clock and `state_file`."""

from collections.abc import Mapping
from typing import NamedTuple

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.inputs.source import Source
from bayes_belief.inputs.statistics import TopicStatistics
from bayes_belief.inputs.subscriptions import MessageHandler, Subscription
from bayes_belief.outputs.cdr import Status
from bayes_belief.outputs.messages import ERROR, OK, STALE, WARN
from bayes_belief.settings.sources import PeriodicConfig
from bayes_belief.tracker import Tracker

_RECENT = 5.0  # seconds for which a fault, or a count of messages, still shows


class Problem(NamedTuple):
    """What the node found of a topic's publishers, or of one of its own parts."""

    level: int
    text: str


def is_too_slow(source: Source, belief: AnyBelief) -> bool:
    """Tell whether the source's usual frame rate is too low for its belief ever to be confirmed."""
    statistics, config = source.statistics, source.config
    steady = len(statistics.gaps) >= 2 and isinstance(config, PeriodicConfig) and not config.trigger_topic
    return steady and not belief.can_confirm(source.name, statistics.frame_period)


class _Counts(NamedTuple):
    time: float
    messages: int
    bad: int
    dropped: int


class Diagnostics:
    def __init__(self, tracker: Tracker, node: str) -> None:
        self._tracker, self._node = tracker, node
        self._history: dict[TopicStatistics, list[_Counts]] = {}

    def statuses(self, problems: Mapping[str, Problem]) -> list[Status]:
        """Return a status for each use of each topic, for each belief, and for the node's other parts.

        `problems` is keyed by a route's topic, or by the name of such a part.
        """
        subscriptions, node = self._tracker.subscriptions, self._node
        statuses = [
            self._status(subscription, handler, problems.get(topic))
            for topic, subscription in subscriptions.items()
            for handler in subscription.handlers
            if not handler.is_optional or handler.statistics.message_count or topic in problems
        ]
        others = {name: problem for name, problem in problems.items() if name not in subscriptions}
        for name, belief in self._tracker.beliefs.items():
            text = "; ".join(belief.get_warnings())
            others[f"belief {name}"] = Problem(WARN, text) if text else Problem(OK, "ok")
        return statuses + [
            Status(f"{node}: {name}", text, (), level, node) for name, (level, text) in others.items()
        ]

    def _status(self, subscription: Subscription, handler: MessageHandler, problem: Problem | None) -> Status:
        statistics, recent = handler.statistics, self._recent(handler.statistics)
        source = self._tracker.sources[handler.owner] if handler.role == "source" else None
        name = handler.owner if source else f"{handler.owner} {handler.role}".strip()
        level, text = problem or self._judge(statistics, recent, source)
        values = (
            ("topic", subscription.topic),
            ("rate", round(recent.messages / recent.time, 2) if recent.time > 0 else 0.0),
            ("messages", statistics.message_count),
            ("bad", statistics.invalid_count),
            ("dropped", statistics.dropped_count),
            ("last_error", statistics.last_error),
        )
        return Status(f"{self._node}: {name}", text, values, level, self._node)

    def _recent(self, statistics: TopicStatistics) -> _Counts:
        """Return how much each count has grown lately."""
        now = _Counts(
            self._tracker.clock.now,
            statistics.message_count,
            statistics.invalid_count,
            statistics.dropped_count,
        )
        history = self._history.setdefault(statistics, [now._replace(bad=0, dropped=0)])
        while len(history) > 1 and history[0].time < now.time - _RECENT:
            del history[0]
        if now.time > history[-1].time:
            history.append(now)
        then = history[0]
        return _Counts._make(new - old for new, old in zip(now, then, strict=True))

    def _judge(self, statistics: TopicStatistics, recent: _Counts, source: Source | None) -> Problem:
        if recent.bad:
            return Problem(
                ERROR if recent.bad >= recent.messages else WARN, f"bad messages: {statistics.last_error}"
            )
        if statistics.is_stale:
            return Problem(STALE, "stale: its publisher has fallen silent")
        if recent.dropped:
            return Problem(WARN, f"overloaded: dropped {recent.dropped} messages lately")
        if source and is_too_slow(source, self._tracker.beliefs[source.belief_name]):
            return Problem(
                WARN, f"too slow ever to confirm, at {1 / statistics.frame_period:.2g} Hz; raise memory"
            )
        if source and source.is_periodic and not (statistics.message_count or source.observation_count):
            return Problem(WARN, "waiting for the first message")
        return Problem(OK, "ok")
