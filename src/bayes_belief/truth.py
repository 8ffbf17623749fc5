"""Truth files: when each hypothesis was true, or which pairs of keyframes are loops."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bayes_belief.errors import InputError
from bayes_belief.files import read_text
from bayes_belief.keyframes import format_pair, parse_keyframe
from bayes_belief.settings.declare import Unquoted, to_name
from bayes_belief.types import KeyframeId, KeyframePair

MAX_BYTES = 16_000_000
INTERVALS, PAIRS = ("hypothesis", "start", "end"), ("query", "match", "loop")
_TITLE_LENGTH = 20_000  # characters within which the header must stand
_SHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_VERDICTS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' \xa0\u202f])\d{3}(\1\d{3})*(?:(?!\1)[.,](\d*))?")

Rows = list[tuple[int, list[str]]]  # each line's number, and its three cells


@dataclass(frozen=True)
class IntervalTruth:
    """Each hypothesis is true from each start up to its end, and false at all other times."""

    path: Path
    intervals: dict[str, list[tuple[float, float]]]  # in order, and apart

    def holds(self, hypothesis: str, times: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Tell for each stamp whether the hypothesis was true."""
        edges = np.ravel(self.intervals.get(hypothesis, []))
        return np.asarray(np.searchsorted(edges, times, "right") % 2 == 1)


@dataclass(frozen=True)
class PairTruth:
    """Whether each labelled pair is a loop."""

    path: Path
    loops: dict[KeyframePair, bool]  # each pair once, in the order first written

    def label(self, query: KeyframeId, match: KeyframeId) -> bool | None:
        """Return the label of a pair in either order; None if it has none."""
        return self.loops.get((query, match), self.loops.get((match, query)))


Truth = IntervalTruth | PairTruth


def read_truth(path: Path) -> Truth:
    """Read `hypothesis,start,end` or `query,match,loop`, as people and spreadsheets save them."""
    text = read_text(path, MAX_BYTES)
    try:
        columns, separator, rows = _table(text)
        if not rows:
            raise InputError("there are no rows below the header")
        if columns == PAIRS:
            return _pairs(path, rows, separator)
        return IntervalTruth(path, _intervals(rows, separator))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _table(text: str) -> tuple[tuple[str, ...], str, Rows]:
    """Find the header, and with it the separator; return the rows below it."""
    for separator in ",;\t| ":
        for top, cells in _lines(text[:_TITLE_LENGTH], separator):
            titles = [re.split(r"[\s(\[]", cell.lower().lstrip("# "))[0] for cell in cells]
            for columns in (INTERVALS, PAIRS):
                if set(columns) <= set(titles):
                    below = (line for line in _lines(text, separator) if line[0] > top)
                    return columns, separator, list(_rows(below, columns, titles))
    raise InputError(f"found no header; the first row must be {','.join(INTERVALS)} or {','.join(PAIRS)}")


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from error


def _rows(
    lines: Iterator[tuple[int, list[str]]], columns: tuple[str, ...], titles: list[str]
) -> Iterator[tuple[int, list[str]]]:
    for column in columns:
        if titles.count(column) > 1:
            raise InputError(f"two columns are named {column}; remove one")
    places = [titles.index(column) for column in columns]
    width = max(i for i, title in enumerate(titles) if title) + 1
    for number, cells in lines:
        row = [cells[i] if i < len(cells) else "" for i in places]
        if errors := list(filter(_SHEET_ERROR.fullmatch, row)):
            raise InputError(f"line {number} holds the spreadsheet error {errors[0]:.20}; mend its formula")
        if (
            cells[0].startswith(("#", "```"))
            or not any(row)
            or tuple(cell.lower() for cell in row) == columns
        ):
            continue
        if any(cell.isdigit() for cell in cells[width:]):
            raise InputError(f"line {number} has more cells than the header; use a decimal point")
        if any("\n" in cell and re.search(r"\d[,;\t]\d", cell) for cell in cells):
            raise InputError(f"line {number} ends a quote that holds whole rows; close it on its own line")
        yield number, row


