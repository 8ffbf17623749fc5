"""The data of the list of closures, which closures.js draws, and the text that explains it."""

import math
from collections.abc import Sequence

import numpy as np

from bayes_belief.replay.report.closure_plots import ClosureGroup
from bayes_belief.replay.report.closure_rows import ClosureRow
from bayes_belief.replay.report.series import Series
from bayes_belief.replay.report.shell import Plot
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.loop_closure import LoopClosureConfig
from bayes_belief.types import DEFAULT_ROBOT, KeyframeId

_TOTAL_DEFINITIONS = {
    "probability": (
        "The final probability that the closure is a true loop. Click a closure for its updates, which omit "
        "very small changes."
    ),
    "log-odds": (
        "ln(p / (1 - p)) for the probability p. It is the sum of the terms that follow it. A positive term "
        "is evidence for a true loop, a negative term is evidence against it, and an empty cell is 0."
    ),
}
# In the order of the columns.
_TERM_DEFINITIONS = {
    "prior": "The log-odds of a pair of keyframes before any evidence.",
    "score": "The evidence from the front end's proposal of this pair, including its raw score if any.",
    "run": (
        "The evidence from neighbouring closures, such as 500:20 and 501:21. A steady sequence raises it, "
        "and a neighbour that failed a check lowers it."
    ),
    "geometry": (
        "How well the closure's relative pose agrees with the odometry and with the other closures. "
        "Later closures can change it."
    ),
    "check": "The evidence from the latest verdict of each check, such as scan matching.",
    "clamp": "What was cut off the sum, because the setting floor keeps a probability away from 0 and 1.",
}


def make_closure_list(
    rows: Sequence[ClosureRow], groups: Sequence[ClosureGroup], series: Series, start_time: float, unit: str
) -> Plot:
    """Return `rows` as columns. They must be in the order of `series.names`. Times are in `unit`."""
    row_indices = {row.name: index for index, row in enumerate(rows)}
    state_codes = {state: code for code, state in enumerate(sorted({row.state for row in rows}))}
    return {
        "type": "closures",
        "unit": unit,
        "updates": series.build_table(start_time),
        "filters": [
            (group.label, np.array([row_indices[row.name] for row in group.rows], np.int32))
            for group in groups
        ],
        "states": list(state_codes),
        "state": np.array([state_codes[row.state] for row in rows], np.uint16),
        "probability": np.array([row.probability for row in rows]),
        "log_odds": np.array([sum(row.terms.values()) if row.terms else math.nan for row in rows]),
        "terms": [
            (term, np.array([row.terms.get(term, math.nan) for row in rows], np.float32))
            for term in _get_term_names(rows)
        ],
        # In these columns, None becomes NaN.
        "is_loop": np.array([row.is_loop for row in rows], np.float32),
        "raw_score": np.array([row.raw_score for row in rows], np.float32),
        "proposal_time": np.array([row.proposal_time for row in rows]) - start_time,
        "decision_time": np.array([row.decision_time for row in rows], float) - start_time,
    } | _make_search_index(rows)


def get_term_definitions(rows: Sequence[ClosureRow]) -> dict[str, str]:
    """Return the definitions of the totals, and of each term that one of `rows` has."""
    terms = _get_term_names(rows)
    definitions = {term: _TERM_DEFINITIONS[term] for term in terms if term in _TERM_DEFINITIONS}
    return _TOTAL_DEFINITIONS | definitions if terms else {}


def describe_thresholds(config: BeliefConfig, rows: Sequence[ClosureRow]) -> str:
    """Return the thresholds of `config` that applied to `rows`, as sentences."""

    def format_threshold(setting: str) -> str:
        probability = getattr(config, setting)
        return f"{probability:.15g} ({setting}, log-odds {math.log(probability / (1 - probability)):+.2f})"

    delay = f" for {config.release_after:g} s" if config.release_after else ""
    text = f"A closure is confirmed when its probability reaches {format_threshold('confirm_threshold')}. "
    text += f"It is retracted if it later falls below {format_threshold('release_threshold')}{delay}"
    if (
        isinstance(config, LoopClosureConfig)
        and config.geometry_release_threshold > config.release_threshold
        and any("geometry" in row.terms for row in rows)
    ):
        setting = min("geometry_release_threshold", "confirm_threshold", key=lambda key: getattr(config, key))
        text += f" or, if it has a geometry term, below {format_threshold(setting)}"
    return f"{text}."


def _get_term_names(rows: Sequence[ClosureRow]) -> list[str]:
    names = dict.fromkeys(term for row in rows for term in row.terms)
    return [term for term in _TERM_DEFINITIONS | names if term in names]


def _make_search_index(rows: Sequence[ClosureRow]) -> Plot:
    """Return the spellings of each keyframe, and the indices of each row's query and match among them."""
    indices: dict[KeyframeId, int] = {}
    ends = [
        indices.setdefault(keyframe, len(indices))
        for row in rows
        for keyframe in row.pair or [KeyframeId(DEFAULT_ROBOT, 0, row.name)] * 2
    ]
    has_robots = any(keyframe.robot != DEFAULT_ROBOT for keyframe in indices)
    spellings = []
    for keyframe in indices:
        name = keyframe.label or str(keyframe.number)
        spellings.append([name, f"{keyframe.robot}/{name}"] if has_robots else [name])
    return {
        "spellings": spellings,
        "query": np.array(ends[::2], np.int32),
        "match": np.array(ends[1::2], np.int32),
    }
