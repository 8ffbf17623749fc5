"""Chooses how to infer the misses of a detector that publishes nothing for an empty frame."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import median
from typing import Any

from bayes_belief.config_generator.candidate import SourceCandidate
from bayes_belief.config_generator.sampler import CAMERA_INFO_TYPE, IMAGE_TYPES, SAMPLE_SIZE, BagSampler
from bayes_belief.frame_period import MIN_GAP, estimate_frame_period
from bayes_belief.messages.roles import to_seconds
from bayes_belief.settings.detector import DetectorConfig

TIMING_KEYS = ("frame_topic", "frame_delay", "frame_period")
MIN_REGULAR_FRACTION = 0.8  # of the short gaps, which must be multiples of the period
MAX_P90_TO_MEDIAN = 2.5  # of the gaps; false detections at random times give 3.3
MAX_P90_TO_P10 = 6.0  # of the gaps; false detections at random times give 22

TimingOption = dict[str, tuple[Any, str]]  # settings, each with its comment


def iterate_timing_options(sampler: BagSampler, candidate: SourceCandidate) -> Iterator[TimingOption]:
    """Yield the settings for inferring misses, the best first. Without any, the node estimates the period."""
    if candidate.preset.silent is False or not all(frame.hits for _, _, frame in candidate.frames):
        return
    gaps = compute_gaps(stamp for stamp, _, _ in candidate.frames)
    if not (period := estimate_frame_period(gaps, omits_frames=True)):
        return
    if frame_topic := _find_frame_topic(sampler, candidate, period):
        topic, lags = frame_topic
        for lag, coverage in ((lags[len(lags) * 99 // 100], "99%"), (lags[-1], "all")):
            delay = min(max(round(1.5 * lag, 2), DetectorConfig.frame_delay), 10.0)
            yield {
                "frame_topic": (topic, "has the stamp of each frame; one with no detection is a miss"),
                "frame_delay": (
                    delay,
                    f"seconds; {coverage} of the detections came within {max(lag, 0):.3f}",
                ),
            }
    is_multiple = [abs(gap / period - round(gap / period)) < 0.25 for gap in gaps if gap < 3.5 * period]
    comment = "seconds, as measured; each period with no message is a miss"
    if sum(is_multiple) < MIN_REGULAR_FRACTION * len(is_multiple) or gaps[len(gaps) // 20] < 0.75 * period:
        period = gaps[len(gaps) * 9 // 10]
        if period > MAX_P90_TO_MEDIAN * median(gaps) or period > MAX_P90_TO_P10 * gaps[len(gaps) // 10]:
            return
        comment = "seconds; its frames come unevenly, so only a longer gap is a miss"
    yield {"frame_period": (min(float(f"{period:.4g}"), 3600.0), comment)}


def compute_gaps(stamps: Iterable[float]) -> list[float]:
    """Return the sorted seconds between successive frames."""
    return sorted(later - earlier for earlier, later in pairwise(stamps) if later - earlier > MIN_GAP)


def _find_frame_topic(
    sampler: BagSampler, candidate: SourceCandidate, period: float
) -> tuple[str, list[float]] | None:
    """Return a topic with one message per frame of the detector, and the sorted latencies in seconds.

    The topic must have the detections' stamps and no higher rate, because a skipped frame is not a miss.
    """
    cameras = [
        topic for topic in sampler.bag.topics.values() if topic.type in (CAMERA_INFO_TYPE, *IMAGE_TYPES)
    ]
    namespace = candidate.topic.name.rpartition("/")[0] + "/"
    cameras.sort(
        key=lambda topic: (topic.type != CAMERA_INFO_TYPE, not topic.name.startswith(namespace), topic.name)
    )
    for topic in cameras:
        messages = sampler.read_fields(topic.name, "header.stamp", limit=10 * SAMPLE_SIZE)
        arrivals = {to_seconds(stamp): arrival for arrival, (stamp,) in messages}
        first_stamp, last_stamp = min(arrivals, default=0.0), max(arrivals, default=0.0)
        frames = [frame for frame in candidate.frames if first_stamp <= frame[0] <= last_stamp]
        lags = sorted(arrival - arrivals[stamp] for stamp, arrival, _ in frames if stamp in arrivals)
        if (
            lags
            and len(lags) >= 0.9 * len(frames)
            and period < 1.5 * estimate_frame_period(compute_gaps(arrivals))
        ):
            return topic.name, lags
    return None
