"""The cells of an occupancy map that the robot can reach."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bayes_belief.filters.search.grid import Grid
from bayes_belief.filters.search.ray_casting import Mask
from bayes_belief.geometry.poses import RobotPose


class ReachableArea(NamedTuple):
    """Three masks over the map. Each is a subset of the next."""

    centre_mask: Mask  # the cells that the robot's centre can reach
    footprint_mask: Mask  # the cells that its footprint can cover
    connected_mask: Mask  # the free cells that are connected to those


class TraversabilityMap:
    """Computes the reachable area, and caches it while the robot stays inside it."""

    def __init__(self, grid: Grid, wall_mask: Mask, clearance: float) -> None:
        self._grid, self._clearance = grid, clearance
        self._clear_mask = grid.free_mask & (
            self._compute_distances(wall_mask) - grid.resolution / 2 >= clearance
        )
        self._whole_map = self._cached_area = self._make_area(self._clear_mask, grid.free_mask)

    def find_reachable_area(self, robot: RobotPose | None) -> ReachableArea:
        """Return the area reachable from `robot`; the whole map if it is None or near no clear cell."""
        if robot is None:
            return self._whole_map
        nearby_cells, proximity = self._grid.find_cells_near(
            robot.x, robot.y, self._clearance + self._grid.resolution
        )
        proximity *= self._clear_mask.ravel()[nearby_cells]
        if not proximity.any():
            return self._whole_map
        start_index = int(nearby_cells[proximity.argmax()])
        if self._cached_area is self._whole_map or not self._cached_area.centre_mask.flat[start_index]:
            self._cached_area = self._make_area(
                _find_connected_component(self._clear_mask, start_index),
                _find_connected_component(self._grid.free_mask, start_index),
            )
        return self._cached_area

    def _make_area(self, centre_mask: Mask, connected_mask: Mask) -> ReachableArea:
        return ReachableArea(
            centre_mask,
            connected_mask & (self._compute_distances(centre_mask) <= self._clearance),
            connected_mask,
        )

    def _compute_distances(self, mask: Mask) -> NDArray[np.float32]:
        """Return the distance, in metres, from every cell centre to the nearest one in `mask`."""
        cell_distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return np.asarray(cell_distances * self._grid.resolution, np.float32)


def _find_connected_component(mask: Mask, start_index: int) -> Mask:
    """Return the cells of `mask` that are 4-connected to the cell `start_index`."""
    labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1]
    connected_mask: Mask = labels == labels.flat[start_index]
    return connected_mask
