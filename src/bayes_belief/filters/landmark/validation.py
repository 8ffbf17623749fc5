"""Checking that a landmark belief has a map, and that its sources can confirm a landmark."""

from collections.abc import Mapping

from bayes_belief.errors import InputError
from bayes_belief.filters.detector.confirmability import (
    compute_hit_ratios,
    compute_max_probability,
)
from bayes_belief.settings.landmark import LandmarkConfig, LandmarkSourceConfig


def compute_recovery_probability(
    config: LandmarkConfig, source: LandmarkSourceConfig, frame_period: float
) -> float:
    """Return the probability that a hit every `frame_period` seconds gives a landmark at `floor`."""
    return compute_max_probability(
        config.floor, config.memory, frame_period, *compute_hit_ratios(source, *source.rates, frame_period)
    )


def compute_max_landmark_probability(
    config: LandmarkConfig, source: LandmarkSourceConfig, frame_period: float
) -> float:
    """Return the highest probability that the hits of `source` can give, from `floor` or from the prior."""
    d, f = source.rates
    prior = config.highest_prior
    return max(
        compute_recovery_probability(config, source, frame_period), prior * d / (prior * d + (1 - prior) * f)
    )


def validate_map(config: LandmarkConfig, sources: Mapping[str, LandmarkSourceConfig]) -> None:
    key, has_view = config.key, any(source.view for source in sources.values())
    if not config.ids:
        raise InputError(f"{key}.ids is missing: list the landmarks on the map")
    if (has_view or config.x or config.y) and not (config.x and config.y):
        raise InputError(f"{key} needs both x and y: the landmarks' positions on the map, beside ids")
