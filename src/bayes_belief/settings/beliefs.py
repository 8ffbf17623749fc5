"""The settings that every belief has. Each kind extends them in its own folder."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bayes_belief.errors import InputError
from bayes_belief.names import topic_token
from bayes_belief.settings.declare import REQUIRED, Numbers, setting

MAX_IDS = 100_000


@dataclass(frozen=True, kw_only=True)
class BeliefConfig:
    name: str
    kind: str = setting("text", REQUIRED, "The kind of filter.")
    ids: tuple[str, ...] = setting(
        "names", (), "The declared hypotheses, which always exist and have their own topics."
    )
    prior: float | Numbers = setting(
        "number or numbers", 0.05, "The probability before any evidence: one number, or one per id.",
        "[0, inf)", live=True, measured=True,
    )  # fmt: skip
    memory: float = setting(
        "number", math.inf,
        "The time constant of the decay towards the prior, in seconds; `.inf` disables it.", "(0, inf]",
        live=True, measured=True,
    )  # fmt: skip
    floor: float = setting(
        "number", 1e-6, "The minimum probability. The maximum is 1 - `floor`.", "[1e-15, 0.5)", live=True
    )
    confirm_threshold: float = setting(
        "number", 0.95, "A hypothesis is confirmed at or above this probability.", "(0, 1)", live=True
    )
    release_threshold: float = setting(
        "number", 0.2, "A hypothesis is released below this probability.", "(0, 1)", live=True
    )
    release_after: float = setting(
        "number", 0.0, "The seconds below `release_threshold` before a release.", "[0, inf)", live=True
    )

    @property
    def key(self) -> str:
        return f"beliefs.{self.name}"

    @property
    def declared(self) -> tuple[str, ...]:
        """The hypotheses that exist before any evidence."""
        return self.ids

    @property
    def highest_prior(self) -> float:
        return max(self.prior) if isinstance(self.prior, tuple) else self.prior

    @property
    def files(self) -> list[Path]:
        """The files that these settings name."""
        return []

    def check(self) -> None:
        """Refuse settings that contradict each other."""
        key = self.key
        if len(self.ids) > MAX_IDS:
            raise InputError(f"{key}.ids has {len(self.ids):,} entries; the limit is {MAX_IDS:,}")
        for name, count in Counter(self.ids).most_common(1):
            if count > 1:
                raise InputError(f"{key}.ids names {name} {count} times")
        check_topic_names(f"{key}.ids", self.ids)
        if self.release_threshold >= self.confirm_threshold:
            raise InputError(f"{key}.release_threshold must be below confirm_threshold; are they swapped?")
        if self.confirm_threshold > 1 - self.floor:
            raise InputError(f"{key}.floor keeps every belief below confirm_threshold; lower the floor")
        if self.release_threshold <= self.floor:
            raise InputError(f"{key}.floor keeps every belief above release_threshold; lower the floor")
        self.check_prior()

    def check_prior(self) -> None:
        """Refuse a prior that is not a probability for each hypothesis."""
        if self.prior == ():
            raise InputError(f"{self.key}.prior is an empty list; give a number")
        self.check_one_for_each_id("prior")
        for prior in self.prior if isinstance(self.prior, tuple) else [self.prior]:
            if prior > 1:
                raise InputError(
                    f"{self.key}.prior: {prior:g} is above 1; for {prior:g}%, write {prior / 100:g}"
                )

    def check_one_for_each_id(self, key: str) -> None:
        values = getattr(self, key)
        if isinstance(values, tuple) and values and len(values) != len(self.ids):
            raise InputError(f"{self.key}.{key} has {len(values)} values but ids has {len(self.ids)}")


@dataclass(frozen=True, kw_only=True)
class DetectedConfig(BeliefConfig):
    """A belief that marker detectors can feed."""

    family: str | None = setting(
        "text", None, "The tag family whose ids have no `FAMILY:` prefix. The default is 36h11 if detected, "
        "otherwise the family with the longest code.",
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class MappedConfig(BeliefConfig):
    """A belief whose ids can have positions on the map."""

    x: Numbers = setting("numbers", (), "The map x coordinate of each id, in metres.", "(-inf, inf)")
    y: Numbers = setting("numbers", (), "The map y coordinate of each id, in metres.", "(-inf, inf)")

    def check(self) -> None:
        super().check()
        for axis in "xy":
            self.check_one_for_each_id(axis)


def check_topic_names(key: str, names: Iterable[str]) -> None:
    """Refuse two names that would give the same topic."""
    tokens: dict[str, str] = {}
    for name in names:
        first = tokens.setdefault(topic_token(name), name)
        if first != name:
            raise InputError(f"{key}: '{first}' and '{name}' would share the topic name {topic_token(name)}")
