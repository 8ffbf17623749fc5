"""Reading the candidates, checks and odometry in the messages of one schema."""

import math
from collections.abc import Collection, Hashable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from bayes_belief.edges import invert_information, normalize_edge_pose, sort_chronologically, to_covariance
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.geometry.poses import Pose
from bayes_belief.keyframes import are_consecutive, parse_keyframe
from bayes_belief.messages.decoder import DecoderContext
from bayes_belief.messages.field_reader import compile_reader
from bayes_belief.messages.roles import find_roles, make_missing_role_error, zip_nested
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.messages.slam_presets import SLAM_PRESETS, read_kimera_edge, read_link, read_rtabmap_info
from bayes_belief.settings.loop_closure import ClosureSourceConfig
from bayes_belief.types import (
    Covariance,
    GraphObservation,
    LargeGraph,
    LoopCandidate,
    Odometry,
    Stamp,
    UnmatchedQuery,
)

BATCH_SIZE = 200  # edges that are converted at once; a graph with more is converted as it is consumed
_MATRIX_ROLES = ("covariance", "information")
_CANDIDATE_ROLES = ("stamp", "query", "match", "score", "passed")


def make_candidate(
    robot: str, query: object, match: object, score: float | None = None, passed: float | None = None,
    pose: Pose | None = None, covariance: Covariance | None = None, system: str = "",
) -> GraphObservation | None:  # fmt: skip
    """Validate the values of a candidate. A pose alone between consecutive keyframes is odometry.

    Recognisers send "no match" as a negative match, or as the query itself. A negative query gives None.
    """
    query_id, match_id = parse_keyframe(query, robot), parse_keyframe(match, robot)
    verdict = None if passed is None else bool(passed)
    if query_id.number < 0:
        return None
    if match_id.number < 0 or match_id == query_id:
        return UnmatchedQuery(query_id, verdict)
    if (score and not math.isfinite(score)) or (passed and not math.isfinite(passed)):
        raise InvalidMessageError("a score or a verdict is NaN or infinite")
    if pose and score is None and verdict is None and are_consecutive(query_id, match_id):
        return Odometry(match_id, pose, covariance, query_id, system)
    return LoopCandidate(query_id, match_id, score, verdict, True, pose, covariance, system)


def make_odometry(
    robot: str, keyframe: object, pose: Pose, covariance: Covariance | None = None, previous: object = None,
    system: str = "", is_only_successor: bool = False,
) -> Odometry:  # fmt: skip
    """Validate the ids of one step of odometry."""
    previous_id = None if previous is None else parse_keyframe(previous, robot)
    return Odometry(parse_keyframe(keyframe, robot), pose, covariance, previous_id, system, is_only_successor)


