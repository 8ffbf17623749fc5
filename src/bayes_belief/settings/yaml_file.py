"""Reading YAML with limits, and without guessing what a scalar means."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from bayes_belief.errors import InputError
from bayes_belief.files import read_text
from bayes_belief.settings.declare import Unquoted

MAX_BYTES = 8_000_000
MAX_VALUES = 1_100_000
MAX_DEPTH = 16
_NULLS = ("~", "null", "Null", "NULL")
_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_yaml(path: Path, *, null: object = None, shared: bool = False) -> Any:
    """Return a file as dicts, lists, None and strings; scalars without quotes are `Unquoted`.

    PyYAML alone would read `1e-6` as text and the key `on` as True, and would let a repeated key
    replace the first. A null that is spelt out, unlike a missing value, becomes `null`. In a file that
    is `shared` with other programs, a repeated value becomes an InputError, to raise if its key is ours.
    """
    text = read_text(path, MAX_BYTES)
    try:
        documents = _Builder(yaml.parse(text, _Loader), path, null, shared).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        lines = text.split("\n")[max(line - 1, 0) : line + 1]  # the fault is often on the line before
        near = "\n".join(re.sub(r" +#.*|^ +", "", each)[:60] for each in lines)
        raise InputError(
            f"{path}, line {line + 1} is not valid YAML: {error.problem}, near {near!r}; "
            "use plain spaces, start a title with #, and put paths with [] in quotes"
        ) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {str(error).splitlines()[0]}") from error
    if len(documents) > 1:
        raise InputError(f"{path} holds {len(documents)} YAML documents; remove the --- between them")
    return documents[0] if documents else None


class _Builder:
    """Builds values from parser events, counting an alias at its full size."""

    def __init__(self, events: Iterator[Any], path: Path, null: object, shared: bool) -> None:
        self._events, self._path, self._shared = events, path, shared
        self._nulls = {"": None, **dict.fromkeys(_NULLS, null)}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def documents(self) -> list[Any]:
        values = [self._value(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        return [value for value in values if value is not None]

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self._error(event, f"nesting is deeper than {MAX_DEPTH} levels")
        start = self._count
        self._count += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else self._nulls.get(event.value, Unquoted(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"the alias *{event.anchor} is undefined")
            value, size = self._anchors[event.anchor]
            self._count += size
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._children()]
        else:
            value = self._mapping(depth + 1)
        if self._count > MAX_VALUES:
            raise self._error(event, f"the file holds more than {MAX_VALUES:,} values")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = value, self._count - start
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise self._error(event, "a key must be a word")
            value = self._value(next(self._events), depth)
            if key in mapping:
                repeated = self._error(event, f"the key '{key:.60}' is repeated")
                if not self._shared or isinstance(value, dict) or isinstance(mapping[key], dict):
                    raise repeated
                value = repeated
            mapping[key] = value
        return mapping

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._path}, line {event.start_mark.line + 1}: {problem}")
