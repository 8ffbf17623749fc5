"""Geometry as evidence, through `Tracker.observe`."""

import gc
import math
import random

import numpy as np
import pytest

from bayes_belief import Tracker
from bayes_belief.errors import InputError
from bayes_belief.filters.loop_closure import store
from bayes_belief.filters.loop_closure.graph import consistency, term
from bayes_belief.filters.loop_closure.graph.network import Edge as GraphEdge
from bayes_belief.filters.loop_closure.graph.network import Vertex
from bayes_belief.geometry.poses import IDENTITY, compose, make_planar_pose, project_to_plane
from support.graphs import (
    ONE_SOURCE,
    SIGMAS,
    Edge,
    count_errors,
    generate_early_outliers,
    generate_town,
    observe_edge,
    run_tracker,
)

EDGES = generate_town(1, keyframe_count=300, false_cluster_count=3, block_count=3)
ODOMETRY = [edge for edge in EDGES if edge.loop is None]
CLOSURES = [edge for edge in EDGES if edge.loop is not None]


def get_confirmed(tracker):
    return set(tracker.beliefs["loop"].confirmed)


def get_decisions(updates, name):
    return [update.decision for update in updates if update.hypothesis == name and update.decision]


@pytest.mark.parametrize("scale", [0.33, 1, 3, None], ids=lambda scale: f"sigmas times {scale}")
@pytest.mark.parametrize("is_3d", [False, True], ids=["2D", "3D"])
def test_false_clusters_are_rejected_with_scaled_covariances(is_3d, scale):
    edges = generate_town(3, is_3d=is_3d)
    missed_count, false_count = count_errors(edges, get_confirmed(run_tracker(edges, scale)[0]))
    assert false_count == 0 and missed_count <= 1


def test_false_clusters_are_confirmed_without_poses():
    tracker = Tracker.from_dict(
        ONE_SOURCE | {"sources": {"slam": {"belief": "loop", "run": {"steady_ratio": 2}}}}
    )
    for edge in CLOSURES:
        tracker.observe("slam", 0.0, query=edge.start, match=edge.end)
    assert count_errors(EDGES, get_confirmed(tracker))[1] > 0


@pytest.mark.parametrize("seed", range(5))
def test_early_false_closures_are_released(seed):
    edges = generate_early_outliers(seed)
    tracker, updates = run_tracker(edges)
    for edge in edges:
        if edge.loop is not None:
            assert get_decisions(updates, edge.name) == (
                ["confirmed"] if edge.loop else ["confirmed", "released"]
            )
    assert {update.outcome for update in updates if update.decision == "released"} == {"geometry"}
    assert tracker.probability("loop", "0:200") < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_early_false_closures_in_separate_clusters_are_released(seed):
    edges = generate_early_outliers(seed, outlier_spacing=25)
    missed_count, false_count = count_errors(edges, get_confirmed(run_tracker(edges)[0]))
    assert false_count == 0 and missed_count <= 1


def test_most_early_false_closures_are_released_on_seeds_that_were_not_used_for_tuning():
    graphs = [generate_early_outliers(seed, outlier_spacing=25) for seed in range(1000, 1025)]
    false_count = sum(count_errors(edges, get_confirmed(run_tracker(edges)[0]))[1] for edges in graphs)
    assert false_count <= 0.2 * 3 * len(graphs)


def test_graph_does_not_affect_a_candidate_without_a_pose():
    with_graph, without_graph = run_tracker(ODOMETRY)[0], Tracker.from_dict(ONE_SOURCE)
    for number, edge in enumerate(CLOSURES):
        keywords = {"query": edge.end, "match": edge.start} | ({} if number % 3 else {"passed": edge.loop})
        assert with_graph.observe("slam", 1.0, **keywords) == without_graph.observe("slam", 1.0, **keywords)


def test_geometry_and_check_terms_sum_to_the_log_odds():
    tracker = Tracker.from_dict(ONE_SOURCE | {"sources": ONE_SOURCE["sources"] | {"icp": {"belief": "loop"}}})
    closure = next(edge for edge in CLOSURES if edge.loop)
    for edge in [*ODOMETRY, closure]:
        observe_edge(tracker, edge)
    before = tracker.beliefs["loop"].get_log_odds_terms(closure.name)
    assert list(before) == ["prior", "score", "geometry"] and before["geometry"] > 4
    tracker.observe("icp", 0.0, query=closure.start, match=closure.end, passed=False)
    after = tracker.beliefs["loop"].get_log_odds_terms(closure.name)
    assert after == pytest.approx(before | {"check": math.log(0.1 / 0.98)})
    assert tracker.probability("loop", closure.name) == pytest.approx(
        1 / (1 + math.exp(-sum(after.values())))
    )


