"""The settings of a `loop_closure` belief and of its sources."""

from dataclasses import dataclass, replace
from typing import Any

from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.declare import Numbers, group, inherited, setting
from bayes_belief.settings.sources import FieldsConfig, ForwardConfig, RatedConfig, ScoredConfig, SourceConfig

#: A score model that can add this log ratio confirms an isolated candidate at the default prior and rates.
DECISIVE_LOG_RATIO = 4.0
#: The defaults of `run` with such a model. Length adds nothing; otherwise any long run would be confirmed.
SCORED_RUN_DEFAULTS = {
    "steady_ratio": 1.0,
    "unsteady_ratio": 0.22,
    "skip_ratio": 0.67,
    "lead": 3.0,
    "ceiling": 0.999,
}


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    window: int | None = setting(
        "integer", None,
        "The maximum distance, in ids, of a match from its run's prediction; by default 10 keyframes.",
        "[0, 1000000]",
    )  # fmt: skip
    gap: int | None = setting(
        "integer", None,
        "The maximum gap between a run's query ids; by default 10 keyframes. 0 disables runs.",
        "[0, 1000000]",
    )  # fmt: skip
    jitter: float | None = setting(
        "number", None, "The tolerance of a steady step, in ids; by default 1.5 keyframes.", "[0, inf)"
    )
    steady_ratio: float = setting(
        "number", 2.0, "The factor on a run's odds for a steady step.", "(0, 1000]", live=True
    )
    unsteady_ratio: float = setting(
        "number", 0.4, "The factor on a run's odds for an unsteady step.", "(0, 1]", live=True
    )
    skip_ratio: float = setting(
        "number", 0.7, "The factor on a run's odds for each query that matched elsewhere.", "(0, 1]",
        live=True,
    )  # fmt: skip
    lead: float = setting(
        "number", 0.0, "The number of steps by which an improving score is extrapolated.", "[0, 100]",
        live=True,
    )  # fmt: skip
    ceiling: float = setting(
        "number", 0.98, "The maximum probability that a candidate inherits from its run.", "(0, 1)", live=True
    )


@dataclass(frozen=True, kw_only=True)
class LoopClosureConfig(BeliefConfig):
    prior: float | Numbers = inherited(BeliefConfig, "prior", default=0.01)
    geometry_release_threshold: float = setting(
        "number", 0.9, "The release threshold of closures that have a `geometry` term.", "(0, 1)", live=True
    )


@dataclass(frozen=True, kw_only=True)
class ClosureFields(FieldsConfig):
    query: str | None = setting("text", None, "The path of the query keyframe.")
    match: str | None = setting("text", None, "The path of the matched keyframe.")
    score: str | None = setting("text", None, "The path of the scores.")
    passed: str | None = setting("text", None, "The path of a verification result; makes the source a check.")
    pose: str | None = setting(
        "text", None, "The path of the match's pose relative to the query, or of the `keyframe`'s pose."
    )
    covariance: str | None = setting("text", None, "The path of the covariance: 36 numbers, or 9 in 2D.")
    information: str | None = setting(
        "text", None, "The path of the information matrix; replaces `fields.covariance`."
    )
    keyframe: str | None = setting("text", None, "The path of a new keyframe; makes the source odometry.")
    previous: str | None = setting(
        "text", None, "The path of the keyframe that the odometry's pose is relative to, if any."
    )


@dataclass(frozen=True, kw_only=True)
class ClosureSourceConfig(ScoredConfig, RatedConfig):
    fields: ClosureFields = inherited(SourceConfig, "fields", group=ClosureFields)
    detection_rate: float = inherited(RatedConfig, "detection_rate", default=0.9)
    false_alarm_rate: float = inherited(RatedConfig, "false_alarm_rate", default=0.02)
    run: RunConfig = group(
        RunConfig, "How candidates form runs. A score model changes its defaults.", optional=False
    )
    robot: int | None = setting(
        "integer", None,
        "The robot's number. With several robots, it defaults to that in a namespace such as `/r1`.",
        "[0, 1000000]",
    )  # fmt: skip
    forward: ForwardConfig | None = group(ForwardConfig, "Forwards each closure once it is confirmed.")

    def completed(self) -> "ClosureSourceConfig":
        if not self.score_model or max(self.score_model.log_ratios, default=0) < DECISIVE_LOG_RATIO:
            return self
        defaults: dict[str, Any] = {
            key: value for key, value in SCORED_RUN_DEFAULTS.items() if f"run.{key}" not in self.given
        }
        return replace(self, run=replace(self.run, **defaults))
