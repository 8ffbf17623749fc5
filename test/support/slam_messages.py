"""The messages of SLAM systems, built from simulated edges as each system's source builds them."""

import numpy as np

from bayes_belief.geometry.poses import IDENTITY
from support.bags import header
from support.graphs import SIGMAS, make_covariance


def make_pose_fields(pose, names=("position", "orientation")):
    return {
        names[0]: dict(zip("xyz", pose, strict=False)),
        names[1]: dict(zip("xyzw", pose[3:], strict=True)),
    }


def make_transform_fields(pose):
    return make_pose_fields(pose, ("translation", "rotation"))


def make_kimera_graph(timestamp, edges, rejected=()):
    """Return a pose_graph_tools_msgs/PoseGraph. Its covariance has rotation first, as gtsam's does."""
    matrix = np.roll(make_covariance(), 3, (0, 1)).ravel().tolist()
    fields = [
        {
            "key_from": edge.start, "key_to": edge.end, "pose": make_pose_fields(edge.pose),
            "covariance": matrix, "type": 0 if edge.loop is None else 3 if edge in rejected else 1,
        }
        for edge in edges
    ]  # fmt: skip
    return {"header": header(timestamp), "edges": fields}


def make_rtabmap_graph(timestamp, edges):
    """Return an rtabmap_msgs/MapGraph, with ids from 1, a gravity link and a landmark link."""
    matrix = np.linalg.inv(make_covariance()).ravel().tolist()
    links = [(edge.start + 1, edge.end + 1, int(edge.loop is not None), edge.pose) for edge in edges]
    links += [(1, 1, 9, IDENTITY), (1, -7, 8, IDENTITY)]
    fields = [
        {
            "from_id": start,
            "to_id": end,
            "type": link_type,
            "transform": make_transform_fields(pose),
            "information": matrix,
        }
        for start, end, link_type, pose in sorted(links)
    ]
    return {"header": header(timestamp), "links": fields}


def make_kimera_loop_closures(edges):
    """A LoopClosures between robots 0 and 1. Kimera-Distributed sets neither `type` nor `covariance`."""
    fields = [
        {"robot_to": 1, "key_from": edge.start, "key_to": edge.end, "pose": make_pose_fields(edge.pose)}
        for edge in edges
    ]
    return {"destination_robot_id": 1, "edges": fields}


def make_slam_toolbox_graph(timestamp, edges):
    """A slam_toolbox/PoseGraph. Its edges have no type, and a covariance of x, y and yaw."""
    matrix = np.diag(np.square([SIGMAS[0], *SIGMAS])).ravel().tolist()
    fields = [
        {
            "source_id": edge.start, "target_id": edge.end, "relative_pose": make_pose_fields(edge.pose),
            "covariance": matrix,
        }
        for edge in edges
    ]  # fmt: skip
    return {"header": header(timestamp, "map"), "edges": fields}
