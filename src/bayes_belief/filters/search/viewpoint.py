"""Chooses the pose from which a camera should observe a grid."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from bayes_belief.filters.categorical.distribution import find_largest_indices
from bayes_belief.filters.search.grid import Grid
from bayes_belief.filters.search.ray_casting import Mask
from bayes_belief.filters.search.regions import make_pose_facing
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import Floats
from bayes_belief.settings.view import ViewConfig

if TYPE_CHECKING:
    from bayes_belief.filters.search.traversability import ReachableArea

_TARGET_COUNT = 4  # patches whose viewpoints are compared
_MAX_PATCH_COUNT = 8  # patches that are tried, if the best ones are visible from nowhere
_DIRECTION_COUNT = 8


def find_best_viewpoint(
    grid: Grid, view: ViewConfig, utility: Floats, reachable_area: "ReachableArea | None"
) -> tuple[int, RobotPose] | None:
    """Return a target cell, and a reachable pose whose view has a high total `utility`.

    An exhaustive search would take minutes, so poses are sampled around the patches of highest utility. On
    a map, half of the patches are in the area that the footprint can cover, which is certainly visible. The
    others may be in recesses, which may not be. Return None if no patch is visible.
    """
    masked_utilities = (
        [utility * reachable_area.footprint_mask.ravel(), utility * reachable_area.connected_mask.ravel()]
        if reachable_area
        else [utility]
    )
    centre_mask = (reachable_area.centre_mask if reachable_area else grid.free_mask).ravel()

    @cache
    def find_best_pose(target_cell: int) -> tuple[float, int, RobotPose] | None:
        scored_poses = [
            (float(utility[grid.find_visible_cells(view, pose)].sum()), target_cell, pose)
            for pose in _sample_poses_around(grid, view, target_cell, centre_mask)
        ]
        return max(
            (candidate for candidate in scored_poses if candidate[0] > 0), key=itemgetter(0), default=None
        )

    candidates: list[tuple[float, int, RobotPose]] = []
    for masked_utility in masked_utilities:
        candidates += islice(
            filter(None, map(find_best_pose, _iterate_target_cells(grid, view, masked_utility))),
            _TARGET_COUNT // len(masked_utilities),
        )
    return max(candidates, key=itemgetter(0))[1:] if candidates else None


def _iterate_target_cells(grid: Grid, view: ViewConfig, utility: Floats) -> Iterator[int]:
    """Yield a central high-utility cell of each view-sized patch, by descending utility of the patch."""
    area = view.half_angle * (view.far - view.near) * (view.far + view.near)
    patch_size = max(round(min(0.7 * math.sqrt(area) / grid.resolution, grid.count)), 1)
    cells = utility.reshape(grid.rows, grid.columns)
    row_sums = np.add.reduceat(cells, np.arange(0, grid.columns, patch_size), axis=1)
    patch_sums = np.add.reduceat(row_sums, np.arange(0, grid.rows, patch_size), axis=0)
    for patch_index in find_largest_indices(patch_sums.ravel(), _MAX_PATCH_COUNT).tolist():
        top, left = (patch_size * coordinate for coordinate in divmod(patch_index, patch_sums.shape[1]))
        patch = cells[top : top + patch_size, left : left + patch_size]
        rows, columns = np.nonzero(patch >= patch.max() / 2)
        central_index = np.hypot(rows - rows.mean(), columns - columns.mean()).argmin()
        yield int((top + rows[central_index]) * grid.columns + left + columns[central_index])


def _sample_poses_around(
    grid: Grid, view: ViewConfig, target_cell: int, centre_mask: Mask
) -> list[RobotPose]:
    """Return up to one pose per direction that faces `target_cell` and has it well inside `view`."""
    target = grid.get_centre(target_cell)
    # Visibility is symmetric, so cast the rays from the target.
    pose_cells = grid.find_visible_cells(replace(view, half_angle=math.pi), RobotPose(*target, 0.0))
    pose_cells = pose_cells[centre_mask[pose_cells]]
    row_offsets, column_offsets = (
        pose_cells // grid.columns - target_cell // grid.columns,
        pose_cells % grid.columns - target_cell % grid.columns,
    )
    sectors = np.arctan2(row_offsets, column_offsets) * (_DIRECTION_COUNT / math.tau)
    # A wide view is best centred on the target; a narrow one covers most area near its far limit.
    ideal_distance = view.near + (view.far - view.near) * 2 / 3 * math.sin(view.half_angle) / view.half_angle
    distance = np.hypot(row_offsets, column_offsets) * grid.resolution
    pose_costs = np.abs(distance - ideal_distance) + np.abs(sectors - np.rint(sectors)) * distance / 2
    order = np.argsort(pose_costs, kind="stable")
    _, best_per_sector = np.unique(np.rint(sectors[order]) % _DIRECTION_COUNT, return_index=True)
    return [
        make_pose_facing(*grid.get_centre(cell), target, view)
        for cell in pose_cells[order[best_per_sector]].tolist()
    ]
