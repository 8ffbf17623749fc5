"""`bayes-belief explain`."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_belief.cli.common import add_config_arguments, warn
from bayes_belief.errors import InputError

if TYPE_CHECKING:
    from bayes_belief.expectations.history import History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", type=Path, metavar="BAG", help="a rosbag2 directory, or a .mcap, .db3 or .bag file")
    add_config_arguments(parser)
    add("hypothesis", metavar="HYPOTHESIS", help="an id such as 7, or a closure such as 500:20")
    add("--belief", metavar="NAME", help="show only this belief")
    add(
        "--from",
        dest="start",
        type=float,
        default=-math.inf,
        metavar="S",
        help="start, in seconds into the bag",
    )
    add("--to", dest="end", type=float, default=math.inf, metavar="S", help="end, in seconds into the bag")


def run(args: argparse.Namespace) -> int:
    from bayes_belief.config.load import load_config
    from bayes_belief.expectations.history import History
    from bayes_belief.settings.declare import Unquoted, to_name

    if not args.start <= args.end:
        raise InputError(f"--from {args.start:g} is not before --to {args.end:g}")
    config = load_config(args.config, args.namespace)
    beliefs = [args.belief] if args.belief else list(config.beliefs)
    spellings = args.hypothesis, to_name(Unquoted(args.hypothesis))  # 007 may be text, or the number 7
    keys = list(dict.fromkeys((belief, name) for belief in beliefs for name in spellings))
    history = History(
        args.bag, args.config, config, namespace=args.namespace, msg_paths=args.msg_path, watch=keys
    )
    warn(history.warnings)
    found = {history.key(*key) for key in keys if history.updates(*key)}
    if not found:
        raise InputError(
            f"'{args.hypothesis}' has no updates in {args.bag}; {history.known_hypotheses_hint(beliefs)}"
        )
    for belief, name in sorted(found):
        print(*_explanation(history, belief, name, args.start, args.end), sep="\n")
    return 0


def _explanation(history: "History", belief: str, name: str, start: float, end: float) -> Iterator[str]:
    """Yield a hypothesis's updates, then what a closure's probability is made of, then what the gates did."""
    from bayes_belief.expectations.evidence import evidence_table, gate_table, terms_table

    updates = history.updates(belief, name)
    shown = [update for update in updates if start <= update.time <= end]
    yield (
        f"{belief} {updates[0].hypothesis}: {len(shown):,} of its {len(updates):,} updates, "
        f"which run from {updates[0].time:.3f} to {updates[-1].time:.3f} s"
    )
    yield from evidence_table(shown) if shown else ()
    for t, source, candidate in history.candidates[belief, name]:
        if candidate.score is not None and start <= (time := t - history.summary["start"]) <= end:
            yield f"{source} gave it a score of {candidate.score:.6g} at {time:.3f} s"
    yield from terms_table(history.tracker.beliefs[belief].get_log_odds_terms(name))
    for source, settings in history.config.get_belief_sources(belief).items():
        if settings.forward and (events := [e for e in history.gate(source, name) if start <= e.time <= end]):
            yield f"the gate of {source}:"
            yield from gate_table(events)