@pytest.mark.parametrize(("threshold", "is_confirmed"), [(0.9, False), (0.2, True)])
def test_geometry_release_threshold_applies_to_a_tested_closure(threshold, is_confirmed):
    beliefs = {"loop": {"kind": "loop_closure", "geometry_release_threshold": threshold}}
    tracker = Tracker.from_dict(
        {"beliefs": beliefs, "sources": {name: {"belief": "loop"} for name in ("slam", "a", "b", "c")}}
    )
    closure = next(edge for edge in CLOSURES if edge.loop)
    for edge in [*ODOMETRY, closure]:
        observe_edge(tracker, edge)
    for source in "abc":
        if tracker.probability("loop", closure.name) > 0.9:
            assert tracker.is_confirmed("loop", closure.name)
            tracker.observe(source, 0.0, query=closure.start, match=closure.end, passed=False)
    assert 0.2 < tracker.probability("loop", closure.name) < 0.9
    assert tracker.is_confirmed("loop", closure.name) == is_confirmed


def test_closures_without_odometry_cause_a_warning():
    assert run_tracker(EDGES)[0].warnings == []
    assert "keyframes with no odometry" in run_tracker(ODOMETRY[:5] + CLOSURES)[0].warnings[0]


def test_closures_are_deferred_until_their_odometry_arrives():
    assert count_errors(EDGES, get_confirmed(run_tracker(CLOSURES + ODOMETRY)[0])) == (0, 0)


def test_absolute_planar_odometry_matches_relative_odometry():
    tracker, pose = Tracker.from_dict(ONE_SOURCE), make_planar_pose(4e5, 5e6, 1.0)
    matrix = np.diag(np.square([SIGMAS[0], *SIGMAS]))
    tracker.observe("slam", 0.0, keyframe=0, pose=pose)
    for edge in EDGES:
        if edge.loop is None:
            pose = compose(pose, edge.pose)
            tracker.observe("slam", 0.0, keyframe=edge.end, pose=project_to_plane(pose), covariance=matrix)
        else:
            tracker.observe(
                "slam",
                0.0,
                query=edge.start,
                match=edge.end,
                pose=project_to_plane(edge.pose),
                covariance=matrix,
            )
    expected = run_tracker(EDGES)[0]
    for edge in CLOSURES:
        assert tracker.probability("loop", edge.name) == pytest.approx(
            expected.probability("loop", edge.name)
        )


@pytest.mark.parametrize("seed", range(3))
def test_consistent_closures_connect_two_robots(seed):
    def format_id(keyframe):
        return f"{keyframe // 300 + 1}/{keyframe % 300}"

    edges = [
        edge
        for edge in generate_town(seed, false_cluster_count=8)
        if edge.loop is None or edge.start < 300 <= edge.end
    ]
    edges = [
        edge._replace(start=format_id(edge.start), end=format_id(edge.end))
        for edge in edges
        if edge[:2] != (299, 300)
    ]
    assert {edge.loop for edge in edges} == {None, True, False}
    assert count_errors(edges, get_confirmed(run_tracker(edges)[0])) == (0, 0)


def test_inter_robot_confirmation_requires_four_consistent_closures():
    tracker, step = Tracker.from_dict(ONE_SOURCE), make_planar_pose(1, 0, 0)
    for index in range(60):
        observe_edge(tracker, Edge(f"1/{index}", f"1/{index + 1}", step))
        observe_edge(tracker, Edge(f"2/{index}", f"2/{index + 1}", step))
    counts = []
    for index in range(0, 60, 15):
        observe_edge(tracker, Edge(f"1/{index}", f"2/{index}", make_planar_pose(0, 1, 0), True))
        counts.append(len(get_confirmed(tracker)))
    assert counts == [0, 0, 0, 4]


