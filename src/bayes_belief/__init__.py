"""Turn detections into beliefs.

>>> from bayes_belief import Tracker
>>> settings = {"beliefs": {"tag": {"kind": "marker"}}, "sources": {"camera": {"belief": "tag"}}}
>>> tracker = Tracker.from_dict(settings)
>>> [(u.hypothesis, round(u.probability, 4)) for u in tracker.observe("camera", 0.0, ids=[7])]
[('7', 0.2963)]
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayes_belief.errors import InputError
    from bayes_belief.filters.bayes import bayes_update, posterior_binary
    from bayes_belief.tracker import Tracker
    from bayes_belief.types import Update

__all__ = ["InputError", "Tracker", "Update", "bayes_update", "posterior_binary"]

_HOMES = {"InputError": "errors", "Tracker": "tracker", "Update": "types"}


def __getattr__(name: str) -> object:
    """Import late, so that `--help` and the pytest plugin load next to nothing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'filters.bayes')}"), name)
