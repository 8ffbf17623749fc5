"""What a source's gate forwarded and withheld during a replay."""

import math
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from bayes_belief.replay.gate_gaps import GateGap, find_gate_gaps
from bayes_belief.types import GateResult

_NOWHERE = (math.nan,) * 3


class GateEvent(NamedTuple):
    """What became of one detection, or of one closure's message."""

    time: float
    hypothesis: str
    reason: str  # why it was withheld; empty if it was forwarded
    position: tuple[float, ...]  # x, y, z; NaN if unknown
    frame: str


class GateLog:
    """Every event of one gate, in order. It is kept in columns, since an hour may bring a million."""

    def __init__(self, once: bool) -> None:
        #: Whether a withheld message waits, as a closure's does. It then counts once, by how it ended.
        self.once = once
        self.times, self.positions = array("d"), array("d")
        self.hypotheses: list[str] = []
        self.reasons: list[str] = []
        self.frames: list[str] = []

    def add(self, result: GateResult) -> None:
        position, frame = result.compute_position()
        self.times.append(result.time)
        self.hypotheses.append(result.hypothesis)
        self.reasons.append(result.rejection_reason)
        self.positions.extend(position or _NOWHERE)
        self.frames.append(sys.intern(frame))

    def __iter__(self) -> Iterator[GateEvent]:
        positions = zip(*[iter(self.positions)] * 3, strict=True)
        events = map(GateEvent, self.times, self.hypotheses, self.reasons, positions, self.frames)
        if not self.once:
            return events
        last = {name: i for i, name in enumerate(self.hypotheses)}
        return (e for i, e in enumerate(events) if not e.reason or i == last[e.hypothesis])

    def find_gate_gaps(self) -> list[GateGap]:
        """Return the gate gaps of a detector's gate. A closure is forwarded once, so its gate has none."""
        return [] if self.once else list(find_gate_gaps(self.times, self.hypotheses, self.reasons))

    def figures(self) -> dict[str, Any]:
        """Return the counts, the longest gap between two forwarded detections of one id, and the longest
        gate gap after the first forwarded detection of its id."""
        pairs = zip(self.hypotheses, self.reasons, strict=True)
        counts = Counter(((event.hypothesis, event.reason) for event in self) if self.once else pairs)
        withheld: Counter[str] = Counter()
        for (_, reason), count in counts.items():
            withheld[reason] += count
        times = defaultdict(list)
        for t, hypothesis, reason in zip(self.times, self.hypotheses, self.reasons, strict=True):
            if not reason:
                times[hypothesis].append(t)
        gaps = [
            end - start for start, end in map(longest_gap, times.values()) if end > start and not self.once
        ]
        gate_gaps = (gap.end - gap.start for gap in self.find_gate_gaps() if not gap.is_initial)
        return {
            "forwarded": withheld.pop("", 0),
            "withheld": dict(withheld.most_common()),
            "by_id": {hypothesis: count for (hypothesis, reason), count in counts.items() if not reason},
            "longest_gap": round(max(gaps), 6) if gaps else None,
            "longest_gate_gap": round(max(gate_gaps, default=0.0), 6) if times and not self.once else None,
        }


def longest_gap(times: Iterable[float]) -> tuple[float, float]:
    """Return the two neighbouring times that are furthest apart, or zeros if there are not two."""
    return max(pairwise(times), key=lambda pair: pair[1] - pair[0], default=(0.0, 0.0))


def counts_text(forwarded: int, withheld: dict[str, int]) -> str:
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in withheld.items())
    return f"{forwarded:,} forwarded, {sum(withheld.values()):,} withheld" + f" ({reasons})" * bool(reasons)
