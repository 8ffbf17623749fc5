"""Selecting a mark of a plane plot, in a real browser."""

import pytest

from bayes_belief.replay.report.plane import Layer, make_plane_plot
from bayes_belief.replay.report.shell import Section, render_page
from support.pages import TIP


@pytest.fixture
def page(tmp_path):
    """Return a plot in whose centre a long segment crosses a path. A short segment is in one corner."""
    layers = [
        Layer("path", "line", "ink", [(0, -10), (0, 0), (0, 10)]),
        Layer("closures", "segments", "belief", [(10, 10), (10, 10), (-10, 0), (10, 0)], ["short", "long"]),
    ]
    path = tmp_path / "plane.html"
    path.write_text(render_page("Plane", [Section("Plot", plots=[make_plane_plot("", ("x", "y"), layers)])]))
    return path


def test_a_segment_is_selected_anywhere_along_its_line(browser, page):
    browser.open(page)
    for offset, expected in (((0, 0), "long"), ((-250, 5), "long"), ((130, -5), "long"), ((130, -40), "")):
        browser.move_mouse(".u-over", offset)
        assert browser.evaluate(TIP).split("\n")[0] == expected
    browser.click(".legend button:last-child")
    browser.move_mouse(".u-over", (130, 0))
    assert browser.evaluate(TIP) == ""
