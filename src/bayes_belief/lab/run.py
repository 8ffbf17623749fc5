"""Run a lab from start to end, into a new folder."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bayes_belief.bags.writer import BagWriter
from bayes_belief.config.load import load_config
from bayes_belief.errors import InputError
from bayes_belief.files import FOLDER, atomic_write
from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.lab import topics
from bayes_belief.lab.expectations import BAG, expectations_text
from bayes_belief.lab.gazebo import Gazebo, find_gazebo, gazebo
from bayes_belief.lab.labs import CONFIG, DockLab, Lab
from bayes_belief.lab.live import live_beliefs, require_rclpy
from bayes_belief.lab.local import LocalBeliefs
from bayes_belief.lab.narration import DriveNarrator, LookNarrator, Narrator, SearchNarrator
from bayes_belief.lab.picture import draw
from bayes_belief.lab.record import Record
from bayes_belief.lab.session import Beliefs, Session
from bayes_belief.lab.simulator import Simulator
from bayes_belief.names import resolve_topic
from bayes_belief.replay.report import write_report
from bayes_belief.settings.common import Config

TRUTH, EXPECTATIONS, PICTURE, REPORT = "truth.csv", "lab.belief.yaml", "picture.jpg", "report.html"
DOCK_TRUTH = "dock_truth.csv"


def run_lab(
    lab: Lab[Any], folder: Path, *, in_gazebo: bool, config_file: Path | None = None,
    before_step: Callable[[Session[Any]], None] = lambda _: None,
) -> Record:  # fmt: skip
    """Print the run as it goes. `folder` appears only if it comes to an end.

    In Gazebo, images go to the real node. Otherwise the built-in simulator's detections go to a
    tracker in this process.
    """
    if config_file:
        _check_own_config(config_file, lab, in_gazebo)
    install = find_gazebo() if in_gazebo else None
    if install:
        require_rclpy()
    with atomic_write(folder, FOLDER) as draft:
        draft.mkdir()
        for name, text in lab.configs(images=in_gazebo).items():
            (draft / name).write_text(text, encoding="utf-8")
        if config_file:
            shutil.copyfile(config_file, draft / CONFIG)
        config = load_config(draft / CONFIG)
        with ExitStack() as stack:
            simulator: Simulator | Gazebo
            beliefs: Beliefs
            if install:
                simulator = stack.enter_context(
                    gazebo(install, lab.world, lab.camera, lab.seed, draft / "world")
                )
                beliefs = stack.enter_context(live_beliefs(draft / CONFIG, draft / "node.log"))
                print(f"Gazebo and the node are running, in ROS domain {os.environ['ROS_DOMAIN_ID']}.")
            else:
                simulator, beliefs = (
                    Simulator(lab.world, lab.seed, lab.camera, lab.flaws),
                    LocalBeliefs(config),
                )
            record = Record(lab, stack.enter_context(BagWriter(draft / BAG)))
            session = Session(lab, simulator, beliefs)
            verdict = _drive(session, record, _narrator(lab, config), before_step)
        (draft / TRUTH).write_text(record.truth_text(*lab.world.markers), encoding="utf-8")
        (draft / EXPECTATIONS).write_text(expectations_text(record), encoding="utf-8")
        draw(record, draft / PICTURE)
        notes = [f"Seed {lab.seed}, {'in Gazebo' if install else 'on the built-in simulator'}."]
        succeeded = lab.succeeded(session.driver, record.steps[-1].frame.true_pose)
        truth = None
        if isinstance(lab, DockLab) and all(
            get_belief_kind(config, name).open_ended for name in config.beliefs
        ):
            truth = draft / DOCK_TRUTH  # the beliefs say what is in view, so a believed poster is an error
            truth.write_text(record.truth_text(), encoding="utf-8")
        write_report(
            draft / BAG, config, draft / REPORT, truth=truth, title=f"The {lab.name} lab",
            notes=notes + [verdict] * succeeded, failure="" if succeeded else verdict,
        )  # fmt: skip
    return record


def _drive(
    session: Session[Any], record: Record, narrator: Narrator, before_step: Callable[[Session[Any]], None]
) -> str:
    """Step until the driver has finished, and return the verdict."""
    print(f"\n{narrator.heading}")
    while not session.driver.outcome:
        before_step(session)
        step = session.step()
        record.add(step)
        for line in narrator.lines(step):
            print(line, flush=True)
    verdict = session.lab.verdict(session.driver, record.steps[-1].frame.true_pose)
    print(f"\n{verdict}")
    return verdict


def _narrator(lab: Lab[Any], config: Config) -> Narrator:
    if not isinstance(lab, DockLab):
        return SearchNarrator()
    return LookNarrator(config) if lab.one_look else DriveNarrator(lab)


def _check_own_config(path: Path, lab: Lab[Any], in_gazebo: bool) -> None:
    """Refuse a configuration under which the rover would hear nothing."""
    config = load_config(path)
    sources = config.sources.values()
    frames = topics.IMAGE if in_gazebo else topics.DETECTIONS
    if frames not in (resolve_topic(source.topic) for source in sources if source.topic):
        how = "in Gazebo" if in_gazebo else "with --no-gazebo"
        raise InputError(f"{path} has no source on {frames}; start from the {CONFIG} of a run {how}")
    forwarded = [resolve_topic(source.forward.topic) for source in sources if source.forward]
    if isinstance(lab, DockLab) and topics.FORWARDED not in forwarded:
        raise InputError(f"{path} forwards nothing to {topics.FORWARDED}; start from the dock lab's {CONFIG}")
    if not isinstance(lab, DockLab) and not topics.is_search(config):
        raise InputError(
            f"{path} has no search belief named `target` on a grid; start from this lab's {CONFIG}"
        )
    if not config.use_sim_time:
        raise InputError(f"{path} would follow the wall clock; add `use_sim_time: true`")
