"""Chooses the next look of a search."""

import math
from typing import NamedTuple

from bayes_belief.filters.search.grid import Grid
from bayes_belief.filters.search.regions import SearchSpace, make_pose_facing
from bayes_belief.filters.search.viewpoint import find_best_viewpoint
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import Floats
from bayes_belief.settings.search import GridConfig
from bayes_belief.settings.view import ViewConfig


class LookRecommendation(NamedTuple):
    """The result of `next_look`."""

    place: str  # the name of the region or cell
    chance: float  # the probability of detecting the target with this look
    goal: RobotPose | None  # None if the cell has no position, or no viewpoint is reachable


class ViewpointPlanner:
    """Plans the looks of one sensor. Without a `view`, the sensor observes one cell at a time."""

    def __init__(self, space: SearchSpace, grid: GridConfig | None, view: ViewConfig | None) -> None:
        self._space, self._view = space, view if grid is None or grid.viewpoint else None
        self._traversability = None
        self.robot: RobotPose | None = None
        if grid and self._view and isinstance(space, Grid) and space.wall_mask is not None:
            from bayes_belief.filters.search.traversability import TraversabilityMap  # loads OpenCV

            self._traversability = TraversabilityMap(space, space.wall_mask, grid.clearance)

    def recommend_look(self, detection_probabilities: Floats, costs: Floats | None) -> LookRecommendation:
        """Return the look with the highest utility, which is detection probability divided by cost."""
        space, view = self._space, self._view
        utility = detection_probabilities if costs is None else detection_probabilities / costs
        if view and isinstance(space, Grid):
            reachable_area = (
                self._traversability.find_reachable_area(self.robot) if self._traversability else None
            )
            if not (viewpoint := find_best_viewpoint(space, view, utility, reachable_area)):
                return LookRecommendation(space.get_name(int(utility.argmax())), 0.0, None)
            target_cell, pose = viewpoint
            return LookRecommendation(
                space.get_name(target_cell),
                float(detection_probabilities[space.find_visible_cells(view, pose)].sum()),
                pose,
            )
        best_index = int(utility.argmax())
        return LookRecommendation(
            space.get_name(best_index),
            detection_probabilities.item(best_index),
            self._compute_goal(best_index),
        )

    def is_reachable_weight_negligible(self, weights: Floats, max_weight: float) -> bool:
        """Return whether the reachable cells and the best view together hold at most `max_weight`."""
        if not self._traversability:
            return False
        reachable_weight = float(
            weights.sum(where=self._traversability.find_reachable_area(self.robot).footprint_mask.ravel())
        )
        return (
            reachable_weight <= max_weight
            and reachable_weight + self.recommend_look(weights, None).chance <= max_weight
        )

    def _compute_goal(self, index: int) -> RobotPose | None:
        """Return the pose at cell `index` or, for a camera, a pose that faces it from the robot's side."""
        get_centre, view = self._space.get_centre(index), self._view
        if get_centre is None or view is None:
            return get_centre and RobotPose(*get_centre, 0.0)
        robot = self.robot or RobotPose(0.0, 0.0, 0.0)
        direction, standoff = (
            math.atan2(robot.y - get_centre[1], robot.x - get_centre[0]),
            (view.near + view.far) / 2,
        )
        return make_pose_facing(
            get_centre[0] + standoff * math.cos(direction),
            get_centre[1] + standoff * math.sin(direction),
            get_centre,
            view,
        )
