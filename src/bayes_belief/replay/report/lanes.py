"""The report section of a belief whose hypotheses change over time, with one lane per hypothesis."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayes_belief.errors import listing
from bayes_belief.filters.belief import AnyBelief
from bayes_belief.replay.recorder import PAUSE, Recorder
from bayes_belief.replay.report.gate import GateRecorder
from bayes_belief.replay.report.repairs import REPAIR_STATUSES, add_survey, get_status_label
from bayes_belief.replay.report.series import Series
from bayes_belief.replay.report.shell import Section
from bayes_belief.replay.scoring import Comparison
from bayes_belief.replay.spans import Spans, spans_of

_MAX_LISTED_NAMES = 16  # hypotheses in a sentence


def make_lanes_section(
    belief: AnyBelief, series: Series, recorder: Recorder, comparison: Comparison, start_time: float,
    gate: GateRecorder,
) -> Section:  # fmt: skip
    """Return the section of `belief`: its final state, then its lanes."""
    rows, row_ranges = series.build_table(start_time), series.get_row_ranges()
    strips = gate.make_strips(start_time, series.bin_width)
    decided = recorder.decided[belief.name]
    survey = belief.get_survey()
    statuses = {entry.hypothesis: entry.status for entry in survey}
    names_by_curve = defaultdict(list)
    for name in dict.fromkeys([*belief.config.declared, *decided, *comparison.true_spans, *strips]):
        names_by_curve[belief.get_series_name(name)].append(name)
    lanes: list[dict[str, Any]] = []
    for curve in dict.fromkeys([*row_ranges, *names_by_curve]):
        names = names_by_curve[curve]
        true_spans = [comparison.true_spans[name] for name in names if name in comparison.true_spans]
        confirmed = _to_relative_spans([recorder.confirmed(belief.name, name) for name in names], start_time)
        is_confirmed = any(name in belief.confirmed for name in names)
        state = "confirmed at the end" if is_confirmed else "released" if confirmed else "never confirmed"
        row_range = row_ranges.get(curve, (0, 0))
        hits, misses = (
            int(np.sum(rows["columns"].get(name, [])[slice(*row_range)])) for name in ("hits", "misses")
        )
        lanes.append(
            {
                "name": curve,
                "rows": row_range,
                "hits": hits,
                "looks": hits + misses,
                "state": get_status_label(statuses[curve]) if curve in statuses else state,
                "needs_repair": statuses.get(curve) in REPAIR_STATUSES,
                "is_released": state == "released",
                "confirmed": confirmed,
                "truth": _to_relative_spans(true_spans, start_time) if true_spans else None,
                "errors": sum(comparison.errors.get(name, 0) for name in names),
                "gate": strips.get(curve, []),
            }
        )
    lanes.sort(key=_get_lane_sort_key)
    sources = [source for source in belief.sources if source in recorder.stale]
    plot = {
        "type": "lanes",
        "rows": rows,
        "lanes": lanes,
        "sighted": any(lane["looks"] for lane in lanes),
        "thresholds": (belief.config.release_threshold, belief.config.confirm_threshold),
        "stale": _to_relative_spans(
            [spans_of(recorder.stale[source], recorder.end) for source in sources], start_time
        ),
        "restarts": [replay_pass.start - PAUSE / 2 - start_time for replay_pass in recorder.passes[1:]],
    }
    section = Section(belief.name, belief.config.kind, rows=comparison.rows, plots=[plot])
    if survey:
        add_survey(section, belief, survey, start_time)
    else:
        _add_final_state(section, belief, lanes, [name for name in decided if name not in belief.confirmed])
    return section


def _add_final_state(
    section: Section, belief: AnyBelief, lanes: Sequence[dict[str, Any]], released: list[str]
) -> None:
    """Set the headline of `section`, and add a sentence for the hypotheses in each final state."""
    has_observations, is_grid = any(lane["looks"] for lane in lanes), belief.heat_map() is not None
    total_text = "" if is_grid else f" of {len(lanes):,}"  # a grid has no lane per cell
    section.headline = f"{len(belief.confirmed):,}{total_text} confirmed at the end"
    section.headline += f", {len(released):,} released" if released else ""
    names_by_state: dict[str, list[str]] = {
        "Confirmed at the end": list(belief.confirmed),
        "Released": released,
    }
    if is_grid:
        best_cell, probability = belief.get_top_hypotheses(1)[-1]
        names_by_state["Most probable cell"] = [f"{best_cell} ({probability:.3g})"]
    else:
        names_by_state |= {
            "Seen, but never confirmed": [
                lane["name"] for lane in lanes if lane["hits"] and not lane["confirmed"]
            ],
            "Never looked at": [lane["name"] for lane in lanes if has_observations and not lane["looks"]],
        }
    section.facts += [
        f"{state}: {listing(names, _MAX_LISTED_NAMES)}." for state, names in names_by_state.items() if names
    ]


def _get_lane_sort_key(lane: dict[str, Any]) -> tuple[bool, bool, bool, float, bool, bool]:
    """Sort lanes with errors first, then those to repair or with a gate, then by first confirmation."""
    first_confirmation = round(lane["confirmed"][0][0], 1) if lane["confirmed"] else math.inf
    return (
        not lane["errors"],
        not lane["needs_repair"],
        not lane["gate"],
        first_confirmation,
        not lane["is_released"],
        not lane["looks"],
    )


def _to_relative_spans(spans: list[Spans], start_time: float) -> list[list[float]]:
    return sorted(span for span_array in spans for span in np.round(span_array - start_time, 3).tolist())
