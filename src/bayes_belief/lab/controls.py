"""The keyboard and the wall clock. They decide when a lab takes its next step, never what happens in it."""

import os
import select
import sys
import time
from typing import Any

from bayes_belief.lab.session import Session

KEYS = "Enter pauses and resumes; r, then Enter, resets the simulator; Ctrl-C stops."


class Controls:
    def __init__(self, pace: float | None, *, keys: bool, prompts: bool) -> None:
        """Keep to `pace` times real time at most.

        On a terminal, `keys` lets the user pause and reset, and `prompts` waits before each look.
        """
        terminal = bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()
        self.keys, self._prompts = keys and terminal and os.name == "posix", prompts and terminal
        self._pace = pace
        self._last_step = time.monotonic()

    def before_step(self, session: Session[Any]) -> None:
        if self._prompts and session.command.look:
            _pause(session, "Press Enter to look.")
        elif self.keys and select.select([sys.stdin], [], [], 0)[0] and not _resets(session):
            _pause(session, "Paused. Press Enter to go on.")
        if self._pace:
            time.sleep(
                max(self._last_step + 1 / (session.lab.camera.rate * self._pace) - time.monotonic(), 0)
            )
            self._last_step = time.monotonic()


def _pause(session: Session[Any], prompt: str) -> None:
    print(prompt, end=" ", flush=True)
    _resets(session)


def _resets(session: Session[Any]) -> bool:
    """Read a line, and reset the simulator if it asks for that."""
    asked = sys.stdin.readline().strip().lower() == "r"
    if asked:
        session.reset()
        print("The simulator is back at its start.")
    return asked
