"""The registration of the `search` kind."""

import math
from collections.abc import Mapping
from typing import Any

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.search.belief import SearchBelief
from bayes_belief.filters.search.grid import contains_cell
from bayes_belief.kinds.base import Kind, KindTopic
from bayes_belief.kinds.search_topics import make_search_topics
from bayes_belief.messages.decoder import ReadingDecoder
from bayes_belief.messages.detection_decoder import DetectionDecoder
from bayes_belief.settings.categorical import OTHER
from bayes_belief.settings.common import Config
from bayes_belief.settings.search import (
    CellSourceConfig,
    SearchCameraConfig,
    SearchConfig,
    SearchSourceConfig,
)
from bayes_belief.types import SearchObservation


class SearchKind(Kind):
    settings = SearchConfig
    belief = SearchBelief
    sources = (CellSourceConfig, ReadingDecoder), (SearchCameraConfig, DetectionDecoder)
    keywords = "cell and found"

    def make_observation(self, values: Mapping[str, Any]) -> SearchObservation | None:
        if values.keys() - {"found"} != {"cell"}:
            return None
        cell, is_found = values["cell"], values.get("found", False)
        if not math.isfinite(is_found):
            raise InvalidMessageError("`found` is NaN or infinite")
        return SearchObservation(tuple(cell) if isinstance(cell, list | memoryview) else cell, bool(is_found))

    def validate_hypothesis(self, settings: SearchConfig, hypothesis: str) -> None:
        if not settings.grid or hypothesis in settings.declared:
            super().validate_hypothesis(settings, hypothesis)
        elif not contains_cell(f"{settings.key}.grid", settings.grid, hypothesis):
            raise InputError(
                f"{settings.name} has no cell '{hypothesis}'; x3y4 is column 3 of row 4, counting from 0"
            )

    def explain_missing_updates(self, settings: SearchConfig) -> str:
        return "a grid reports only its best cell" if settings.grid else ""

    def get_initial_probability(self, config: Config, source: str) -> float:
        name = config.sources[source].belief
        search = SearchBelief(
            config.get_belief(name, SearchConfig), config.get_sources(name, SearchSourceConfig)
        )
        return max(
            probability
            for hypothesis, probability in search.get_top_hypotheses(1)
            if not (search.config.other and hypothesis == OTHER)
        )

    def make_topics(self, belief: SearchBelief, config: Config) -> list[KindTopic]:
        return make_search_topics(belief, config.map_frame)
