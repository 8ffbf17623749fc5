"""Weighting a miss by the evidence that the landmark is visible from the robot, with no occupancy map.

A hit proves that its line of sight is free. The viewpoint of a miss is in one of five classes:

    VERIFIED     the landmark has been detected from this direction
    FREE         other hits show that the line of sight is free, and the marker does not face away
    UNDETECTED   the same, but the landmark has had no hit, so a poor detector may never detect it
    UNCERTAIN    it has been detected, but a short part of the line is unknown, or it may be edge-on
    HIDDEN       any other; a miss has no weight

In the first three, the detection rate is scaled by an unknown factor with a gamma prior of shape k. After
misses where E hits were expected, that factor is k / (k + E), so the misses add up to a log likelihood ratio
of -k log(1 + E / k). UNCERTAIN misses add up to a bounded ratio, and never contribute to a release.
"""

import cmath
import math
from collections import defaultdict
from dataclasses import dataclass, field

from bayes_belief.filters.landmark.free_space import FreeSpaceGrid
from bayes_belief.filters.landmark.map_index import MapIndex
from bayes_belief.filters.landmark.visibility import MIN_FACING_COSINE, LandmarkVisibility
from bayes_belief.filters.landmark.walls import PLANE_TOLERANCE, infer_wall_normal, may_be_edge_on
from bayes_belief.geometry.poses import RobotPose

VERIFIED, FREE, UNDETECTED, UNCERTAIN, HIDDEN = range(5)
_NO_CLASS = HIDDEN, -math.inf, 0j
_SHAPES = {VERIFIED: 8.0, FREE: 5.0, UNDETECTED: 5.0}
_FULL_SHAPE_QUALITY = 0.9  # the detector's quality below which the UNDETECTED shape falls quadratically
_UNCERTAIN_WEIGHT, _MAX_UNCERTAIN_EVIDENCE = 0.4, 2.0  # of the first such miss; the log ratio of them all
_MAX_FREE_GAP, _MAX_UNCERTAIN_GAP = 0.2, 2.2  # metres of a line of sight that no ray has crossed
_NEIGHBOUR_TIMEOUT = 0.5  # seconds for which a hit says something about the landmarks beside it
_MAX_NEIGHBOUR_OFFSET = 1.1  # metres from a line of sight, for such a hit
_MAX_VIEWPOINT_HITS = 2.0  # expected hits that count at a viewpoint which has had no hit
_VIEWPOINT_RADIUS, _VIEWPOINT_ANGLE = 0.1, 0.03  # metres and radians of a pose's jitter at rest
_SETTLING_TIME = 0.5  # seconds after reaching a viewpoint in which the robot may still be moving
_WALL_CLEARANCE, _ROBOT_RADIUS = 1.5, 0.3  # metres that count as free in front of a wall, and at the robot
_MIRROR_MARGIN = 0.03  # the fraction of the angle of incidence that covers the error of a marker's normal
_MAX_ROW_RANGE = 4.0  # metres within which no rack is assumed to hide just a part of a row of markers
_CLASS_TIMEOUT, _CLASS_RADIUS = 0.5, 0.3  # seconds and metres within which a viewpoint's class is reused


@dataclass(slots=True)
class Viewpoint:
    """A pose that the robot has not left since `start_time`, and what one sensor has observed from it.

    A landmark may be just beyond a limit of visibility, and it stays there while the robot is parked.
    Its misses therefore count only up to `_MAX_VIEWPOINT_HITS`, unless it was detected from here.
    """

    pose: RobotPose
    start_time: float
    hit_times: dict[int, float] = field(default_factory=dict)  # the latest, by landmark
    expected_hits: dict[int, float] = field(default_factory=dict)

    def contains(self, robot: RobotPose) -> bool:
        x, y, yaw = self.pose
        return (
            math.hypot(robot.x - x, robot.y - y) <= _VIEWPOINT_RADIUS
            and abs(math.remainder(robot.yaw - yaw, math.tau)) <= _VIEWPOINT_ANGLE
        )

    def count_miss(self, index: int, expected_hits: float) -> bool:
        """Count a miss of landmark `index`, and return whether it is within the limit."""
        if self.hit_times.get(index, -math.inf) >= self.start_time + _SETTLING_TIME:
            return True
        previous_total = self.expected_hits.get(index, 0.0)
        self.expected_hits[index] = previous_total + expected_hits
        return previous_total <= _MAX_VIEWPOINT_HITS


