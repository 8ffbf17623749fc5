"""The report section of a belief whose hypotheses are events, such as loop closures."""

from collections.abc import Mapping, Sequence

from bayes_belief.filters.belief import AnyBelief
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
from bayes_belief.replay.report.closure_rows import ClosureRow
from bayes_belief.replay.report.plane import Colour
from bayes_belief.replay.report.series import Series
from bayes_belief.replay.report.shell import Section
from bayes_belief.replay.scoring import Comparison

_STATE_COLOURS: dict[str, Colour] = {"unconfirmed": "miss", "confirmed": "belief", "retracted": "raw"}


def make_closures_section(
    belief: AnyBelief, rows: Sequence[ClosureRow], series: Series, comparison: Comparison, start_time: float,
    scores: Mapping[str, float],
) -> Section:  # fmt: skip
    """Return the section of a replay. `scores` has the recogniser's raw score of each closure."""
    rows = [row._replace(raw_score=scores.get(row.name), is_loop=comparison.labels[row.name]) for row in rows]
    _, confirmed, retracted = state_groups = group_by_state(rows, _STATE_COLOURS)
    groups = [*state_groups, *_group_errors(rows)]
    closure_list = make_closure_list(rows, groups, series, start_time, "s")
    headline = f"{len(confirmed.rows):,} of {len(rows):,} confirmed at the end"
    headline += f", {len(retracted.rows):,} retracted" if retracted.rows else ""
    facts = [describe_thresholds(belief.config, rows)]
    if any(outcome == "reset" for _, outcome, _ in closure_list["updates"]["words"]):
        facts.append("The belief was reset in this run. Earlier closures keep the state that they had then.")
    trajectory = make_trajectory_plot("The trajectory", belief.get_locations(), state_groups)
    plots = [trajectory, make_scatter_plot(groups), closure_list]
    return Section(
        belief.name, belief.config.kind, headline, comparison.rows, plots, facts=facts,
        definitions=get_term_definitions(rows),
    )  # fmt: skip


def _group_errors(rows: Sequence[ClosureRow]) -> list[ClosureGroup]:
    """Return the false negatives and the false positives, or no group if no row has a label."""
    if all(row.is_loop is None for row in rows):
        return []
    false_negatives = [row for row in rows if row.is_loop and row.state != "confirmed"]
    false_positives = [row for row in rows if row.is_loop is False and row.state == "confirmed"]
    return [
        ClosureGroup("a loop, but left out", "truth", false_negatives, "crosses"),
        ClosureGroup("confirmed, but no loop", "bad", false_positives, "crosses"),
    ]
