"""The loop closures of a report, in a real browser."""

import math
from itertools import pairwise
from pathlib import Path

import pytest

from bayes_belief.geometry.poses import make_planar_pose
from support.bags import header
from support.browser import BACKSPACE, CLICK, ENTER, LEFT
from support.graphs import Edge, format_g2o
from support.pages import (
    TIP,
    is_in_viewport,
    make_cells_script,
    write_messages_report,
)
from support.runs import BELIEFS, PLACE, START, command, pair

NAMES = f"{make_cells_script('.closures > tbody > tr')}.filter((row) => row.length > 1).map((row) => row[0])"
TOWN = Path(__file__).parents[2] / "examples/pose_graph/town.g2o"


def write_candidates_report(directory, names):
    """Write the report of one candidate for each of `names`, which are pairs of keyframe ids."""
    message_type, fields = (
        "geometry_msgs/msg/TransformStamped",
        {"query": "header.frame_id", "match": "child_frame_id"},
    )
    messages = [
        (
            "/candidates",
            message_type,
            START + index,
            {"header": header(START + index, query), "child_frame_id": match},
        )
        for index, (query, match) in enumerate(names)
    ]
    sources = {"place": PLACE | {"fields": fields}}
    return write_messages_report(directory, messages, beliefs={"loop": BELIEFS["loop"]}, sources=sources)


def search_closures(browser, text):
    browser.evaluate("document.querySelector('input[type=search]').value = ''")
    browser.send_keys("input[type=search]", text)
    return browser.evaluate(NAMES)


@pytest.fixture
def prune_page(tmp_path, capsys):
    command(capsys, "prune", TOWN, "--output", tmp_path / "clean.g2o", "--report", tmp_path / "prune.html")
    return tmp_path / "prune.html"


def test_closures_can_be_searched_filtered_and_opened(browser, scored):
    browser.open(scored)
    assert browser.evaluate(NAMES) == ["500:20", "600:90", "700:300"]
    browser.send_keys("section:has(.closures) select", "Retracted")
    assert browser.evaluate(NAMES) == ["700:300"]
    assert [row[3] for row in browser.evaluate(make_cells_script(".closures .evidence tr"))[1:]] == [
        "hit",
        "passed",
        "failed",
    ]
    row = dict(zip(*browser.evaluate(make_cells_script(".closures > * > tr"))[:2], strict=True))
    assert (row["proposed, s"], row["decided, s"], row["truth"]) == ("6.00", "8.00", "no loop")
    browser.send_keys("section:has(.closures) .u-over", LEFT * 3 + ENTER)
    assert browser.evaluate(TIP).startswith("500:20\nconfirmed")
    assert browser.evaluate(NAMES) == ["500:20"]
    browser.send_keys("section:has(.closures) input", BACKSPACE * 6 + "90:600")
    assert browser.evaluate(NAMES) == ["600:90"]


def test_a_closure_shows_its_score_and_the_terms_of_its_log_odds(browser, tmp_path):
    fields = {"query": "data[0]", "match": "data[1]", "score": "data[2]"}
    messages = [
        pair("/candidates", frame_index, 500 + frame_index, 20 + frame_index, 40 + frame_index)
        for frame_index in range(8)
    ]
    sources = {"place": PLACE | {"fields": fields, "min_score": 10}}
    browser.open(
        write_messages_report(tmp_path, messages, beliefs={"loop": BELIEFS["loop"]}, sources=sources)
    )
    titles, _, second, *_ = browser.evaluate(make_cells_script(".closures tr"))
    row = dict(zip(titles, second, strict=True))
    assert (row["closure"], row["raw score"]) == ("501:21", "41")
    log_odds = sum(float(row[term]) for term in ("prior", "score", "run"))
    assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(float(row["probability"]), abs=0.005)


def test_a_search_matches_whole_ids_with_any_separator(browser, tmp_path):
    pairs = [("2400", "1761"), ("400", "1"), ("301", "1"), ("400", "11"), ("301", "0")]
    browser.open(write_candidates_report(tmp_path, pairs))
    for text in ("301 1", "1:301", "301,1", "301-1", "301/1", "(0301, 01)", "301 -> 1"):
        assert search_closures(browser, text) == ["301:1"], text
    for text, expected in {
        "400:1": ["400:1"],
        "400:": ["400:1", "400:11"],
        "1": ["400:1", "301:1"],
        "0 301": ["301:0"],
        "400:17": [],
        "40": [],
    }.items():
        assert search_closures(browser, text) == expected, text


