"""The result of calibrating one belief."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
Indices = NDArray[np.intp]
MIN_EVENT_COUNT = 10  # with fewer events than this, a rate is uncertain by a factor of two or more


class RateCount(NamedTuple):
    """The counts from which one rate is estimated."""

    label: str  # such as "camera: hits on frames with the marker in view"
    events: int
    trials: int
    trials_per_sample: float = 1.0  # correlated trials that count as one independent sample

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% Jeffreys interval of the rate, with the counts divided by `trials_per_sample`."""
        from scipy.special import betaincinv

        successes, failures = (
            self.events / self.trials_per_sample,
            (self.trials - self.events) / self.trials_per_sample,
        )
        low, high = betaincinv(successes + 0.5, failures + 0.5, [0.025, 0.975])
        return float(low) if successes else 0.0, float(high) if failures else 1.0

    @property
    def rate(self) -> float:
        """The estimate, which is never 0 or 1."""
        return (self.events + 0.5) / (self.trials + 1)

    @property
    def has_few_events(self) -> bool:
        return min(self.events, self.trials - self.events) < MIN_EVENT_COUNT * self.trials_per_sample

    def get_conservative_rate(self, *, upper: bool) -> float:
        """Return the estimate or, if there are few events, the `upper` or lower bound of its interval."""
        return self.compute_interval()[upper] if self.has_few_events else self.rate


class LabelledValues(NamedTuple):
    """Values with their true labels. Without ground truth, `labels` holds estimated labels."""

    values: Floats
    labels: BoolArray

    def compute_losses(self) -> Floats:
        """Return each -log P(label), taking the values as probabilities."""
        return np.asarray(-np.log(np.maximum(np.where(self.labels, self.values, 1 - self.values), 1e-6)))

    def compute_log_loss(self) -> float:
        return float(self.compute_losses().mean()) if len(self.values) else math.nan


class OperatingPoint(NamedTuple):
    """The node's decisions under one pair of thresholds, counted over the samples."""

    confirm_threshold: float
    release_threshold: float
    true_positives: int  # confirmed, and true
    false_positives: int  # confirmed, but false
    false_negatives: int  # true, but not confirmed

    @property
    def precision(self) -> float:
        return (
            self.true_positives / (self.true_positives + self.false_positives)
            if self.true_positives + self.false_positives
            else math.nan
        )

    @property
    def recall(self) -> float:
        return self.true_positives / max(self.true_positives + self.false_negatives, 1)


@dataclass
class CalibrationResult:
    """One belief's measured model."""

    belief: str
    #: New values by full dotted key, such as "sources.camera.detection_rate". None removes a key.
    settings: dict[str, Any] = field(default_factory=dict)
    counts: list[RateCount] = field(default_factory=list)
    #: Sentences for the user on the assumptions, and on where the data was insufficient.
    notes: list[str] = field(default_factory=list)
    #: One sentence on whether the written model is better than the given one, and how good it is.
    verdict: str = ""
    #: With truth: of "a constant guess", "before calibration", each model that was tried, and "as written".
    log_losses: dict[str, float] = field(default_factory=dict)
    #: With truth: what the written file decides, and what other thresholds would. Each costs a replay.
    operating_point: OperatingPoint | None = None
    other_thresholds: Callable[[], list[OperatingPoint]] = list
    #: The written model's probabilities, for the reliability plot; None without truth.
    beliefs: LabelledValues | None = None
    #: Each source's raw scores, for the score plot.
    scores: dict[str, LabelledValues] = field(default_factory=dict)

    @cached_property
    def operating_points(self) -> list[OperatingPoint]:
        """`operating_point` and the others, sorted by their thresholds; empty without truth."""
        return sorted({self.operating_point, *self.other_thresholds()}) if self.operating_point else []


def round_significant(value: float, digits: int = 3) -> float:
    """Round `value` to `digits` significant digits. Between 0.9 and 1, round its distance from 1."""
    if 0.9 < value < 1:
        return round(1 - round_significant(1 - value, digits - 1), 15)
    return float(f"{value:.{digits}g}")
