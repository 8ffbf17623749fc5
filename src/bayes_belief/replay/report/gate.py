"""Records the gate results of one belief, and presents them as a table and as strips under its lanes."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from bayes_belief.geometry.poses import IDENTITY, Pose
from bayes_belief.replay.report.reasons import REASON_DEFINITIONS
from bayes_belief.replay.report.shell import Section, Table
from bayes_belief.types import GateResult

MAX_SAMPLES = 5000  # per outcome, in addition to the first detection of each id


class Outcome(NamedTuple):
    """What a gate did with a detection. "replaced" means that it sent the estimate for a wrong pose."""

    action: Literal["forwarded", "replaced", "withheld"]
    reason: str = ""

    @property
    def label(self) -> str:
        action = "replaced by the estimate" if self.action == "replaced" else self.action
        return f"{action}: {self.reason}" if self.reason else action


class PoseSample(NamedTuple):
    """One detection that has a valid pose."""

    number: int  # counts the detections of its source, id and outcome, from 0
    hypothesis: str
    frame: str  # of `measurement` and `estimate`
    time: float
    measurement: Pose
    estimate: Pose | None
    has_orientation: bool


@dataclass(slots=True)
class SampleSet:
    """The detections of one outcome whose `number` is a multiple of `stride`."""

    samples: list[PoseSample] = field(default_factory=list)
    stride: int = 1
    group_count: int = 0  # the pairs of source and id that have this outcome

    def add_result(self, result: GateResult, number: int, time: float) -> None:
        measurement, (_, frame) = result.measurement, result.compute_position()
        if not (measurement and result.frame):
            return
        detections = result.frame.detections
        has_orientation = detections.oriented and (detections.poses or ())[result.index][3:] != IDENTITY[3:]
        self.samples.append(
            PoseSample(number, result.hypothesis, frame, time, measurement, result.estimate, has_orientation)
        )
        if len(self.samples) > MAX_SAMPLES + self.group_count:
            self.stride *= 2
            self.samples = [sample for sample in self.samples if sample.number % self.stride == 0]


class _Group(NamedTuple):
    """The detections of one source and id that had the same reasons."""

    outcome: Outcome
    times: "array[float]"
    sample_set: SampleSet


class GateRecorder:
    """Keeps the time of every gate result, and a bounded sample of the poses of each outcome."""

    def __init__(self) -> None:
        self.sample_sets: dict[Outcome, SampleSet] = defaultdict(SampleSet)
        self._groups: dict[tuple[str, str, str, str], _Group] = {}

    def record_result(self, result: GateResult, time: float) -> None:
        key = result.source, result.hypothesis, result.rejection_reason, result.outlier_reason
        _, times, sample_set = self._groups.get(key) or self._add_group(key)
        if len(times) % sample_set.stride == 0:
            sample_set.add_result(result, len(times), time)
        times.append(time)

    def count_replacements(self, source: str) -> Counter[str]:
        """Return how many detections of `source` were replaced by the estimate, by reason."""
        counts: Counter[str] = Counter()
        for (group_source, *_), (outcome, times, _) in self._groups.items():
            if group_source == source and outcome.action == "replaced":
                counts[outcome.reason] += len(times)
        return counts

    def make_strips(self, start_time: float, bin_width: float) -> dict[str, list[dict[str, Any]]]:
        """Return the times of each outcome, by id. Only the last time in each `bin_width` is kept."""
        strips = defaultdict(list)
        for (_, hypothesis, _, _), (outcome, all_times, _) in self._groups.items():
            times = np.sort(all_times)
            if bin_width:
                times = times[np.append(np.diff(np.floor(times / bin_width)) != 0, True)]
            relative_times = (times - start_time).astype(np.float32)
            strips[hypothesis].append(
                {"action": outcome.action, "label": outcome.label, "times": relative_times}
            )
        return strips

    def _add_group(self, key: tuple[str, str, str, str]) -> _Group:
        _, _, rejection_reason, outlier_reason = key
        if rejection_reason:
            outcome = Outcome("withheld", rejection_reason)
        else:
            outcome = Outcome("replaced" if outlier_reason else "forwarded", outlier_reason)
        self.sample_sets[outcome].group_count += 1
        self._groups[key] = _Group(outcome, array("d"), self.sample_sets[outcome])
        return self._groups[key]


def add_gate_table(section: Section, gates: Mapping[str, Mapping[str, Any]], recorder: GateRecorder) -> None:
    """Add a row per entry of `gates`, the summary's `forward` by source. An empty topic is a failure."""
    rows = []
    for source, gate in gates.items():
        reasons, replacements = _format_counts(gate["withheld"]), recorder.count_replacements(source)
        rows.append(
            (
                source,
                gate["topic"],
                gate["id"] or "any",
                f"{gate['forwarded']:,}",
                f"{gate['longest_gap']:.2f} s" if gate["longest_gap"] else "",
                "" if gate["longest_gate_gap"] is None else f"{gate['longest_gate_gap']:.2f} s",
                f"{sum(gate['withheld'].values()):,}",
                reasons,
            )
        )
        if replacements:
            section.facts.append(
                f"The gate replaced wrong poses of {source} by its estimate ({_format_counts(replacements)})."
            )
        if not any(other["forwarded"] for other in gates.values() if other["topic"] == gate["topic"]):
            no_detections = f"{source} never detected {gate['id'] or 'anything'}"
            section.faults.append(f"Nothing was forwarded to {gate['topic']} ({reasons or no_detections}).")
    section.definitions |= {
        reason.capitalize(): definition
        for reason, definition in REASON_DEFINITIONS.items()
        if any(outcome.reason == reason for outcome in recorder.sample_sets)
    }
    if rows:
        header = "Source", "Topic", "Id", "Forwarded", "Longest gap", "Longest gate gap", "Withheld", "Why"
        section.tables.append(Table("The gate", header, rows, answers=("Forwarded", "Withheld", "Why")))


def _format_counts(counts_by_reason: Mapping[str, int]) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in counts_by_reason.items())
