"""The page that every report shares: a heading, then sections of figures, plots and tables."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from numpy.typing import NDArray

from bayes_belief.replay.scoring import Row

_ASSET_DIRECTORY = Path(__file__).parent
# In load order.
_SCRIPTS = """
    uplot.min common view plot input time_axis updates evidence lane overview lane_list lanes
    layers slider heat hit_test plane poses
    closure_search closure_columns closures
    page
"""

Plot = dict[str, Any]  # JSON values and numpy arrays; "type" names the script's function that draws it


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[int] = ()  # the indices of the highlighted rows
    answers: Sequence[str] = ()  # the headers of the columns that follow the first on a narrow screen


@dataclass
class Section:
    """One card of the page. All of its text is plain text."""

    title: str
    kind: str = ""
    headline: str = ""
    rows: Sequence[Row] = ()
    plots: list[Plot] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # sentences, shown as failures
    facts: list[str] = field(default_factory=list)  # sentences above the figures
    tables: list[Table] = field(default_factory=list)  # above the plots
    notes: list[str] = field(default_factory=list)  # sentences below the plots
    definitions: dict[str, str] = field(default_factory=dict)  # of the words that the section uses
    code: str = ""  # the text of a file, shown collapsed


def render_page(
    title: str, sections: Sequence[Section], *, subtitle: str = "", notes: Sequence[str] = (),
    warnings: Sequence[str] = (), failure: str = "", window: tuple[float, float] = (0.0, 1.0),
) -> str:  # fmt: skip
    """Return a self-contained HTML page. `window` is the range of its time axes, in seconds."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSET_DIRECTORY), autoescape=True, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "default": _serialize_array,
        "allow_nan": False,
    }
    return environment.get_template("page.html.j2").render(
        title=title,
        subtitle=subtitle,
        notes=notes,
        warnings=warnings,
        failure=failure,
        sections=sections,
        data={"window": window, "sections": [section.plots for section in sections]},
        scripts=[(_ASSET_DIRECTORY / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS.split()],
    )


def _serialize_array(array: NDArray[Any]) -> dict[str, str]:
    """Return `array`, flattened and compressed, in the format that `readData` in common.js reads."""
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"packed": array.dtype.name, "data": base64.b64encode(zlib.compress(data, 1)).decode()}
