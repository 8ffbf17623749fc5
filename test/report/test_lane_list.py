"""The list of lanes in a real browser: paging, search, and what survives a zoom."""

import random

import pytest

from support.browser import CLICK, ENTER, RIGHT
from support.pages import DOUBLE_CLICK, LANES, TIP, WINDOW, is_in_viewport, write_messages_report
from support.runs import frames

GHOSTS = random.Random(1).sample(range(1000, 2000), 300)  # each is detected once, in this order
LAPTOP = 1280, 800
ZOOM_IN, SHOW_ALL = "[aria-label='Zoom in']", "[aria-label='Show all']"
PINCH = [(-20, 0), "down", (-40, 0), (-80, 0), "up"], [(20, 0), "down", (40, 0), (80, 0), "up"]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """30 s with a new id in each frame. Id 5 appears at 20 s."""
    messages = frames(lambda index: [GHOSTS[index]] + [5] * (index >= 200), len(GHOSTS))
    return write_messages_report(tmp_path_factory.mktemp("ghosts"), messages)


def get_lane_plot(number):
    return f".lanes .lane:nth-child({number}) .u-over"


def get_window_length(browser):
    start, end = browser.evaluate(WINDOW)
    return end - start


def test_the_list_is_paged_and_follows_a_zoom_of_the_overview(browser, page):
    browser.open(page, size=LAPTOP)
    first_page = browser.evaluate(LANES)
    assert (first_page[0], len(first_page)) == ("5", 16)
    browser.move_mouse(".overview .u-over", (0, 0), "down", (10, 0), "up")
    assert set() < set(browser.evaluate(LANES)) < set(map(str, GHOSTS[110:160]))
    browser.click(SHOW_ALL)
    assert browser.evaluate(LANES) == first_page


def test_a_click_on_the_overview_brings_its_lane_into_view(browser, page):
    browser.open(page, size=LAPTOP)
    browser.move_mouse(".overview .u-over", (0, 0))
    name = browser.evaluate(f"{TIP}.split(/[ :]/)[0]")
    browser.move_mouse(".overview .u-over", (0, 0), *CLICK)
    browser.wait_until(f"{LANES}[0] === '{name}'")
    assert is_in_viewport(browser, ".lanes .lane")


def test_a_double_click_cancels_the_pending_click(browser, page):
    browser.open(page, size=LAPTOP)
    browser.evaluate(
        "(window.timers = new Set(), window.setTimeout = (callback) => (timers.add(callback), callback), "
        "window.clearTimeout = (callback) => timers.delete(callback), null)"
    )
    browser.move_mouse(".overview .u-over", (0, 0), *CLICK)
    assert browser.evaluate("timers.size") == 1
    browser.evaluate(f"document.querySelector('.overview .u-over').{DOUBLE_CLICK}")
    assert browser.evaluate("timers.size") == 0


@pytest.mark.parametrize("search_text", ["", "1"])
def test_a_lane_keeps_its_focus_evidence_and_position_while_it_is_zoomed(browser, page, search_text):
    browser.open(page, size=LAPTOP)
    if search_text:
        browser.send_keys("[type=search]", search_text)
    browser.click("[aria-label='Show more']")
    lanes, plot = browser.evaluate(LANES), get_lane_plot(20)
    assert len(lanes) == 32
    browser.send_keys(plot, RIGHT + ENTER)
    state = (
        f"[{LANES}, document.activeElement === document.querySelector('{plot}'), "
        "document.activeElement.getBoundingClientRect().top, "
        "document.querySelector('.evidence td')?.textContent]"
    )
    expected_state = browser.evaluate(state)
    assert expected_state[:2] == [lanes, True] and expected_state[3]

    browser.send_keys(plot, "++")
    assert get_window_length(browser) == pytest.approx(7.5, abs=0.1)
    assert browser.evaluate(state) == expected_state
    browser.touch(plot, *PINCH)
    assert get_window_length(browser) == pytest.approx(7.5 / 4, abs=0.1)
    assert browser.evaluate(state) == expected_state


def test_a_pinch_continues_on_a_lane_that_has_no_update_in_the_window(browser, page):
    browser.open(page, size=(390, 800))
    lanes = browser.evaluate(LANES)
    browser.touch(get_lane_plot(3), *PINCH)
    assert get_window_length(browser) == pytest.approx(7.5, abs=0.3)
    assert browser.evaluate(LANES) == lanes


def test_open_evidence_and_show_more_survive_the_zoom_buttons(browser, page):
    browser.open(page, size=LAPTOP)
    browser.click("[aria-label='Show more']")
    name = browser.evaluate(LANES)[2]  # detected in the first second
    browser.send_keys(get_lane_plot(3), ENTER)
    for button in (ZOOM_IN, SHOW_ALL):
        browser.click(button)
        assert len(browser.evaluate(LANES)) == 32
        assert browser.evaluate("document.querySelector('.evidence td + td').textContent") == name


@pytest.mark.parametrize("size", [LAPTOP, (390, 800)])
def test_a_search_result_is_in_view_and_is_the_centre_of_a_zoom(browser, page, size):
    browser.open(page, size=size)
    browser.send_keys("[type=search]", str(GHOSTS[70]))
    assert browser.evaluate(LANES) == [str(GHOSTS[70])]
    assert is_in_viewport(browser, ".lanes .lane") and is_in_viewport(browser, "[type=search]")
    browser.click(ZOOM_IN)
    browser.click(ZOOM_IN)
    assert browser.evaluate(WINDOW) == pytest.approx([7 - 3.75, 7 + 3.75], abs=0.05)
    browser.click(SHOW_ALL)
    browser.send_keys(get_lane_plot(1), "+++")
    assert browser.evaluate(WINDOW) == pytest.approx([7 - 1.88, 7 + 1.88], abs=0.05)


def test_a_search_moves_a_zoomed_window_to_the_decision(browser, page):
    browser.open(page, size=LAPTOP)
    browser.send_keys(".overview .u-over", "+++")
    browser.send_keys("[type=search]", "5")
    assert browser.evaluate(LANES)[0] == "5"
    confirmation_time = float(
        browser.evaluate("document.querySelector('.lane').innerText.match(/on at (\\S+)/)[1]")
    )
    assert sum(browser.evaluate(WINDOW)) / 2 == pytest.approx(confirmation_time, abs=0.01)
    assert 20 < confirmation_time < 21
