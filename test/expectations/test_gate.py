"""The gate as `replay`, `explain` and `test` show it."""

import json
import shlex

import pytest
import yaml

from bayes_belief.replay.forwarding import GateLog
from bayes_belief.types import GateResult
from support.bags import header, write_bag
from support.gates import DOCK, MARKERS, write_gated_config, write_gated_run
from support.runs import START, command, write_config

CAMERA = "source: camera, "


@pytest.fixture
def run(tmp_path):
    bag, config = write_gated_run(tmp_path)
    return bag, "--config", config


@pytest.fixture
def check(tmp_path, run, capsys):
    def check(*items):
        path = tmp_path / "own.belief.yaml"
        path.write_text("bag: bag\nconfig: rover.yaml\nexpect:\n" + "".join(f"  - {{{i}}}\n" for i in items))
        return command(capsys, "test", path)

    return check


def test_the_summary_says_what_was_forwarded_and_why_not(run, capsys):
    summary = json.loads(command(capsys, "replay", *run, "--json")[1])
    camera, place, icp = (summary["sources"][name]["forward"] for name in ("camera", "place", "icp"))
    assert (camera["by_id"], camera["longest_gap"], icp) == ({"7": 54}, 0.5, None)
    assert (camera["longest_gate_gap"], place["longest_gate_gap"]) == (0.0, None)
    assert camera["withheld"] == {"id not confirmed": 3, "not on the primary track": 1}
    assert (place["forwarded"], place["withheld"]) == (1, {"not confirmed": 1})
    text = command(capsys, "replay", *run)[1]
    assert "gate to dock, for id 7: 54 forwarded, 4 withheld (id not confirmed: 3, " in text
    assert "7  confirmed at 0.30 s; at (0.50, 0.00, 2.00) in camera" in text


def test_explain_says_why_a_pose_was_withheld(run, capsys):
    lines = [" ".join(line.split()) for line in command(capsys, "explain", *run, 7)[1].splitlines()]
    assert "5.000 7 withheld: not on the primary track; at (-2.00, 0.00, 3.00) in camera" in lines


def test_every_check_holds_up_to_its_edge(check):
    status, out, _ = check(
        CAMERA + "only_forwarded: [7], forwarded: 54, withheld: [0, 4]",
        CAMERA + "longest_gap: 0.5",
        CAMERA + "longest_gate_gap: 0",
        CAMERA + "during: [0.1, 6], longest_gate_gap: 0.2",
        CAMERA + "during: [3.4, 6], longest_gap: 0.1, withheld: 1",
        CAMERA + "during: [0, 0.29], forwarded: 0",
        CAMERA + "hypothesis: 7, near: [0.5, 0.1, 2], within: 0.1, frame: camera",
        CAMERA + "near: [0.5, 0], within: 0",
        "source: place, only_forwarded: ['20:500']",
        "source: place, hypothesis: '90:600', forwarded: 0, withheld: 1",
    )
    assert (status, "10 expectations" in out) == (0, True), out


@pytest.mark.parametrize(
    ("item", "happened"),
    [
        (CAMERA + "forwarded: [55, 99]", "but it forwards 54"),
        (CAMERA + "withheld: 0", "but it withholds 4"),
        (CAMERA + "only_forwarded: []", "forwards 7 too, at 0.3 s"),
        (CAMERA + "only_forwarded: [7, 23]", "never forwards 23"),
        (CAMERA + "longest_gap: 0.49", "forwards nothing from 2.9 to 3.4 s"),
        (CAMERA + "during: [0, 2], longest_gap: 0.2", "forwards nothing from 0 to 0.3 s"),
        (CAMERA + "hypothesis: 23, longest_gap: 9", "forwards nothing"),
        (CAMERA + "during: [0, 2], longest_gate_gap: 0.29", "withholds 7 from 0 to 0.3 s"),
        (CAMERA + "hypothesis: 23, longest_gate_gap: 9", "forwards nothing"),
        (CAMERA + "near: [0, 0, 2], within: 0.49", "54 further away, the first at (0.50, 0.00, 2.00)"),
        (CAMERA + "near: [0.5, 0, 2], within: 1, frame: map", "poses in camera"),
        ("source: place, near: [0, 0], within: 1", "no poses"),
        ("source: place, only_forwarded: ['500:20', '600:90']", "600:90 withheld: not confirmed"),
    ],
)
def test_a_failure_says_what_happened(check, capsys, item, happened):
    status, out, _ = check(item)
    assert (status, happened in out) == (1, True), out
    if "more:" in out:
        assert command(capsys, *shlex.split(out.splitlines()[-1])[2:])[0] == 0


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("source: camera", "it checks nothing"),
        ("source: camra, forwarded: 0", "did you mean 'camera'?"),
        ("source: icp, forwarded: 0", "has no `forward`"),
        ("source: place, longest_gate_gap: 1", "forwards each closure once"),
        (CAMERA + "longest_gate_gap: -1", "longest_gate_gap"),
        ("belief: tag, forwarded: 0", "names its `source`"),
        ("forwarded: 0", "source is missing"),
        (CAMERA + "forwarded: [9, 1]", "[least, most]"),
        (CAMERA + "forwarded: []", "[least, most]"),
        (CAMERA + "near: [1, 2]", "needs `within`"),
        (CAMERA + "near: [1], within: 1", "must be [x, y]"),
        (CAMERA + "forwarded: 1, during: [1, 99]", "past the end"),
        (CAMERA + "forwarded: 1, during: [1]", "must be [start, end]"),
    ],
)
def test_what_is_unclear_is_refused(check, item, message):
    status, _, errors = check(item)
    assert (status, message in errors) == (2, True), errors


