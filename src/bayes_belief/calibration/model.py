"""The settings of one belief, which can be changed by dotted key and replayed through its filter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayes_belief.calibration.result import BoolArray, Floats
from bayes_belief.filters.belief import Belief
from bayes_belief.settings.declare import settings_of
from bayes_belief.types import InputEvent


class Episode(NamedTuple):
    """The events for a newly created belief, and the hypotheses to query while they are replayed."""

    events: Sequence[InputEvent]
    queries: Mapping[int, Sequence[str]]  # the hypotheses to read after the event with each index


class BeliefModel(NamedTuple):
    filter: type[Belief[Any, Any]]
    belief: Any  # its settings
    sources: Mapping[str, Any]
    #: Applies the settings of a source, such as its score limits, to an observation.
    filter_observation: Callable[[Any, Any], Any]

    def apply_settings(self, settings: Mapping[str, Any]) -> "BeliefModel":
        """Return a copy with `settings` applied by full dotted key, unvalidated. None is the default."""
        belief, sources = dict[str, Any](), {name: dict[str, Any]() for name in self.sources}
        for key, value in settings.items():
            section, name, path = key.split(".", 2)
            (belief if section == "beliefs" else sources[name])[path] = value
        new_sources = {name: _replace_keys(source, sources[name]) for name, source in self.sources.items()}
        return self._replace(belief=_replace_keys(self.belief, belief), sources=new_sources)

    def replay(self, episodes: Sequence[Episode]) -> tuple[Floats, BoolArray]:
        """Return the probability for each query, and whether its hypothesis was confirmed at that time."""
        probabilities: list[float] = []
        confirmed: list[bool] = []
        for events, queries in episodes:
            cameras = {event.camera: self.sources[event.source] for event in events if event.camera}
            belief = self.filter(self.belief, {**self.sources, **cameras})
            belief.details = False
            for index, event in enumerate(events):
                label = event.camera or event.source
                if event.observation is None:
                    belief.expire_source(label, event.time)
                else:
                    belief.update(
                        label,
                        event.time,
                        self.filter_observation(self.sources[event.source], event.observation),
                    )
                if index in queries:
                    probabilities += map(belief.get_probability, queries[index])
                    confirmed += map(belief.confirmed.__contains__, queries[index])
        return np.array(probabilities), np.array(confirmed, bool)


def _replace_keys(record: Any, changes: Mapping[str, Any]) -> Any:
    """Return a copy of the settings `record` with `changes` applied. An absent group is created."""
    declarations, fields = settings_of(type(record)), dict[str, Any]()
    for name in {key.partition(".")[0] for key in changes}:
        nested_changes = {
            key.partition(".")[2]: value for key, value in changes.items() if key.startswith(f"{name}.")
        }
        if not nested_changes:
            value = changes.get(name)
            fields[name] = declarations[name].default if value is None else value
        elif getattr(record, name):
            fields[name] = _replace_keys(getattr(record, name), nested_changes)
        else:
            fields[name] = declarations[name].group(**nested_changes)
    if hasattr(record, "given"):
        fields["given"] = frozenset(
            key for key in {*record.given, *changes} if changes.get(key, 0) is not None
        )
    return replace(record, **fields)