def _intervals(rows: Rows, separator: str) -> dict[str, list[tuple[float, float]]]:
    stamps = [cell for _, row in rows for cell in row[1:]]
    has_commas = any(
        "," in cell and not re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?", cell) for cell in stamps
    )
    has_points = any(re.fullmatch(r"[-+]?[\d,]*\.\d*", cell) for cell in stamps)
    mark = "," if has_commas or (separator == ";" and not has_points) else "."
    found: dict[str, list[tuple[float, float]]] = {}
    for number, (name, start, end) in rows:
        try:
            spans = found.setdefault(_name(name, "hypothesis", separator), [])
            if start or end:
                spans.append((_number(start, "start", mark), _number(end, "end", mark)))
                if spans[-1][0] > spans[-1][1]:
                    raise InputError(f"end ({end:.40}) is before start ({start:.40}); are they swapped?")
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
    return {name: _merged(spans) for name, spans in found.items()}


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def _pairs(path: Path, rows: Rows, separator: str) -> PairTruth:
    truth = PairTruth(path, {})
    for number, (first, second, verdict) in rows:
        try:
            query, match = (
                _read_keyframe(first, "query", separator),
                _read_keyframe(second, "match", separator),
            )
            if not verdict:
                continue
            loop = _VERDICTS.get(re.sub(r"[.,]0*$", "", verdict.lower()))
            if loop is None:
                raise InputError(f"loop must be 1 or 0, not {verdict!r:.40}; leave it empty if unknown")
            known = truth.label(query, match)
            if known is None:
                truth.loops[query, match] = loop
            elif known != loop:
                raise InputError(f"{format_pair(query, match)} is labelled both 1 and 0; remove one")
        except InputError as error:
            raise InputError(f"line {number}: {error}") from error
    if not truth.loops:
        raise InputError("no row has a 1 or a 0 under loop")
    return truth


def _read_keyframe(cell: str, column: str, separator: str) -> KeyframeId:
    return parse_keyframe(_name(cell, column, separator))


def _name(cell: str, column: str, separator: str) -> str:
    """Read an id, which a spreadsheet may have dressed as a number: 7.0, 7,0, 1,204 or 1.2E+03."""
    if not cell:
        raise InputError(f"{column} is empty; fill it in on every row")
    if re.fullmatch(r"\d[.,]\d+[eE]\+\d\d", cell):
        return to_name(_number(cell, column, cell[1]))
    grouped = _GROUPED.fullmatch(cell)
    if grouped and not (grouped[3] or "").strip("0"):
        decimal = grouped[1] == ("," if separator == ";" else ".") and grouped.lastindex == 1
        if not decimal:
            cell = cell[: grouped.start(3) - 1 if grouped[3] is not None else None].replace(grouped[1], "")
    return to_name(Unquoted(re.sub(r"^(\d+),0+$", r"\1", cell)))


def _number(cell: str, column: str, mark: str) -> float:
    """Read a stamp, or a long id, in a file whose decimal mark is `mark`."""
    text = cell.removesuffix("s").strip()
    if grouped := _GROUPED.fullmatch(text):
        lone = grouped.lastindex == 1 and grouped[1] in ".,"
        if lone and grouped[1] != mark:
            raise InputError(
                f"{column} '{cell}' could be thousands or a fraction; save numbers with no grouping"
            )
        text = text if lone else text.replace(grouped[1], "")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if math.isnan(seconds):
        raise InputError(
            f"{column} must be a stamp in seconds, such as 1700000012.5 or inf, not {cell!r:.40}"
        )
    short = re.fullmatch(r"\d[.,](\d+)[eE]\+?0*(\d{1,3})", text)
    if short and 9 <= int(short[2]) > len(short[1]):
        raise InputError(f"{column} '{cell:.40}' has lost its last digits; format the column as a number")
    return seconds
