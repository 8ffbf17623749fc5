"""`bayes-belief replay`."""

import argparse
import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_belief.cli.common import add_config_arguments, warn

if TYPE_CHECKING:
    from bayes_belief.replay.run import Replay
    from bayes_belief.replay.scoring import Scorer
    from bayes_belief.types import StepResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag", type=Path, metavar="BAG", help="a rosbag2 directory, or a .mcap, .db3 or .bag file"
    )
    add_config_arguments(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write every update")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a self-contained HTML report")
    parser.add_argument(
        "--truth", type=Path, action="append", default=[], metavar="CSV",
        help="ground truth to score against; may be given once for intervals and once for keyframe pairs",
    )  # fmt: skip
    parser.add_argument("--bag-out", type=Path, metavar="DIR", help="write the node's topics as an MCAP bag")


def run(args: argparse.Namespace) -> int:
    from bayes_belief.config.load import load_config
    from bayes_belief.files import FOLDER, HTML, check_outputs
    from bayes_belief.replay.run import Replay
    from bayes_belief.replay.summary import summarize, summary_text
    from bayes_belief.replay.table import TABLE

    config = load_config(args.config, args.namespace)
    with Replay(
        args.bag, config, namespace=args.namespace, msg_paths=args.msg_path, details=bool(args.csv)
    ) as replay:
        outputs = (args.csv, TABLE), (args.report, HTML), (args.bag_out, FOLDER)
        check_outputs(outputs, [args.config, *args.truth, *replay.inputs])
        scorer = _write_outputs(replay, args)
    warn(replay.warnings)
    summary = summarize(replay)
    if args.json:
        print(json.dumps(summary | ({"truth": scorer.figures()} if scorer else {}), indent=2))
    else:
        print(summary_text(summary), *filter(None, [scorer and scorer.text()]), sep="\n")
    return 0


def _write_outputs(replay: "Replay", args: argparse.Namespace) -> "Scorer | None":
    """Run the replay, and return its scorer, if any. Every output is a draft until all are complete."""
    from bayes_belief.files import HTML, atomic_write
    from bayes_belief.replay import table

    consumers: list[Callable[[StepResult], None]] = []
    scorer = None
    with ExitStack() as stack:
        if args.csv:
            draft = stack.enter_context(atomic_write(args.csv, table.TABLE))
            file = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
            file.write(table.HEADER)
            consumers.append(lambda result: table.write_rows(file, result.updates))
        if args.report:
            from bayes_belief.replay.report import Report

            page, report = stack.enter_context(atomic_write(args.report, HTML)), Report(replay, args.truth)
            scorer = report.scorer
            consumers.append(report.process_step)
        elif args.truth:
            from bayes_belief.replay.scoring import Scorer

            consumers.append((scorer := Scorer(replay, args.truth)).process_step)
        if args.bag_out:
            from bayes_belief.bags.writer import BagWriter
            from bayes_belief.replay.bag_out import BagOut

            writer = stack.enter_context(BagWriter(args.bag_out, args.msg_path))
            bag_out = BagOut(replay, writer)
            consumers.append(bag_out.process_step)
        for result in replay.steps(progress=True, ticks=bag_out.ticks if args.bag_out else None):
            for consume in consumers:
                consume(result)
        if args.bag_out:
            bag_out.finish()
        if scorer:
            scorer.comparisons()  # refuses the truth of another run
        if args.report:
            page.write_text(report.html(), encoding="utf-8")
    return scorer if args.truth else None
