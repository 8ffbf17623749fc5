"""The pose graph's data structure: segments of odometry, and edges between their vertices.

Each segment has a separate frame, in which a vertex stores its pose and the cumulative covariance of the
odometry before it. The odometry between two vertices is then one subtraction, so a search visits only
junctions, which are the vertices that have edges.
"""

import math
from bisect import bisect_left
from operator import attrgetter

import numpy as np

from bayes_belief.filters.loop_closure.graph.motion import Motion
from bayes_belief.geometry.se3 import Array, get_translation, invert_adjoint, transform_covariance

_get_index = attrgetter("index")


class OdometrySegment:
    """Vertices that consecutive odometry measurements connect."""

    def __init__(self, serial_number: int) -> None:
        self.serial_number = serial_number
        self.last_index = 0
        self.junctions: list[Vertex] = []  # sorted by index


class Vertex:
    """A keyframe. `cost`, `covariance`, `distance` and `moments` accumulate from the segment's start."""

    __slots__ = (
        "cost", "covariance", "distance", "edges", "index", "moments", "next_junction", "pose",
        "previous_junction", "segment",
    )  # fmt: skip

    def __init__(self, segment: OdometrySegment) -> None:
        self.segment, self.index, self.cost, self.distance = segment, 0, 0.0, 0.0
        self.pose, self.covariance = _IDENTITY, _ZERO_COVARIANCE
        self.moments = 0.0, 0.0, 0.0, 0.0  # sums of x, y, z and of their squares
        self.edges: tuple[Edge, ...] = ()
        self.previous_junction: Vertex | None = None  # set only while this vertex is a junction
        self.next_junction: Vertex | None = None

    def create_successor(self, motion: Motion) -> "Vertex":
        """Return the next vertex of the segment, at `motion` from this one."""
        vertex = Vertex(self.segment)
        vertex.index = self.segment.last_index = self.index + 1
        vertex.cost = self.cost + motion.cost
        vertex.pose = self.pose.dot(motion.adjoint)
        vertex.covariance = self.covariance + transform_covariance(vertex.pose, motion.covariance)
        (x, y, z), (sum_x, sum_y, sum_z, sum_of_squares) = vertex.get_position(), self.moments
        vertex.distance = self.distance + math.dist((x, y, z), self.get_position())
        vertex.moments = sum_x + x, sum_y + y, sum_z + z, sum_of_squares + x * x + y * y + z * z
        return vertex

    def get_position(self) -> tuple[float, float, float]:
        return get_translation(self.pose)

    def get_sort_key(self) -> tuple[int, int]:
        return self.segment.serial_number, self.index

    def is_connected_to(self, other: "Vertex") -> bool:
        """Return True if `other` is in the same segment, or at the end of one of `edges`."""
        return self.segment is other.segment or any(edge.end is other for edge in self.edges)

    def compute_position_variance(self) -> float:
        """Return the variance of the segment's positions up to this vertex, summed over the axes."""
        x, y, z, sum_of_squares = self.moments
        vertex_count = self.index + 1
        return max(sum_of_squares / vertex_count - (x * x + y * y + z * z) / vertex_count**2, 0.0)

    def find_adjacent_junctions(self) -> tuple["Vertex | None", "Vertex | None"]:
        """Return the nearest junctions before and after this vertex."""
        if self.edges:
            return self.previous_junction, self.next_junction
        junctions = self.segment.junctions
        index = bisect_left(junctions, self.index, key=_get_index)
        return junctions[index - 1] if index else None, junctions[index] if index < len(junctions) else None


class EdgeGroup:
    """Edges that are accepted or rejected together."""

    is_accepted = True


class Edge:
    """A relative pose between two vertices, directed from `start` to `end`."""

    __slots__ = ("cost", "covariance", "end", "group", "length", "reverse", "segment_transform", "start")

    start: Vertex
    end: Vertex
    segment_transform: Array  # the end segment's frame in the start segment's; the identity without drift
    covariance: Array  # in the frame of the start segment
    cost: float
    length: float  # of the measured translation, in metres
    group: EdgeGroup
    reverse: "Edge"

    @staticmethod
    def from_motion(start: Vertex, end: Vertex, motion: Motion) -> "Edge":
        edge, reverse = Edge(), Edge()
        measured_pose = start.pose.dot(motion.adjoint)
        edge.start, edge.end, edge.reverse = start, end, reverse
        reverse.start, reverse.end, reverse.reverse = end, start, edge
        edge.segment_transform = measured_pose.dot(invert_adjoint(end.pose))
        reverse.segment_transform = invert_adjoint(edge.segment_transform)
        edge.covariance = transform_covariance(measured_pose, motion.covariance)
        reverse.covariance = transform_covariance(end.pose, motion.covariance)
        edge.cost = reverse.cost = motion.cost
        edge.length = reverse.length = math.hypot(*get_translation(motion.adjoint))
        return edge

    def get_segments(self) -> tuple[OdometrySegment, OdometrySegment]:
        return self.start.segment, self.end.segment

    def compute_separation(self) -> float:
        """Return the odometry's length between the two ends, which is infinite between segments."""
        is_same_segment = self.start.segment is self.end.segment
        return abs(self.start.distance - self.end.distance) if is_same_segment else math.inf

    def attach(self, group: EdgeGroup) -> None:
        """Insert this edge into the graph. Paths may use it while `group` is accepted."""
        for edge in (self, self.reverse):
            edge.group, vertex = group, edge.start
            if not vertex.edges:
                vertex.previous_junction, vertex.next_junction = vertex.find_adjacent_junctions()
                junctions = vertex.segment.junctions
                junctions.insert(bisect_left(junctions, vertex.index, key=_get_index), vertex)
                _link_junctions(vertex.previous_junction, vertex)
                _link_junctions(vertex, vertex.next_junction)
            vertex.edges += (edge,)

    def detach(self) -> None:
        for edge in (self, self.reverse):
            vertex = edge.start
            vertex.edges = tuple(other for other in vertex.edges if other is not edge)
            if not vertex.edges:
                junctions = vertex.segment.junctions
                del junctions[junctions.index(vertex, bisect_left(junctions, vertex.index, key=_get_index))]
                _link_junctions(vertex.previous_junction, vertex.next_junction)
                vertex.previous_junction = vertex.next_junction = None


def _link_junctions(older: Vertex | None, newer: Vertex | None) -> None:
    if older:
        older.next_junction = newer
    if newer:
        newer.previous_junction = older


_IDENTITY, _ZERO_COVARIANCE = np.eye(6), np.zeros((2, 6, 6))
