"""Conflict resolution between a rejected cluster and the accepted clusters that contradict it.

A test against the accepted clusters alone never recovers from a false closure that arrived first. Both
sets are therefore removed from the graph and reinserted in both orders, and the more probable result stays.
"""

from collections.abc import Container, Iterable

from bayes_belief.filters.loop_closure.graph.clusters import (
    CERTAIN_LOG_ODDS,
    ClosureCluster,
    CycleTest,
    evaluate_path,
    run_cycle_test,
)
from bayes_belief.filters.loop_closure.graph.cycles import compose_cycle
from bayes_belief.filters.loop_closure.graph.noise import CycleNoiseModel

MAX_CONFLICTING_CLUSTERS = 5
MAX_SUPPORTING_CLUSTERS = 6
DECISIVE_SIZE_RATIO = 2  # a set with more than this many times the closures of the other is not challenged
MAX_EXCLUDED_CLOSURES = 6  # in total, in the clusters that `retest_without_supporters` excludes
LOG_ODDS_PER_CLOSURE = 2.0  # added to the score of a set of clusters
MAX_CLUSTER_LOG_ODDS = 6.0  # in that score: the noise model is fitted to the accepted set, and favours it


def resolve_conflict(
    cluster: ClosureCluster, rejected_clusters: Iterable[ClosureCluster], noise: CycleNoiseModel
) -> list[ClosureCluster]:
    """Decide between `cluster` and the accepted clusters without which it would pass its test.

    Return all clusters that took part, `cluster` first, or an empty list if there is no such conflict.
    """
    conflicting_clusters: list[ClosureCluster] = []
    test = cluster.test
    while not cluster.passes_test(test):
        path_clusters = test.get_path_clusters()
        if test.is_long_range or not path_clusters or len(conflicting_clusters) == MAX_CONFLICTING_CLUSTERS:
            return []
        conflicting_clusters.append(min(path_clusters, key=ClosureCluster.compute_log_odds))
        supporting_clusters = [
            rejected_cluster
            for rejected_cluster in rejected_clusters
            if any(edge.group in conflicting_clusters for edge in rejected_cluster.test.path)
        ]
        candidates = [cluster, *supporting_clusters[-MAX_SUPPORTING_CLUSTERS:]]
        if _count_closures(conflicting_clusters) > DECISIVE_SIZE_RATIO * _count_closures(candidates):
            return []
        test = run_cycle_test(test.member, [cluster, *conflicting_clusters], noise)

    participants = candidates + conflicting_clusters
    old_score, old_clusters = _reinsert_clusters(conflicting_clusters + candidates, noise)
    new_score, new_clusters = _reinsert_clusters(participants, noise, conflicting_clusters)
    accepted_clusters = new_clusters if new_score > old_score else old_clusters
    for participant in participants:
        participant.is_accepted = participant in accepted_clusters
        if participant.is_accepted and (participant in old_clusters) != (participant in new_clusters):
            participant.conflict_margins[cluster] = abs(new_score - old_score)
            cluster.margin_holders.append(participant)
    for participant in participants:
        if participant.is_accepted != (participant in conflicting_clusters):
            participant.test = run_cycle_test(participant.test.member, [participant], noise)
    return participants


def retest_without_supporters(cluster: ClosureCluster, noise: CycleNoiseModel) -> list[ClosureCluster]:
    """If `cluster` passed, retest it without the small clusters on its path. Return the refuted clusters.

    Small clusters that pass only through each other are one hypothesis, which the graph may contradict.
    """
    test, clique = cluster.test, [cluster]
    cluster.depends_on_supporters = False
    while cluster.passes_test(test):
        small_clusters = [
            path_cluster
            for path_cluster in dict.fromkeys(test.get_path_clusters())
            if len(path_cluster.members) <= MAX_EXCLUDED_CLOSURES
        ]
        clique += small_clusters
        if not small_clusters or _count_closures(clique[1:]) > MAX_EXCLUDED_CLOSURES:
            break
        test = run_cycle_test(test.member, clique, noise)
        if test.is_long_range or not test.cycle:
            break
        if not cluster.passes_test(test):
            opposing_clusters = {
                opposing_cluster
                for path_cluster in test.get_path_clusters()
                for opposing_cluster in (path_cluster, *path_cluster.consistent_clusters)
                if opposing_cluster.is_accepted
            }
            opposing_count = _count_closures(opposing_clusters.difference(clique))
            if not opposing_clusters or opposing_count > _count_closures(clique):
                return [candidate for candidate in clique if _refute_cluster(candidate, test, noise)]
        cluster.depends_on_supporters = cluster.score_test(test) < CERTAIN_LOG_ODDS
        is_improved = cluster.score_test(cluster.test) < min(cluster.score_test(test), CERTAIN_LOG_ODDS)
        if is_improved and len(cluster.members) > DECISIVE_SIZE_RATIO * _count_closures(clique[1:]):
            cluster.test = test  # the first test's error is attributed to the small clusters
    return []


def _refute_cluster(cluster: ClosureCluster, failed_test: CycleTest, noise: CycleNoiseModel) -> bool:
    """Test `cluster` on the path of `failed_test`. If it fails too, reject it and return True."""
    member, path = cluster.test.member, failed_test.path
    if member.edge.get_segments() != failed_test.member.edge.get_segments():
        return False
    test = evaluate_path(member, path, compose_cycle([member.edge, *path]), noise)
    if not cluster.passes_test(test):
        cluster.test, cluster.is_accepted, cluster.is_refuted = test, False, True
    return cluster.is_refuted


def _reinsert_clusters(
    clusters: list[ClosureCluster],
    noise: CycleNoiseModel,
    conflicting_clusters: Container[ClosureCluster] = (),
) -> tuple[float, list[ClosureCluster]]:
    """Accept, in order, those of `clusters` that pass. Return their joint log-odds and the list of them.

    One of `conflicting_clusters` can pass on a cycle that avoids the first cluster, and still contradict it.
    It is therefore accepted only if the first cluster passes afterwards too.
    """
    for cluster in clusters:
        cluster.is_accepted = False
    joint_log_odds, first = 0.0, clusters[0]
    for cluster in clusters:
        test = run_cycle_test(cluster.test.member, (), noise)
        if not cluster.passes_test(test):
            continue
        cluster.is_accepted = True
        cluster.attach_edges(noise)
        if first.is_accepted and cluster in conflicting_clusters:
            cluster.is_accepted = first.passes_test(run_cycle_test(first.test.member, [first], noise))
        if cluster.is_accepted:
            log_odds = min(cluster.score_test(test), MAX_CLUSTER_LOG_ODDS)
            joint_log_odds += log_odds + LOG_ODDS_PER_CLOSURE * len(cluster.members)
    return joint_log_odds, [cluster for cluster in clusters if cluster.is_accepted]


def _count_closures(clusters: Iterable[ClosureCluster]) -> int:
    return sum(len(cluster.members) for cluster in clusters)
