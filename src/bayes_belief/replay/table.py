"""The CSV of every update."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TextIO

from bayes_belief.files import csv_kind
from bayes_belief.types import Update

HEADER = "time,belief,hypothesis,probability,confirmed\n"
TABLE = csv_kind(HEADER)


def write_rows(file: TextIO, updates: Iterable[Update]) -> None:
    """Write one row for each update."""
    time, stamp, rows = None, "", []
    for update in updates:
        if update[0] != time:
            time = update[0]
            stamp = f"{time:.6f},"
        rows.append(f"{stamp}{_names(update[1], update[2])}{update[3]:.12g}{_ENDS[update[4]]}")
    file.write("".join(rows))


_ENDS = ",0\n", ",1\n"


@lru_cache(maxsize=16384)
def _names(belief: str, hypothesis: str) -> str:
    return f"{_cell(belief)},{_cell(hypothesis)},"


def _cell(text: str) -> str:
    """Quote as CSV does, and keep a spreadsheet from running an id as a formula."""
    if re.match(r"\s*[-=+@]", text) and not re.fullmatch(r"-[\d.]+", text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\r\n]', text) else text
