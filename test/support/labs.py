"""Comparing a lab's run with the replay of its bag."""

from itertools import count

from bayes_belief.config.load import load_config
from bayes_belief.replay.run import Replay


def replayed(folder):
    with Replay(folder / "bag", load_config(folder / "config.yaml")) as replay:
        replay.run()
    return replay


def decisions_of(run):
    """Return the decisions of a `Replay` or a lab's `Record` in one form, to the node's digits."""
    times = [each.time if isinstance(run, Replay) else each.stamp / 1e9 for each in run.decisions]
    return [
        (round(time, 6), each.hypothesis, each.decision, f"{each.probability:.12g}")
        for time, each in zip(times, run.decisions, strict=True)
    ]


def reset_once_at(frame):
    """Return a `before_step` that resets the simulator after so many frames."""
    frames = count()
    return lambda session: session.reset() if next(frames) == frame else None
