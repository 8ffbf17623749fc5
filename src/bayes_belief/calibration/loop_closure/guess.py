"""Labelling loop-closure candidates without a truth file, or finding that it is not possible.

A mixture model over scores alone always finds two classes, even if there is no loop. So two independent
indicators must agree. Candidates outside long runs are nearly all false, so they are decoys that give the
distribution of false scores. Scores far beyond it are labelled true only on long, steady segments of a run.
"""

import math

import numpy as np

from bayes_belief.calibration.loop_closure.proposals import (
    FALSE,
    TRUE,
    UNKNOWN,
    ProposalTable,
    compute_robust_std,
)
from bayes_belief.calibration.result import BoolArray, Floats, Indices
from bayes_belief.errors import InputError

MIN_LONG_LENGTH = 8  # candidates in a long segment or run
MIN_DECOY_COUNT = 30
MIN_HIGH_SCORE_COUNT = 15  # on the segments that are labelled true
MIN_AGREEMENT = 0.5  # the fraction of all high scores that must be on those segments
MIN_HIGH_SCORES_PER_SEGMENT = 3  # for a segment to be labelled true


def guess_labels(table: ProposalTable) -> Indices:
    """Return TRUE, FALSE or UNKNOWN for each row of `table`, or raise InputError with the reason."""
    has_score = np.isfinite(table.scores)
    if not has_score.any():
        raise InputError("its candidates have no score")
    is_decoy = has_score & (_count_in_group(table.run_ids, has_score) < MIN_LONG_LENGTH)
    is_steady = has_score & (_count_in_group(table.segment_ids, has_score) >= MIN_LONG_LENGTH)
    if is_decoy.sum() < MIN_DECOY_COUNT:
        raise InputError(
            f"only {is_decoy.sum()} candidates are outside runs; "
            f"estimating the scores of false candidates needs {MIN_DECOY_COUNT}"
        )
    if not is_steady.any():
        raise InputError(f"no {MIN_LONG_LENGTH} candidates in a row advance steadily")
    solutions = []
    for direction in (1, -1):
        is_high = _find_high_scores(direction * table.scores, is_decoy, is_steady)
        is_true = is_steady & (_count_in_group(table.segment_ids, is_high) >= MIN_HIGH_SCORES_PER_SEGMENT)
        if (is_high & is_true).sum() >= max(MIN_HIGH_SCORE_COUNT, MIN_AGREEMENT * is_high.sum()):
            solutions.append((is_true, is_high))
    if not solutions:
        raise InputError("its steady runs do not score clearly better than its isolated candidates")
    if len(solutions) > 1:
        raise InputError("some steady runs score higher than its isolated candidates, and some lower")
    is_true, is_high = solutions[0]
    is_uncertain = is_high | (_count_in_group(table.run_ids, is_true) > 0)
    return np.where(is_true, TRUE, np.where(is_uncertain, UNKNOWN, FALSE))


def _find_high_scores(scores: Floats, is_decoy: BoolArray, is_steady: BoolArray) -> BoolArray:
    """Return which scores exceed those of the decoys by about one standard deviation."""
    median, percentile_90, percentile_98 = np.quantile(scores[is_decoy], [0.5, 0.9, 0.98])
    # The second value is a Gaussian's 98th percentile, which is unaffected if a few decoys are true.
    boundary = min(percentile_98, percentile_90 + 0.6 * (percentile_90 - median))
    decoy_std = compute_robust_std(np.minimum(scores[is_decoy], boundary))
    return np.asarray(scores > boundary + math.sqrt(decoy_std * compute_robust_std(scores[is_steady])))


def _count_in_group(group_ids: Indices, flags: BoolArray) -> Floats:
    """Return for each row the number of flagged rows with the same group id."""
    return np.asarray(np.bincount(group_ids, flags)[group_ids], float)
