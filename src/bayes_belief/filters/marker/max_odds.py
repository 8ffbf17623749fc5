"""The largest odds of each id among several binary filters, found without visiting every filter."""

from bisect import bisect_left, insort
from collections.abc import Collection, Mapping

from bayes_belief.filters.marker.binary_filter import BACKGROUND


class MaxOddsIndex:
    """Keeps a copy of each source's odds, and for each id a sorted list of the odds that the sources give."""

    def __init__(self) -> None:
        self._odds_by_source: dict[str, dict[str, float]] = {}
        self._sorted_odds: dict[str, list[tuple[float, str]]] = {}  # by id: the odds and their source

    @property
    def ids(self) -> Collection[str]:
        """The ids that any source tracks, including `BACKGROUND`."""
        return self._sorted_odds

    def set_odds(self, source: str, odds: Mapping[str, float]) -> None:
        """Replace the odds of `source`. An empty `odds` removes the source."""
        old_odds, sorted_odds = self._odds_by_source.get(source, {}), self._sorted_odds
        for name, value in old_odds.items():
            if name not in odds or odds[name] != value:
                entries = sorted_odds[name]
                del entries[bisect_left(entries, (value, source))]
                if not (entries or name in odds):
                    del sorted_odds[name]
        for name, value in odds.items():
            if old_odds.get(name) != value:
                insort(sorted_odds.setdefault(name, []), (value, source))
        self._odds_by_source[source] = dict(odds)

    def get_max_odds(self, name: str) -> float:
        """Return the largest odds of an id. A source that does not track it gives its background's odds."""
        entries, backgrounds = self._sorted_odds.get(name), self._sorted_odds[BACKGROUND]
        if not entries:
            return backgrounds[-1][0]
        max_odds = entries[-1][0]
        if len(entries) < len(backgrounds):
            for background_odds, source in reversed(backgrounds):
                if background_odds <= max_odds:
                    break
                if name not in self._odds_by_source[source]:
                    return background_odds
        return max_odds
