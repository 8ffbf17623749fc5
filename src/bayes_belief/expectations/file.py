"""Reading `*.belief.yaml`."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayes_belief.errors import InputError, suggest
from bayes_belief.expectations.belief import BeliefExpectation
from bayes_belief.expectations.gate import GATE_CHECKS, GateExpectation
from bayes_belief.settings.declare import REQUIRED, setting, settings_of, to_number
from bayes_belief.settings.yaml_file import read_yaml

SUFFIX = ".belief.yaml"
MAX_EXPECTATIONS = 10_000
END = "end"  # closes a span that lasts as long as the bag

Expectation = BeliefExpectation | GateExpectation


@dataclass(frozen=True, kw_only=True)
class ExpectationFile:
    bag: str = setting("file", REQUIRED, "The recording, relative to this file.")
    config: str = setting("file", REQUIRED, "The ROS parameter file, relative to this file.")
    namespace: str = setting("text", "/", "As `--namespace`.")
    msg_path: str | None = setting("file", None, "As `--msg-path`, relative to this file.")
    expect: tuple[Expectation, ...] = ()


def read_expectations(path: Path) -> ExpectationFile:
    """Read a file whose `expect` may be empty. Its paths stay as they were written."""
    given = read_yaml(path)
    try:
        keys = _keys(given, "bag: runs/dock")
        items = keys.pop("expect", None) or []
        values = _values(ExpectationFile, keys, ("expect",))
        if not isinstance(items, list):
            raise InputError("expect must be a list; start each expectation with `- `")
        if len(items) > MAX_EXPECTATIONS:
            raise InputError(f"expect holds more than {MAX_EXPECTATIONS:,} expectations; split the file")
        return ExpectationFile(**values, expect=tuple(_numbered(i, item) for i, item in enumerate(items, 1)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def located(file: Path, written: str) -> Path:
    """Return where a path in an expectation file leads, whether it was written on Windows or not."""
    return file.parent / os.path.expanduser(written.replace("\\", "/"))


def make_expectation(given: object) -> Expectation:
    """Build one expectation from its keys, or refuse one that is unclear or could not fail."""
    keys = _keys(given, "{belief: tag, hypothesis: 7, confirmed_by: 12.5}")
    if keys.get("spans") is not None:
        keys["spans"] = _flat_spans(keys["spans"])
    of_gate = "source" in keys or keys.keys() & GATE_CHECKS
    if of_gate and "belief" in keys:
        raise InputError("an expectation of a gate names its `source`, and no `belief`")
    record = GateExpectation if of_gate else BeliefExpectation
    expectation = record(**_values(record, keys))
    if problem := expectation.problem():
        raise InputError(problem)
    return expectation


def _numbered(number: int, item: object) -> Expectation:
    try:
        return make_expectation(item)
    except InputError as error:
        raise InputError(f"expectation {number}: {error}") from error


def _keys(given: object, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"expected keys with a space after each colon, such as `{example}`")
    keys: dict[str, Any] = {}
    for key, value in given.items():
        if (plain := key.strip().lower()) in keys:
            raise InputError(f"the key '{plain:.60}' is repeated")
        keys[plain] = value
    return keys


def _values(record: type, keys: Mapping[str, Any], also: tuple[str, ...] = ()) -> dict[str, Any]:
    declared = settings_of(record)
    for key, value in keys.items():
        if key not in declared:
            split = value is None and key[:1].isdigit()  # as in {at: 3,5}
            hint = "use a decimal point, and [] round a list" if split else suggest(key, [*declared, *also])
            raise InputError(f"unknown key {key!r:.60}; {hint}")
        if value is None:
            raise InputError(f"{key} has no value; give one, or remove the key")
    values = {key: declared[key].convert(key, value) for key, value in keys.items()}
    for key, each in declared.items():
        if each.default is REQUIRED and key not in values:
            raise InputError(f"{key} is missing. {each.meaning}")
        if each.type in ("file", "text") and not values.get(key, "").isprintable():
            raise InputError(f"{key} holds a control character")
    return values


def _flat_spans(spans: object) -> list[float]:
    listed = spans if isinstance(spans, list | tuple) else []
    if not listed or not all(isinstance(span, list | tuple) and len(span) == 2 for span in listed):
        raise InputError(f"spans must be a list of [confirmed, released], such as [[3.5, 9], [12, {END}]]")
    return [math.inf if str(edge).lower() == END else to_number(edge) for span in listed for edge in span]
