"""The gate and the map, on the page."""

import numpy as np
import pytest

from bayes_belief.geometry.poses import make_planar_pose
from bayes_belief.replay.report import gate, series, write_report
from support.bags import header
from support.gates import MARKERS, write_gated_config, write_gated_run
from support.pages import read_page_text, read_plots, write_messages_report
from support.runs import CAMERA, START, figures
from support.scenes import OPTICAL, TF, as_fields, transform

TIP = "document.getElementById('tip').textContent"


@pytest.fixture
def page(tmp_path):
    write_report(*write_gated_run(tmp_path), tmp_path / "r.html")
    return tmp_path / "r.html"


def read_layers(plot):
    return {layer["label"]: np.column_stack([layer["x"], layer["y"]]) for layer in plot["layers"]}


def write_drive_report(directory, passes=1, beliefs=None, **camera):
    """Drive 2 m along x towards tag 7 at (4.1, 0). A second 7 shows 1 m to the left; a third is at 1e30."""
    messages = [("/tf_static", TF, START, {"transforms": [transform(0, "base_link", "camera", OPTICAL)]})]
    for message_index in range(41 * passes):
        frame_index, arrival = message_index % 41, START + message_index / 10
        timestamp, pose = (
            START + frame_index / 10,
            {"pose": as_fields(make_planar_pose(frame_index / 20, 0, 0))},
        )
        odometry = {"header": header(timestamp, "odom"), "child_frame_id": "base_link", "pose": pose}
        lateral_offsets = [0.0] + [-1.0] * (frame_index == 30) + [1e30] * (frame_index == 35)
        markers = [
            {"marker_id": 7, "pose": {"position": {"x": x, "z": 4 - frame_index / 20}}}
            for x in lateral_offsets
        ]
        messages.append(("/odom", "nav_msgs/msg/Odometry", arrival, odometry))
        messages.append(("/detections", MARKERS, arrival, {"header": header(timestamp), "markers": markers}))
    sources = {"camera": CAMERA | camera | {"forward": {"topic": "dock", "id": 7}}}
    return write_messages_report(
        directory, messages, beliefs=beliefs, sources=sources, pose={"topic": "odom"}
    )


def test_each_gate_says_what_it_forwarded_and_why_not(page):
    assert (
        "camera dock 7 54 0.50 s 0.00 s 4 id not confirmed: 3; not on the primary track: 1"
        in read_page_text(page)
    )
    assert "place edges any 1 1 not confirmed: 1" in read_page_text(page)
    assert 'class="failure"' not in page.read_text()


def test_a_gate_for_a_tag_that_is_never_seen_is_a_failure(tmp_path):
    bag, _ = write_gated_run(tmp_path)
    write_report(bag, write_gated_config(tmp_path, id=99), tmp_path / "r.html")
    assert "Nothing was forwarded to dock (camera never detected 99)." in read_page_text(tmp_path / "r.html")


def test_false_forwarded_poses_are_counted(tmp_path):
    (tmp_path / "t.csv").write_text(f"hypothesis,start,end\n7,{START + 1},inf")
    write_report(*write_gated_run(tmp_path), tmp_path / "r.html", truth=tmp_path / "t.csv")
    assert figures(tmp_path / "r.html")["False poses"] == ["10", "7"]
    assert "Forwarded when not there: 7." in read_page_text(tmp_path / "r.html")


def test_with_no_pose_the_detections_are_seen_from_above_the_camera(page):
    (plot,) = read_plots(page, "plane")[-1:]
    assert plot["axes"] == ["x in metres", "z in metres"]
    assert read_layers(plot)["withheld: not on the primary track"].tolist() == [[-2, 3]]


def test_the_map_has_the_path_the_place_and_what_was_withheld(tmp_path):
    (plot,) = read_plots(write_drive_report(tmp_path), "plane")
    layers = read_layers(plot)
    assert layers.pop("the robot's path")[[0, -1]] == pytest.approx(np.array([[0, 0], [2, 0]]))
    assert layers.pop("track") == pytest.approx(np.array([[4.1, 0]]), abs=0.01)
    assert layers["withheld: not on the primary track"][0] == pytest.approx([4.1, 1])
    assert np.nanmax(np.abs(np.vstack(list(layers.values())))) < 5


def test_gate_results_continue_after_a_rewind(tmp_path):
    (lane,) = read_plots(write_drive_report(tmp_path, passes=2), "lanes")[0]["lanes"]
    (times,) = (strip["times"] for strip in lane["gate"] if strip["action"] == "forwarded")
    assert times[-1] == pytest.approx(8.1, abs=0.15)
    assert all(
        any(start - 1e-3 <= timestamp <= end + 1e-3 for start, end in lane["confirmed"])
        for timestamp in times
    )


def test_a_lane_and_the_map_tell_why_a_pose_was_withheld(browser, tmp_path):
    browser.open(write_drive_report(tmp_path))
    browser.send_keys(".lanes .u-over", "\ue014" * 10 + "\ue007")  # ten steps right of the middle, and Enter
    assert "7 at 3.000 s" in browser.evaluate(TIP)
    assert "withheld: not on the primary track" in browser.evaluate(TIP)
    assert browser.evaluate("document.querySelector('[type=range]').ariaValueText") == "at 3.00 s"
    browser.click(".legend button:nth-of-type(1)")
    assert browser.evaluate("document.querySelector('.legend button').ariaPressed") == "false"


def test_off_map_detection_is_shown_without_a_belief_update(browser, tmp_path):
    beliefs = {"tag": {"kind": "landmark", "ids": [7], "x": [-9.0], "y": [0.0]}}
    browser.open(write_drive_report(tmp_path, beliefs=beliefs, view={"half_angle": 0.6, "far": 6.0}))
    browser.move_mouse(".lanes .u-over", (0, 0))
    assert "withheld: away from its mapped spot" in browser.evaluate(TIP)


def test_downsampling_keeps_a_single_withheld_pose(tmp_path, monkeypatch):
    monkeypatch.setattr(series, "MAX_ROWS", 10)
    monkeypatch.setattr(series, "_MIN_BIN_COUNT", 5)
    monkeypatch.setattr(gate, "MAX_SAMPLES", 20)
    write_report(*write_gated_run(tmp_path), tmp_path / "r.html")
    lane = read_plots(tmp_path / "r.html", "lanes")[0]["lanes"][0]
    strips = {strip["label"]: strip["times"].tolist() for strip in lane["gate"]}
    assert (strips["withheld: not on the primary track"], len(strips["forwarded"]) <= 10) == ([5.0], True)
    layers = read_layers(read_plots(tmp_path / "r.html", "plane")[-1])
    assert (len(layers["forwarded (1 in 4)"]), len(layers["withheld: not on the primary track"])) == (
        14,
        1,
    )
