"""`--update`: writing today's decisions into an expectation file.

The file is edited as text, so that comments and layout stay. An expectation that still holds is left
alone. One that does not is replaced if it was `recorded`, and otherwise becomes a comment.
"""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import yaml

from bayes_belief.errors import InputError
from bayes_belief.expectations.belief import BeliefExpectation, record_beliefs
from bayes_belief.expectations.checks import violations
from bayes_belief.expectations.file import (
    END,
    SUFFIX,
    Expectation,
    ExpectationFile,
    located,
    read_expectations,
)
from bayes_belief.expectations.gate import record_gates
from bayes_belief.expectations.history import History
from bayes_belief.files import REWRITTEN, atomic_write, read_text
from bayes_belief.settings.yaml_file import MAX_BYTES

RETIRED = "# no longer holds: "
_WIDTH, _BREAK = 100, "\0"  # a line may break there; no quoted text holds it
Plan = list[Expectation | None]  # beside the old expectations: each kept, replaced or dropped


@contextmanager
def file_beside(bag: Path, config: Path, namespace: str, msg_path: Path | None) -> Iterator[Path]:
    """Yield a bag's expectation file. An absent one is started, and removed again if nothing fills it."""
    bag = Path(os.path.abspath(bag) if bag.name in ("", "..") else bag)
    if not bag.exists() or bag.suffix == ".yaml":
        raise InputError(f"{bag} is no bag; with --config, name bags and not expectation files")
    path = bag.with_name((bag.name if bag.is_dir() else bag.stem) + SUFFIX)
    if path.exists():
        if located(path, read_expectations(path).bag).resolve() != bag.resolve():
            raise InputError(f"{path} is about another bag than {bag}; rename one")
        yield path
        return
    home = path.parent.resolve()
    config_name = os.path.relpath(config.resolve(), home)
    msgs = os.path.relpath(msg_path.resolve(), home) if msg_path else None
    file = ExpectationFile(bag=bag.name, config=config_name, namespace=namespace, msg_path=msgs)
    empty = "\n".join([*_file_lines(file), ""]).encode()
    with atomic_write(path, REWRITTEN) as draft:
        draft.write_bytes(empty)
    try:
        yield path
    finally:
        if path.read_bytes() == empty:
            path.unlink()


def update_file(path: Path, file: ExpectationFile, history: History) -> tuple[str, list[Expectation]]:
    """Rewrite the file if it must change. Return what changed, and the user's expectations that went."""
    plan, added = _plan(file.expect, history)
    changed = [(old, new) for old, new in zip(file.expect, plan, strict=True) if old is not new]
    if not (changed or added):
        return "", []
    text, wanted = read_text(path, MAX_BYTES), replace(file, expect=(*filter(None, plan), *added))
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = text.replace("\r\n", "\n").splitlines()
    with atomic_write(path, REWRITTEN) as draft:
        for attempt in (_edited(lines, file.expect, plan, added), _rewritten(lines, wanted)):
            draft.write_bytes("".join(line + newline for line in attempt).encode())
            if _reads_as(draft, wanted):
                break
        else:
            raise InputError("today's decisions are too many to record; check a shorter bag")
    replaced = sum(new is not None for _, new in changed)
    counts = {"added": len(added), "replaced": replaced, "removed": len(changed) - replaced}
    summary = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    return summary, [old for old, _ in changed if not old.recorded]


def _plan(expectations: Sequence[Expectation], history: History) -> tuple[Plan, list[Expectation]]:
    holds = [_holds(each, history) for each in expectations]
    covered = {each.subject(history) for each, held in zip(expectations, holds, strict=True) if held}
    recorded: list[Expectation] = [*record_beliefs(history), *record_gates(history)]
    today = {subject: each for each in recorded if (subject := each.subject(history)) not in covered}
    plan: Plan = []
    for old, held in zip(expectations, holds, strict=True):
        new = today.pop(old.subject(history), None) if old.recorded and not held else None
        if isinstance(new, BeliefExpectation):
            new = replace(new, within=old.within)
        plan.append(old if held else new)
    return plan, list(today.values())


