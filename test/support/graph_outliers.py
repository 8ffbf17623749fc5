"""The outlier policies of the robust SLAM literature, applied to the g2o text of a graph without outliers."""

import math
import random

from bayes_belief.prune.run import Pruning

POSE_SIZES = {"EDGE_SE2": 3, "EDGE_SE3:QUAT": 7}
FALSE_CLOSURE_COST = 19  # in missed closures


def get_pair(line):
    return tuple(sorted(map(int, line.split()[1:3])))


def split_edges(text):
    """Return the odometry lines and the closure lines of `text`."""
    lines = [line for line in text.splitlines(keepends=True) if line.startswith("EDGE")]
    is_odometry = [newer == older + 1 for older, newer in map(get_pair, lines)]
    return tuple(
        [line for line, flag in zip(lines, is_odometry, strict=True) if flag == expected]
        for expected in (True, False)
    )


def read_labelled_pairs(directory, label):
    """Return the pairs that `directory`/truth.csv labels true ("1") or false ("0")."""
    rows = [line.split(",") for line in (directory / "truth.csv").read_text().split()[1:]]
    return {tuple(sorted(map(int, row[:2]))) for row in rows if row[2] == label}


def read_clean_graph(directory):
    """Return the odometry and the true closures of `directory`/graph.g2o, as g2o text."""
    odometry, closures = split_edges((directory / "graph.g2o").read_text())
    true_pairs = read_labelled_pairs(directory, "1")
    return "".join(odometry + [line for line in closures if get_pair(line) in true_pairs])


def apply_policy(text, policy, amount, seed):
    """Return new g2o text, its true pairs and its false pairs.

    `sparse` keeps `amount` closures. The other policies make `amount` percent of the closures false, with
    poses near the identity: between any two keyframes (`random`), two within 20 keyframes (`local`), or
    ten consecutive pairs (`grouped`).
    """
    rng, (odometry, closures) = random.Random(seed), split_edges(text)
    if policy == "sparse":
        closures, amount = rng.sample(closures, amount), 0
    true_pairs, false_lines = set(map(get_pair, closures)), {}
    group_size = 10 if policy == "grouped" else 1
    while len(false_lines) < len(closures) * amount / (100 - amount):
        older, newer = sorted(rng.sample(range(len(odometry) - group_size), 2))
        newer = older + rng.randint(2, 20) if policy == "local" else newer
        pairs = [(older + offset, newer + offset) for offset in range(group_size)]
        if older + 1 < newer <= len(odometry) and true_pairs.isdisjoint(pairs):
            tag, _, _, *numbers = rng.choice(closures).split()
            x, y, yaw = rng.gauss(0, 0.3), rng.gauss(0, 0.3), rng.gauss(0, math.radians(10))
            pose = (x, y, yaw) if tag == "EDGE_SE2" else (x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
            fields = " ".join([*map(str, pose), *numbers[POSE_SIZES[tag] :]])
            false_lines |= {pair: f"{tag} {pair[0]} {pair[1]} {fields}\n" for pair in pairs}
    return "".join([*odometry, *closures, *false_lines.values()]), true_pairs, set(false_lines)


def scale_sigmas(text, factor):
    """Return the edges of `text` with every stated sigma multiplied by `factor`."""
    lines = []
    for fields in (line.split() for line in text.splitlines() if line.startswith("EDGE")):
        start = 3 + POSE_SIZES[fields[0]]
        information = [repr(float(field) / factor**2) for field in fields[start:]]
        lines.append(" ".join(fields[:start] + information) + "\n")
    return "".join(lines)


def count_prune_errors(path, text, true_pairs, false_pairs):
    """Write `text` to `path` and prune it. Return the counts of missed and of false closures."""
    path.write_text(text)
    pruning = Pruning(path)
    for _ in pruning.steps():
        pass
    kept_pairs = {(edge.older, edge.newer) for edge in pruning.kept}
    return len(true_pairs - kept_pairs), len(false_pairs & kept_pairs)
