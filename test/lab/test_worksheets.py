"""Runs each worksheet's commands as a student would, and holds its answers to the product."""

import csv
import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from bayes_belief import Tracker, posterior_binary
from bayes_belief.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"
BAYS = ["x0y0", "x1y0", "x2y0", "x3y0"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    """Return a worksheet's commands, and its answers by question."""
    text = (DOCS / f"worksheet-{name}.md").read_text(encoding="utf-8")
    answers = {int(number): answer for number, answer in re.findall(r"^\| (\d+) \| (.*?) \|", text, re.M)}
    return re.findall(r"^bayes-belief (.*)", text, re.M), answers


def run(command):
    with redirect_stdout(io.StringIO()) as output:
        assert main(shlex.split(command, comments=True)) == command.endswith("# fails"), command
    return output.getvalue()


def find(pattern, text):
    return re.search(pattern, text).group(1)


def listed(*values):
    return ", ".join(f"{value:.4f}" if isinstance(value, float) else str(value) for value in values)


def frames_and_hits(calibration):
    hits, frames = re.search(r"hits when in view +(\d+) of (\d+)", calibration).groups()
    return listed(frames, hits)


def test_the_dock_worksheet():
    commands, answers = read("dock")
    looks, odds, drive, replay, _, lost, _, calibration = map(run, commands)
    rows = [line.split() for line in looks.splitlines() if re.match(r" +\d  (hit|miss)", line)]
    assert [row[1] for row in rows] == ["hit", "hit", "miss", "hit", "hit"]
    with open("drive/beliefs.csv") as file:
        beliefs = [(float(row["time"]), float(row["probability"])) for row in csv.DictReader(file)]
    assert answers == {
        1: rows[0][5],
        2: rows[0][6],
        3: listed(find(r"500 real +(\d+)", odds), find(r"9,500 false +(\d+)", odds)),
        4: find(r"P\(true \| outcome\) +\S+ +(\S+)", odds),
        5: rows[4][6],
        6: listed(posterior_binary(0.01, 0.8, 0.1), posterior_binary(0.5, 0.8, 0.1)),
        7: find(r"posterior if it fires +(\S+)", odds),
        8: f"{[probability for time, probability in beliefs if time <= 7][-1]:.2f}",
        9: find(r"mapped spot: (\d+)", replay),
        10: str(drive.count("is released")),
        11: find(r"docked \w+ the (\w+ \w+)", lost),
        12: frames_and_hits(calibration),
        13: find(r"hits when out of view +(\d+)", calibration),
    }


def after_failed_looks(*bays):
    tracker = Tracker.from_dict(
        {
            "beliefs": {"target": {"kind": "search", "ids": BAYS, "prior": [0.4, 0.3, 0.2, 0.1]}},
            "sources": {"eye": {"belief": "target", "detection_rate": 0.5}},
        }
    )
    for time, bay in enumerate(bays):
        tracker.observe("eye", float(time), cell=BAYS[bay], found=False)
    return [tracker.probability("target", bay) for bay in BAYS]


def test_the_search_worksheet():
    (*commands, last), answers = read("search")
    search, _, calibration = map(run, commands)
    config = Path("search/config.yaml").read_text()
    Path("sure.yaml").write_text(config.replace("detection_rate: 0.5", "detection_rate: 0.99"))
    first = Tracker.from_yaml("search/config.yaml").beliefs["target"].next_look()
    assert answers == {
        1: listed(first.place, f"{first.chance:.4g}"),
        2: listed(*after_failed_looks(0)),
        3: listed(*after_failed_looks(0, 0)),
        4: str(next(count for count in range(20) if after_failed_looks(*[0] * count)[0] < 0.05)),
        5: listed(first.place, *re.findall(r"(x\dy0) 0\.\d+$", search, re.M)[:3]),
        6: listed(find(r"marker was in (\w+)", search), find(r"after (\d+) looks", search)),
        7: listed(after_failed_looks(0, 1)[1]),
        8: frames_and_hits(calibration),
        9: find(r"after (\d+) looks", run(last)),
    }
