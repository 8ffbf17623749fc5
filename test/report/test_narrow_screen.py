"""A report at a phone's width."""

from bayes_belief.replay.report import write_report
from support.browser import ENTER
from support.gates import write_gated_run
from support.pages import find_clipped_cells

PHONE = 390, 800


def list_labels_in_reading_order(browser, row_selector):
    return browser.evaluate(
        f"[...document.querySelector({row_selector!r}).cells].filter((cell) => cell.textContent)"
        ".map((cell) => [cell.dataset.label, cell.getBoundingClientRect()])"
        ".sort(([, a], [, b]) => a.top - b.top || a.left - b.left).map(([label]) => label)"
    )


def test_every_cell_is_on_the_screen_and_the_answers_come_first(browser, tmp_path):
    write_report(*write_gated_run(tmp_path), tmp_path / "r.html")
    browser.open(tmp_path / "r.html", size=PHONE)
    browser.send_keys(".lanes .u-over", ENTER)
    browser.click(".closures tbody button")
    assert browser.evaluate("document.documentElement.scrollWidth") == PHONE[0]
    assert find_clipped_cells(browser) == []
    expected_labels = {
        "section:first-child > .table tr + tr": ["Source", "Forwarded", "Withheld", "Why"],
        ".lanes .evidence .marked": ["time", "outcome", "posterior"],
        ".closures tbody tr": ["closure", "state", "probability"],
        "section:last-child tr + tr": ["Source", "State"],
    }
    for selector, labels in expected_labels.items():
        assert list_labels_in_reading_order(browser, selector)[: len(labels)] == labels


def test_a_wide_screen_keeps_the_columns(browser, scored):
    browser.open(scored)
    labels = list_labels_in_reading_order(browser, "section:last-child tr + tr")
    assert (labels[:2], labels[-1]) == (["Source", "Topic"], "State")
