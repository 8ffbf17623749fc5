"""`state_file`: what survives, and what is set aside."""

import errno
import json
import os
import subprocess
import sys
from contextlib import nullcontext

import pytest

from bayes_belief import InputError, Tracker
from bayes_belief.state_file import StateFile
from support.categorical import make_parameters, write_map
from support.configs import marker_tracker, write_config

SETTINGS = {
    "beliefs": {"map": {"kind": "landmark", "ids": [1, 2], "x": [2.0, 2.0], "y": [0.0, 0.5], "prior": 0.5}},
    "sources": {"camera": {"belief": "map", "view": {"half_angle": 0.5, "far": 5.0}}},
    "pose": {"topic": "pose"},
}
FORMAT_1 = """{"format": 1, "beliefs": {"retired": {"kind": "search", "state": 3}, "map": {"kind": "landmark",
"state": {"1": {"probability": 0.99, "confirmed": true, "place": [2.0, 0.0]},
"2": {"probability": 0.125, "confirmed": false, "place": [2.0, 0.5]}}}}}"""


def test_a_parameter_file_is_never_overwritten(tmp_path):
    path = write_config(tmp_path / "rover.yaml", SETTINGS | {"state_file": "rover.yaml"})
    text = path.read_text()
    with pytest.raises(InputError, match="state_file names this parameter file"):
        Tracker.from_yaml(path)
    with pytest.raises(InputError, match="is a parameter file"):
        StateFile(Tracker.from_dict(SETTINGS), path, "/bayes_belief")
    assert path.read_text() == text and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["map.yaml", "map.pgm"])
def test_a_map_is_never_overwritten(tmp_path, name):
    tracker = Tracker.from_dict(
        make_parameters("search", {"grid": {"map": str(write_map(tmp_path, ".."))}}, {})
    )
    with pytest.raises(InputError, match="is a map that the configuration reads"):
        StateFile(tracker, tmp_path / name)


def restored(path):
    tracker = Tracker.from_dict(SETTINGS)
    StateFile(tracker, path)
    return tracker


def test_format_1_opens_whole_and_keeps_beliefs_that_are_not_configured(tmp_path):
    (path := tmp_path / "state.json").write_text(FORMAT_1)
    tracker = restored(path)
    assert [tracker.probability("map", id) for id in (1, 2)] == pytest.approx([0.99, 0.125])
    assert (tracker.is_confirmed("map", 1), tracker.warnings) == (True, [])
    assert json.loads(path.read_text())["beliefs"]["retired"] == {"kind": "search", "state": 3}


@pytest.mark.parametrize(
    "text",
    ["", FORMAT_1[:150], "[]", "[" * 100_000, FORMAT_1.replace('"format": 1', '"format": 2'),
     FORMAT_1.replace("0.99", "NaN"), FORMAT_1.replace('"landmark"', '"search"')],
    ids=range(7),
)  # fmt: skip
def test_a_damaged_file_is_reported_and_set_aside_each_time(tmp_path, text):
    for number in (1, 2):
        (path := tmp_path / "state.json").write_text(text)
        tracker = restored(path)
        assert f"set it aside as state.json.damaged-{number}" in tracker.warnings[0]
        assert tracker.probability("map", 1) == pytest.approx(0.5)
    assert [file.read_text() for file in tmp_path.glob("*.damaged-*")] == [text, text]


def test_a_kill_while_saving_leaves_a_whole_file(tmp_path):
    program = """
import sys
from bayes_belief import Tracker
from bayes_belief.state_file import StateFile
tracker = Tracker.from_yaml(sys.argv[1])
file = StateFile(tracker, sys.argv[2])
for t in range(10**6):
    tracker.observe("camera", t, ids=[1], robot=(0, 0, 0))
    file.save()
    print(flush=True)
"""
    command = [
        sys.executable,
        "-c",
        program,
        write_config(tmp_path / "c.yaml", SETTINGS),
        tmp_path / "state.json",
    ]
    for saves in (5, 11, 23):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.read(saves)
            process.kill()
        tracker = restored(tmp_path / "state.json")
        assert (tracker.is_confirmed("map", 1), tracker.warnings) == (True, [])


def test_a_state_file_with_nothing_to_keep_is_refused(tmp_path):
    with pytest.raises(InputError, match="landmark, search and loop_closure"):
        StateFile(marker_tracker(), tmp_path / "state.json")


def test_a_search_comes_back_after_a_start_with_a_mistyped_id(tmp_path):
    def start(ids):
        beliefs, sources = (
            {"keys": {"kind": "search", "ids": ids}},
            {"look": {"belief": "keys", "detection_rate": 0.5}},
        )
        tracker = Tracker.from_dict({"beliefs": beliefs, "sources": sources})
        return tracker, StateFile(tracker, tmp_path / "state.json")

    tracker, file = start(["hall", "shed"])
    tracker.observe("look", 1.0, cell="hall", found=False)
    file.save()
    for mistyped in (["hall", "shde"], ["hal", "shed"]):
        assert start(mistyped)[0].probability("keys", mistyped[0]) == pytest.approx(0.5)
    tracker, _ = start(["hall", "shed"])
    assert tracker.probability("keys", "hall") == pytest.approx(1 / 3)
    assert "restored beliefs.keys from state.json.damaged-1" in tracker.warnings[0]


def test_the_first_node_takes_over_a_file_that_names_none(tmp_path):
    (path := tmp_path / "state.json").write_text(FORMAT_1)
    trackers = [Tracker.from_dict(SETTINGS) for _ in range(2)]
    files = [StateFile(tracker, path, f"/rover{i}/bayes_belief") for i, tracker in enumerate(trackers, 1)]
    assert [file.path.name for file in files] == ["state.json", "state.rover2.bayes_belief.json"]
    assert [tracker.probability("map", 1) for tracker in trackers] == pytest.approx([0.99, 0.5])


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_of_the_faults_at_the_start_only_a_full_disk_is_waited_out(tmp_path, monkeypatch, number):
    def fail(_):
        raise OSError(number, os.strerror(number))

    (path := tmp_path / "state.json").write_text(FORMAT_1)
    monkeypatch.setattr(os, "fsync", fail)
    with nullcontext() if number == errno.ENOSPC else pytest.raises(OSError, match="Read-only"):
        assert restored(path).is_confirmed("map", 1)
    assert path.read_text() == FORMAT_1
