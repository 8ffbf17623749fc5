"""The pytest plugin, and the example that shows it."""

import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from support.runs import command

EXAMPLE = Path(__file__).parents[2] / "examples" / "ci"


def run_pytest(folder, *more):
    installed = any(point.name == "bayes_belief" for point in entry_points(group="pytest11"))
    words = [*more, *([] if installed else ["-p", "bayes_belief.pytest_plugin"])]
    return subprocess.run(
        [sys.executable, "-m", "pytest", *words], cwd=folder, capture_output=True, text=True
    )


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "ci")


def test_the_example_passes_and_is_up_to_date(example, capsys):
    pytest.importorskip("rosbags")
    status, out, err = command(capsys, "test", example, "--update")
    assert (status, err) == (0, "")
    assert out.startswith("PASS")
    assert (example / "dock.belief.yaml").read_text() == (EXAMPLE / "dock.belief.yaml").read_text()


def test_files_spread_over_two_workers(example):
    pytest.importorskip("xdist")
    head = "bag: runs/dock\nconfig: rover.yaml\n"
    (example / "wrong.belief.yaml").write_text(head + "expect: [{belief: tag, only_confirmed: []}]")
    (example / "empty.belief.yaml").write_text(head)
    out = run_pytest(example, "-n", "2", "-v").stdout
    assert "2 failed, 4 passed" in out
    assert "[gw0]" in out and "[gw1]" in out
    assert "but tag 7 was confirmed too" in out
    assert "expect is empty" in out


def test_the_fixture_explains_a_failure(belief_replay):
    run = belief_replay(EXAMPLE / "runs/dock", EXAMPLE / "rover.yaml")
    with pytest.raises(AssertionError, match=r"(?s)but tag 7 was confirmed at .*posterior"):
        run.expect(belief="tag", hypothesis=7, never_confirmed=True)
    with pytest.raises(AssertionError, match="past the end"):
        run.probability("tag", 7, at=1000)
    with pytest.raises(AssertionError, match="tag 99 had no update by 1 s"):
        run.probability("tag", 99, at=1)


def test_other_projects_load_only_the_plugin(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\ndef test():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('bayes_belief', 'rosbags'))}\n"
        "    assert loaded == {'bayes_belief', 'bayes_belief.pytest_plugin'}\n"
    )
    assert "1 passed" in run_pytest(tmp_path).stdout
