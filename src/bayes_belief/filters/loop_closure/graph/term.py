"""Geometry as one evidence term of a loop-closure belief."""

from collections import OrderedDict
from typing import TYPE_CHECKING

from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.geometry.poses import compute_relative_pose
from bayes_belief.types import KeyframeId, Location, LoopCandidate, Odometry

if TYPE_CHECKING:
    from bayes_belief.filters.loop_closure.graph.clusters import ClusterMember
    from bayes_belief.filters.loop_closure.graph.consistency import CycleConsistencyChecker

MAX_PENDING_CLOSURES = 10_000  # closures with a keyframe that has no odometry yet
MAX_ROBOTS = 256
MAX_ODOMETRY_LAG = 10  # keyframes by which odometry may lag behind closures that arrive on another topic


class GeometryTerm:
    """Owns the pose graph, and defers a closure until both of its keyframes have odometry."""

    def __init__(self) -> None:
        self._checker: CycleConsistencyChecker | None = None  # None until the first odometry
        self.robots: dict[str, Odometry] = {}  # the odometry of each robot's newest keyframe
        self.pending_closures: OrderedDict[str, tuple[Closure, LoopCandidate, KeyframeId]] = OrderedDict()
        self._pending_names_by_key: dict[KeyframeId, dict[str, None]] = {}

    def get_closure(self, name: str) -> Closure | None:
        """Return the closure `name` if it is in the graph or pending."""
        if self._checker and (member := self._checker.members.get(name)):
            return member.closure
        return self.pending_closures[name][0] if name in self.pending_closures else None

    def can_evaluate(self, candidate: LoopCandidate) -> bool:
        """Return True if `candidate` has a pose, and its keyframes have odometry or will soon have it."""
        return candidate.pose is not None and all(map(self._expects_odometry, candidate.keyframes))

    def expects_edge(self, candidate: LoopCandidate) -> bool:
        """Return True if the graph of `candidate.system` is an input, so that its edge will arrive too."""
        odometry = self.robots.get(candidate.query.robot)
        return candidate.is_accepted and odometry is not None and odometry.system == candidate.system

    def remove_robot(self, robot: str) -> None:
        self.robots.pop(robot, None)
        if self._checker:
            self._checker.remove_robot(robot)
        for name, (_, candidate, _) in list(self.pending_closures.items()):
            if robot in (candidate.query.robot, candidate.match.robot):
                self._remove_pending_closure(name)

    def add_odometry(self, odometry: Odometry) -> list[Closure]:
        """Add `odometry`, and test the closures that were pending on it. Return those whose term changed."""
        checker = self._checker = self._checker or _create_checker()
        end, pose, start = odometry.keyframe, odometry.pose, odometry.previous
        newest = self.robots.setdefault(end.robot, odometry)
        if len(self.robots) > MAX_ROBOTS:
            del self.robots[next(iter(self.robots))]
        if start is None:
            if end in checker.vertices:
                return []
            reference = newest if newest.previous is None else odometry
            start, pose = reference.keyframe, compute_relative_pose(reference.pose, pose)
        if end.number >= newest.keyframe.number:  # a late keyframe branches off, and the chain continues
            self.robots[end.robot] = odometry
        checker.add_odometry(start, end, pose, odometry.covariance)
        if not self._pending_names_by_key:
            return []
        names = [name for key in (start, end) for name in self._pending_names_by_key.pop(key, ())]
        return [
            closure for name in names for closure in self.update_term(*self.pending_closures.pop(name)[:2])
        ]

    def update_term(self, closure: Closure, candidate: LoopCandidate) -> list[Closure]:
        """Set the term of `closure` from its first pose. Return all closures whose term changed."""
        checker, name = self._checker, closure.name
        if checker and name in checker.members:
            return _set_terms(checker.update_prior(name))
        if not candidate.pose or name in self.pending_closures:
            return []
        start, end = candidate.query, candidate.match
        if checker and start in checker.vertices and end in checker.vertices:
            return _set_terms(checker.add_closure(closure, start, end, candidate.pose, candidate.covariance))
        missing_key = end if checker and start in checker.vertices else start
        self.pending_closures[name] = closure, candidate, missing_key
        self._pending_names_by_key.setdefault(missing_key, {})[name] = None
        if len(self.pending_closures) > MAX_PENDING_CLOSURES:
            self._remove_pending_closure(next(iter(self.pending_closures)))
        return []

    def get_locations(self) -> list[Location]:
        """Return each keyframe's position by odometry alone."""
        return [
            Location(str(keyframe), vertex.get_position(), f"robot {keyframe.robot}")
            for keyframe, vertex in (self._checker.vertices.items() if self._checker else ())
        ]

    def _expects_odometry(self, keyframe: KeyframeId) -> bool:
        """Return True if `keyframe` has odometry, or is at most MAX_ODOMETRY_LAG after the latest one."""
        if not (self._checker and keyframe.robot in self.robots):
            return False
        lag = keyframe.number - self.robots[keyframe.robot].keyframe.number
        return keyframe in self._checker.vertices or 0 < lag <= MAX_ODOMETRY_LAG

    def _remove_pending_closure(self, name: str) -> None:
        missing_key = self.pending_closures.pop(name)[2]
        del self._pending_names_by_key[missing_key][name]
        if not self._pending_names_by_key[missing_key]:
            del self._pending_names_by_key[missing_key]


def _create_checker() -> "CycleConsistencyChecker":
    from bayes_belief.filters.loop_closure.graph.consistency import CycleConsistencyChecker  # loads numpy

    return CycleConsistencyChecker()


def _set_terms(members: list["ClusterMember"]) -> list[Closure]:
    for member in members:
        member.closure.geometry = member.compute_log_odds() - member.prior
    return [member.closure for member in members]
