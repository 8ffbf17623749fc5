"""`bayes-belief test`."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

from bayes_belief.cli.common import warn
from bayes_belief.errors import InputError

if TYPE_CHECKING:
    from bayes_belief.expectations.suite import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="FILE", help="a *.belief.yaml file, or a directory of them")
    add("--junit", type=Path, metavar="FILE", help="write the results as JUnit XML")
    add("--jobs", "-j", type=int, default=1, metavar="N", help="check N files in parallel")
    add("--update", action="store_true", help="record the current results in the files")
    add = parser.add_argument_group("creating expectation files from bags, with --update").add_argument
    add("--config", type=Path, metavar="FILE", help="the ROS parameter file; each path is then a bag")
    add("--namespace", default="/", help="the node's namespace, for relative topics")
    add("--msg-path", type=Path, metavar="DIR", help="a directory with PKG/msg/*.msg")


def run(args: argparse.Namespace) -> int:
    from bayes_belief.files import JUNIT, atomic_write, check_outputs, remove_output

    if args.junit:
        check_outputs([(args.junit, JUNIT)], args.paths)
        remove_output(args.junit)  # a run that stops early must not leave the last run's results
    from bayes_belief.expectations.junit import junit_text
    from bayes_belief.expectations.suite import check_files, find_files

    if args.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {args.jobs}")
    results = []
    with ExitStack() as stack:
        files = find_files(_paths(args, stack))
        for result in check_files(files, args.jobs, update=args.update):
            _show(result)
            results.append(result)
    if args.junit:
        with atomic_write(args.junit, JUNIT) as draft:
            draft.write_text(junit_text(results), encoding="utf-8")
    broken, failed = sum(bool(r.error) for r in results), sum(bool(r.failures) for r in results)
    if len(results) > 1:
        print(f"{len(results) - broken - failed} passed, {failed} failed, {broken} could not be checked")
    return 2 if broken else 1 if failed else 0


def _paths(args: argparse.Namespace, stack: ExitStack) -> list[Path]:
    """Return the arguments, with each bag's expectation file in the bag's place."""
    from bayes_belief.expectations.file import SUFFIX
    from bayes_belief.expectations.update import file_beside

    if not (args.config or args.msg_path or args.namespace != "/"):
        return list(args.paths)
    if not (args.config and args.update):
        raise InputError("to start from bags, give --update and --config; an expectation file names its own")
    return [
        path  # `runs/*` names both
        if path.name.endswith(SUFFIX)
        else stack.enter_context(file_beside(path, args.config, args.namespace, args.msg_path))
        for path in args.paths
    ]


def _show(result: "Result") -> None:
    count, failures = len(result.cases), result.failures
    if result.error:
        print(f"bayes-belief: error: {result.error}", file=sys.stderr)
    elif failures:
        print(f"FAIL {result.path}: {len(failures)} of {count} failed")
        print(*(indent(failure, "  ") for failure in failures), sep="\n\n", flush=True)
    else:
        changes = f" ({result.changes})" if result.changes else ""
        print(f"PASS {result.path}: {count} expectation{'s' * (count != 1)}{changes}", flush=True)
    warn(f"{result.path}: {warning}" for warning in result.warnings)
