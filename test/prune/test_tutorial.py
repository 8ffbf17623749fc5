"""The pose-graph tutorial's command and its gtsam back end, as the page has them."""

import re
from pathlib import Path

import numpy as np
import pytest

from bayes_belief.geometry.poses import project_to_plane
from support.graphs import SIGMAS, format_g2o, generate_early_outliers, generate_town
from support.runs import command

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/pose-graph-tutorial.md").read_text()


def test_the_command_drops_exactly_the_false_closures(tmp_path, capsys, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    ((words, output),) = re.findall(r"(?m)^\$ bayes-belief (.*)\n(.*\n)", PAGE)
    assert command(capsys, *words.split()) == (0, output, "")
    true = [
        edge
        for edge in generate_town(1, keyframe_count=300, false_cluster_count=3, block_count=3)
        if edge.loop is not False
    ]
    assert Path("clean.g2o").read_text().splitlines()[1:] == format_g2o(true).splitlines()
    assert Path("updates.csv").exists() and Path("town.html").exists()


def test_the_back_end_removes_a_false_closure_and_recovers():
    pytest.importorskip("gtsam", reason="the example needs gtsam, from the `peers` extra")
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], names)
    back_end, edges, held = names["BackEnd"](), generate_early_outliers(0), set()

    def error():  # keyframe 200 is where keyframe 0 was
        return np.linalg.norm(back_end.isam.calculateEstimate().atPose2(200).translation())

    for edge in edges:
        back_end.add_edge(
            0.0, edge.start, edge.end, project_to_plane(edge.pose), np.diag(np.square([SIGMAS[0], *SIGMAS]))
        )
        held |= back_end.slots.keys()
        if edge.name == "2:202":
            assert error() > 3
    assert held == {edge.name for edge in edges if edge.loop is not None}
    assert back_end.slots.keys() == {edge.name for edge in edges if edge.loop}
    assert error() < 1
