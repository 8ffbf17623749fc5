"""Clusters of mutually consistent closures. A cluster is one hypothesis: true, or rigidly displaced."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.filters.loop_closure.graph.cycles import Cycle, compose_cycle
from bayes_belief.filters.loop_closure.graph.network import Edge, EdgeGroup
from bayes_belief.filters.loop_closure.graph.noise import CycleNoiseModel
from bayes_belief.filters.loop_closure.graph.search import find_paths

MAX_KEYFRAME_GAP = 20  # between consecutive closures of a cluster, at either end
MIN_LARGE_CLUSTER_SIZE, MAX_CLUSTER_SIZE = 3, 1000  # closures
COMPARED_MEMBER_COUNT = 8  # the latest members of a cluster, with which a new closure may be compared
MIN_MEMBERSHIP_LOG_RATIO = 4.0  # a closure with less starts a new cluster
# Log-odds. Perceptual aliasing gives consistent sequences too, so a sequence alone must not confirm.
MAX_SEQUENCE_PRIOR = 2.0
# Log-odds of a cluster that is the only connection between two segments: per additional closure, and in all.
BRIDGE_LOG_ODDS_PER_CLOSURE, MAX_BRIDGE_LOG_ODDS = 1.3, 5.0
REJECTED_LOG_ODDS, CERTAIN_LOG_ODDS = -3.0, 5.0  # a cluster outside this interval is rarely retested
MIN_SEARCH_LOG_RATIO, MAX_SEARCH_LOG_RATIO = -7.0, 6.0  # a search stops at a result outside this interval
LONG_RANGE_PENALTY = 2.3  # log-odds; a well-connected graph has few long loops to close
EDGE_SPACING = 2.0  # the odometry cost between a cluster's attached edges, as a multiple of their cost


class ClusterMember:
    """A closure in the graph, with its log-odds from the non-geometric evidence."""

    __slots__ = ("closure", "cluster", "edge", "independent_prior", "membership_log_ratio", "prior")

    cluster: "ClosureCluster"

    def __init__(self, closure: Closure, edge: Edge) -> None:
        self.closure, self.edge = closure, edge
        self.membership_log_ratio = math.inf  # of the cycle through an adjacent member of its cluster
        self.read_prior()

    def read_prior(self) -> None:
        """Set `prior`, and `independent_prior`, which excludes the support from earlier candidates."""
        closure = self.closure
        self.prior = closure.compute_log_odds() - closure.geometry
        self.independent_prior = self.prior - max(closure.compute_run_term(), 0.0)

    def compute_log_odds(self) -> float:
        """Return the log-odds that the cluster is true and that this closure belongs to it."""
        return min(self.cluster.compute_log_odds(), self.prior + self.membership_log_ratio)


class CycleTest(NamedTuple):
    """The result of testing one closure against a path through the rest of the graph."""

    member: ClusterMember
    path: list[Edge]
    cycle: Cycle | None  # None if there is no path, as for the first closure between two robots
    log_ratio: float = 0.0
    log_resolution: float = 0.0
    is_long_range: bool = False  # both ends have many edges around them, but no short path connects them

    def compute_priority(self) -> float:
        """Rank a cluster's tests by resolution, and similar ones by result: one member may be imprecise."""
        return self.log_resolution + self.log_ratio / 3

    def reevaluate(self, noise: CycleNoiseModel) -> "CycleTest | None":
        """Evaluate the same cycle with the current `noise`. Return None if its path is no longer accepted."""
        if self.cycle and all(edge.group.is_accepted for edge in self.path):
            test = evaluate_path(self.member, self.path, self.cycle, noise)
            return test._replace(is_long_range=self.is_long_range)
        return None

    def get_path_clusters(self) -> list["ClosureCluster"]:
        return [edge.group for edge in self.path if isinstance(edge.group, ClosureCluster)]


def run_cycle_test(
    member: ClusterMember, excluded_groups: Iterable[EdgeGroup], noise: CycleNoiseModel
) -> CycleTest:
    """Test `member` against the odometry and the accepted clusters that are not in `excluded_groups`."""
    edge, test = member.edge, CycleTest(member, [], None)
    excluded_groups = {*excluded_groups, *member.cluster.get_smaller_siblings()}
    for path, is_long_range in find_paths(edge.end, edge.start, excluded_groups, noise.closure_cost_weight):
        if path != test.path or not test.cycle:
            test = evaluate_path(member, path, compose_cycle([edge, *path]), noise)
        test = test._replace(is_long_range=is_long_range)
        if not MIN_SEARCH_LOG_RATIO < test.log_ratio < MAX_SEARCH_LOG_RATIO:
            break
    return test


