"""The labs on the built-in simulator."""

import math
import os
import subprocess
import sys

import pytest

from bayes_belief.cli.main import main
from bayes_belief.config.load import load_config
from bayes_belief.lab.driving import Sighting
from bayes_belief.lab.labs import CONFIG, NO_MAP, DockLab, SearchLab
from bayes_belief.lab.local import LocalBeliefs
from bayes_belief.lab.run import run_lab
from bayes_belief.lab.session import Session
from bayes_belief.lab.simulator import Simulator
from support.labs import decisions_of, replayed, reset_once_at


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drive(lab, folder, beliefs=None):
    (folder / CONFIG).write_text(lab.configs(images=False)[CONFIG])
    simulator = Simulator(lab.world, lab.seed, lab.camera, lab.flaws)
    session, steps = Session(lab, simulator, beliefs or LocalBeliefs(load_config(folder / CONFIG))), []
    while not session.driver.outcome:
        steps.append(session.step())
    return session.driver, steps


def test_a_lab_needs_neither_ros_nor_gazebo(tmp_path):
    (tmp_path / "bayes_belief_lab_dock").mkdir()
    program = "import sys; sys.modules['rclpy'] = None; from bayes_belief.cli.main import main; exit(main())"
    result = subprocess.run(
        [sys.executable, "-c", program, "lab", "dock", "--no-gazebo"],
        env=os.environ | {"BAYES_BELIEF_GAZEBO": str(tmp_path)}, capture_output=True, text=True,
    )  # fmt: skip
    assert (result.returncode, result.stderr) == (0, "")
    assert "The rover docked at the true dock, with 0 false starts." in result.stdout
    made = {path.name for path in (tmp_path / "bayes_belief_lab_dock_2").iterdir()}
    assert made == {
        "bag",
        "config.yaml",
        "no_map.yaml",
        "truth.csv",
        "lab.belief.yaml",
        "picture.jpg",
        "report.html",
    }


def test_the_rover_docks_only_on_forwarded_poses(tmp_path):
    driver, steps = drive(DockLab(), tmp_path, beliefs=lambda messages: [])
    assert sum(bool(step.frame.detections) for step in steps) > 20
    assert (driver.outcome, driver.starts) == ("found no dock", [])


def test_the_prior_follows_the_rovers_place(tmp_path):
    _, steps = drive(DockLab(), tmp_path)
    priors = {
        round(step.frame.pose.x): m.decode().data for step in steps for m in step.sent if "prior" in m.topic
    }
    assert (priors[2], priors[8]) == (0.01, 0.5)


@pytest.mark.parametrize("speed", [0.2, 1.0])
def test_posters_stay_in_view_and_none_is_forwarded(tmp_path, speed):
    lab = DockLab(speed=speed)
    driver, steps = drive(lab, tmp_path)
    for poster in (marker for marker in lab.world.markers if marker.poster):
        frames = sum(poster in lab.world.in_view(step.frame.pose, lab.camera) for step in steps)
        assert frames * speed / lab.camera.rate > 1.0  # metres
    sightings = [
        (step.frame.pose, item) for step in steps for item in step.news if isinstance(item, Sighting)
    ]
    assert max(math.dist(pose.to_world(*item[1:]), lab.target.place) for pose, item in sightings) < 0.3
    assert lab.succeeded(driver, steps[-1].frame.true_pose)


def test_with_no_map_the_rover_docks_at_a_poster_and_the_report_says_so(tmp_path):
    (tmp_path / NO_MAP).write_text(DockLab().configs(images=False)[NO_MAP])
    assert main(["lab", "dock", "--no-gazebo", "--config", NO_MAP, "--output", "run"]) == 0
    assert "docked in the wrong place" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert main(["test", "run/lab.belief.yaml"]) == 1


@pytest.mark.parametrize("seed", [1, 2, 6, 19])
def test_the_search_finds_the_marker_in_any_bay(tmp_path, seed):
    lab = SearchLab(seed)
    driver, _ = drive(lab, tmp_path)
    assert driver.outcome == f"settled on {lab.hidden_in}"


@pytest.mark.parametrize("lab", [DockLab(), SearchLab()], ids=["dock", "search"])
def test_a_run_with_a_reset_replays_the_same(tmp_path, lab):
    record = run_lab(lab, tmp_path / "run", in_gazebo=False, before_step=reset_once_at(160))
    replay = replayed(tmp_path / "run")
    assert record.decisions[-1].decision == "confirmed"
    assert decisions_of(replay) == decisions_of(record)
    assert replay.tracker.reset_count == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dock", "Gazebo is not installed in nowhere, which BAYES_BELIEF_GAZEBO names; install it with "
         "`make gazebo`, or run the lab on the built-in simulator with --no-gazebo"),
        ("search --one-look", "--one-look is for the dock lab"),
        ("dock --speed 5", "5 is not between 0.1 and 1.0"),
        ("dock --pace nan", "nan is not between"),
        ("dock --seed -1", "-1 is not between"),
        ("dock --no-gazebo --output .", "already exists; choose a new folder"),
        ("dock --no-gazebo --config absent.yaml", "cannot read absent.yaml"),
        ("dock --no-gazebo --config images.yaml", "has no source on /detections; start from the config.yaml"),
        ("search --no-gazebo --config dock.yaml", "has no search belief named `target`"),
        ("dock --no-gazebo --config search.yaml", "forwards nothing to /dock_pose"),
        ("dock --no-gazebo --config wall.yaml", "add `use_sim_time: true`"),
    ],
)  # fmt: skip
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.setenv("BAYES_BELIEF_GAZEBO", "nowhere")
    dock = DockLab().configs(images=False)[CONFIG]
    configs = {
        "images.yaml": DockLab().configs(images=True)[CONFIG],
        "dock.yaml": dock,
        "search.yaml": SearchLab().configs(images=False)[CONFIG],
        "wall.yaml": dock.replace("use_sim_time: true", "use_sim_time: false"),
    }
    for name, text in configs.items():
        (tmp_path / name).write_text(text)
    assert main(["lab", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name for path in tmp_path.iterdir()} == set(configs)


def test_a_search_goes_on_after_a_reset_too_early_for_the_beliefs_to_notice(tmp_path, capsys):
    run_lab(SearchLab(), tmp_path / "run", in_gazebo=False, before_step=reset_once_at(5))
    assert "settled on x1y0 after 5 looks" in capsys.readouterr().out


def test_the_keyboard_pauses_and_resets(monkeypatch, capsys):
    keyboard, terminal = os.openpty()
    monkeypatch.setattr(sys, "stdin", os.fdopen(terminal))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    os.write(keyboard, b"\n\nR\n")
    assert main(["lab", "dock", "--no-gazebo", "--pace", "1000"]) == 0
    sys.stdin.close()
    os.close(keyboard)
    screen = capsys.readouterr().out
    assert screen.index("Paused.") < screen.index("back at its start") < screen.index("at the true dock")
