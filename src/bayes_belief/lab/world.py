"""A flat world of walls, pillars and markers, and what a camera in it can see.

Lengths are metres and angles radians, anticlockwise from the x axis. Both simulators take their
scene from a `World`.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

Point = tuple[float, float]


def wrap(angle: float) -> float:
    """Return the same direction, between -pi and pi."""
    return math.remainder(angle, math.tau)


class Pose(NamedTuple):
    """A place and a heading."""

    x: float
    y: float
    yaw: float = 0.0

    def distance(self, point: Point) -> float:
        return math.hypot(point[0] - self.x, point[1] - self.y)

    def bearing(self, point: Point) -> float:
        """Return how far to turn left to face `point`."""
        return wrap(math.atan2(point[1] - self.y, point[0] - self.x) - self.yaw)

    def to_world(self, ahead: float, left: float) -> Point:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + ahead * cos - left * sin, self.y + ahead * sin + left * cos

    def to_local(self, point: Point) -> Point:
        """Return how far ahead and to the left `point` lies."""
        distance, bearing = self.distance(point), self.bearing(point)
        return distance * math.cos(bearing), distance * math.sin(bearing)


class Wall(NamedTuple):
    start: Point
    end: Point

    def blocks(self, eye: Point, point: Point) -> bool:
        """Two segments cross when each has the other's ends on opposite sides."""
        return (
            _side(eye, point, self.start) * _side(eye, point, self.end) < 0
            and _side(self.start, self.end, eye) * _side(self.start, self.end, point) < 0
        )


class Pillar(NamedTuple):
    x: float
    y: float
    radius: float

    def hides(self, eye: Pose, marker: "Marker") -> bool:
        """Tell whether it covers any part of the marker."""
        centre = (self.x, self.y)
        if eye.distance(centre) >= eye.distance(marker.place):
            return False
        spread = math.atan2(self.radius, eye.distance(centre))
        low, high = sorted(wrap(eye.bearing(edge) - eye.bearing(centre)) for edge in marker.edges())
        return low < spread and high > -spread and high - low < math.pi


class Marker(NamedTuple):
    """An upright square tag. A poster looks the same to a camera, but is not the real thing."""

    id: int
    pose: Pose  # its centre, and the way that it faces
    size: float = 0.3
    poster: bool = False

    @property
    def place(self) -> Point:
        return self.pose.x, self.pose.y

    def edges(self) -> list[Point]:
        return [self.pose.to_world(0.0, side * self.size / 2) for side in (-1, 1)]


@dataclass(frozen=True)
class Camera:
    """A camera above the rover's axle, looking ahead."""

    rate: int = 10  # frames a second
    half_angle: float = 0.61
    far: float = 5.0
    steepest: float = 1.2  # a marker seen more obliquely than this cannot be read
    grain: float = 8.0  # the standard deviation of a rendered pixel's noise, in grey levels of 255

    def covers(self, eye: Pose, marker: Marker) -> bool:
        """Tell whether the whole marker would be in the picture, were nothing in the way."""
        return (
            eye.distance(marker.place) <= self.far
            and abs(marker.pose.bearing(eye[:2])) <= self.steepest
            and all(abs(eye.bearing(edge)) <= self.half_angle for edge in marker.edges())
        )


@dataclass(frozen=True)
class World:
    markers: tuple[Marker, ...]
    walls: tuple[Wall, ...] = ()
    pillars: tuple[Pillar, ...] = ()

    def in_view(self, eye: Pose, camera: Camera) -> list[Marker]:
        """Return the markers that the camera covers and no wall hides. A pillar still may."""
        return [
            marker
            for marker in self.markers
            if camera.covers(eye, marker)
            and not any(wall.blocks(eye[:2], edge) for wall in self.walls for edge in marker.edges())
        ]

    def behind_pillar(self, eye: Pose, marker: Marker) -> bool:
        return any(pillar.hides(eye, marker) for pillar in self.pillars)


def walls_around(corners: Iterable[Point]) -> tuple[Wall, ...]:
    """Return the walls of a closed outline."""
    points = list(corners)
    return tuple(Wall(start, end) for start, end in pairwise([*points, points[0]]))


def _side(start: Point, end: Point, point: Point) -> float:
    """Return a number that is positive when `point` lies left of the line, negative when right."""
    return (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])
