"""The settings that `one_of` and `search` share."""

from dataclasses import dataclass, replace

from bayes_belief.settings.beliefs import BeliefConfig, DetectedConfig
from bayes_belief.settings.declare import Numbers, inherited, setting
from bayes_belief.settings.detector import DetectorConfig

OTHER = "other"
CAMERA_CORRELATION_TIME = 1.0  # seconds; one second of frames counts as about one independent observation


@dataclass(frozen=True, kw_only=True)
class CategoricalConfig(DetectedConfig):
    prior: float | Numbers = inherited(
        BeliefConfig, "prior", default=(), measured=False,
        meaning="The prior probability of each id or cell; uniform by default.",
    )  # fmt: skip
    other: float = setting(
        "number", 0.0, "The prior probability of the hypothesis `other`, which means none of these.",
        "[0, 1)", live=True,
    )  # fmt: skip

    @property
    def declared(self) -> tuple[str, ...]:
        return (*self.ids, OTHER) if self.other else self.ids

    def check_prior(self) -> None:
        if self.ids:
            self.check_one_for_each_id("prior")


@dataclass(frozen=True, kw_only=True)
class CategoricalCameraConfig(DetectorConfig):
    """A marker detector that feeds a categorical belief."""

    correlation_time: float = inherited(
        DetectorConfig, "correlation_time", meaning="The time constant of the correlation between frames, in "
        "seconds. A camera without `trigger_topic` defaults to 1.",
    )  # fmt: skip

    def completed(self) -> "CategoricalCameraConfig":
        if (self.topic or self.view) and not self.trigger_topic and "correlation_time" not in self.given:
            return replace(self, correlation_time=CAMERA_CORRELATION_TIME)
        return self
