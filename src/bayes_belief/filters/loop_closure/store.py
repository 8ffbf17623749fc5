"""The bounded store of loop closures, with a cache of the most probable ones."""

import math
from collections import OrderedDict

from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.types import KeyframePair

MAX_UNCONFIRMED = 10_000
MAX_CONFIRMED = 20_000
MAX_AGE = 3600.0  # seconds without an update after which an unconfirmed closure may be evicted


class ClosureStore:
    """Closures by sorted pair, in two LRU partitions, so that candidates never evict a confirmed closure."""

    def __init__(self) -> None:
        self._unconfirmed: OrderedDict[KeyframePair, Closure] = OrderedDict()
        self._confirmed: OrderedDict[KeyframePair, Closure] = OrderedDict()
        self._top_cache: dict[str, float] = {}
        self._cache_threshold = math.inf  # separates the probabilities in `_top_cache` from all others
        self._next_expiry = -math.inf  # until this time, no unconfirmed closure is older than MAX_AGE

    def __len__(self) -> int:
        return len(self._unconfirmed) + len(self._confirmed)

    def get(self, pair: KeyframePair) -> Closure | None:
        return self._unconfirmed.get(pair) or self._confirmed.get(pair)

    def get_closures(self) -> list[Closure]:
        return [*self._unconfirmed.values(), *self._confirmed.values()]

    def get_confirmed_closures(self) -> list[Closure]:
        return list(self._confirmed.values())

    def remove(self, closure: Closure) -> None:
        (self._confirmed if closure.is_confirmed else self._unconfirmed).pop(closure.pair, None)
        self._top_cache.pop(closure.name, None)
        closure.leave_run()

    def put(self, closure: Closure, is_confirmed: bool) -> str | None:
        """Store a new or changed closure. Return the name of the closure that was evicted, if any."""
        name, top_cache = closure.name, self._top_cache
        (self._confirmed if closure.is_confirmed else self._unconfirmed).pop(closure.pair, None)
        closure.is_confirmed = is_confirmed
        top_cache.pop(name, None)
        partition = self._confirmed if is_confirmed else self._unconfirmed
        partition[closure.pair] = closure
        if closure.probability >= self._cache_threshold:
            top_cache[name] = closure.probability
        is_full = len(partition) > (MAX_CONFIRMED if is_confirmed else MAX_UNCONFIRMED)
        if not is_full and (is_confirmed or closure.update_time <= self._next_expiry):
            return None
        oldest = next(iter(partition.values()))
        if not is_full and closure.update_time <= (expiry := oldest.update_time + MAX_AGE):
            self._next_expiry = expiry
            return None
        self.remove(oldest)
        return oldest.name

    def get_most_probable(self, limit: int) -> list[tuple[str, float]]:
        """Return up to `limit` names with their probabilities; on a tie, the latest update comes first.

        The whole store is sorted only when the cache has fewer than `limit` entries.
        """
        if len(self._top_cache) < min(limit, len(self)):
            self._top_cache = {closure.name: closure.probability for closure in self.get_closures()}
            self._cache_threshold = 0.0
        ascending = sorted(self._top_cache.items(), key=lambda item: item[1])
        cache_size = 2 * limit + 100
        if len(ascending) > cache_size:
            del ascending[:-cache_size]
            self._top_cache, self._cache_threshold = dict(ascending), ascending[0][1]
        return ascending[::-1][:limit]
