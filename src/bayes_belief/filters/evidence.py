"""The likelihood terms that several filters share: correlated outcomes, and scores."""

import math
from bisect import bisect_right

from bayes_belief.geometry.poses import RobotPose
from bayes_belief.settings.sources import PeriodicConfig, ScoreModel


def compute_repeat_probability(
    source: PeriodicConfig,
    dt: float,
    previous_pose: RobotPose | None = None,
    current_pose: RobotPose | None = None,
) -> float:
    """Return rho, the probability that a source repeats its previous outcome after `dt` seconds.

    rho = exp(-dt / correlation_time - distance / correlation_distance), where a negative `dt` is 0.
    """
    if not source.correlation_time:
        return 0.0
    exponent = dt / source.correlation_time if dt > 0 else 0.0
    if previous_pose and current_pose:
        distance = math.hypot(current_pose.x - previous_pose.x, current_pose.y - previous_pose.y)
        exponent += distance / source.correlation_distance
    return math.exp(-exponent)


def compute_score_log_ratio(model: ScoreModel | None, score: float | None) -> float:
    """Return the term that `score` adds to the log likelihood ratio of a hit, by linear interpolation."""
    if model is None or score is None:
        return 0.0
    scores, log_ratios = model.scores, model.log_ratios
    index = bisect_right(scores, score)
    if index in (0, len(scores)):
        return log_ratios[-1 if index else 0]
    fraction = (score - scores[index - 1]) / (scores[index] - scores[index - 1])
    return log_ratios[index - 1] + fraction * (log_ratios[index] - log_ratios[index - 1])
