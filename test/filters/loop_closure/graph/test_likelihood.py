"""Loose, tight and degenerate stated covariances, and the work at a vertex with many closures."""

import math
import random

import numpy as np
import pytest

from bayes_belief import Tracker
from bayes_belief.filters.loop_closure.graph import search
from bayes_belief.geometry.poses import IDENTITY, compose, make_planar_pose
from support.graph_outliers import apply_policy, count_prune_errors, scale_sigmas
from support.graphs import (
    ONE_SOURCE,
    Edge,
    add_noise,
    count_errors,
    format_g2o,
    generate_town,
    make_covariance,
    observe_edge,
    run_tracker,
)


def generate_clean_town(seed):
    return generate_town(seed, keyframe_count=300, false_cluster_count=0, block_count=3)


@pytest.mark.parametrize("sigma_factor", [0.1, 1, 30])
@pytest.mark.parametrize("policy", ["random", "local", "grouped"])
def test_outliers_are_rejected_with_tight_and_loose_covariances(tmp_path, policy, sigma_factor):
    text = scale_sigmas(format_g2o(generate_clean_town(1)), sigma_factor)
    text, true_pairs, false_pairs = apply_policy(text, policy, 50, seed=0)
    missed_count, false_count = count_prune_errors(tmp_path / "a.g2o", text, true_pairs, false_pairs)
    assert missed_count <= 0.05 * len(true_pairs) and false_count <= 0.05 * len(true_pairs)


@pytest.mark.parametrize("sigma_factor", [0.001, 0.03, 1, 30])
@pytest.mark.parametrize("seed", range(3))
def test_three_true_closures_are_kept(tmp_path, seed, sigma_factor):
    text = scale_sigmas(format_g2o(generate_clean_town(seed)), sigma_factor)
    assert count_prune_errors(tmp_path / "a.g2o", *apply_policy(text, "sparse", 3, seed)) == (0, 0)


@pytest.mark.parametrize("sigma_factor", [0.001, 0.1, 1, 30])
def test_a_single_true_closure_is_kept(tmp_path, sigma_factor):
    text = scale_sigmas(format_g2o(generate_clean_town(0)), sigma_factor)
    assert count_prune_errors(tmp_path / "a.g2o", *apply_policy(text, "sparse", 1, seed=0)) == (0, 0)


@pytest.mark.parametrize("yaw_variance", [1e2, 1e6, 1e12])
@pytest.mark.parametrize("is_3d", [False, True], ids=["2D", "3D"])
def test_closures_without_yaw_information_are_tested_on_their_translation(is_3d, yaw_variance):
    """Of 40 such closures, each with an arbitrary yaw, 20 are 30 m wrong."""
    rng, tracker = random.Random(0), Tracker.from_dict(ONE_SOURCE)
    edges = generate_town(2, false_cluster_count=0, is_3d=is_3d)
    selected_edges = rng.sample([edge for edge in edges if edge.loop], 40)
    covariance = make_covariance()
    covariance[5, 5] = yaw_variance
    for index, edge in enumerate(edges):
        if edge not in selected_edges:
            observe_edge(tracker, edge)
            continue
        is_true, direction = edge in selected_edges[:20], rng.uniform(-math.pi, math.pi)
        distance = 0 if is_true else 30
        offset = distance * math.cos(direction), distance * math.sin(direction), rng.uniform(-3, 3)
        pose = compose(edge.pose, make_planar_pose(*offset))
        edges[index] = edge._replace(loop=is_true)
        tracker.observe("slam", 0.0, query=edge.start, match=edge.end, pose=pose, covariance=covariance)
    assert count_errors(edges, tracker.beliefs["loop"].confirmed) == (0, 0)


def test_search_work_per_closure_is_constant_when_every_lap_closes_on_keyframe_0(monkeypatch):
    push_counts, heappush = [], search.heapq.heappush

    def count_push(queue, entry):
        push_counts[-1] += 1
        heappush(queue, entry)

    monkeypatch.setattr(search.heapq, "heappush", count_push)
    for lap_count in (100, 400):
        rng, edges, step = random.Random(0), [], make_planar_pose(1, 0, 2 * np.pi / 25)
        for index in range(1, 25 * lap_count + 1):
            edges.append(Edge(index - 1, index, add_noise(step, rng)))
            if index % 25 == 0:
                edges.append(Edge(0, index, add_noise(IDENTITY, rng), True))
        push_counts.append(0)
        assert count_errors(edges, run_tracker(edges)[0].beliefs["loop"].confirmed) == (0, 0)
    assert push_counts[1] < 6 * push_counts[0]
