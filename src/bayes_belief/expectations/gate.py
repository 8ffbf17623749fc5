"""Expectations of a source's gate: what it forwards, how steadily, and from where."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from bayes_belief.errors import InputError, listing
from bayes_belief.expectations.evidence import gate_table, position_text, seconds
from bayes_belief.expectations.history import History, Violation, belief_behind_gate, kind_of
from bayes_belief.replay.forwarding import GateEvent, counts_text, longest_gap
from bayes_belief.replay.gate_gaps import GateGap
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import REQUIRED, Numbers, setting

GATE_CHECKS = "only_forwarded", "forwarded", "withheld", "longest_gap", "longest_gate_gap", "near"
#: The room that `--update` leaves: as a share of a count, in seconds of a gap, and in metres.
COUNT_MARGIN, GAP_MARGIN, DISTANCE_MARGIN = 0.02, 0.25, 0.05
_ROUNDING = 1e-6
_LINES_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class GateExpectation:
    source: str = setting("text", REQUIRED, "The name of a source that has `forward`.")
    hypothesis: str = setting("name", "", "Count only this id or closure.")
    during: tuple[float, ...] | None = setting("numbers", None, "Count only this time.", "(-inf, inf)")
    only_forwarded: tuple[str, ...] | None = setting("names", None, "All that were ever forwarded.")
    forwarded: tuple[int, ...] | None = setting("integers", None, "How many, or a range.", "[0, inf)")
    withheld: tuple[int, ...] | None = setting("integers", None, "How many, or a range.", "[0, inf)")
    longest_gap: float | None = setting("number", None, "The most seconds with none forwarded.", "(0, inf)")
    longest_gate_gap: float | None = setting(
        "number", None, "The most seconds with an id detected but not forwarded.", "[0, inf)"
    )
    near: tuple[float, ...] | None = setting(
        "numbers", None, "Where every forwarded pose lies.", "(-inf, inf)"
    )
    frame: str | None = setting("text", None, "The frame of `near`.")
    within: float | None = setting("number", None, "The most metres from `near`.", "[0, inf)")
    recorded: bool = setting("flag", False, "Written by `--update`, which may replace it.")

    @property
    def times(self) -> list[float]:
        return list(self.during or ())

    def __str__(self) -> str:
        clauses = [f"{verb} {' to '.join(map(str, counts))}" for verb, counts in self._counts() if counts]
        if self.only_forwarded is not None:
            clauses.append(f"forwards only {listing(self.only_forwarded, 8) or 'nothing'}")
        if self.longest_gap:
            clauses.append(f"leaves no gap over {seconds(self.longest_gap)}")
        if self.longest_gate_gap is not None:
            clauses.append(f"makes no gate gap over {seconds(self.longest_gate_gap)}")
        if self.near:
            clauses.append(
                f"forwards poses within {self.within:g} m of {position_text(self.near, self.frame)}"
            )
        scope = f"for {self.hypothesis} " * bool(self.hypothesis)
        scope += f"from {self.during[0]:.10g} to {seconds(self.during[1])} " if self.during else ""
        return f"the gate of {self.source} {scope}{' and '.join(clauses)}"

    def problem(self) -> str:
        """Say why it is unclear or could not fail, or return ""."""
        if all(getattr(self, check) is None for check in GATE_CHECKS):
            return f"it checks nothing; add one of {', '.join(GATE_CHECKS)}"
        if self.only_forwarded is not None and self.hypothesis:
            return "only_forwarded is about the whole gate; remove `hypothesis`"
        if self.during is not None and (len(self.during) != 2 or self.during[0] > self.during[1]):
            return "during must be [start, end], in that order"
        for _, counts in self._counts():
            if counts is not None and (len(counts) not in (1, 2) or counts[0] > counts[-1]):
                return "forwarded and withheld must each be one number, or [least, most]"
        if (self.near is None) != (self.within is None) or (self.frame and not self.near):
            return "`near` needs `within`, in metres; `within` and `frame` are only for `near`"
        return "near must be [x, y] or [x, y, z]" * (self.near is not None and len(self.near) not in (2, 3))

    def refuse_unknown_names(self, config: Config) -> None:
        belief = belief_behind_gate(config, self.source)
        if self.longest_gate_gap is not None and kind_of(config, belief).events:
            raise InputError(
                f"longest_gate_gap needs a detector, but sources.{self.source} forwards each closure once"
            )
        for name in filter(None, [self.hypothesis, *(self.only_forwarded or ())]):
            kind_of(config, belief).validate_hypothesis(config.beliefs[belief], name)

    def subject(self, history: History) -> object:
        """Return what it shares with the recorded expectation that it makes needless, if any."""
        whole = not self.during and (self.recorded or self.only_forwarded is not None)
        return (GateExpectation, self.source, self.hypothesis, bool(self.near), self.frame) if whole else None

    def violations(self, history: History) -> Iterator[Violation]:
        events = self._events(history)
        sent = [event for event in events if not event.reason]
        if (self.longest_gap or self.longest_gate_gap is not None or self.near) and not sent:
            yield Violation(self.hypothesis, "forwards nothing", None)
            return
        for (verb, counts), count in zip(self._counts(), (len(sent), len(events) - len(sent)), strict=True):
            if counts and not counts[0] <= count <= counts[-1]:
                yield Violation(self.hypothesis, f"{verb} {count:,}", None)
        if self.only_forwarded is not None:
            yield from self._other_ids(self.only_forwarded, sent, history)
        if self.longest_gap:
            start, end = longest_gap([*self.times[:1], *(event.time for event in sent), *self.times[1:]])
            if end - start > self.longest_gap + _ROUNDING:
                yield Violation(self.hypothesis, f"forwards nothing from {start:.10g} to {seconds(end)}", end)
        if self.longest_gate_gap is not None:
            for gap in self._find_gate_gaps(events, history):
                if gap.end - gap.start > self.longest_gate_gap + _ROUNDING:
                    interval = f"from {gap.start:.10g} to {seconds(gap.end)}"
                    yield Violation(gap.hypothesis, f"withholds {gap.hypothesis} {interval}", gap.end)
        if self.near:
            yield from self._distant_poses(self.near, sent)

    def describe_failure(self, found: list[Violation], history: History) -> Iterator[str]:
        """Yield what happened, and what the gate did up to then."""
        yield from (f"but it {violation.happened}" for violation in found[:_LINES_SHOWN])
        events, first = self._events(history), found[0]
        reasons = Counter(event.reason for event in events)
        yield f"  {counts_text(reasons.pop('', 0), dict(reasons.most_common()))}"
        shown = [event for event in events if first.time is None or event.time <= first.time]
        yield from (f"  {line}" for line in list(gate_table(shown))[-_LINES_SHOWN:])
        if shown:
            belief, last = history.config.sources[self.source].belief, shown[-1]
            yield f"  more: {history.explain_command(belief, first.hypothesis or last.hypothesis, last.time)}"

    def _counts(self) -> list[tuple[str, tuple[int, ...] | None]]:
        return [("forwards", self.forwarded), ("withholds", self.withheld)]

    def _events(self, history: History) -> list[GateEvent]:
        start, end = self.during or (-math.inf, math.inf)
        return [e for e in history.gate(self.source, self.hypothesis or None) if start <= e.time <= end]

    def _find_gate_gaps(self, events: list[GateEvent], history: History) -> list[GateGap]:
        """Return the gate gaps of the ids of `events`, clipped to `during`, the longest first.

        The wait before the first forwarded detection of an id counts only if `during` is given.
        """
        start, end = self.during or (-math.inf, math.inf)
        gaps = [
            gap._replace(start=max(gap.start, start), end=min(gap.end, end))
            for name in dict.fromkeys(event.hypothesis for event in events)
            for gap in history.get_gate_gaps(self.source, name)
            if self.during or not gap.is_initial
        ]
        return sorted(gaps, key=lambda gap: gap.start - gap.end)

    def _other_ids(
        self, names: tuple[str, ...], sent: list[GateEvent], history: History
    ) -> Iterator[Violation]:
        belief = history.config.sources[self.source].belief
        first = {event.hypothesis: event.time for event in reversed(sent)}
        actual, expected = ({history.key(belief, name): name for name in each} for each in (first, names))
        for name in sorted(
            (actual[key] for key in actual.keys() - expected.keys()), key=lambda n: (first[n], n)
        ):
            yield Violation(name, f"forwards {name} too, at {seconds(first[name])}", first[name])
        yield from (
            Violation(n, f"never forwards {n}", None) for key, n in expected.items() if key not in actual
        )

    def _distant_poses(self, near: Numbers, sent: list[GateEvent]) -> Iterator[Violation]:
        frames = _placed_by_frame(sent)
        placed = frames.get(self.frame or next(iter(frames), ""))
        if not placed or (len(frames) > 1 and not self.frame):
            has = f"poses in {listing(frames)}; name one as `frame`" if frames else "no poses"
            yield Violation(self.hypothesis, f"forwards {has}", None)
        elif far := [
            e for e in placed if math.dist(e.position[: len(near)], near) > (self.within or 0) + 1e-9
        ]:
            first = f"the first at {position_text(far[0].position, far[0].frame)}, at {seconds(far[0].time)}"
            yield Violation(far[0].hypothesis, f"forwards {len(far):,} further away, {first}", far[0].time)


def record_gates(history: History) -> Iterator[GateExpectation]:
    """Yield what each gate forwarded, and for each marker how often, how steadily and from where."""
    for source, settings in history.config.sources.items():
        if not settings.forward:
            continue
        sent = defaultdict(list)
        for event in history.gate(source):
            if not event.reason:
                sent[event.hypothesis].append(event)
        yield GateExpectation(source=source, only_forwarded=tuple(sent), recorded=True)
        for name, events in () if kind_of(history.config, settings.belief).events else sent.items():
            recorded = partial(GateExpectation, source=source, hypothesis=name, recorded=True)
            margin, (start, end) = math.ceil(COUNT_MARGIN * len(events)), longest_gap(e.time for e in events)
            counts = max(len(events) - margin, 1), len(events) + margin
            gate_gaps = (
                gap.end - gap.start for gap in history.get_gate_gaps(source, name) if not gap.is_initial
            )
            yield recorded(
                forwarded=counts,
                longest_gap=round(max(end - start, 0) + GAP_MARGIN, 2),
                longest_gate_gap=round(max(gate_gaps, default=0.0) + GAP_MARGIN, 2),
            )
            frames = _placed_by_frame(events)
            for frame, placed in frames.items():
                axes = zip(*(event.position for event in placed), strict=True)
                centre = tuple(round((min(axis) + max(axis)) / 2, 2) + 0.0 for axis in axes)
                radius = max(math.dist(event.position, centre) for event in placed)
                if frame or len(frames) == 1:
                    yield recorded(
                        near=centre, frame=frame or None, within=round(radius + DISTANCE_MARGIN, 2)
                    )


def _placed_by_frame(events: list[GateEvent]) -> dict[str, list[GateEvent]]:
    frames = defaultdict(list)
    for event in events:
        if math.isfinite(sum(event.position)):
            frames[event.frame].append(event)
    return frames