def _holds(expectation: Expectation, history: History) -> bool:
    try:
        expectation.refuse_unknown_names(history.config)
        return not violations(expectation, history)
    except InputError:
        return False


def _edited(lines: list[str], old: Sequence[Expectation], plan: Plan, added: list[Expectation]) -> list[str]:
    """Edit a block list, or an empty or absent one. For any other layout the result will not read right."""
    root: Any = yaml.compose("\n".join(lines), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    lines, indent, after = lines.copy(), " " * (root.start_mark.column + 2), len(lines)
    key, items = next((pair for pair in root.value if pair[0].value.lower() == "expect"), (None, None))
    if key is None or items is None:
        return [*lines, f"{indent[2:]}expect:", *_item_lines(added, indent)]
    if not old:
        at, after = key.end_mark, key.end_mark.line + 1
        lines[at.line] = lines[at.line][: at.column] + ":" + lines[at.line][items.end_mark.column :]
    elif items.flow_style:
        return []
    else:
        indent, after = " " * items.start_mark.column, _end_of(items).line + 1
    lines[after:after] = _item_lines(added, indent)
    for node, before, new in reversed([*zip(items.value, old, plan, strict=False)]):
        if new is not before:
            first, end = node.start_mark.line, _end_of(node)
            own, comment = lines[first : end.line + 1], lines[end.line][end.column :]
            if not before.recorded or any("#" in line for line in own[:-1]):
                kept, comment = [f"{indent}{RETIRED}{line.removeprefix(indent)}" for line in own], ""
            else:
                kept = [indent + comment.strip()] if comment.strip() and not new else []
            lines[first : end.line + 1] = kept + (_item_lines([new], indent, comment) if new else [])
    return lines


def _rewritten(lines: list[str], wanted: ExpectationFile) -> list[str]:
    """Write the file afresh, below its old text as comments."""
    return ["# Before --update:", *(f"#   {line}" for line in lines), *_file_lines(wanted)]


def _end_of(node: Any) -> Any:
    """A block's own end mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return node.end_mark


def _reads_as(path: Path, wanted: ExpectationFile) -> bool:
    try:
        return read_expectations(path) == wanted
    except InputError:
        return False


def _file_lines(file: ExpectationFile) -> list[str]:
    keys = [f"{key}: {_text(value)}" for key, value in _given(file) if key != "expect"]
    return [*keys, "expect:", *_item_lines(file.expect, "  ")]


def _item_lines(expectations: Sequence[Expectation], indent: str, comment: str = "") -> list[str]:
    lines = []
    for expectation in expectations:
        values = dict(_given(expectation))
        if spans := values.get("spans"):
            values["spans"] = tuple(zip(spans[::2], spans[1::2], strict=True))
        text = "{" + f",{_BREAK}".join(f"{key}: {_text(value)}" for key, value in values.items()) + "}"
        first, *pieces = text.split(_BREAK)
        lines.append(f"{indent}- {first}")
        for piece in pieces:
            if len(lines[-1]) + len(piece) >= _WIDTH:
                lines.append(f"{indent}  ")
            lines[-1] += f" {piece}"
        lines[-1] += comment
    return lines


def _given(record: Expectation | ExpectationFile) -> Iterator[tuple[str, Any]]:
    return ((f.name, getattr(record, f.name)) for f in fields(record) if getattr(record, f.name) != f.default)


def _text(value: object) -> str:
    """Write YAML. Any id but a plain word or number is quoted, so that it stays text."""
    if isinstance(value, tuple):
        comma = (
            ", " if value and isinstance(value[0], int | float) else f",{_BREAK}"
        )  # a span stays on one line
        return f"[{comma.join(map(_text, value))}]"
    if isinstance(value, str):
        plain = re.fullmatch(r"0|[1-9][0-9]{0,17}|(?!(?i:null|true|false)$)(\.\./)*[A-Za-z_][\w./-]*", value)
        if plain:
            return value
    return END if value == math.inf else json.dumps(value, ensure_ascii=False)
