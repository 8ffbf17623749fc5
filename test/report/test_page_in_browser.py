"""The page in a real browser, by mouse, keyboard and touch."""

import re
from pathlib import Path

import pytest

from bayes_belief.kinds import registry
from bayes_belief.replay.report import write_report
from support.bags import header
from support.browser import CLICK, DOWN, ENTER, HOME, LEFT, RIGHT, SHIFT, UP
from support.pages import (
    DOUBLE_CLICK,
    LANES,
    TIP,
    WINDOW,
    count_painted_pixels,
    make_cells_script,
    read_page_text,
    write_messages_report,
    write_search_report,
)
from support.runs import BELIEFS, CAMERA, SOURCES, START, command, frames, write_late_find

TAG_7 = ".lanes .lane:nth-child(2)"
PLOT = f"{TAG_7} .u-over"
ZOOMED = "TIME.isZoomed"


def compute_contrast(browser, *names):
    """The ratio that WCAG 2 defines."""

    def compute_luminance(name):
        channels = [
            byte / 255 for byte in bytes.fromhex(browser.evaluate(f"getColour({name!r})").strip("# "))
        ]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    dark, light = sorted(map(compute_luminance, names))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(245, 246, 248)"), ("dark", "rgb(16, 20, 27)")])
def test_the_page_draws_in_light_and_dark_with_enough_contrast(browser, scored, scheme, paper):
    browser.open(scored, scheme)
    assert browser.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    assert browser.evaluate(LANES) == ["9", "7", "381"]  # the one that was missed comes first
    assert all(
        count_painted_pixels(browser, f"{TAG_7} canvas", ink) > 400 for ink in ("belief", "raw", "truth")
    )
    assert all(
        count_painted_pixels(browser, "section:has(.closures) canvas", ink)
        for ink in ("belief", "raw", "miss")
    )
    for ink in ("ink", "muted", "belief", "raw", "truth", "bad", "violet"):
        assert min(compute_contrast(browser, ink, ground) for ground in ("card", "page")) >= 4.5, ink
    assert min(compute_contrast(browser, "bad", "fail"), compute_contrast(browser, "ink", "warn")) >= 4.5
    assert compute_contrast(browser, "miss", "card") >= 3


def test_pointing_tells_and_a_click_shows_what_explain_does(browser, scored, capsys):
    browser.open(scored)
    browser.move_mouse(PLOT, (60, 0), *CLICK)
    assert re.match(
        r"7 at 6\.\d00 s: 0\.99\d+\ncamera: hit\nprior .*\nconfirmed, really there$",
        browser.evaluate(TIP),
        re.S,
    )
    rows = browser.wait_until(
        f"document.querySelector('.evidence td') && {make_cells_script('.evidence tr')}"
    )[1:]
    printed = command(
        capsys, "explain", scored.parent / "bag", "--config", scored.parent / "rover.yaml", "7"
    )[1]
    assert len(rows) == 7
    for time_, _, *rest in rows:
        assert " ".join([time_, *rest]).strip() in " ".join(printed.split())


def test_a_drag_zooms_even_if_it_leaves_its_lane(browser, scored):
    browser.open(scored)
    browser.move_mouse(PLOT, (0, 0), "down", (20, 150), (150, 200), "up")
    assert browser.evaluate(WINDOW) == pytest.approx([6.03, 8.02], abs=0.05)
    browser.evaluate(f"document.querySelector({PLOT!r}).{DOUBLE_CLICK}")
    assert not browser.evaluate(ZOOMED)


def test_the_keyboard_reads_values_and_zooms(browser, scored):
    browser.open(scored)
    browser.send_keys(PLOT, UP)
    confirmed = browser.evaluate(TIP)
    assert "camera: hit, confirmed" in confirmed
    browser.send_keys(PLOT, RIGHT)
    assert float(browser.evaluate(TIP).split()[2]) == pytest.approx(float(confirmed.split()[2]) + 0.1)
    browser.send_keys(PLOT, LEFT + "++" + ENTER)
    low, high = browser.evaluate(WINDOW)
    assert high - low == pytest.approx(3, abs=0.05)
    assert browser.evaluate(make_cells_script(".evidence .marked"))[0][-1] == "confirmed"
    browser.send_keys(PLOT, SHIFT + RIGHT)
    assert browser.evaluate(WINDOW)[0] > low
    browser.send_keys(PLOT, "0" + DOWN)
    assert "released" in browser.evaluate(TIP)
    assert not browser.evaluate(ZOOMED)


def test_touch_reads_values_and_zooms(browser, scored):
    browser.open(scored)
    browser.resize(400, 2400)
    assert browser.evaluate("document.documentElement.scrollWidth") == 400
    browser.touch(PLOT, [(10, 0), *CLICK])
    assert browser.evaluate(TIP).startswith("7 at 6.")
    browser.wait_until("document.querySelector('.evidence td') !== null")
    browser.touch(
        PLOT, [(-20, 0), "down", (-40, 0), (-80, 0), "up"], [(20, 0), "down", (40, 0), (80, 0), "up"]
    )
    low, high = browser.evaluate(WINDOW)
    assert high - low == pytest.approx(3, abs=0.3)
    browser.click("section:has(.lanes) [aria-label='Show all']")
    browser.touch(PLOT, [(0, 0), "down", (40, 0), (80, 0), "up"])
    assert browser.evaluate(WINDOW)[0] == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("first", [30, 46])  # confirmed when time goes back, or nearly so
