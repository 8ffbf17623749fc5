"""How a setting is declared, and how a value is checked against its declaration."""

import dataclasses
import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from bayes_belief.errors import InputError, suggest
from bayes_belief.names import normalize_id

REQUIRED: Any = dataclasses.MISSING
Numbers = tuple[float, ...]


class Unquoted(str):
    """A YAML scalar without quotes, whose meaning waits for the setting that it belongs to."""


@dataclass(frozen=True)
class Setting:
    """All that is known of one key. Checks, ROS descriptors and the reference page come from this."""

    type: str  # a key of CONVERTERS, "table" (a list of numbers for each name), or "group"
    default: Any
    meaning: str
    bounds: str = ""  # an interval such as "(0, 1]", for a number or for each in a list
    choices: tuple[str, ...] = ()
    needs: str = ""  # a key beside it, without which it has no effect
    measured: bool = False  # `calibrate` writes it, and people seldom do
    live: bool = False  # may change while the node runs
    group: Any = None  # the dataclass of a nested group

    def convert(self, key: str, value: object) -> Any:
        """Return `value` as this setting's type, or refuse it under the name `key`."""
        try:
            result = CONVERTERS["numbers" if self.type == "table" else self.type](value)
            for item in (result if isinstance(result, tuple) else [result]) if self.bounds else []:
                self._check_bounds(item)
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
        return choose(key, result, self.choices) if self.choices else result

    def _check_bounds(self, value: float) -> None:
        low, high = map(float, self.bounds[1:-1].split(","))
        above = value >= low if self.bounds[0] == "[" else value > low
        below = value <= high if self.bounds[-1] == "]" else value < high
        if not (above and below):
            percent = f"; for {value:g}%, write {value / 100:g}" if high == 1 and 1 < value < 100 else ""
            raise InputError(f"{value:g} is outside the range {self.bounds}{percent}")


def choose(key: str, text: str, choices: Collection[str]) -> str:
    """Return the choice that `text` spells, in any letter case and with spaces or hyphens for `_`."""
    word = re.sub(r"[- ]", "_", text.lower())
    if word not in choices:
        raise InputError(f"{key}: '{text:.40}' is unknown; {suggest(word, choices)}")
    return word


def setting(type: str, default: Any, meaning: str, bounds: str = "", **more: Any) -> Any:
    """Declare a dataclass field as a setting. A default of None makes it optional."""
    declared = Setting(type, default, meaning, bounds, **more)
    return dataclasses.field(default=default, metadata={"setting": declared})


def group(record: type, meaning: str, *, optional: bool = True, **more: Any) -> Any:
    """Declare nested settings. An optional group is None until one of its keys is given."""
    return setting("group", None if optional else record(), meaning, group=record, **more)


def inherited(record: type, key: str, **changes: Any) -> Any:
    """Declare a base class's setting again, with another default, meaning or group."""
    declared = dataclasses.replace(settings_of(record)[key], **changes)
    if declared.group and declared.default is not None:
        declared = dataclasses.replace(declared, default=declared.group())
    return dataclasses.field(default=declared.default, metadata={"setting": declared})


def settings_of(record: type) -> dict[str, Setting]:
    """Return the settings that a dataclass declares, in order."""
    return {f.name: f.metadata["setting"] for f in dataclasses.fields(record) if "setting" in f.metadata}


def to_number(value: object) -> float:
    """Read a number as YAML or ROS spells it: 3, 1e-6, .inf."""
    if isinstance(value, list | tuple):
        raise InputError("expected one number, not a list")
    text = str(value).strip()
    try:
        number = float(re.sub(r"^([-+]?)\.inf$", r"\1inf", text.lower()))
    except ValueError:
        number = math.nan
    if math.isnan(number):
        hint = "; write a share such as 0.8" if "%" in text else "; use a decimal point" * ("," in text)
        raise InputError(f"'{text:.40}' is not a number{hint}")
    return number


def to_name(value: object) -> str:
    """Read an id. Without quotes, 12.0 and 012 are both "12", and True is "true"."""
    if isinstance(value, Unquoted) and len(value) < 40:
        if re.fullmatch(r"[-+]?\d+", value):
            return normalize_id(int(value))
        if re.fullmatch(r"[-+]?\d+\.\d*", value):
            return normalize_id(float(value))
        if value.lower() in ("true", "false"):
            return value.lower()
    return normalize_id(value)


def to_flag(value: object) -> bool:
    """Read one of the words that ROS takes for true or false."""
    word = str(value).lower()
    if word not in ("true", "yes", "y", "on", "false", "no", "n", "off"):
        raise InputError(f"'{word:.40}' is neither true nor false")
    return word in ("true", "yes", "y", "on")


def _to_integer(value: object) -> int:
    number = to_number(value)
    if not number.is_integer():
        raise InputError(f"{number:g} is not a whole number")
    return int(number)


def _to_text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"expected text, not {value!r:.40}")
    return str(value).strip()


def _each(convert: Callable[[object], Any]) -> Callable[[object], tuple[Any, ...]]:
    def convert_all(value: object) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else [value]
        for item in items:
            if isinstance(item, Unquoted) and re.search(r"[,;]|^[\d.]+\s+\d", item):
                raise InputError(f"'{item:.40}' looks like several values; write a list as [1, 2]")
        return tuple(map(convert, items))

    return convert_all


def _to_number_or_numbers(value: object) -> float | tuple[float, ...]:
    return _each(to_number)(value) if isinstance(value, list | tuple) else to_number(value)


CONVERTERS: dict[str, Callable[[object], Any]] = {
    "number": to_number,
    "numbers": _each(to_number),
    "number or numbers": _to_number_or_numbers,
    "integer": _to_integer,
    "integers": _each(_to_integer),
    "name": to_name,
    "names": _each(to_name),
    "flag": to_flag,
    "text": _to_text,
    "topic": _to_text,
    "file": _to_text,  # made absolute against the configuration's folder
}
