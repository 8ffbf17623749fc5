"""A trajectory from a set of edges, accurate enough for a plot.

This is the chordal relaxation: rotations by linear least squares on their matrices, then positions by
linear least squares given the rotations. It needs no initial estimate, and no iteration.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from bayes_belief.filters.loop_closure.graph.motion import DEFAULT_SIGMAS
from bayes_belief.geometry.se3 import Array
from bayes_belief.prune.formats import FileEdge

Indices = NDArray[np.intp]


def estimate_positions(keyframes: Sequence[int], edges: Sequence[FileEdge]) -> Array:
    """Return x, y, z of each keyframe. Each connected component starts at the origin."""
    count, indices = len(keyframes), {keyframe: index for index, keyframe in enumerate(keyframes)}
    if not edges:
        return np.zeros((count, 3))
    starts, ends = np.array([(indices[edge.start], indices[edge.end]) for edge in edges]).T
    poses = np.array([edge.pose for edge in edges])
    default_variances = np.repeat(DEFAULT_SIGMAS, 3) ** 2
    variances = np.array([edge.covariance[::7] if edge.covariance else default_variances for edge in edges])
    sigmas = np.sqrt(variances.reshape(-1, 2, 3).sum(axis=2))
    sigmas = np.clip(sigmas / np.median(sigmas, axis=0), 1e-3, 1e3)  # keeps the equations well conditioned
    _, component_ids = connected_components(sparse.coo_matrix((sigmas[:, 0], (starts, ends)), (count, count)))
    origins = np.unique(component_ids, return_index=True)[1]

    # Rotations, each transposed: R_end' = Z' R_start'.
    relative_rotations = Rotation.from_quat(poses[:, 3:]).as_matrix().transpose(0, 2, 1)
    relaxed = _solve_least_squares(
        starts,
        ends,
        relative_rotations,
        np.zeros_like(relative_rotations),
        sigmas[:, 1],
        origins,
        np.eye(3),
        count,
    )
    left, _, right = np.linalg.svd(relaxed)
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]

    # Positions: p_end = p_start + R_start t.
    translations = poses[:, None, :3] @ (left @ right)[starts]
    ones = np.ones((len(edges), 1, 1))
    return _solve_least_squares(
        starts, ends, ones, translations, sigmas[:, 0], origins, np.zeros((1, 3)), count
    )[:, 0]


def _solve_least_squares(
    starts: Indices, ends: Indices, factors: Array, offsets: Array, sigmas: Array, origins: Indices,
    origin_value: Array, count: int,
) -> Array:  # fmt: skip
    """Return the `count` blocks x that best fit x[end] = factor x[start] + offset, with x[origin] = first."""
    size, weights = len(origin_value), 1 / sigmas[:, None, None]

    def make_rows(blocks: Array, columns: Indices) -> sparse.csr_matrix:
        shape = len(columns) * size, count * size
        return sparse.bsr_matrix((blocks, columns, np.arange(len(columns) + 1)), shape).tocsr()

    differences = make_rows(weights * np.eye(size), ends) - make_rows(weights * factors, starts)
    system = sparse.vstack([differences, make_rows(np.tile(np.eye(size), (len(origins), 1, 1)), origins)])
    targets = np.vstack([(weights * offsets).reshape(-1, 3), np.tile(origin_value, (len(origins), 1))])
    factorisation = splu((system.T @ system).tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0)
    solution: Array = factorisation.solve(system.T @ targets)
    return solution.reshape(count, size, 3)
