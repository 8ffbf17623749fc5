"""The SLAM systems whose messages need no `fields`, and what their fields mean."""

import math
from typing import Any

from bayes_belief.edges import reorder_gtsam_covariance
from bayes_belief.errors import InvalidMessageError
from bayes_belief.keyframes import parse_keyframe
from bayes_belief.messages.presets import MessagePreset
from bayes_belief.types import GraphObservation, KeyframeId, LoopCandidate, UnmatchedQuery

_KIMERA, _RTABMAP = "kimera", "rtabmap"  # values of `LoopCandidate.system`
# PoseGraphEdge's ODOM, LOOPCLOSE and REJECTED_LOOPCLOSE. Its other types join landmarks and meshes.
_KIMERA_ODOMETRY, _KIMERA_LOOP, _KIMERA_REJECTED = 0, 1, 3
# rtabmap::Link's kNeighbor and kNeighborMerged; then its global, local space, local time and user closures.
# Its other types are virtual closures, priors, landmarks and gravity.
RTABMAP_ODOMETRY_TYPES, RTABMAP_CLOSURE_TYPES = (0, 6), (1, 2, 3, 4)

_KIMERA_GRAPH = MessagePreset(
    {
        "query": "edges[].key_from",
        "match": "edges[].key_to",
        "query_robot": "edges[].robot_from",
        "match_robot": "edges[].robot_to",
        "passed": "edges[].type",
        "pose": "edges[].pose",
        "covariance": "edges[].covariance",
    },
    style="kimera",
)
_INFO = MessagePreset(
    {
        "query": "ref_id|refId",
        "accepted": "loop_closure_id|loopClosureId",
        "proximity": "proximity_detection_id|proximityDetectionId",
        "raw_keys": "raw_likelihood_keys|rawLikelihoodKeys",
        "raw_values": "raw_likelihood_values|rawLikelihoodValues",
        "keys": "likelihood_keys|likelihoodKeys",
        "values": "likelihood_values|likelihoodValues",
    },
    style="rtabmap",
)
_MAP_GRAPH = MessagePreset(
    {
        "query": "links[].from_id|links[].fromId",
        "match": "links[].to_id|links[].toId",
        "link_type": "links[].type",
        "pose": "links[].transform",
        "information": "links[].information",
    }
)
SLAM_PRESETS = {
    "rtabmap_msgs/msg/Info": _INFO,
    "rtabmap_ros/msg/Info": _INFO,  # its package before 2023
    "rtabmap_msgs/msg/MapGraph": _MAP_GRAPH,
    "rtabmap_ros/msg/MapGraph": _MAP_GRAPH,
    "cslam_common_interfaces/msg/KeyframeOdom": MessagePreset(
        {"keyframe": "id", "pose": "odom", "stamp": "odom.header.stamp"}
    ),
    "cslam_common_interfaces/msg/IntraRobotLoopClosure": MessagePreset(
        {"query": "keyframe0_id", "match": "keyframe1_id", "passed": "success", "pose": "transform"}
    ),
    "cslam_common_interfaces/msg/InterRobotLoopClosure": MessagePreset(
        {
            "query": "robot0_keyframe_id",
            "match": "robot1_keyframe_id",
            "query_robot": "robot0_id",
            "match_robot": "robot1_id",
            "passed": "success",
            "pose": "transform",
        }
    ),
    "pose_graph_tools_msgs/msg/PoseGraph": _KIMERA_GRAPH,
    "pose_graph_tools_msgs/msg/LoopClosures": _KIMERA_GRAPH._replace(style="kimera_closures"),
    "slam_toolbox/msg/PoseGraph": MessagePreset(
        {
            "query": "edges[].source_id",
            "match": "edges[].target_id",
            "pose": "edges[].relative_pose",
            "covariance": "edges[].covariance",
        }
    ),
}


def read_kimera_edge(edge: dict[str, Any], *, has_odometry: bool) -> dict[str, Any]:
    """Return the fields of `edge` as odometry or as a check; empty for any other edge type.

    Kimera-Distributed never sets `type` in LoopClosures, so `has_odometry` is False for that message.
    """
    edge["system"], edge_type = _KIMERA, edge["passed"]
    if "covariance" in edge:
        edge["covariance"] = reorder_gtsam_covariance(edge["covariance"])
    if edge_type == _KIMERA_ODOMETRY and has_odometry:
        return edge | {"previous": edge["query"], "keyframe": edge["match"]}
    is_closure = edge_type in (_KIMERA_ODOMETRY, _KIMERA_LOOP, _KIMERA_REJECTED)
    return edge | {"passed": edge_type != _KIMERA_REJECTED} if is_closure else {}


def read_link(link: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of an RTAB-Map `link` as odometry or as a candidate; empty for other types."""
    link["system"], link_type = _RTABMAP, link["link_type"]
    if link_type in RTABMAP_ODOMETRY_TYPES:
        is_neighbour = link_type == RTABMAP_ODOMETRY_TYPES[0]
        return link | {
            "previous": link["query"],
            "keyframe": link["match"],
            "is_only_successor": is_neighbour,
        }
    return link if link_type in RTABMAP_CLOSURE_TYPES else {}


def read_rtabmap_info(info: dict[str, Any], robot: str, has_score_limits: bool) -> list[GraphObservation]:
    """Read RTAB-Map's unfiltered likelihoods; its posterior and its flags already include earlier frames.

    A node's score is its likelihood over that of a new place (key -1), and above 1 is a hit unless
    the source sets its own limits. The closure that RTAB-Map accepted is judged by the same score.
    A proximity closure is a passed check: it is found by position, not by likelihood, and RTAB-Map
    reports it only if registration succeeded and the optimised graph agreed.
    """
    if len(info["keys"]) != len(info["values"]) or len(info["raw_keys"]) != len(info["raw_values"]):
        raise InvalidMessageError("the lists of likelihood keys and likelihood values differ in length")
    likelihoods = dict(zip(info["keys"], info["values"], strict=True))
    raw_likelihoods = {
        node: value for node, value in zip(info["raw_keys"], info["raw_values"], strict=True) if node > 0
    }
    if not math.isfinite(sum(raw_likelihoods.values()) + sum(info["values"])):
        raise InvalidMessageError("a likelihood is NaN or infinite")
    query = parse_keyframe(info["query"], robot)
    accepted_match, proximity_match = info["accepted"], info.get("proximity", 0)
    candidates: list[GraphObservation] = []
    for node in dict.fromkeys(
        [accepted_match, max(raw_likelihoods, key=raw_likelihoods.__getitem__, default=0)]
    ):
        score = likelihoods.get(node, 0.0) / (likelihoods.get(-1) or 1.0)
        hit = node in raw_likelihoods and (has_score_limits or score > 1)
        match, is_accepted = KeyframeId(robot, node), node == accepted_match
        if node > 0 and (hit or is_accepted):
            candidates.append(
                LoopCandidate(query, match, score, hit=hit, system=_RTABMAP, is_accepted=is_accepted)
            )
    if proximity_match > 0 and proximity_match != accepted_match:
        match = KeyframeId(robot, proximity_match)
        candidates.append(LoopCandidate(query, match, passed=True, system=_RTABMAP, is_accepted=True))
    return candidates or [UnmatchedQuery(query)] * (query.number > 0)  # ref_id is 0 if no node was made
