"""Finding the landmarks in a field of view, in a time that is independent of the size of the map."""

import cmath
import heapq
import math
from collections import defaultdict

from bayes_belief.geometry.poses import RobotPose
from bayes_belief.settings.landmark import LandmarkConfig
from bayes_belief.settings.view import ViewConfig

_NEIGHBOUR_COUNT = 12
_MARGIN = 1.0  # metres that the robot may move before `nearby` is recomputed
_CANDIDATE_MARGIN, _CANDIDATE_TURN = 0.3, 0.25  # metres and radians, before `_candidates` is recomputed


class MapIndex:
    """A spatial hash of the map, with square cells of at least `view.far` plus `_MARGIN`."""

    def __init__(self, config: LandmarkConfig) -> None:
        self.positions = list(map(complex, config.x, config.y))
        self.origin = 0j  # the robot's position in the latest call of `find_visible`
        self._cell_size = 0.0
        self._cells: dict[tuple[float, float], list[tuple[int, complex]]] = defaultdict(list)
        self._neighbours: dict[int, list[tuple[int, complex]]] = {}  # cached for the current cells
        self._centre, self._far = complex(math.inf), 0.0  # for which `nearby` was computed
        self.nearby: list[tuple[int, complex]] = []  # the index and position of each landmark in range
        self._candidates: list[tuple[int, complex]] = []  # the part of `nearby` that is in or near the view
        self._candidate_key: tuple[ViewConfig | None, complex, complex] = None, 0j, 0j

    def find_visible(self, view: ViewConfig, robot: RobotPose) -> dict[int, tuple[float, float]]:
        """Return the range and bearing of each landmark in view, by its index on the map."""
        near, far, half_angle = view.near, view.far, view.half_angle
        origin = self.origin = complex(robot.x, robot.y)
        to_sensor = cmath.rect(1.0, -robot.yaw - view.yaw)
        if far > self._far or abs(origin - self._centre) > _MARGIN:
            self._find_nearby(origin, far)
        last_view, last_origin, last_rotation = self._candidate_key
        if (
            view is not last_view
            or abs(origin - last_origin) > _CANDIDATE_MARGIN
            or abs(cmath.phase(to_sensor / last_rotation)) > _CANDIDATE_TURN
        ):
            self._find_candidates(view, origin, to_sensor)
        return {
            index: (distance, bearing)
            for index, point in self._candidates
            if near <= (distance := abs(ray := point - origin)) <= far
            and -half_angle <= (bearing := cmath.phase(ray * to_sensor)) <= half_angle
        }

    def find_neighbours(self, index: int) -> list[tuple[int, complex]]:
        """Return the index and offset of the landmarks that are nearest to landmark `index`, in order."""
        if index not in self._neighbours:
            position = self.positions[index]
            offsets = [(other, point - position) for other, point in self._list_around(position)]
            self._neighbours[index] = heapq.nsmallest(
                _NEIGHBOUR_COUNT, [entry for entry in offsets if entry[1]], key=lambda entry: abs(entry[1])
            )
        return self._neighbours[index]

    def _find_candidates(self, view: ViewConfig, origin: complex, to_sensor: complex) -> None:
        """Select the landmarks that `_CANDIDATE_MARGIN` and `_CANDIDATE_TURN` could bring into `view`."""
        self._candidate_key = view, origin, to_sensor
        max_range, max_bearing = view.far + _CANDIDATE_MARGIN, view.half_angle + _CANDIDATE_TURN
        self._candidates = [
            (index, point)
            for index, point in self.nearby
            if (distance := abs(ray := point - origin)) <= _CANDIDATE_MARGIN
            or (
                distance <= max_range
                and abs(cmath.phase(ray * to_sensor)) <= max_bearing + math.asin(_CANDIDATE_MARGIN / distance)
            )
        ]

    def _find_nearby(self, centre: complex, far: float) -> None:
        self._centre, self._far, radius = centre, far, far + _MARGIN
        self._candidate_key = None, 0j, 0j
        if radius > self._cell_size:
            self._rebuild(max(radius, 2 * self._cell_size))  # doubling amortises a view that grows
        self.nearby = sorted(
            [entry for entry in self._list_around(centre) if abs(entry[1] - centre) <= radius]
        )

    def _list_around(self, centre: complex) -> list[tuple[int, complex]]:
        """Return the landmarks in the cell of `centre` and in the eight adjacent cells."""
        column, row = centre.real // self._cell_size, centre.imag // self._cell_size
        cells = {(column + dx, row + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
        return [landmark for cell in cells for landmark in self._cells.get(cell, ())]

    def _rebuild(self, cell_size: float) -> None:
        self._cell_size = cell_size
        self._cells.clear()
        self._neighbours.clear()
        for index, position in enumerate(self.positions):
            self._cells[position.real // cell_size, position.imag // cell_size].append((index, position))
