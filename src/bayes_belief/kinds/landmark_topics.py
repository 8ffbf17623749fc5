"""The latched topic that says what to repair."""

import math

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.landmark.survey import MISSING, MOVED, PRESENT, UNMAPPED, UNOBSERVED
from bayes_belief.kinds.base import Message
from bayes_belief.types import SurveyEntry

_LEVELS = {PRESENT: 0, MOVED: 1, UNMAPPED: 1, MISSING: 2, UNOBSERVED: 3}  # OK, WARN, ERROR and STALE
_MAX_STATUS_RATE = 1000.0  # statuses per second, which limits how often a large map is sent


class SurveyMessageBuilder:
    """Builds a DiagnosticArray with one status for each id."""

    def __init__(self, belief: AnyBelief) -> None:
        self._belief, self._last_time = belief, -math.inf

    def build_message(self, stamp: Message) -> Message | None:
        now, landmark_count = stamp["sec"] + stamp["nanosec"] * 1e-9, len(self._belief.config.ids)
        if abs(now - self._last_time) < math.floor(landmark_count / _MAX_STATUS_RATE):
            return None
        self._last_time = now
        return {"header": {"stamp": stamp}, "status": list(map(_build_status, self._belief.get_survey()))}


def _build_status(entry: SurveyEntry) -> Message:
    values = {} if entry.last_seen is None else {"last_seen": entry.last_seen}
    values |= zip("xyz", entry.position or (), strict=False)
    return {
        "level": _LEVELS[entry.status],
        "name": entry.hypothesis,
        "message": entry.status,
        "values": [{"key": key, "value": f"{value:.3f}"} for key, value in values.items()],
    }
