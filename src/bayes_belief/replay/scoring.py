"""Scoring a replay against truth files, beside what trusting each detection would have done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from bayes_belief.errors import InputError, listing
from bayes_belief.keyframes import parse_pair
from bayes_belief.replay.recorder import Event, Recorder, Verdicts
from bayes_belief.replay.run import Replay
from bayes_belief.replay.spans import Score, Spans, spans_of
from bayes_belief.truth import IntervalTruth, PairTruth, Truth, read_truth

_LEAST_OVERLAP = 0.05  # of the file's pairs or the run's, whichever are fewer; runs share a few by chance
_LINGERING = 5.0  # seconds after the truth has ended, beyond which being confirmed is more than a delay
_FAULTS = (
    "Confirmed when not there",
    "Released while still there",
    "There, but missed",
    "Gone, but still confirmed at the end",
)


class Row(NamedTuple):
    """One figure, for raw detections and for the belief. None is a figure that does not apply."""

    label: str
    meaning: str
    raw: float | None
    belief: float | None
    form: str = "{:,}"

    def text(self, value: float | None) -> str:
        return "-" if value is None else self.form.format(value)


@dataclass
class Comparison:
    """How one belief did."""

    rows: list[Row]
    labelled: str = ""  # a sentence on how much of the run the truth covers; empty with no truth
    faults: list[str] = field(default_factory=list)  # a sentence on each sort of mistake
    true_spans: dict[str, Spans] = field(default_factory=dict)  # of each hypothesis that was scored
    errors: dict[str, int] = field(default_factory=dict)  # likewise
    labels: dict[str, bool | None] = field(default_factory=dict)  # of each event


class Scorer:
    """Call `process_step` on each step of a replay, then `comparisons`. Its warnings join the replay's."""

    def __init__(self, replay: Replay, truths: Sequence[Path] = ()) -> None:
        self._replay, self.recorder = replay, Recorder(replay)
        self.process_step = self.recorder.process_step
        self._intervals: IntervalTruth | None = None
        self._pairs: PairTruth | None = None
        self._comparisons: dict[str, Comparison] = {}
        for path in truths:
            self._add_truth(read_truth(path))

    def comparisons(self) -> dict[str, Comparison]:
        """Return each belief's comparison, or raise InputError if the truth is that of another run."""
        if not self._comparisons:
            self.recorder.finish()
            judged = self._judged()
            found = {name: self._over_time(name, judged.get(name)) for name in self.recorder.decided}
            self._comparisons = found | self._of_all_events()
        return self._comparisons

    def figures(self) -> dict[str, Any]:
        """Return the scores against truth as JSON values, by belief."""
        return {
            name: {"labelled": each.labelled}
            | {
                row.label.lower().replace(" ", "_"): {"raw": row.raw, "belief": row.belief}
                for row in each.rows
            }
            for name, each in self.comparisons().items()
            if each.labelled
        }

    def text(self) -> str:
        """Return the scores against truth as a table for each belief."""
        lines = []
        for name, each in self.comparisons().items():
            if each.labelled:
                lines += [f"belief {name} against the truth: {each.labelled}", f"{'raw':>28}{'belief':>12}"]
                lines += [
                    f"  {row.label:<14}{row.text(row.raw):>12}{row.text(row.belief):>12}   {row.meaning}"
                    for row in each.rows
                ]
                lines += [f"  {fault}" for fault in each.faults]
        return "\n".join(lines)

    def _add_truth(self, truth: Truth) -> None:
        if isinstance(truth, PairTruth):
            earlier, form, beliefs = bool(self._pairs), "pairs of keyframes", len(self.recorder.events)
            self._pairs = truth
        else:
            earlier, form, beliefs = bool(self._intervals), "intervals", len(self.recorder.decided)
            self._intervals = truth
        if earlier:
            raise InputError(f"{truth.path} is a second truth file of {form}; join them in one")
        if not beliefs:
            raise InputError(f"{truth.path} holds {form}, which suit no belief of this configuration")

    @property
    def _start(self) -> float:
        return min(self._replay.start, self.recorder.first_frame)

    def _hypotheses(self, belief: str) -> list[str]:
        """Return those that were declared, seen or confirmed."""
        raw, declared = self.recorder.raw.get(belief), self._replay.tracker.config.beliefs[belief].declared
        return list(dict.fromkeys([*declared, *self.recorder.decided[belief], *(raw.edges if raw else ())]))

    def _judged(self) -> dict[str, IntervalTruth]:
        """Give the intervals to the only belief that they suit, or to each that shares an id with them."""
        truth, names = self._intervals, self.recorder.decided
        if not truth:
            return {}
        warn = self._replay.tracker.warnings.append
        spans = [span for spans in truth.intervals.values() for span in spans]
        if spans and not any(first < self.recorder.end and last > self._start for first, last in spans):
            warn(f"no interval of {truth.path} falls in the run, whose stamps start at {self._start:.3f}")
        judged = [
            name for name in names if len(names) == 1 or truth.intervals.keys() & self._hypotheses(name)
        ]
        if not judged:
            warn(f"no belief has any id of {truth.path} ({listing(truth.intervals, 8)})")
        return dict.fromkeys(judged, truth)

    def _over_time(self, belief: str, truth: IntervalTruth | None) -> Comparison:
        """As in calibration, an id is scored if the truth names it or the belief declares it."""
        recorder, raw, known = self.recorder, self.recorder.raw.get(belief), self._hypotheses(belief)
        raw_score, own, result = Score(), Score(), Comparison([])
        if not truth:
            for name, edges in raw.edges.items() if raw else ():
                confirmed = recorder.confirmed(belief, name)
                own.starts += len(confirmed)
                raw_score.add(spans_of(edges, recorder.end), confirmed, resumed_only=True)
            return Comparison(_against_belief(raw_score, own) if raw else [])
        faults: dict[str, list[str]] = {fault: [] for fault in _FAULTS}
        for name in dict.fromkeys([*self._replay.tracker.config.beliefs[belief].ids, *truth.intervals]):
            true = result.true_spans[name] = self._true_spans(truth, name)
            before = own.false_starts, own.dropouts, own.missed
            own.add(recorder.confirmed(belief, name), true)
            held = name in self._replay.tracker.beliefs[belief].confirmed
            lingers = held and len(true) > 0 and true[-1, 1] < recorder.end - _LINGERING
            counts = [
                *np.subtract((own.false_starts, own.dropouts, own.missed), before).tolist(),
                int(lingers),
            ]
            result.errors[name] = sum(counts)
            for fault, count in zip(_FAULTS, counts, strict=True):
                faults[fault] += [name] * bool(count)
            if raw:
                raw_score.add(spans_of(raw.edges.get(name, ()), recorder.end), true)
        scored, others = len(result.errors), [name for name in known if name not in result.errors]
        result.rows = _against_truth(raw_score if raw else None, own)
        result.labelled = f"{scored:,} of {scored + len(others):,} ids are labelled"
        result.labelled += f"; left out: {listing(others, 8)}." if others else "."
        result.faults = _faults(faults)
        if verdicts := [each for each in recorder.verdicts(belief) if each.hypothesis in result.true_spans]:
            _score_gate(result, verdicts)
        return result

    def _true_spans(self, truth: IntervalTruth, hypothesis: str) -> Spans:
        stamps, start, end = (
            np.reshape(truth.intervals.get(hypothesis, []), (-1, 2)),
            self._start,
            self.recorder.end,
        )
        spans = np.concatenate(
            [np.clip(stamps + p.shift, max(p.start, start), min(p.end, end)) for p in self.recorder.passes]
        )
        return np.asarray(spans[spans[:, 1] > spans[:, 0]])

    def _of_all_events(self) -> dict[str, Comparison]:
        truth, events = self._pairs, self.recorder.events
        found = {name: compare_events(each, truth) for name, each in events.items()}
        if truth:
            labels = {name: label for each in found.values() for name, label in each.labels.items()}
            common = sum(label is not None for label in labels.values())
            if common < _LEAST_OVERLAP * min(len(labels), len(truth.loops)):
                raise InputError(
                    f"{truth.path} labels {len(truth.loops):,} pairs, of which {common:,} are among the "
                    f"{len(labels):,} in this run; is it the truth of another run, or numbered differently?"
                )
        return found


