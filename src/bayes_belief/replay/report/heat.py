"""Records snapshots of a grid: its probabilities, and the cells that were observed since the previous one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.heat_map import HeatMap
from bayes_belief.types import InputEvent

MAX_GRID_SIDE = 300  # cells; a larger grid is drawn by the most probable cell of each block
MAX_CELLS = 4_000_000  # in all the snapshots of a grid
_MAX_SNAPSHOTS = 2000
_WALL_CODE = 65535
_MISS_CODE, _HIT_CODE = 1, 2  # of an observed cell; the larger takes precedence


class _Snapshot(NamedTuple):
    time: float
    look_count: int
    cells: NDArray[np.uint16]  # -1000 log(probability), which keeps three significant digits
    observed: NDArray[np.uint8]


class HeatRecorder:
    """Takes a snapshot after each step that has a look, or after every few if all would exceed MAX_CELLS.

    `expected_count` estimates the number of looks.
    """

    def __init__(self, belief: AnyBelief, heat_map: HeatMap, expected_count: int) -> None:
        self._belief, self._origin, self._resolution = belief, heat_map.origin, heat_map.resolution
        self._observed = np.zeros(heat_map.probabilities.shape, np.uint8)
        self._block_size = math.ceil(max(self._observed.shape) / MAX_GRID_SIDE)
        self._last_time, self._look_count = -math.inf, 0
        self._snapshots = [self._make_snapshot()]
        self._capacity = min(MAX_CELLS // self._snapshots[0].cells.size, _MAX_SNAPSHOTS)
        self._stride = max(math.ceil(expected_count / self._capacity), 1)

    def record_look(self, timestamp: float, event: InputEvent) -> None:
        self._last_time = timestamp
        self._look_count += 1
        if look := self._belief.get_observed_cells(event.camera or event.source):
            codes = self._observed.ravel()
            codes[look.indices] = np.maximum(codes[look.indices], _HIT_CODE if look.is_hit else _MISS_CODE)

    def finish_step(self) -> None:
        """Take a snapshot if one is due. The grid cannot be read between the looks of one step."""
        if self._look_count < self._snapshots[-1].look_count + self._stride:
            return
        self._snapshots.append(self._make_snapshot())
        if len(self._snapshots) > self._capacity + 1 and len(self._snapshots) % 2:
            initial, *rest = self._snapshots
            self._snapshots = [initial] + [
                second._replace(observed=np.maximum(first.observed, second.observed))
                for first, second in zip(rest[::2], rest[1::2], strict=True)
            ]
            self._stride *= 2

    def serialize(self, window: tuple[float, float], start_time: float) -> dict[str, Any]:
        """Return the snapshots for `HeatMap` in heat.js, with times in seconds after `start_time`."""
        if self._snapshots[-1].look_count < self._look_count:
            self._snapshots.append(self._make_snapshot())
        times, look_counts, cells, observed = zip(*self._snapshots, strict=True)
        relative_times = np.maximum.accumulate(np.maximum(np.array(times) - start_time, window[0]))
        return {
            "times": relative_times.astype(np.float32),
            "looks": look_counts,
            "cells": np.array(cells),
            "observed": np.array(observed),
            "size": cells[0].shape[::-1],
            "block": self._block_size,
            "origin": self._origin,
            "resolution": self._resolution * self._block_size,
        }

    def _make_snapshot(self) -> _Snapshot:
        heat_map = self._belief.heat_map()
        assert heat_map
        codes = np.rint(-1000 * np.log(np.clip(self._reduce_blocks(heat_map.probabilities), 1e-28, 1.0)))
        observed, self._observed = self._reduce_blocks(self._observed), np.zeros_like(self._observed)
        return _Snapshot(
            self._last_time, self._look_count, np.fmin(codes, _WALL_CODE).astype(np.uint16), observed
        )

    def _reduce_blocks(self, grid: NDArray[Any]) -> NDArray[Any]:
        """Return the maximum of each block of `grid`, ignoring NaN."""
        for axis in (0, 1) if self._block_size > 1 else ():
            grid = np.fmax.reduceat(grid, np.arange(0, grid.shape[axis], self._block_size), axis)
        return grid
