"""The interface through which `init` finds and configures the sources of a kind."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from bayes_belief.messages.paths import FieldPath, find_first_path
from bayes_belief.messages.presets import MessagePreset
from bayes_belief.messages.roles import unwrap_value_path
from bayes_belief.messages.schema import SEQUENCE, MessageSchema
from bayes_belief.types import InputEvent

FieldSampler = Callable[[str], list[Any]]  # returns the values at a field path in a topic's first messages
Suggestion = tuple[dict[str, Any], dict[str, dict[str, Any]]]  # the settings of a belief and of its sources


class KindAdvisor:
    """Recognizes and groups the topics of one kind. Settings use dotted keys, as in a parameter file."""

    #: The types that need no `fields`.
    types: ClassVar[Mapping[str, MessagePreset]] = {}

    def guess_fields(self, topic: str, schema: MessageSchema, sample: FieldSampler) -> dict[str, str]:
        """Return the `fields` for a type that has no preset, or {} if `schema` does not suit this kind."""
        return {}

    def has_class_labels(self, type_name: str, fields: Mapping[str, str]) -> bool:
        """Return whether the ids of a topic with this type and these guessed `fields` are class labels."""
        return False

    def get_belief_group(self, topic: str, type_name: str) -> tuple[str, str]:
        """Return a belief name for `topic`, and a group key. Topics with the same key feed one belief."""
        raise NotImplementedError

    def get_skip_reason(self, topic: str, type_name: str, types: Mapping[str, str]) -> str:
        """Return why `topic`, which has a preset, is not a source, or "". `types` maps topics to types."""
        return ""

    def should_fit(self, events: Sequence[InputEvent]) -> bool:
        """Return whether calibration without ground truth could improve on the defaults."""
        return True

    def get_conservative_settings(self, source: Any, *, warned: bool) -> tuple[dict[str, Any], str]:
        """Return the settings for a `source` that could not be fitted, and a sentence on their effect."""
        return {}, ""

    def suggest_mapped_belief(self, events: Sequence[InputEvent], confirmed: Container[str]) -> Suggestion:
        """Return an additional belief derived from `events` in the map frame, and its sources' settings."""
        return {}, {}


def iterate_field_groups(schema: MessageSchema) -> Iterator[dict[str, FieldPath]]:
    """Yield the paths, by field name, of the fields in each list of messages, then of the top level."""
    lists = [
        (f"{field.name}[].", field.type)
        for field in schema.types[schema.name]
        if field.length == SEQUENCE and field.type in schema.types
    ]
    for prefix, type_name in [*lists, ("", schema.name)]:
        texts = {
            field.name: prefix + field.name + ("[]" if field.length == SEQUENCE else "")
            for field in schema.types[type_name]
        }
        yield {name: path for name, text in texts.items() if (path := find_first_path(schema, text))}


def match_fields(
    schema: MessageSchema, group: Mapping[str, FieldPath], patterns: Mapping[str, str]
) -> dict[str, str]:
    """Return, for each role, the first number or text in `group` whose name matches the role's pattern."""
    values = {name: unwrap_value_path(schema, path) for name, path in group.items()}
    return {
        role: path.text
        for role, pattern in patterns.items()
        for name, path in reversed(values.items())
        if re.fullmatch(pattern, name, re.IGNORECASE) and path.type not in schema.types
    }


def match_fields_by_name(schema: MessageSchema, patterns: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the result of `match_fields` for each list of messages, then for the top level."""
    return (match_fields(schema, group, patterns) for group in iterate_field_groups(schema))
