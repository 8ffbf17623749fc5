"""`prune` on simulated graphs whose noise or false closures are unlike those of the town."""

import pytest

from bayes_belief.prune.run import Pruning
from support import graph_families as families

SMALL_MANHATTAN = {"make_family": families.make_manhattan, "keyframe_count": 1000}
CASES = {
    "sigmas stated ten times too small, few closures": {
        "make_family": families.make_drive,
        "sigma_factors": (0.1, 0.1),
    },
    "the same, half false": {
        "make_family": families.make_drive,
        "sigma_factors": (0.1, 0.1),
        "outlier_fraction": 0.5,
    },
    "a biased gyro": {"make_family": families.make_drive, "heading_bias": 5e-4, "outlier_fraction": 0.5},
    "nine false for each true": {
        "make_family": families.make_drive,
        "policy": "lone",
        "outlier_fraction": 0.9,
    },
    "odometry overconfident, closures underconfident": SMALL_MANHATTAN
    | {"sigma_factors": (0.1, 10), "outlier_fraction": 0.1},
    "clean, with large rotation noise": {"make_family": families.make_torus},
    "identity information": {"make_family": families.make_unweighted, "outlier_fraction": 0.1},
    "local false closures": {"make_family": families.make_laser, "policy": "local", "outlier_fraction": 0.1},
    "floors of a garage": {"make_family": families.make_garage, "outlier_fraction": 0.5},
}


@pytest.mark.parametrize("case", CASES)
def test_no_false_closure_is_kept_and_almost_all_true_ones_are(tmp_path, case):
    text, true_pairs = families.generate_graph(**CASES[case])
    (tmp_path / "graph.g2o").write_text(text)
    pruning = Pruning(tmp_path / "graph.g2o")
    for _ in pruning.steps():
        pass
    kept_pairs = {(edge.older, edge.newer) for edge in pruning.kept}
    assert kept_pairs <= true_pairs and len(kept_pairs) >= 0.99 * len(true_pairs) - 1