def test_after_time_goes_back_the_old_curve_ends(browser, tmp_path, first):
    once = frames(lambda frame_index: [7] * (frame_index >= first), 51)
    browser.open(write_messages_report(tmp_path, once + [(*m[:2], m[2] + 5.1, m[3]) for m in once]))
    assert count_painted_pixels(browser, ".lanes canvas", "belief", (0.44, 0, 0.1, 0.4))
    assert not count_painted_pixels(browser, ".lanes canvas", "belief", (0.55, 0, 0.2, 0.5))
    browser.move_mouse(".lanes .u-over", (100, 0))
    assert browser.evaluate(TIP) == "7: no evidence"


def write_report_with_ids(directory, ids):
    seen = [("/detections", "sensor_msgs/msg/JointState", START, {"header": header(START), "name": ids})]
    sources = {"<u>eye": CAMERA | {"belief": "<i>tag", "fields": {"id": "name[]"}}}
    return write_messages_report(directory, seen, beliefs={"<i>tag": {"kind": "marker"}}, sources=sources)


def test_ids_stay_text(browser, tmp_path):
    ids = ["</script><h1>x", "<b>bold</b>", "<!--", "{{ 1 }}", "a&amp;b", "__proto__"]
    browser.open(write_report_with_ids(tmp_path, ids))
    browser.send_keys(".lanes .u-over", ENTER)
    assert browser.evaluate(LANES) == ids
    assert browser.evaluate("document.querySelectorAll('h1, h2 i, u, b b').length") == 1


@pytest.mark.parametrize("width", [1200, 400])
def test_long_ids_are_written_whole(browser, tmp_path, width):
    ids = [f"tagStandard41h12:{n}" for n in range(100, 105)]
    browser.open(write_report_with_ids(tmp_path, ids))
    browser.evaluate(
        "(window.written = [], window.fill = CanvasRenderingContext2D.prototype.fillText, "
        "CanvasRenderingContext2D.prototype.fillText = function (text, x, y) { "
        "if (x >= this.measureText(text).width) written.push(text); fill.call(this, text, x, y); })"
    )
    browser.resize(width - 1, 1000)
    assert set(browser.evaluate("written")) >= set(ids)
    assert browser.evaluate("document.querySelector('.lanes b').offsetHeight") < 25


def test_a_grid_is_shown_at_any_look(browser, tmp_path):
    browser.open(write_search_report(tmp_path, [0, 0, 2], grid={"resolution": 1.0, "size": [3, 2]}))
    found = []
    for keys in (HOME, RIGHT, RIGHT, RIGHT):
        browser.send_keys("[type=range]", keys)
        browser.move_mouse(".u-over", (1, 0), (-180, 80))
        found.append(float(browser.evaluate(TIP).removeprefix("x0y0: ")))
    assert found == pytest.approx([1 / 6, 0.2 / 5.2, 0.04 / 5.04, 0.04 / 4.24], rel=0.005)


def test_named_places_are_on_the_map_at_any_look(browser, tmp_path):
    browser.open(
        write_search_report(tmp_path, [0, 0, 2], ids=[0, 1, 2], x=[-1.0, 0.0, 1.0], y=[-1.0, 0.0, 1.0])
    )
    for keys, probability in ((HOME, 1 / 2.2), (RIGHT, 1 / 2.04), (RIGHT, 1 / 1.24)):
        browser.send_keys("[type=range]", keys)
        browser.move_mouse(".wide:has([type=range]) .u-over", (1, 0), (0, 0))
        assert browser.evaluate(TIP).startswith(f"1: {probability:.2f}\n")


def test_a_search_shows_from_its_first_look_with_other_apart(browser, tmp_path):
    write_report(*write_late_find(tmp_path), tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    assert browser.evaluate(WINDOW) == pytest.approx([-9.9, 2.0], abs=0.1)
    assert browser.evaluate(LANES) == ["best cell", "other", "9"]


def test_a_kind_from_another_package_gets_lanes_and_evidence(browser, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "kinds/outside")
    monkeypatch.setitem(registry.BUILT_IN, "flat_battery", "flat_battery:BatteryKind")
    volts = [{"header": header(timestamp), "point": {"x": 9.0}} for timestamp in (1.0, 1.1, 1.2)]
    messages = [("/volts", "geometry_msgs/msg/PointStamped", 1 + i / 10, m) for i, m in enumerate(volts)]
    beliefs = {"battery": {"kind": "flat_battery", "cutoff": 11.0}}
    sources = {"meter": {"belief": "battery", "topic": "volts", "fields": {"volts": "point.x"}}}
    page = write_messages_report(tmp_path, messages, beliefs=beliefs, sources=sources)
    assert "battery flat battery 1 of 1 confirmed at the end" in read_page_text(page)
    browser.open(page)
    browser.send_keys(".lanes .u-over", ENTER)
    assert [row[8] for row in browser.evaluate(make_cells_script(".evidence tr"))[1:]] == [
        "0.2800",
        "0.7418",
        "0.9550",
    ]


def test_a_run_with_nothing_in_it_says_so(browser, tmp_path):
    browser.open(
        write_messages_report(
            tmp_path, frames(lambda _: [], 1), beliefs=BELIEFS | {"tag": {"kind": "marker"}}, sources=SOURCES
        )
    )
    text = browser.evaluate("document.body.innerText")
    assert "Nothing was seen." in text and "No closure was proposed." in text
