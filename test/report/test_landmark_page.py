"""The statuses of a landmark map, as a maintainer reads them."""

import math

import pytest

from bayes_belief.replay.report import repairs, write_report
from support.browser import BACKSPACE, CLICK
from support.configs import write_config
from support.pages import LANES, TIP, count_painted_pixels, is_in_viewport, make_cells_script, read_page_text
from support.warehouse import Tag, Warehouse, write_warehouse_bag

MAP = ".wide:has([type=range])"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """After one lap, tag 2 is removed and 8 is moved. 12 is far away, and 99 is not on the map."""
    directory, warehouse = tmp_path_factory.mktemp("warehouse"), Warehouse(aisle_count=2)
    warehouse.mapped_tags[12] = Tag(6 + 11j, 0.0)
    warehouse.tags[99] = Tag(4.3 + 4j, -math.pi / 2)
    frames = list(warehouse.drive_lap())
    del warehouse.tags[2]
    warehouse.tags[8] = Tag(7.7 + 1j, -math.pi / 2)
    bag = write_warehouse_bag(directory / "bag", frames + list(warehouse.drive_lap()))
    return bag, write_config(directory / "c.yaml", warehouse.make_settings())


@pytest.fixture(scope="module")
def page(inputs):
    write_report(*inputs, output := inputs[1].with_name("r.html"))
    return output


def test_the_page_starts_with_the_landmarks_to_repair(browser, page):
    browser.open(page, size=(390, 800))
    headline = browser.evaluate("document.querySelector('.headline').textContent")
    assert headline == "10 present, 1 moved, 1 missing, 1 not yet observed, 1 not on the map"
    _, missing, moved, unmapped = browser.evaluate(make_cells_script("section:first-child .table tr"))
    assert missing[:5] == ["2", "missing", "(5.14, -1.00)", "", ""]
    assert moved[:3] == ["8", "moved", "(5.14, 2.00)"]
    assert float(moved[4].removesuffix(" m")) == pytest.approx(abs(7.7 + 1j - (5.14 + 2j)), abs=0.06)
    assert unmapped[:3] == ["99", "not on the map", ""]
    assert is_in_viewport(browser, "table")
    assert browser.evaluate(LANES)[:2] == ["2", "8"]
    browser.send_keys("select", "Not yet observed")
    assert browser.evaluate(LANES) == ["12"]


@pytest.mark.parametrize(("name", "status"), [("2", "missing"), ("99", "not on the map")])
def test_a_search_circles_the_id_on_the_map_and_centres_the_zoom_on_it(browser, page, name, status):
    browser.open(page, size=(1280, 800))
    assert not count_painted_pixels(browser, f"{MAP} canvas", "violet")
    browser.send_keys("[type=search]", name)
    assert count_painted_pixels(browser, f"{MAP} canvas", "violet")
    for _ in range(4):
        browser.click(f"{MAP} [aria-label='Zoom in']")
    browser.move_mouse(f"{MAP} .u-over", (0, 0))
    label, legend, *_ = browser.evaluate(TIP).split("\n")
    assert (label.split(":")[0], legend) == (name, status)


def test_a_click_on_the_map_shows_the_lane(browser, page):
    browser.open(page, size=(1280, 800))
    browser.send_keys("[type=search]", "7")
    for _ in range(3):
        browser.click(f"{MAP} [aria-label='Zoom in']")
    browser.send_keys("[type=search]", BACKSPACE)
    assert browser.evaluate(LANES)[0] == "2"
    browser.move_mouse(f"{MAP} .u-over", (0, 0), *CLICK)
    browser.wait_until(f"{LANES}[0] === '7'")
    assert is_in_viewport(browser, ".lanes .lane")


def test_a_long_table_of_repairs_says_that_it_is_incomplete(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(repairs, "MAX_TABLE_ROWS", 2)
    write_report(*inputs, tmp_path / "r.html")
    assert "To repair: the first 2 of 3; --json lists all" in read_page_text(tmp_path / "r.html")
