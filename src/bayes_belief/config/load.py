"""From a file or a mapping to a checked `Config`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_belief.config.parameter_file import flatten, read_parameters
from bayes_belief.errors import InputError, suggest
from bayes_belief.kinds.registry import BUILT_IN, get_belief_kind, get_kind, kinds_by_key, list_kinds
from bayes_belief.names import NODE_NAME, resolve_topic
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import REQUIRED, Setting, Unquoted, choose, settings_of, to_name
from bayes_belief.settings.sources import SourceConfig

MAX_SECTIONS = 256
_ROS_OWN = ("qos_overrides", "start_type_description_service")


def load_config(path: Path | str, namespace: str = "/", *, calibrating: bool = False) -> Config:
    """Read a ROS parameter file."""
    path = Path(path)
    given = read_parameters(path, resolve_topic(NODE_NAME, namespace))
    try:
        config = make_config(given, path.parent, calibrating=calibrating)
        if config.state_file and Path(config.state_file).resolve() == path.resolve():
            raise InputError("state_file names this parameter file; choose another name, such as state.json")
        return config
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def make_config(parameters: Mapping[str, Any], folder: Path = Path(), *, calibrating: bool = False) -> Config:
    """Build a configuration from what stands under `ros__parameters`, nested or by dotted key."""
    given = flatten(parameters)
    top = _split(given, fold_case=True)
    for key in _ROS_OWN:
        top.pop(key, None)
    belief_keys, source_keys = _split(top.pop("beliefs", {})), _split(top.pop("sources", {}))
    rest = _values(Config, top, "", folder, also=("beliefs", "sources"))
    for key, sections in (("beliefs", belief_keys), ("sources", source_keys)):
        if "" in sections or not 0 < len(sections) <= MAX_SECTIONS:
            raise InputError(f"`{key}` must hold 1 to {MAX_SECTIONS} named entries, each with its own keys")
    beliefs = {name: _belief(name, keys, folder) for name, keys in belief_keys.items()}
    sources = {name: _source(name, keys, beliefs, folder) for name, keys in source_keys.items()}
    config = Config(
        beliefs=beliefs, sources=sources, given=given, folder=folder, calibrating=calibrating, **rest
    )
    config.check()
    for name in beliefs:
        get_belief_kind(config, name).validate_config(config, name)
    return config


def change_config(config: Config, changes: Mapping[str, Any]) -> Config:
    """Return `config` with some dotted keys changed, and checked again. None removes a key."""
    changes = flatten(changes)
    replaced = {key.lower() for key in changes}
    kept = {key: value for key, value in config.given.items() if key.lower() not in replaced}
    fresh = {key: value for key, value in changes.items() if value is not None}
    return make_config(kept | fresh, config.folder, calibrating=config.calibrating)


def refuse_fixed(old: Config, new: Config) -> None:
    """Refuse a difference in any setting that cannot change while a tracker runs."""
    before, after = (
        {key: None if declared.live else value for key, declared, value in each_setting(config)}
        for config in (old, new)
    )
    for key in before | after:
        if key not in before or key not in after or before[key] != after[key]:
            raise InputError(f"{key} cannot change while running; edit the file and restart")


def each_setting(config: Config) -> Iterator[tuple[str, Setting, Any]]:
    """Yield (dotted key, declaration, value) for each setting that applies; None if it is unset."""
    records: list[BeliefConfig | SourceConfig] = [*config.beliefs.values(), *config.sources.values()]
    for record in records:
        yield from _walk(record, f"{record.key}.")
    yield from _walk(config, "")


def _walk(record: Any, prefix: str) -> Iterator[tuple[str, Setting, Any]]:
    owner: type = type(record)
    for key, declared in settings_of(owner).items():
        value = getattr(record, key)
        if declared.needs and not getattr(record, declared.needs):
            continue
        if declared.group:
            yield from _walk(value, f"{prefix}{key}.") if value else ()
        elif declared.type == "table":
            yield from ((f"{prefix}{key}.{name}", declared, row) for name, row in (value or {}).items())
        else:
            yield prefix + key, declared, value


def _split(flat: Mapping[str, Any], *, fold_case: bool = False) -> dict[str, dict[str, Any]]:
    """Group dotted keys by their first part. A key with no dot has the remainder ""."""
    groups: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        head, _, rest = key.partition(".")
        members = groups.setdefault(head.lower() if fold_case else head, {})
        if rest in members:
            raise InputError(f"'{key}' is given twice")
        members[rest] = value
    return groups


def _belief(name: str, flat: Mapping[str, Any], folder: Path) -> BeliefConfig:
    keys, prefix = _split(flat, fold_case=True), f"beliefs.{name}."
    kind = _leading(BeliefConfig, "kind", keys, prefix)
    if kind not in BUILT_IN:
        kind = choose(f"{prefix}kind", kind, list_kinds())
    record = get_kind(kind).settings
    return replace(record(name=name, **_values(record, keys, prefix, folder, kind)), kind=kind)


def _source(
    name: str, flat: Mapping[str, Any], beliefs: dict[str, BeliefConfig], folder: Path
) -> SourceConfig:
    keys, prefix = _split(flat, fold_case=True), f"sources.{name}."
    belief = _leading(SourceConfig, "belief", keys, prefix)
    if belief not in beliefs:
        raise InputError(f"{prefix}belief: there is no belief '{belief:.60}'; {suggest(belief, beliefs)}")
    kind, given = beliefs[belief].kind, frozenset(map(str.lower, flat))
    forms = [form for form, _ in get_kind(kind).sources]
    record = next((form for form in forms if given.intersection(form.selected_by)), forms[-1])
    for key in [key for key in keys if key not in settings_of(record) and key in settings_of(forms[-1])]:
        declared = settings_of(forms[-1])[key]
        if _value(declared, keys.pop(key), prefix + key, folder, kind) != declared.default:
            selector = min(given.intersection(record.selected_by))
            raise InputError(f"{prefix}{key} does not go with `{selector}`; use one or the other")
    return record(name=name, given=given, **_values(record, keys, prefix, folder, kind)).completed()


def _leading(record: type, key: str, keys: Mapping[str, Mapping[str, Any]], prefix: str) -> str:
    """Read the one key that decides how the others are read."""
    if key not in keys:
        for other in keys.keys() - kinds_by_key(prefix).keys():
            raise _unknown_key(record, other, prefix, "")
        choices = ", ".join(list_kinds()) if record is BeliefConfig else ""
        raise InputError(f"{prefix}{key} is missing. {settings_of(record)[key].meaning} {choices}".strip())
    return str(_value(settings_of(record)[key], keys[key], prefix + key, Path(), ""))


def _values(
    record: type,
    keys: Mapping[str, Any],
    prefix: str,
    folder: Path,
    kind: str = "",
    also: tuple[str, ...] = (),
) -> dict[str, Any]:
    declared = settings_of(record)
    for key in keys:
        if key not in declared:
            raise _unknown_key(record, key, prefix, kind, also)
    return {key: _value(each, keys.get(key), prefix + key, folder, kind) for key, each in declared.items()}


def _unknown_key(record: type, key: str, prefix: str, kind: str, also: tuple[str, ...] = ()) -> InputError:
    declared = settings_of(record)
    if not key:
        return InputError(f"{prefix[:-1]} must hold keys, such as `{next(iter(declared))}`")
    if kinds := kinds_by_key(prefix).get(key):
        if kind in kinds:
            return InputError(f"{prefix}{key} is for another form of {kind} source; see docs/settings.md")
        return InputError(f"{prefix}{key} is not for a {kind} belief, only for {', '.join(kinds)}")
    places: dict[str, Mapping[str, Any]] = {
        "at the top level": settings_of(Config),
        "in a belief": kinds_by_key("beliefs.b."),
    }
    homes = [
        place for place, keys in (places | {"in a source": kinds_by_key("sources.s.")}).items() if key in keys
    ]
    hint = f"it belongs {homes[0]}" if homes else suggest(key, [*declared, *also])
    return InputError(f"unknown key {prefix}{key:.60}; {hint}")


def _value(declared: Setting, members: Mapping[str, Any] | None, key: str, folder: Path, kind: str) -> Any:
    if members is None:
        if declared.default is REQUIRED:
            raise InputError(f"{key} is missing. {declared.meaning}")
        return declared.default
    if declared.group:
        return declared.group(
            **_values(declared.group, _split(members, fold_case=True), key + ".", folder, kind)
        )
    if declared.type == "table":
        if "" in members:
            raise InputError(f"{key} must hold a list for each reading, such as `door: [0.8, 0.1]`")
        return {
            to_name(Unquoted(name)): declared.convert(f"{key}.{name}", row) for name, row in members.items()
        }
    if list(members) != [""]:
        raise InputError(f"{key} takes a value, not keys; check the indentation below it")
    if members[""] is None:
        raise InputError(f"{key} has no value; give one, or remove the key")
    value = declared.convert(key, members[""])
    try:
        if declared.type == "topic":
            resolve_topic(value)
    except InputError as error:
        raise InputError(f"{key}: {error}") from error
    return str((folder / Path(value).expanduser()).absolute()) if declared.type == "file" else value
