"""Evidence as text: updates as a table that shows Bayes' rule at work, and what a gate did."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from operator import attrgetter

from bayes_belief.replay.forwarding import GateEvent
from bayes_belief.types import Update

_NUMBERS = "prior", "P(e|true)", "P(e|false)", "evidence", "posterior"


def evidence_table(updates: Sequence[Update]) -> Iterator[str]:
    """Yield a heading, and a line for each update."""
    width = max(len("source"), *(len(update.source) for update in updates))
    outcomes = max(len("outcome"), *(len(update.outcome) for update in updates))
    yield f"{'time':>9}  {'source':<{width}}  {'outcome':<{outcomes}}" + "".join(f"{n:>12}" for n in _NUMBERS)
    for u in updates:
        numbers = u.prior, u.p_if_true, u.p_if_false, u.evidence, u.probability
        cells = "".join(f"{probability_text(number):>12}" for number in numbers)
        yield f"{u.time:9.3f}  {u.source:<{width}}  {u.outcome:<{outcomes}}{cells}  {u.decision}".rstrip()


def terms_table(terms: Mapping[str, float]) -> Iterator[str]:
    """Yield each named term of a log-odds, and the probability once that term has been added."""
    if terms:
        yield f"{'at the end':>12}{'log-odds':>12}{'probability':>14}"
    for (name, term), total in zip(terms.items(), accumulate(terms.values()), strict=True):
        yield f"{name:>12}{term:>+12.2f}{probability_text(1 / (1 + math.exp(min(-total, 700)))):>14}"


def gate_table(events: Iterable[GateEvent]) -> Iterator[str]:
    """Yield a line for each series of a gate's events with one result, and the position of its first."""
    for (hypothesis, reason), group in groupby(events, attrgetter("hypothesis", "reason")):
        first, *rest = group
        until, count = (f"to {rest[-1].time:.3f}", f" {len(rest) + 1:,} times") if rest else ("", "")
        result = f"withheld{count}: {reason}" if reason else f"forwarded{count}"
        where = "" if math.isnan(first.position[0]) else f"; at {position_text(first.position, first.frame)}"
        yield f"{first.time:9.3f} {until:<12} {hypothesis} {result}{where}"


def probability_text(p: float) -> str:
    """Write four decimals, or more where those would round to 0 or 1."""
    if 0 < p < 0.001 or p > 1e4:
        return f"{p:.2e}"
    return f"{p:.6f}" if 0.9999 < p < 1 else f"{p:.4f}"


def position_text(position: Sequence[float], frame: str | None) -> str:
    return f"({', '.join(f'{value:.2f}' for value in position)})" + (f" in {frame}" if frame else "")


def seconds(time: float) -> str:
    return f"{time:.10g} s"