def compare_events(events: Mapping[str, Event], truth: PairTruth | None = None) -> Comparison:
    """Score loop closures by how each ended."""
    labels = (
        {name: truth.label(*pair) if (pair := parse_pair(name)) else None for name in events}
        if truth
        else dict.fromkeys(events)
    )
    raw = Counter(labels[name] for name, event in events.items() if event.offered)
    own = Counter(labels[name] for name, event in events.items() if event.confirmed)
    result = Comparison([Row("Accepted", "at the end", raw.total(), own.total())], labels=labels)
    if truth:
        counts = Counter(labels.values())
        known = counts[True] + counts[False]
        loops = counts[True]
        result.rows += [
            Row("False closures", "accepted, but labelled no loop", raw[False], own[False]),
            Row("Left out", "labelled a loop, but not accepted", loops - raw[True], loops - own[True]),
            Row(
                "Precision", "true, of the accepted with a label", _precision(raw), _precision(own), "{:.1%}"
            ),
        ]
        result.labelled = (
            f"{known:,} of {len(labels):,} candidates are labelled ({known / max(len(labels), 1):.1%}), "
            f"and {own.total() - own[None]:,} of the {own.total():,} confirmed."
        )
        false = [name for name, event in events.items() if event.confirmed and labels[name] is False]
        result.faults = _faults({"Confirmed, but no loop": false})
    retracted = sum(event.state == "retracted" for event in events.values())
    result.rows.append(Row("Retracted", "accepted, then taken back", 0, retracted))
    return result


