"""The log-odds of loop closures given the odometry and each other, updated incrementally.

No trajectory is optimised. A cluster of closures is tested on one cycle: one of its closures, and the
least uncertain path between that closure's keyframes through the odometry and the other accepted
clusters. The work per closure is bounded, and part of it goes to retesting earlier clusters.
"""

import heapq
from collections import OrderedDict, deque
from itertools import count

from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.filters.loop_closure.graph.clusters import (
    MAX_CLUSTER_SIZE,
    MAX_KEYFRAME_GAP,
    MIN_MEMBERSHIP_LOG_RATIO,
    ClosureCluster,
    ClusterMember,
    find_consistent_clusters,
    run_cycle_test,
)
from bayes_belief.filters.loop_closure.graph.conflicts import resolve_conflict, retest_without_supporters
from bayes_belief.filters.loop_closure.graph.inlier_rate import InlierRateEstimator
from bayes_belief.filters.loop_closure.graph.motion import make_motion
from bayes_belief.filters.loop_closure.graph.network import Edge, EdgeGroup, OdometrySegment, Vertex
from bayes_belief.filters.loop_closure.graph.noise import CycleNoiseModel
from bayes_belief.geometry.poses import Pose
from bayes_belief.keyframes import get_sort_key
from bayes_belief.types import Covariance, KeyframeId

MAX_KEYFRAMES = 100_000
MAX_CLOSURES = 30_000
MAX_OPEN_CLUSTERS = 16  # the most recently extended clusters, which a new closure may join
MAX_REJECTED_CLUSTERS = 32  # the most recently rejected clusters, which may take part in a conflict
RETESTS_PER_CLOSURE = 2
ACCEPTED_RETEST_DELAY, REJECTED_RETEST_DELAY = 2, 16  # closures, for a new cluster that is decided
SEARCH_BUDGET_PER_CLOSURE, MAX_SEARCH_BUDGET = 0.2, 40.0  # in long-range searches
MAX_REPORTED_LOG_ODDS = 10.0  # changes beyond this magnitude are not reported
MIN_REPORTED_CHANGE = 0.05  # log-odds
MAX_ODOMETRY_COST = 1e6  # odometry with this cost is uninformative, and ends its segment


