"""Every command and kind, on a run of 5 minutes and on one ten times as long. A ratio of 10 is linear."""

import sys
import tempfile
from collections import deque
from itertools import count, starmap
from pathlib import Path

from kinds import RUNS, Run
from measure import BAYES_BELIEF, command, finish, report, seconds, side_by_side
from scaling import bound
from support.bags import write_bag
from support.configs import write_config

FRAMES = 9000
LINEAR = 12  # ten, and room for noise


def time_commands(kind: str, run: Run, frames: int, folder: Path) -> dict[str, float]:
    messages = list(run.messages(frames))
    bag, config = (
        write_bag(folder / "run", messages),
        ("--config", write_config(folder / "c.yaml", run.settings)),
    )
    hypothesis = {"loop_closure": "1005:5", "one_of": "a", "search": "x0y0"}.get(kind, "7")
    commands = {
        "replay --csv": ("replay", bag, *config, "--csv", folder / "out.csv"),
        "replay --report": ("replay", bag, *config, "--report", folder / "out.html"),
        "explain": ("explain", bag, *config, hypothesis),
        "test --update": ("test", bag, *config, "--update"),
        "test": ("test", folder),
    }
    if kind in ("marker", "landmark", "loop_closure"):
        commands["calibrate"] = "calibrate", bag, *config, "--output", folder / "fitted.yaml"
    if kind == "marker":
        commands["init"] = "init", bag
        commands["extract"] = "extract", bag, *config, "--output", folder / "small"
        commands["odds"] = "odds", *config, "--frame-rate", 30 * frames // FRAMES
    replay, outputs = (BAYES_BELIEF, "replay", bag, *config), (folder / f"out{i}" for i in count())
    jobs = [command(*replay), lambda: command(*replay, "--bag-out", next(outputs))()]
    times = dict(zip(("replay", "replay --bag-out"), side_by_side(jobs, rounds=3), strict=True))
    times |= {name: seconds(command(BAYES_BELIEF, *words)) for name, words in commands.items()}
    types = {topic: type for topic, type, *_ in messages[:2] if topic != "/pose" or "pose" in run.settings}
    tracker, routed = (
        bound(run.settings, types),
        [(topic, data, t) for topic, _, t, data in messages if topic in types],
    )
    return times | {"Python": seconds(lambda: deque(starmap(tracker.receive, routed), maxlen=0))}


if __name__ == "__main__":
    for kind in sys.argv[1:] or RUNS:
        sizes = []
        for frames in (10 * FRAMES, FRAMES):
            with tempfile.TemporaryDirectory() as scratch:
                sizes.append(time_commands(kind, RUNS[kind], frames, Path(scratch)))
        for name in sizes[0]:
            report(f"{kind}: {name}, 50 min / 5 min", sizes[0][name], sizes[1][name], "s", LINEAR)
        report(f"{kind}: --bag-out / replay", sizes[0]["replay --bag-out"], sizes[0]["replay"], "s", 3)
    finish()
