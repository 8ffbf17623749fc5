"""`bayes-belief extract`."""

import argparse
from pathlib import Path

from bayes_belief.cli.common import add_config_arguments, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="the input bag, which is not modified")
    add_config_arguments(parser)
    parser.add_argument(
        "--output", type=Path, required=True, metavar="DIR", help="the directory of the new bag"
    )


def run(args: argparse.Namespace) -> int:
    from bayes_belief.config.load import load_config
    from bayes_belief.extract import extract
    from bayes_belief.files import FOLDER, check_outputs
    from bayes_belief.replay.run import Replay

    config = load_config(args.config, args.namespace)
    with Replay(args.bag, config, namespace=args.namespace, msg_paths=args.msg_path, details=False) as replay:
        check_outputs([(args.output, FOLDER)], [args.config, *replay.inputs])
        counts = extract(replay, args.output)
    warn(replay.warnings)
    before, after = (
        sum(f.stat().st_size for f in files) for files in (replay.bag.files, args.output.iterdir())
    )
    print(f"{args.output}: {after:,} bytes, from {before:,}")
    for topic, count in counts.items():
        print(f"  {topic}: {count:,} messages")
    return 0
