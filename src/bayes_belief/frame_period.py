"""Estimating the frame period of a source from the gaps between its messages, all in seconds."""

import math
from bisect import bisect_right
from collections.abc import Iterable

MAX_BURST_DURATION = 0.5  # of frames that can arrive together
MIN_GAP = 0.002  # messages that are closer together are parts of one frame
LARGE_SAMPLE_SIZE = 48  # among fewer gaps between false alarms, the shortest is seldom one period
_OUTAGE_RATIO = 3  # a gap that is this many times the median is an outage
_MIN_UNOBSERVED_PERIOD = 1 / 30  # a shorter period is assumed only if a gap that short has occurred
_CONFIRMING_GAP = 0.12  # three hits that are further apart can confirm a marker


def estimate_frame_period(
    gaps: Iterable[float], *, omits_frames: bool = False, min_even_count: int = 1
) -> float:
    """Return the period, or 0 if there is no gap.

    For a source that sends every frame, it is the mean of the gaps that are not outages. A detector that
    `omits_frames` sends only those with a detection; see `_estimate_with_omissions`.
    """
    ordered = sorted(gaps)
    if not ordered:
        return 0.0
    if omits_frames:
        return _estimate_with_omissions(ordered, min_even_count)
    median = ordered[(len(ordered) - 1) // 2]
    count = bisect_right(ordered, max(_OUTAGE_RATIO * median, MAX_BURST_DURATION))
    return sum(ordered[:count]) / count


def _estimate_with_omissions(gaps: list[float], min_even_count: int) -> float:
    """Take the median of the sorted `gaps` if they are even, and otherwise the shortest ones.

    False alarms come at random, so their gaps are exponentially distributed, and the period is at most the
    shortest. Gaps that are clearly more even are those of a marker in view. Fewer than `min_even_count`
    long gaps never count as even, because chance often makes them so.
    """
    count, shortest, median = len(gaps), gaps[0], gaps[len(gaps) // 2]
    if count >= LARGE_SAMPLE_SIZE:  # the median of exponential gaps is five times their lowest octile
        if median < 1.5 * gaps[count // 8]:
            return median
        return gaps[bisect_right(gaps, 1.5 * shortest) // 2]
    # Moran's statistic, log(mean / geometric mean), against a bound that exponential gaps seldom meet.
    spread = math.log(sum(gaps) / count) - sum(map(math.log, gaps)) / count
    is_even = count == 1 or spread < 0.18 * 0.0003 ** (2 / (count - 1))
    is_even &= count >= min_even_count or shortest < _CONFIRMING_GAP
    # With dropouts, most gaps are one period, and hardly any lies between one period and two.
    is_mostly_shortest = count > 2 and gaps[max(count // 2, 2)] < 1.2 * shortest
    if is_even or (is_mostly_shortest and sum(1.3 < gap / shortest < 1.7 for gap in gaps) < count / 6):
        return median
    if any(abs(math.remainder(gap, shortest)) > shortest / 4 for gap in gaps):  # so it is several periods
        return shortest / 4
    return min(shortest, max(shortest / 4, _MIN_UNOBSERVED_PERIOD))
