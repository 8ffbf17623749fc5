"""A small seeded rover simulator that needs neither ROS nor Gazebo.

The rover starts at the origin, facing along x. Each step drives it for one camera frame and
returns what its marker detector reported::

    world = World(markers=(Marker(7, Pose(4.0, 0.0, math.pi)),))
    simulator = Simulator(world, seed=1, flaws=Flaws(miss_rate=0.2, ghost_ids=(7, 23)))
    frame = simulator.step(Velocity())
    while frame.pose.distance((3.0, 0.0)) > 0.1:
        frame = simulator.step(steer(frame.pose, (3.0, 0.0), speed=0.5))
        print(frame.time, [detection.id for detection in frame.detections])

Walls and pillars block the view, but not the rover. The same seed and the same commands give the
same frames.
"""

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from bayes_belief.lab.world import Camera, Point, Pose, World, wrap

TOP_TURN = 1.5  # radians a second


class Velocity(NamedTuple):
    speed: float = 0.0  # metres a second
    turn: float = 0.0  # radians a second, to the left


class Detection(NamedTuple):
    """A reported marker, in metres from the camera."""

    id: int
    ahead: float
    left: float


class Frame(NamedTuple):
    stamp: int  # nanoseconds since the start
    pose: Pose
    detections: list[Detection]

    @property
    def time(self) -> float:
        return self.stamp / 1e9

    @property
    def true_pose(self) -> Pose:
        return self.pose


@dataclass(frozen=True)
class Flaws:
    """How the detector errs, beyond reading posters and losing what is hidden."""

    miss_rate: float = 0.1  # the chance of overlooking a marker in plain view, on each frame
    ghost_ids: tuple[int, ...] = ()  # the ids that it may report when they are not there
    false_alarm_rate: float = 0.02  # the chance of that, for each of them on each frame
    noise: float = 0.01  # the standard deviation of a position, as a share of its distance


class Simulator:
    """A differential-drive rover with a camera and perfect odometry."""

    def __init__(
        self, world: World, seed: int = 0, camera: Camera | None = None, flaws: Flaws | None = None
    ) -> None:
        self.world = world
        self.camera = camera or Camera()
        self.flaws = flaws or Flaws()
        self._random = random.Random(seed)
        self.reset()

    def reset(self) -> None:
        """Put the rover and the clock back to the start."""
        self.pose = Pose(0.0, 0.0)
        self._frames = 0

    def step(self, velocity: Velocity) -> Frame:
        """Drive for one frame's time, then take a picture."""
        distance, angle = velocity.speed / self.camera.rate, velocity.turn / self.camera.rate
        place = self.pose.to_world(distance * math.cos(angle / 2), distance * math.sin(angle / 2))
        self.pose = Pose(*place, wrap(self.pose.yaw + angle))
        self._frames += 1
        return Frame(self._frames * 10**9 // self.camera.rate, self.pose, self._detect())

    def _detect(self) -> list[Detection]:
        seen = [
            self._measure(marker.id, marker.place)
            for marker in self.world.in_view(self.pose, self.camera)
            if not self.world.behind_pillar(self.pose, marker) and not self._happens(self.flaws.miss_rate)
        ]
        absent = [id_ for id_ in self.flaws.ghost_ids if all(id_ != other.id for other in seen)]
        return seen + [self._ghost(id_) for id_ in absent if self._happens(self.flaws.false_alarm_rate)]

    def _happens(self, chance: float) -> bool:
        return self._random.random() < chance

    def _measure(self, id_: int, place: Point) -> Detection:
        ahead, left = self.pose.to_local(place)
        sigma = self.flaws.noise * self.pose.distance(place)
        return Detection(id_, self._random.gauss(ahead, sigma), self._random.gauss(left, sigma))

    def _ghost(self, id_: int) -> Detection:
        distance = self._random.uniform(0.3, 1.0) * self.camera.far
        bearing = self._random.uniform(-1.0, 1.0) * self.camera.half_angle
        return Detection(id_, distance * math.cos(bearing), distance * math.sin(bearing))


def turn_by(angle: float) -> float:
    """Return a rate of turn that closes `angle` without overshooting."""
    return max(-TOP_TURN, min(TOP_TURN, 4.0 * angle))


def steer(pose: Pose, goal: Point, speed: float) -> Velocity:
    """Head for `goal`: turn on the spot while it lies off to a side, and slow down on arrival."""
    bearing = pose.bearing(goal)
    ahead = min(speed, 3.0 * pose.distance(goal)) if abs(bearing) < 0.3 else 0.0
    return Velocity(ahead, turn_by(bearing))
