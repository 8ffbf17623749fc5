"""The settings of a `landmark` belief and of its sources."""

from dataclasses import dataclass

from bayes_belief.settings.beliefs import BeliefConfig, DetectedConfig, MappedConfig
from bayes_belief.settings.declare import Numbers, group, inherited, setting
from bayes_belief.settings.detector import GatedDetectorConfig
from bayes_belief.settings.view import ViewConfig


@dataclass(frozen=True, kw_only=True)
class LandmarkConfig(MappedConfig, DetectedConfig):
    prior: float | Numbers = inherited(BeliefConfig, "prior", default=0.99)
    memory: float = inherited(BeliefConfig, "memory", default=1800.0)


@dataclass(frozen=True, kw_only=True)
class LandmarkViewConfig(ViewConfig):
    falloff: float = setting(
        "number", 0.0, "The exponential decay of the detection rate beyond `near`, per metre.", "[0, 100]",
        measured=True,
    )  # fmt: skip
    trust: float = setting(
        "number", 10.0, "The weight, in detections, of the detection rate against the rates learnt per "
        "bearing, range and landmark; `.inf` learns no blind spots.", "[0.01, inf]", measured=True,
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class LandmarkSourceConfig(GatedDetectorConfig):
    false_alarm_rate: float = inherited(GatedDetectorConfig, "false_alarm_rate", default=0.01)
    correlation_time: float = inherited(GatedDetectorConfig, "correlation_time", default=0.5)
    occlusion: bool = setting(
        "flag", True, "Whether racks or walls can hide a landmark that is in view. If true, a miss counts "
        "only where hits have shown a free line of sight.", measured=True,
    )  # fmt: skip
    view: LandmarkViewConfig | None = group(LandmarkViewConfig, "The field of view; learnt by default.")
