"""Reading users' text files, and writing outputs atomically, over nothing but older outputs."""

import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bayes_belief.errors import InputError

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SAMPLE_BYTES = 1 << 16


class FileKind(NamedTuple):
    """A kind of output. A file is of this kind if `pattern` is found in its first 64 KiB."""

    name: str
    pattern: str


FOLDER = FileKind("a new folder", "")  # it replaces nothing but an empty folder
HTML = FileKind("an HTML page", r"(?i)\A\s*<!doctype html")
JUNIT = FileKind("JUnit XML", r"\A\s*(<\?xml[^>]*>\s*)?<testsuites?\b")
PARAMETERS = FileKind("a ROS parameter file", r"(?m)^[^#\n]*ros__parameters\W*:")
#: For a file that the program has read, and now writes back.
REWRITTEN = FileKind("any file", "")


def csv_kind(header: str) -> FileKind:
    """Return the kind of the CSV files that start with this line."""
    return FileKind(f"a table of {header.strip()}", rf"\A{re.escape(header.strip())}\r?(\n|\Z)")


def read_text(path: Path, max_bytes: int) -> str:
    """Return a UTF-8 file's text, without a byte-order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def check_outputs(outputs: Iterable[tuple[Path | None, FileKind]], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, outputs that would replace an input, each other, or another kind of file."""
    taken = {path.resolve(): "an input" for path in inputs}
    for output, kind in outputs:
        if output is None:
            continue
        target = output.resolve()
        for path, role in taken.items():
            if path.is_relative_to(target):
                raise InputError(f"{output} would replace {role}, {path}; choose another name")
            if role != "an input" and target.is_relative_to(path):
                raise InputError(f"{output} lies inside {role}, {path}; put them side by side")
        taken[target] = "another output"
        _refuse_other_kind(output, kind)


@contextmanager
def atomic_write(path: Path, kind: FileKind) -> Iterator[Path]:
    """Yield a draft path to write, which becomes `path` only if the block succeeds.

    It replaces only a file that is empty or of the same kind. A stream that is open already, such as
    /dev/stdout, is appended to. Other devices and pipes are written directly.
    """
    _refuse_other_kind(path, kind)
    stream, target = _open_descriptor(path), path.resolve()
    if stream is None and path.exists() and not (path.is_file() or path.is_dir()):
        yield path
        return
    try:
        if stream is None:
            target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent if stream is None else None)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with scratch:
        yield (draft := Path(scratch.name, target.name))
        if stream is None:
            if target.is_file():
                shutil.copymode(target, draft)
            os.replace(draft, target)
            return
        sys.stdout.flush()
        with suppress(BrokenPipeError), draft.open("rb") as source, open(stream, "wb", closefd=False) as sink:
            shutil.copyfileobj(source, sink)


def remove_output(path: Path) -> None:
    """Remove the old file of an output that `check_outputs` has accepted."""
    if path.is_file() and _open_descriptor(path) is None:
        path.resolve().unlink()


@contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """Treat a kill or a closed terminal as Ctrl-C, so that drafts are removed. An ignored signal stays so."""
    numbers = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _refuse_other_kind(path: Path, kind: FileKind) -> None:
    if kind is FOLDER:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} already exists; choose a new folder")
    elif path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    elif path.is_file() and _open_descriptor(path) is None:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            sample = file.read(_SAMPLE_BYTES)
        if sample and not re.search(kind.pattern, sample):
            raise InputError(f"{path} is not {kind.name}, so it is kept; choose another name, or delete it")


def _open_descriptor(path: Path) -> int | None:
    """Return the descriptor by which the shell has already opened `path` for this process, if it has."""
    named = [int(path.name)] if path.parent.name == "fd" and path.name.isdecimal() else []
    for descriptor in (*named, 1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None
