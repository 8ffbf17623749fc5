"""The final verdict on each closure, with the terms of its log-odds."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.keyframes import parse_pair
from bayes_belief.replay.recorder import Event
from bayes_belief.types import KeyframePair, Update


class ClosureRow(NamedTuple):
    name: str
    pair: KeyframePair | None  # None if the hypothesis is not a pair of keyframes
    state: str
    probability: float
    terms: dict[str, float]  # their sum is the log-odds of `probability`; empty if they are unknown
    proposal_time: float
    decision_time: float | None
    raw_score: float | None = None
    is_loop: bool | None = None  # by the truth; None with no label


class TermLog:
    """Copies the terms of each closure as it is updated, because the belief may evict or reset it later."""

    def __init__(self, belief: AnyBelief) -> None:
        self._belief = belief
        self._terms_by_name: dict[str, dict[str, float]] = {}

    def add_updates(self, updates: Iterable[Update]) -> None:
        """Record the closures that `updates` name. Call it before the belief gets its next observation."""
        for update in updates:
            if update.belief == self._belief.name and update.outcome != "reset":
                self._terms_by_name[update.hypothesis] = self._belief.get_log_odds_terms(update.hypothesis)

    def make_rows(self, events: Mapping[str, Event]) -> list[ClosureRow]:
        """Return a row for each of `events`.

        The probability is that of the latest terms, since a very small revision causes no update.
        """
        rows = []
        for name, event in events.items():
            terms = self._belief.get_log_odds_terms(name) or self._terms_by_name[name]
            probability = 1 / (1 + math.exp(-sum(terms.values()))) if terms else event.probability
            rows.append(
                ClosureRow(name, parse_pair(name), event.state, probability, terms, event.time, event.decided)
            )
        return rows
