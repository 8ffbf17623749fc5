"""`bayes-belief prune`."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

from bayes_belief.cli.common import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, metavar="GRAPH.g2o", help="a g2o or TORO pose graph, in 2D or 3D")
    parser.add_argument(
        "--output", type=Path, required=True, metavar="CLEAN.g2o",
        help="write the graph without its rejected loop closures",
    )  # fmt: skip
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="a ROS parameter file, to change the thresholds"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write every update")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a self-contained HTML report")


def run(args: argparse.Namespace) -> int:
    from bayes_belief.files import HTML, atomic_write, check_outputs
    from bayes_belief.prune.g2o import G2O
    from bayes_belief.prune.run import Pruning
    from bayes_belief.replay import table

    outputs = (args.output, G2O), (args.csv, table.TABLE), (args.report, HTML)
    check_outputs(outputs, filter(None, [args.graph, args.config]))
    pruning = Pruning(args.graph, args.config, details=bool(args.csv or args.report))
    with ExitStack() as stack:  # every output is a temporary file until all are complete
        graph_path, csv_path, report_path = (
            path and stack.enter_context(atomic_write(path, kind)) for path, kind in outputs
        )
        if csv_path:
            file = stack.enter_context(csv_path.open("w", encoding="utf-8", newline=""))
            file.write(table.HEADER)
        if report_path:
            from bayes_belief.prune.page import PruningReport

            report = PruningReport(pruning)
        for updates in pruning.steps(progress=True):
            if csv_path:
                table.write_rows(file, updates)
            if report_path:
                report.add_updates(updates)
        graph_path.write_bytes(pruning.graph.remove_edges(pruning.dropped))
        if report_path:
            report_path.write_text(report.render_html(), encoding="utf-8")
    warn(pruning.warnings)
    is_piped = any(path == Path("/dev/stdout") for path, _ in outputs)
    print(pruning.format_summary(), file=sys.stderr if is_piped else sys.stdout)
    return 0
