"""The labs in headless Gazebo, through the real node. `make test-lab` runs these."""

import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from bayes_belief.cli.main import main
from bayes_belief.lab.controls import Controls
from bayes_belief.lab.labs import DockLab
from bayes_belief.lab.run import run_lab
from support.labs import decisions_of, replayed, reset_once_at

pytestmark = pytest.mark.gazebo
LAB = [sys.executable, "-m", "bayes_belief", "lab"]


def run_command(*words, **options):
    return subprocess.run([*LAB, *map(str, words)], capture_output=True, text=True, timeout=600, **options)


def check_follow_up(folder, output, calibrated):
    """The bag replays to the live decisions, passes its expectations, and calibrates against its truth."""
    live = re.findall(r"(\w+) is (confirmed|released) at ([\d.]+) s", output)
    assert live == [(name, what, f"{at:.1f}") for at, name, what, _ in decisions_of(replayed(folder))] != []
    assert "<html" in (folder / "report.html").read_text(encoding="utf-8")
    assert main(["test", str(folder / "lab.belief.yaml")]) == 0
    files = [
        f"--truth={folder / 'truth.csv'}",
        f"--config={folder / calibrated}",
        f"--output={folder / 'new.yaml'}",
    ]
    assert main(["calibrate", str(folder / "bag"), *files]) == 0


@pytest.fixture(scope="module")
def dock(tmp_path_factory):
    """The dock lab, run as fast as the machine can."""
    folder = tmp_path_factory.mktemp("dock") / "run"
    result = run_command("dock", "--output", folder)
    assert result.returncode == 0, result.stderr
    return folder, result.stdout


def test_the_dock_lab(dock):
    folder, output = dock
    assert "The rover docked at the true dock, with 0 false starts." in output
    assert replayed(folder).gates["camera"].reasons.count("away from its mapped spot") > 50  # the posters
    check_follow_up(folder, output, "no_map.yaml")


def test_the_search_lab(tmp_path):
    result = run_command("search", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert re.search(r"67 #+ +100 #+ +67 #+ +33 #+ +x1y0 0.3750", result.stdout)
    assert "The rover settled on x1y0 after 5 looks; the marker was in x1y0." in result.stdout
    check_follow_up(tmp_path / "bayes_belief_lab_search", result.stdout, "detector.yaml")


def test_one_look_at_a_time_waits_for_enter_and_matches_the_paper(tmp_path):
    keyboard, terminal = pty.openpty()
    with subprocess.Popen([*LAB, "dock", "--one-look"], cwd=tmp_path, stdin=terminal, stdout=terminal) as lab:
        os.close(terminal)
        screen, presses = "", 0
        with suppress(OSError):  # the terminal closes
            while text := os.read(keyboard, 4096).decode():
                screen += text
                if screen.count("Press Enter to look.") > presses:
                    presses += os.write(keyboard, b"\n")
    os.close(keyboard)
    assert (lab.returncode, presses) == (0, 5)
    assert re.search(r"1  hit +0.0500 +0.8000 +0.1000 +0.1350 +0.2963", screen)
    assert re.search(r"5  hit .* 0.9796", screen)
    assert "docked at the true dock" in screen


def test_pausing_and_running_in_real_time_change_nothing(dock, live, tmp_path):
    from support.live import statuses

    frames, in_pause = count(), []
    real_time = Controls(1.0, keys=False, prompts=False)

    def before_step(session):
        frame = next(frames)
        if 115 <= frame < 150:  # from first sight of the dock to beyond the pillar
            real_time.before_step(session)
        if frame == 160:
            assert session.driver.starts
            health = live.listen("/diagnostics")
            live.until(lambda: len(health) >= 4)  # one a second, and the source's timeout is a second
            in_pause.extend(statuses(health))

    record = run_lab(DockLab(), tmp_path / "run", in_gazebo=True, before_step=before_step)
    assert {status["message"] for status in in_pause if status["name"].endswith(": camera")} == {"ok"}
    assert decisions_of(record) == decisions_of(replayed(dock[0]))


def test_a_reset_starts_the_beliefs_afresh_once(dock, tmp_path):
    record = run_lab(DockLab(), tmp_path / "run", in_gazebo=True, before_step=reset_once_at(160))
    (confirmed,) = decisions_of(replayed(dock[0]))
    before, released, after = decisions_of(record)
    assert before == after == confirmed
    assert released[2] == "released"
    assert (tmp_path / "run" / "node.log").read_text().count("started afresh") == 1
    replay = replayed(tmp_path / "run")
    assert (replay.tracker.reset_count, decisions_of(replay)) == (1, decisions_of(record))


def marked_processes(mark):
    """Return the command lines of all processes that inherited `mark` in their environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark.encode() in (folder / "environ").read_bytes():
                found.append((folder / "cmdline").read_text())
    return found


@pytest.mark.parametrize(
    ("number", "moment"),
    [(signal.SIGINT, "driving"), (signal.SIGINT, "starting"), (signal.SIGTERM, "driving")],
)
def test_ctrl_c_leaves_nothing_behind(tmp_path, number, moment):
    mark = f"lab-test-{os.getpid()}"
    with subprocess.Popen(
        [*LAB, "dock", "--pace", "1"], cwd=tmp_path, env=os.environ | {"LAB_TEST": mark}, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as lab:  # fmt: skip
        if moment == "driving":
            next(line for line in lab.stdout if "miss" in line)
            assert len(marked_processes(mark)) >= 4  # the lab, Gazebo, the bridge and the node
        while lab.poll() is None and not any("world.sdf" in line for line in marked_processes(mark)):
            time.sleep(0.05)
        os.killpg(lab.pid, number)
        _, errors = lab.communicate(timeout=60)
    assert (lab.returncode, errors) == (130, "")
    assert marked_processes(mark) == []
    assert list(tmp_path.iterdir()) == []


def test_a_missing_renderer_offers_the_built_in_simulator(tmp_path):
    no_drivers = {"__EGL_VENDOR_LIBRARY_DIRS": str(tmp_path), "TMPDIR": str(tmp_path)}
    result = run_command("dock", "--output", tmp_path / "run", env=os.environ | no_drivers)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert "renderer" in line and line.endswith("--no-gazebo")
    assert Path(re.search(r"its log is (.*?)\)", line).group(1)).stat().st_size
    assert not (tmp_path / "run").exists()
