"""The settings of a `one_of` belief's sources."""

from collections.abc import Mapping
from dataclasses import dataclass

from bayes_belief.settings.categorical import CategoricalCameraConfig
from bayes_belief.settings.declare import Numbers, inherited, setting
from bayes_belief.settings.sources import FieldsConfig, PeriodicConfig, SourceConfig


@dataclass(frozen=True, kw_only=True)
class LikelihoodTableConfig(PeriodicConfig):
    """A source of discrete readings."""

    likelihoods: Mapping[str, Numbers] | None = setting(
        "table", None, "For each discrete reading, its likelihood under each id.", "[0, inf)", live=True
    )


@dataclass(frozen=True, kw_only=True)
class ReadingFields(FieldsConfig):
    reading: str | None = setting("text", None, "The path of the reading.")


@dataclass(frozen=True, kw_only=True)
class ReadingConfig(LikelihoodTableConfig):
    """A source that gives one value in each message."""

    selected_by = "fields.reading", "means", "sigma"

    fields: ReadingFields = inherited(SourceConfig, "fields", group=ReadingFields)
    means: Numbers = setting(
        "numbers", (), "The mean of a Gaussian reading under each id.", "(-inf, inf)", live=True
    )
    sigma: float | Numbers | None = setting(
        "number or numbers", None, "The standard deviation of a Gaussian reading: one number, or one per id.",
        "(0, inf)", live=True,
    )  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class MarkerReadingConfig(CategoricalCameraConfig, LikelihoodTableConfig):
    """A marker detector, whose ids are the readings."""
