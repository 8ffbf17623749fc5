"""Pose graphs: the accuracy of `prune` beside no filter and gtsam's GNC and DCS.

BAYES_BELIEF_DATA names the directory of the published graphs. Each cell is the cost (missed closures plus
19 for each false one) and the trajectory error in metres. Graph names as arguments select those graphs.
The argument `policies` instead prints the mean cost over generated outliers, for `prune` and for no filter.
The argument `clean` prints the closures that `prune` drops from graphs with a few true closures only.
"""

import os
import sys
import tempfile
from pathlib import Path

import gtsam
import numpy as np
from scipy.linalg import orthogonal_procrustes

from graph_peers import DCS_PARAMETERS, parse_edges
from graphs import PEER_SCRIPT, measure_cpu_time
from measure import BAYES_BELIEF
from support.graph_outliers import (
    FALSE_CLOSURE_COST,
    apply_policy,
    count_prune_errors,
    get_pair,
    read_clean_graph,
    read_labelled_pairs,
    scale_sigmas,
    split_edges,
)

PEER_TIMEOUT = 60  # seconds of CPU time
POLICIES = ("sparse", 3), ("random", 50), ("random", 90), ("local", 50), ("grouped", 50), ("grouped", 90)
#: A published graph whose true closures are used, and the factor of its stated sigmas.
POLICY_GRAPHS = ("rpgo_local50", 1), ("ring_random90", 1), ("ring_random90", 10), ("ring_random90", 0.03)
SEEDS = range(100, 105)
#: One published graph for each trajectory.
CLEAN_GRAPHS = (
    "bicocca", "city", "garage_clean", "intel", "kitti00", "kitti05", "mit", "ring_random90",
    "ringcity_random50", "rpgo_local50", "sphere",
)  # fmt: skip
CLEAN_CLOSURE_COUNTS, CLEAN_SIGMA_FACTORS = (1, 3, 10), (0.001, 0.03, 1, 30)
CLEAN_SEEDS = range(100, 103)


def compute_initial_values(text):
    """Return the poses of g2o `text` by chordal relaxation. From odometry, `mit` ends in a local minimum."""
    odometry, closures = parse_edges(text.splitlines())
    graph, noise = gtsam.NonlinearFactorGraph(), gtsam.noiseModel.Unit.Create(6)
    graph.add(gtsam.PriorFactorPose3(0, gtsam.Pose3(), noise))
    for _, start, end, pose, _ in odometry + closures:
        graph.add(gtsam.BetweenFactorPose3(start, end, gtsam.Pose3(pose), noise))
    values = gtsam.InitializePose3.initialize(graph)
    if isinstance(odometry[0][3], gtsam.Pose3):
        return values
    planar_values = gtsam.Values()
    for key in range(values.size()):
        pose = values.atPose3(key)
        planar_values.insert(key, gtsam.Pose2(pose.x(), pose.y(), pose.rotation().yaw()))
    return planar_values


def optimize_graph(text, initial_values):
    """Return the least-squares poses of g2o `text`, starting from `initial_values`."""
    odometry, closures = parse_edges(line for line in text.splitlines() if line.strip())
    pose_type, graph = type(odometry[0][3]), gtsam.NonlinearFactorGraph()
    graph.add(getattr(gtsam, f"PriorFactor{pose_type.__name__}")(0, pose_type(), odometry[0][4]))
    for edge in odometry + closures:
        graph.add(getattr(gtsam, f"BetweenFactor{pose_type.__name__}")(*edge[1:]))
    return gtsam.LevenbergMarquardtOptimizer(graph, initial_values).optimize()


def get_centred_positions(values):
    positions = gtsam.utilities.extractPose2(values)[:, :2]
    if not len(positions):
        positions = gtsam.utilities.extractPose3(values)[:, 9:]
    return positions - positions.mean(axis=0)


def compute_trajectory_error(text, reference_values):
    """Optimise `text` from `reference_values`, and return its RMS distance from them after alignment."""
    positions, reference = map(
        get_centred_positions, (optimize_graph(text, reference_values), reference_values)
    )
    rotation = orthogonal_procrustes(positions, reference)[0]
    return np.sqrt(np.square(positions @ rotation - reference).sum(axis=1).mean())


