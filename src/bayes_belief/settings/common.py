"""A whole configuration, and its top-level settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bayes_belief.errors import InputError
from bayes_belief.settings.beliefs import BeliefConfig, check_topic_names
from bayes_belief.settings.declare import group, setting
from bayes_belief.settings.sources import SourceConfig

B = TypeVar("B", bound=BeliefConfig)
S = TypeVar("S", bound=SourceConfig)


@dataclass(frozen=True, kw_only=True)
class PoseConfig:
    topic: str | None = setting(
        "topic", None, "The topic of the robot's pose: PoseStamped, PoseWithCovarianceStamped or Odometry."
    )
    map_frame: str = setting("text", "map", "The fixed frame of landmarks and grids.")
    robot_frame: str = setting("text", "base_link", "The robot's TF frame, used without `pose.topic`.")
    timeout: float = setting("number", 1.0, "The maximum age of the robot's pose, in seconds.", "(0, inf]")


@dataclass(frozen=True, kw_only=True)
class Config:
    beliefs: Mapping[str, BeliefConfig]  # each of the subclass that its kind declares
    sources: Mapping[str, SourceConfig]  # likewise
    pose: PoseConfig | None = group(PoseConfig, "The source of the robot's pose: a topic, or TF.")
    publish_rate: float = setting(
        "number", 10.0, "The rate of the periodic topics, in hertz.", "[0.01, 1000]"
    )
    max_published: int = setting(
        "integer", 50, "The maximum number of undeclared ids per belief in `~/beliefs`.", "[0, 10000]"
    )
    max_id_topics: int = setting(
        "integer", 100, "The maximum number of ids per belief that get topics.", "[0, 10000]"
    )
    state_file: str | None = setting("file", None, "The file that stores beliefs across restarts.")
    use_sim_time: bool = setting("flag", False, "Whether time comes from `/clock`, live or in a bag.")
    given: Mapping[str, object] = field(default_factory=dict, repr=False, compare=False)  # by dotted key
    folder: Path = field(default=Path(), repr=False, compare=False)  # what file names are relative to
    calibrating: bool = field(default=False, repr=False, compare=False)  # a score may lack a model

    @property
    def map_frame(self) -> str:
        return (self.pose or PoseConfig()).map_frame

    @property
    def files(self) -> list[Path]:
        """The other files that it names, which no output may replace."""
        named = [file for belief in self.beliefs.values() for file in belief.files]
        return [Path(self.state_file), *named] if self.state_file else named

    def get_belief_sources(self, belief: str) -> dict[str, SourceConfig]:
        return {name: source for name, source in self.sources.items() if source.belief == belief}

    def get_belief(self, name: str, settings_class: type[B]) -> B:
        """Return the settings of a belief whose kind declares `settings_class`."""
        belief = self.beliefs[name]
        assert isinstance(belief, settings_class)
        return belief

    def get_sources(self, belief: str, settings_class: type[S]) -> dict[str, S]:
        """Return those sources of `belief` whose settings are of `settings_class`."""
        sources = self.get_belief_sources(belief).items()
        return {name: source for name, source in sources if isinstance(source, settings_class)}

    def check(self) -> None:
        """Refuse settings that contradict each other. What only a model needs is checked by that model."""
        check_topic_names("beliefs", self.beliefs)
        for name, belief in self.beliefs.items():
            if not self.get_belief_sources(name):
                raise InputError(f"beliefs.{name} has no source; add one with `belief: {name}`")
            belief.check()
        for source in self.sources.values():
            source.check()
            if source.view and source.topic and not self.pose:  # a program passes `robot` to `observe`
                raise InputError(
                    f"{source.key}.view needs the robot's pose; add `pose: {{topic: ...}}` at the top level"
                )
