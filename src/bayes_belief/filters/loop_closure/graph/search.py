"""The least uncertain path between two vertices, through odometry and accepted edges.

This is bidirectional Dijkstra search in stages of fixed length, so its cost does not grow with the graph.
If a stage ends before the two frontiers meet, the cheapest stretch of odometry connects them. That path is
more uncertain than the optimal one, but equally valid.
"""

import heapq
import math
from collections.abc import Container, Iterator
from itertools import pairwise

from bayes_belief.filters.loop_closure.graph.network import Edge, EdgeGroup, Vertex

#: For each stage, the maximum number of expanded junctions, and the heuristic weight: the fraction of the
#: odometry cost to the target that is added to a vertex's priority, as in A*.
SEARCH_STAGES = (30, 0.0), (70, 0.0), (300, 0.3)
#: Only the latest edges of a vertex are expanded. The search from the other end still reaches the rest.
MAX_EXPANDED_EDGES = 16

_SearchTree = dict[Vertex, tuple[float, Vertex | None, Edge | None]]  # the cost, the parent and its edge


def find_paths(
    start: Vertex, goal: Vertex, excluded_groups: Container[EdgeGroup], edge_cost_weight: float
) -> Iterator[tuple[list[Edge], bool]]:
    """Yield the edges of successively better paths, each with True if its stage used the heuristic.

    `edge_cost_weight` multiplies the edges' stated cost, to make it comparable with that of odometry.
    """
    search = _BidirectionalSearch(start, goal, excluded_groups, edge_cost_weight)
    for max_expansions, heuristic_weight in SEARCH_STAGES:
        is_finished = search.expand_junctions(max_expansions, heuristic_weight)
        if heuristic_weight or not (is_finished and all(search.queues)):
            search.connect_by_odometry()
        if search.best_cost < math.inf:
            yield search.get_path(), heuristic_weight > 0
        if is_finished:
            return


class _BidirectionalSearch:
    def __init__(
        self, start: Vertex, goal: Vertex, excluded_groups: Container[EdgeGroup], edge_cost_weight: float
    ) -> None:
        self._targets = goal, start
        self._excluded_groups, self._edge_cost_weight = excluded_groups, edge_cost_weight
        self._trees: tuple[_SearchTree, _SearchTree] = {start: (0.0, None, None)}, {goal: (0.0, None, None)}
        self.queues = [(0.0, 0, start)], [(0.0, 0, goal)]
        self._push_count = 0
        self.best_cost = abs(start.cost - goal.cost) if start.segment is goal.segment else math.inf
        self._leaves = start, goal  # the vertex in each tree between which the best path uses odometry

    def expand_junctions(self, max_expansions: int, heuristic_weight: float) -> bool:
        """Expand up to `max_expansions` junctions. Return True if the search is finished."""
        trees, queues, excluded_groups = self._trees, self.queues, self._excluded_groups
        for queue, target in zip(queues, self._targets, strict=True) if heuristic_weight else ():
            queue[:] = sorted(
                (cost + heuristic_weight * abs(vertex.cost - target.cost), serial_number, vertex)
                for cost, serial_number, vertex in queue
            )
        for _ in range(max_expansions):
            if not (queues[0] and queues[1]):
                return True
            if (
                self._leaves[0] is self._leaves[1]
                if heuristic_weight
                else queues[0][0][0] + queues[1][0][0] >= self.best_cost
            ):
                return True
            side = len(trees[1]) < len(trees[0])
            tree, opposite_tree = trees[side], trees[not side]
            queue, target = queues[side], self._targets[side]
            vertex = heapq.heappop(queue)[2]
            cost = tree[vertex][0]
            successors: list[tuple[Vertex, float, Edge | None]] = []
            for edge in vertex.edges[-MAX_EXPANDED_EDGES:]:
                if edge.group.is_accepted and edge.group not in excluded_groups:
                    successors.append((edge.end, cost + self._edge_cost_weight * edge.cost, edge))
            for junction in vertex.find_adjacent_junctions():
                if junction:
                    successors.append((junction, cost + abs(junction.cost - vertex.cost), None))
            for successor, total_cost, parent_edge in successors:
                if successor not in tree or total_cost < tree[successor][0]:
                    tree[successor] = total_cost, vertex, parent_edge
                    self._push_count += 1
                    priority = total_cost + heuristic_weight * abs(successor.cost - target.cost)
                    heapq.heappush(queue, (priority, self._push_count, successor))
                    if successor in opposite_tree:
                        self._update_best(total_cost + opposite_tree[successor][0], successor, successor)
        return False

    def connect_by_odometry(self) -> None:
        """Connect the two trees by odometry, if that is cheaper than the best path so far."""
        forward, backward = self._trees
        for older, newer in pairwise(sorted([*forward, *backward], key=Vertex.get_sort_key)):
            if (older in forward) != (newer in forward) and older.segment is newer.segment:
                first, second = (older, newer) if older in forward else (newer, older)
                total_cost = forward[first][0] + newer.cost - older.cost + backward[second][0]
                self._update_best(total_cost, first, second)

    def get_path(self) -> list[Edge]:
        forward_edges, backward_edges = map(_trace_edges, self._leaves, self._trees)
        return forward_edges[::-1] + [edge.reverse for edge in backward_edges]

    def _update_best(self, cost: float, forward_leaf: Vertex, backward_leaf: Vertex) -> None:
        if cost < self.best_cost:
            self.best_cost, self._leaves = cost, (forward_leaf, backward_leaf)


def _trace_edges(leaf: Vertex, tree: _SearchTree) -> list[Edge]:
    """Return the edges from the root of `tree` to `leaf`, in reverse order."""
    edges = []
    vertex: Vertex | None = leaf
    while vertex:
        _, vertex, edge = tree[vertex]
        if edge:
            edges.append(edge)
    return edges
