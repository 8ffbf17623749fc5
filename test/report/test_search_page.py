"""The map of a search: what was believed, observed and detected at each look."""

import numpy as np
import pytest

from bayes_belief.replay.report import heat, write_report
from support.browser import END, HOME, RIGHT
from support.pages import (
    SEARCH_SOURCE,
    SLIDER_TEXT,
    count_painted_pixels,
    read_page_text,
    read_plots,
    write_messages_report,
)
from support.runs import pair, write_late_find

GRID = {"resolution": 1.0, "size": [3, 2]}
MAP_CANVAS = ".wide:has([type=range]) canvas"
LEFT_HALF, RIGHT_HALF = (0, 0, 0.5, 1), (0.5, 0, 0.5, 1)


def write_looks_report(directory, looks, **belief_settings):
    """`looks` has the cell and the outcome, 0 or 1, of each second."""
    messages = [pair("/looks", timestamp, *look) for timestamp, look in enumerate(looks)]
    beliefs = {"keys": {"kind": "search"} | belief_settings}
    return write_messages_report(directory, messages, beliefs=beliefs, sources={"eye": SEARCH_SOURCE})


def test_the_slider_outlines_the_cell_of_each_look_and_names_its_outcome(browser, tmp_path):
    browser.open(write_looks_report(tmp_path, [(0, 0), (5, 1)], grid=GRID))

    def count_outline_pixels(colour):
        return [count_painted_pixels(browser, MAP_CANVAS, colour, half) for half in (LEFT_HALF, RIGHT_HALF)]

    browser.send_keys("[type=range]", HOME)
    assert "before any look" in browser.evaluate(SLIDER_TEXT)
    assert count_outline_pixels("ink")[0] < 300  # only text
    browser.send_keys("[type=range]", RIGHT)
    assert browser.evaluate(SLIDER_TEXT).startswith("at 0.00 s; look 1: miss in x0y0; most probable")
    assert count_outline_pixels("ink")[0] > 1000 and count_outline_pixels("raw") == [0, 0]
    browser.send_keys("[type=range]", RIGHT)
    assert browser.evaluate(SLIDER_TEXT).startswith("at 1.00 s; look 2: hit in x2y1; most probable x2y1")
    left_count, right_count = count_outline_pixels("raw")
    assert left_count == 0 and right_count > 1000


def test_the_slider_shows_the_cells_in_view_of_a_camera(browser, tmp_path):
    write_report(*write_late_find(tmp_path), tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    for keys, outcome in ((HOME + RIGHT, "miss"), (END, "hit")):
        browser.send_keys("[type=range]", keys)
        # The centres of x1y0, x2y0 and x2y1 are within 0.6 rad and 3 m of the robot, at the origin.
        assert f"{outcome} in 3 cells" in browser.evaluate(SLIDER_TEXT)


def test_the_slider_circles_the_named_region_of_each_look(browser, tmp_path):
    positions = {"x": [-1.0, 0.0, 1.0], "y": [0.0, 1.0, 0.0]}
    browser.open(write_looks_report(tmp_path, [(0, 0), (2, 1)], ids=[0, 1, 2], **positions))
    browser.send_keys("[type=range]", HOME)
    assert browser.evaluate(SLIDER_TEXT) == "at 0.00 s; miss at id 0"
    assert not count_painted_pixels(browser, MAP_CANVAS, "raw")
    browser.send_keys("[type=range]", RIGHT)
    assert browser.evaluate(SLIDER_TEXT) == "at 1.00 s; hit at id 2"
    assert count_painted_pixels(browser, MAP_CANVAS, "raw", RIGHT_HALF)


@pytest.mark.parametrize(
    "expected_count", [None, 0]
)  # a detector that is silent has more looks than messages
def test_merged_snapshots_keep_every_observed_cell_and_a_single_hit(tmp_path, monkeypatch, expected_count):
    monkeypatch.setattr(heat, "MAX_CELLS", 60)
    if expected_count is not None:
        monkeypatch.setattr("bayes_belief.replay.report.page._count_messages", lambda *_: expected_count)
    looks = [(index // 20, int(index == 50)) for index in range(103)]
    data = read_plots(write_looks_report(tmp_path, looks, grid=GRID), "plane")[0]["heat"]
    look_counts = data["looks"]
    assert 5 <= len(look_counts) <= 14
    for first, last, observed in zip(
        look_counts, look_counts[1:], data["observed"].reshape(-1, 6)[1:], strict=False
    ):
        expected = np.zeros(6)
        for cell, is_hit in looks[first:last]:
            expected[cell] = max(expected[cell], 1 + is_hit)
        assert observed.tolist() == expected.tolist()


def test_a_grid_states_its_most_probable_cell(tmp_path):
    page = write_looks_report(tmp_path, [(cell, 0) for cell in range(5)], grid=GRID)
    assert "Most probable cell: x2y1 (0.5)." in read_page_text(page)
