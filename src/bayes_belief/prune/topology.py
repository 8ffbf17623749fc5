"""Which edges of a file are odometry, which are loop closures, and which observe landmarks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from bayes_belief.messages.slam_presets import RTABMAP_CLOSURE_TYPES, RTABMAP_ODOMETRY_TYPES
from bayes_belief.prune.formats import FileEdge

MAX_SKIPPED_VERTICES = 2  # that one step of odometry may pass over, such as an anchor
_ROBOT_SHIFT = 56  # gtsam keeps the letter of a robot above these bits of an id

Step = tuple[int, int]  # the newer id and the older id


class EdgeClasses(NamedTuple):
    """The edges of a file, each list sorted."""

    odometry: list[FileEdge]
    closures: list[FileEdge]
    landmark_edges: list[FileEdge]  # and other edges that are not judged, such as RTAB-Map's virtual ones


class Components:
    """The connected components of a graph, as a union-find structure."""

    def __init__(self, edges: Iterable[FileEdge]) -> None:
        self._parents: dict[int, int] = {}
        for edge in edges:
            self.add_edge(edge)

    def add_edge(self, edge: FileEdge) -> bool:
        """Add `edge`, and return whether it has joined two components."""
        newer_root, older_root = self.find_root(edge.newer), self.find_root(edge.older)
        self._parents[newer_root] = older_root
        return newer_root != older_root

    def find_root(self, vertex: int) -> int:
        parents = self._parents
        while (parent := parents.get(vertex, vertex)) != vertex:
            parents[vertex] = grandparent = parents.get(parent, parent)
            vertex = grandparent
        return vertex


def classify_edges(edges: Sequence[FileEdge]) -> EdgeClasses:
    """Classify sorted `edges` by their link types or, where they have none, by the order of their ids."""
    untyped = [edge for edge in edges if edge.link_type is None]
    steps = _infer_steps(untyped)
    keyframes = {vertex for step in steps for vertex in step}
    keyframes |= list_vertices(edge for edge in edges if edge.link_type in RTABMAP_ODOMETRY_TYPES).keys()
    classes = EdgeClasses([], [], [])
    for edge in edges:
        if edge.link_type is not None:
            is_odometry = edge.link_type in RTABMAP_ODOMETRY_TYPES
            is_closure = edge.link_type in RTABMAP_CLOSURE_TYPES
        else:
            is_odometry = (edge.newer, edge.older) in steps
            is_closure = edge.newer in keyframes and edge.older in keyframes
        group = (
            classes.odometry if is_odometry else classes.closures if is_closure else classes.landmark_edges
        )
        group.append(edge)
    return classes


def find_bridges(edges: Iterable[FileEdge], candidates: Iterable[FileEdge]) -> list[FileEdge]:
    """Return the first of `candidates` that joins each two components of the graph of `edges`."""
    components = Components(edges)
    return [edge for edge in candidates if components.add_edge(edge)]


def list_vertices(edges: Iterable[FileEdge]) -> dict[int, int]:
    """Return the rank of each vertex of `edges`, in ascending order of id."""
    vertices = sorted({vertex for edge in edges for vertex in (edge.start, edge.end)})
    return {vertex: rank for rank, vertex in enumerate(vertices)}


def list_neighbouring_ids(vertices: Iterable[int]) -> list[Step]:
    """Return each pair of one robot's sorted `vertices` that has no other vertex between."""
    return [(newer, older) for older, newer in pairwise(vertices) if _is_same_robot(newer, older)]


def _infer_steps(edges: Sequence[FileEdge]) -> set[Step]:
    """Return the pairs that are odometry. A landmark is observed, so no edge starts at it."""
    ranks, pairs = list_vertices(edges), {(edge.newer, edge.older) for edge in edges}
    vertices, observers = list(ranks), {edge.start for edge in edges}

    # Landmarks may be numbered among the keyframes. The odometry then bypasses them.
    landmarks = {
        vertex
        for newer, older in list_neighbouring_ids(sorted(observers))
        if (newer, older) in pairs
        for vertex in vertices[ranks[older] + 1 : ranks[newer]]
    }
    keyframes = [vertex for vertex in vertices if vertex not in landmarks]
    steps = pairs.intersection(list_neighbouring_ids(keyframes))

    # Where a chain begins just after another, an edge from its first vertex to the other is odometry too.
    continued, successors = {older for _, older in steps}, {newer for newer, _ in steps}
    for index, vertex in enumerate(keyframes):
        if vertex in continued and vertex not in successors:
            earlier = keyframes[max(index - MAX_SKIPPED_VERTICES - 1, 0) : index]
            skips = [older for older in earlier if (vertex, older) in pairs and _is_same_robot(vertex, older)]
            steps.update((vertex, older) for older in skips[-1:])

    # If landmarks are numbered after or before the keyframes, the nearest one only resembles a keyframe.
    # A vertex whose id is consecutive with its keyframe's, and not with the next landmark's, is a keyframe.
    degrees = Counter(vertex for step in steps for vertex in step)
    for newer, older in list_neighbouring_ids(keyframes):
        for vertex, neighbour in ((newer, older), (older, newer)):
            is_chain_end = degrees[vertex] == 1 and not degrees[neighbour]
            is_keyframe_id = newer > older + 1 and steps & {(vertex, vertex - 1), (vertex + 1, vertex)}
            if is_chain_end and not is_keyframe_id and observers.isdisjoint((vertex, neighbour)):
                landmarks.add(vertex)
    return {step for step in steps if landmarks.isdisjoint(step)}


def _is_same_robot(first: int, second: int) -> bool:
    return first >> _ROBOT_SHIFT == second >> _ROBOT_SHIFT