def test_an_id_that_is_not_in_the_bag_gets_a_warning(check):
    status, _, errors = check(
        CAMERA + "hypothesis: 32, forwarded: 0", CAMERA + "hypothesis: 23, forwarded: 0"
    )
    assert (status, errors.count("nowhere in the bag"), "tag 32" in errors) == (0, 1, True)


@pytest.mark.parametrize("forward", [{"id": 99}, None])
def test_a_recorded_test_notices_another_id_or_another_place(tmp_path, run, capsys, forward):
    assert command(capsys, "test", *run, "--update")[0] == 0
    if forward:
        write_gated_config(tmp_path, **forward)
        assert "it never detected id 99" in command(capsys, "replay", *run)[1]
    else:
        (tmp_path / "bag").rename(tmp_path / "old")
        write_gated_run(tmp_path, dock={"x": 0.6, "z": 2.0})
    status, out, _ = command(capsys, "test", tmp_path)
    assert (status, "expected: the gate of camera" in out) == (1, True)
    assert command(capsys, "test", tmp_path, "--update")[::2] == (0, "")
    assert command(capsys, "test", tmp_path)[0] == 0


def write_turning_run(directory):
    """Write a run at 10 Hz in which the robot faces away from tag 7 from 3 s to 9 s."""
    markers = [{"marker_id": 7, "pose": {"position": DOCK}}]
    messages = [
        (
            "/detections",
            MARKERS,
            time,
            {"header": header(time), "markers": [] if 30 <= index < 90 else markers},
        )
        for index, time in enumerate(START + index / 10 for index in range(120))
    ]
    sources = {"camera": {"belief": "tag", "topic": "detections", "forward": {"topic": "dock", "id": 7}}}
    config = write_config(directory / "rover.yaml", {"tag": {"kind": "marker"}}, sources)
    return write_bag(directory / "bag", messages), "--config", config


def test_the_summary_and_the_report_separate_the_gate_gap_from_facing_away(tmp_path, capsys):
    run = write_turning_run(tmp_path)
    gate = json.loads(command(capsys, "replay", *run, "--json")[1])["sources"]["camera"]["forward"]
    gate_gap, detector_gap = gate["longest_gate_gap"], 6.1
    assert 0 < gate_gap < 1, "the tag must be confirmed again"
    assert gate["longest_gap"] == pytest.approx(detector_gap + gate_gap, abs=1e-5)
    text = command(capsys, "replay", *run, "--report", tmp_path / "run.html")[1]
    assert f"longest gate gap {gate_gap:.2f} s" in text
    assert "Longest gate gap" in (page := (tmp_path / "run.html").read_text())
    assert f">{gate_gap:.2f} s" in page


def test_update_records_the_gate_gap_with_a_margin(tmp_path, capsys):
    assert command(capsys, "test", *write_turning_run(tmp_path), "--update")[0] == 0
    items = yaml.safe_load((tmp_path / "bag.belief.yaml").read_text())["expect"]
    (item,) = (item for item in items if "longest_gate_gap" in item)
    assert item["longest_gate_gap"] == pytest.approx(item["longest_gap"] - 6.1)
    assert command(capsys, "test", tmp_path)[0] == 0


def test_a_closure_that_is_held_again_after_a_restart_was_still_forwarded():
    log = GateLog(once=True)
    for t, reason in enumerate(["not confirmed", "", "not confirmed", "not confirmed"]):
        log.add(GateResult("place", t, "500:20", reason))
    assert [(event.time, event.reason) for event in log] == [(1, ""), (3, "not confirmed")]
