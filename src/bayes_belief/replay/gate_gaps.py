"""Gate gaps: the intervals in which the detector kept reporting an id, and the gate forwarded none of it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from bayes_belief.frame_period import MIN_GAP, estimate_frame_period

#: A detector dropout is part of a gate gap unless it is longer than both limits. Nav2 tolerates 1 s.
MAX_DROPOUT_SECONDS, MAX_DROPOUT_FRAMES = 1.0, 3


class GateGap(NamedTuple):
    hypothesis: str
    start: float  # the time of the first withheld detection
    end: float  # one frame period after the last one, or the time of an earlier forwarded detection
    is_initial: bool  # whether no detection of `hypothesis` had been forwarded before


def find_gate_gaps(
    times: Sequence[float], hypotheses: Sequence[str], reasons: Sequence[str]
) -> Iterator[GateGap]:
    """Yield the gate gaps of each id that was ever forwarded. The arguments are the columns of a GateLog.

    A frame in which one detection of an id is forwarded and another is withheld is not part of a gap.
    """
    intervals = (later - earlier for earlier, later in pairwise(times) if later - earlier > MIN_GAP)
    frame_period = estimate_frame_period(intervals, omits_frames=True)
    max_dropout = max(MAX_DROPOUT_SECONDS, MAX_DROPOUT_FRAMES * frame_period)
    forwarded_ids = {name for name, reason in zip(hypotheses, reasons, strict=True) if not reason}
    last_forward_times: dict[str, float] = {}
    open_gaps: dict[str, tuple[float, float]] = {}  # the times of the first and last withheld detections

    def close_gap(name: str, next_time: float | None = None) -> GateGap:
        start, last_time = open_gaps.pop(name)
        end = last_time + frame_period
        if next_time is not None and abs(next_time - last_time) < frame_period:
            end = max(next_time, start)
        return GateGap(name, start, end, name not in last_forward_times)

    for time, name, reason in zip(times, hypotheses, reasons, strict=True):
        if name in open_gaps and (not reason or abs(time - open_gaps[name][1]) > max_dropout):
            yield close_gap(name, time)
        if not reason:
            last_forward_times[name] = time
        elif name in forwarded_ids and time != last_forward_times.get(name):
            start, last_time = open_gaps.get(name, (time, time))
            open_gaps[name] = min(start, time), max(last_time, time)
    yield from map(close_gap, list(open_gaps))
