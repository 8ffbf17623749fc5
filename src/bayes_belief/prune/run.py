"""Judging the closures of a graph file, in the order in which a robot would have made its edges."""

import heapq
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bayes_belief.config.load import load_config, make_config
from bayes_belief.errors import InputError
from bayes_belief.filters.loop_closure.graph.consistency import MAX_KEYFRAMES
from bayes_belief.filters.loop_closure.graph.motion import make_motion
from bayes_belief.geometry.poses import normalize_pose
from bayes_belief.geometry.se3 import compute_logarithm, invert_adjoint
from bayes_belief.keyframes import parse_keyframe
from bayes_belief.kinds.registry import make_belief
from bayes_belief.prune.formats import FileEdge
from bayes_belief.prune.g2o import SHARED_IDS_ADVICE, format_lines, read_g2o
from bayes_belief.prune.topology import Step, find_bridges
from bayes_belief.settings.loop_closure import ClosureSourceConfig
from bayes_belief.types import LoopCandidate, Odometry, Update

DEFAULT_SETTINGS = {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"graph": {"belief": "loop"}}}
MAX_DUPLICATE_DISTANCE = 25.0  # the squared Mahalanobis distance within which two lines for one pair agree
MIN_UNCERTAIN_PROBABILITY = 0.5  # an unconfirmed closure with less is probably false
MIN_DROPPED_FRACTION_TO_WARN = 0.9


