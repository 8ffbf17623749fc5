"""Pose graphs: `prune` beside gtsam, the time for one candidate, memory, and probability calibration.

BAYES_BELIEF_DATA names the directory of the published graphs; without it, only generated ones are used.
The argument `week` measures endurance instead, and `families` the errors on simulated graphs.
"""

import csv
import gc
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bayes_belief.prune.g2o import read_g2o
from bayes_belief.prune.run import Pruning
from measure import BAYES_BELIEF, finish, report
from support import graph_families
from support.graphs import format_g2o, generate_town, observe_edge, run_tracker

PEER_SCRIPT = Path(__file__).with_name("graph_peers.py")
PEER_TIMEOUT_FACTOR = 25  # a peer's CPU timeout, as a multiple of the time of `prune`
FAMILIES = "manhattan", "laser", "unweighted", "garage", "torus", "grid", "drive"
#: The outlier policy, the outlier fraction, and the factor of the stated sigmas.
CONDITIONS = ("runs", 0, 1), ("lone", 0.1, 10), ("local", 0.5, 1), ("runs", 0.5, 0.1)
PROBABILITY_BINS = 0, 0.1, 0.5, 0.9, 0.99, 1


def measure_cpu_time(*arguments, timeout=None, may_fail=False):
    """Return a command's CPU time, start-up included. It is stopped at `timeout`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    set_cpu_limit = timeout and (
        lambda: resource.setrlimit(resource.RLIMIT_CPU, (int(timeout), int(timeout)))
    )
    process = subprocess.run([*map(str, arguments)], stdout=subprocess.DEVNULL, preexec_fn=set_cpu_limit)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert may_fail or process.returncode in (0, -9), arguments
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_with_gtsam(name, graph, temporary_directory):
    prune_time = measure_cpu_time(BAYES_BELIEF, "prune", graph, "--output", temporary_directory / "ours.g2o")
    for method in ("gnc", "dcs1"):
        timeout = PEER_TIMEOUT_FACTOR * prune_time + 1
        peer_time = measure_cpu_time(
            sys.executable, PEER_SCRIPT, method, graph, temporary_directory / "theirs.g2o", timeout=timeout
        )
        report(
            f"{name} against {method}{', stopped' * (peer_time > timeout - 1.5)}",
            prune_time,
            peer_time,
            "s",
            0.5,
        )


def measure_candidate_times(graph):
    """Return the CPU milliseconds of each closure, and the finished pruning."""
    gc.collect()  # an earlier graph has reference cycles, and one candidate would be charged for freeing it
    pruning, times, start = Pruning(graph, details=True), [], time.process_time()
    for updates in pruning.steps():
        times += [time.process_time() - start] * bool(updates)
        start = time.process_time()
    return np.array(times) * 1e3, pruning


def benchmark_published_graphs(directory, temporary_directory):
    results = []
    for graph in sorted(directory.glob("*/graph.g2o")):
        pruning = None  # so that the previous graph can be collected
        times, pruning = measure_candidate_times(graph)
        with graph.with_name("truth.csv").open() as file:
            for row in csv.DictReader(file):
                results.append(
                    (pruning.belief.get_probability(f"{row['query']}:{row['match']}"), row["loop"] == "1")
                )
        if graph.parent.name == "city":
            report("city: one candidate, mean", times.mean(), 5, "ms", 1)
            report("city: one candidate, worst", times.max(), 200, "ms", 1)
    probabilities, truth = np.array(results).T
    counts, true_counts = (
        np.histogram(probabilities, PROBABILITY_BINS, weights=weights)[0] for weights in (None, truth)
    )
    for low, high, count, hits in zip(
        PROBABILITY_BINS, PROBABILITY_BINS[1:], counts, true_counts, strict=False
    ):
        print(f"of {count:,} closures that end at {low} to {high}, {hits:,.0f} are true")
    for name in ("intel", "city"):
        compare_with_gtsam(name, directory / name / "graph.g2o", temporary_directory)


def benchmark_generated_graphs(temporary_directory):
    means = []
    for keyframe_count, block_count in ((3000, 10), (30_000, 32)):  # the same number of visits to each street
        graph = temporary_directory / f"town_{keyframe_count}.g2o"
        graph.write_text(format_g2o(generate_town(0, keyframe_count, keyframe_count // 100, block_count)))
        means.append(measure_candidate_times(graph)[0].mean())
    report("one candidate, in ten times the graph", means[1], means[0], "ms", 2)
    compare_with_gtsam("a generated town", temporary_directory / "town_3000.g2o", temporary_directory)


def benchmark_families(temporary_directory, names=FAMILIES):
    """Print the missed and the false closures that `prune` leaves in each simulated family."""
    input_path, output_path = temporary_directory / "given.g2o", temporary_directory / "pruned.g2o"
    for name in names:
        results = []
        for policy, outlier_fraction, sigma_factor in CONDITIONS:
            make_family = getattr(graph_families, f"make_{name}")
            text, true = graph_families.generate_graph(
                make_family, 7, policy, outlier_fraction, (sigma_factor, sigma_factor)
            )
            input_path.write_text(text)
            measure_cpu_time(BAYES_BELIEF, "prune", input_path, "--output", output_path)
            kept = {(edge.older, edge.newer) for edge in read_g2o(output_path).closures}
            results.append(f"{len(true - kept)}, {len(kept - true)}")
        print(name, len(true), *results, sep=" | ", flush=True)


def benchmark_endurance():
    """Run 600,000 keyframes, one a second for a week, and print the peak memory as it goes."""
    tracker = run_tracker([])[0]
    for district in range(12):  # each is a new district, so that the generator's memory stays small
        for edge in generate_town(district, 50_000, 500, 40):
            shifted = edge._replace(start=edge.start + 49_999 * district, end=edge.end + 49_999 * district)
            observe_edge(tracker, shifted, float(shifted.end))
        peak_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{50_000 * (district + 1):,} keyframes: {peak_memory:.0f} MB, {time.process_time():.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["week"]:
        sys.exit(benchmark_endurance())
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:] == ["families"]:
            sys.exit(benchmark_families(Path(name)))
        benchmark_generated_graphs(Path(name))
        if data_directory := os.environ.get("BAYES_BELIEF_DATA"):
            benchmark_published_graphs(Path(data_directory, "graphs"), Path(name))
    finish()
