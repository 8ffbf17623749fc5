"""Stores the updates of a belief as columns, and downsamples them as they arrive if the run is long.

A row is one update, or the updates of one curve in one time bin. It has their minimum and maximum
probability and their counts of hits and misses, so that no spike or detection is lost. Its other columns
come from the last update in the bin. A decision always has its own row.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import compress, count, islice
from operator import attrgetter, iadd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_belief.types import Update

MAX_ROWS = 120_000
_MIN_BIN_WIDTH = 2.0**-6  # seconds
_MIN_BIN_COUNT = 200  # over the run, regardless of the number of curves
_OUTCOME_CODES = defaultdict(int, hit=1, miss=2)
_TERMS = "prior", "p_if_true", "p_if_false"
_get_labels = attrgetter("source", "outcome", "decision")
_PER_UPDATE_FIELDS = "time", "hypothesis", "probability", "decision", "outcome"

Columns = dict[str, NDArray[Any]]


class Series:
    """The rows of one belief. `get_curve_name` maps a hypothesis to the curve on which it is plotted."""

    def __init__(self, get_curve_name: Callable[[str], str] = str, *, downsample: bool = True) -> None:
        self._curves: dict[str, int] = defaultdict(count().__next__)
        self._get_curve_name = get_curve_name
        self._curve_indices = array("i")  # the curve of each hypothesis
        #: The index of each hypothesis, in order of appearance.
        self.names: dict[str, int] = defaultdict(count().__next__)
        self._label_indices: dict[tuple[str, ...], int] = defaultdict(count().__next__)
        self._chunks: list[Columns] = []
        self._downsample, self._row_count, self._row_capacity = downsample, 0, MAX_ROWS
        self.bin_width = 0.0  # seconds; 0 while every update has its own row

    def add(self, updates: Sequence[Update], shift: float = 0.0) -> None:
        """Append a batch of `updates`, with `shift` seconds added to their times."""
        update_count, field_count = len(updates), len(Update._fields)
        flat: list[Any] = reduce(iadd, updates, [])  # slicing one list is the fastest transposition
        columns = {
            name: flat[index::field_count]
            for index, name in enumerate(Update._fields)
            if name in _PER_UPDATE_FIELDS
        }
        outcome_codes = np.frombuffer(bytes(map(_OUTCOME_CODES.__getitem__, columns["outcome"])), np.uint8)
        names = np.fromiter(map(self.names.__getitem__, columns["hypothesis"]), np.int32, update_count)
        if len(self._curve_indices) < len(self.names):
            new_names = islice(self.names, len(self._curve_indices), None)
            self._curve_indices.extend(map(self._curves.__getitem__, map(self._get_curve_name, new_names)))
        decided = np.zeros(update_count, bool)
        if any(columns["decision"]):
            decided[list(compress(count(), columns["decision"]))] = True
        rows: Columns = {
            "key": np.asarray(self._curve_indices)[names],
            "name": names,
            "time": np.fromiter(columns["time"], np.float64, update_count) + shift,
            "decided": decided,
            "hits": (outcome_codes == _OUTCOME_CODES["hit"]).astype(np.int32),
            "misses": (outcome_codes == _OUTCOME_CODES["miss"]).astype(np.int32),
            "index": np.arange(update_count),
            **dict.fromkeys(
                ("low", "high", "last"), np.fromiter(columns["probability"], np.float32, update_count)
            ),
        }
        rows = _merge_rows(rows, self.bin_width)
        kept_updates = list(map(updates.__getitem__, rows.pop("index").tolist()))
        with np.errstate(over="ignore"):  # a likelihood may be too large for 32 bits
            rows |= {
                name: np.fromiter(map(attrgetter(name), kept_updates), np.float32, len(kept_updates))
                for name in _TERMS
            }
        rows["words"] = np.fromiter(
            map(self._label_indices.__getitem__, map(_get_labels, kept_updates)), np.int32, len(kept_updates)
        )
        self._chunks.append(rows)
        self._row_count += len(kept_updates)
        if self._downsample and self._row_count > self._row_capacity:
            self._merge_chunks()

    def build_table(self, start_time: float) -> dict[str, Any]:
        """Return all rows for `UpdateRows` in updates.js, sorted by curve and by time since `start_time`."""
        if not self._chunks:
            return {"columns": {"time": []}, "names": [], "words": [], "width": 0}
        self._merge_chunks()
        rows = self._chunks[0]
        columns = {name: values for name, values in rows.items() if name not in ("key", "decided")}
        columns["time"] = (rows["time"] - start_time).astype(np.float32)
        return {
            "columns": columns,
            "names": list(self.names),
            "words": list(self._label_indices),
            "width": self.bin_width,
        }

    def get_row_ranges(self) -> dict[str, tuple[int, int]]:
        """Return the half-open range of rows of each curve. Call `build_table` first."""
        keys = self._chunks[0]["key"] if self._chunks else np.empty(0)
        boundaries = np.searchsorted(keys, np.arange(len(self._curves) + 1)).tolist()
        return {name: (boundaries[key], boundaries[key + 1]) for name, key in self._curves.items()}

    def _merge_chunks(self) -> None:
        rows = {name: np.concatenate([chunk[name] for chunk in self._chunks]) for name in self._chunks[0]}
        rows = _merge_rows(rows, self.bin_width)
        max_bin_width = np.ptp(rows["time"]) / _MIN_BIN_COUNT
        while (
            self._downsample
            and self.bin_width < max_bin_width
            and len(_find_group_starts(rows, self.bin_width)) > MAX_ROWS
        ):
            self.bin_width = 2 * self.bin_width or _MIN_BIN_WIDTH
        self._chunks = [_merge_rows(rows, self.bin_width)]
        self._row_count = len(self._chunks[0]["key"])
        self._row_capacity = max(3 * self._row_count // 2, MAX_ROWS)


def _find_group_starts(sorted_rows: Columns, bin_width: float) -> NDArray[np.intp]:
    """Return the index of the first row in each group of rows that is merged into one."""
    if not bin_width:
        return np.arange(len(sorted_rows["key"]))
    starts_bin = (np.diff(sorted_rows["key"]) != 0) | (
        np.diff(np.floor(sorted_rows["time"] / bin_width)) != 0
    )
    return np.flatnonzero(
        np.append(True, starts_bin | sorted_rows["decided"][1:] | sorted_rows["decided"][:-1])
    )


def _merge_rows(rows: Columns, bin_width: float) -> Columns:
    order = np.lexsort((rows["time"], rows["key"]))
    group_starts = _find_group_starts(
        {name: rows[name][order] for name in ("key", "time", "decided")}, bin_width
    )
    last_rows = order[np.append(group_starts[1:], len(order)) - 1]
    reducers = {"low": np.minimum, "high": np.maximum, "hits": np.add, "misses": np.add}
    return {
        name: reducers[name].reduceat(values[order], group_starts, dtype=values.dtype)
        if name in reducers
        else values[last_rows]
        for name, values in rows.items()
    }
