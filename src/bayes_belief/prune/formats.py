"""The edge lines of g2o and TORO files: their layouts, and their conversion to poses and covariances."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_belief.edges import MAX_TRANSLATION
from bayes_belief.errors import InputError
from bayes_belief.geometry.poses import Pose, compose, make_planar_pose, to_pose
from bayes_belief.geometry.se3 import Array
from bayes_belief.messages.slam_presets import RTABMAP_CLOSURE_TYPES
from bayes_belief.types import Covariance

_MAX_LINK_TYPE = 9  # of rtabmap::Link
_PLANAR_AXES, _SPATIAL_AXES = (0, 1, 5), (0, 1, 2, 3, 4, 5)


class EdgeLayout(NamedTuple):
    """What follows the ids of an edge: a pose, optionally half of an information matrix, and a link type."""

    pose_size: int  # 3: x, y, yaw. 6: x, y, z, roll, pitch, yaw. 7: x, y, z and a quaternion
    id_count: int = 2  # a switchable edge also has the id of its switch
    #: Other orders in which the matrix may be written, as the position of each entry of the upper triangle.
    other_orders: tuple[tuple[int, ...], ...] = ()

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes of the information matrix, among x, y, z and the rotation vector."""
        return _PLANAR_AXES if self.pose_size == 3 else _SPATIAL_AXES

    @property
    def information_size(self) -> int:
        return math.comb(len(self.axes) + 1, 2)


#: The layouts that each tag may have.
EDGE_LAYOUTS = {
    b"EDGE_SE2": [EdgeLayout(3)],
    b"EDGE_SE3:QUAT": [EdgeLayout(7)],
    b"EDGE_SE3": [EdgeLayout(7), EdgeLayout(6)],  # RTAB-Map writes a quaternion, and g2o Euler angles
    b"EDGE_SE2_SWITCHABLE": [EdgeLayout(3, id_count=3)],
    b"EDGE_SE3_SWITCHABLE": [EdgeLayout(7, id_count=3)],
    # TORO writes xx, xy, yy, then yaw, then its two correlations. RTAB-Map writes the upper triangle.
    b"EDGE2": [EdgeLayout(3, other_orders=((0, 1, 4, 2, 5, 3),))],
    b"EDGE3": [EdgeLayout(6)],
}


class EdgeLine(NamedTuple):
    """The numbers of one line, before conversion."""

    line_number: int  # counted from 1
    start: int
    end: int
    pose: Pose
    information: list[float]  # empty if the line has none
    link_type: int | None


class FileEdge(NamedTuple):
    """The pose of vertex `end` in the frame of `start`. Edges sort by their newer id, then by the older."""

    newer: int
    older: int
    line_number: int
    start: int
    end: int
    pose: Pose
    covariance: Covariance | None  # None if the information matrix is absent or has no inverse
    link_type: int | None  # RTAB-Map's, if the line says what kind of edge it is


def parse_edge_line(line_number: int, words: Sequence[bytes]) -> tuple[EdgeLayout, EdgeLine]:
    """Parse a line whose tag is in EDGE_LAYOUTS, or raise InputError."""
    layout = _select_layout(words)
    id_words, number_words = words[1 : 1 + layout.id_count], words[1 + layout.id_count :]
    if not all(word.isdigit() and len(word) <= 20 for word in id_words):
        raise InputError("an edge starts with two keyframe ids, which are non-negative integers")
    try:
        start, end, numbers = int(id_words[0]), int(id_words[1]), list(map(float, number_words))
    except ValueError as error:
        raise InputError(f"{str(error).rpartition(': b')[2]:.40} is not a number") from error
    if not math.isfinite(sum(numbers)):
        raise InputError("a number is NaN or infinite")
    if start == end:
        raise InputError(f"the edge joins keyframe {start} to itself")
    link_type = RTABMAP_CLOSURE_TYPES[0] if layout.id_count == 3 else None  # only closures have a switch
    if len(numbers) > layout.pose_size + layout.information_size:
        if (last_number := numbers.pop()) not in range(_MAX_LINK_TYPE + 1):
            raise InputError(
                f"the number after the information matrix is {last_number:g}; "
                f"only an RTAB-Map link type, 0 to {_MAX_LINK_TYPE}, may be there"
            )
        link_type = int(last_number)
    pose = _convert_pose(numbers[: layout.pose_size])
    return layout, EdgeLine(line_number, start, end, pose, numbers[layout.pose_size :], link_type)


