"""Plots of y against x, which serve as maps, scatter plots and curves."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_belief.replay.report.shell import Plot

Style = Literal["line", "dashes", "segments", "points", "rings", "crosses", "squares"]
Colour = Literal["belief", "raw", "truth", "bad", "violet", "miss", "muted", "ink"]  # as page.css names them


class Layer(NamedTuple):
    """One entry of a plot's legend."""

    label: str
    style: Style  # "segments" joins the points in pairs
    colour: Colour
    xy: ArrayLike  # rows of x and y; a NaN breaks a line
    names: Sequence[str] = ()  # one per point or segment, shown on hover
    times: ArrayLike | None = None  # one per point; points outside the page's time window are hidden
    labelled: bool = False  # whether the names are written on the plot
    probabilities: bool = False  # whether the names are hypotheses, to be shown with their probability


def make_plane_plot(
    title: str, axes: tuple[str, str], layers: Sequence[Layer], *, square: bool = False, small: bool = False
) -> Plot:
    """Return a plot of `layers`. `square` gives both axes one scale; `small` plots are shown side by side."""
    serialized_layers = [_serialize_layer(layer) for layer in layers]
    shape = {"square": square, "small": small}
    return {
        "type": "plane",
        "title": title,
        "axes": axes,
        "layers": [layer for layer in serialized_layers if len(layer["x"])],
    } | shape


def _serialize_layer(layer: Layer) -> dict[str, Any]:
    x, y = np.asarray(layer.xy, np.float64).reshape(-1, 2).T
    times = None if layer.times is None else np.asarray(layer.times, np.float32)
    fields = layer._asdict() | {"x": x, "y": y, "times": times, "names": list(layer.names)}
    del fields["xy"]
    return fields
