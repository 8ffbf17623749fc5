"""The part of the map's plane that is free, because the lines of sight of hits have crossed it."""

import math
from collections import deque

import numpy as np

_CELL_SIZE = 0.15  # metres
_MAX_LINE_LENGTH = 50.0  # metres; a longer line is neither stored nor free
_MAX_CELLS, _MAX_PENDING_RAYS = 2_000_000, 100_000
_MAX_RAYS_PER_QUERY = 100  # rasterised, the latest first; this bounds the time of one query


class FreeSpaceGrid:
    """A sparse grid of free cells. Points and cells are complex numbers, x + iy."""

    def __init__(self) -> None:
        self._cells: set[complex] = set()
        self._pending_rays: deque[tuple[complex, complex]] = deque(maxlen=_MAX_PENDING_RAYS)

    def add_ray(self, start: complex, end: complex) -> None:
        """Record that the line from `start` to `end` is free. It is rasterised by a later query."""
        if abs(end - start) <= _MAX_LINE_LENGTH:
            self._pending_rays.append((start, end))

    def measure_unknown_length(self, start: complex, end: complex) -> float:
        """Return the metres of the line from `start` to `end` that no ray has crossed."""
        if abs(end - start) > _MAX_LINE_LENGTH:
            return math.inf
        for _ in range(min(len(self._pending_rays), _MAX_RAYS_PER_QUERY)):
            ray = self._pending_rays.pop()
            if len(self._cells) < _MAX_CELLS:
                self._cells.update(_list_cells(*ray, step=0.5))
        return _CELL_SIZE * sum([cell not in self._cells for cell in _list_cells(start, end, step=1.0)])


def _list_cells(start: complex, end: complex, step: float) -> list[complex]:
    """Return the cell at every `step` cell sizes along the line from `start` to `end`."""
    length = abs(end - start)
    offsets = np.arange(0.0, length / _CELL_SIZE, step) * ((end - start) / (length or 1.0))
    cells: list[complex] = np.rint(start / _CELL_SIZE + offsets).tolist()
    return cells
