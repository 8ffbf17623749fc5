"""Which places on the map a sensor can see."""

import numpy as np
from numpy.typing import NDArray

from bayes_belief.geometry.poses import RobotPose
from bayes_belief.settings.view import ViewConfig

Floats = NDArray[np.float64]


def range_and_bearing(view: ViewConfig, robot: RobotPose, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the distance to each place, and its angle from the sensor's axis, in [-pi, pi)."""
    dx, dy = x - robot.x, y - robot.y
    return np.hypot(dx, dy), (np.arctan2(dy, dx) - robot.yaw - view.yaw + np.pi) % (2 * np.pi) - np.pi


def in_view(view: ViewConfig, distance: Floats, bearing: Floats) -> NDArray[np.bool_]:
    """Tell for each place whether the sensor could see it."""
    return (np.abs(bearing) <= view.half_angle) & (distance >= view.near) & (distance <= view.far)
