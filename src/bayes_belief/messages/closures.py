"""The decoder of a loop-closure source: from a message or keywords to candidates, checks and odometry."""

import re
from collections.abc import Mapping
from typing import Any

from bayes_belief.edges import normalize_edge_pose, to_covariance
from bayes_belief.geometry.poses import to_pose
from bayes_belief.messages.decoder import DecodeFunction, Decoder, DecoderContext
from bayes_belief.messages.edge_reader import DeliveredEdges, EdgeReader, make_candidate, make_odometry
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.loop_closure import ClosureSourceConfig
from bayes_belief.types import DEFAULT_ROBOT, Content

_CANDIDATE_KEYWORDS = {"query", "match", "score", "passed", "pose", "covariance"}
_ODOMETRY_KEYWORDS = {"keyframe", "pose", "covariance", "previous"}
_ROBOT_NAMESPACE = re.compile(r"(?:^|/)r([0-9]{1,6})/")  # Swarm-SLAM's


class ClosureDecoder(Decoder):
    """Decodes candidates, checks and odometry. A keyframe with no robot belongs to that of the source."""

    config: ClosureSourceConfig

    def __init__(self, config: ClosureSourceConfig, context: DecoderContext) -> None:
        super().__init__(config, context)
        sources = context.config.get_sources(config.belief, ClosureSourceConfig).values()
        has_several_robots = len({_find_robot(source) for source in sources} - {None}) > 1
        robot = _find_robot(config) if has_several_robots else config.robot
        self._robot = DEFAULT_ROBOT if robot is None else str(robot)
        self._delivered_edges = DeliveredEdges()

    def compile(self, schema: MessageSchema) -> DecodeFunction:
        return EdgeReader(self.config, self.context, schema, self._robot, self._delivered_edges).read

    def parse_keywords(self, keywords: Mapping[str, Any]) -> Content:
        if "query" in keywords and "match" in keywords and keywords.keys() <= _CANDIDATE_KEYWORDS:
            candidate = make_candidate(self._robot, **_convert_measurement(keywords))
            return [candidate] if candidate else []
        if "keyframe" in keywords and "pose" in keywords and keywords.keys() <= _ODOMETRY_KEYWORDS:
            return [make_odometry(self._robot, **_convert_measurement(keywords))]
        return super().parse_keywords(keywords)

    def rollback(self) -> None:
        self._delivered_edges.rollback()

    def reset(self) -> None:
        self._delivered_edges.clear()


def _convert_measurement(keywords: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return `keywords` with the pose and the covariance validated, and in the form that the filter takes."""
    pose, covariance = keywords.get("pose"), keywords.get("covariance")
    if pose is None and "keyframe" not in keywords:
        return keywords if covariance is None else {**keywords, "covariance": None}
    covariance = None if covariance is None else to_covariance(covariance)
    return {**keywords, "pose": normalize_edge_pose(to_pose(pose)), "covariance": covariance}


def _find_robot(source: ClosureSourceConfig) -> int | None:
    """Return `source.robot`, or else the number in a namespace such as /r2 of its topic."""
    namespace = _ROBOT_NAMESPACE.search(source.topic or "")
    return int(namespace[1]) if namespace and source.robot is None else source.robot
