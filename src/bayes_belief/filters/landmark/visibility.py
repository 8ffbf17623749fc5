"""The directions and ranges from which one landmark has been detected, and the direction that it faces."""

import cmath
import math
from dataclasses import dataclass, field
from typing import NamedTuple

MIN_FACING_COSINE = 0.25  # between a marker's normal and a direction from which it is detectable
_OPPOSITE_SEPARATION = 2.0  # radians between two directions on opposite sides of a marker's normal
_SECTOR_COUNT, _NEAR_SECTOR_COUNT = 64, 4
_NEAR_SECTORS = [
    {(index + step) % _SECTOR_COUNT for step in range(-_NEAR_SECTOR_COUNT, _NEAR_SECTOR_COUNT + 1)}
    for index in range(_SECTOR_COUNT)
]
_LIMIT_MARGIN = 0.06  # radians beyond the outermost hit, within which a limit of visibility may lie
_RANGE_FACTOR = 1.5  # times the range of a hit, up to which its direction is verified
_SAME_RANGE_FACTOR = 1.1  # within which the hits of a sector are merged
_FACING_WINDOW = 50  # detections over which the normal is averaged


class VisibleSector(NamedTuple):
    """The extent of the hits in one sector around a landmark."""

    min_angle: float
    max_angle: float
    max_range: float

    @property
    def sector_index(self) -> int:
        return _get_sector_index(self.min_angle)


_EMPTY_SECTOR = VisibleSector(0.0, 0.0, -1.0)


@dataclass(slots=True)
class LandmarkVisibility:
    """What the hits on one landmark have shown."""

    sectors: dict[int, VisibleSector] = field(default_factory=dict)
    facing: complex = 0j  # the mean direction of its normal; 0 if no detection had an orientation
    #: The hits that were expected since its last hit, by class of viewpoint.
    expected_hits: dict[int, float] = field(default_factory=dict)

    def is_verified(self, angle: float, distance: float) -> bool:
        """Return whether the viewpoint lies between the directions of two hits that were not much nearer."""
        index, min_range = _get_sector_index(angle), distance / _RANGE_FACTOR
        sector = self._get_sector(index)
        return (
            sector.max_range >= min_range
            and (angle >= sector.min_angle or self._get_sector(index - 1).max_range >= min_range)
            and (angle <= sector.max_angle or self._get_sector(index + 1).max_range >= min_range)
        )

    def add_hit(self, angle: float, distance: float) -> bool:
        """Extend the sector at `angle` to include a hit, and return whether that changed the sector."""
        index = _get_sector_index(angle)
        min_angle, max_angle, max_range = self.sectors.get(index, _EMPTY_SECTOR)
        if distance > max_range * _SAME_RANGE_FACTOR:
            self.sectors[index] = VisibleSector(angle, angle, distance)
        elif distance * _SAME_RANGE_FACTOR >= max_range and not min_angle <= angle <= max_angle:
            self.sectors[index] = VisibleSector(min(min_angle, angle), max(max_angle, angle), max_range)
        else:
            return False
        return True

    def has_hit_near(self, angle: float) -> bool:
        """Return whether a hit came from within `_NEAR_SECTOR_COUNT` sectors of `angle`."""
        return not _NEAR_SECTORS[_get_sector_index(angle)].isdisjoint(self.sectors)

    def has_opposite_hit(self, angle: float) -> bool:
        """Return whether a hit came from more than `_OPPOSITE_SEPARATION` away from `angle`."""
        return self._compute_min_cosine(angle) < math.cos(_OPPOSITE_SEPARATION)

    def is_near_limit(self, angle: float) -> bool:
        """Return whether `angle` is just outside the directions of all hits."""
        offsets = [
            math.remainder(edge - angle, math.tau) for sector in self.sectors.values() for edge in sector[:2]
        ]
        return 0 < max(min(offsets), -max(offsets)) < _LIMIT_MARGIN

    def is_detected_only_from(self, normal: complex) -> bool:
        """Return whether every hit came from the side of a plane to which `normal` points."""
        return self._compute_min_cosine(cmath.phase(normal)) > 0

    def add_normal(self, normal: complex) -> None:
        self.facing += (normal - self.facing) / _FACING_WINDOW

    def _compute_min_cosine(self, angle: float) -> float:
        return min([math.cos(sector.min_angle - angle) for sector in self.sectors.values()], default=1.0)

    def _get_sector(self, index: int) -> VisibleSector:
        return self.sectors.get(index % _SECTOR_COUNT, _EMPTY_SECTOR)


def _get_sector_index(angle: float) -> int:
    return int((angle + math.pi) * (_SECTOR_COUNT / math.tau)) % _SECTOR_COUNT
