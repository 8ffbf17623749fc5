"""The entry points, and the one place where a command fails."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from importlib import import_module
from typing import NoReturn, TextIO, cast

from bayes_belief.errors import InputError

COMMANDS = {
    "demo": "run the node on a simulated rover, replay the bag, and write a report",
    "node": "run the live ROS 2 node",
    "init": "generate a configuration from a bag, and print it",
    "replay": "replay a bag through a configuration",
    "test": "check expectation files against their bags",
    "extract": "write a small bag with only the data that a configuration reads",
    "calibrate": "estimate a detector's model from bags",
    "prune": "remove the false loop closures from a g2o or TORO pose graph",
    "explain": "show each update of one hypothesis",
    "odds": "compute posteriors and confirmation times from a detector's rates",
    "lab": "run a teaching lab",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


class _PipeGuard:
    """A standard stream that discards its text once the reader, such as `head`, has gone.

    The command then finishes its work, and its exit status and its files are what they would have been.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.write, self.flush = partial(self._guard, stream.write), partial(self._guard, stream.flush)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def _guard(self, method: Callable[..., object], *text: str) -> None:
        try:
            method(*text)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Run `bayes-belief`. Exit 0: done; 1: an expectation failed; 2: bad input; 130: interrupted."""
    gc.set_threshold(20_000)  # the commands allocate millions of tuples, and hardly any reference cycle
    output, errors = (cast(TextIO, _PipeGuard(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(output), redirect_stderr(errors):
        return _run(list(sys.argv[1:] if argv is None else argv))


def _run(words: list[str]) -> int:
    try:
        args = _parser(words[0] if words else "").parse_args(words or ["--help"])
        from bayes_belief.files import interrupt_on_signals

        with interrupt_on_signals():
            status: int = args.run(args)
        sys.stdout.flush()
    except (InputError, OSError) as error:
        print("bayes-belief: error:", *str(error).splitlines(), file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:  # colcon installs no dependencies
        print("bayes-belief: error:", _missing_package(error.name or ""), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status


def _missing_package(module: str) -> str:
    name = module.partition(".")[0]
    package = {"cv2": "opencv-python-headless", "yaml": "PyYAML", "backports": "backports.zstd"}.get(
        name, name
    )
    command = f"python3 -m pip install {package}"
    if sys.prefix == sys.base_prefix:  # no virtual environment
        command += " --user (from Ubuntu 24.04 on, add --break-system-packages)"
    return f"the Python package {package} is missing; see docs/install.md, or run: {command}"


def belief_node() -> int:
    """Run the node, as `ros2 run bayes_belief belief_node` does."""
    return main(["node", *sys.argv[1:]])


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Build the parser, importing the chosen command alone."""
    parser = _Parser(prog="bayes-belief", description="Turn detections into beliefs, live or from bags.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose[0].upper() + purpose[1:] + ".")
        if name == chosen:
            module = import_module(f"bayes_belief.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
