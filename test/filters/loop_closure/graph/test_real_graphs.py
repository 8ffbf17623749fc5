"""`prune` on published pose graphs. The cost is missed closures plus 19 for each false one."""

import pytest

from support.graph_outliers import (
    FALSE_CLOSURE_COST,
    apply_policy,
    count_prune_errors,
    read_clean_graph,
    read_labelled_pairs,
    scale_sigmas,
)


@pytest.fixture
def count_errors(shared_data, tmp_path):
    def count_graph_errors(names, sigma_factor=1.0):
        """Return the missed and the false closures, summed over the graphs `names`."""
        results = []
        for directory in (shared_data / "graphs" / name for name in names):
            text = scale_sigmas((directory / "graph.g2o").read_text(), sigma_factor)
            labelled_pairs = [read_labelled_pairs(directory, label) for label in "10"]
            results.append(count_prune_errors(tmp_path / "graph.g2o", text, *labelled_pairs))
        return tuple(map(sum, zip(*results, strict=True)))

    return count_graph_errors


def compute_cost(missed_count, false_count):
    return missed_count + FALSE_CLOSURE_COST * false_count


def test_cost_on_real_front_ends_with_scaled_covariances(count_errors):
    names = "bicocca", "kitti00", "kitti05"
    assert sum(compute_cost(*count_errors(names, factor)) for factor in (0.33, 1, 3)) <= 100


@pytest.mark.parametrize(("name", "max_cost"), [("mit", 6), ("intel", 7), ("sphere", 18)])
def test_cost_with_added_false_clusters(count_errors, name, max_cost):
    assert compute_cost(*count_errors([name])) <= max_cost


def test_sparse_graphs_keep_their_closures(count_errors):
    assert count_errors(["ring_sparse3", "rpgo_sparse3", "garage_sparse10"])[0] <= 2


@pytest.mark.parametrize("sigma_factor", [0.03, 10])
def test_sparse_graphs_keep_their_closures_with_wrong_covariances(shared_data, tmp_path, sigma_factor):
    text = scale_sigmas(read_clean_graph(shared_data / "graphs" / "ring_random90"), sigma_factor)
    for seed in range(100, 105):
        assert count_prune_errors(tmp_path / "a.g2o", *apply_policy(text, "sparse", 3, seed)) == (0, 0)


@pytest.mark.parametrize("closure_count", [1, 3, 10])
def test_true_closures_are_kept_when_their_cycles_are_uninformative(shared_data, tmp_path, closure_count):
    text = read_clean_graph(shared_data / "graphs" / "mit")
    for seed in range(10):
        graph = apply_policy(text, "sparse", closure_count, seed)
        assert count_prune_errors(tmp_path / "a.g2o", *graph) == (0, 0)


def test_cost_with_random_local_and_grouped_outliers(count_errors):
    names = "ring_random90", "ring_grouped90", "rpgo_random90", "rpgo_local50", "rpgo_grouped50"
    assert compute_cost(*count_errors([*names, "ringcity_grouped50"])) <= 85


def test_few_confirmed_closures_are_false_with_loose_covariances(shared_data, tmp_path):
    text, results = read_clean_graph(shared_data / "graphs" / "rpgo_local50"), []
    for policy, percent in (("random", 90), ("local", 50), ("grouped", 50)):
        for seed in range(3):
            results.append(count_prune_errors(tmp_path / "a.g2o", *apply_policy(text, policy, percent, seed)))
    missed_count, false_count = map(sum, zip(*results, strict=True))
    true_count = 17 * len(results)
    assert missed_count <= 0.1 * true_count
    assert false_count < 0.05 * (true_count - missed_count + false_count)
