"""The settings that every source has, and the groups of them that a kind can add."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar

from bayes_belief.errors import InputError
from bayes_belief.settings.declare import REQUIRED, Numbers, group, setting
from bayes_belief.settings.view import ViewConfig


@dataclass(frozen=True, kw_only=True)
class FieldsConfig:
    stamp: str | None = setting("text", None, "The path of the stamp; `header.stamp` by default.")


@dataclass(frozen=True, kw_only=True)
class ForwardConfig:
    topic: str = setting("topic", REQUIRED, "The output topic of the gate.")


@dataclass(frozen=True, kw_only=True)
class SourceConfig:
    #: Where a kind has several forms of source, any of these keys selects this form.
    selected_by: ClassVar[tuple[str, ...]] = ()

    name: str
    given: frozenset[str] = field(default=frozenset(), repr=False, compare=False)  # the file's keys
    belief: str = setting("text", REQUIRED, "The belief that this source updates.")
    topic: str | None = setting("topic", None, "The input topic; optional with `Tracker.observe`.")
    type: str | None = setting("text", None, "The message type; by default that of the bag or the publisher.")
    qos: str = setting(
        "text", "auto", "The subscription's reliability; `auto` matches the publishers.",
        choices=("auto", "reliable", "best_effort"),
    )  # fmt: skip
    fields: FieldsConfig = group(FieldsConfig, "The field paths; a known type needs none.", optional=False)
    timeout: float | None = setting(
        "number", None, "The seconds without a frame before the source is stale; by default 1, or three "
        "frame periods if longer.", "(0, inf]", live=True,
    )  # fmt: skip
    # These are settings only where a kind declares them again.
    view: ViewConfig | None = None
    forward: ForwardConfig | None = None

    @property
    def key(self) -> str:
        return f"sources.{self.name}"

    def check(self) -> None:
        """Refuse settings that contradict each other."""
        if self.view and self.view.near >= self.view.far:
            raise InputError(f"{self.key}.view.near must be less than view.far")

    def completed(self) -> "SourceConfig":
        """Return these settings with the defaults that depend on other keys."""
        return self


@dataclass(frozen=True, kw_only=True)
class RatedConfig(SourceConfig):
    """A source whose outcomes are hits and misses."""

    detection_rate: float | Numbers = setting(
        "number", 0.8, "The probability of a hit, per frame, if the hypothesis is true.", "(0, 1)", live=True,
        measured=True,
    )  # fmt: skip
    false_alarm_rate: float = setting(
        "number", 0.1, "The probability of a hit, per frame, if the hypothesis is false.", "[0, 1)",
        live=True, measured=True,
    )  # fmt: skip
    allows_no_false_alarms: ClassVar[bool] = False

    @property
    def rates(self) -> tuple[float, float]:
        """The detection and false-alarm rates; of a list of detection rates, the largest."""
        rate = self.detection_rate
        return (max(rate) if isinstance(rate, tuple) else rate), self.false_alarm_rate

    def check(self) -> None:
        super().check()
        key, rate, false_rate = self.key, self.detection_rate, self.false_alarm_rate
        if rate == ():
            raise InputError(f"{key}.detection_rate must be one number")
        if false_rate == 0 and not self.allows_no_false_alarms:
            raise InputError(f"{key}.false_alarm_rate of 0 would make one hit certain; try 0.001")
        lowest = min(rate) if isinstance(rate, tuple) else rate
        if lowest <= false_rate:
            raise InputError(
                f"{key}.detection_rate ({lowest:g}) must be above false_alarm_rate ({false_rate:g}); "
                "are they swapped?"
            )


@dataclass(frozen=True, kw_only=True)
class ScoreModel:
    scores: Numbers = setting(
        "numbers", REQUIRED, "The scores at which `log_ratios` are given, in ascending order.", "(-inf, inf)"
    )
    log_ratios: Numbers = setting(
        "numbers", REQUIRED, "The log likelihood ratio that each score adds to a hit; monotonic, "
        "interpolated linearly and clamped.", "[-50, 50]",
    )  # fmt: skip

    def check(self, key: str) -> None:
        if not self.scores or len(self.scores) != len(self.log_ratios):
            raise InputError(f"{key} needs one of log_ratios for each of its scores")
        if any(a >= b for a, b in pairwise(self.scores)):
            raise InputError(f"{key}.scores must rise")
        if list(self.log_ratios) not in (sorted(self.log_ratios), sorted(self.log_ratios, reverse=True)):
            raise InputError(f"{key}.log_ratios must only rise or only fall")


@dataclass(frozen=True, kw_only=True)
class ScoredConfig(SourceConfig):
    """A source whose hits can have scores."""

    min_score: float | None = setting("number", None, "The minimum score of a hit.", "(-inf, inf)", live=True)
    max_score: float | None = setting("number", None, "The maximum score of a hit.", "(-inf, inf)", live=True)
    score_model: ScoreModel | None = group(ScoreModel, "The likelihood ratio of each score.", measured=True)

    @property
    def uses_score(self) -> bool:
        """Whether a score changes what the source's hits mean."""
        return self.min_score is not None or self.max_score is not None or self.score_model is not None

    def accepts_score(self, score: float | None) -> bool:
        """Return whether a detection with this score is a hit."""
        low, high = self.min_score, self.max_score
        return score is None or ((low is None or score >= low) and (high is None or score <= high))

    def check(self) -> None:
        super().check()
        if self.min_score is not None and self.max_score is not None and self.min_score > self.max_score:
            raise InputError(
                f"{self.key}.min_score is above max_score, so nothing would be a hit; are they swapped?"
            )
        if self.score_model:
            self.score_model.check(f"{self.key}.score_model")


@dataclass(frozen=True, kw_only=True)
class PeriodicConfig(SourceConfig):
    """A source that sends frame after frame."""

    correlation_time: float = setting(
        "number", 0.0,
        "The time constant of the correlation between frames, in seconds; 0 makes them independent.",
        "[0, inf)", live=True, measured=True,
    )  # fmt: skip
    correlation_distance: float = setting(
        "number", 0.5,
        "The travel, in metres, over which the correlation between frames decays; needs `pose`.", "(0, inf]",
        live=True, measured=True,
    )  # fmt: skip
    trigger_topic: str | None = setting(
        "topic", None, "Only the first frame after each message on this topic is used."
    )
