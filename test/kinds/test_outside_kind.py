"""A kind from another package needs one folder and one entry point."""

import os
from pathlib import Path

import pytest

from bayes_belief import InputError, Tracker
from support.bags import header, write_bag
from support.configs import replay_rows, write_config
from support.detectors import run

VOLTS = "geometry_msgs/msg/PointStamped"
SETTINGS = {
    "beliefs": {"battery": {"kind": "flat_battery", "cutoff": 11.0}},
    "sources": {"meter": {"belief": "battery", "topic": "volts", "fields": {"volts": "point.x"}}},
}
POSTERIORS = [0.28, 0.7418, 0.955]  # from 0.05, by a ratio of e^2 each time


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """Do what installing the package would."""
    (record := tmp_path / "site" / "flat_battery-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: flat_battery\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[bayes_belief.kinds]\nflat_battery = flat_battery:BatteryKind\n"
    )
    for folder in (record.parent, Path(__file__).with_name("outside")):
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def readings():
    return [{"header": header(1 + i / 10), "point": {"x": 9.0}} for i in range(3)]


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "run", [("/volts", VOLTS, 1 + i / 10, m) for i, m in enumerate(readings())])


def test_in_python_with_its_own_settings_and_no_others():
    (update,) = Tracker.from_dict(SETTINGS).observe("meter", 0.0, volts=9.0)
    assert round(update.probability, 4) == POSTERIORS[0]
    with pytest.raises(InputError, match="cutoff is not for a marker belief, only for flat_battery"):
        Tracker.from_dict(SETTINGS | {"beliefs": {"battery": {"kind": "marker", "cutoff": 11.0}}})


def test_in_a_replay_and_its_report(bag, tmp_path):
    rows = replay_rows(bag, SETTINGS, "--report", tmp_path / "run.html")
    assert [round(float(row["probability"]), 4) for row in rows] == POSTERIORS
    assert "flat" in (tmp_path / "run.html").read_text()


def test_in_explain(bag, tmp_path, capsys):
    assert run("explain", bag, "--config", write_config(tmp_path / "rover.yaml", SETTINGS), "flat") == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[-2:] == ["0.9550", "confirmed"]


def test_in_a_recorded_test(bag, tmp_path):
    assert run("test", bag, "--config", write_config(tmp_path / "rover.yaml", SETTINGS), "--update") == 0
    write_config(tmp_path / "rover.yaml", SETTINGS | {"beliefs.battery.confirm_threshold": 0.99})
    assert run("test", tmp_path) == 1


def test_in_the_node(live):
    live.start(SETTINGS)
    confirmed = live.listen("bayes_belief/battery/id_flat/confirmed", "std_msgs/msg/Bool")
    live.publisher("volts", VOLTS).send(*readings())
    assert live.until(lambda: confirmed and confirmed[-1].data)
    assert live.get_parameter("beliefs.battery.cutoff").double_value == 11.0
