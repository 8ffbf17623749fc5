"""Stretches of time in which something was on, and how well they follow a reference."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Spans = NDArray[np.float64]  # rows of (start, end), in order and apart


def spans_of(edges: Iterable[float], end: float) -> Spans:
    """Pair the times of switching on and off. What is still on lasts to `end`."""
    times = np.maximum.accumulate(np.fromiter(edges, np.float64))  # sources may lag each other
    return (np.append(times, max(end, times[-1])) if len(times) % 2 else times).reshape(-1, 2)


class RawTrust:
    """What believing each frame would do: an id is on while any source's latest frame holds it."""

    def __init__(self) -> None:
        self.edges: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._latest: dict[str, set[str]] = {}
        self._holders: Counter[str] = Counter()

    def frame(self, source: str, t: float, hits: Collection[str]) -> None:
        now, holders = set(hits), self._holders
        for name in now.symmetric_difference(self._latest.get(source, ())):
            before = holders[name]
            holders[name] = after = before + 1 if name in now else before - 1
            if not (before and after):
                self.edges[name].append(t)
        self._latest[source] = now


@dataclass
class Score:
    """Sums over hypotheses."""

    starts: int = 0
    false_starts: int = 0  # spans that touch no span of the reference
    dropouts: int = 0  # spans that end while the reference still holds
    missed: int = 0  # spans of the reference that no span touches
    seconds_wrong: float = 0.0  # on while the reference is off, or off while it is on
    delays: list[float] = field(default_factory=list)  # from each start of the reference until on

    @property
    def errors(self) -> int:
        return self.false_starts + self.dropouts + self.missed

    def add(self, spans: Spans, reference: Spans, *, resumed_only: bool = False) -> None:
        """With `resumed_only`, a dropout counts only if another span starts before the reference ends."""
        self.starts += len(spans)
        self.false_starts += int(np.sum(_first_touching(spans, reference) < 0))
        first = _first_touching(reference, spans)
        found = first >= 0
        self.missed += int(np.sum(~found))
        self.delays += np.maximum(spans[first[found], 0] - reference[found, 0], 0).tolist()
        ends = np.searchsorted(reference.ravel(), spans[:, 1], "right")
        dropped = ends % 2 == 1
        if resumed_only:
            dropped = dropped[:-1] & (np.searchsorted(reference.ravel(), spans[1:, 0], "right") == ends[:-1])
        self.dropouts += int(np.sum(dropped))
        edges = np.sort(np.concatenate([spans.ravel(), reference.ravel()]))
        self.seconds_wrong += float(np.sum(edges[1::2] - edges[::2]))  # between odd and even, just one is on


def _first_touching(spans: Spans, others: Spans) -> NDArray[np.intp]:
    """Return for each span the first of `others` that overlaps it, or -1."""
    first = np.searchsorted(others[:, 1], spans[:, 0], "right")
    return np.where(np.append(others[:, 0], np.inf)[first] < spans[:, 1], first, -1)
