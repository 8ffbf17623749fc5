"""The status of a map's landmarks, as a section's headline and as a table of those to repair."""

import math
from collections import Counter
from collections.abc import Sequence

from bayes_belief.errors import listing
from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.landmark.survey import MISSING, MOVED, UNMAPPED, UNOBSERVED
from bayes_belief.replay.report.shell import Section, Table
from bayes_belief.replay.survey import STATUS_LABELS
from bayes_belief.types import SurveyEntry

REPAIR_STATUSES = MISSING, MOVED, UNMAPPED
MAX_TABLE_ROWS = 30
_MAX_LISTED_NAMES = 16
_DEFINITIONS = {
    "Present": "It was detected at its position on the map, and has not been released since.",
    "Moved": "It was detected at another position, and is probably not at its position on the map.",
    "Missing": "It was in view, but was not detected there or elsewhere.",
    "Not yet observed": "It was not detected, and has not been in view well enough to be missing.",
    "The map": "Each symbol shows the status at the end of the run. The number beside it is the probability "
    "that the landmark is at that position, at the time of the slider.",
}


def get_status_label(status: str) -> str:
    return STATUS_LABELS.get(status, "not on the map")


def add_survey(
    section: Section, belief: AnyBelief, entries: Sequence[SurveyEntry], start_time: float
) -> None:
    """Set the headline and facts of `section` from `entries`, and add the table of repairs."""
    counts = Counter(entry.status for entry in entries)
    section.headline = ", ".join(
        f"{counts[status]:,} {get_status_label(status)}"
        for status in (*STATUS_LABELS, UNMAPPED)
        if counts[status]
    )
    section.definitions |= _DEFINITIONS
    repairs = [entry for status in REPAIR_STATUSES for entry in entries if entry.status == status]
    if unobserved := [entry.hypothesis for entry in entries if entry.status == UNOBSERVED]:
        section.facts.append(f"Not yet observed: {listing(unobserved, _MAX_LISTED_NAMES)}.")
    if not repairs:
        section.facts.append("No landmark was found to be missing or moved.")
        return
    map_positions = {
        location.hypothesis: location.position
        for location in belief.get_locations()
        if location.probability is None
    }
    rows = [
        _make_row(entry, map_positions.get(entry.hypothesis), start_time)
        for entry in repairs[:MAX_TABLE_ROWS]
    ]
    caption = "To repair"
    if len(rows) < len(repairs):
        caption += f": the first {len(rows)} of {len(repairs):,}; --json lists all"
    header = "Id", "Status", "On the map at", "Detected at", "Moved by", "Last detected"
    section.tables.append(Table(caption, header, rows, answers=("Status",)))


def _make_row(entry: SurveyEntry, map_position: Sequence[float] | None, start_time: float) -> list[str]:
    positions = [position[:2] if position else None for position in (map_position, entry.position)]
    return [
        entry.hypothesis,
        get_status_label(entry.status),
        *("({:.2f}, {:.2f})".format(*position) if position else "" for position in positions),
        f"{math.dist(map_position[:2], entry.position[:2]):.2f} m" if map_position and entry.position else "",
        "never" if entry.last_seen is None else f"{entry.last_seen - start_time:.2f} s",
    ]
