"""`bayes-belief init`."""

import argparse
from pathlib import Path

from bayes_belief.cli.common import add_msg_path, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="a recording of your detector")
    add_msg_path(parser)


def run(args: argparse.Namespace) -> int:
    from bayes_belief.bags.reader import Bag
    from bayes_belief.config_generator.config_file import generate_config

    with Bag(args.bag) as bag:
        text, warnings = generate_config(bag, args.msg_path)
    warn([*bag.warnings, *warnings])
    print(text, end="")
    return 0
