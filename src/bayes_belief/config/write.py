"""Writing a commented configuration that both rcl and `load_config` accept."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any

from bayes_belief.config.load import each_setting
from bayes_belief.settings.common import Config


def config_text(config: Config, heading: str = "", folder: Path | None = None) -> str:
    """Return the settings that were given, each with its meaning, as a file in `folder`."""
    given = {key.lower(): value for key, value in config.given.items()}
    lines = [f"# {line}".rstrip() for line in heading.splitlines()] + ["/**:", "  ros__parameters:"]
    opened: list[str] = []
    for key, declared, value in each_setting(config):
        if value == () or (key.lower() not in given and declared.type != "table"):
            continue
        if declared.type == "file":  # a relative name stays so, for a configuration that is copied to a robot
            value = str(given[key.lower()])
            if not os.path.isabs(os.path.expanduser(value)):
                value = os.path.relpath(config.folder.resolve() / value, (folder or config.folder).resolve())
        *parents, leaf = key.split(".", 3 if declared.type == "table" else -1)
        for depth, parent in enumerate(parents):
            if opened[: depth + 1] != parents[: depth + 1]:
                lines.append(f"{'  ' * (depth + 2)}{_key(parent)}:")
        opened = parents
        comment = " ".join(declared.meaning.replace("`", "").split())
        text = _ids(value) if declared.type in ("name", "names") else yaml_value(value)
        lines.append(f"{'  ' * (len(parents) + 2)}{_key(leaf)}: {text}  # {comment}")
    return "\n".join(lines) + "\n"


def yaml_value(value: Any) -> str:
    """Spell a value so that rcl and PyYAML read the same type from it."""
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(yaml_value, value))}]"
    if isinstance(value, float):
        return ".inf" if value == math.inf else re.sub(r"^(-?\d+)e", r"\1.0e", repr(float(value)))
    return json.dumps(value, ensure_ascii=False)


def _ids(value: str | tuple[str, ...]) -> str:
    """Write ids as numbers only if all of them are, since rcl refuses a mixed list."""
    if all(
        re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in ([value] if isinstance(value, str) else value)
    ):
        return value if isinstance(value, str) else f"[{', '.join(value)}]"
    return yaml_value(value)


def _key(name: str) -> str:
    return name if re.fullmatch(r"\w+", name, re.ASCII) and name.lower() != "null" else yaml_value(name)