def compare_methods(directory, output_path):
    """Print one row: no filter, `prune`, GNC and DCS with each parameter, on the graph in `directory`."""
    input_path, clean_text = directory / "graph.g2o", read_clean_graph(directory)
    reference_values = optimize_graph(clean_text, compute_initial_values(clean_text))
    true_pairs, false_pairs = (read_labelled_pairs(directory, label) for label in "10")

    def format_cell(path):
        kept_pairs = set(map(get_pair, split_edges(path.read_text())[1]))
        cost = len(true_pairs - kept_pairs) + FALSE_CLOSURE_COST * len(false_pairs & kept_pairs)
        return f"{cost:,}; {compute_trajectory_error(path.read_text(), reference_values):.2f}"

    cells = [format_cell(input_path)]
    for command in (
        (BAYES_BELIEF, "prune", input_path, "--output"),
        *((sys.executable, PEER_SCRIPT, method, input_path) for method in ("gnc", *DCS_PARAMETERS)),
    ):
        output_path.unlink(missing_ok=True)
        cpu_time = measure_cpu_time(
            *command, output_path, timeout=PEER_TIMEOUT, may_fail=PEER_SCRIPT in command
        )
        if output_path.exists():
            cells.append(format_cell(output_path))
        else:  # ISAM2 raises an exception if its linear system is ill-conditioned
            cells.append("Timeout" if cpu_time > PEER_TIMEOUT - 1 else "Error")
    print(f"`{directory.name}`", f"{len(true_pairs):,}, {len(false_pairs):,}", *cells, sep=" | ", flush=True)


def compare_policies(graph_directory, path):
    """Print a row for each of POLICY_GRAPHS, with a cell for each of POLICIES."""
    for name, sigma_factor in POLICY_GRAPHS:
        clean_text, cells = scale_sigmas(read_clean_graph(graph_directory / name), sigma_factor), []
        for policy, amount in POLICIES:
            graphs = [apply_policy(clean_text, policy, amount, seed) for seed in SEEDS]
            missed, false = np.mean([count_prune_errors(path, *graph) for graph in graphs], axis=0)
            unfiltered_cost = FALSE_CLOSURE_COST * np.mean([len(graph[2]) for graph in graphs])
            cells.append(f"{missed + FALSE_CLOSURE_COST * false:.1f} ({unfiltered_cost:,.0f})")
        print(name, sigma_factor, *cells, sep=" | ", flush=True)


def count_clean_graph_errors(graph_directory, path):
    """Print a row for each of CLEAN_GRAPHS, with the missed closures at each of CLEAN_SIGMA_FACTORS."""
    print("graph", "closures", *(f"sigmas x {factor}" for factor in CLEAN_SIGMA_FACTORS), sep=" | ")
    for name in CLEAN_GRAPHS:
        clean_text, missed_counts = read_clean_graph(graph_directory / name), []
        for sigma_factor in CLEAN_SIGMA_FACTORS:
            text = scale_sigmas(clean_text, sigma_factor)
            graphs = (
                apply_policy(text, "sparse", count, seed)
                for count in CLEAN_CLOSURE_COUNTS
                for seed in CLEAN_SEEDS
            )
            missed_counts.append(sum(count_prune_errors(path, *graph)[0] for graph in graphs))
        print(name, sum(CLEAN_CLOSURE_COUNTS) * len(CLEAN_SEEDS), *missed_counts, sep=" | ", flush=True)


def main(arguments):
    if "BAYES_BELIEF_DATA" not in os.environ:
        sys.exit("set BAYES_BELIEF_DATA to the directory that contains graphs/")
    graph_directory = Path(os.environ["BAYES_BELIEF_DATA"], "graphs")
    with tempfile.TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, "graph.g2o")
        if arguments == ["policies"]:
            compare_policies(graph_directory, path)
        elif arguments == ["clean"]:
            count_clean_graph_errors(graph_directory, path)
        else:
            for directory in [graph_directory / name for name in arguments] or sorted(
                graph_directory.iterdir()
            ):
                compare_methods(directory, path)


if __name__ == "__main__":
    main(sys.argv[1:])
