"""How `init` recognises the topics of a SLAM system."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from bayes_belief.config_generator.advisor import FieldSampler, KindAdvisor, match_fields_by_name
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.messages.slam_presets import SLAM_PRESETS
from bayes_belief.types import InputEvent, LoopCandidate

CONSERVATIVE_STEADY_RATIO = 1.01  # at which a run alone needs some 370 steady steps to be confirmed
_FIELD_NAME_PATTERNS = {
    "query": r"(query|current)(_\w+)?",
    "match": r"(match(ed)?|candidate|loop)(_(id|index|idx|key|keyframe))?",
    "passed": r"success|passed|verified|accepted",
    "score": r"score|distance|similarity|inliers",
}


class ClosureAdvisor(KindAdvisor):
    types = SLAM_PRESETS

    def guess_fields(self, topic: str, schema: MessageSchema, sample: FieldSampler) -> dict[str, str]:
        if re.fullmatch(r"std_msgs/msg/(Float|U?Int)(32|64)MultiArray", schema.name):
            rows = [list(row) for row in sample("data[]")]
            return _guess_array_fields(topic, rows, ("data[0]", "data[1]", "data[2]"))
        if schema.name == "geometry_msgs/msg/PointStamped":
            points = sample("point")
            column_count = 3 if any(z for _, _, z in points) else 2
            rows = [list(point[:column_count]) for point in points]
            return _guess_array_fields(topic, rows, ("point.x", "point.y", "point.z"))
        if schema.name == "geometry_msgs/msg/TransformStamped":  # an edge, if its frame ids are numbers
            fields = {"query": "header.frame_id", "match": "child_frame_id", "pose": "transform"}
            names = [*sample(fields["query"]), *sample(fields["match"])]
            return fields if names and all(map(str.isdecimal, names)) else {}
        for paths in match_fields_by_name(schema, _FIELD_NAME_PATTERNS):
            if {"query", "match"} <= paths.keys():
                return {
                    role: path for role, path in paths.items() if role != "score" or "passed" not in paths
                }
        return {}

    def get_belief_group(self, topic: str, type: str) -> tuple[str, str]:
        """Swarm-SLAM and Kimera number their robots. Any other system is one robot's, in one namespace."""
        package = type.partition("/")[0]
        if package == "pose_graph_tools_msgs" and "distributed" in topic:
            return (
                "submap_loop",
                "kimera_distributed",
            )  # its ids are submaps, where Kimera-VIO's are keyframes
        has_robot_ids = package in ("cslam_common_interfaces", "pose_graph_tools_msgs")
        return "loop", package if has_robot_ids else f"{topic.rpartition('/')[0]} {package}"

    def get_skip_reason(self, topic: str, type: str, types: Mapping[str, str]) -> str:
        incremental_topic = f"{topic}_incremental"
        return f"{incremental_topic} has the same edges" if types.get(incremental_topic) == type else ""

    def should_fit(self, events: Sequence[InputEvent]) -> bool:
        """Geometry learns its own noise, and is more accurate than labels inferred from scores."""
        return not any(
            isinstance(event.observation, LoopCandidate) and event.observation.pose for event in events
        )

    def get_conservative_settings(self, source: Any, *, warned: bool) -> tuple[dict[str, Any], str]:
        """A recogniser may send its best match whatever its score, and false matches form steady runs too."""
        if source.fields.passed or not (warned or source.fields.score):
            return {}, ""
        settings: dict[str, Any] = {"run.steady_ratio": CONSERVATIVE_STEADY_RATIO}
        if source.fields.score:
            settings |= {"score_model.scores": [0.0], "score_model.log_ratios": [0.0]}
        remedy = "run calibrate with --truth, or on a bag with clear loops" if source.fields.score else ""
        return settings, (
            f"so the settings of {source.name} are cautious, and confirm next to nothing without a check; "
            + (remedy or "give it a score in `fields`, or add a check")
        )


def _guess_array_fields(topic: str, rows: list[list[float]], paths: Sequence[str]) -> dict[str, str]:
    """Recognise lists of query, match and perhaps a score or a verdict, as docs/detectors.md has them."""
    column_count = len(rows[0]) if rows else 0
    if column_count not in (2, 3) or any(
        len(row) != column_count or row[0] % 1 or row[1] % 1 for row in rows
    ):
        return {}
    is_ordered = all(row[0] <= next_row[0] for row, next_row in pairwise(rows)) and all(
        row[1] < row[0] for row in rows
    )
    resembles_closures = column_count == 3 and is_ordered and len({row[0] for row in rows}) >= 10
    if not (resembles_closures or re.search("loop|closure|candidate|place", topic, re.IGNORECASE)):
        return {}
    has_verdicts = {row[-1] for row in rows} <= {0, 1} and "candidate" not in topic.rpartition("/")[2]
    roles = ("query", "match", "passed" if has_verdicts else "score")
    return dict(zip(roles[:column_count], paths, strict=False))
