"""The part of a replay's summary that says which landmarks to repair."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bayes_belief.errors import listing
from bayes_belief.filters.landmark.survey import MISSING, MOVED, PRESENT, UNMAPPED, UNOBSERVED
from bayes_belief.types import SurveyEntry

STATUS_LABELS = {PRESENT: "present", MOVED: "moved", MISSING: "missing", UNOBSERVED: "not yet observed"}


def summarize_survey(entries: Sequence[SurveyEntry], start_time: float) -> dict[str, Any]:
    """Return the JSON keys `landmarks` and `unmapped`, with times in seconds after `start_time`."""
    summary: dict[str, Any] = {"landmarks": {}, "unmapped": {}} if entries else {}
    for name, status, last_seen, position in entries:
        summary["unmapped" if status == UNMAPPED else "landmarks"][name] = {
            "status": status,
            "last_seen": None if last_seen is None else round(last_seen - start_time, 6),
            "position": position and list(position),
        }
    return summary


def format_survey(belief: Mapping[str, Any], max_lines: int) -> Iterator[str]:
    """Yield the count of each status, then up to `max_lines` ids of each, those to repair first."""
    entries = belief["landmarks"] | belief["unmapped"]
    counts = Counter(entry["status"] for entry in entries.values())
    yield "  " + ", ".join(f"{counts[status]:,} {label}" for status, label in STATUS_LABELS.items())
    width = max(map(len, entries))
    for status in (MISSING, MOVED, UNMAPPED, PRESENT):
        names = [name for name, entry in entries.items() if entry["status"] == status]
        for name in names[:max_lines]:
            yield f"  {name:>{width}}  {_describe_entry(entries[name], belief['released'].get(name))}"
        if len(names) > max_lines:
            yield f"  and {len(names) - max_lines:,} more; --json lists all"
    if names := [name for name, entry in entries.items() if entry["status"] == UNOBSERVED]:
        yield f"  not yet observed: {listing(names, max_lines)}"


def _describe_entry(entry: Mapping[str, Any], release_time: float | None) -> str:
    status, last_seen = entry["status"], entry["last_seen"]
    text = STATUS_LABELS.get(status, "not on the map")
    if entry["position"]:
        text += " to" if status == MOVED else ", at"
        text += " ({:.2f}, {:.2f}, {:.2f})".format(*entry["position"])
    text += "; never seen" if last_seen is None else f"; last seen at {last_seen:.2f} s"
    return text if release_time is None else f"{text}; released at {release_time:.2f} s"
