"""Checking expectation files, one after another or side by side."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bayes_belief.config.load import load_config
from bayes_belief.errors import InputError
from bayes_belief.expectations import checks
from bayes_belief.expectations.belief import BeliefExpectation
from bayes_belief.expectations.file import SUFFIX, Expectation, ExpectationFile, located, read_expectations
from bayes_belief.expectations.gate import GateExpectation
from bayes_belief.expectations.history import History, kind_of
from bayes_belief.expectations.update import update_file
from bayes_belief.files import STOP_SIGNALS, interrupt_on_signals


class Case(NamedTuple):
    name: str
    failure: str = ""


@dataclass
class Result:
    """What came of one file. With an `error`, it could not be checked."""

    path: Path
    cases: list[Case] = field(default_factory=list)
    error: str = ""
    changes: str = ""  # what `--update` did
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def failures(self) -> list[str]:
        return [case.failure for case in self.cases if case.failure]


def find_files(paths: Sequence[Path]) -> list[Path]:
    """Return each file once, a folder standing for the expectation files under it."""
    found: dict[str, Path] = {}
    for path in paths:
        files = sorted(path.rglob(f"*{SUFFIX}")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no *{SUFFIX}; if it is a bag, add --update --config FILE")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def check_files(paths: Sequence[Path], jobs: int = 1, *, update: bool = False) -> Iterator[Result]:
    """Yield each file's result, in the order given."""
    if min(jobs, len(paths)) < 2:
        yield from map(partial(check_file, update=update), paths)
        return
    context = multiprocessing.get_context("spawn")  # numpy starts threads, so a fork can deadlock
    with ProcessPoolExecutor(min(jobs, len(paths)), context, _start_worker) as pool:
        try:
            with _block_sigint():  # workers inherit the mask, so Ctrl-C prints no traceback as they import
                futures = [pool.submit(_work, path, update) for path in paths]
            yield from (future.result() for future in futures)
        except (KeyboardInterrupt, GeneratorExit):  # a kill reaches only this process
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


@contextmanager
def _block_sigint() -> Iterator[None]:
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _start_worker() -> None:
    """Let a signal end an idle worker with no traceback."""
    for number in STOP_SIGNALS:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def _work(path: Path, update: bool) -> Result:
    try:
        with interrupt_on_signals():
            return check_file(path, update=update)
    except KeyboardInterrupt:  # its drafts are gone by now
        os._exit(130)


def check_file(path: Path, *, update: bool = False) -> Result:
    """Check one file, after rewriting it if `update`. Bad input becomes the result's `error`."""
    result, started = Result(path), time.perf_counter()
    try:
        _check(path, result, update)
    except (InputError, OSError) as error:
        text = " ".join(str(error).splitlines())
        result.cases, result.error = [], text if str(path) in text else f"{path}: {text}"
    result.seconds = time.perf_counter() - started
    return result


def _check(path: Path, result: Result, update: bool) -> None:
    file = read_expectations(path)
    history = _replay(path, file, update)
    result.warnings += history.warnings
    if history.source_problems:
        result.cases.append(Case("every source has messages", "\n".join(history.source_problems)))
        return
    if update:
        result.changes, retired = update_file(path, file, history)
        result.warnings += [f"commented out, since it no longer holds: {each}" for each in retired]
        file = read_expectations(path)
    found = [(expectation, checks.violations(expectation, history)) for expectation in file.expect]
    descriptions = iter(checks.explain_failures([pair for pair in found if pair[1]], history))
    result.cases += [Case(str(each), next(descriptions) if wrong else "") for each, wrong in found]
    result.warnings += _warn_about_absent_ids(file.expect, history)


def _replay(path: Path, file: ExpectationFile, update: bool) -> History:
    """Refuse what can be refused before the bag is read, then read it."""
    bag, config, *msg_paths = (located(path, name) for name in (file.bag, file.config, file.msg_path) if name)
    if not (file.expect or update):
        raise InputError("expect is empty, so nothing would be checked; --update fills it in")
    settings = load_config(config, file.namespace)
    for number, expectation in enumerate(file.expect, 1):
        try:
            if not (update and expectation.recorded):
                expectation.refuse_unknown_names(settings)
        except InputError as error:
            raise InputError(f"expectation {number}: {error}") from error
    watch = [(each.belief, each.hypothesis) for each in _of_beliefs(file.expect) if each.at is not None]
    return History(bag, config, settings, namespace=file.namespace, msg_paths=msg_paths, watch=watch)


def _of_beliefs(expectations: Sequence[Expectation]) -> list[BeliefExpectation]:
    return [each for each in expectations if isinstance(each, BeliefExpectation)]


def _warn_about_absent_ids(expectations: Sequence[Expectation], history: History) -> Iterator[str]:
    """A misspelt id is never confirmed or forwarded either."""
    denied = [(each.belief, each.hypothesis) for each in _of_beliefs(expectations) if each.never_confirmed]
    denied += [
        (history.config.sources[each.source].belief, each.hypothesis)
        for each in expectations
        if isinstance(each, GateExpectation) and each.hypothesis and each.forwarded and not each.forwarded[0]
    ]
    beliefs = {belief for belief, _ in denied if kind_of(history.config, belief).open_ended}
    seen = {history.key(belief, name) for belief in beliefs for name in history.seen(belief)}
    for belief, name in denied:
        if belief in beliefs and history.key(belief, name) not in seen:
            yield f"{belief} {name} is nowhere in the bag, so its expectation proves little; check the id"
