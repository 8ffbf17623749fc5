"""The calculator's answers, in words and tables."""

import math
from collections.abc import Sequence

from bayes_belief.filters.bayes import to_odds
from bayes_belief.odds.model import MOST_FRAMES, POPULATION, Detector, Timing
from bayes_belief.settings.marker import MarkerConfig, MarkerSourceConfig


def one_look(detector: Detector, threshold: float) -> list[str]:
    """Return Bayes' rule for a hit and a miss: as probabilities, as counts and as odds."""
    both = detector.hit, detector.miss
    hits = detector.hits_to_reach(threshold)
    return [
        *_table(
            ("One look", "hit", "miss"),
            ("  prior       P(true)", *(_chance(outcome.prior) for outcome in both)),
            ("  likelihood  P(outcome | true)", *(_chance(outcome.p_if_true) for outcome in both)),
            ("              P(outcome | false)", *(_chance(outcome.p_if_false) for outcome in both)),
            ("  evidence    P(outcome)", *(_chance(outcome.evidence) for outcome in both)),
            ("  posterior   P(true | outcome)", *(_chance(outcome.posterior) for outcome in both)),
            ("", "", ""),
            (f"In {POPULATION:,} looks", "hit", "miss"),
            *(
                (f"  {_count(POPULATION * share)} {word}", *(_count(outcome.counts[k]) for outcome in both))
                for k, (word, share) in enumerate([("real", detector.prior), ("false", 1 - detector.prior)])
            ),
            ("", "", ""),
            ("As odds", "hit", "miss"),
            ("  prior odds", *(_odds(outcome.prior) for outcome in both)),
            ("  x likelihood ratio", *(f"{outcome.ratio:.4g}" for outcome in both)),
            ("  = posterior odds", *(_odds(outcome.posterior) for outcome in both)),
        ),
        "",
        f"Independent hits needed to reach {threshold:g}: {hits:,}",
    ]


def vote(detector: Detector, needed: int, frames: int) -> list[str]:
    voter = detector.voting(needed, frames)
    return _table(
        (f"A vote of {needed} in {frames} independent frames", ""),
        ("  detection rate", _chance(voter.detection_rate)),
        ("  false-alarm rate", _chance(voter.false_alarm_rate)),
        *(
            (f"  posterior if it {verb}", _chance(outcome.posterior) if outcome.evidence else "-")
            for verb, outcome in [("fires", voter.hit), ("does not", voter.miss)]
        ),
    )


def over_time(
    timing: Timing, belief: MarkerConfig, source: MarkerSourceConfig, frame_rate: float
) -> list[str]:
    def span(frames: float | None, never: str, less: int = 0) -> str:
        if frames is None:
            return f"more than {MOST_FRAMES:,} frames"
        if frames == math.inf:
            return never
        return f"{(frames - less) / frame_rate:.2f} s ({frames:,} frame{'s' * (frames != 1)})"

    voting = f", vote {list(source.vote)}" if source.vote else ""
    gap = span(timing.longest_gap, "any: misses never release it")
    return [
        f"A marker belief at {frame_rate:g} Hz (memory {belief.memory:g} s, correlation_time "
        f"{source.correlation_time:g} s, release_after {belief.release_after:g} s{voting})",
        f"  time to confirm from the prior        {span(timing.confirm_from_prior, 'never', 1)}",
        f"  time to confirm after a long absence  {span(timing.confirm_after_absence, 'never', 1)}",
        f"  longest gap survived                  {'none' if timing.confirm_from_prior == math.inf else gap}",
    ]


def _table(*rows: Sequence[str]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for label, *cells in rows]
    return ["   ".join(line).rstrip() for line in lines]


def _chance(p: float) -> str:
    """Give four decimals, or more where those would show a false 0 or 1."""
    if 0 < p < 0.001:
        return f"{p:.3g}"
    return f"{p:.{min(math.ceil(-math.log10(1 - p)) + 1, 16)}f}" if 0.9999 < p < 1 else f"{p:.4f}"


def _count(looks: float) -> str:
    return f"{looks:.2g}" if looks < 1 else f"{looks:,.1f}".removesuffix(".0")


def _odds(p: float) -> str:
    if p in (0, 1):
        return f"{p:g} : {1 - p:g}"
    odds = to_odds(p)
    return f"{odds:.4g} : 1" if odds >= 1 else f"1 : {1 / odds:.4g}"