def convert_edge_lines(layout: EdgeLayout, lines: Sequence[EdgeLine]) -> list[FileEdge]:
    """Invert the information matrices of all `lines` of one `layout` at once."""
    entries = np.array([line.information or [0.0] * layout.information_size for line in lines])
    orders = [*layout.other_orders, range(layout.information_size)]
    # In the wrong order, a zero from off the diagonal lands on it, so few matrices are positive definite.
    covariances, is_invertible = max(
        (_invert_matrices(layout, entries[:, list(order)]) for order in orders),
        key=lambda result: result[1].sum(),
    )
    return [
        FileEdge(
            max(line.start, line.end), min(line.start, line.end), line.line_number, line.start, line.end,
            line.pose, tuple(covariance.tolist()) if has_covariance else None, line.link_type,
        )
        for line, covariance, has_covariance in zip(lines, covariances, is_invertible, strict=True)
    ]  # fmt: skip


def _select_layout(words: Sequence[bytes]) -> EdgeLayout:
    layouts, count = EDGE_LAYOUTS[words[0].upper()], len(words) - 1
    for layout in layouts:
        extra_count = count - layout.id_count - layout.pose_size
        if extra_count in (0, layout.information_size, layout.information_size + 1):
            return layout
    short_count = layouts[0].id_count + layouts[0].pose_size
    raise InputError(
        f"{words[0].decode()} needs {short_count + layouts[0].information_size} numbers, or {short_count} "
        f"with no information matrix, but this line has {count}"
    )


def _convert_pose(numbers: list[float]) -> Pose:
    if max(map(abs, numbers)) > MAX_TRANSLATION:
        raise InputError(f"a number of the pose is above {MAX_TRANSLATION:g}")
    if len(numbers) == 3:
        return make_planar_pose(*numbers)
    if len(numbers) == 7:
        if math.hypot(*numbers[3:]) < 1e-6:
            raise InputError("the quaternion is all zero")
        return to_pose(numbers)
    x, y, z, roll, pitch, yaw = numbers
    pitch_rotation = 0.0, 0.0, 0.0, 0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2)
    roll_rotation = 0.0, 0.0, 0.0, math.sin(roll / 2), 0.0, 0.0, math.cos(roll / 2)
    yawed = x, y, z, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)
    return compose(compose(yawed, pitch_rotation), roll_rotation)


def _invert_matrices(layout: EdgeLayout, upper_triangles: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Return a row-major 6x6 covariance for each information matrix, and whether it is positive definite."""
    count, axes = len(upper_triangles), np.array(layout.axes)
    rows, columns = np.triu_indices(len(axes))
    information = np.empty((count, len(axes), len(axes)))
    information[:, rows, columns] = information[:, columns, rows] = upper_triangles
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    is_invertible = eigenvalues[:, 0] > np.maximum(eigenvalues[:, -1] * 1e-14, 1e-100)
    eigenvalues[~is_invertible] = 1.0
    if layout.pose_size == 7:  # g2o's rotation error is the quaternion's x, y, z, which is half the angle
        eigenvectors[:, 3:] *= 2.0
    covariances = np.zeros((count, 6, 6))
    covariances[:, axes[:, None], axes] = (
        eigenvectors / eigenvalues[:, None] @ eigenvectors.transpose(0, 2, 1)
    )
    return covariances.reshape(-1, 36), is_invertible