class DeliveredEdges:
    """The edges of a source's last accepted message, since some systems send their whole graph each time."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._edges: Collection[Hashable] = ()
        self._edges_before: Collection[Hashable] = ()

    def replace(self, edges: Collection[Hashable]) -> Collection[Hashable]:
        """Record the `edges` of a new message, and return those that it need not deliver again."""
        self._edges_before, self._edges = self._edges, edges
        # A graph that has shrunk may be that of a new session, which needs its identical edges too.
        return self._edges_before if 2 * len(edges) >= len(self._edges_before) else ()

    def rollback(self) -> None:
        self._edges = self._edges_before


class EdgeReader:
    """Reads the stamp and the observations of a message. The constructor raises InputError."""

    def __init__(
        self, source: ClosureSourceConfig, context: DecoderContext, schema: MessageSchema, robot: str,
        delivered_edges: DeliveredEdges,
    ) -> None:  # fmt: skip
        paths, preset = find_roles(source, schema, SLAM_PRESETS, "match")
        required_roles = ("keyframe", "pose") if "keyframe" in paths else ("query", "match")
        for role in ("query", "raw_keys") if preset.style == "rtabmap" else required_roles:
            if role not in paths:
                raise make_missing_role_error(source, schema, role)
        for role in paths.keys() & _MATRIX_ROLES:
            if not (paths[role].depth and paths[role].type.startswith("float")):
                raise InputError(f"{source.key}.fields.{role}: '{paths[role].text}' is not a list of floats")
        self._read_fields = compile_reader(schema, list(paths.values()))
        self._roles, self._style, self._log, self._robot = list(paths), preset.style, context.log, robot
        self._has_score_limits = context.config.calibrating or source.uses_score
        #: How many lists deep the value of each role is, for one edge.
        self._depths = {
            role: path.depth - (role in _MATRIX_ROLES) for role, path in paths.items() if role != "stamp"
        }
        self._is_list = any(self._depths.values()) and preset.style != "rtabmap"
        self._read_candidate = None  # for the usual message, which holds one candidate with no pose
        if not self._is_list and paths.keys() <= {*_CANDIDATE_ROLES}:
            self._read_candidate = compile_reader(schema, [paths.get(role) for role in _CANDIDATE_ROLES])
        if self._is_list and source.forward:
            raise InputError(
                f"{source.key}.forward: a {schema.name} holds several closures, so unconfirmed ones "
                "would be forwarded too; use ~/decisions instead"
            )
        self._delivered_edges = delivered_edges
        self._is_graph = "pose" in paths and all(
            role in paths and "int" in paths[role].type for role in ("query", "match")
        )

    def read(self, data: bytes) -> tuple[Stamp, list[GraphObservation] | LargeGraph]:
        if self._read_candidate:
            stamp, query, match, score, passed = self._read_candidate(data)
            candidate = make_candidate(self._robot, query, match, score, passed)
            return stamp, [candidate] if candidate else []
        fields = dict(zip(self._roles, self._read_fields(data), strict=True))
        stamp = fields.get("stamp")
        if self._style == "rtabmap":
            return stamp, read_rtabmap_info(fields, self._robot, self._has_score_limits)
        if not self._is_list:
            return stamp, self._convert_edges([fields])
        edges = self._split_edges(fields)
        if len(edges) > BATCH_SIZE and self._is_graph:
            return stamp, LargeGraph(self._convert_in_batches(edges))
        return stamp, self._convert_edges(edges)

    def _convert_edges(self, edges: list[dict[str, Any]]) -> list[GraphObservation]:
        if edges and "information" in self._depths:
            covariances = invert_information([edge["information"] for edge in edges])
            for edge, covariance in zip(edges, covariances, strict=True):
                edge["covariance"] = covariance
        return sort_chronologically([*filter(None, map(self._convert_edge, edges))])

    def _convert_in_batches(self, edges: list[dict[str, Any]]) -> Iterator[GraphObservation]:
        """Yield the observations of `edges`. The edges of one newer keyframe stay in one batch."""

        def get_newer_id(edge: dict[str, Any]) -> int:
            return int(max(edge["query"], edge["match"]))

        batch: list[dict[str, Any]] = []
        for _, group in groupby(sorted(edges, key=get_newer_id), get_newer_id):
            batch += group
            if len(batch) >= BATCH_SIZE:
                yield from self._convert_edges(batch)
                batch = []
        yield from self._convert_edges(batch)

    def _split_edges(self, fields: dict[str, Any]) -> list[dict[str, Any]]:
        """Return the fields of each edge in a list, without the pose edges of the last message."""
        depths = self._depths
        deepest_role = max(depths, key=depths.__getitem__)
        columns = [(fields[role], depth) for role, depth in depths.items()]
        rows = zip_nested(fields[deepest_role], depths[deepest_role], columns)
        if "pose" in depths:
            get_key = itemgetter(
                *(index for index, role in enumerate(depths, 1) if role not in _MATRIX_ROLES)
            )
            rows_by_key = {get_key(row): row for row in rows}
            delivered = self._delivered_edges.replace(set(rows_by_key))
            rows = [row for key, row in rows_by_key.items() if key not in delivered]
        return [dict(zip(depths, row[1:], strict=True)) for row in rows]

    def _convert_edge(self, edge: dict[str, Any]) -> GraphObservation | None:
        """Return the observation of one edge, if any. An invalid pose does not invalidate the message."""
        if edge.get("query_robot") or edge.get("match_robot"):
            edge |= {end: f"{edge.get(f'{end}_robot', 0)}/{edge[end]}" for end in ("query", "match")}
        if self._style.startswith("kimera"):
            edge = read_kimera_edge(edge, has_odometry=self._style == "kimera")
        elif "link_type" in edge:
            edge = read_link(edge)
        elif not edge.get("passed", True):
            edge.pop("pose", None)  # the pose of a failed registration is meaningless
        if not edge:
            return None
        pose = self._validate_pose(edge) if "pose" in edge else None
        covariance = edge.get("covariance") if pose else None
        if covariance is not None:
            covariance = tuple(covariance) if len(covariance) == 36 else to_covariance(covariance)
        robot, system = self._robot, edge.get("system", "")
        if "keyframe" not in edge:
            score, passed = edge.get("score"), edge.get("passed")
            return make_candidate(
                robot, edge["query"], edge["match"], score, passed, pose, covariance, system
            )
        if not pose:
            return None
        previous, is_only_successor = edge.get("previous"), edge.get("is_only_successor", False)
        return make_odometry(robot, edge["keyframe"], pose, covariance, previous, system, is_only_successor)

    def _validate_pose(self, edge: dict[str, Any]) -> Pose | None:
        try:
            return normalize_edge_pose(edge["pose"])
        except InvalidMessageError as error:
            if any(edge["pose"]) or "keyframe" in edge:  # a closure with no pose has all zeros there
                self._log.warn_once("pose", f"{error}, so that edge is left out of the pose graph")
            return None
