"""Arguments and messages that several commands share."""

import argparse
import os
import sys
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what every command needs to read a bag through a configuration."""
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="the ROS parameter file")
    parser.add_argument("--namespace", default="/", help="the node's namespace, for relative topics")
    add_msg_path(parser)


def add_msg_path(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--msg-path", type=Path, action="append", default=[], metavar="DIR",
        help="a directory with PKG/msg/*.msg, for a bag without definitions; may be repeated",
    )  # fmt: skip


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"bayes-belief: warning: {warning}", file=sys.stderr)


def new_folder(name: str) -> Path:
    """Return `name`, or the first of name_2, name_3, ... that is not taken."""
    names = chain([name], (f"{name}_{number}" for number in count(2)))
    return Path(next(name for name in names if not os.path.lexists(name)))