def evaluate_path(member: ClusterMember, path: list[Edge], cycle: Cycle, noise: CycleNoiseModel) -> CycleTest:
    """Return the test of `member` on `cycle`, which consists of its edge and `path`."""
    clusters = [member.cluster, *(edge.group for edge in path if isinstance(edge.group, ClosureCluster))]
    likelihood = noise.evaluate_cycle(cycle, min(len(cluster.members) for cluster in clusters))
    return CycleTest(member, path, cycle, likelihood.log_ratio, likelihood.log_resolution)


class ClosureCluster(EdgeGroup):
    """Closures between nearby keyframes whose relative poses are consistent. Times count closures."""

    def __init__(self, first_member: ClusterMember, creation_time: int) -> None:
        first_member.cluster = self
        self.members, self.creation_time = [first_member], creation_time
        self.independent_prior, self.prior = first_member.independent_prior, first_member.prior
        self.prior_correction = 0.0  # from the inlier rate at the last test
        self.is_accepted = False
        self.test = CycleTest(first_member, [], None)
        self.test_count = 0
        self.retest_time = -1  # -1 if no retest is scheduled
        self.conflict_margins: dict[ClosureCluster, float] = {}  # log-odds by which it won each conflict
        self.margin_holders: list[ClosureCluster] = []  # the clusters that have a margin against this one
        self.has_conflict = False  # it would pass without the accepted clusters that contradict it
        self.depends_on_supporters = False  # it is uncertain without the small clusters on its path
        self.is_refuted = False  # it passes through its supporters, but more closures contradict them all
        self.consistent_clusters: tuple[ClosureCluster, ...] = ()  # the latest on a passed cycle with it
        self.siblings: set[ClosureCluster] = set()  # the adjacent clusters that are consistent with it
        self.next_sample_index = first_member.edge.start.index + MAX_KEYFRAME_GAP  # for the noise model
        self.reported_log_odds = math.inf
        self.attached_edges: list[Edge] = []
        self._processed_member_count = 0  # by `attach_edges`

    def add_member(self, member: ClusterMember, log_ratio: float) -> None:
        member.cluster, member.membership_log_ratio = self, log_ratio
        if len(self.members) == 1:
            self.members[0].membership_log_ratio = log_ratio
        self.members.append(member)
        self.independent_prior = max(self.independent_prior, member.independent_prior)
        self.prior = max(self.prior, member.prior)

    def read_priors(self) -> None:
        """Set `independent_prior` and `prior` to the maxima over the members."""
        self.independent_prior = max(member.independent_prior for member in self.members)
        self.prior = max(member.prior for member in self.members)

    def get_smaller_siblings(self) -> list["ClosureCluster"]:
        """Return the siblings that may not support this cluster. Of two equal ones, the newer is smaller.

        Noise can split one sequence of closures into siblings, which would pass through each other even if
        all were false. So the largest must pass without the others.
        """
        rank = len(self.members), -self.creation_time
        return [other for other in self.siblings if (len(other.members), -other.creation_time) < rank]

    def compute_prior_log_odds(self) -> float:
        """Return the log-odds without geometry. The rate of false clusters is inverse to their size."""
        return max(self.independent_prior + math.log(len(self.members)), min(self.prior, MAX_SEQUENCE_PRIOR))

    def score_test(self, test: CycleTest) -> float:
        """Return the cluster's log-odds given `test`."""
        if not test.cycle:  # the only evidence is the members' mutual consistency
            support = min(BRIDGE_LOG_ODDS_PER_CLOSURE * (len(self.members) - 1), MAX_BRIDGE_LOG_ODDS)
            return max(self.independent_prior + support, self.prior)
        prior = self.compute_prior_log_odds() + self.prior_correction
        return prior + test.log_ratio - LONG_RANGE_PENALTY * test.is_long_range

    def passes_test(self, test: CycleTest) -> bool:
        """Return True if paths may use this cluster given `test`. The first between two segments passes."""
        return self.score_test(test) > 0 or not test.cycle

    def compute_log_odds(self) -> float:
        """Return the log-odds given the last test, limited by the margins of the conflicts that it won."""
        log_odds = self.score_test(self.test)
        return min(log_odds, *self.conflict_margins.values()) if self.conflict_margins else log_odds

    def is_large(self) -> bool:
        return len(self.members) >= MIN_LARGE_CLUSTER_SIZE

    def is_sequence(self) -> bool:
        """Return True if its closures continue a long sequence of candidates."""
        return self.prior - self.independent_prior > MAX_SEQUENCE_PRIOR

    def is_undecided(self) -> bool:
        return REJECTED_LOG_ODDS < self.compute_log_odds() < CERTAIN_LOG_ODDS

    def is_rejected(self) -> bool:
        return self.compute_log_odds() <= REJECTED_LOG_ODDS

    def is_certain(self) -> bool:
        return self.compute_log_odds() >= CERTAIN_LOG_ODDS

    def attach_edges(self, noise: CycleNoiseModel) -> None:
        """Attach the new members' edges, except those that the previous edge and odometry can replace."""
        spacing = EDGE_SPACING * min(noise.closure_cost_weight, 1)
        for member in self.members[self._processed_member_count :]:
            edge, previous = member.edge, self.attached_edges[-1] if self.attached_edges else None
            if not previous or _compute_odometry_cost(edge, previous) > spacing * (edge.cost + previous.cost):
                edge.attach(self)
                self.attached_edges.append(edge)
        self._processed_member_count = len(self.members)

    def record_consistent_clusters(self) -> None:
        """Add the clusters on the last test's path to `consistent_clusters`, and this cluster to theirs."""
        for path_cluster in self.test.get_path_clusters():
            for first, second in ((self, path_cluster), (path_cluster, self)):
                if second not in first.consistent_clusters:
                    first.consistent_clusters = (*first.consistent_clusters[-3:], second)

    def clear_opposing_margins(self) -> None:
        for cluster in self.margin_holders:
            cluster.conflict_margins.pop(self, None)
        self.margin_holders.clear()

    def clear_references(self) -> None:
        """Detach the edges, and drop all references to members and other clusters."""
        for edge in self.attached_edges:
            edge.detach()
        self.clear_opposing_margins()
        for sibling in self.siblings:
            sibling.siblings.remove(self)
        self.siblings.clear()
        self.conflict_margins.clear()
        self.members.clear()
        self.consistent_clusters = ()
        self.attached_edges.clear()
        self.is_accepted, self.retest_time, self.test = False, -1, self.test._replace(path=[])


