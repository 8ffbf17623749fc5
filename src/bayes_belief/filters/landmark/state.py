"""The state of a landmark belief in `state_file`.

Each id has {"probability": P, "confirmed": C, "place": [X, Y]}, and optionally:

    "last_seen"   the stamp of its last detection, with "position" if that was away from "place"
    "sectors"     [min angle, max angle, max range] of its hits in each sector, with "facing": [X, Y]
    "former"      a list of such entries, for its positions on earlier maps

Entries that the current map lacks are kept, so that one start with a mistyped id or position loses nothing.
The empty key, which is no id, has the "last_seen" and "position" of each id that is not on the map.
"""

from collections.abc import Mapping
from typing import TypedDict, cast

from bayes_belief.errors import InputError
from bayes_belief.filters.landmark.survey import LastDetection
from bayes_belief.filters.landmark.visibility import LandmarkVisibility, VisibleSector

_MAX_FORMER_ENTRIES = 3
_UNMAPPED_KEY = ""


class Entry(TypedDict, total=False):
    probability: float
    confirmed: bool
    place: list[float]
    last_seen: float
    position: list[float]
    sectors: list[list[float]]
    facing: list[float]
    former: list["Entry"]


class SavedLandmarks:
    """The entries of a saved state that match no landmark of the current map."""

    def __init__(self, state: object, key: str) -> None:
        if not _is_valid_state(state):
            raise InputError(f"the saved state of {key} is not that of a landmark belief")
        entries = dict(cast("dict[str, Entry]", state))
        unmapped = cast("dict[str, Entry]", entries.pop(_UNMAPPED_KEY, {}))
        self.unmapped = {name: last for name, entry in unmapped.items() if (last := decode_detection(entry))}
        self._entries: dict[str, list[Entry]] = {}
        for name, entry in entries.items():
            latest = entry.copy()
            self._entries[name] = [latest, *latest.pop("former", ())]

    def pop_entry(self, name: str, map_position: list[float]) -> Entry | None:
        """Remove and return the entry of `name` at `map_position`, if there is one."""
        entries = self._entries.get(name, [])
        for index, entry in enumerate(entries):
            if entry["place"] == map_position:
                return entries.pop(index)
        return None

    def make_state(self, current: Mapping[str, Entry], unmapped: Mapping[str, LastDetection]) -> object:
        """Return the complete state: the `current` entries, the remaining saved ones, and `unmapped`."""
        state: dict[str, object] = dict(current)
        for name, entries in self._entries.items():
            if entries:
                first, *former = [current[name], *entries] if name in current else entries
                state[name] = {**first, "former": former[:_MAX_FORMER_ENTRIES]} if former else first
        if unmapped:
            state[_UNMAPPED_KEY] = {name: encode_details(last, None) for name, last in unmapped.items()}
        return state


def encode_details(last: LastDetection | None, visibility: LandmarkVisibility | None) -> Entry:
    """Return the optional keys of an entry."""
    entry: Entry = {}
    if last:
        entry["last_seen"] = last.time
        if last.position:
            entry["position"] = list(last.position)
    if visibility and visibility.sectors:
        entry["sectors"] = [list(sector) for sector in visibility.sectors.values()]
        entry["facing"] = [visibility.facing.real, visibility.facing.imag]
    return entry


def decode_detection(entry: Entry) -> LastDetection | None:
    if "last_seen" not in entry:
        return None
    if "position" not in entry:
        return LastDetection(entry["last_seen"])
    x, y, z = entry["position"]
    return LastDetection(entry["last_seen"], (x, y, z))


def decode_visibility(entry: Entry) -> LandmarkVisibility:
    sectors = [VisibleSector(*sector) for sector in entry.get("sectors", ())]
    x, y = entry.get("facing", (0.0, 0.0))
    return LandmarkVisibility({sector.sector_index: sector for sector in sectors}, complex(x, y))


def _is_valid_state(state: object) -> bool:
    if not isinstance(state, dict) or not isinstance(unmapped := state.get(_UNMAPPED_KEY, {}), dict):
        return False
    entries = (entry for name, entry in state.items() if name != _UNMAPPED_KEY)
    return all(map(_is_valid_entry, entries)) and all(map(_has_valid_details, unmapped.values()))


def _is_valid_entry(entry: object) -> bool:
    match entry:
        case {"probability": float(probability), "confirmed": bool(), "place": list(), **rest}:
            former = rest.get("former", [])
            is_valid_former = isinstance(former, list) and all(map(_is_valid_entry, former))
            return 0 <= probability <= 1 and is_valid_former and _has_valid_details(entry)
    return False


def _has_valid_details(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and _is_vector([entry.get("last_seen", 0)], 1)
        and _is_vector(entry.get("position", [0] * 3), 3)
        and _is_vector(entry.get("facing", [0] * 2), 2)
        and isinstance(sectors := entry.get("sectors", []), list)
        and all(_is_vector(sector, 3) for sector in sectors)
    )


def _is_vector(values: object, length: int) -> bool:
    return (
        isinstance(values, list)
        and len(values) == length
        and all(isinstance(value, int | float) and -1e100 < value < 1e100 for value in values)
    )
