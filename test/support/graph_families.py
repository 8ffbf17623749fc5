"""Simulated pose graphs of the families that SLAM users have, with three outlier policies."""

import math
import random
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from bayes_belief.geometry.poses import compose, make_planar_pose, project_to_plane
from support.graphs import compute_relative_pose


class GraphFamily(NamedTuple):
    path: list  # the true poses
    pairs: list  # of keyframes with a true closure
    odometry_sigmas: tuple  # sigmas in metres and radians
    closure_sigmas: tuple
    is_3d: bool = False
    heading_bias: float = 0.0  # radians of heading in each step
    anisotropy: float = 1.0  # the maximum factor by which an edge's sigmas differ from the nominal ones
    has_identity_information: bool = False  # the file states identity matrices


def sample_revisits(rng, path, radius, fraction, max_count=1, min_gap=10):
    points = np.array(path)[:, :3]
    pairs = []
    for newer, neighbours in enumerate(KDTree(points).query_ball_point(points, radius)):
        candidates = sorted(older for older in neighbours if older < newer - min_gap)
        pairs += [
            (older, newer)
            for older in rng.sample(candidates, min(max_count, len(candidates)))
            if rng.random() < fraction
        ]
    return pairs


def generate_lattice_walk(rng, keyframe_count, size, block_length, step_length=1.0):
    """Return a path that turns at random at the corners of a square lattice."""
    position, heading, path = 0j, 1 + 0j, []
    for index in range(keyframe_count):
        while index % block_length == 0:
            new_heading = heading * rng.choice((1, 1, 1j, -1j))
            next_corner = position + new_heading * block_length
            if 0 <= next_corner.real <= size and 0 <= next_corner.imag <= size:
                heading = new_heading
                break
        path.append(
            make_planar_pose(
                position.real * step_length,
                position.imag * step_length,
                math.atan2(heading.imag, heading.real),
            )
        )
        position += heading
    return path


def make_manhattan(rng, rotation_sigma=0.02, keyframe_count=3500):
    path = generate_lattice_walk(rng, keyframe_count, int(keyframe_count**0.5), 4)
    return GraphFamily(
        path, sample_revisits(rng, path, 1.1, 0.7), (0.03, rotation_sigma), (0.03, rotation_sigma)
    )


def make_laser(rng):
    """Return corridors, with matches to recent scans too, and a different covariance for each match."""
    path = generate_lattice_walk(rng, 700, 48, 16, 0.4)
    path = [compose(pose, make_planar_pose(0, rng.gauss(0, 0.1), rng.gauss(0, 0.1))) for pose in path]
    pairs = sample_revisits(rng, path, 1.0, 0.5, 2) + [
        (index - rng.randint(2, 5), index) for index in range(5, 700, 2)
    ]
    return GraphFamily(path, pairs, (0.03, 0.01), (0.02, 0.005), anisotropy=5.0)


def make_unweighted(rng):
    return make_laser(rng)._replace(anisotropy=2.0, has_identity_information=True)


def _make_pose(x, y, z, *angles):
    return (x, y, z, *Rotation.from_euler("ZYX", angles).as_quat().tolist())


def make_garage(rng):
    """Return two laps of each of four floors, 3 m apart, and down again by the same ramps."""
    floors, points = (0, 0, 1, 1, 2, 2, 3, 3, 2, 1, 0, 0), []
    for index in range(70 * (len(floors) - 1)):
        lap, lap_fraction = divmod(index / 70, 1)
        floor, next_floor = floors[int(lap)], floors[int(lap) + 1]
        ramp = min(max(5 * lap_fraction - 4, 0), 1)
        angle = 2 * math.pi * lap_fraction
        x, y, z = (
            30 * math.cos(angle) + rng.gauss(0, 0.2),
            15 * math.sin(angle),
            3 * (floor + ramp * (next_floor - floor)),
        )
        heading = math.atan2(15 * math.cos(angle), -30 * math.sin(angle))
        points.append(_make_pose(x, y, z, heading, -0.1 * (next_floor - floor) * (ramp > 0), 0))
    return GraphFamily(
        points, sample_revisits(rng, points, 2.5, 0.6), (0.03, 0.003), (0.05, 0.005), True, anisotropy=2.0
    )


def make_torus(rng, rotation_sigma=0.1):
    path = []
    for index in range(800):
        minor_angle, major_angle = 2 * math.pi * index / 20, 2 * math.pi * index / 760
        radius = 10 + 3 * math.cos(minor_angle)
        position = radius * math.cos(major_angle), radius * math.sin(major_angle), 3 * math.sin(minor_angle)
        path.append(_make_pose(*position, major_angle, -minor_angle, 0))
    pairs = [(index - lag, index) for lag in (20, 760) for index in range(lag, 800) if rng.random() < 0.8]
    return GraphFamily(path, pairs, (0.05, rotation_sigma), (0.05, rotation_sigma), True)


