"""The pose graph's algebra and search, each against a separate calculation."""

import random

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.transform import Rotation

from bayes_belief.filters.loop_closure.graph.cycles import compose_cycle
from bayes_belief.filters.loop_closure.graph.motion import make_motion
from bayes_belief.filters.loop_closure.graph.network import Edge, EdgeGroup, OdometrySegment, Vertex
from bayes_belief.filters.loop_closure.graph.search import find_paths
from bayes_belief.geometry import se3
from bayes_belief.geometry.poses import IDENTITY, compose, inverse


def compute_exponential(twist):
    generator = np.zeros((4, 4))
    generator[:3, :3], generator[:3, 3] = np.cross(np.eye(3), twist[3:]), twist[:3]
    matrix = expm(generator)
    return (*matrix[:3, 3], *Rotation.from_matrix(matrix[:3, :3]).as_quat())


def build_segment(motions):
    vertices = [Vertex(OdometrySegment(0))]
    for motion in motions:
        vertices.append(vertices[-1].create_successor(motion))
    return vertices


@pytest.mark.parametrize("angle", [0, 1e-7, 0.5, 3.14])
def test_logarithm_inverts_the_matrix_exponential(angle):
    rng = np.random.default_rng(0)
    for _ in range(10):
        axis = rng.normal(size=3)
        twist = np.r_[rng.normal(size=3) * 5, angle * axis / np.linalg.norm(axis)]
        motion = se3.make_adjoint(compute_exponential(twist))
        assert se3.compute_logarithm(motion) == pytest.approx(twist, abs=1e-9)
        assert se3.invert_adjoint(motion) @ motion == pytest.approx(np.eye(6), abs=1e-9)


def test_cycle_covariance_matches_numerical_differentiation():
    """The cycle crosses two closures, one of them backwards, and odometry in both directions."""
    rng = np.random.default_rng(1)
    path = [IDENTITY]
    for _ in range(8):
        path.append(compose(path[-1], compute_exponential(rng.normal(size=6))))
    vertex_pairs = [(index, index + 1) for index in range(8)] + [(0, 8), (2, 5)]
    poses = [compose(inverse(path[start]), path[end]) for start, end in vertex_pairs]
    covariances = [factor @ factor.T for factor in rng.normal(size=(10, 6, 6))]

    def build_cycle(poses):
        motions = [
            make_motion(pose, tuple(covariance.ravel()))
            for pose, covariance in zip(poses, covariances, strict=True)
        ]
        vertices = build_segment(motions[:8])
        outer, inner = (
            Edge.from_motion(
                vertices[vertex_pairs[index][0]], vertices[vertex_pairs[index][1]], motions[index]
            )
            for index in (8, 9)
        )
        return compose_cycle([outer, inner.reverse])

    expected = np.zeros((6, 6))
    for index in range(10):
        perturbed_poses = [
            [*poses[:index], compose(poses[index], compute_exponential(step)), *poses[index + 1 :]]
            for step in np.eye(6) * 1e-6
        ]
        jacobian = np.array([build_cycle(perturbed).error for perturbed in perturbed_poses]).T / 1e-6
        expected += jacobian @ covariances[index] @ jacobian.T
    assert build_cycle(poses).error == pytest.approx(np.zeros(6), abs=1e-9)
    assert build_cycle(poses).covariance_components.sum(axis=0) == pytest.approx(
        expected.ravel(), rel=1e-4, abs=1e-3
    )
    assert build_cycle(poses).step_count == 5


@pytest.mark.parametrize(("vertex_count", "max_cost_ratio"), [(60, 1), (1500, 3)])
def test_search_is_optimal_within_its_expansion_limit_and_near_optimal_beyond(vertex_count, max_cost_ratio):
    rng, motion, accepted, excluded = random.Random(0), make_motion(IDENTITY, None), EdgeGroup(), EdgeGroup()
    vertices, weights = build_segment([motion] * (vertex_count - 1)), np.eye(vertex_count, k=1)
    for start in range(0, vertex_count - 30, 3):
        end, group = start + rng.randrange(20, 30), rng.choice([accepted, accepted, excluded])
        Edge.from_motion(vertices[start], vertices[end], motion).attach(group)
        weights[start, end] = group is accepted
    for _ in range(20):
        start, goal = rng.sample(range(vertex_count), 2)
        *_, (edges, _) = find_paths(vertices[start], vertices[goal], [excluded], 1.0)
        waypoints = [start, *(vertex.index for edge in edges for vertex in (edge.start, edge.end)), goal]
        length = len(edges) + sum(
            abs(first - second) for first, second in zip(waypoints[::2], waypoints[1::2], strict=True)
        )
        shortest_length = dijkstra(weights, directed=False, indices=start)[goal]
        assert shortest_length <= length <= max_cost_ratio * shortest_length
        assert all(edge.group is accepted for edge in edges)
