"""`bayes-belief lab`."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bayes_belief.cli.common import new_folder

N = TypeVar("N", int, float)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=str.lower, choices=("dock", "search"), help="the lab to run")
    parser.add_argument(
        "--no-gazebo", action="store_true", help="use the built-in simulator, which needs no ROS"
    )
    parser.add_argument(
        "--one-look",
        action="store_true",
        help="dock only: process one frame at a time, and print Bayes' rule for each",
    )
    parser.add_argument("--seed", type=_between(int, 0, 10**9), help="the random seed of the world's layout")
    parser.add_argument(
        "--speed",
        type=_between(float, 0.1, 1.0),
        default=0.5,
        help="the rover's speed in m/s (default: 0.5)",
    )
    parser.add_argument(
        "--pace", type=_between(float, 0.01, 1000), metavar="N",
        help="limit the simulation to N times real time (default: no limit)",
    )  # fmt: skip
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="a ROS parameter file that replaces the lab's config.yaml"
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="the output directory, which must be new (default: bayes_belief_lab_NAME)",
    )


def run(args: argparse.Namespace) -> int:
    from bayes_belief.lab.controls import KEYS, Controls
    from bayes_belief.lab.expectations import BAG
    from bayes_belief.lab.labs import CONFIG, NO_MAP, make_lab
    from bayes_belief.lab.run import EXPECTATIONS, PICTURE, REPORT, TRUTH, run_lab

    lab = make_lab(args.name, args.seed, args.speed, one_look=args.one_look)
    folder = args.output or new_folder(f"bayes_belief_lab_{lab.name}")
    controls = Controls(args.pace, keys=bool(args.pace) or not args.no_gazebo, prompts=args.one_look)
    if controls.keys:
        print(KEYS)
    record = run_lab(
        lab, folder, in_gazebo=not args.no_gazebo, config_file=args.config, before_step=controls.before_step
    )
    measured = NO_MAP if lab.name == "dock" else "detector.yaml"
    print(
        f"\nReport: {folder.absolute() / REPORT}\nPicture: {folder.absolute() / PICTURE}\n\nNext:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        f"  bayes-belief replay {BAG} --config {CONFIG}\n"
        f"  bayes-belief test {EXPECTATIONS}"
    )
    if record.in_view(lab.target) and not args.one_look:
        print(f"  bayes-belief calibrate {BAG} --truth {TRUTH} --config {measured} --output calibrated.yaml")
    return 0


def _between(kind: Callable[[str], N], low: N, high: N) -> Callable[[str], N]:
    def number(text: str) -> N:
        value = kind(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return value

    return number
