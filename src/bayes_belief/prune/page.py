"""The report of a pruning: the trajectory before and after, and why each closure was kept or dropped."""

import math
from collections.abc import Iterator, Sequence

from bayes_belief.keyframes import parse_keyframe, sort_pair
from bayes_belief.prune.formats import FileEdge
from bayes_belief.prune.run import Pruning
from bayes_belief.prune.topology import Components
from bayes_belief.prune.trajectory import estimate_positions
from bayes_belief.replay.recorder import Event, add_events
from bayes_belief.replay.report.closure_list import (
    describe_thresholds,
    get_term_definitions,
    make_closure_list,
)
from bayes_belief.replay.report.closure_plots import (
    ClosureGroup,
    group_by_state,
    make_scatter_plot,
    make_trajectory_plot,
)
from bayes_belief.replay.report.closure_rows import ClosureRow, TermLog
from bayes_belief.replay.report.plane import Colour
from bayes_belief.replay.report.series import Series
from bayes_belief.replay.report.shell import Plot, Section, render_page
from bayes_belief.types import KeyframePair, Location, Update

# Closures between distant keyframes fill in the sparse factorisation, and false ones do so the most.
MAX_SOLVED_KEPT, MAX_SOLVED_DROPPED = 2000, 300

KEPT, DROPPED, KEPT_UNCONFIRMED, PARTLY_DROPPED = "kept", "dropped", "kept unconfirmed", "partly dropped"
_STATE_COLOURS: dict[str, Colour] = {
    DROPPED: "bad", KEPT: "belief", KEPT_UNCONFIRMED: "truth", PARTLY_DROPPED: "raw",
}  # fmt: skip
_STATE_DEFINITIONS = {
    DROPPED: "The closure was not confirmed at the end, so the output omits it.",
    KEPT: "The closure was confirmed at the end, so it is in the output.",
    KEPT_UNCONFIRMED: (
        "The closure was not confirmed, but it is in the output. It cannot be tested against the odometry, "
        "or nothing else connects its two parts of the graph, or no closure of the graph is probably false."
    ),
    PARTLY_DROPPED: (
        "The file has several lines for this pair of keyframes, and only some of them are in the output. "
        "The probability is that of the first line."
    ),
}
_TIME_DEFINITION = (
    "When the closure arrived, and when it was last confirmed or retracted, in keyframes from the start."
)


class PruningReport:
    """Pass each step of `pruning` to `add_updates`, then call `render_html`."""

    def __init__(self, pruning: Pruning) -> None:
        self._pruning, self._term_log = pruning, TermLog(pruning.belief)
        self._updates: list[Update] = []

    def add_updates(self, updates: Sequence[Update]) -> None:
        self._updates += updates
        self._term_log.add_updates(updates)

    def render_html(self) -> str:
        pruning, series = self._pruning, Series(downsample=False)
        events: dict[str, Event] = {}
        add_events(events, self._updates)
        if self._updates:
            series.add(self._updates)
        rows = list(_assign_states(self._term_log.make_rows(events), pruning))
        groups = [
            group
            for group in group_by_state(rows, _STATE_COLOURS)
            if group.rows or group.label in (KEPT, DROPPED)
        ]
        trajectory_plots, trajectory_fact = _make_trajectory_plots(pruning, groups)
        section = Section(
            "Result",
            headline=", ".join(f"{len(group.rows):,} {group.label}" for group in groups),
            plots=[
                *trajectory_plots,
                make_scatter_plot(groups) | {"small": True},
                make_closure_list(rows, groups, series, 0.0, "keyframe"),
            ],
            facts=[describe_thresholds(pruning.belief.config, rows), trajectory_fact],
            definitions={group.label: _STATE_DEFINITIONS[group.label] for group in groups}
            | get_term_definitions(rows)
            | {"proposed, decided": _TIME_DEFINITION},
        )
        title = f"Loop closures of {pruning.path.name}"
        return render_page(title, [section], subtitle=pruning.format_summary(), warnings=pruning.warnings)


def _assign_states(rows: Sequence[ClosureRow], pruning: Pruning) -> Iterator[ClosureRow]:
    """Yield each of `rows` with the state that says whether its lines are in the output."""
    kept_pairs, dropped_pairs = set(map(_get_pair, pruning.kept)), set(map(_get_pair, pruning.dropped))
    for row in rows:
        pair = row.pair and sort_pair(*row.pair)
        if pair in dropped_pairs:
            yield row._replace(state=PARTLY_DROPPED if pair in kept_pairs else DROPPED)
        else:
            yield row._replace(state=KEPT if row.state == "confirmed" else KEPT_UNCONFIRMED)


def _get_pair(edge: FileEdge) -> KeyframePair:
    return sort_pair(parse_keyframe(edge.start), parse_keyframe(edge.end))


def _make_trajectory_plots(pruning: Pruning, groups: Sequence[ClosureGroup]) -> tuple[list[Plot], str]:
    """Return the three trajectories, and a paragraph on how they were estimated."""
    graph = pruning.graph
    sessions = Components(graph.odometry)
    kept = _sample_edges(pruning.kept, MAX_SOLVED_KEPT, Components(graph.odometry))
    dropped = _sample_edges(pruning.dropped, MAX_SOLVED_DROPPED, Components(graph.odometry + kept))
    kept_groups = [group._replace(rows=()) if group.label == DROPPED else group for group in groups]
    plots = []
    for title, solved_closures, drawn_groups in (
        ("Before: with every closure", kept + dropped, groups),
        ("After: with the kept closures", kept, kept_groups),
        ("Odometry alone", [], groups),
    ):
        positions = estimate_positions(graph.keyframes, graph.odometry + solved_closures)
        locations = [
            Location(str(keyframe), tuple(position), f"session {sessions.find_root(keyframe)}")
            for keyframe, position in zip(graph.keyframes, positions, strict=True)
        ]
        plots.append(make_trajectory_plot(title, locations, drawn_groups) | {"small": True})
    fact = "The trajectories are linear estimates, seen from above. The output's vertices are unchanged."
    if len(kept) + len(dropped) < len(graph.closures):
        fact += f" The estimates use a sample of {len(kept):,} kept and {len(dropped):,} dropped closures."
    return plots, fact


def _sample_edges(edges: list[FileEdge], limit: int, components: Components) -> list[FileEdge]:
    """Return up to `limit` evenly spaced `edges`, and each one that joins two of `components`."""
    stride = math.ceil(len(edges) / limit)
    return [edge for index, edge in enumerate(edges) if components.add_edge(edge) or index % stride == 0]