def find_consistent_clusters(
    edge: Edge, clusters: Iterable[ClosureCluster], noise: CycleNoiseModel
) -> Iterator[tuple[ClosureCluster, Cycle, float]]:
    """Yield each of `clusters` that is adjacent and consistent with `edge`, their cycle and its log ratio."""
    for cluster in clusters:
        last_edge = cluster.members[-1].edge
        if not (
            abs(last_edge.end.index - edge.end.index) <= MAX_KEYFRAME_GAP
            and abs(last_edge.start.index - edge.start.index) <= MAX_KEYFRAME_GAP
            and last_edge.get_segments() == edge.get_segments()
            and len(cluster.members) < MAX_CLUSTER_SIZE
        ):
            continue
        nearest_edges = sorted(
            (member.edge for member in cluster.members[-COMPARED_MEMBER_COUNT:]),
            key=lambda other: noise.closure_cost_weight * other.cost + _compute_odometry_cost(edge, other),
        )
        best_cycle, best_log_ratio = None, 0.0
        for nearest_edge in nearest_edges[:2]:  # the second, in case the first is imprecise
            cycle = compose_cycle([edge, nearest_edge.reverse])
            if (log_ratio := noise.evaluate_cycle(cycle).log_ratio) > best_log_ratio:
                best_cycle, best_log_ratio = cycle, log_ratio
            if log_ratio > MIN_MEMBERSHIP_LOG_RATIO:
                break
        if best_cycle:
            yield cluster, best_cycle, best_log_ratio


def _compute_odometry_cost(first: Edge, second: Edge) -> float:
    """Return the cost of the odometry between the two edges' starts, plus that between their ends."""
    return abs(first.start.cost - second.start.cost) + abs(first.end.cost - second.end.cost)
