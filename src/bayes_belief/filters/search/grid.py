"""The grid of a search, and the cells that are visible to a sensor."""

import math
import re
from typing import TypeAlias

import numpy as np

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.categorical.distribution import Indices
from bayes_belief.filters.search.ray_casting import Mask, compute_free_distances, find_exposed_walls
from bayes_belief.filters.search.regions import CellReference, SearchSpace
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import Floats
from bayes_belief.names import normalize_id
from bayes_belief.settings.search import MAX_CELLS, GridConfig
from bayes_belief.settings.view import ViewConfig

_CELL_NAME_PATTERN = re.compile(r"x(\d{1,9})y(\d{1,9})", re.ASCII | re.IGNORECASE)


def contains_cell(key: str, config: GridConfig, name: str) -> bool:
    """Return whether the grid of `config` has a cell called exactly `name`, without building the grid."""
    _validate_grid(key, config)
    columns, rows = config.occupancy.values.shape[::-1] if config.occupancy else config.size
    match = _CELL_NAME_PATTERN.fullmatch(name)
    if not match:
        return False
    column, row = int(match[1]), int(match[2])
    return name == f"x{column}y{row}" and column < columns and row < rows


IndexRange: TypeAlias = "slice[int, int, None]"  # of rows or of columns


class Grid(SearchSpace):
    """Square cells, numbered as in an OccupancyGrid: along x from the origin, then up a row.

    Cell `x3y4` is column 3 of row 4. Arrays are indexed [row, column].
    """

    def __init__(self, key: str, config: GridConfig) -> None:
        _validate_grid(key, config)
        #: The occupied cells that a ray can hit first; None without a map.
        self.wall_mask: Mask | None = None
        #: The probability that each cell is free; None without a map.
        self.free_probabilities: Floats | None = None
        if occupancy := config.occupancy:
            values = occupancy.values
            self.origin, self.resolution = RobotPose(*occupancy.origin), occupancy.resolution
            self.wall_mask, self.free_mask = find_exposed_walls(values == 100), (values >= 0) & (values < 100)
            self.free_probabilities = np.where(self.free_mask, 1 - values / 100, 0.0).ravel()
            if not self.free_mask.any():
                raise InputError(
                    f"{key}.map has no free cell; check `negate` and `free_thresh` in {config.map}"
                )
        else:
            self.origin, self.resolution = (
                RobotPose(*(*config.origin, 0.0, 0.0, 0.0)[:3]),
                config.resolution or 0.0,
            )
            self.free_mask = np.ones(config.size[::-1], bool)
        self.rows, self.columns = self.free_mask.shape
        self.count = self.free_mask.size
        self._cos, self._sin = math.cos(self.origin.yaw), math.sin(self.origin.yaw)
        self._axis_indices = np.arange(max(self.free_mask.shape))
        self._axis_centres = (self._axis_indices + 0.5) * self.resolution
        self._row_centres, self._row_starts = (
            self._axis_centres[:, None] * 1j,
            self._axis_indices[:, None] * self.columns,
        )

    def get_name(self, index: int) -> str:
        return f"x{index % self.columns}y{index // self.columns}"

    def find_index(self, name: str) -> int | None:
        match = _CELL_NAME_PATTERN.fullmatch(name.strip())
        return self._to_flat_index(int(match[1]), int(match[2])) if match else None

    def parse_cell(self, cell: CellReference) -> int:
        if isinstance(cell, tuple):
            if len(cell) not in (2, 3):
                raise InvalidMessageError(f"a cell's position is x and y in metres, not {len(cell)} numbers")
            x, y = self._to_grid_frame(cell[0], cell[1])
            index = self._to_flat_index(x / self.resolution + 1e-9, y / self.resolution + 1e-9)
        else:
            name = normalize_id(cell).strip()
            index = int(name) if name.isdecimal() and int(name) < self.count else self.find_index(name)
        if index is None:
            raise InvalidMessageError(
                f"the look at {cell!r:.60} is outside the {self.columns} by {self.rows} grid"
            )
        if not self.free_mask.flat[index]:
            raise InvalidMessageError(f"the look at {cell!r:.60} is at a wall or an unknown cell of the map")
        return index

    def get_centre(self, index: int) -> tuple[float, float]:
        x, y = self._axis_centres.item(index % self.columns), self._axis_centres.item(index // self.columns)
        return self.origin.x + self._cos * x - self._sin * y, self.origin.y + self._sin * x + self._cos * y

    def contains_pose(self, robot: RobotPose) -> bool:
        x, y = self._to_grid_frame(robot.x, robot.y)
        return self._to_flat_index(x / self.resolution, y / self.resolution) is not None

    def find_visible_cells(self, view: ViewConfig, robot: RobotPose) -> Indices:
        """Return the free cells whose centres are in view. Only the bounding box of `view` is visited."""
        x, y = self._to_grid_frame(robot.x, robot.y)
        view_yaw = math.remainder(robot.yaw + view.yaw - self.origin.yaw, math.tau)
        rows, columns = window = self._find_window(*_compute_view_bounds(view, x, y, view_yaw))
        rotation = complex(math.cos(view_yaw), -math.sin(view_yaw))
        # Each centre as a complex number, with the sensor at zero and looking along the real axis.
        offsets = ((self._axis_centres[columns] - complex(x, y)) + self._row_centres[rows]) * rotation
        distance = np.abs(offsets)
        visible_mask = distance <= view.far
        if view.half_angle < math.pi:
            visible_mask &= offsets.real >= distance * math.cos(view.half_angle)
        if view.near:
            visible_mask &= distance >= view.near
        if self.wall_mask is not None:
            visible_mask &= self.free_mask[window]
            if len(wall_offsets := offsets[self.wall_mask[window]]):
                cell_size = self.resolution
                range_in_cells = min(view.far / cell_size, 2 * (self.rows + self.columns))
                visible_mask[visible_mask] = distance[visible_mask] < compute_free_distances(
                    offsets[visible_mask], wall_offsets, cell_size, rotation, view.half_angle, range_in_cells
                )
        return self._to_flat_indices(window, visible_mask)

    def find_cells_near(self, x: float, y: float, sigma: float) -> tuple[Indices, Floats]:
        """Return the free cells within 3 `sigma`, each with its Gaussian mass divided by the largest."""
        x, y = self._to_grid_frame(x, y)
        rows, columns = window = self._find_window(x - 3 * sigma, x + 3 * sigma, y - 3 * sigma, y + 3 * sigma)

        def integrate_gaussian(index_range: IndexRange, mean: float) -> Floats:
            edges = np.arange(index_range.start, index_range.stop + 1) * self.resolution
            return np.diff([math.erf(z) for z in (edges - mean) / (sigma * math.sqrt(2))])

        masses = np.outer(integrate_gaussian(rows, y), integrate_gaussian(columns, x))
        near_mask = self.free_mask[window] & (masses > 0)
        return self._to_flat_indices(window, near_mask), masses[near_mask] / masses[near_mask].max(
            initial=0.0
        )

    def _to_grid_frame(self, x: float, y: float) -> tuple[float, float]:
        """Transform a map position to the frame of the grid's origin, in metres."""
        dx, dy = x - self.origin.x, y - self.origin.y
        return self._cos * dx + self._sin * dy, self._cos * dy - self._sin * dx

    def _to_flat_index(self, column: float, row: float) -> int | None:
        inside = 0 <= column < self.columns and 0 <= row < self.rows
        return int(row) * self.columns + int(column) if inside else None

    def _find_window(
        self, left: float, right: float, bottom: float, top: float
    ) -> tuple[IndexRange, IndexRange]:
        """Return the rows and the columns that overlap a box, which is in metres in the grid's frame."""
        cell_size = self.resolution
        return _find_index_range(bottom / cell_size, top / cell_size, self.rows), _find_index_range(
            left / cell_size, right / cell_size, self.columns
        )

    def _to_flat_indices(self, window: tuple[IndexRange, IndexRange], mask: Mask) -> Indices:
        indices: Indices = (self._row_starts[window[0]] + self._axis_indices[window[1]])[mask]
        return indices


def _find_index_range(low: float, high: float, count: int) -> IndexRange:
    """Return the indices below `count` that overlap the interval from `low` to `high`, in cells."""
    if high < 0 or low >= count:
        return slice(0, 0)
    return slice(int(low) if low > 0 else 0, int(high) + 1 if high < count else count)


def _compute_view_bounds(
    view: ViewConfig, x: float, y: float, view_yaw: float
) -> tuple[float, float, float, float]:
    """Return the left, right, bottom and top of the bounding box of `view`. `view_yaw` is in [-pi, pi]."""
    half_angle, far = view.half_angle, view.far
    angle_to_x, angle_to_y = abs(view_yaw), abs(math.remainder(view_yaw - math.pi / 2, math.tau))
    left, right, down, up = [
        far
        if angle <= half_angle
        else far * math.cos(angle - half_angle)
        if angle - half_angle < math.pi / 2
        else 0.0
        for angle in (math.pi - angle_to_x, angle_to_x, math.pi - angle_to_y, angle_to_y)
    ]
    return x - left, x + right, y - down, y + up


def _validate_grid(key: str, config: GridConfig) -> None:
    if config.map:
        if config.size or config.origin or config.resolution:
            raise InputError(f"{key}.map gives the origin, resolution and size; remove those keys")
        return
    if len(config.size) != 2 or not config.resolution:
        raise InputError(f"{key} needs `resolution` and `size: [columns, rows]`, or a `map`")
    if len(config.origin) not in (0, 2, 3):
        raise InputError(f"{key}.origin must be [x, y] or [x, y, yaw]")
    if math.prod(config.size) > MAX_CELLS:
        raise InputError(f"{key}.size exceeds the limit of {MAX_CELLS:,} cells; use a coarser resolution")