def _score_gate(result: Comparison, verdicts: Sequence[Verdicts]) -> None:
    """Count the detections, and those that were forwarded, while their id was not there."""
    offered: Counter[str] = Counter()
    forwarded: Counter[str] = Counter()
    for each in verdicts:
        starts, ends = result.true_spans[each.hypothesis].T
        false = int(np.sum(np.searchsorted(starts, each.times, "right") == np.searchsorted(ends, each.times)))
        offered[each.hypothesis] += false
        forwarded[each.hypothesis] += 0 if each.reason else false
    result.rows.append(
        Row("False poses", "forwarded, with nothing there", offered.total(), forwarded.total())
    )
    result.faults += _faults({"Forwarded when not there": list(+forwarded)})


def _faults(names: Mapping[str, list[str]]) -> list[str]:
    return [f"{fault}: {listing(found, 8)}." for fault, found in names.items() if found]


def _against_truth(raw: Score | None, own: Score) -> list[Row]:
    def figures(score: Score | None) -> list[float | None]:
        if score is None:
            return [None] * 5
        delay = round(median(score.delays), 6) if score.delays else None
        return [score.false_starts, score.dropouts, score.missed, delay, round(score.seconds_wrong, 6)]

    rows = [
        ("False starts", "on, with nothing there", "{:,}"),
        ("Dropouts", "off, while it was still there", "{:,}"),
        ("Missed", "there, and never on", "{:,}"),
        ("Delay", "median, from there to on", "{:.2f} s"),
        ("Time wrong", "summed over the labelled ids", "{:,.1f} s"),
    ]
    return [
        Row(label, meaning, a, b, form)
        for (label, meaning, form), a, b in zip(rows, figures(raw), figures(own), strict=True)
    ]


def _against_belief(raw: Score, own: Score) -> list[Row]:
    """With no truth, say what the belief filtered out, and not whether it was right."""
    return [
        Row("Starts", "times that an id came on", raw.starts, own.starts),
        Row("Ignored", "on outside any confirmed span", raw.false_starts, None),
        Row("Bridged", "off and on again within a confirmed span", raw.dropouts, None),
    ]


def _precision(labels: Counter[bool | None]) -> float | None:
    return labels[True] / known if (known := labels[True] + labels[False]) else None
