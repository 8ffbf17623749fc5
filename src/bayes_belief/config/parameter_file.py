"""Picking one node's parameters out of a ROS parameter file."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from bayes_belief.errors import InputError, listing
from bayes_belief.kinds.registry import kinds_by_key
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import settings_of
from bayes_belief.settings.yaml_file import MAX_DEPTH, read_yaml


class _Unset:
    """`null`, which `ros2 param dump` writes for a parameter with no value. It leaves the key out."""

    def __repr__(self) -> str:
        return "null"


_UNSET = _Unset()


def read_parameters(path: Path, node: str) -> dict[str, Any]:
    """Return the parameters for the node of this full name, by dotted key.

    If no section that names the node has beliefs, but exactly one other has, that one is taken,
    so that a renamed node's file still replays.
    """
    document = read_yaml(path, null=_UNSET, shared=True)
    sections = [(name, flatten(tree)) for name, tree in _sections(document, "")]
    if not sections:
        raise InputError(
            f"{path} is no ROS parameter file; nest the settings in `/**:` and `ros__parameters:`"
        )
    chosen = [name for name, _ in sections if _matches(name, node)]
    ours = [name for name, flat in sections if any(key.lower().startswith("beliefs.") for key in flat)]
    if not set(ours) & set(chosen):
        if len(ours) > 1:
            raise InputError(f"{path} has no section for the node {node}, only for {listing(ours)}")
        chosen += ours
    given: dict[str, Any] = {}
    for name, flat in sections:
        if name in chosen:
            given |= own_parameters(flat) if name.endswith("*") else flat
    for value in given.values():
        if isinstance(value, InputError):
            raise value
    return {key: value for key, value in given.items() if value is not _UNSET}


def own_parameters(shared: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out what is for other nodes, from parameters that every node is given.

    What looks like a slip stays, to be refused: a near miss of a top-level key and, beside `beliefs` or
    `sources`, a part of them that is indented too little.
    """
    groups = ["beliefs", "sources", "qos_overrides", *(k for k, s in settings_of(Config).items() if s.group)]
    top = [*groups, *settings_of(Config)]
    paths = {key: key.lower().split(".") for key in shared}
    heads = {path[0] for path in paths.values()}
    own = heads.intersection(top)
    if own != heads and own & {"beliefs", "sources"}:
        nested = kinds_by_key("beliefs.b.") | kinds_by_key("sources.s.")
        own |= {path[0] for path in paths.values() if path[0] in nested or path[1:] in (["belief"], ["kind"])}
    for head, *rest in paths.values():
        likely = groups if rest else [key for key in top if key not in groups]
        if head not in own and get_close_matches(
            head[:100].replace("-", "_"), likely, 1, 0.75 if rest else 0.85
        ):
            own.add(head)
    return {key: value for key, value in shared.items() if paths[key][0] in own}


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Join nested keys with dots, as ROS does."""
    if prefix.count(".") > MAX_DEPTH:
        raise InputError(f"{prefix:.60}: nesting is deeper than {MAX_DEPTH} levels")
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        nested = flatten(value, name + ".") if isinstance(value, Mapping) else {name: value}
        for repeated in nested.keys() & flat.keys():
            raise InputError(f"{repeated} is given twice")
        flat |= nested
    return flat


def _sections(tree: object, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(tree, dict):
        return
    for key, value in tree.items():
        if key.lower() == "ros__parameters" and isinstance(value, dict):
            for stray in tree.keys() - {key}:
                if not any(_sections(tree[stray], "")):
                    raise InputError(f"'{stray:.60}' stands beside ros__parameters; indent it further")
            yield name or "/**", value
        elif key.lower() in ("beliefs", "sources") and not any(_sections(value, "")):
            raise InputError(f"'{key}' must be nested in `/**:` and `ros__parameters:` (two underscores)")
        else:
            yield from _sections(value, f"{name}/{key.strip('/')}")


def _matches(pattern: str, node: str) -> bool:
    """Match as rcl does: `*` is one name and `**` is any number of them."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    tokens = re.sub(r"(/\*\*)+", "/**", pattern).strip("/").split("/")
    return bool(re.fullmatch("".join(wildcards.get(t, "/" + re.escape(t)) for t in tokens), node))
