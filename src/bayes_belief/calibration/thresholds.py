"""Recommends one pair of thresholds among the operating points of a calibration."""

from collections.abc import Sequence

from bayes_belief.calibration.result import OperatingPoint

SMALL_GAIN = 0.01  # of precision or recall; a smaller one may not carry over to other runs


def is_dominated(point: OperatingPoint, points: Sequence[OperatingPoint]) -> bool:
    """Return whether one of `points` has a higher precision or recall than `point`, and neither lower."""
    return any(_is_as_good(other, point) and not _is_as_good(point, other) for other in points)


def recommend_point(written: OperatingPoint, points: Sequence[OperatingPoint]) -> OperatingPoint:
    """Return `written`, unless it is dominated. Then return the best of the `points` that dominate it.

    The cost of a false positive depends on the application, so precision is never traded for recall.
    """
    if not is_dominated(written, points):
        return written
    candidates = [
        point for point in points if _is_as_good(point, written) and not is_dominated(point, points)
    ]
    return min(candidates, key=lambda point: point.false_positives + point.false_negatives)


def format_recommendation(written: OperatingPoint, points: Sequence[OperatingPoint]) -> str:
    """Return the result of `recommend_point` as advice to the user."""
    best = recommend_point(written, points)
    pair = f"confirm_threshold {best.confirm_threshold:g} and release_threshold {best.release_threshold:g}"
    if not best.true_positives:
        return "No pair of thresholds that was tried confirms anything true, so none is recommended."
    if best == written:
        return (
            f"Keep {pair}. They give a precision of {format_precision(best)} and a recall of "
            f"{best.recall:.1%}. No other pair that was tried raises one without lowering the other."
        )
    precision_gain, recall_gain = _get_precision(best) - _get_precision(written), best.recall - written.recall
    action = "Set them in your configuration and calibrate again."
    if max(precision_gain, recall_gain) < SMALL_GAIN:
        action = "The gain is small, so check it on another run before you change your configuration."
    return (
        f"Use {pair}. They give a precision of {format_precision(best)} and a recall of {best.recall:.1%}, "
        f"against {format_precision(written)} and {written.recall:.1%} with your thresholds. {action}"
    )


def format_precision(point: OperatingPoint) -> str:
    return f"{point.precision:.1%}" if point.true_positives or point.false_positives else "none"


def _is_as_good(point: OperatingPoint, other: OperatingPoint) -> bool:
    return _get_precision(point) >= _get_precision(other) and point.recall >= other.recall


def _get_precision(point: OperatingPoint) -> float:
    """Return 0 in place of NaN if nothing was confirmed, so that every two points can be compared."""
    return point.precision if point.true_positives else 0.0
