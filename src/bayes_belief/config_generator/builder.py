"""Builds a parameter file from settings by dotted key. A setting can have a comment, or be commented out."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bayes_belief.config.write import yaml_value


class _Entry(NamedTuple):
    value: Any
    comment: str
    active: bool


class ConfigBuilder:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._comments_by_key: dict[str, list[str]] = {}

    @property
    def parameters(self) -> dict[str, Any]:
        return {key: entry.value for key, entry in self._entries.items() if entry.active}

    def set(self, key: str, value: Any, comment: str = "", *, active: bool = True) -> None:
        """Add or replace a setting. A `value` of None removes `key` and every key nested under it."""
        if value is None:
            self._entries = {
                entry_key: entry
                for entry_key, entry in self._entries.items()
                if not f"{entry_key}.".startswith(f"{key}.")
            }
        else:
            self._entries[key] = _Entry(list(value) if isinstance(value, tuple) else value, comment, active)

    def update(
        self, prefix: str, settings: Mapping[str, Any], comment: str = "", *, active: bool = True
    ) -> None:
        for key, value in settings.items():
            self.set(f"{prefix}.{key}" if prefix else key, value, comment, active=active)

    def add_comment(self, key: str, text: str) -> None:
        """Add a comment above the setting or section `key`. It is omitted if the file lacks that key."""
        self._comments_by_key.setdefault(key, []).append(text)

    def render_lines(self, prefix: str = "", *, is_parent_active: bool = True) -> Iterator[str]:
        """Yield the YAML under `prefix`. A section without an active setting is commented out."""
        nested_entries = {key: entry for key, entry in self._entries.items() if key.startswith(prefix)}
        for name in dict.fromkeys(key.removeprefix(prefix).partition(".")[0] for key in nested_entries):
            key = prefix + name
            active = any(
                entry.active
                for entry_key, entry in nested_entries.items()
                if f"{entry_key}.".startswith(f"{key}.")
            )
            if entry := nested_entries.get(key):
                inline_comment = f"  # {_replace_unprintable(entry.comment)}" if entry.comment else ""
                lines = [f"{name}: {yaml_value(entry.value)}{inline_comment}"]
            else:
                lines = [
                    f"{name}:",
                    *(f"  {line}" for line in self.render_lines(f"{key}.", is_parent_active=active)),
                ]
            for text in self._comments_by_key.get(key, ()):
                yield from format_comment(text)
            yield from (f"# {line}" if is_parent_active and not active else line for line in lines)


def format_comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(_replace_unprintable(text), 100, break_on_hyphens=False)]


def _replace_unprintable(text: str) -> str:
    """Replace control characters, so that text from a bag cannot end a YAML comment."""
    return "".join(character if character.isprintable() else "?" for character in text)
