"""Detecting jumps of the localisation: changes of the robot's pose that no motion could explain."""

import math

from bayes_belief.geometry.poses import RobotPose

_POSITION_TOLERANCE, _VELOCITY_TOLERANCE = 0.15, 0.5  # metres, and metres per second
_MAX_ACCELERATION = 2.0  # metres per second squared
_HEADING_TOLERANCE, _MAX_TURN_RATE_CHANGE = 0.1, 1.5  # radians, and radians per second
_TIME_CONSTANT = 0.25  # seconds, of the low-pass filters of the velocity and of the turn rate
_MAX_SPEED = 2.0  # metres per second, which are allowed until the velocity is known


class JumpDetector:
    """Compares each pose of the robot with the one that its velocity and its turn rate predict."""

    def __init__(self) -> None:
        self.jump_count = 0
        self.turn_rate = 0.0  # radians per second, low-pass filtered
        self._velocity: complex | None = None  # x + iy
        self._last_time = 0.0
        self._last_pose: RobotPose | None = None

    def clear_pose(self) -> None:
        """Record a frame at which the robot's pose is unknown."""
        self._last_pose = self._velocity = None

    def update(self, timestamp: float, pose: RobotPose) -> None:
        last_pose, elapsed = self._last_pose, max(timestamp - self._last_time, 0.0)
        self._last_time, self._last_pose = timestamp, pose
        if not last_pose:
            return
        heading_error = math.remainder(pose.yaw - last_pose.yaw, math.tau) - self.turn_rate * elapsed
        self.turn_rate += heading_error / (_TIME_CONSTANT + elapsed)
        velocity = self._velocity or 0j
        error = complex(pose.x - last_pose.x, pose.y - last_pose.y) - velocity * elapsed
        max_change = (
            _MAX_SPEED if self._velocity is None else _VELOCITY_TOLERANCE + _MAX_ACCELERATION * elapsed
        )
        if has_jumped := math.hypot(error.real, error.imag) > _POSITION_TOLERANCE + max_change * elapsed:
            self._velocity = None
        elif self._velocity is not None:
            self._velocity += error / (_TIME_CONSTANT + elapsed)
        elif elapsed:
            self._velocity = error / elapsed
        self.jump_count += (
            has_jumped or abs(heading_error) > _HEADING_TOLERANCE + _MAX_TURN_RATE_CHANGE * elapsed
        )