class CycleConsistencyChecker:
    """The keyframes and closures of all robots, and the schedule on which the closures are tested."""

    def __init__(self) -> None:
        self.noise = CycleNoiseModel()
        self._inlier_rate = InlierRateEstimator()
        self.vertices: OrderedDict[KeyframeId, Vertex] = OrderedDict()
        self.members: dict[str, ClusterMember] = {}  # by closure name
        self._clusters: deque[ClosureCluster] = deque()
        self._open_clusters: deque[ClosureCluster] = deque(maxlen=MAX_OPEN_CLUSTERS)
        self._rejected_clusters: dict[ClosureCluster, None] = {}
        self._odometry_edges: deque[Edge] = deque()  # odometry that does not extend a segment
        self._retest_queue: list[tuple[int, int, ClosureCluster]] = []
        self._modified_clusters: dict[ClosureCluster, None] = {}
        self._closure_count = 0  # the time unit of the retest queue
        self._search_budget = MAX_SEARCH_BUDGET
        self._serial_numbers = count()

    def add_odometry(
        self, start: KeyframeId, end: KeyframeId, pose: Pose, covariance: Covariance | None
    ) -> None:
        """Add `pose`, the pose of keyframe `end` in the frame of `start`. A duplicate is ignored."""
        source, target = self.vertices.get(start), self.vertices.get(end)
        if source and target and source.is_connected_to(target):
            return
        if start == end:
            self._start_segment(start)
            return
        motion = make_motion(pose, covariance)
        self.noise.statistics.is_planar &= motion.is_planar
        if not source and (target or get_sort_key(end) < get_sort_key(start)):  # it points backwards
            start, end, source, target, motion = end, start, target, source, motion.invert()
        source = source or self._start_segment(start)
        # A SLAM system may discard its newest keyframe, and continue from the previous one.
        if not target and motion.cost < MAX_ODOMETRY_COST and source.index >= source.segment.last_index - 1:
            self._add_vertex(end, source.create_successor(motion))
            return
        target = target or self._start_segment(end)
        if motion.cost < MAX_ODOMETRY_COST:
            self._odometry_edges.append(Edge.from_motion(source, target, motion))
            self._odometry_edges[-1].attach(EdgeGroup())
            if len(self._odometry_edges) > MAX_CLOSURES:
                self._odometry_edges.popleft().detach()

    def add_closure(
        self, closure: Closure, start: KeyframeId, end: KeyframeId, pose: Pose, covariance: Covariance | None
    ) -> list[ClusterMember]:
        """Test a new closure between `start` and `end`, which must both be in `vertices`.

        Return its member, followed by every other member whose log-odds changed.
        """
        statistics, motion = self.noise.statistics, make_motion(pose, covariance)
        if motion.is_unconstrained():
            return []
        if len(self.members) >= MAX_CLOSURES:
            self._remove_cluster(self._clusters.popleft())
        edge = Edge.from_motion(self.vertices[start], self.vertices[end], motion)
        if edge.start.get_sort_key() < edge.end.get_sort_key():
            edge = edge.reverse
        statistics.is_planar &= motion.is_planar
        statistics.map_variance = max(
            statistics.map_variance,
            edge.start.compute_position_variance(),
            edge.end.compute_position_variance(),
        )
        member = self.members[closure.name] = ClusterMember(closure, edge)
        self._closure_count += 1
        self._search_budget = min(self._search_budget + SEARCH_BUDGET_PER_CLOSURE, MAX_SEARCH_BUDGET)

        self._assign_cluster(member)
        self._test_new_member(member)
        if self.noise.update_scales() and member.cluster.is_undecided():
            self._schedule_retest(member.cluster, 0)  # there may be no later closure to trigger a retest
        self._run_due_retests()
        return self._collect_changed_members(member)

    def update_prior(self, name: str) -> list[ClusterMember]:
        """Reread the non-geometric evidence of closure `name`. Return the same as `add_closure`."""
        member = self.members[name]
        member.read_prior()
        cluster = member.cluster
        cluster.read_priors()
        self._modified_clusters[cluster] = None
        if cluster.passes_test(cluster.test) != cluster.is_accepted:
            self._test_cluster(cluster)
        return self._collect_changed_members(member)

    def remove_robot(self, robot: str) -> None:
        """Remove the keyframes of `robot`, and every closure with an end at one of them."""
        segments = {self.vertices.pop(key).segment for key in list(self.vertices) if key.robot == robot}
        for cluster in self._clusters:
            if not segments.isdisjoint(cluster.members[0].edge.get_segments()):
                self._remove_cluster(cluster)
        self._clusters = deque(cluster for cluster in self._clusters if cluster.members)

    def _start_segment(self, key: KeyframeId) -> Vertex:
        return self._add_vertex(key, Vertex(OdometrySegment(next(self._serial_numbers))))

    def _add_vertex(self, key: KeyframeId, vertex: Vertex) -> Vertex:
        self.vertices[key] = vertex
        if len(self.vertices) > MAX_KEYFRAMES:
            self.vertices.popitem(last=False)
        return vertex

    def _assign_cluster(self, member: ClusterMember) -> None:
        """Add `member` to the open cluster that it is most consistent with, or to a new cluster."""
        matches = list(find_consistent_clusters(member.edge, self._open_clusters, self.noise))
        best_match = max(matches, key=lambda match: match[2], default=None)
        if best_match and best_match[2] > MIN_MEMBERSHIP_LOG_RATIO:
            cluster, cycle, log_ratio = best_match
            cluster.add_member(member, log_ratio)
            self._open_clusters.remove(cluster)
            if cluster.is_accepted:
                self.noise.add_intra_cluster_cycle(cycle, member.edge.length**2)
        else:
            cluster = ClosureCluster(member, self._closure_count)
            self._clusters.append(cluster)
        for sibling, _, _ in matches:
            if sibling is not cluster:
                cluster.siblings.add(sibling)
                sibling.siblings.add(cluster)
        self._open_clusters.append(cluster)
        self._modified_clusters[cluster] = None

    def _test_new_member(self, member: ClusterMember) -> None:
        """Test the cluster of `member` if it is undecided or in a conflict, or if its size has doubled."""
        cluster, index = member.cluster, member.edge.start.index
        needs_test = len(cluster.members).bit_count() == 1 or cluster.is_undecided() or cluster.has_conflict
        if needs_test and self._has_search_budget(cluster):
            self._test_cluster(cluster, member)
            for conflicting_cluster in cluster.conflict_margins:
                self._schedule_retest(conflicting_cluster, 0)
        elif cluster.is_accepted:
            cluster.attach_edges(self.noise)
            if index >= cluster.next_sample_index:  # each stretch of a long cluster is a new drift sample
                cycle = run_cycle_test(member, (cluster,), self.noise).cycle
                self.noise.set_inter_cluster_cycle(member, cycle)
                step_count = cycle.step_count if cycle else MAX_CLUSTER_SIZE
                cluster.next_sample_index = index + max(step_count, MAX_KEYFRAME_GAP)

    def _has_search_budget(self, cluster: ClosureCluster) -> bool:
        is_exempt = not cluster.test.is_long_range or (cluster.is_large() and not cluster.is_rejected())
        return is_exempt or self._search_budget > 0

    def _run_due_retests(self) -> None:
        queue, remaining_count = self._retest_queue, RETESTS_PER_CLOSURE
        while remaining_count and queue and queue[0][0] <= self._closure_count:
            retest_time, _, cluster = heapq.heappop(queue)
            if retest_time == cluster.retest_time:
                cluster.retest_time, remaining_count = -1, remaining_count - 1
                if self._has_search_budget(cluster):
                    self._test_cluster(cluster)
                else:
                    self._schedule_retest(cluster, 1 + (self._closure_count - cluster.creation_time) // 4)

    def _test_cluster(self, cluster: ClosureCluster, new_member: ClusterMember | None = None) -> None:
        """Test `cluster` against the rest of the graph, by the member of its last test and by one other."""
        noise, last_test, was_accepted = self.noise, cluster.test, cluster.is_accepted
        cluster.test_count += 1
        cluster.prior_correction = self._inlier_rate.compute_prior_correction(cluster)
        can_reuse_path = new_member or cluster.is_refuted or cluster.is_rejected()
        repeated_test = last_test.reevaluate(noise) if can_reuse_path else None
        is_still_refuted = cluster.is_refuted and not (new_member or was_accepted)
        if is_still_refuted and repeated_test and not cluster.passes_test(repeated_test):
            cluster.test = repeated_test
            self._apply_decision(cluster)
            return
        cluster.is_refuted = False
        member = new_member or cluster.members[-1 - cluster.test_count * 7919 % len(cluster.members)]
        tests = [run_cycle_test(member, (cluster,), noise)]
        if member is not last_test.member:
            tests.append(repeated_test or run_cycle_test(last_test.member, (cluster,), noise))
        self._search_budget -= sum(test.is_long_range for test in tests)
        cluster.test = max(tests, key=lambda test: test.compute_priority())
        for refuted_cluster in retest_without_supporters(cluster, noise):
            self._apply_decision(refuted_cluster)

        cluster.is_accepted = cluster.passes_test(cluster.test)
        self._modified_clusters.update(dict.fromkeys(cluster.margin_holders))
        cluster.clear_opposing_margins()
        self._rejected_clusters.pop(cluster, None)
        is_decided = cluster.is_accepted or cluster.is_refuted
        participants = [] if is_decided else resolve_conflict(cluster, self._rejected_clusters, noise)
        cluster.has_conflict = bool(participants) and not cluster.is_accepted
        for participant in participants[1:]:
            self._apply_decision(participant)
        if cluster.is_accepted and not was_accepted:  # it is new evidence for the clusters on its path
            for path_cluster in cluster.test.get_path_clusters():
                if not path_cluster.is_certain():
                    self._schedule_retest(path_cluster, 0)
        self._apply_decision(cluster)

    def _apply_decision(self, cluster: ClosureCluster) -> None:
        """Propagate `cluster.is_accepted`, and schedule a retest: later for an older or decided cluster."""
        self._modified_clusters[cluster] = None
        self._inlier_rate.update_sample(cluster)
        self.noise.set_inter_cluster_cycle(cluster, cluster.test.cycle if cluster.is_accepted else None)
        if cluster.is_accepted:
            cluster.attach_edges(self.noise)
            cluster.record_consistent_clusters()
            self._rejected_clusters.pop(cluster, None)
        else:
            self._apply_rejection(cluster)
        age = self._closure_count - cluster.creation_time
        is_unstable = cluster.is_undecided() or cluster.passes_test(cluster.test) != cluster.is_accepted
        is_unstable |= cluster.depends_on_supporters or cluster.has_conflict
        min_delay = ACCEPTED_RETEST_DELAY if cluster.is_accepted else REJECTED_RETEST_DELAY
        self._schedule_retest(cluster, 1 + age // 4 if is_unstable else min_delay + 3 * age)

    def _apply_rejection(self, cluster: ClosureCluster) -> None:
        """Schedule retests of the clusters whose results depend on `cluster`, and list it as rejected."""
        cluster.conflict_margins.clear()
        for consistent_cluster in cluster.consistent_clusters:
            self._schedule_retest(consistent_cluster, 0)
        cluster.consistent_clusters = ()
        if cluster.attached_edges:
            for rejected_cluster in self._rejected_clusters:
                if any(edge.group is cluster for edge in rejected_cluster.test.path):
                    self._schedule_retest(rejected_cluster, 0)
        self._rejected_clusters[cluster] = None
        if len(self._rejected_clusters) > MAX_REJECTED_CLUSTERS:
            del self._rejected_clusters[next(iter(self._rejected_clusters))]

    def _schedule_retest(self, cluster: ClosureCluster, delay: int) -> None:
        """Retest `cluster` after at most `delay` more closures."""
        retest_time = self._closure_count + min(delay, MAX_CLOSURES // 4)  # the queue retains removed ones
        if cluster.members and not 0 <= cluster.retest_time <= retest_time:
            cluster.retest_time = retest_time
            heapq.heappush(self._retest_queue, (retest_time, next(self._serial_numbers), cluster))

    def _collect_changed_members(self, first_member: ClusterMember) -> list[ClusterMember]:
        changed_members = [first_member]
        for cluster in self._modified_clusters:
            if not cluster.members:
                continue
            log_odds = min(max(cluster.compute_log_odds(), -MAX_REPORTED_LOG_ODDS), MAX_REPORTED_LOG_ODDS)
            if abs(log_odds - cluster.reported_log_odds) > MIN_REPORTED_CHANGE:
                cluster.reported_log_odds = log_odds
                changed_members += (member for member in cluster.members if member is not first_member)
        self._modified_clusters.clear()
        return changed_members

    def _remove_cluster(self, cluster: ClosureCluster) -> None:
        for member in cluster.members:
            del self.members[member.closure.name]
        self._inlier_rate.remove_sample(cluster)
        cluster.clear_references()
        self._rejected_clusters.pop(cluster, None)
        if cluster in self._open_clusters:
            self._open_clusters.remove(cluster)