def test_a_search_understands_robots_and_labels(browser, tmp_path):
    pairs = [("2/57", "0/20"), ("1/57", "1/20"), ("12:30:05", "09:10:00"), ("<b>Hall", "kitchen door")]
    browser.open(write_candidates_report(tmp_path, pairs))
    for text, expected in {
        "2/57": ["2/57:0/20"],
        "0/20 2/57": ["2/57:0/20"],
        "57 20": ["2/57:0/20", "1/57:1/20"],
        "12:30:05": ["12:30:05:09:10:00"],
        "12": [],
        "Kitchen door, <b>hall": ["<b>Hall:kitchen door"],
    }.items():
        assert search_closures(browser, text) == expected, text
    assert browser.evaluate("document.querySelectorAll('.closures b').length") == 0


def test_the_dropped_closures_can_be_listed_and_their_shown_terms_add_up(browser, prune_page):
    browser.open(prune_page)
    browser.click("button[title='Show more']")
    browser.click("button[title='Show more']")
    titles, *cells = browser.evaluate(make_cells_script(".closures tr"))
    rows = [dict(zip(titles, row_cells, strict=True)) for row_cells in cells]
    assert len(rows) == 81
    terms = titles[titles.index("log-odds") + 1 : titles.index("proposed, keyframe")]
    for row in rows:
        log_odds = sum(float(row[term] or 0) for term in terms)
        assert log_odds == pytest.approx(float(row["log-odds"]), abs=0.03)
        assert 1 / (1 + math.exp(-log_odds)) == pytest.approx(float(row["probability"]), rel=0.03)
    dropped_names = [row["closure"] for row in rows if row["state"] == "dropped"]
    browser.send_keys("select", "Dropped")
    browser.click("button[title='Show more']")
    assert (browser.evaluate(NAMES), len(dropped_names)) == (dropped_names, 30)


def test_a_click_on_the_middle_of_a_closure_opens_it(browser, tmp_path, capsys):
    corners = [(0, 0), (0, 10), (10, 10), (10, 0)]  # the false closure 0:2 is a diagonal of this square
    edges = [
        Edge(index, index + 1, make_planar_pose(end[0] - start[0], end[1] - start[1], 0))
        for index, (start, end) in enumerate(pairwise(corners))
    ]
    edges += [Edge(0, 2, make_planar_pose(0, 0, 0), False), Edge(0, 3, make_planar_pose(10, 0, 0), True)]
    (graph := tmp_path / "square.g2o").write_text(format_g2o(edges))
    command(capsys, "prune", graph, "--output", tmp_path / "clean.g2o", "--report", tmp_path / "prune.html")
    browser.open(tmp_path / "prune.html")
    browser.move_mouse("[aria-label='Odometry alone']", (0, 0), *CLICK)
    browser.wait_until("!!document.querySelector('.closures .evidence')")
    assert browser.evaluate(NAMES) == ["0:2"]
    assert browser.evaluate(TIP).startswith("0:2\ndropped\nprobability: ")


def test_the_verdict_is_in_view_on_a_phone(browser, prune_page):
    browser.open(prune_page, size=(390, 800))
    titles = browser.evaluate(make_cells_script(".closures thead tr"))[0]
    assert titles[:3] == ["closure", "state", "probability"]
    probability_cell = "document.querySelector('.closures tbody td:nth-child(3)')"
    assert browser.evaluate(f"{probability_cell}.getBoundingClientRect().right") <= 390


def test_a_search_result_is_in_view_and_is_the_centre_of_the_plot_s_zoom(browser, scored):
    browser.open(scored, size=(1280, 800))
    section = "section:has(.closures)"
    browser.evaluate(f"document.querySelector('{section} [type=search]').scrollIntoView({{ block: 'end' }})")
    browser.send_keys(f"{section} [type=search]", "600 90")
    assert is_in_viewport(browser, ".closures tbody tr")
    for _ in range(3):
        browser.click(f"{section} [aria-label='Zoom in']")
    browser.move_mouse(f"{section} .u-over", (0, 0))
    assert browser.evaluate(TIP).startswith("600:90\n")


def test_a_graph_with_no_closures_has_a_page(browser, tmp_path, capsys):
    edges = [Edge(index, index + 1, make_planar_pose(1, 0, 0)) for index in range(3)]
    (graph := tmp_path / "line.g2o").write_text(format_g2o(edges))
    command(capsys, "prune", graph, "--output", tmp_path / "clean.g2o", "--report", tmp_path / "prune.html")
    browser.open(tmp_path / "prune.html")
    assert "No closure was proposed." in browser.evaluate("document.body.innerText")
