"""The scenarios of launch_scenarios.py: through the launch files, and on the processes that they start."""

import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from launch_scenarios import LAB, ROOT, SCENARIOS, write_files

from bayes_belief.lab.labs import CONFIG, make_lab

every_scenario = pytest.mark.parametrize("name", SCENARIOS)
IDLE = "exec sleep 600"


def stage_install(prefix):
    """Write an ament prefix that runs this checkout's node, and idle stand-ins for Gazebo and its bridge."""
    programs = {
        "lib/bayes_belief/belief_node": f'exec {shlex.quote(sys.executable)} -m bayes_belief node "$@"',
        "lib/ros_gz_bridge/parameter_bridge": IDLE,
        "lib/tf2_ros/static_transform_publisher": IDLE,
        "bin/gz": f'for world; do :; done; grep -q "<world" "$world" && {IDLE}',
    }
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    for path, script in programs.items():
        program = prefix / path
        program.parent.mkdir(parents=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        if path.startswith("lib/"):
            (index / program.parent.name).touch()


@every_scenario
@pytest.mark.skipif(not find_spec("launch_testing"), reason="launch_testing comes only with a ROS install")
def test_with_launch_testing(name, tmp_path, monkeypatch):
    write_files(tmp_path)
    stage_install(tmp_path / "install")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(tmp_path / "install/bin"), prepend=os.pathsep)
    for folder in Path(__file__).parents[:2]:
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "launch_testing.launch_test",
            Path(__file__).with_name("under_launch_testing.py"),
        ],
        cwd=tmp_path,
        env=os.environ | {"SCENARIO": name, "ROS_LOG_DIR": str(tmp_path), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stderr.count("Ran 1 test") == 2  # while running, and after shutdown
    assert not list(tmp_path.glob("bayes_belief_lab_*"))


def start_belief(live, config=ROOT / "config/rover.yaml", name="bayes_belief", namespace="", use_sim_time=""):
    words = ["-r", f"__node:={name}", "-r", f"__ns:=/{namespace}"]
    words += ["-p", f"use_sim_time:={use_sim_time}"] if use_sim_time else []
    return [live.run("node", "--config", config, "--ros-args", *words)]


def start_lab(live, lab, seed, **windows):
    from support.live import NodeProcess

    config = live.folder / CONFIG
    config.write_text(make_lab(lab, int(seed)).configs(images=True)[CONFIG])
    rover = [sys.executable, "-m", "bayes_belief.lab.rover_node", lab, seed]
    return [
        live.run("node", "--ros-args", "--params-file", config),
        NodeProcess(rover, live.folder / "rover.log"),
    ]


@every_scenario
def test_on_plain_subprocesses(name, live, request):
    scenario = SCENARIOS[name]
    write_files(live.folder)
    node, *others = (start_lab if scenario.file == LAB else start_belief)(live, **scenario.given(live.folder))
    for process in others:
        request.addfinalizer(process.stop)
    live.until(lambda: scenario.says in node.output)
    scenario.check(live)
    if scenario.exit_code:
        live.until(lambda: node.process.poll() is not None)
    assert node.stop() == scenario.exit_code
    for process in (node, *others):
        process.stop()
        assert "Traceback" not in process.output


def test_every_launch_file_has_a_scenario():
    assert {scenario.file for scenario in SCENARIOS.values()} == {
        file.name for file in ROOT.glob("launch/*.py")
    }
