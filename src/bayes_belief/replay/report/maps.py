"""The maps of one belief: the robot's path, the locations of the hypotheses, and a grid's probabilities."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.replay.report.heat import HeatRecorder
from bayes_belief.replay.report.locations import make_location_layers, should_draw
from bayes_belief.replay.report.plane import Layer, make_plane_plot
from bayes_belief.replay.report.poses import DetectionLayer, make_map_layer
from bayes_belief.replay.report.shell import Plot
from bayes_belief.types import DetectionFrame, InputEvent, Location, Reading

MAX_PATH_POSES = 20_000
_MIN_PATH_STEP, _MIN_PATH_TURN = 0.02, 0.05  # metres and radians between the poses of the path


class MapRecorder:
    """Records the robot's path, and a grid's snapshots. `expected_count` estimates the number of events."""

    def __init__(self, belief: AnyBelief, expected_count: int) -> None:
        self._belief = belief
        self._path: list[tuple[float, float, float, float]] = []  # time, x, y and yaw
        self._last_pose = RobotPose(math.inf, math.inf, 0.0)
        self._path_frame = ""
        heat_map = belief.heat_map()
        self.heat = HeatRecorder(belief, heat_map, expected_count) if heat_map else None

    def record_event(self, timestamp: float, event: InputEvent) -> None:
        observation = event.observation
        if isinstance(observation, DetectionFrame | Reading) and (robot := observation.robot):
            x, y, yaw = self._last_pose
            if abs(robot.x - x) + abs(robot.y - y) > _MIN_PATH_STEP or abs(robot.yaw - yaw) > _MIN_PATH_TURN:
                self._path.append((timestamp, *robot))
                self._last_pose = robot
                if isinstance(observation, DetectionFrame):
                    self._path_frame = observation.fixed_frame
        if self.heat:
            self.heat.record_look(timestamp, event)

    def make_plots(
        self,
        window: tuple[float, float],
        start_time: float,
        layers_by_frame: Mapping[str, list[DetectionLayer]],
    ) -> list[Plot]:
        """Return a map for the frame of the path, and one for each other frame of a gate's detections."""
        detections_by_frame: dict[str, list[DetectionLayer]] = {self._path_frame: []}
        for frame, layers in layers_by_frame.items():
            detections_by_frame.setdefault(frame or self._path_frame, []).extend(layers)
        locations = list(filter(should_draw, self._belief.get_locations()))
        plots = []
        for frame, detections in detections_by_frame.items():
            frame_locations = [
                location for location in locations if (location.frame or self._path_frame) == frame
            ]
            plots.append(self._make_plot(frame, frame_locations, detections, window, start_time))
        return [plot for plot in plots if plot["layers"] or plot["heat"]]

    def _make_plot(
        self, frame: str, locations: Sequence[Location], detections: Sequence[DetectionLayer],
        window: tuple[float, float], start_time: float,
    ) -> Plot:  # fmt: skip
        is_fixed_frame = frame == self._path_frame and bool(self._path or self.heat)
        axes = (0, 1) if is_fixed_frame else _choose_horizontal_axes(locations, detections)
        path_stride = math.ceil(len(self._path) / MAX_PATH_POSES) or 1
        path = np.reshape(self._path[::path_stride] if is_fixed_frame else [], (-1, 4))
        times = np.maximum.accumulate(path[:, 0] - start_time).astype(np.float32)
        layers = [
            Layer("the robot's path", "line", "muted", path[:, 1:3], times=times),
            *(make_map_layer(layer, start_time, axes) for layer in detections),
            *make_location_layers(locations, axes),
        ]
        title = ("The map" if is_fixed_frame else "Positions") + f" in the frame {frame}" * bool(frame)
        x_label, y_label = (f"{'xyz'[axis]} in metres" for axis in axes)
        robot = {"times": times, "x": path[:, 1], "y": path[:, 2], "yaw": path[:, 3].astype(np.float32)}
        return make_plane_plot(title, (x_label, y_label), layers, square=True) | {
            "timed": is_fixed_frame or any(location.probability is None for location in locations),
            "robot": robot if len(path) else None,
            "heat": self.heat.serialize(window, start_time) if self.heat and is_fixed_frame else None,
        }


def _choose_horizontal_axes(
    locations: Sequence[Location], detections: Sequence[DetectionLayer]
) -> tuple[int, int]:
    """Return the axes x and y, or x and z if the positions are mostly along z, as in an optical frame."""
    positions = np.vstack(
        [
            np.empty((0, 3)),
            *(location.position for location in locations),
            *(layer.get_positions() for layer in detections),
        ]
    )
    x, y, z = np.nansum(np.abs(positions), axis=0)
    return (0, 2) if z > max(x, y) else (0, 1)
