"""The registration of the `one_of` kind."""

from collections.abc import Mapping
from typing import Any

from bayes_belief.filters.categorical.one_of import OneOfBelief
from bayes_belief.kinds.base import Kind
from bayes_belief.messages.decoder import ReadingDecoder
from bayes_belief.messages.detection_decoder import DetectionDecoder
from bayes_belief.settings.categorical import CategoricalConfig
from bayes_belief.settings.one_of import MarkerReadingConfig, ReadingConfig
from bayes_belief.types import Reading


class OneOfKind(Kind):
    settings = CategoricalConfig
    belief = OneOfBelief
    sources = (ReadingConfig, ReadingDecoder), (MarkerReadingConfig, DetectionDecoder)
    keywords = "reading"

    def make_observation(self, values: Mapping[str, Any]) -> Reading | None:
        return Reading(values["reading"]) if values.keys() == {"reading"} else None
