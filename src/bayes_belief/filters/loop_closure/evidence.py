"""The likelihood ratio of a source's outcome, and the validation of a belief's settings."""

import math
from collections.abc import Mapping

from bayes_belief.errors import InputError
from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.evidence import compute_score_log_ratio
from bayes_belief.keyframes import parse_pair
from bayes_belief.settings.loop_closure import ClosureSourceConfig, LoopClosureConfig

ClosureSources = Mapping[str, ClosureSourceConfig]


def to_log_odds(probability: float) -> float:
    return math.log(to_odds(probability))


def compute_prior_log_odds(config: LoopClosureConfig, prior: float) -> float:
    """Return the log-odds of `prior`, clamped by `config.floor`."""
    return to_log_odds(min(max(prior, config.floor), 1 - config.floor))


def compute_likelihood(source: ClosureSourceConfig, is_hit: bool, score: float | None) -> tuple[float, float]:
    """Return the log likelihood ratio of an outcome, and its probability given a false closure."""
    detection_rate, false_alarm_rate = source.rates
    if is_hit:
        score_log_ratio = compute_score_log_ratio(source.score_model, score)
        return math.log(detection_rate / false_alarm_rate) + score_log_ratio, false_alarm_rate
    return math.log((1 - detection_rate) / (1 - false_alarm_rate)), 1 - false_alarm_rate


def compute_implied_log_ratio(check_source: str, sources: ClosureSources) -> float:
    """Return the log ratio of the candidate that a check implies: the first recogniser's, or the default."""
    for name, source in sources.items():
        if name != check_source and not source.fields.passed and (source.fields.query or not source.topic):
            return compute_likelihood(source, True, None)[0]
    return math.log(ClosureSourceConfig.detection_rate / ClosureSourceConfig.false_alarm_rate)


def validate_settings(config: LoopClosureConfig, sources: ClosureSources) -> None:
    """Raise InputError if the settings are inconsistent, or could never confirm a closure."""
    if config.memory != math.inf:
        raise InputError(f"{config.key}.memory must be .inf, because a loop closure is a static state")
    for name in config.ids:
        if not parse_pair(name):
            raise InputError(
                f"{config.key}.ids: '{name}' is not a pair of keyframes; write it as \"query:match\""
            )
    max_log_odds = _compute_max_log_odds(config, sources)
    if max_log_odds < to_log_odds(config.confirm_threshold):
        raise InputError(
            f"{config.key} can reach only {1 / (1 + math.exp(-max_log_odds)):.4g}, so nothing could be "
            "confirmed; lower confirm_threshold, raise a source's run.ceiling, or add a check"
        )


def _compute_max_log_odds(config: LoopClosureConfig, sources: ClosureSources) -> float:
    """Return an upper bound on the log-odds. A source with no `fields.query` may deliver poses or checks."""
    proposed = compute_prior_log_odds(config, config.highest_prior)
    inherited, checks, implied = -math.inf, 0.0, 0.0
    for name, source in sources.items():
        if source.fields.pose or not source.fields.query:
            return math.inf  # the geometry term is unbounded
        scores = source.score_model.scores if source.score_model else [None]
        max_log_ratio = max(0.0, *(compute_likelihood(source, True, score)[0] for score in scores))
        if source.fields.passed:
            checks += max_log_ratio
            implied = compute_implied_log_ratio(name, sources)
        else:
            proposed += max_log_ratio
        if source.run.gap != 0 and source.run.steady_ratio > 1:
            inherited = max(inherited, to_log_odds(source.run.ceiling))
    return max(proposed, proposed + implied, inherited) + checks
