"""Expectations of a belief: what it confirms, when, and with what probability."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from bayes_belief.errors import InputError, listing
from bayes_belief.expectations.evidence import evidence_table, probability_text, seconds
from bayes_belief.expectations.history import History, Violation, kind_of
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import REQUIRED, setting

CHECKS = "confirmed_by", "confirmed_during", "never_confirmed", "only_confirmed", "at", "spans"
HYPOTHESES_SHOWN = 3
_ROWS_SHOWN = 8
_ROUNDING = 1e-9
_TIME = "(-inf, inf)"


@dataclass(frozen=True, kw_only=True)
class BeliefExpectation:
    belief: str = setting(
        "text", REQUIRED, "The belief's name in the configuration; for a gate, give `source`."
    )
    hypothesis: str = setting("name", "", "An id, or a closure's `query:match`.")
    confirmed_by: float | None = setting("number", None, "First confirmed no later than this.", _TIME)
    confirmed_during: tuple[float, ...] | None = setting("numbers", None, "Confirmed all through.", _TIME)
    never_confirmed: bool | None = setting("flag", None, "Not confirmed at any time.")
    only_confirmed: tuple[str, ...] | None = setting("names", None, "All that were ever confirmed.")
    at: float | None = setting("number", None, "When `probability` holds.", _TIME)
    probability: float | None = setting("number", None, "The probability `at` a time.", "[0, 1]")
    spans: tuple[float, ...] | None = setting(
        "numbers", None, "Each confirmation and release.", "(-inf, inf]"
    )
    within: float | None = setting("number", None, "The tolerance of `probability` or `spans`.", "[0, inf)")
    recorded: bool = setting("flag", False, "Written by `--update`, which may replace it.")

    @property
    def tolerance(self) -> float:
        return self.within if self.within is not None else 0.001 if self.spans is None else 0.25

    @property
    def times(self) -> list[float]:
        """Every time that it names."""
        named = self.confirmed_by, self.at, *(self.confirmed_during or ()), *(self.spans or ())
        return [time for time in named if time is not None and time < math.inf]

    def __str__(self) -> str:
        clauses = []
        if self.confirmed_by is not None:
            clauses.append(f"confirmed by {seconds(self.confirmed_by)}")
        if self.confirmed_during:
            clauses.append(f"confirmed throughout {_spans_text(self.confirmed_during)}")
        if self.never_confirmed:
            clauses.append("never confirmed")
        if self.only_confirmed is not None:
            clauses.append(f"confirms only {listing(self.only_confirmed, 8) or 'nothing'}")
        if self.at is not None:
            clauses.append(f"at {self.probability:g} within {self.tolerance:g} at {seconds(self.at)}")
        if self.spans:
            clauses.append(f"confirmed just {_spans_text(self.spans)}, within {seconds(self.tolerance)}")
        return " ".join(filter(None, [self.belief, self.hypothesis, " and ".join(clauses)]))

    def problem(self) -> str:
        """Say why it is unclear or could not fail, or return ""."""
        checks = [check for check in CHECKS if getattr(self, check) is not None]
        during, spans = self.confirmed_during, self.spans or ()
        if (self.at is None) != (self.probability is None):
            return "`at` and `probability` go together; add the other"
        if not checks:
            return f"it checks nothing; add one of {', '.join(CHECKS)}"
        if len(checks) > 1 and (alone := next((c for c in checks if c in ("only_confirmed", "spans")), "")):
            return f"{alone} must be an expectation of its own"
        if self.only_confirmed is None and not self.hypothesis:
            return f"{checks[0]} needs a hypothesis"
        if self.only_confirmed is not None and self.hypothesis:
            return "only_confirmed is about the whole belief; remove `hypothesis`"
        if self.never_confirmed is False:
            return "`never_confirmed: false` checks nothing; use confirmed_by"
        if during is not None and (len(during) != 2 or during[0] > during[1]):
            return "confirmed_during must be [start, end], in that order"
        if any(a > b or a == math.inf for a, b in zip(spans[::2], spans[1::2], strict=True)):
            return "each of spans must be [confirmed, released], in that order"
        if self.within is not None and self.at is None and not spans:
            return "`within` is only for `probability` and `spans`"
        if self.probability is not None and self.tolerance >= max(self.probability, 1 - self.probability):
            return f"every probability is within {self.tolerance:g} of {self.probability:g}; lower `within`"
        return ""

    def refuse_unknown_names(self, config: Config) -> None:
        kind = kind_of(config, self.belief)
        for name in self.only_confirmed or filter(None, [self.hypothesis]):
            kind.validate_hypothesis(config.beliefs[self.belief], name)

    def subject(self, history: History) -> object:
        """Return what it shares with the recorded expectation that it makes needless, if any."""
        if self.spans and self.belief in history.config.beliefs:
            return history.key(self.belief, self.hypothesis)
        return None if self.only_confirmed is None else self.belief

    def violations(self, history: History) -> Iterator[Violation]:
        if self.spans and self.tolerance >= history.duration - history.beginning > 1:
            raise InputError(
                f"every time in {history.bag} is within {seconds(self.tolerance)}; lower `within`"
            )
        if self.only_confirmed is not None:
            return _only_confirmed(self.belief, self.only_confirmed, history)
        return (Violation(self.hypothesis, *found) for found in _one_hypothesis(self, history))

    def describe_failure(self, found: list[Violation], history: History) -> Iterator[str]:
        """Yield what happened, and the evidence that led there."""
        for violation in found[:HYPOTHESES_SHOWN]:
            yield f"but {self.belief} {violation.hypothesis} {violation.happened}"
            yield from (f"  {line}" for line in _evidence(self.belief, violation, history))
        if rest := [violation.hypothesis for violation in found[HYPOTHESES_SHOWN:]]:
            yield f"and these differ too: {listing(rest)}"


def record_beliefs(history: History) -> Iterator[BeliefExpectation]:
    """Yield what each belief confirmed, and when. Of closures, only the retracted have their times."""
    for belief in history.config.beliefs:
        names = history.confirmed(belief)
        yield BeliefExpectation(belief=belief, only_confirmed=tuple(names), recorded=True)
        for name in () if history.went_back else names:
            edges = [*chain(*history.spans(belief, name))]
            if not kind_of(history.config, belief).events or edges[1] < math.inf:
                spans = tuple(
                    t if t == math.inf else min(max(round(t, 2), history.beginning), history.duration)
                    for t in edges
                )
                yield BeliefExpectation(
                    belief=belief, hypothesis=name, spans=spans, within=0.25, recorded=True
                )


def _only_confirmed(belief: str, names: Sequence[str], history: History) -> Iterator[Violation]:
    expected = {history.key(belief, name) for name in names}
    for name in history.confirmed(belief):
        if history.key(belief, name) not in expected:
            first = history.spans(belief, name)[0][0]
            yield Violation(name, f"was confirmed too, at {seconds(first)}", first)
    yield from (
        Violation(name, "was never confirmed", None) for name in names if not history.spans(belief, name)
    )


def _one_hypothesis(e: BeliefExpectation, history: History) -> Iterator[tuple[str, float | None]]:
    spans = history.spans(e.belief, e.hypothesis)
    if not spans and (e.confirmed_by is not None or e.confirmed_during or e.spans):
        yield "was never confirmed", None
        return
    if e.confirmed_by is not None and spans[0][0] > e.confirmed_by:
        yield f"was first confirmed at {seconds(spans[0][0])}", spans[0][0]
    if e.confirmed_during:
        first, last = e.confirmed_during
        released = next((end for start, end in spans if start <= first < end), None)
        if released is None:
            yield f"was not confirmed at {seconds(first)}, only {_spans_text([*chain(*spans)])}", first
        elif released <= last:
            yield f"was released at {seconds(released)}", released
    if e.never_confirmed and spans:
        yield f"was confirmed at {seconds(spans[0][0])}", spans[0][0]
    if e.at is not None and e.probability is not None:
        row = history.latest(e.belief, e.hypothesis, e.at)
        if row is None:
            yield f"had no update by {seconds(e.at)}", e.at
        elif abs(row.probability - e.probability) > e.tolerance + _ROUNDING:
            yield f"was at {row.probability:.6g}, as of {seconds(row.time)}", e.at
    if e.spans:
        yield from _first_difference(e.spans, [*chain(*spans)], e.tolerance)


def _first_difference(
    expected: Sequence[float], actual: Sequence[float], tolerance: float
) -> Iterator[tuple[str, float]]:
    for i, (wanted, found) in enumerate(zip_longest(expected, actual, fillvalue=math.inf)):
        if wanted != found and abs(wanted - found) > tolerance + _ROUNDING:
            verb = "released" if i % 2 else "confirmed"
            what = f"{verb} at {seconds(found)}" if found < wanted else f"not yet {verb} at {seconds(wanted)}"
            yield f"was {what}; it was confirmed {_spans_text(actual)}", min(wanted, found)
            return


def _evidence(belief: str, violation: Violation, history: History) -> Iterator[str]:
    rows, time = history.updates(belief, violation.hypothesis), violation.time
    if not rows:
        yield f"it has no updates; {history.known_hypotheses_hint([belief])}"
        return
    if time is None:
        best = max(rows, key=lambda row: row.probability)
        time, threshold = best.time, history.config.beliefs[belief].confirm_threshold
        highest = probability_text(best.probability)
        yield f"its highest was {highest} at {seconds(time)}; it needs {threshold:g}"
    before = [row for row in rows if row.time <= time]
    outcomes = Counter(row.outcome for row in before)
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    yield f"up to {seconds(time)}: {counts or 'no update; the first ones follow'}"
    yield from evidence_table(before[-_ROWS_SHOWN:] or rows[:_ROWS_SHOWN])
    yield f"more: {history.explain_command(belief, violation.hypothesis, time)}"


def _spans_text(edges: Sequence[float]) -> str:
    pairs = zip(edges[::2], edges[1::2], strict=True)
    return listing((f"{a:.10g} to {'the end' if b == math.inf else seconds(b)}" for a, b in pairs), 6)
