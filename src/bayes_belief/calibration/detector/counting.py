"""Counting the frames of a detector against their ground truth, with no filter."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayes_belief.calibration.result import BoolArray, Floats, RateCount
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.errors import InputError, listing
from bayes_belief.frame_period import MIN_GAP, estimate_frame_period
from bayes_belief.truth import IntervalTruth
from bayes_belief.types import DetectionFrame, InputEvent

_BOUNDARY_MARGIN = 1.0  # seconds at each end of a run in which transitions of the truth are ignored
_SPLIT_FRAME_FRACTION = 0.1  # messages closer than this fraction of the frame period belong to one frame


class CameraRecording(NamedTuple):
    """One camera's frames in one run."""

    run: RecordedRun
    events: list[InputEvent]
    frames: list[DetectionFrame]
    times: Floats

    @property
    def frame_period(self) -> float:
        """The seconds between frames."""
        intervals = np.diff(self.times)
        return estimate_frame_period(intervals[intervals > MIN_GAP].tolist()) or 1.0

    @property
    def is_frame_start(self) -> BoolArray:
        """Whether each message begins a frame, for a detector that splits a frame into several."""
        return np.asarray(np.diff(self.times, prepend=-math.inf) >= _SPLIT_FRAME_FRACTION * self.frame_period)

    def split(self, max_frames: int) -> list["CameraRecording"]:
        """Return equal segments of at most `max_frames` frames."""
        cuts = np.linspace(0, len(self.times), math.ceil(len(self.times) / max_frames) + 1).astype(int)
        return [
            CameraRecording(self.run, self.events[start:end], self.frames[start:end], self.times[start:end])
            for start, end in pairwise(cuts)
        ]


class DetectionTable(NamedTuple):
    """Columns with one row per observation: one id on one frame on which it could be detected."""

    hit: BoolArray
    previous_hit: BoolArray
    true: BoolArray
    score: Floats  # NaN where there is none

    @classmethod
    def concatenate(cls, parts: Iterable["DetectionTable"]) -> "DetectionTable":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def count_hits(self, label: str, rows: BoolArray) -> RateCount:
        """Count the hits in `rows`. Their lag-1 autocorrelation gives the effective sample size."""
        hit, previous_hit = self.hit[rows], self.previous_hit[rows]
        is_rare = hit == (2 * hit.sum() < len(hit))  # the rarer outcome, whose runs are truncated less often
        rare_fraction = is_rare.sum() / (len(hit) + 1)
        repeat_fraction = (hit == previous_hit)[is_rare].sum() / (is_rare.sum() + 1)
        rho = max(float((repeat_fraction - rare_fraction) / (1 - rare_fraction)), 0.0)
        return RateCount(label, int(hit.sum()), len(hit), (1 + rho) / (1 - rho))


class TruthStatistics(NamedTuple):
    """The durations and transitions of the ground truth, summed over ids and runs."""

    seconds: float
    true_seconds: float
    fall_count: int  # from true to false
    initially_true_count: int
    sequence_count: int


def list_recordings(runs: Sequence[RecordedRun], source: str) -> list[CameraRecording]:
    """Return the frames of each of a source's cameras, in each run."""
    recordings = []
    for run in runs:
        cameras = defaultdict(list)
        for event in run.events:
            if event.source == source and event.observation is not None:
                cameras[event.camera].append(event)
        for events in (events for events in cameras.values() if len(events) > 1):
            frames = [event.observation for event in events if isinstance(event.observation, DetectionFrame)]
            recordings.append(
                CameraRecording(run, events, frames, np.array([event.time for event in events]))
            )
    return recordings


def make_detection_table(
    frames: Sequence[DetectionFrame],
    names: Sequence[str],
    select_frames: Callable[[int], BoolArray],
    get_truth: Callable[[str], BoolArray],
) -> DetectionTable:
    """Return the observations of each id in turn, on the frames that `select_frames(index)` selects."""
    hits: dict[str, dict[int, float | None]] = defaultdict(dict)
    for frame_index, frame in enumerate(frames):
        for name, value in frame.hits.items():
            hits[name][frame_index] = value
    parts = []
    for index, name in enumerate(names):
        hit = np.zeros(len(frames), bool)
        score = np.full(len(frames), math.nan)
        selected = select_frames(index)
        hit[list(hits[name])], score[list(hits[name])] = True, np.array(list(hits[name].values()), float)
        parts.append(
            DetectionTable(
                hit[selected], np.r_[False, hit[:-1]][selected], get_truth(name)[selected], score[selected]
            )
        )
    return DetectionTable.concatenate(parts)


def evaluate_truth(run: RecordedRun, name: str, times: Floats) -> BoolArray:
    """Return the ground truth of `name` at `times`; all False if `run` has none."""
    return (
        run.truth.holds(name, times) if isinstance(run.truth, IntervalTruth) else np.zeros(len(times), bool)
    )


def compute_truth_statistics(runs: Sequence[RecordedRun], names: Sequence[str]) -> TruthStatistics:
    """Return the statistics of the ground truth, or raise InputError if it has only one class."""
    rows = []
    for run in runs:
        times = np.sort([event.time for event in run.events])
        seconds = times[-1] - times[0]
        margin = min(_BOUNDARY_MARGIN, seconds / 10)
        times = np.clip(times, times[0] + margin, times[-1] - margin)
        for true in (evaluate_truth(run, name, times) for name in names):
            rows.append((seconds, seconds * true.mean(), (true[:-1] & ~true[1:]).sum(), true[0]))
    seconds, true_seconds, fall_count, initially_true_count = np.sum(rows, axis=0).tolist()
    if true_seconds in (0, seconds):
        raise InputError(
            f"the truth has one class only: every id in it is always {'true' if true_seconds else 'false'}; "
            "add an id or a time of the other class, or calibrate without --truth"
        )
    return TruthStatistics(seconds, true_seconds, round(fall_count), round(initially_true_count), len(rows))


def list_detected_ids(runs: Sequence[RecordedRun]) -> list[str]:
    """Return the id of each hit."""
    frames = (event.observation for run in runs for event in run.events)
    return [name for frame in frames if isinstance(frame, DetectionFrame) for name in frame.hits]


def validate_truth(run: RecordedRun) -> None:
    """Raise InputError if the times or the ids of the ground truth do not match `run`."""
    if not isinstance(run.truth, IntervalTruth):
        return
    first, last = min(event.time for event in run.events), max(event.time for event in run.events)
    intervals_by_id = {name: spans for name, spans in run.truth.intervals.items() if spans}
    detected_ids = list_detected_ids([run])
    spans = [span for id_spans in intervals_by_id.values() for span in id_spans]
    if spans and not any(start <= last and end > first for start, end in spans):
        raise InputError(
            f"{run.truth.path} ({min(spans)[0]:.1f} to {max(end for _, end in spans):.1f} s) does not "
            f"overlap the time of {run.bag} ({first:.1f} to {last:.1f} s); use the messages' stamps, "
            "and one truth file for each bag, in order"
        )
    if spans and not intervals_by_id.keys() & detected_ids:
        raise InputError(
            f"{run.truth.path} names no id in {run.bag}: it has {listing(intervals_by_id, 8)}, "
            f"but the bag has {listing(dict.fromkeys(detected_ids), 8) or 'no detections'}"
        )
