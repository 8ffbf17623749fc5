"""The settings of a `marker` belief and of its sources."""

import math
from dataclasses import dataclass

from bayes_belief.errors import InputError
from bayes_belief.settings.beliefs import BeliefConfig, DetectedConfig
from bayes_belief.settings.declare import group, inherited, setting
from bayes_belief.settings.detector import GatedDetectorConfig


@dataclass(frozen=True, kw_only=True)
class CompanyConfig:
    strength: float = setting(
        "number", 3.0, "How strongly a hit raises the priors of covisible ids.", "(0, 100]"
    )
    memory: float = setting(
        "number", 5.0, "The time constant with which a raised prior decays, in seconds.", "(0, inf)"
    )
    spread: float = setting(
        "number", math.inf, "The bearing, in radians, at which a raised prior decays e times as fast.",
        "[0.01, inf]",
    )  # fmt: skip
    shares: tuple[float, ...] = setting(
        "numbers", (),
        "The initial covisibility of each pair of `ids`, as the upper triangle of a matrix, by rows.",
        "[0, 10]",
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class MarkerConfig(DetectedConfig):
    memory: float = inherited(BeliefConfig, "memory", default=8.0)
    release_after: float = inherited(BeliefConfig, "release_after", default=1.0)
    prior_topic: str | None = setting("topic", None, "A std_msgs/Float64 topic that sets the prior.")
    combine: str = setting(
        "text", "any", "How several sources combine: `any` takes the highest probability, and `product` "
        "multiplies their likelihood ratios.", choices=("any", "product"),
    )  # fmt: skip
    company: CompanyConfig | None = group(CompanyConfig, "The covisibility of the markers.", measured=True)


@dataclass(frozen=True, kw_only=True)
class MarkerSourceConfig(GatedDetectorConfig):
    correlation_time: float = inherited(GatedDetectorConfig, "correlation_time", default=0.04)
    vote: tuple[int, ...] = setting(
        "integers", (),
        "With `[3, 5]`, five frames form one observation, which is a hit if at least three are hits.",
        "[1, 100]",
    )  # fmt: skip

    def check(self) -> None:
        super().check()
        if self.vote and (len(self.vote) != 2 or self.vote[0] > self.vote[1]):
            raise InputError(f"{self.key}.vote must be [hits, frames], such as [3, 5]")
