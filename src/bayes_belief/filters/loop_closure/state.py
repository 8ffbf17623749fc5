"""The form of the confirmed closures in `state_file`."""

import math
from collections.abc import Callable, Iterable

from bayes_belief.filters.loop_closure.closure import Closure

#: The attributes of a closure that are stored as numbers. `inherited` is left out while it is -inf.
_NUMBER_KEYS = (
    "score", "geometry", "inherited", "step_log_ratio", "ceiling", "forward_message", "backward_message",
)  # fmt: skip


def serialize_closures(closures: Iterable[Closure]) -> dict[str, object]:
    """Return the evidence of each closure by name, as JSON values. Defaults are omitted."""
    entries: dict[str, object] = {}
    for closure in closures:
        entry = {
            "proposals": {source: list(proposal) for source, proposal in closure.proposals.items()},
            "checks": dict(closure.checks),
            "is_retracted": closure.is_retracted,
            "predecessor": closure.predecessor and closure.predecessor.name,
        } | {key: getattr(closure, key) for key in _NUMBER_KEYS}
        entries[closure.name] = {key: value for key, value in entry.items() if value and value != -math.inf}
    return entries


def deserialize_closures(entries: object, make_closure: Callable[[str], Closure]) -> list[Closure]:
    """Return the closures of a result of `serialize_closures`. Other values raise TypeError or ValueError."""
    entries_by_name = {name: to_mapping(entry) for name, entry in to_mapping(entries).items()}
    closures = {name: make_closure(name) for name in entries_by_name}
    for name, entry in entries_by_name.items():
        closure = closures[name]
        for key in entry.keys() & _NUMBER_KEYS:
            setattr(closure, key, to_number(entry[key]))
        for source, proposal in to_mapping(entry.get("proposals", {})).items():
            is_hit, log_ratio = to_list(proposal)
            closure.proposals[source] = bool(is_hit), to_number(log_ratio)
        closure.checks = {
            source: to_number(ratio) for source, ratio in to_mapping(entry.get("checks", {})).items()
        }
        closure.check, closure.is_retracted = sum(closure.checks.values()), bool(entry.get("is_retracted"))
        if predecessor := closures.get(str(entry.get("predecessor"))):
            closure.predecessor, predecessor.successor = predecessor, closure
    return list(closures.values())


def to_mapping(value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise TypeError(f"{value!r:.40} is not a mapping")
    return value


def to_list(value: object) -> list[object]:
    if not isinstance(value, list):
        raise TypeError(f"{value!r:.40} is not a list")
    return value


def to_number(value: object) -> float:
    if not (isinstance(value, int | float) and abs(value) < 1e100):
        raise TypeError(f"{value!r:.40} is not a finite number")
    return value
