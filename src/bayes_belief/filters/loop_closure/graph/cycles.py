"""The error around a cycle of the pose graph, which is zero if every edge on it is exact."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_belief.filters.loop_closure.graph.network import Edge
from bayes_belief.geometry.se3 import Array, compute_logarithm, invert_adjoint, transform_covariance


class Cycle(NamedTuple):
    """A cycle's error as a twist, and the covariance that its edges state for it."""

    error: Array
    covariance_components: Array  # 4 x 36: the closures' translation and rotation, then the odometry's
    step_count: int  # of odometry
    length: float  # of all its edges, in metres
    separation: float  # the odometry's length between the first edge's ends, in metres


def compose_cycle(edges: Sequence[Edge]) -> Cycle:
    """Compose `edges` in order, with the odometry from each to the next and from the last to the first."""
    origin = edges[0].start
    transform = invert_adjoint(origin.pose)
    covariances: list[Array] = []
    transforms, step_count, length = [], 0, 0.0
    for edge, next_edge in zip(edges, [*edges[1:], edges[0]], strict=True):
        older, newer = edge.end, next_edge.start
        if older.index > newer.index:
            older, newer = newer, older
        step_count += newer.index - older.index
        length += edge.length + newer.distance - older.distance
        transforms.append(transform)
        transform = transform.dot(edge.segment_transform)
        transforms.append(transform)
        covariances += edge.covariance, newer.covariance - older.covariance
    transformed = transform_covariance(np.array(transforms)[:, None], np.array(covariances))
    components = transformed.reshape(-1, 4, 36).sum(axis=0)
    error = compute_logarithm(transform.dot(origin.pose))
    return Cycle(error, components, step_count, length, edges[0].compute_separation())
