"""The interface of a search space, and its implementation for named regions."""

import math
from abc import ABC, abstractmethod

import numpy as np

from bayes_belief.errors import InvalidMessageError, listing
from bayes_belief.filters.categorical.distribution import Indices
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import Floats, in_view, range_and_bearing
from bayes_belief.names import normalize_id
from bayes_belief.settings.search import SearchConfig
from bayes_belief.settings.view import ViewConfig

CellReference = float | str | tuple[float, ...]


class SearchSpace(ABC):
    """The cells in which the target may be, numbered from 0. Every returned index array is ascending."""

    count: int

    @abstractmethod
    def get_name(self, index: int) -> str: ...

    @abstractmethod
    def find_index(self, name: str) -> int | None: ...

    @abstractmethod
    def parse_cell(self, cell: CellReference) -> int:
        """Return the index that the `cell` field of a message refers to, or raise InvalidMessageError."""

    @abstractmethod
    def get_centre(self, index: int) -> tuple[float, float] | None:
        """Return the map position of cell `index`, or None if it has none."""

    @abstractmethod
    def find_visible_cells(self, view: ViewConfig, robot: RobotPose) -> Indices:
        """Return the indices of the cells in the `view` of a sensor on `robot`."""

    @abstractmethod
    def find_cells_near(self, x: float, y: float, sigma: float) -> tuple[Indices, Floats]:
        """Return the cells consistent with a detection at (x, y), and their relative likelihoods, up to 1."""


class NamedRegions(SearchSpace):
    """The belief's `ids`, each a point if it has `x` and `y`."""

    def __init__(self, config: SearchConfig) -> None:
        self.count, self._names = len(config.ids), config.ids
        self._indices = {name: index for index, name in enumerate(config.ids)}
        self._indices_by_casefold = {name.casefold(): index for name, index in self._indices.items()}
        self._x, self._y = np.array(config.x), np.array(config.y)

    def get_name(self, index: int) -> str:
        return self._names[index]

    def find_index(self, name: str) -> int | None:
        return self._indices.get(name)

    def parse_cell(self, cell: CellReference) -> int:
        name = normalize_id(cell)
        index = self._indices.get(name, self._indices_by_casefold.get(name.strip().casefold()))
        if index is None:
            raise InvalidMessageError(
                f"the cell '{name}' is not in `ids`, which has {listing(self._names, 8)}"
            )
        return index

    def get_centre(self, index: int) -> tuple[float, float] | None:
        return (self._x.item(index), self._y.item(index)) if len(self._x) else None

    def find_visible_cells(self, view: ViewConfig, robot: RobotPose) -> Indices:
        return np.flatnonzero(in_view(view, *range_and_bearing(view, robot, self._x, self._y)))

    def find_cells_near(self, x: float, y: float, sigma: float) -> tuple[Indices, Floats]:
        nearest = np.array([np.hypot(self._x - x, self._y - y).argmin()], np.intp)
        return nearest, np.ones(1)


def make_pose_facing(x: float, y: float, target: tuple[float, float], view: ViewConfig) -> RobotPose:
    """Return the pose at (x, y) whose sensor points at `target`."""
    return RobotPose(x, y, math.remainder(math.atan2(target[1] - y, target[0] - x) - view.yaw, math.tau))
