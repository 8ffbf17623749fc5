"""Generates docs/settings.md from the settings' declarations. Run it with `make docs`."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bayes_belief.config.write import yaml_value
from bayes_belief.kinds.registry import BUILT_IN, get_kind
from bayes_belief.settings.beliefs import BeliefConfig, DetectedConfig
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import REQUIRED, Setting, settings_of
from bayes_belief.settings.detector import GatedDetectorConfig
from bayes_belief.settings.sources import SourceConfig

_INTRODUCTION = """\
# Settings

Most users need only the keys that [`init`](init.md) writes. Below, `belief.` means `beliefs.NAME.` and
`source.` means `sources.NAME.`. Each kind accepts the common keys and its own. Loop closures also accept a
detector's rates, score keys and `forward.topic`. A *live* key can [change at run time](node.md#parameters).
`make docs` generates this page.
"""
Settings = dict[str, Setting]


def render_reference_page() -> str:
    common = _flatten_settings(BeliefConfig, "belief.") | _flatten_settings(SourceConfig, "source.")
    detector = _flatten_settings(DetectedConfig, "belief.") | _flatten_settings(
        GatedDetectorConfig, "source."
    )
    lines = [_INTRODUCTION, *_render_section("Top level", _flatten_settings(Config, ""), {})]
    lines += _render_section("Every belief and source", common, {})
    lines += _render_section("Every detector", detector, common)
    earlier_kinds: dict[str, Settings] = {}
    for name in BUILT_IN:
        settings = _collect_kind_settings(name)
        references = []
        for other_name, other_settings in earlier_kinds.items():
            added_settings = _select_new_settings(settings, detector)
            if keys := [key for key, setting in added_settings.items() if other_settings.get(key) == setting]:
                references.append(f"As for `{other_name}`: {', '.join(f'`{key}`' for key in keys)}.\n")
                settings = {key: setting for key, setting in settings.items() if key not in keys}
        lines += [*_render_section(f"`{name}`", settings, detector), *references]
        earlier_kinds[name] = settings
    return "\n".join(lines)


def _collect_kind_settings(name: str) -> Settings:
    """Return the settings of the kind `name`: those of its belief, and of every form of its sources."""
    kind = get_kind(name)
    settings = _flatten_settings(kind.settings, "belief.")
    for source_class, _ in kind.sources:
        settings |= _flatten_settings(source_class, "source.")
    if not kind.truth:  # it cannot be calibrated
        return {key: replace(setting, measured=False) for key, setting in settings.items()}
    return settings


def _flatten_settings(record: type, prefix: str, measured: bool = False) -> Settings:
    settings: Settings = {}
    for key, setting in settings_of(record).items():
        if setting.group:
            settings |= _flatten_settings(setting.group, f"{prefix}{key}.", measured or setting.measured)
        else:
            settings[prefix + key] = replace(setting, measured=measured or setting.measured)
    return settings


def _select_new_settings(settings: Settings, inherited: Mapping[str, Setting]) -> Settings:
    """Return the `settings` that `inherited` lacks, or describes differently."""
    return {
        key: setting
        for key, setting in settings.items()
        if key not in inherited or inherited[key].meaning != setting.meaning
    }


def _render_section(title: str, settings: Settings, inherited: Mapping[str, Setting]) -> Iterator[str]:
    """Yield tables of the new `settings`, then the `inherited` ones whose defaults differ."""
    yield f"## {title}\n"
    new_settings = _select_new_settings(settings, inherited)
    for measured, heading in ((False, "Key"), (True, "Written by `calibrate`")):
        rows = [
            _format_row(key, setting) for key, setting in new_settings.items() if setting.measured == measured
        ]
        if rows:
            yield "\n".join([f"| {heading} | Default | Meaning |", "|---|---|---|", *rows, ""])
    defaults = [
        f"`{key}` {_format_default(setting)}"
        for key, setting in settings.items()
        if key not in new_settings and setting.default != inherited[key].default
    ]
    if defaults:
        yield f"Different defaults: {', '.join(defaults)}.\n"


def _format_row(key: str, setting: Setting) -> str:
    description = setting.meaning
    if setting.choices:
        description += f" Values: {', '.join(f'`{choice}`' for choice in setting.choices)}."
    return f"| `{key}` | {_format_default(setting)} | {description}{' *live*' * setting.live} |"


def _format_default(setting: Setting) -> str:
    if setting.default is REQUIRED:
        return "required"
    return "" if setting.default in (None, ()) else yaml_value(setting.default)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(render_reference_page(), encoding="utf-8")
