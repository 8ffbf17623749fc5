"""The status of each landmark, in the summary, the JSON, the report, the topic and the saved state."""

import json
import math

import pytest
from rosbags.highlevel import AnyReader

from bayes_belief import InputError, Tracker
from bayes_belief.cli.main import main
from bayes_belief.filters.landmark.survey import MAX_UNMAPPED_IDS
from support.configs import write_config
from support.pages import read_plots
from support.warehouse import START, Tag, Warehouse, observe_frames, write_warehouse_bag

MOVED_POSITION, UNMAPPED_POSITION = 7.7 + 1j, 4.3 + 4j
EXPECTED = {str(name): "present" for name in range(12)} | {"2": "missing", "8": "moved", "12": "unobserved"}


@pytest.fixture(scope="module")
def scenario():
    """After one lap, tag 2 is removed and 8 is moved. 12 is far away, and 99 is not on the map."""
    warehouse = Warehouse(aisle_count=2)
    warehouse.mapped_tags[12] = Tag(6 + 11j, 0.0)
    warehouse.tags[99] = Tag(UNMAPPED_POSITION, -math.pi / 2)
    frames = list(warehouse.drive_lap())
    del warehouse.tags[2]
    warehouse.tags[8] = Tag(MOVED_POSITION, -math.pi / 2)
    return warehouse.make_settings(), frames + list(warehouse.drive_lap())


@pytest.fixture(scope="module")
def replay_arguments(scenario, tmp_path_factory):
    directory, (settings, frames) = tmp_path_factory.mktemp("warehouse"), scenario
    bag, config = write_warehouse_bag(directory / "bag", frames), write_config(directory / "c.yaml", settings)
    return ["replay", str(bag), "--config", str(config)]


def test_the_json_has_each_status_with_its_time_and_position(scenario, replay_arguments, capsys):
    assert main([*replay_arguments, "--json"]) == 0
    belief = json.loads(capsys.readouterr().out)["beliefs"]["map"]
    landmarks = belief["landmarks"]
    assert {name: entry["status"] for name, entry in landmarks.items()} == EXPECTED
    assert landmarks["8"]["position"] == pytest.approx([7.7, 1.0, 0.5], abs=0.06)
    assert list(belief["unmapped"]) == ["99"]
    assert belief["unmapped"]["99"]["position"] == pytest.approx([4.3, 4.0, 0.5], abs=0.06)
    assert landmarks["12"] == {"status": "unobserved", "last_seen": None, "position": None}
    for name in (2, 5, 8):
        last_seen = max(frame.timestamp for frame in scenario[1] if name in frame.ids)
        assert landmarks[str(name)]["last_seen"] == pytest.approx(last_seen - START - 0.1, abs=1e-3)


def test_the_summary_the_report_and_the_topic_say_what_to_repair(replay_arguments, tmp_path, capsys):
    report, bag = tmp_path / "report.html", tmp_path / "out"
    assert main([*replay_arguments, "--report", str(report), "--bag-out", str(bag)]) == 0
    text = capsys.readouterr().out
    assert "10 present, 1 moved, 1 missing, 1 not yet observed" in text
    for line in (
        " 2  missing; last seen at",
        " 8  moved to (7.",
        "99  not on the map, at (4.",
        "observed: 12",
    ):
        assert line in text

    (plot,) = read_plots(report, "plane")
    names = {layer["label"]: layer["names"] for layer in plot["layers"]}
    labels = "missing", "moved from", "moved to", "not on the map", "not yet observed"
    assert [names[label] for label in labels] == [["2"], ["8"], ["8"], ["99"], ["12"]]

    with AnyReader([bag]) as reader:
        (connection,) = (item for item in reader.connections if item.topic.endswith("/map/status"))
        *_, (_, _, data) = reader.messages([connection])
        statuses = {status.name: status for status in reader.deserialize(data, connection.msgtype).status}
    assert {name: status.message for name, status in statuses.items()} == EXPECTED | {"99": "unmapped"}
    assert [value.key for value in statuses["8"].values] == ["last_seen", "x", "y", "z"]
    assert [statuses[name].level for name in ("0", "8", "2", "12")] == [0, 1, 2, 3]


def test_the_statuses_survive_a_restart_and_a_repaired_map_clears_them(scenario):
    settings, frames = scenario
    before, after = Tracker.from_dict(settings, details=False), Tracker.from_dict(settings)
    observe_frames(before, frames)
    state = json.loads(json.dumps(before.beliefs["map"].save_state()))
    after.beliefs["map"].restore_state(state)
    assert after.beliefs["map"].get_survey() == before.beliefs["map"].get_survey()

    repaired_map = {"kind": "landmark", "ids": [8, 99], "x": [7.7, 4.3], "y": [1.0, 4.0]}
    repaired = Tracker.from_dict(settings | {"beliefs": {"map": repaired_map}})
    repaired.beliefs["map"].restore_state(state)
    assert [entry.status for entry in repaired.beliefs["map"].get_survey()] == ["unobserved"] * 2


def test_a_poster_of_a_present_tag_does_not_make_it_moved():
    warehouse = Warehouse(aisle_count=2)
    tracker, tag = Tracker.from_dict(warehouse.make_settings(), details=False), warehouse.tags[0]
    for visible_tag in (tag, Tag(MOVED_POSITION, -math.pi / 2), tag):
        warehouse.tags[0] = visible_tag
        observe_frames(tracker, warehouse.drive_lap())
    assert {entry.status for entry in tracker.beliefs["map"].get_survey()} == {"present"}


def test_false_alarms_are_not_listed_and_the_list_is_bounded():
    tracker = Tracker.from_dict(Warehouse(aisle_count=1).make_settings())
    for index in range(100):
        tracker.observe("camera", index / 10, ids=[100 + index % 30], robot=(0, 0, 0))
    assert len(tracker.beliefs["map"].get_survey()) == 6
    for index in range(3 * 1200):
        tracker.observe("camera", 10 + index / 10, ids=[200 + index // 3], robot=(0, 0, 0))
    assert len(tracker.beliefs["map"].get_survey()) == 6 + MAX_UNMAPPED_IDS


@pytest.mark.parametrize(
    "details", [{"last_seen": "x"}, {"position": [1.0]}, {"sectors": [[0, 0, math.nan]]}, {"facing": 3}]
)
def test_damaged_details_are_rejected(details):
    belief = Tracker.from_dict(Warehouse().make_settings()).beliefs["map"]
    for state in (
        {"1": {"probability": 0.5, "confirmed": True, "place": []} | details},
        {"": {"9": details}},
    ):
        with pytest.raises(InputError, match="saved state"):
            belief.restore_state(state)
