"""`bayes-belief demo`, with and without the real node."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bayes_belief.lab.demo import compare
from bayes_belief.lab.driving import Change, Decision
from bayes_belief.ros import isolation
from bayes_belief.types import Update
from support.runs import command, figures


def test_with_no_rclpy_it_replays_and_says_so(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(isolation, "has_rclpy", lambda: False)
    status, out, err = command(capsys, "demo")
    assert (status, err) == (0, "")
    assert "no rclpy here" in out and "agreed" not in out
    assert "docked at the true dock, with 0 false starts" in out
    scores = figures(tmp_path / "bayes_belief_demo/report.html")
    for label in ("False starts", "Dropouts", "False closures"):
        raw, belief = map(int, scores[label])
        assert raw >= 5 and belief == 0
    assert (scores["Retracted"], scores["Left out"]) == (["0", "1"], ["0", "0"])
    monkeypatch.chdir("bayes_belief_demo")
    suggested = re.findall(r"(?m)^  bayes-belief (.*)", out)
    assert [command(capsys, *line.split())[0] for line in suggested] == [0, 0]


def test_running_it_again_loses_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command(capsys, "demo", "--no-live")
    (tmp_path / "bayes_belief_demo/config.yaml").write_text("mine")
    assert "bayes_belief_demo_2/report.html" in command(capsys, "demo", "--no-live")[1]
    assert "already exists" in command(capsys, "demo", "--no-live", "--output", "bayes_belief_demo")[2]
    assert (tmp_path / "bayes_belief_demo/config.yaml").read_text() == "mine"


@pytest.mark.skipif(not isolation.has_rclpy(), reason="needs rclpy")
def test_the_live_node_agrees_with_the_replay_and_is_gone_afterwards(tmp_path):
    words = [sys.executable, "-m", "bayes_belief", "demo"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Live and replay agreed on all \d{3} updates and \d\d decisions", done.stdout)
    assert "listening to /tags" in (tmp_path / "bayes_belief_demo/node.log").read_text()
    assert not [link for link in Path("/proc").glob("[0-9]*/cwd") if _leads_to(link, tmp_path)]


def _leads_to(link, folder):
    try:
        return link.samefile(folder)
    except OSError:  # another user's process, or one that has just ended
        return False


def test_the_comparison_notices_each_kind_of_difference():
    replayed = [Update(1.0, "tag", "7", 0.96, True, "confirmed", "camera", "hit", 0.75, 0.8, 0.1)]
    change, decision = Change(10**9, "7", 0.96, 0.75, 8.0), Decision(10**9, "7", 0.96, "confirmed")
    assert compare([decision, change], replayed)[0]
    for live in (
        [decision],
        [change],
        [change, change, decision],
        [change._replace(probability=0.96000001), decision],
        [change._replace(stamp=2 * 10**9), decision],
        [change, decision._replace(decision="released")],
    ):
        assert compare(live, replayed) == (
            False,
            "Live and replay DISAGREED on 1 of 1 updates and 1 decisions.",
        )


def test_only_geometry_rejects_the_look_alike_corridor(tmp_path, capsys):
    assert (
        "geometry rejected 10 from" in command(capsys, "demo", "--no-live", "--output", tmp_path / "demo")[1]
    )
    config, counts = tmp_path / "demo/config.yaml", []
    for text in (config.read_text(), config.read_text().replace(", pose: transform", "")):
        config.write_text(text)
        summary = json.loads(
            command(capsys, "replay", tmp_path / "demo/bag", "--config", config, "--json")[1]
        )
        counts.append(
            len({f"{122 + k}:{60 + k}" for k in range(10)} & set(summary["beliefs"]["loop"]["confirmed"]))
        )
    assert counts[0] == 0 and counts[1] >= 3
