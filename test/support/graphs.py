"""Simulated pose graphs with labelled false closures, as g2o text and as SLAM systems' messages."""

import math
import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bayes_belief import Tracker
from bayes_belief.geometry.poses import IDENTITY, compose, inverse, make_planar_pose, project_to_plane

SIGMAS = 0.04, 0.008  # metres and radians, of every edge
ONE_SOURCE = {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"slam": {"belief": "loop"}}}


class Edge(NamedTuple):
    start: int | str
    end: int | str
    pose: tuple
    loop: bool | None = None  # None for odometry

    @property
    def name(self):
        return f"{self.start}:{self.end}"


def compute_relative_pose(start_pose, end_pose):
    return compose(inverse(start_pose), end_pose)


def add_noise(pose, rng, is_3d=False, sigmas=SIGMAS):
    x, y, z = (rng.gauss(0, sigmas[0]) for _ in range(3))
    i, j, k = (rng.gauss(0, sigmas[1]) / 2 for _ in range(3))
    if not is_3d:
        z = i = j = 0.0
    return compose(pose, (x, y, z, i, j, k, math.sqrt(1 - i * i - j * j - k * k)))


def generate_street_path(rng, keyframe_count, block_count, is_3d=False):
    """Return a random walk on a grid of 10 m blocks, at 1 m per keyframe. With `is_3d`, the height varies."""
    x = y = heading = 0
    path = []
    for step in range(keyframe_count):
        while step % 10 == 0:
            new_heading = (heading + rng.choice((0, 0, 1, -1))) % 4
            dx, dy = round(math.cos(new_heading * math.pi / 2)), round(math.sin(new_heading * math.pi / 2))
            if 0 <= x + dx <= 10 * block_count and 0 <= y + dy <= 10 * block_count:
                heading = new_heading
                break
        height = 2 * math.sin(x / 7) * math.cos(y / 9) * is_3d
        path.append((x, y, height, *make_planar_pose(0, 0, heading * math.pi / 2)[3:]))
        x, y = x + dx, y + dy
    return path


def generate_town(
    seed, keyframe_count=600, false_cluster_count=6, block_count=4, is_3d=False, closure_fraction=0.5
):
    """Return odometry, true closures at `closure_fraction` of the revisits, and false clusters of ten."""
    rng = random.Random(seed)
    path = generate_street_path(rng, keyframe_count, block_count, is_3d)
    edges, visits = {}, defaultdict(list)

    def add_edge(start, end, pose, loop=None):
        edges.setdefault((end, loop is not None, start), Edge(start, end, add_noise(pose, rng, is_3d), loop))

    for index, pose in enumerate(path):
        if index:
            add_edge(index - 1, index, compute_relative_pose(path[index - 1], pose))
        previous_visits = visits[pose[:2]]
        if previous_visits and index - previous_visits[-1] > 20 and rng.random() < closure_fraction:
            add_edge(previous_visits[-1], index, compute_relative_pose(path[previous_visits[-1]], pose), True)
        previous_visits.append(index)
    while false_cluster_count:
        older, newer = sorted(rng.sample(range(keyframe_count - 10), 2))
        if newer - older > 30 and math.dist(path[older][:2], path[newer][:2]) > 8:
            false_cluster_count -= 1
            for offset in range(10):  # as if `older` and `newer` had the same pose
                add_edge(
                    older + offset,
                    newer + offset,
                    compose(
                        compute_relative_pose(path[older + offset], path[older]),
                        compute_relative_pose(path[newer], path[newer + offset]),
                    ),
                    False,
                )
    return [edges[key] for key in sorted(edges)]


def generate_early_outliers(seed, true_closure_count=12, outlier_spacing=1):
    """Return two laps with a biased gyro: three false closures that match the drift, then true ones."""
    rng, lap_length = random.Random(seed), 200
    step, odometry_poses, edges = make_planar_pose(1, 0, 2 * math.pi / lap_length), [IDENTITY], []
    first_inlier_index = lap_length + 2 * outlier_spacing + 8
    for index in range(1, first_inlier_index + true_closure_count):
        edges.append(
            Edge(
                index - 1,
                index,
                add_noise(compose(step, make_planar_pose(0, 0, 0.0008)), rng, sigmas=(0.04, 0.002)),
            )
        )
        odometry_poses.append(compose(odometry_poses[-1], edges[-1].pose))
        if index - lap_length in (0, outlier_spacing, 2 * outlier_spacing):
            edges.append(
                Edge(
                    index - lap_length,
                    index,
                    add_noise(
                        compute_relative_pose(odometry_poses[index - lap_length], odometry_poses[index]), rng
                    ),
                    False,
                )
            )
        elif index >= first_inlier_index:
            edges.append(Edge(index - lap_length, index, add_noise(IDENTITY, rng), True))
    return edges


def make_covariance(scale=1.0):
    return np.diag(np.repeat(SIGMAS, 3) ** 2) * scale**2


def observe_edge(tracker, edge, timestamp=0.0, scale=1.0, source="slam"):
    id_keywords = ("previous", "keyframe") if edge.loop is None else ("query", "match")
    keywords = dict(zip(id_keywords, edge[:2], strict=True))
    return tracker.observe(
        source, timestamp, **keywords, pose=edge.pose, covariance=make_covariance(scale) if scale else None
    )


def run_tracker(edges, scale=1.0):
    """Return a tracker that has processed `edges`, and its updates."""
    tracker = Tracker.from_dict(ONE_SOURCE)
    return tracker, [update for edge in edges for update in observe_edge(tracker, edge, scale=scale)]


def count_errors(edges, confirmed):
    """Return the numbers of true closures that are not confirmed, and of false ones that are."""
    outcomes = [(edge.loop, edge.name in confirmed) for edge in edges]
    return outcomes.count((True, False)), outcomes.count((False, True))


def format_g2o_line(edge, is_3d=False):
    translation, rotation = (sigma**-2 for sigma in SIGMAS)
    diagonal = [translation] * 3 + [4 * rotation] * 3 if is_3d else [translation, translation, rotation]
    upper_triangle = np.diag(diagonal)[np.triu_indices(len(diagonal))]
    pose = " ".join(f"{value:.6f}" for value in (edge.pose if is_3d else project_to_plane(edge.pose)))
    tag = "EDGE_SE3:QUAT" if is_3d else "EDGE_SE2"
    return f"{tag} {edge.start} {edge.end} {pose} {' '.join(f'{value:g}' for value in upper_triangle)}\n"


def format_g2o(edges, is_3d=False):
    poses = {0: IDENTITY}
    for edge in edges:
        if edge.loop is None:
            poses[edge.end] = compose(poses.setdefault(edge.start, IDENTITY), edge.pose)
    tag = "VERTEX_SE3:QUAT" if is_3d else "VERTEX_SE2"
    vertices = [
        f"{tag} {key} {' '.join(f'{value:.4f}' for value in (pose if is_3d else project_to_plane(pose)))}\n"
        for key, pose in poses.items()
    ]
    return "".join(vertices + [format_g2o_line(edge, is_3d) for edge in edges])
