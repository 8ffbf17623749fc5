"""`state_file`: keeping beliefs across a restart.

Format 1 is JSON: {"format": 1, "beliefs": {NAME: {"kind": KIND, "state": what the belief saves}}}. A node
adds its full name as "node".
"""

import errno
import fcntl
import itertools
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from bayes_belief.errors import InputError
from bayes_belief.files import REWRITTEN, atomic_write, read_text
from bayes_belief.settings.common import Config
from bayes_belief.tracker import Tracker

FORMAT = 1
MAX_BYTES = 500_000_000
_MAX_PARAMETER_FILE_BYTES = 1 << 20  # that are searched for the key of a parameter file
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class StateFile:
    """Restores a tracker's beliefs from `path`, if that exists, and saves them there on request.

    Given a node's full name, it leaves a file of another node alone, and uses one beside it.
    """

    def __init__(self, tracker: Tracker, path: Path | str, node: str = "") -> None:
        self._tracker, self.path, self._node = tracker, Path(path), node
        self._names = [name for name, belief in tracker.beliefs.items() if belief.save_state() is not None]
        if not self._names:
            raise InputError(
                "state_file keeps landmark, search and loop_closure beliefs, and there is none; remove it"
            )
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"state_file: {self.path} is not a file")
        _reject_input_file(self.path, tracker.config)
        self._entries: dict[str, Any] = {}  # those of beliefs that are no longer configured stay as they are
        self._saved: object = None
        if (source := self._choose_file() if node else self.path).exists():
            self._restore(source)
        try:
            self.save()
        except (InputError, OSError) as error:  # a wrong path is refused, but a full disk may clear
            if getattr(error.__cause__ or error, "errno", None) not in _DISK_FULL:
                raise

    def save(self) -> None:
        """Write the beliefs if they have changed. A kill at any moment leaves the old file or the new."""
        version = [self._tracker.get_version(name) for name in self._names]
        if version == self._saved:
            return
        for name in self._names:
            belief = self._tracker.beliefs[name]
            self._entries[name] = {"kind": belief.config.kind, "state": belief.save_state()}
        with atomic_write(self.path, REWRITTEN) as draft, draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps({"format": FORMAT, "node": self._node, "beliefs": self._entries}))
            file.flush()
            os.fsync(file.fileno())
        self._saved = version

    def _choose_file(self) -> Path:
        """Set `path` to this node's own file, and return the file that it starts from.

        The first node to start keeps the configured name. For /rover2/bayes_belief, another node's
        `state.json` gives way to `state.rover2.bayes_belief.json`.
        """
        shared, node = self.path, self._node
        own = shared.with_name(f"{shared.stem}{node.replace('/', '.')}{shared.suffix}")
        owner = _owner(shared)
        if not own.exists() and owner in ("", node) and _lock(shared):
            if _owner(shared) in ("", node):  # another may have come and gone
                return shared
            owner = _owner(shared)
        if (owner == node and not own.exists()) or not _lock(own):
            raise InputError(f"state_file {shared} is in use by another node named {node}; rename one")
        self.path = own
        if own.exists():
            return own
        renamed = owner and owner.rpartition("/")[0] == node.rpartition("/")[0]  # and so on the same robot
        start = (
            "as a copy" if renamed else "afresh; to keep the other's beliefs, stop and copy its file there"
        )
        self._tracker.warnings.append(
            f"state_file {shared} belongs to {owner or 'another node'}, so {own.name} starts {start}"
        )
        return shared if renamed else own

    def _restore(self, source: Path) -> None:
        faults, notes = [], ""
        try:
            document = _read(source)
            self._entries, self._node = document["beliefs"], self._node or document.get("node", "")
        except InputError as error:
            faults.append(str(error))
        names = (self.path.with_name(f"{self.path.name}.damaged-{i}") for i in itertools.count(1))
        aside = next(name for name in names if not name.exists())
        for name in self._entries.keys() & self._names:
            try:
                self._restore_belief(name, self._entries[name])
            except InputError as error:
                faults.append(str(error))
                notes += self._restore_set_aside(name)
        if faults:
            shutil.copy2(source, aside)
            self._tracker.warnings.append(
                f"state_file {source} is damaged or does not fit ({faults[0]}); "
                f"set it aside as {aside.name}{notes}"
            )

    def _restore_belief(self, name: str, entry: dict[str, Any]) -> None:
        belief = self._tracker.beliefs[name]
        if entry["kind"] != belief.config.kind:
            raise InputError(f"beliefs.{name} was saved as another kind")
        belief.restore_state(entry["state"])

    def _restore_set_aside(self, name: str) -> str:
        """Take back a belief that a start with a mistyped configuration set aside, and say from where."""
        files = [
            file for file in self.path.parent.iterdir() if file.name.startswith(f"{self.path.name}.damaged-")
        ]
        for file in sorted(files, key=lambda file: (len(file.name), file.name), reverse=True):
            with suppress(InputError, KeyError):
                self._restore_belief(name, _read(file)["beliefs"][name])
                return f", and restored beliefs.{name} from {file.name}"
        return ""


def _reject_input_file(path: Path, config: Config) -> None:
    """Raise InputError if `path` is a parameter file or a map, which saving would overwrite."""
    if not path.exists():
        return
    if any(path.samefile(file) for belief in config.beliefs.values() for file in belief.files):
        raise InputError(f"state_file: {path} is a map that the configuration reads; choose another name")
    with path.open("rb") as file:
        if re.search(rb"ros__parameters\W*:", file.read(_MAX_PARAMETER_FILE_BYTES), re.IGNORECASE):
            raise InputError(
                f"state_file: {path} is a parameter file; choose another name, such as state.json"
            )


def _owner(path: Path) -> str:
    """Return the name of the node that saved a file, or "" if it has none."""
    try:
        return str(_read(path).get("node", ""))
    except InputError:
        return ""


def _lock(path: Path) -> bool:
    """Reserve a file until this process ends, and tell whether it was free."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path.with_name(f".{path.name}.lock"), os.O_CREAT | os.O_RDONLY, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    return True


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError("it is not whole JSON") from error
    if not isinstance(document, dict) or not isinstance(entries := document.get("beliefs"), dict):
        raise InputError("it holds no beliefs")
    if document.get("format") != FORMAT:
        raise InputError(f"its format is {document.get('format')!r:.20}, and this release reads {FORMAT}")
    if not all(isinstance(entry, dict) and {"kind", "state"} <= entry.keys() for entry in entries.values()):
        raise InputError("a belief in it lacks its kind or its state")
    return document
