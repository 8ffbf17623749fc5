"""Writing small reports, and reading their data back."""

import base64
import html
import json
import re
import zlib

import numpy as np

from bayes_belief.replay.report import write_report
from support.bags import write_bag
from support.runs import PAIR, START, pair, write_config, write_run

TIP = "document.getElementById('tip').textContent"
LANES = "[...document.querySelectorAll('.lanes b')].map((b) => b.textContent)"
WINDOW = "TIME.ranges[0]"
SLIDER_TEXT = "document.querySelector('[type=range]').ariaValueText"
# Two real clicks are not a double click if a loaded machine delays the second.
DOUBLE_CLICK = "dispatchEvent(new MouseEvent('dblclick'))"
SEARCH_SOURCE = {
    "belief": "keys",
    "topic": "looks",
    "type": PAIR,
    "fields": {"cell": "data[0]", "found": "data[1]"},
}


def write_messages_report(directory, messages, truth=None, **config):
    bag = write_bag(directory / "bag", messages)
    write_report(bag, write_config(directory / "c.yaml", **config), directory / "r.html", truth=truth)
    return directory / "r.html"


def write_truths(directory):
    """Write the truth files for `write_run`. Tag 9 was present but undetected; 381 is a false detection."""
    truths = [directory / "tags.csv", directory / "loops.csv"]
    truths[0].write_text(
        f"hypothesis,start,end\n7,{START + 3},{START + 8}\n9,{START + 1},{START + 2}\n381,,\n"
    )
    truths[1].write_text("query,match,loop\n20,500,1\n600,90,0\n700,300,0\n")
    return truths


def write_scored_report(directory):
    write_report(*write_run(directory), directory / "r.html", truth=write_truths(directory), title="A run")
    return directory / "r.html"


def write_search_report(directory, cells, **belief_settings):
    """One failed look each second, at each of `cells`."""
    looks = [pair("/looks", timestamp, cell, 0) for timestamp, cell in enumerate(cells)]
    return write_messages_report(
        directory,
        looks,
        beliefs={"keys": {"kind": "search"} | belief_settings},
        sources={"eye": SEARCH_SOURCE},
    )


def read_plots(page, plot_type):
    """Return a page's plots of one type, with their arrays unpacked."""

    def decode_array(value):
        if "packed" not in value:
            return value
        return np.frombuffer(zlib.decompress(base64.b64decode(value["data"])), value["packed"])

    data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1], object_hook=decode_array)
    return [plot for section in data["sections"] for plot in section if plot["type"] == plot_type]


def read_page_text(page):
    """Return the visible text of `page` before any script has run."""
    body = re.search(r"(?s)<body>(.*?)<footer", page.read_text())[1]
    return " ".join(html.unescape(re.sub(r"<.*?>", " ", body)).split())


def make_cells_script(selector):
    return (
        f"[...document.querySelectorAll({selector!r})].map((row) => [...row.cells].map((c) => c.textContent))"
    )


def count_painted_pixels(browser, selector, ink, box=(0, 0, 1, 1)):
    """Count a canvas's pixels in one of the page's colours, within fractions of its width and height."""
    return browser.evaluate(
        "((canvas, ink) => new Uint32Array(canvas.getContext('2d').getImageData("
        f"...{list(box)}.map((ratio, i) => ratio * (i % 2 ? canvas.height : canvas.width))).data.buffer)"
        ".filter((pixel) => pixel === parseInt('ff' + ink.match(/\\w\\w/g).reverse().join(''), 16)).length)"
        f"(document.querySelector({selector!r}), getColour({ink!r}))"
    )


def is_in_viewport(browser, selector):
    box = browser.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect()")
    return 0 <= box["top"] < box["bottom"] <= browser.evaluate("innerHeight")


def find_clipped_cells(browser):
    """Return the text of each table cell that extends past the right edge of its table's scroll area."""
    return browser.evaluate(
        "[...document.querySelectorAll('td')].filter((cell) => cell.getBoundingClientRect().right > "
        "cell.closest('.table').getBoundingClientRect().right + 1).map((cell) => cell.textContent)"
    )
