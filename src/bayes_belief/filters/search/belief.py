"""The `search` filter: the probability that one target is in each cell or region."""

import cmath
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.categorical.belief import (
    CategoricalBelief,
    broadcast_setting,
    index_declared_hypotheses,
)
from bayes_belief.filters.categorical.distribution import (
    NO_INDICES,
    CategoricalDistribution,
    GridDistribution,
    Indices,
)
from bayes_belief.filters.detector.positions import assume_level_sensor, project_detections, project_sensor
from bayes_belief.filters.evidence import compute_repeat_probability, compute_score_log_ratio
from bayes_belief.filters.heat_map import HeatMap, ObservedCells
from bayes_belief.filters.search import state as search_state
from bayes_belief.filters.search.grid import Grid
from bayes_belief.filters.search.planner import LookRecommendation, ViewpointPlanner
from bayes_belief.filters.search.regions import NamedRegions, SearchSpace
from bayes_belief.geometry.poses import IDENTITY, RobotPose, to_pose
from bayes_belief.geometry.view import Floats
from bayes_belief.settings.categorical import OTHER
from bayes_belief.settings.search import (
    CellSourceConfig,
    SearchCameraConfig,
    SearchConfig,
    SearchSourceConfig,
)
from bayes_belief.settings.view import ViewConfig
from bayes_belief.types import DetectionFrame, FilterResult, Location, Observation, SearchObservation

_POSITION_SIGMA_PER_METRE = 0.1  # standard deviation of a detected position, per metre of range
_BEARING_MARGIN = 0.5  # radians beyond `view.half_angle` within which a detected pose is accepted


class _CellObservation(NamedTuple):
    """One look: the observed cells, whether the target was detected, and the likelihood of its position."""

    indices: Indices
    is_hit: bool
    time: float
    robot: RobotPose | None = None
    position_likelihoods: Floats | float = 1.0
    score: float | None = None


