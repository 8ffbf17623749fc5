"""Field paths such as `detections[].id` and `data[0]`, validated against a message schema."""

import re
from typing import NamedTuple

from bayes_belief.errors import InputError, suggest
from bayes_belief.messages.schema import SEQUENCE, Field, MessageSchema

ALL_ITEMS = -1
WHOLE_ARRAY = -2  # a fixed array that is one value, such as a position, and so adds no depth
MAX_STEPS = 16
_STEP_PATTERN = re.compile(r"([A-Za-z_]\w*)\s*(\[\s*(\d{0,9})\s*\])?", re.ASCII)


class PathStep(NamedTuple):
    name: str
    item: int | None  # None for the field itself, ALL_ITEMS, WHOLE_ARRAY, or an index


class FieldPath(NamedTuple):
    """A path that is valid for a schema."""

    text: str
    steps: tuple[PathStep, ...]
    type: str  # of the values at the end of the path

    @property
    def depth(self) -> int:
        """The number of lists in which the values are nested."""
        return sum(step.item == ALL_ITEMS for step in self.steps)


def parse_path(text: str) -> list[PathStep]:
    """Split `text` into steps, without reference to a schema, or raise InputError."""
    parts = text.split(".", MAX_STEPS)
    matches = [_STEP_PATTERN.fullmatch(part.strip()) for part in parts]
    if len(parts) > MAX_STEPS or not all(matches):
        raise InputError(f"'{text:.80}' is not a field path; write it like `detections[].id` or `data[0]`")
    return [
        PathStep(match[1], int(match[3]) if match[3] else ALL_ITEMS if match[2] else None)
        for match in matches
        if match
    ]


def resolve_path(schema: MessageSchema, text: str) -> FieldPath:
    """Validate `text` against `schema`, or raise InputError. A list without brackets means all its items."""
    steps, parent_type = [], schema.name
    for name, item in parse_path(text):
        field = _get_field(schema, parent_type, name, text)
        if field.length is None and item is not None:
            raise InputError(f"'{text}': {name} is not a list; remove its brackets")
        if item is not None and field.length is not None and SEQUENCE < field.length <= item:
            raise InputError(f"'{text}': {name} has only {field.length} items")
        steps.append(PathStep(name, ALL_ITEMS if item is None and field.length is not None else item))
        parent_type = field.type
    return FieldPath(text, tuple(steps), parent_type)


def find_first_path(schema: MessageSchema, *texts: str) -> FieldPath | None:
    """Return the first of `texts` that is a valid path in `schema`, or None."""
    for text in texts:
        try:
            return resolve_path(schema, text)
        except InputError:
            continue
    return None


def _get_field(schema: MessageSchema, parent_type: str, name: str, text: str) -> Field:
    if parent_type not in schema.types:
        raise InputError(f"'{text}' continues past a {parent_type}, which has no field '{name}'")
    fields = {field.name: field for field in schema.types[parent_type]}
    if name not in fields:
        raise InputError(f"'{text}': {parent_type} has no field '{name}'; {suggest(name, fields)}")
    return fields[name]
