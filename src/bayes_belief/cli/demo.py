"""`bayes-belief demo`."""

import argparse
import shlex
from pathlib import Path

from bayes_belief.cli.common import new_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-live", action="store_true", help="skip the live node, and only replay")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="the output directory, which must be new (default: bayes_belief_demo)",
    )


def run(args: argparse.Namespace) -> int:
    from bayes_belief.lab.demo import BAG, CONFIG, REPORT, run_demo
    from bayes_belief.ros.isolation import format_rclpy_advice, has_rclpy

    folder, live = args.output or new_folder("bayes_belief_demo"), has_rclpy() and not args.no_live
    if live:
        print("Driving a simulated rover live through the node, on localhost only...", flush=True)
    else:
        reason = "With --no-live" if args.no_live else "There is no rclpy here, so"
        print(f"{reason} this is only the replay half of the demo.", flush=True)
        if not args.no_live:
            print(f"For the live half: {format_rclpy_advice()}.", flush=True)
    outcome = run_demo(folder, live=live)
    print(*outcome.lines, sep="\n")
    print(
        f"\nReport: {folder.absolute() / REPORT}\n\nNext:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        f"  bayes-belief explain {BAG} --config {CONFIG} 7 --to 5\n"
        f"  bayes-belief test {BAG} --config {CONFIG} --update"
    )
    return 1 if outcome.agreed is False else 0