class SearchBelief(CategoricalBelief[SearchConfig, SearchSourceConfig]):
    """Bayesian search for one target, with detection rate d and false-alarm rate f.

                     target in an observed cell    target elsewhere
        P(miss)      1 - d                         1 - f
        P(hit)       d                             f

    If a cell had the same outcome in the previous look of the source, each likelihood p becomes
    rho + (1 - rho) p, where rho is the probability that the source repeats its outcome.
    """

    uses_detection_poses = True

    def __init__(self, config: SearchConfig, sources: Mapping[str, SearchSourceConfig]) -> None:
        super().__init__(config, sources)
        self.space = space = _make_search_space(config)
        self.declared = index_declared_hypotheses(config, space.count)
        prior = self.build_prior(config, space.count)
        if isinstance(space, Grid):
            possible_mask = np.append(space.free_mask, np.ones(len(self.declared), bool))
            self.distribution = GridDistribution(prior, config.floor, possible_mask, space.count)
        else:
            self.distribution = CategoricalDistribution(prior, config.floor)
        self._previous_looks: dict[str, _CellObservation] = {}
        self._scratch_mask = np.zeros(space.count, bool)  # all False between looks
        planned_source = min(sources.values(), key=lambda source: source.view is None)  # a camera, if any
        self._planned_source, self._planner = (
            planned_source.name,
            ViewpointPlanner(space, config.grid, _get_mounted_view(planned_source)),
        )
        self.configure(config, sources)
        # The saved state is relative to this prior, because a restart discards live changes.
        self._initial_prior = self.distribution.prior

    def configure(self, config: SearchConfig, sources: Mapping[str, SearchSourceConfig]) -> None:
        count = self.space.count
        for source in sources.values():
            _validate_source(config, source)
        prior = self.build_prior(config, count)
        detection_rates = {
            name: _broadcast_if_list(f"sources.{name}.detection_rate", source.detection_rate, count)
            for name, source in sources.items()
        }
        self._costs = (
            broadcast_setting(f"beliefs.{config.name}.cost", config.cost, count) if config.cost else None
        )
        self._detection_rates = detection_rates
        self.distribution.set_prior(prior, config.floor)
        super().configure(config, sources)

    def mask_prior(self, prior: Floats) -> Floats:
        if isinstance(self.space, Grid) and self.space.free_probabilities is not None:
            prior = prior * self.space.free_probabilities
            if not prior.any():
                raise InputError(f"beliefs.{self.name}.prior is zero in every free cell of the map")
        return prior

    def update(self, source: str, timestamp: float, observation: Observation) -> FilterResult:
        if isinstance(observation, SearchObservation):
            cell = observation.cell
            index = self.space.parse_cell(cell[0] if isinstance(cell, tuple) and len(cell) == 1 else cell)
            look = _CellObservation(np.array([index], np.intp), bool(observation.found), timestamp)
        elif isinstance(observation, DetectionFrame):
            look = self._convert_frame(self.sources[source], timestamp, observation)
        else:
            raise InvalidMessageError(
                f"the search '{self.name}' takes a cell, or marker ids with the robot's pose"
            )
        self.predict_to(timestamp)
        get_terms = self.distribution.apply_sparse_likelihoods(
            look.indices, *self._compute_likelihoods(source, look)
        )
        self._previous_looks[source], self._planner.robot = look, look.robot or self._planner.robot
        outcome = "unseen" if not len(look.indices) else "hit" if look.is_hit else "miss"
        # A grid reports only its best cell, which takes the outcome of the whole look.
        observed_indices = None if self.config.grid else look.indices.tolist()
        return self.make_result(timestamp, source, outcome, get_terms, observed_indices)

    def next_look(self) -> LookRecommendation:
        """Return the look with the highest probability of detection per unit of cost."""
        detection_probabilities = self.distribution.weights[: self.space.count] * (
            self._detection_rates[self._planned_source] / self.distribution.total
        )
        return self._planner.recommend_look(detection_probabilities, self._costs)

    def should_give_up(self) -> bool:
        """Return whether `other` is confirmed, or would be without the cells that no viewpoint can see."""
        if not self.config.other:
            return False
        threshold, weights = self.config.confirm_threshold, self.distribution.weights
        if OTHER in self.confirmed or self.get_probability(OTHER) >= threshold:
            return True
        return self._planner.is_reachable_weight_negligible(
            weights[:-1], weights.item(-1) / to_odds(threshold)
        )

    def heat_map(self) -> HeatMap | None:
        """Return a copy of a grid's probabilities; None for named regions."""
        grid = self.space
        if not isinstance(grid, Grid):
            return None
        cells = (
            self.distribution.weights[: grid.count].reshape(grid.free_mask.shape) / self.distribution.total
        )
        return HeatMap(np.where(grid.free_mask, cells, np.nan), grid.origin, grid.resolution)

    def get_observed_cells(self, source: str) -> ObservedCells | None:
        look = self._previous_looks.get(source)
        return ObservedCells(look.indices, look.is_hit) if look else None

    def get_locations(self) -> list[Location]:
        centres = ((name, self.space.get_centre(index)) for index, name in enumerate(self.config.ids))
        return [Location(name, (*get_centre, 0.0)) for name, get_centre in centres if get_centre]

    def get_series_name(self, hypothesis: str) -> str:
        return hypothesis if hypothesis in self.declared else "best cell"

    def find_index(self, hypothesis: str) -> int | None:
        return self.declared.get(hypothesis, self.space.find_index(hypothesis))

    def get_top_hypotheses(self, limit: int) -> list[tuple[str, float]]:
        cells = (
            self.distribution.find_top_cells(limit) if isinstance(self.distribution, GridDistribution) else []
        )
        return super().get_top_hypotheses(limit) + [
            (self.space.get_name(index), self.distribution.get_probability(index)) for index in cells
        ]

    def reset_state(self) -> None:
        super().reset_state()
        self._previous_looks.clear()
        self._planner.robot = None

    def save_state(self) -> object:
        return search_state.serialize_state(self.distribution, self._initial_prior, self.space, self.declared)

    def restore_state(self, state: object) -> None:
        try:
            self.distribution.set_weights(
                search_state.deserialize_state(state, self._initial_prior, self.space, self.declared)
            )
        except InputError as error:
            raise InputError(
                f"the saved state of the search '{self.name}' cannot be used: {error}"
            ) from error

    def _convert_frame(
        self, source: SearchSourceConfig, timestamp: float, frame: DetectionFrame
    ) -> _CellObservation:
        assert isinstance(source, SearchCameraConfig)
        view, robot, target = source.view, frame.robot, source.id
        if view is None or target is None:
            raise InvalidMessageError(f"sources.{source.name} has no `view`, so each look must name its cell")
        is_hit = target in frame.hits
        if robot is None and not is_hit:
            return _CellObservation(NO_INDICES, False, timestamp)
        if robot is None or not math.isfinite(robot.x + robot.y + robot.yaw):
            raise InvalidMessageError(
                "the robot's pose is missing, stale or not finite, so the observed cells are unknown"
            )
        camera = _find_camera_pose(view, frame, robot)
        if is_hit and (target_position := _locate_target(view, frame, camera, target)):
            indices, position_likelihoods = self.space.find_cells_near(*target_position)
            if len(indices):
                return _CellObservation(
                    indices, True, timestamp, robot, position_likelihoods, frame.hits[target]
                )
        indices = self.space.find_visible_cells(view, RobotPose(camera.x, camera.y, camera.yaw - view.yaw))
        if not len(indices) and isinstance(self.space, Grid) and not self.space.contains_pose(robot):
            raise InvalidMessageError(f"the look from ({robot.x:.4g}, {robot.y:.4g}) is outside the grid")
        return _CellObservation(indices, is_hit, timestamp, robot, score=frame.hits.get(target))

    def _compute_likelihoods(self, source_name: str, look: _CellObservation) -> tuple[Floats, float]:
        """Return P(outcome | target in the cell) per observed cell, and P(outcome | target elsewhere)."""
        source, previous, indices = (
            self.sources[source_name],
            self._previous_looks.get(source_name),
            look.indices,
        )
        detection_rates, false_alarm_rate = self._detection_rates[source_name], source.false_alarm_rate
        if not len(indices):
            return np.zeros(0), 1.0
        detection_rates = (
            detection_rates[indices] if isinstance(detection_rates, np.ndarray) else detection_rates
        )
        inside: Floats | float
        if look.is_hit:
            inside = np.maximum(detection_rates * look.position_likelihoods, false_alarm_rate)
            model = source.score_model if isinstance(source, SearchCameraConfig) else None
            inside, outside = inside * math.exp(compute_score_log_ratio(model, look.score)), false_alarm_rate
        else:
            inside, outside = 1 - detection_rates, 1 - false_alarm_rate
        if not (
            previous and previous.is_hit == look.is_hit and len(previous.indices) and source.correlation_time
        ):
            return np.full(len(indices), inside), outside
        rho = compute_repeat_probability(
            source, max(look.time - previous.time, 0.0), previous.robot, look.robot
        )
        self._scratch_mask[previous.indices] = True
        observed_before = self._scratch_mask[indices]
        self._scratch_mask[previous.indices] = False
        correlated_inside, correlated_outside = rho + (1 - rho) * inside, rho + (1 - rho) * outside
        if look.is_hit:  # overlapping hits are one detection, even if its position varies
            inside, outside = (
                (correlated_inside, correlated_outside) if observed_before.any() else (inside, outside)
            )
            return np.full(len(indices), inside), outside
        return np.where(
            observed_before, correlated_inside, inside * (correlated_outside / outside)
        ), correlated_outside

    def get_reported_hypotheses(self) -> Iterable[tuple[str, int]]:
        """For a grid, return only the best cell, the confirmed cells and `other`."""
        if not isinstance(self.distribution, GridDistribution):
            return super().get_reported_hypotheses()
        best_index = self.distribution.find_best_cell()
        confirmed_cells = {name: self.find_index(name) or 0 for name in self.confirmed}
        return ({self.space.get_name(best_index): best_index} | confirmed_cells | self.declared).items()


