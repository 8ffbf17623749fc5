"""The plane plots of loop closures: on the trajectory, and as query against match."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bayes_belief.keyframes import get_sort_key, parse_keyframe
from bayes_belief.replay.report.closure_rows import ClosureRow
from bayes_belief.replay.report.plane import Colour, Layer, Style, make_plane_plot
from bayes_belief.replay.report.shell import Plot
from bayes_belief.types import DEFAULT_ROBOT, KeyframeId, Location

_MAX_PLOTTED_ID = 2**40  # larger ids, such as GTSAM's keys, leave a float no precision for zooming


class ClosureGroup(NamedTuple):
    """The closures of one legend entry, which is also one choice of the list's filter."""

    label: str
    colour: Colour
    rows: Sequence[ClosureRow]
    style: Style = "points"


def group_by_state(rows: Sequence[ClosureRow], colours: Mapping[str, Colour]) -> list[ClosureGroup]:
    return [
        ClosureGroup(state, colour, [row for row in rows if row.state == state])
        for state, colour in colours.items()
    ]


def make_trajectory_plot(title: str, keyframes: Sequence[Location], groups: Sequence[ClosureGroup]) -> Plot:
    """Plot `keyframes` as a path with a gap at each change of frame, and a segment for each closure.

    The first of `groups` is drawn under the path, and the others over it.
    """
    positions = {parse_keyframe(keyframe.hypothesis): keyframe.position[:2] for keyframe in keyframes}
    path: list[tuple[float, ...]] = []
    for index, keyframe in enumerate(keyframes):
        path += [(math.nan, math.nan)] * (index > 0 and keyframe.frame != keyframes[index - 1].frame)
        path.append(keyframe.position[:2])
    layers = []
    for group in groups:
        pairs = {
            row.name: row.pair
            for row in group.rows
            if row.pair and row.pair[0] in positions and row.pair[1] in positions
        }
        endpoints = [positions[keyframe_id] for pair in pairs.values() for keyframe_id in pair]
        layers.append(Layer(group.label, "segments", group.colour, endpoints, list(pairs)))
    layers.insert(1, Layer("keyframes", "line", "ink", path))
    return make_plane_plot(title, ("x in metres", "y in metres"), layers, square=True)


def make_scatter_plot(groups: Sequence[ClosureGroup]) -> Plot:
    """Plot the match of each closure against its query. A closure is drawn only in its last group."""
    keyframes = {keyframe for group in groups for row in group.rows for keyframe in row.pair or ()}
    if all(map(_is_plain_number, keyframes)):
        coordinates, suffix = {keyframe: keyframe.number for keyframe in keyframes}, ""
    else:
        ordered = sorted(keyframes, key=lambda keyframe: (keyframe.robot, get_sort_key(keyframe)))
        coordinates, suffix = {keyframe: rank for rank, keyframe in enumerate(ordered)}, ", by rank"
    last_labels = {row.name: group.label for group in groups for row in group.rows}
    layers = []
    for group in groups:
        pairs = {
            row.name: row.pair for row in group.rows if row.pair and last_labels[row.name] == group.label
        }
        points = [(coordinates[query], coordinates[match]) for query, match in pairs.values()]
        layers.append(Layer(group.label, group.style, group.colour, points, list(pairs)))
    axes = f"query keyframe{suffix}", f"match keyframe{suffix}"
    return make_plane_plot("Query against match", axes, layers) | {"integers": True}


def _is_plain_number(keyframe: KeyframeId) -> bool:
    return keyframe.robot == DEFAULT_ROBOT and not keyframe.label and abs(keyframe.number) < _MAX_PLOTTED_ID
