"""Rigid motions as 6x6 adjoint matrices, which both compose poses and transform covariances between frames.

A twist is (x, y, z, then the rotation vector). A pose with rotation R and translation t has the adjoint

    | R  [t]R |
    | 0    R  |        where [t] is the cross-product matrix of t.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_BLOCKS_TRANSPOSED = np.arange(36).reshape(2, 3, 2, 3).transpose(0, 3, 2, 1).reshape(6, 6)


def make_adjoint(pose: Sequence[float]) -> Array:
    """Return the adjoint of `pose`: x, y, z and a quaternion's x, y, z, w, which may have any norm."""
    x, y, z, i, j, k, w = pose
    s = 2 / (i * i + j * j + k * k + w * w)
    a, b, c = 1 - s * (j * j + k * k), s * (i * j - k * w), s * (i * k + j * w)
    d, e, f = s * (i * j + k * w), 1 - s * (i * i + k * k), s * (j * k - i * w)
    g, h, m = s * (i * k - j * w), s * (j * k + i * w), 1 - s * (i * i + j * j)
    return np.array((
        a, b, c, y * g - z * d, y * h - z * e, y * m - z * f,
        d, e, f, z * a - x * g, z * b - x * h, z * c - x * m,
        g, h, m, x * d - y * a, x * e - y * b, x * f - y * c,
        0.0, 0.0, 0.0, a, b, c,
        0.0, 0.0, 0.0, d, e, f,
        0.0, 0.0, 0.0, g, h, m,
    )).reshape(6, 6)  # fmt: skip


def invert_adjoint(adjoint: Array) -> Array:
    return adjoint.take(_BLOCKS_TRANSPOSED)


def get_translation(adjoint: Array) -> tuple[float, float, float]:
    (_, _, _, p, q, r), (d, e, f, _, _, _), (g, h, m, u, v, w) = adjoint[:3].tolist()
    return u * d + v * e + w * f, p * g + q * h + r * m, -(p * d + q * e + r * f)


def get_quaternion(adjoint: Array) -> tuple[float, float, float, float]:
    """Return the rotation as a unit quaternion's x, y, z, w, with w not negative."""
    (a, b, c), (d, e, f), (g, h, m) = adjoint[:3, :3].tolist()
    # Each row is the quaternion times one of its components; the largest is the most accurate.
    if a + e + m > 0:
        i, j, k, w = h - f, c - g, d - b, 1 + a + e + m
    elif a >= e and a >= m:
        i, j, k, w = 1 + a - e - m, b + d, c + g, h - f
    elif e >= m:
        i, j, k, w = b + d, 1 - a + e - m, f + h, c - g
    else:
        i, j, k, w = c + g, f + h, 1 - a - e + m, d - b
    length = math.copysign(math.hypot(i, j, k, w), w)
    return i / length, j / length, k / length, w / length


def compute_logarithm(adjoint: Array) -> Array:
    """Return the twist whose exponential is `adjoint`. Accumulated pose errors are Gaussian as twists."""
    x, y, z = get_translation(adjoint)
    i, j, k, w = get_quaternion(adjoint)
    sine = math.hypot(i, j, k)
    half_angle = math.atan2(sine, w)
    scale, coefficient = (
        (2 * half_angle / sine, (1 - half_angle * w / sine) / (4 * half_angle * half_angle))
        if sine > 1e-4
        else (2, 1 / 12)
    )
    i, j, k = scale * i, scale * j, scale * k
    p, q, r = j * z - k * y, k * x - i * z, i * y - j * x
    return np.array((
        x - p / 2 + coefficient * (j * r - k * q), y - q / 2 + coefficient * (k * p - i * r),
        z - r / 2 + coefficient * (i * q - j * p), i, j, k,
    ))  # fmt: skip


def transform_covariance(adjoint: Array, covariance: Array) -> Array:
    """Return `covariance`, of a twist, in the frame in which `adjoint` is expressed."""
    transformed: Array = adjoint @ covariance @ adjoint.swapaxes(-1, -2)
    return transformed
