"""Bayes' rule in closed form, with no state, clock or ROS."""

import math
from collections.abc import Sequence

from bayes_belief.errors import InputError


def posterior_binary(prior: float, p_if_true: float, p_if_false: float) -> float:
    """Return P(H | E) from P(H), P(E | H) and P(E | not H).

    >>> round(posterior_binary(0.05, 0.8, 0.1), 4)
    0.2963
    """
    if not 0 <= prior <= 1:
        raise InputError(f"prior must be between 0 and 1, not {prior}")
    _validate_weights("p_if_true", [p_if_true])
    _validate_weights("p_if_false", [p_if_false])
    return bayes_update([prior, 1 - prior], [p_if_true, p_if_false])[0]


def bayes_update(prior: Sequence[float], likelihood: Sequence[float]) -> list[float]:
    """Return the posterior over exclusive states. Neither argument need sum to one.

    >>> [round(p, 4) for p in bayes_update([0.3, 0.3, 0.4], [2 / 3, 1 / 6, 1 / 8])]
    [0.6667, 0.1667, 0.1667]
    """
    if len(prior) != len(likelihood):
        raise InputError(f"prior has {len(prior)} values but likelihood has {len(likelihood)}")
    _validate_weights("prior", prior)
    _validate_weights("likelihood", likelihood)
    scale = max(likelihood, default=0.0) or 1.0  # keeps tiny likelihoods from underflowing
    joint = [float(p * (value / scale)) for p, value in zip(prior, likelihood, strict=True)]
    evidence = math.fsum(joint)
    if evidence == 0:
        raise InputError("the evidence is impossible: every state has a prior or a likelihood of zero")
    return [value / evidence for value in joint]


def compute_vote_rate(rate: float, min_hits: int, frame_count: int) -> float:
    """Return the probability of at least `min_hits` hits in `frame_count` independent frames."""
    return math.fsum(
        math.comb(frame_count, k) * rate**k * (1 - rate) ** (frame_count - k)
        for k in range(min_hits, frame_count + 1)
    )


def to_odds(probability: float) -> float:
    """Return p / (1 - p)."""
    return probability / (1 - probability) if probability < 1 else math.inf


def _validate_weights(name: str, values: Sequence[float]) -> None:
    for value in values:
        if not 0 <= value < math.inf:
            raise InputError(f"{name} must be finite and not negative, not {value}")