def _find_camera_pose(view: ViewConfig, frame: DetectionFrame, robot: RobotPose) -> RobotPose:
    """Return the camera's pose: from its mount if that is known, and otherwise from `view.yaw`."""
    if frame.sensor in (None, IDENTITY, frame.body):  # poses in the fixed or the robot's frame tell no mount
        return RobotPose(robot.x, robot.y, robot.yaw + view.yaw)
    assert frame.sensor
    return project_sensor(frame.sensor)


def _locate_target(
    view: ViewConfig, frame: DetectionFrame, camera: RobotPose, target: str
) -> tuple[float, float, float] | None:
    """Return the map x, y and standard deviation of `target`, if it has a plausible pose."""
    for detection in project_detections(assume_level_sensor(frame, camera), (target,)):
        point = detection.point
        distance, heading = cmath.polar(point - complex(camera.x, camera.y))
        bearing = math.remainder(heading - camera.yaw, math.tau)
        if 1e-3 < distance < 10 * view.far and abs(bearing) < view.half_angle + _BEARING_MARGIN:
            return point.real, point.imag, _POSITION_SIGMA_PER_METRE * distance
    return None


def _get_mounted_view(source: SearchSourceConfig) -> ViewConfig | None:
    """Return the `view` of `source`, with the heading of its `mount` if it has one."""
    if source.view and isinstance(source, SearchCameraConfig) and source.mount:
        return replace(source.view, yaw=project_sensor(to_pose(source.mount)).yaw)
    return source.view


def _broadcast_if_list(key: str, values: float | tuple[float, ...], count: int) -> Floats | float:
    """Return a list setting as an array of `count` numbers, and a scalar unchanged."""
    return broadcast_setting(key, values, count) if isinstance(values, tuple) else values


def _make_search_space(config: SearchConfig) -> SearchSpace:
    key = f"beliefs.{config.name}"
    if config.grid:
        return Grid(f"{key}.grid", config.grid)
    if len(config.ids) + bool(config.other) < 2 or not config.ids:
        raise InputError(f"{key} needs a `grid`, or `ids` that name two regions or more, or one with `other`")
    if len(config.x) != len(config.y):
        raise InputError(f"{key} needs both x and y, or neither")
    return NamedRegions(config)


def _validate_source(config: SearchConfig, source: SearchSourceConfig) -> None:
    key = f"sources.{source.name}"
    if source.topic and not (source.view or (isinstance(source, CellSourceConfig) and source.fields.cell)):
        raise InputError(
            f"{key} does not specify the observed cells; add `fields.cell`, or `view` for a camera"
        )
    if isinstance(source, SearchCameraConfig) and source.view and source.id is None:
        raise InputError(f"{key}.id is missing: name the marker that is the target")
    if source.view and not (config.grid or config.x):
        raise InputError(f"{key}.view needs positions; give beliefs.{config.name} `x` and `y`, or a `grid`")
