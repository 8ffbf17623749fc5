"""Fits a monotone table of log-likelihood ratios to the scores of true and false hits."""

import math

import numpy as np

from bayes_belief.calibration.result import MIN_EVENT_COUNT, LabelledValues, round_significant
from bayes_belief.settings.sources import ScoreModel

MAX_BINS = 8


def fit_score_model(hits: LabelledValues) -> ScoreModel | None:
    """Return log P(score | true) / P(score | false), or None if `hits` are too few or uninformative.

    The bins have equal mass, with both classes weighted equally. Isotonic regression makes the ratios
    monotone. A pseudocount of 0.5 in each bin keeps a ratio within what its counts support.
    """
    true_scores, false_scores = np.sort(hits.values[hits.labels]), np.sort(hits.values[~hits.labels])
    min_class_count = min(len(true_scores), len(false_scores))
    if min_class_count < MIN_EVENT_COUNT:
        return None
    rank_sums = np.searchsorted(false_scores, true_scores, "left") + np.searchsorted(
        false_scores, true_scores, "right"
    )
    auc_excess = rank_sums.mean() / (2 * len(false_scores)) - 0.5  # the Mann-Whitney statistic, minus 0.5
    if abs(auc_excess) < 3 * math.sqrt((1 / len(true_scores) + 1 / len(false_scores)) / 12):
        return None
    levels, level_indices = np.unique(hits.values, return_inverse=True)
    counts = np.array(
        [
            np.bincount(level_indices[class_mask], minlength=len(levels))
            for class_mask in (hits.labels, ~hits.labels)
        ]
    )
    mass = (counts[0] / len(true_scores) + counts[1] / len(false_scores)) / 2
    bin_indices = (
        (np.cumsum(mass) - mass / 2) * min(max(min_class_count // MIN_EVENT_COUNT, 2), MAX_BINS)
    ).astype(int)
    scores, ratios = [], []
    for bin_mask in (bin_indices == bin_index for bin_index in np.unique(bin_indices)):
        median_score = levels[bin_mask][np.searchsorted(np.cumsum(mass[bin_mask]), mass[bin_mask].sum() / 2)]
        true_fraction, false_fraction = (counts[:, bin_mask].sum(axis=1) + 0.5) / [
            len(true_scores) + 1,
            len(false_scores) + 1,
        ]
        scores.append(float(median_score))
        ratios.append(math.log(true_fraction / false_fraction))
    rounded_scores = [round_significant(score, 5) for score in scores]
    direction = 1 if auc_excess > 0 else -1
    return ScoreModel(
        scores=tuple(rounded_scores if len(set(rounded_scores)) == len(rounded_scores) else scores),
        log_ratios=tuple(
            round(direction * ratio, 2) for ratio in _fit_isotonic([direction * ratio for ratio in ratios])
        ),
    )


def _fit_isotonic(values: list[float]) -> list[float]:
    """Return the isotonic regression of `values`, by the max-min formula."""
    count = len(values)
    return [
        max(
            min(sum(values[start : end + 1]) / (end + 1 - start) for end in range(index, count))
            for start in range(index + 1)
        )
        for index in range(count)
    ]
