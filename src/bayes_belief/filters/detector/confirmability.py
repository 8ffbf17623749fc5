"""Checking that the hits of a detector can reach `confirm_threshold`."""

import math
from collections.abc import Callable, Mapping

from bayes_belief.errors import InputError
from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.evidence import compute_repeat_probability
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.detector import DetectorConfig

_CANDIDATE_FRAME_PERIODS = [2.0**k for k in range(-10, 5)]  # seconds, for a source with no `frame_period`


def validate_confirmable(
    config: BeliefConfig,
    sources: Mapping[str, DetectorConfig],
    get_max_probability: Callable[[str, float], float],
) -> None:
    """Raise InputError if `get_max_probability(source, frame_period)` is always below the threshold."""
    max_probability = max(
        get_max_probability(name, frame_period)
        for name, source in sources.items()
        for frame_period in ([source.frame_period] if source.frame_period else _CANDIDATE_FRAME_PERIODS)
    )
    if max_probability < config.confirm_threshold:
        raise InputError(
            f"{config.key} could never be confirmed: consecutive hits reach {max_probability:.3f}, below "
            "confirm_threshold; raise prior or memory, or lower correlation_time or false_alarm_rate"
        )


def compute_hit_ratios(source: DetectorConfig, d: float, f: float, dt: float) -> tuple[float, float]:
    """Return the likelihood ratios of a hit with the best score, and of a repeat `dt` seconds later.

    `d` is the detection rate and `f` the false-alarm rate.
    """
    d *= math.exp(max(source.score_model.log_ratios)) if source.score_model else 1.0
    rho = compute_repeat_probability(source, dt)
    return d / f, (rho + (1 - rho) * d) / (rho + (1 - rho) * f)


def compute_max_probability(
    prior: float, memory: float, dt: float, first_ratio: float, repeat_ratio: float
) -> float:
    """Return the highest probability that a hit every `dt` seconds can give; see `compute_hit_ratios`.

    The odds converge to the fixed point of o = repeat_ratio * predict(o), which is a quadratic.
    """
    first_ratio, repeat_ratio = min(first_ratio, 1e100), min(repeat_ratio, 1e100)
    decay = -math.expm1(-dt / memory)
    gain, loss = decay * prior, decay * (1 - prior)
    slope = repeat_ratio * (1 - loss) - (1 - gain)
    steady_odds = (
        (slope + math.sqrt(slope**2 + 4 * loss * repeat_ratio * gain)) / (2 * loss) if loss else math.inf
    )
    return 1 - 1 / (1 + max(steady_odds, first_ratio * to_odds(prior)))
