"""Inferring the wall of a landmark that has no measured orientation, from its detected neighbours.

A neighbour with a measured orientation gives its own plane. With ids alone, the wall is a vertical plane
through the landmark and a neighbour that has been detected from the robot's direction. All hits on the two
must have come from the robot's side, and the space behind the plane must not be free. Any two points have a
plane, so one of these must also hold:

- a second detected neighbour is on the plane;
- the neighbour is too close for a rack to separate them;
- the two have been detected from the same direction, and the neighbour from the opposite one too.
"""

import cmath
import math
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from bayes_belief.filters.landmark.free_space import FreeSpaceGrid
from bayes_belief.filters.landmark.map_index import MapIndex
from bayes_belief.filters.landmark.visibility import MIN_FACING_COSINE, LandmarkVisibility

PLANE_TOLERANCE = 0.3  # metres from a plane within which a landmark is on it
_MIN_RACK_WIDTH = 0.55  # metres


class _WallPoint(NamedTuple):
    offset: complex  # from the landmark whose wall is inferred
    visibility: LandmarkVisibility


def infer_wall_normal(
    index: int, map_index: MapIndex, landmarks: Mapping[int, LandmarkVisibility], free_space: FreeSpaceGrid
) -> complex:
    """Return the unit normal of the wall of landmark `index`, or 0 if it is unknown."""
    landmark, position = landmarks[index], map_index.positions[index]
    neighbours = [
        _WallPoint(offset, neighbour)
        for other, offset in map_index.find_neighbours(index)
        if (neighbour := landmarks.get(other)) and neighbour.sectors
    ]
    for offset, neighbour in neighbours:
        if (facing := neighbour.facing) and not landmark.sectors:
            normal = facing / abs(facing)
            if abs((offset / normal).real) < PLANE_TOLERANCE:
                return normal
    ray = map_index.origin - position
    for first, second in _iterate_point_pairs(landmark, neighbours, cmath.phase(ray)):
        baseline = second.offset - first.offset
        if abs(baseline) < PLANE_TOLERANCE:  # too short to give a direction
            continue
        normal = 1j * baseline / abs(baseline)
        normal = normal if (ray / normal).real > 0 else -normal
        if (
            abs((first.offset / normal).real) < PLANE_TOLERANCE / 2
            and (ray / normal).real > MIN_FACING_COSINE * abs(ray)
            and first.visibility.is_detected_only_from(normal)
            and second.visibility.is_detected_only_from(normal)
        ):
            # The two points that are furthest apart are the ends of the wall.
            segments = combinations((0j, first.offset, second.offset), 2)
            start, end = max(segments, key=lambda segment: abs(segment[1] - segment[0]))
            behind = position - PLANE_TOLERANCE * normal
            unknown_length = free_space.measure_unknown_length(behind + start, behind + end)
            if unknown_length > abs(end - start) - PLANE_TOLERANCE:
                return normal
    return 0j


def may_be_edge_on(
    index: int, angle: float, map_index: MapIndex, landmarks: Mapping[int, LandmarkVisibility]
) -> bool:
    """Return whether a detected landmark with no known normal may be edge-on from the direction `angle`.

    That holds opposite its hits, and just beyond them in the direction of its row of neighbours.
    """
    landmark, direction = landmarks[index], cmath.rect(1.0, angle)
    if landmark.has_opposite_hit(angle):
        return True
    if not landmark.is_near_limit(angle):
        return False
    side = -1 if landmark.is_detected_only_from(1j * direction) else 1  # of the wall, opposite the hits
    return any(
        0 < side * cmath.phase((offset / direction) ** 2) / 2 < math.asin(MIN_FACING_COSINE)
        for other, offset in map_index.find_neighbours(index)
        if abs(offset) > _MIN_RACK_WIDTH and other in landmarks and landmarks[other].has_hit_near(angle)
    )


def _iterate_point_pairs(
    landmark: LandmarkVisibility, neighbours: list[_WallPoint], angle: float
) -> Iterator[tuple[_WallPoint, _WallPoint]]:
    """Yield the pairs of points that may define the wall, for a robot in the direction `angle`."""
    own_point = _WallPoint(0j, landmark)
    for index, point in enumerate(neighbours):
        neighbour = point.visibility
        if neighbour.facing or not neighbour.has_hit_near(angle):
            continue
        if landmark.sectors:
            if landmark.sectors.keys() & neighbour.sectors and neighbour.has_opposite_hit(angle):
                yield point, own_point
            continue
        if abs(point.offset) < _MIN_RACK_WIDTH:
            yield point, own_point
        for other in neighbours[index + 1 :]:
            yield point, other
