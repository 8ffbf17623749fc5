"""`bayes-belief node`."""

import argparse
import signal
from pathlib import Path

from bayes_belief.errors import InputError
from bayes_belief.files import STOP_SIGNALS
from bayes_belief.ros.isolation import format_rclpy_advice, has_rclpy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="the ROS parameter file")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help="the standard ROS arguments")


def run(args: argparse.Namespace) -> int:
    signals: list[int] = []
    for number in STOP_SIGNALS:  # before the slow imports, so that Ctrl-C is always clean
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: signals.append(number))
    if not has_rclpy():
        raise InputError(f"the node needs rclpy; {format_rclpy_advice()}")
    from bayes_belief.ros.node import run_node

    run_node(args.config, ["--ros-args", *args.ros_args], lambda: bool(signals))
    return 0
