"""`bayes-belief calibrate`."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from bayes_belief.cli.common import add_config_arguments, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bags", type=Path, nargs="+", metavar="BAG", help="recorded runs of the detector")
    parser.add_argument(
        "--truth", type=Path, action="append", default=[], metavar="CSV",
        help="the ground truth; give one file per bag, in the same order, or none",
    )  # fmt: skip
    add_config_arguments(parser)
    parser.add_argument(
        "--output", type=Path, required=True, metavar="FILE", help="the configuration to write"
    )
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write an HTML report")
    parser.add_argument(
        "--belief", action="append", default=[], metavar="NAME",
        help="calibrate only this belief; may be repeated",
    )  # fmt: skip


def run(args: argparse.Namespace) -> int:
    from bayes_belief.calibration.job import calibrate
    from bayes_belief.config.load import load_config
    from bayes_belief.files import HTML, PARAMETERS, atomic_write, check_outputs
    from bayes_belief.truth import read_truth

    outputs = [(args.output, PARAMETERS), (args.report, HTML)]
    check_outputs(outputs, [*args.bags, *args.truth, args.config])
    config = load_config(args.config, args.namespace, calibrating=True)
    truths = [read_truth(path) for path in args.truth]
    result = calibrate(
        config, args.bags, truths, beliefs=args.belief, namespace=args.namespace, msg_paths=args.msg_path
    )
    check_outputs(outputs, [*result.files, *config.files])
    text = result.text(args.output.parent)
    with ExitStack() as drafts:
        drafts.enter_context(atomic_write(args.output, PARAMETERS)).write_text(text, encoding="utf-8")
        if args.report:
            from bayes_belief.calibration.report import render_calibration_report

            page = render_calibration_report(result, text)
            drafts.enter_context(atomic_write(args.report, HTML)).write_text(page, encoding="utf-8")
    warn(result.warnings)
    print(*result.summary(), sep="\n")
    print(f"Wrote {' and '.join(str(path) for path in (args.output, args.report) if path)}")
    return 0
