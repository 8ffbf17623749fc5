"""gtsam's robust back ends on a g2o file, as a command: `graph_peers.py METHOD GRAPH.g2o CLEAN.g2o`.

METHOD is `gnc`, or `dcs1` or `dcs10` for ISAM2 with a DCS kernel whose parameter is 1 or 10.
"""

import sys
from collections import defaultdict
from pathlib import Path

import gtsam
import numpy as np

DCS_PARAMETERS = {"dcs1": 1.0, "dcs10": 10.0}
# With gtsam's default of 1e-4, GNC stops at its first iteration if the odometry is far from every closure,
# as on KITTI: all weights are then near zero, which it takes for convergence.
GNC_WEIGHT_TOLERANCE = 1e-12


def parse_edges(lines):
    """Return each edge as (line, start, end, pose, noise). Successive ids are odometry."""
    odometry, closures = [], []
    for line in lines:
        tag, *fields = line.split()
        if tag.startswith("EDGE"):
            start, end, numbers = int(fields[0]), int(fields[1]), np.array(fields[2:], float)
            dimension = 3 if tag == "EDGE_SE2" else 6
            information = np.zeros((dimension, dimension))
            information[np.triu_indices(dimension)] = numbers[-dimension * (dimension + 1) // 2 :]
            information += np.triu(information, 1).T
            if dimension == 3:
                pose = gtsam.Pose2(*numbers[:3])
            else:
                pose = gtsam.Pose3(gtsam.Rot3.Quaternion(numbers[6], *numbers[3:6]), numbers[:3])
                information = np.roll(information, 3, (0, 1))  # gtsam has rotation first
            noise = gtsam.noiseModel.Gaussian.Information(information)
            (odometry if end == start + 1 else closures).append((line, start, end, pose, noise))
    return odometry, closures


def main(method, input_path, output_path):
    lines = Path(input_path).read_text().splitlines(keepends=True)
    odometry, closures = parse_edges(lines)
    pose_type = type(odometry[0][3])
    between_factor = getattr(gtsam, f"BetweenFactor{pose_type.__name__}")
    graph, values, pose = gtsam.NonlinearFactorGraph(), gtsam.Values(), pose_type()
    graph.add(getattr(gtsam, f"PriorFactor{pose_type.__name__}")(0, pose, odometry[0][4]))
    values.insert(0, pose)
    if method == "gnc":
        for edge in odometry + closures:
            graph.add(between_factor(*edge[1:]))
        for _, _, end, step, _ in odometry:
            values.insert(end, pose := pose.compose(step))
        parameters = gtsam.GncLMParams()
        parameters.setWeightsTol(GNC_WEIGHT_TOLERANCE)
        parameters.setKnownInliers(list(range(len(odometry) + 1)))
        optimizer = gtsam.GncLMOptimizer(graph, values, parameters)
        optimizer.optimize()
        kept = optimizer.getWeights()[len(odometry) + 1 :] > 0.5
    else:  # one update for each keyframe
        isam, kernel, factors_by_keyframe = (
            gtsam.ISAM2(),
            gtsam.noiseModel.mEstimator.DCS.Create(DCS_PARAMETERS[method]),
            defaultdict(list),
        )
        for _, start, end, step, noise in closures:
            factors_by_keyframe[max(start, end)].append(
                between_factor(start, end, step, gtsam.noiseModel.Robust.Create(kernel, noise))
            )
        isam.update(graph, values)
        estimate_pose = getattr(isam, f"calculateEstimate{pose_type.__name__}")
        for _, start, end, step, noise in odometry:
            graph, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
            for factor in (between_factor(start, end, step, noise), *factors_by_keyframe[end]):
                graph.add(factor)
            values.insert(end, estimate_pose(start).compose(step))
            isam.update(graph, values)
        values = isam.calculateEstimate()
        kept = [
            kernel.weight((2 * between_factor(*edge[1:]).error(values)) ** 0.5) > 0.01 for edge in closures
        ]
    dropped = {edge[0] for edge, keep in zip(closures, kept, strict=True) if not keep}
    Path(output_path).write_text("".join(line for line in lines if line not in dropped))


if __name__ == "__main__":
    main(*sys.argv[1:])
