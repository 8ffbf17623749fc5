"""Vectors and unit quaternions (x, y, z, w) as tuples, which at this size are faster than arrays."""

from math import hypot

from bayes_belief.geometry.poses import Position, Quaternion

Vector = Position
ZERO: Vector = 0.0, 0.0, 0.0


def add_scaled(base: Vector, scale: float, vector: Vector) -> Vector:
    """Return base + scale * vector."""
    return base[0] + scale * vector[0], base[1] + scale * vector[1], base[2] + scale * vector[2]


def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    x, y, z, w = a
    i, j, k, r = b
    return (
        w * i + x * r + y * k - z * j,
        w * j - x * k + y * r + z * i,
        w * k + x * j - y * i + z * r,
        w * r - x * i - y * j - z * k,
    )


def conjugate(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def normalize(x: float, y: float, z: float, w: float) -> Quaternion:
    norm = hypot(x, y, z, w)
    return x / norm, y / norm, z / norm, w / norm


def rotate(q: Quaternion, vector: Vector) -> Vector:
    return multiply(multiply(q, (*vector, 0.0)), conjugate(q))[:3]


def align_vectors(source: Vector, target: Vector) -> Quaternion:
    """Return the smallest rotation that takes the direction of `source` to that of `target`."""
    (x, y, z), (i, j, k) = source, target
    scalar = hypot(x, y, z) * hypot(i, j, k) + x * i + y * j + z * k
    return normalize(y * k - z * j, z * i - x * k, x * j - y * i, scalar or 1.0)


def subtract_rotations(a: Quaternion, b: Quaternion) -> Vector:
    """Return the rotation from `b` to `a` as axis * 2 sin(angle / 2), in the frame of both."""
    x, y, z, w = multiply(a, conjugate(b))
    scale = 2.0 if w > 0 else -2.0
    return scale * x, scale * y, scale * z


def add_rotation(q: Quaternion, scale: float, rotation: Vector) -> Quaternion:
    """Return `q` rotated by `scale` * `rotation`; the inverse of `subtract_rotations`."""
    x, y, z = add_scaled(ZERO, scale / 2, rotation)
    return normalize(*multiply((x, y, z, abs(1 - x * x - y * y - z * z) ** 0.5), q))


def split_squared_norm(vector: Vector, direction: Vector) -> tuple[float, float]:
    """Return the squared lengths of `vector` along and across the unit vector `direction`."""
    along = dot(vector, direction) ** 2
    return along, abs(dot(vector, vector) - along)


def add_split(base: Vector, vector: Vector, direction: Vector, along: float, across: float) -> Vector:
    """Return `base` + `vector`, scaled by one gain along the unit vector `direction` and another across."""
    return add_scaled(add_scaled(base, across, vector), (along - across) * dot(vector, direction), direction)