def test_discarded_keyframes_and_late_or_missing_odometry_cause_no_errors():
    edges = []
    for edge in EDGES:
        if edge.loop is None and edge.end % 7 == 0:
            edges.append(Edge(edge.start, 1000 + edge.end, IDENTITY))
        edges.append(edge)
    edges.insert(120, edges.pop(100))
    assert count_errors(
        EDGES, get_confirmed(run_tracker([edge for edge in edges if edge[:2] != (200, 201)])[0])
    ) == (0, 0)


def test_a_restart_releases_the_old_closures_and_starts_a_new_graph():
    tracker, second_session = (
        run_tracker(EDGES)[0],
        generate_town(5, keyframe_count=300, false_cluster_count=3, block_count=3),
    )
    previously_confirmed = get_confirmed(tracker)
    assert {
        update.hypothesis
        for update in observe_edge(tracker, second_session[0])
        if update.decision == "released"
    } == previously_confirmed
    for edge in second_session[1:]:
        observe_edge(tracker, edge)
    assert get_confirmed(tracker) == get_confirmed(run_tracker(second_session)[0])


@pytest.mark.parametrize("max_closures", [3, 12, 40])
def test_cluster_eviction_loses_no_update(monkeypatch, max_closures):
    monkeypatch.setattr(consistency, "MAX_CLOSURES", max_closures)
    edges = generate_town(4, false_cluster_count=15)
    assert {update.hypothesis for update in run_tracker(edges)[1]} == {
        edge.name for edge in edges if edge.loop is not None
    }


def test_memory_is_bounded_and_no_decision_is_repeated(monkeypatch):
    monkeypatch.setattr(consistency, "MAX_KEYFRAMES", 400)
    monkeypatch.setattr(consistency, "MAX_CLOSURES", 150)
    monkeypatch.setattr(term, "MAX_PENDING_CLOSURES", 20)
    monkeypatch.setattr(store, "MAX_CONFIRMED", 50)

    def count_graph_objects():
        gc.collect()
        return sum(type(instance) in (Vertex, GraphEdge) for instance in gc.get_objects())

    tracker, edges, updates, counts = (
        run_tracker([])[0],
        generate_town(0, keyframe_count=6000, false_cluster_count=30, block_count=2),
        [],
        [],
    )
    for half in (edges[: len(edges) // 2], edges[len(edges) // 2 :]):
        updates += [update for edge in half for update in observe_edge(tracker, edge)]
        counts.append(count_graph_objects())
    assert counts[1] < 1.2 * counts[0]
    assert len(tracker.beliefs["loop"].get_locations()) == 400
    last_decisions = {}
    for update in filter(lambda update: update.decision, updates):
        assert update.decision != last_decisions.get(update.hypothesis, "released")
        last_decisions[update.hypothesis] = update.decision


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"keyframe": 1, "pose": (0, 0)}, "3 or 7 numbers"),
        ({"keyframe": 1, "pose": (math.nan, 0, 0)}, "NaN"),
        ({"keyframe": 1}, "keyframe and pose"),
        ({"query": 9, "match": 1, "pose": (0,) * 7}, "quaternion"),
        ({"query": 9, "match": 1, "pose": (0, 0, 0), "covariance": [1, 1, 1]}, "9 or 36 numbers"),
    ],
)
def test_invalid_keywords_raise_input_error(keywords, cause):
    with pytest.raises(InputError, match=cause):
        Tracker.from_dict(ONE_SOURCE).observe("slam", 0.0, **keywords)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_extreme_edge_values_give_valid_probabilities(seed):
    rng, tracker = random.Random(seed), Tracker.from_dict(ONE_SOURCE)
    variances = [0.0, 1e-300, 1e-12, 0.01, 1.0, 1e5, 1e300, -1.0, math.nan, math.inf]
    for index in range(1, 300):
        pose = [rng.gauss(0, 1) * rng.choice([0, 1, 1, 1e8 * (seed % 2)]) for _ in range(6)] + [1.0]
        values = {
            "pose": pose,
            "covariance": np.diag([rng.choice(variances)] * 3 + [rng.choice(variances)] * 3),
        }
        updates = tracker.observe(
            "slam", 0.0, previous=rng.choice([index - 1] * 9 + [index // 2, index]), keyframe=index, **values
        )
        updates += tracker.observe(
            "slam", 0.0, query=rng.randrange(index + 3), match=rng.randrange(index), **values
        )
        assert all(0 < update.probability < 1 for update in updates)
