"""Child processes that never outlive the lab."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PR_SET_PDEATHSIG = 1


@contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str], log: Path, keep_fds: Sequence[int] = ()
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `command` for the length of the block, then kill it and all that it started.

    It gets a session of its own, so Ctrl-C reaches only the lab, which then stops things in order.
    On Linux it also dies if the lab is killed outright.
    """
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
    with ExitStack() as stack:
        with _interrupts_held(), log.open("ab") as output:
            process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=keep_fds,
                start_new_session=True,
                preexec_fn=prctl and (lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL)),
            )
            stack.callback(_stop, process)
        yield process


def keep(log: Path) -> str:
    """Copy a log out of a failed lab's folder, which is about to go, and return its new path."""
    with tempfile.NamedTemporaryFile(prefix=f"bayes_belief_{log.stem}_", suffix=".log", delete=False) as copy:
        return shutil.copyfile(log, copy.name)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put Ctrl-C off until the block ends: in the middle of a fork, Python would print it and carry on."""
    heard: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    held = [
        n for n in signal.valid_signals() if in_main and signal.getsignal(n) is signal.default_int_handler
    ]
    for number in held:
        signal.signal(number, lambda number, _: heard.append(number))
    try:
        yield
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
    if heard:
        raise KeyboardInterrupt


def _stop(process: "subprocess.Popen[bytes]") -> None:
    try:
        _signal_group(process, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(3.0)
    finally:
        _signal_group(process, signal.SIGKILL)
        process.wait()


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)
