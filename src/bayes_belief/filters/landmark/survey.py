"""What to repair: when and where each id was last detected, and the status that follows from it."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bayes_belief.geometry.poses import Position
from bayes_belief.types import Location, SurveyEntry

PRESENT, MOVED, MISSING, UNOBSERVED, UNMAPPED = "present", "moved", "missing", "unobserved", "unmapped"
MAX_UNMAPPED_IDS = 1000  # beyond it, the one that was detected longest ago is evicted
_MIN_RUN_LENGTH, _MAX_RUN_GAP = 3, 2.0  # detections, at most so many seconds apart, that are no false alarms


@dataclass(slots=True)
class LastDetection:
    """The latest detection of an id that was not a false alarm."""

    time: float
    position: Position | None = None  # None at its map position, or if it was not measured


class Survey:
    """The latest detection of each id of one belief, whether it is on the map or not."""

    def __init__(self, mapped_ids: Container[str]) -> None:
        self._mapped_ids = mapped_ids
        self.mapped: dict[str, LastDetection] = {}
        self.unmapped: dict[str, LastDetection] = {}
        self._runs: dict[str, tuple[int, float]] = {}  # by id: the length, and the time of the latest

    def add_hits(self, timestamp: float, names: Iterable[str], positions: Mapping[str, Position]) -> None:
        """Record detections that do not contradict the map. `positions` has those of some unmapped ids."""
        runs = self._runs
        for name in names:
            last = self.mapped.get(name)
            if last and not last.position and 0 <= timestamp - last.time <= _MAX_RUN_GAP:
                last.time = timestamp  # it continues a run
                continue
            length, time = runs.pop(name, (0, timestamp))
            length = length + 1 if abs(timestamp - time) <= _MAX_RUN_GAP else 1
            runs[name] = length, timestamp
            if name in self._mapped_ids:
                if length >= _MIN_RUN_LENGTH or name in positions:
                    self.mapped[name] = LastDetection(timestamp)
            elif length >= _MIN_RUN_LENGTH:
                previous = self.unmapped.pop(name, None)
                position = positions.get(name) or (previous.position if previous else None)
                self.unmapped[name] = LastDetection(timestamp, position)
            for store in (runs, self.unmapped):
                if len(store) > MAX_UNMAPPED_IDS:
                    del store[next(iter(store))]

    def add_displaced(self, timestamp: float, name: str, position: Position) -> None:
        """Record that a landmark was repeatedly detected at `position`, away from its map position."""
        self.mapped[name] = LastDetection(timestamp, position)

    def make_entry(self, name: str, probability: float, prior: float, *, is_confirmed: bool) -> SurveyEntry:
        """Return the status of a landmark, from its last detection and its belief."""
        last = self.mapped.get(name)
        is_improbable = probability < min(prior, 0.5) * (1 - 1e-9)
        if last and last.position and is_improbable:
            return SurveyEntry(name, MOVED, last.time, last.position)
        if is_improbable and not is_confirmed:
            status = MISSING
        else:
            status = PRESENT if (last and not last.position) or probability > prior + 1e-9 else UNOBSERVED
        return SurveyEntry(name, status, last.time if last else None)

    def list_unmapped(self) -> list[SurveyEntry]:
        return [
            SurveyEntry(name, UNMAPPED, last.time, last.position)
            for name, last in sorted(self.unmapped.items())
        ]


def list_locations(
    entries: Sequence[SurveyEntry], map_positions: Iterable[tuple[float, float]], tracks: Iterable[Location]
) -> list[Location]:
    """Return the labelled `tracks`, each map position with its status, and then the measured positions."""
    mapped = [
        Location(entry.hypothesis, (x, y, 0.0), label="moved from" if entry.status == MOVED else entry.status)
        for entry, (x, y) in zip(entries, map_positions, strict=False)
    ]
    measured = {
        name: Location(name, position, probability=1.0, label="moved to" if status == MOVED else status)
        for name, status, _, position in entries
        if position
    }
    other_tracks = [track for track in tracks if track.label and track.hypothesis not in measured]
    return [*other_tracks, *mapped, *measured.values()]
