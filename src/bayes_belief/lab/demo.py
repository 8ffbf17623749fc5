"""The demo: drive, replay the same run, compare the two, and write the report."""

import math
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from bayes_belief.bags.writer import BagWriter
from bayes_belief.config.load import load_config
from bayes_belief.files import FOLDER, atomic_write
from bayes_belief.lab.demo_drive import GHOST_ID, DemoLab, PlaceRecogniser, frame_messages
from bayes_belief.lab.demo_graph import ScanMatcher
from bayes_belief.lab.driving import Change, Decision, News
from bayes_belief.lab.live import live_beliefs
from bayes_belief.lab.local import LocalBeliefs
from bayes_belief.lab.record import Record
from bayes_belief.lab.session import Beliefs, Sense, Session
from bayes_belief.lab.simulator import Simulator
from bayes_belief.replay.report import Report
from bayes_belief.replay.run import Replay
from bayes_belief.types import Update

BAG, CONFIG, REPORT = "bag", "config.yaml", "report.html"
TRUTHS = "tag_truth.csv", "loop_truth.csv"
STORY = (
    "A simulated rover drives down a corridor to its dock, tag 7. It passes two posters of that tag, and "
    "its detector misses frames and sees ghosts. Meanwhile it is offered loop closures, true and false; "
    "a false one passes its first check and fails its second. Ten more, from a look-alike corridor, "
    "keep pace as true ones would; only the odometry contradicts them."
)


class Outcome(NamedTuple):
    lines: list[str]
    agreed: bool | None  # whether live and replay did; None with no live run


def run_demo(folder: Path, *, live: bool) -> Outcome:
    """Write the bag, its configuration, its truth and the report. `folder` appears whole or not at all."""
    with atomic_write(folder, FOLDER) as draft:
        draft.mkdir()
        shutil.copyfile(Path(__file__).with_name("demo.yaml"), draft / CONFIG)
        verdict, news = _record_run(draft, live)
        with Replay(draft / BAG, load_config(draft / CONFIG)) as replay:
            report, updates = Report(replay, [draft / name for name in TRUTHS]), []
            for step in replay.steps():
                report.process_step(step)
                updates += step.updates
            agreed, comparison = compare(news, updates) if live else (None, "The node did not run.")
            lines = [verdict, _closures(updates), comparison]
            page = report.html("Demo: a rover finds its dock", [STORY, " ".join(lines)])
        (draft / REPORT).write_text(page, encoding="utf-8")
    return Outcome(lines, agreed)


def compare(live: Sequence[News], replayed: Sequence[Update]) -> tuple[bool, str]:
    """Hold every update and decision that the node published against the replay's, and say how it went."""
    decisions = [update for update in replayed if update.decision]
    wrong = _differences([item for item in live if isinstance(item, Change)], replayed)
    wrong += _differences([item for item in live if isinstance(item, Decision)], decisions)
    counts = f"{len(replayed):,} updates and {len(decisions):,} decisions"
    if wrong:
        return False, f"Live and replay DISAGREED on {wrong:,} of {counts}."
    return True, f"Live and replay agreed on all {counts}."


def _differences(live: Sequence[Change | Decision], replayed: Sequence[Update]) -> int:
    """Topics keep no order between them, so both sides are put in order of stamp and hypothesis."""
    ours = sorted(live, key=lambda item: (round(item.stamp / 1e3), item.hypothesis))
    theirs = sorted(replayed, key=lambda update: (round(update.time * 1e6), update.hypothesis))
    return sum(not (item and update and _same(item, update)) for item, update in zip_longest(ours, theirs))


def _same(item: Change | Decision, update: Update) -> bool:
    return (
        (round(item.stamp / 1e3), item.hypothesis) == (round(update.time * 1e6), update.hypothesis)
        and math.isclose(item.probability, update.probability, rel_tol=1e-11)  # topics carry 12 digits
        and (isinstance(item, Change) or item.decision == update.decision)
    )


def _record_run(folder: Path, live: bool) -> tuple[str, list[News]]:
    """Write the bag and the truth. Return how the drive ended, and all that the beliefs published."""
    lab = DemoLab()
    recogniser, matcher = PlaceRecogniser(lab.world, lab.seed), ScanMatcher(lab.seed)
    with ExitStack() as stack:
        beliefs: Beliefs
        if live:
            node = live_beliefs(folder / CONFIG, folder / "node.log", way_out="or add --no-live")
            beliefs = stack.enter_context(node)
        else:
            beliefs = LocalBeliefs(load_config(folder / CONFIG))
        record = Record(lab, stack.enter_context(BagWriter(folder / BAG)))
        verdict = _drive(
            lab, partial(frame_messages, recogniser=recogniser, matcher=matcher), beliefs, record
        )
    loops = "".join(
        f"{query},{match},{loop:d}\n" for (query, match), loop in (recogniser.truth | matcher.truth).items()
    )
    for name, text in zip(
        TRUTHS, (f"{record.truth_text()}{GHOST_ID},,\n", f"query,match,loop\n{loops}"), strict=True
    ):
        (folder / name).write_text(text, encoding="utf-8")
    return verdict, [item for step in record.steps for item in step.news]


def _drive(lab: DemoLab, sense: Sense, beliefs: Beliefs, record: Record) -> str:
    simulator = Simulator(lab.world, lab.seed, lab.camera, lab.flaws)
    session = Session(lab, simulator, beliefs, sense)
    while not session.driver.outcome:
        record.add(session.step())
    return lab.verdict(session.driver, record.steps[-1].frame.true_pose)


def _closures(updates: Sequence[Update]) -> str:
    loops = [update for update in updates if update.belief == "loop"]
    kept = {update.hypothesis: update.confirmed for update in loops}
    retracted = {update.hypothesis for update in loops if update.decision and not kept[update.hypothesis]}
    rejected = {
        update.hypothesis for update in loops if update.source == "scan" and not kept[update.hypothesis]
    }
    return (
        f"Of {len(kept)} loop closures it kept {sum(kept.values())} and retracted {len(retracted)}; "
        f"geometry rejected {len(rejected)} from a look-alike corridor."
    )
