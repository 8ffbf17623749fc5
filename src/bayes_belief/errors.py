"""The two ways in which input can be wrong, and the warnings about input."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """A file, setting or argument is wrong. The message is one line that names the cause."""


class InvalidMessageError(InputError):
    """One message cannot be used. A node or a replay counts it and carries on."""


class WarningLog:
    """Appends warnings about one subject to `lines`, at most one for each key."""

    def __init__(self, subject: str, lines: list[str]) -> None:
        self.subject, self.lines = subject, lines
        self._keys: set[str] = set()

    def warn_once(self, key: str, text: str) -> None:
        if key not in self._keys:
            self._keys.add(key)
            self.lines.append(f"{self.subject}: {text}")


def get_named(category: str, name: str, items: Mapping[str, T]) -> T:
    """Return `items[name]`, or raise an InputError that suggests the nearest name."""
    if name not in items:
        raise InputError(f"there is no {category} '{name!s:.60}'; {suggest(str(name), items)}")
    return items[name]


def suggest(word: str, choices: Iterable[str]) -> str:
    """Name the nearest of `choices`, or list them when none is near."""
    import difflib

    known = list(choices)
    nearest = difflib.get_close_matches(word[:200], known, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {listing(known)}" if known else "there are none"


def listing(names: Iterable[str], most: int = 30) -> str:
    """Join names for a one-line message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
