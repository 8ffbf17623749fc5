"""A kind from outside the package: is the battery flat, given noisy readings of its voltage?"""

import math
from dataclasses import dataclass

from bayes_belief import posterior_binary
from bayes_belief.filters.belief import Belief
from bayes_belief.kinds.base import Kind
from bayes_belief.messages.decoder import ReadingDecoder
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.declare import inherited, setting
from bayes_belief.settings.sources import FieldsConfig, PeriodicConfig
from bayes_belief.types import FilterResult, Reading


@dataclass(frozen=True, kw_only=True)
class BatteryConfig(BeliefConfig):
    ids: tuple[str, ...] = inherited(BeliefConfig, "ids", default=("flat",))
    cutoff: float = setting("number", 11.0, "Volts below which the battery is flat.", "(0, inf)", live=True)


@dataclass(frozen=True, kw_only=True)
class MeterFields(FieldsConfig):
    volts: str | None = setting("text", None, "The voltage.")


@dataclass(frozen=True, kw_only=True)
class MeterConfig(PeriodicConfig):
    fields: MeterFields = inherited(PeriodicConfig, "fields", group=MeterFields)


class BatteryBelief(Belief):
    def __init__(self, config, sources):
        super().__init__(config, sources)
        self.reset_state()

    def reset_state(self):
        self._flat = self.config.prior

    def update(self, source, timestamp, observation):
        prior, ratio = self._flat, math.exp(self.config.cutoff - observation.value)
        self._flat = posterior_binary(prior, ratio, 1.0)
        decision = self.apply_thresholds("flat", self._flat, source, timestamp)
        update = self.make_update(timestamp, "flat", self._flat, decision, source, "reading", prior, ratio)
        return FilterResult([update] if decision or self.details else [])

    def get_probability(self, hypothesis):
        return self._flat

    def get_top_hypotheses(self, limit):
        return [("flat", self._flat)]


class BatteryKind(Kind):
    settings = BatteryConfig
    belief = BatteryBelief
    sources = ((MeterConfig, ReadingDecoder),)
    keywords = "volts"

    def make_observation(self, values):
        return Reading(values["volts"]) if values.keys() == {"volts"} else None
