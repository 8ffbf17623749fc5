"""Ray casting against square wall cells. A position is complex, with the sensor at 0 facing +1."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bayes_belief.geometry.view import Floats

Mask = NDArray[np.bool_]
Points = NDArray[np.complex128]
_RAY_SPACING = 0.7  # cells between neighbouring rays, at their far ends
_RAY_BATCH_SIZE = 64


def find_exposed_walls(wall_mask: Mask) -> Mask:
    """Return `wall_mask` without the cells whose four neighbours are walls, which no ray hits first."""
    exposed = wall_mask.copy()
    exposed[1:-1, 1:-1] &= ~(
        wall_mask[:-2, 1:-1] & wall_mask[2:, 1:-1] & wall_mask[1:-1, :-2] & wall_mask[1:-1, 2:]
    )
    return exposed


def compute_free_distances(
    cell_centres: Points,
    wall_centres: Points,
    cell_size: float,
    rotation: complex,
    half_angle: float,
    range_in_cells: float,
) -> Floats:
    """Return the unobstructed distance from the sensor in the direction of each of `cell_centres`.

    `rotation` is the direction of the cell edges. A cell uses the nearest ray. The rays are dense enough
    that this ray crosses the cell, up to a distance of `range_in_cells`.
    """
    rays, angle_step = _make_rays(half_angle, range_in_cells + 1)
    projected_edges = np.abs((rays * (rotation * cell_size * 0.500001)).view(float))
    half_widths = projected_edges[::2] + projected_edges[1::2]
    if len(rays) <= _RAY_BATCH_SIZE:
        depths = _cast_rays(wall_centres, rays, half_widths)
    else:
        depths = np.empty(len(rays))
        margins = angle_step * _RAY_BATCH_SIZE / 2 + 1.2 * cell_size / np.maximum(
            np.abs(wall_centres), cell_size / 4
        )  # radians
        for batch_start in range(0, len(rays), _RAY_BATCH_SIZE):
            batch = slice(batch_start, batch_start + _RAY_BATCH_SIZE)
            middle_ray = rays[batch][len(rays[batch]) // 2]
            depths[batch] = _cast_rays(
                wall_centres[np.abs(np.angle(wall_centres * middle_ray)) <= margins],
                rays[batch],
                half_widths[batch],
            )
    nearest_rays = (np.arctan2(cell_centres.imag, cell_centres.real) / angle_step + len(rays) / 2).astype(
        np.intp
    )
    return depths.take(nearest_rays, mode="clip")


@lru_cache(maxsize=32)
def _make_rays(half_angle: float, range_in_cells: float) -> tuple[Points, float]:
    """Return the conjugate directions of rays that span the view, and the angle between neighbours."""
    angles, angle_step = np.linspace(
        -half_angle, half_angle, math.ceil(2 * half_angle * range_in_cells / _RAY_SPACING) + 1, retstep=True
    )
    return np.exp(-1j * angles), float(angle_step)


def _cast_rays(wall_centres: Points, rays: Points, half_widths: Floats) -> Floats:
    """Return the distance along each ray to the first wall cell that it crosses.

    A ray with direction u crosses cells in the order of u . c, where c is a cell's centre. It crosses a
    cell, corners included, if |u x c| is at most `half_widths`: half of the cell's extent across the ray.
    """
    offsets = wall_centres[:, None] * rays  # u . c + (u x c) j
    intersects = (np.abs(offsets.imag) <= half_widths) & (offsets.real > 0)
    depths: Floats = np.minimum.reduce(offsets.real, axis=0, where=intersects, initial=np.inf)
    return depths
