"""Start the real belief node, and put the rover in lockstep with it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayes_belief.config.load import load_config
from bayes_belief.errors import InputError
from bayes_belief.lab.gazebo import WAY_OUT
from bayes_belief.lab.processes import keep, running
from bayes_belief.lab.session import Beliefs
from bayes_belief.lab.topics import is_search
from bayes_belief.ros.isolation import format_rclpy_advice, has_rclpy, isolate
from bayes_belief.tracker import Tracker


def require_rclpy() -> None:
    if not has_rclpy():
        raise InputError(f"rclpy is not installed; {format_rclpy_advice()}, {WAY_OUT}")


@contextmanager
def live_beliefs(config_file: Path, log: Path, way_out: str = WAY_OUT) -> Iterator[Beliefs]:
    """Run `bayes-belief node` for the length of the block, on localhost and in a domain of its own."""
    isolate()
    from bayes_belief.lab.rover import lockstep_rover

    config = load_config(config_file)
    command = [sys.executable, "-m", "bayes_belief", "node", "--config", str(config_file)]
    with running(command, os.environ, log) as node, lockstep_rover(lambda: node.poll() is None) as rover:
        try:
            rover.connect(Tracker(config).subscriptions, is_search(config))
            yield rover
        except TimeoutError as error:
            raise InputError(f"{error} (its log is {keep(log)}); try again, {way_out}") from error
