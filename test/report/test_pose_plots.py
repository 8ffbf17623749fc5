"""The poses of a gate, over time and on the map."""

import math

import numpy as np
import pytest

from bayes_belief.geometry.poses import compose, inverse, make_planar_pose
from bayes_belief.replay.report import gate
from bayes_belief.replay.report.poses import compute_pose_offsets
from support.bags import header
from support.browser import DOWN, HOME, RIGHT, UP
from support.gates import MARKERS
from support.pages import TIP, WINDOW, count_painted_pixels, read_page_text, read_plots, write_messages_report
from support.planar import MOUNT, make_marker, make_rotation, mirror_pose
from support.runs import CAMERA, START
from support.scenes import as_fields

FLIPPED_FRAME, DOCK_YAW = 45, 0.5
MAP = ".wide:has([type=range])"


def write_approach_report(directory, **forward):
    """Drive for 6 s towards tag 7 at (3, 0), one of whose poses is flipped. Tag 8 is at (3, 1) from 2 s."""
    messages = []
    for index in range(61):
        timestamp, robot = START + index / 10, make_planar_pose(index / 50, 0, 0)
        to_camera = inverse(compose(robot, MOUNT))
        poses = {7: compose(to_camera, make_marker(3, 0, DOCK_YAW))}
        if index == FLIPPED_FRAME:
            poses[7] = mirror_pose(poses[7])
        if index >= 20:
            poses[8] = compose(to_camera, make_marker(3, 1, -DOCK_YAW))
        odometry = {"header": header(timestamp, "odom"), "pose": {"pose": as_fields(robot)}}
        markers = [{"marker_id": name, "pose": as_fields(pose)} for name, pose in poses.items()]
        messages.append(("/odom", "nav_msgs/msg/Odometry", timestamp, odometry))
        messages.append(
            ("/detections", MARKERS, timestamp, {"header": header(timestamp), "markers": markers})
        )
    sources = {"camera": CAMERA | {"mount": list(MOUNT), "forward": {"topic": "dock", **forward}}}
    return write_messages_report(directory, messages, sources=sources, pose={"topic": "odom"})


@pytest.fixture(scope="module")
def dock_page(tmp_path_factory):
    return write_approach_report(tmp_path_factory.mktemp("dock"), id=7)


@pytest.fixture(scope="module")
def filtered_page(tmp_path_factory):
    return write_approach_report(tmp_path_factory.mktemp("filtered"))


def get_component_plot(number):
    return f".poses .lane:nth-child({number}) .u-over"


@pytest.mark.parametrize("sign", [1, -1])
def test_offsets_are_along_the_axes_of_the_frame_for_an_upright_marker(sign):
    reference = make_marker(3, 1, 0.5)
    turned = compose(make_rotation(y=math.radians(-20)), (0, 0, 0, *reference[3:]))
    poses = [
        reference,
        make_marker(3.5, 1, 0.5 + math.radians(170)),
        (3, 1, 0, *(sign * q for q in turned[3:])),
    ]
    expected = [[0, 0, 0, 0, 0, 0], [0.5, 0, 0, 0, 0, 170], [0, 0, 0, 0, -20, 0]]
    assert compute_pose_offsets(poses, reference) == pytest.approx(np.array(expected), abs=1e-6)


def test_a_flip_is_named_and_plotted_apart_from_the_estimate(dock_page):
    assert "by its estimate (flipped solution: 1)." in read_page_text(dock_page)
    assert "Flipped solution: The position fits the track" in read_page_text(dock_page)
    assert "Outlier:" not in read_page_text(dock_page)
    (series,) = read_plots(dock_page, "poses")[0]["series"]
    layers = {layer["label"]: layer for layer in series["layers"]}
    flip = layers["replaced by the estimate: flipped solution"]
    assert (series["frame"], series["origin"]) == ("odom", pytest.approx([3, 0, 0], abs=0.01))
    assert flip["times"] == pytest.approx([FLIPPED_FRAME / 10])
    assert flip["values"] == pytest.approx([0, 0, 0, 0, 0, math.degrees(-2 * DOCK_YAW)], abs=0.5)
    assert len(layers["estimate"]["times"]) == len(layers["forwarded"]["times"]) + 1
    assert np.abs(layers["estimate"]["values"]).max() < 1


def test_sampling_is_bounded_and_keeps_each_id_and_a_single_flip(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "MAX_SAMPLES", 20)
    dock, other = read_plots(write_approach_report(tmp_path), "poses")[0]["series"]
    counts = [{layer["label"]: len(layer["times"]) for layer in series["layers"]} for series in (dock, other)]
    assert counts[0]["withheld: flipped solution"] == 1
    assert 10 <= counts[0]["forwarded (1 in 8)"] + counts[1]["forwarded (1 in 8)"] <= 22


def test_the_plots_and_the_lane_call_a_flip_a_flip(browser, dock_page):
    browser.open(dock_page)
    assert browser.evaluate("document.querySelectorAll('.poses .lane').length") == 6
    assert count_painted_pixels(browser, ".poses .lane:last-child canvas", "ink") > 500  # the estimate
    browser.send_keys(get_component_plot(6), DOWN)
    title, label, detected, estimated = browser.evaluate(TIP).split("\n")
    assert (title, label) == ("7 at 4.500 s", "replaced by the estimate: flipped solution")
    assert float(detected.split()[-2]) == pytest.approx(-57.3, abs=0.5)
    assert float(estimated.split()[-2]) == pytest.approx(0, abs=1)
    browser.send_keys(get_component_plot(6), "++")
    assert sum(browser.evaluate(WINDOW)) / 2 == pytest.approx(4.5, abs=0.01)
    browser.move_mouse(".lanes .u-over", (0, 0))
    assert "replaced by the estimate: flipped solution" in browser.evaluate(TIP)


def test_each_id_has_its_plots_and_a_hidden_layer_is_skipped(browser, filtered_page):
    browser.open(filtered_page)
    browser.send_keys(get_component_plot(2), DOWN)
    assert browser.evaluate(TIP).startswith("7 at 4.500 s\nwithheld: flipped solution\ny: ")
    browser.click("[aria-label=Id] option:nth-child(2)")
    browser.send_keys(get_component_plot(2), RIGHT)
    assert browser.evaluate(TIP).endswith("forwarded\ny: 1.000 metres\nestimate: 1.000 metres")
    browser.click(".wide:has(.poses) .legend button")
    assert not count_painted_pixels(browser, ".poses canvas", "belief")
    browser.send_keys(get_component_plot(2), UP + RIGHT)
    assert "forwarded" not in browser.evaluate(TIP)


def test_withheld_poses_are_drawn_over_the_forwarded_ones(browser, dock_page):
    browser.open(dock_page)
    browser.send_keys("[type=range]", HOME)
    withheld_pixel_count = count_painted_pixels(browser, f"{MAP} canvas", "bad")
    browser.click(f"{MAP} .legend button:nth-of-type(2)")
    assert browser.evaluate("document.querySelector('[aria-pressed=false]').textContent") == "●forwarded"
    assert count_painted_pixels(browser, f"{MAP} canvas", "bad") == withheld_pixel_count > 0