class Pruning:
    """One run of a graph file through the loop-closure belief of a configuration, as its first source."""

    def __init__(self, path: Path, config_path: Path | None = None, *, details: bool = False) -> None:
        config = load_config(config_path) if config_path else make_config(DEFAULT_SETTINGS)
        sources = [source for source in config.sources.values() if isinstance(source, ClosureSourceConfig)]
        if not sources:
            raise InputError(f"{config_path} has no loop_closure belief with a source")
        self._source = min(sources, key=lambda source: bool(source.fields.passed))
        self.belief = make_belief(config, self._source.belief)
        self.belief.details = details
        self.path, self.graph = path, read_g2o(path)
        if len(self.graph.keyframes) > MAX_KEYFRAMES:
            raise InputError(
                f"{path} has {len(self.graph.keyframes):,} keyframes; the limit is {MAX_KEYFRAMES:,}"
            )
        self.warnings = self.graph.warnings
        self.kept: list[FileEdge] = []
        self.dropped: list[FileEdge] = []
        self._had_geometry: dict[str, bool] = {}  # on arrival, for closures that were not confirmed then

    def steps(self, *, progress: bool = False) -> Iterator[list[Update]]:
        """Yield the updates of each edge, then fill `kept` and `dropped`. Keyframes are a second apart."""
        graph, belief = self.graph, self.belief
        times = {keyframe: float(rank) for rank, keyframe in enumerate(graph.keyframes)}
        first_edges: dict[Step, FileEdge] = {}  # a pair is judged by its first line
        confirmed: dict[str, bool] = {}  # the belief's own set omits the closures that it has evicted
        edges: Iterable[tuple[int, bool, FileEdge]] = heapq.merge(
            ((edge.newer, False, edge) for edge in graph.odometry),
            ((edge.newer, True, edge) for edge in graph.closures),
        )
        if progress and sys.stderr.isatty():
            from tqdm import tqdm

            edges = tqdm(edges, total=len(graph.odometry) + len(graph.closures), unit=" edges", leave=False)
        for newer, is_closure, edge in edges:
            if is_closure and first_edges.setdefault((newer, edge.older), edge) is not edge:
                continue
            updates = belief.update(
                self._source.name, times[newer], _to_observation(edge, is_closure)
            ).updates
            confirmed.update((update.hypothesis, update.confirmed) for update in updates if update.decision)
            if is_closure and not confirmed.get(name := _format_name(edge)):
                self._had_geometry[name] = "geometry" in belief.get_log_odds_terms(name)
            yield updates
        self._select_edges(first_edges, confirmed)

    def format_summary(self) -> str:
        kept_count, dropped_count = len(self.kept), len(self.dropped)
        return (
            f"Kept {kept_count:,} of {kept_count + dropped_count:,} loop closures between "
            f"{len(self.graph.keyframes):,} keyframes; dropped {dropped_count:,}."
        )

    def _select_edges(self, first_edges: dict[Step, FileEdge], confirmed: dict[str, bool]) -> None:
        """Drop the judged, unconfirmed closures if any is probably false, but keep the graph connected."""
        graph, rejected, contradicted, unjudged_edges = self.graph, [], [], []
        for edge in graph.closures:
            first = first_edges[edge.newer, edge.older]
            is_same_measurement = edge is first or _are_consistent(first, edge)
            if confirmed.get(_format_name(first)) or confirmed.get(f"{first.end}:{first.start}"):
                contradicted += [] if is_same_measurement else [edge]
            elif is_same_measurement and self._is_judged(first):
                rejected.append(edge)
            else:
                unjudged_edges.append(edge)
        probabilities = {edge: self.belief.get_probability(_format_name(edge)) for edge in rejected}
        undecided = []
        if all(probability >= MIN_UNCERTAIN_PROBABILITY for probability in probabilities.values()):
            undecided, rejected = rejected, []  # there is no evidence that the front end makes false closures
        dropped = {*rejected, *contradicted}
        edges = graph.odometry + graph.landmark_edges + graph.closures
        rejected.sort(key=probabilities.__getitem__, reverse=True)
        bridges = find_bridges((edge for edge in edges if edge not in dropped), rejected)
        dropped.difference_update(bridges)
        for edge in graph.closures:
            (self.dropped if edge in dropped else self.kept).append(edge)

        uncertain = [edge for edge in self.dropped if probabilities.get(edge, 0) >= MIN_UNCERTAIN_PROBABILITY]
        for group, text in (
            (contradicted, "dropped, since another line gives the same pair of keyframes a different pose"),
            (unjudged_edges, "kept, since it cannot be tested against the odometry"),
            (undecided, "kept although it is not confirmed, since no closure of the graph is probably false"),
            (bridges, "kept although it may be false, since nothing else connects these parts of the graph"),
            (uncertain, "dropped, although the graph cannot tell whether it is false"),
        ):
            if group:
                self.warnings.append(f"{format_lines(self.path, group)}: {text}")
        self._warn_of_whole_graph()

    def _is_judged(self, edge: FileEdge) -> bool:
        """Return whether `edge` has a geometry term. The belief may have evicted it by now."""
        terms = self.belief.get_log_odds_terms(name := _format_name(edge))
        return "geometry" in terms if terms else self._had_geometry.get(name, True)

    def _warn_of_whole_graph(self) -> None:
        graph, first_steps = self.graph, dict[Step, FileEdge]()
        conflicting = [
            edge
            for edge in graph.odometry
            if (first := first_steps.setdefault((edge.newer, edge.older), edge)) is not edge
            and not _are_consistent(first, edge)
        ]
        if conflicting:
            self.warnings.append(
                f"{format_lines(self.path, conflicting)}: another line gives this step of odometry a "
                f"different pose; {SHARED_IDS_ADVICE}"
            )
        if self.dropped and len(self.dropped) >= MIN_DROPPED_FRACTION_TO_WARN * len(graph.closures):
            self.warnings.append(
                f"{self.path}: nearly every closure was dropped; if that is unexpected, check the "
                "odometry, and that each edge gives the pose of its second id in the frame of its first"
            )


def _format_name(edge: FileEdge) -> str:
    return f"{edge.start}:{edge.end}"


def _to_observation(edge: FileEdge, is_closure: bool) -> LoopCandidate | Odometry:
    start, end, pose = parse_keyframe(edge.start), parse_keyframe(edge.end), normalize_pose(edge.pose)
    if is_closure:
        return LoopCandidate(start, end, pose=pose, covariance=edge.covariance)
    return Odometry(end, pose, edge.covariance, start)


def _are_consistent(first: FileEdge, second: FileEdge) -> bool:
    """Return whether two edges between the same keyframes measure the same pose, within their noise."""
    first_motion, second_motion = (
        make_motion(normalize_pose(edge.pose), edge.covariance) for edge in (first, second)
    )
    if first.start != second.start:
        second_motion = second_motion.invert()
    error = compute_logarithm(invert_adjoint(first_motion.adjoint) @ second_motion.adjoint)
    covariance = (first_motion.covariance + second_motion.covariance).sum(axis=0)
    return bool(error @ np.linalg.solve(covariance, error) < MAX_DUPLICATE_DISTANCE)
