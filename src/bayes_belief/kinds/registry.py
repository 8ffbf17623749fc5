"""The kinds, by name. Each is imported only when it is used, since some need numpy."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from bayes_belief.filters.belief import Belief
from bayes_belief.kinds.base import Kind
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import settings_of

ENTRY_POINTS = "bayes_belief.kinds"  # the group in which another package registers a kind
BUILT_IN = {
    "marker": "bayes_belief.kinds.marker:MarkerKind",
    "landmark": "bayes_belief.kinds.landmark:LandmarkKind",
    "loop_closure": "bayes_belief.kinds.loop_closure:LoopClosureKind",
    "one_of": "bayes_belief.kinds.one_of:OneOfKind",
    "search": "bayes_belief.kinds.search:SearchKind",
}


def list_kinds() -> dict[str, str]:
    """Return where each kind's class is, those of other installed packages included."""
    from importlib.metadata import entry_points  # slow to import, and seldom needed

    return BUILT_IN | {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}


@cache
def get_kind(name: str) -> Kind:
    kind: Kind = resolve_name(BUILT_IN.get(name) or list_kinds()[name])()
    return kind


def get_belief_kind(config: Config, belief: str) -> Kind:
    return get_kind(config.beliefs[belief].kind)


def make_belief(config: Config, name: str) -> Belief[Any, Any]:
    """Build the filter of the belief with this name."""
    return get_belief_kind(config, name).belief(config.beliefs[name], config.get_belief_sources(name))


def kinds_by_key(prefix: str) -> dict[str, dict[str, None]]:
    """Return the keys that can stand under a prefix such as `sources.camera.fields.`, with their kinds."""
    kinds: dict[str, dict[str, None]] = {}
    section, *path = prefix.split(".")[:-1] or [""]
    for name in list_kinds() if section in ("beliefs", "sources") else ():
        kind = get_kind(name)
        records: list[Any] = [kind.settings] if section == "beliefs" else [form for form, _ in kind.sources]
        for step in path[1:]:
            records = [settings_of(each)[step].group for each in records if step in settings_of(each)]
        for key in (key for record in records for key in settings_of(record)):
            kinds.setdefault(key, {})[name] = None
    return kinds
