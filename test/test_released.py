"""What earlier releases wrote keeps opening. Each directory of test/released is named by its commit."""

import csv
import shutil
from pathlib import Path

import pytest
import yaml

from bayes_belief import Tracker
from bayes_belief.cli.main import main
from bayes_belief.config.load import load_config
from bayes_belief.replay.run import Replay
from bayes_belief.state_file import StateFile

RELEASED = Path(__file__).with_name("released")
LOOP_CONFIGS = ["6eee6de/calibrated_loops.yaml", "75a0780/init_loops.yaml"]
MARKER_CONFIGS = ["6eee6de/calibrated_markers.yaml", "75a0780/calibrated_markers.yaml"]


def list_confirmed(bag, config):
    with Replay(bag, load_config(RELEASED / config), details=False) as replay:
        replay.run()
    (belief,) = replay.tracker.beliefs
    return list(replay.ever_confirmed(belief))


@pytest.mark.parametrize(
    ("release", "expected"),
    [("6eee6de", [0.9998, 0.0051, 0.375, 0.0435]), ("75a0780", [0.9998, 0.0, 0.4286, 0.0222])],
)
def test_a_state_file_of_format_1_opens_and_opens_again_once_saved(tmp_path, release, expected):
    path = Path(shutil.copy(RELEASED / release / "state.json", tmp_path))
    for _ in range(2):
        tracker = Tracker.from_yaml(RELEASED / release / "state.yaml")
        StateFile(tracker, path)
        queries = ("map", 7), ("map", 9), ("bays", "b"), ("floor", "x0y0")
        assert [round(tracker.probability(*query), 4) for query in queries] == expected
        assert [tracker.is_confirmed("map", name) for name in (7, 9)] == [True, False]
        assert [entry.status for entry in tracker.beliefs["map"].get_survey()] == ["present", "missing"]
        assert tracker.warnings == []


@pytest.mark.parametrize(
    ("bag", "config"), [("6eee6de/extracted", "6eee6de/images.yaml"), ("75a0780/gate", "75a0780/gate.yaml")]
)
def test_an_extracted_bag_replays(bag, config):
    assert list_confirmed(RELEASED / bag, config) == ["7"]


def test_an_expectation_file_opens_and_passes_once_updated(tmp_path):
    path = shutil.copytree(RELEASED / "75a0780", tmp_path / "release") / "gate.belief.yaml"
    assert len(yaml.safe_load(path.read_text())["expect"]) == 5
    assert main(["test", str(path)]) in (0, 1), "a changed default may fail an expectation, but is no error"
    assert main(["test", str(path), "--update"]) == 0
    assert main(["test", str(path)]) == 0


@pytest.mark.parametrize("config", LOOP_CONFIGS + MARKER_CONFIGS)
def test_a_generated_configuration_opens(config):
    assert len(Tracker.from_yaml(RELEASED / config).beliefs) == 1


@pytest.mark.parametrize("config", LOOP_CONFIGS)
def test_the_loop_configurations_confirm_what_they_did(shared_data, config):
    assert len(list_confirmed(shared_data / "loops" / "iris00", config)) == pytest.approx(749, abs=5)


@pytest.mark.parametrize("config", MARKER_CONFIGS)
def test_the_calibrated_markers_confirm_what_they_did(shared_data, config):
    bag = shared_data / "markers" / "mrclam6_2"
    with open(bag / "map.csv", newline="") as file:
        assert set(list_confirmed(bag, config)) == {row["id"] for row in csv.DictReader(file)}
