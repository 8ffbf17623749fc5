"""Whole `bayes-belief` processes, against rosbags merely decoding the bag and against importing numpy."""

import sys
import tempfile
from pathlib import Path

from measure import BAYES_BELIEF, command, finish, report, side_by_side
from recordings import tag_bag
from support.configs import marker_settings, write_config

HOUR = 108_000
DECODE = """
import sys, pathlib
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as bag:
    for connection, _, data in bag.messages():
        bag.deserialize(data, connection.msgtype)
"""


def main(folder: Path) -> None:
    config = write_config(folder / "config.yaml", marker_settings())
    for name, in_view, storage, change_period in [
        ("steady", 8, "mcap", 300),
        ("changing", 8, "mcap", 30),
        ("flickering", 10, "sqlite3", 300),
    ]:
        bag = tag_bag(folder / name, HOUR, in_view, storage, change_period)
        replay = BAYES_BELIEF, "replay", bag, "--config", config
        outputs = (), ("--csv", folder / "out.csv"), ("--report", folder / "out.html")
        jobs = [command(sys.executable, "-c", DECODE, bag), *(command(*replay, *more) for more in outputs)]
        decoding, *times = side_by_side(jobs, rounds=5)
        for label, ours, target in zip(("summary", "--csv", "--report"), times, (0.6, 2, 2), strict=True):
            report(f"An hour of 8 {name} tags, {storage}, {label} / rosbags", ours, decoding, "s", target)
    tiny = BAYES_BELIEF, "replay", tag_bag(folder / "tiny", 30), "--config", config
    jobs = [command(sys.executable, "-c", "import numpy"), command(BAYES_BELIEF, "--help"), command(*tiny)]
    numpy, helping, replaying = side_by_side(jobs, rounds=15)
    report("--help / import numpy", helping, numpy, "s", 1)
    report("Replay of a tiny bag / import numpy", replaying, numpy, "s", 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