def make_grid(rng, rotation_sigma=0.1, size=8):
    """Return a cube, traversed row by row with random orientations."""
    path = []
    for index in range(size**3):
        row, x = divmod(index, size)
        z, y = divmod(row, size)
        angles = (rng.uniform(-3, 3) for _ in range(3))
        path.append(_make_pose(size - 1 - x if row % 2 else x, size - 1 - y if z % 2 else y, z, *angles))
    return GraphFamily(
        path,
        sample_revisits(rng, path, 1.01, 0.7, 2, 1),
        (0.05, rotation_sigma),
        (0.05, rotation_sigma),
        True,
    )


def make_drive(rng, heading_bias=2e-4):
    """Return 6 km of streets with a biased gyro. A quarter of the revisits give up to eight closures."""
    path = generate_lattice_walk(rng, 3000, 400, 80, 2.0)
    pairs, burst_end = [], 0
    for older, newer in sample_revisits(rng, path, 0.1, 1.0):
        if newer > burst_end + 150:
            burst_end = newer + rng.randint(2, 8)
        if newer < burst_end:
            pairs.append((older, newer))
    return GraphFamily(path, pairs, (0.03, 0.001), (0.1, 0.005), heading_bias=heading_bias)


def generate_false_closures(rng, family, policy, count):
    """Yield pairs and poses: `lone` ones anywhere, `local` ones within 20 keyframes, or `runs` of 5 to 20."""
    path, used_pairs = family.path, set(family.pairs)
    while count > 0:
        length = rng.randint(5, 20) if policy == "runs" else 1
        older, newer = sorted(rng.sample(range(len(path) - 40), 2))
        newer = older + rng.randint(2, 20) if policy == "local" else newer
        measured_pose = compute_relative_pose(
            *(path[index] for index in rng.choice(family.pairs))
        )  # copied from a true closure
        pairs = [(older + index, newer + index) for index in range(length)]
        error = compute_relative_pose(measured_pose, compute_relative_pose(path[older], path[newer]))
        if newer - older > length and math.hypot(*error[:3]) > 2 and used_pairs.isdisjoint(pairs):
            used_pairs.update(pairs)
            count -= length
            displaced_pose = compose(path[older], measured_pose)
            for start, end in pairs:
                yield (
                    start,
                    end,
                    compute_relative_pose(
                        path[start], compose(displaced_pose, compute_relative_pose(path[newer], path[end]))
                    ),
                )


def generate_graph(
    make_family, seed=0, policy="runs", outlier_fraction=0.0, sigma_factors=(1.0, 1.0), **options
):
    """Return g2o text, and the true pairs. `sigma_factors` scale the odometry's and closures' sigmas."""
    rng, normal = random.Random(seed), np.random.default_rng(seed).normal
    family = make_family(rng, **options)
    path, axes = family.path, [0, 1, 2, 3, 4, 5] if family.is_3d else [0, 1, 5]
    size, lines = len(axes), []
    upper_triangle, unit_factors = (
        np.triu_indices(size),
        np.array([1, 1, 1, 2, 2, 2] if family.is_3d else [1, 1, 1]),
    )

    def add_edge(older, newer, pose, sigmas, factor):
        covariance_root = np.diag(np.repeat(sigmas, 3)[axes])
        if family.anisotropy > 1:
            lengths = [family.anisotropy ** rng.uniform(-1, 1) for _ in axes]
            covariance_root = covariance_root @ np.linalg.qr(normal(size=(size, size)))[0] * lengths
        twist = np.zeros(6)
        twist[axes] = covariance_root @ normal(size=size)
        pose = compose(pose, (*twist[:3], *Rotation.from_rotvec(twist[3:]).as_quat()))
        information = np.linalg.inv(covariance_root @ covariance_root.T * factor**2) * np.outer(
            unit_factors, unit_factors
        )
        numbers = (
            *(pose if family.is_3d else project_to_plane(pose)),
            *(np.eye(size) if family.has_identity_information else information)[upper_triangle],
        )
        tag = "EDGE_SE3:QUAT" if family.is_3d else "EDGE_SE2"
        lines.append(f"{tag} {older} {newer} {' '.join(f'{number:.9g}' for number in numbers)}\n")

    for newer in range(1, len(path)):
        step = compose(
            compute_relative_pose(path[newer - 1], path[newer]), make_planar_pose(0, 0, family.heading_bias)
        )
        add_edge(newer - 1, newer, step, family.odometry_sigmas, sigma_factors[0])
    for older, newer in family.pairs:
        add_edge(
            older,
            newer,
            compute_relative_pose(path[older], path[newer]),
            family.closure_sigmas,
            sigma_factors[1],
        )
    for edge in generate_false_closures(
        rng, family, policy, round(len(family.pairs) * outlier_fraction / (1 - outlier_fraction))
    ):
        add_edge(*edge, family.closure_sigmas, sigma_factors[1])
    return "".join(lines), set(family.pairs)