class LineOfSightModel:
    """The visibility of every landmark of one belief, by its index on the map."""

    def __init__(self) -> None:
        self.landmarks: dict[int, LandmarkVisibility] = defaultdict(LandmarkVisibility)
        self._free_space = FreeSpaceGrid()
        self._classes: dict[int, tuple[int, float, complex]] = {}  # the latest, with its time and viewpoint
        self._hit_times: dict[int, float] = {}  # the latest, of the landmarks that were detected recently

    def restore_landmark(self, index: int, position: complex, landmark: LandmarkVisibility) -> None:
        """Load the saved visibility of the landmark at `position`, and the free space that it implies."""
        self.landmarks[index] = landmark
        for min_angle, max_angle, max_range in landmark.sectors.values():
            for angle in {min_angle, (min_angle + max_angle) / 2, max_angle}:
                self._free_space.add_ray(position, position + cmath.rect(max_range, angle))

    def add_hit(self, index: int, timestamp: float, map_index: MapIndex, viewpoint: Viewpoint) -> None:
        """Record a hit on landmark `index` that is not a false alarm."""
        landmark = self.landmarks[index]
        self._hit_times[index] = timestamp
        landmark.expected_hits.clear()
        self._classes.pop(index, None)
        if index not in viewpoint.hit_times:
            position = map_index.positions[index]
            distance, angle = cmath.polar(map_index.origin - position)
            if landmark.add_hit(angle, distance):
                self._free_space.add_ray(position, map_index.origin)
        viewpoint.hit_times[index] = timestamp

    def add_miss(
        self, index: int, timestamp: float, expected_hits: float, map_index: MapIndex, viewpoint: Viewpoint,
        quality: float = 1.0,
    ) -> tuple[float, bool]:  # fmt: skip
        """Return the factor on the detection rate for a miss, and whether it may contribute to a release.

        `quality` is the detector's estimated rate, as a fraction of the rate in its settings.
        """
        if not viewpoint.count_miss(index, expected_hits):
            return 0.0, False
        view_class, class_time, origin = self._classes.get(index, _NO_CLASS)
        if abs(timestamp - class_time) > _CLASS_TIMEOUT or abs(map_index.origin - origin) > _CLASS_RADIUS:
            view_class = self._classify_viewpoint(index, timestamp, map_index, viewpoint)
            self._classes[index] = view_class, timestamp, map_index.origin
        if view_class == HIDDEN:
            return 0.0, False
        totals = self.landmarks[index].expected_hits
        total = totals[view_class] = totals.get(view_class, 0.0) + expected_hits
        midpoint = total - expected_hits / 2
        if view_class == UNCERTAIN:
            return _UNCERTAIN_WEIGHT * math.exp(
                -_UNCERTAIN_WEIGHT * midpoint / _MAX_UNCERTAIN_EVIDENCE
            ), False
        shape = _SHAPES[view_class]
        if view_class == UNDETECTED and quality < _FULL_SHAPE_QUALITY:
            shape *= (quality / _FULL_SHAPE_QUALITY) ** 2
        return shape / (shape + midpoint), True

    def _classify_viewpoint(
        self, index: int, timestamp: float, map_index: MapIndex, viewpoint: Viewpoint
    ) -> int:
        landmark, position, robot = self.landmarks[index], map_index.positions[index], map_index.origin
        distance, angle = cmath.polar(robot - position)
        if index in viewpoint.hit_times or landmark.is_verified(angle, distance):
            return VERIFIED
        normal = landmark.facing or infer_wall_normal(index, map_index, self.landmarks, self._free_space)
        start_range, end_range = 0.0, distance - _ROBOT_RADIUS
        if normal:
            incidence = math.remainder(angle - cmath.phase(normal), math.tau)
            cosine, mirrored_angle = (
                math.cos(incidence),
                math.remainder(angle - (2 + _MIRROR_MARGIN) * incidence, math.tau),
            )
            # The limit of incidence is symmetric, so hits on the other side of the normal extend it.
            if cosine < MIN_FACING_COSINE and not (
                cosine > 0 and landmark.is_verified(mirrored_angle, distance)
            ):
                return HIDDEN
            start_range = _WALL_CLEARANCE / cosine
        is_in_near_row = normal and not landmark.sectors and distance < _MAX_ROW_RANGE
        tolerance = _MAX_NEIGHBOUR_OFFSET if is_in_near_row else PLANE_TOLERANCE
        unknown_length = 0.0
        if start_range < end_range and not self._is_between_hits(position, timestamp, map_index, tolerance):
            direction = cmath.rect(1.0, angle)
            unknown_length = self._free_space.measure_unknown_length(
                position + start_range * direction, position + end_range * direction
            )
        if not landmark.sectors:
            return UNDETECTED if unknown_length <= _MAX_FREE_GAP else HIDDEN
        if unknown_length <= _MAX_FREE_GAP and (
            normal or not may_be_edge_on(index, angle, map_index, self.landmarks)
        ):
            return FREE
        return UNCERTAIN if unknown_length <= _MAX_UNCERTAIN_GAP else HIDDEN

    def _is_between_hits(
        self, position: complex, timestamp: float, map_index: MapIndex, tolerance: float
    ) -> bool:
        """Return whether landmarks that are no nearer were just detected on both sides of `position`.

        A landmark within `tolerance` metres of the line of sight counts for both sides.
        """
        robot, offsets = map_index.origin, []
        distance, angle = cmath.polar(position - robot)
        rotation = cmath.rect(1.0, -angle)
        for index, hit_time in list(self._hit_times.items()):
            if abs(timestamp - hit_time) > _NEIGHBOUR_TIMEOUT:
                del self._hit_times[index]
            elif (other := map_index.positions[index]) != position:
                ray = (other - robot) * rotation
                if (
                    ray.real > 0
                    and abs(ray.imag) < _MAX_NEIGHBOUR_OFFSET
                    and abs(ray) > distance - PLANE_TOLERANCE
                ):
                    offsets.append(ray.imag)
        return bool(offsets) and min(offsets) < tolerance and max(offsets) > -tolerance
