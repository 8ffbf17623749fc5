"""The locations of a belief's hypotheses, as layers of a map."""

from collections.abc import Sequence

from bayes_belief.replay.report.plane import Colour, Layer, Style
from bayes_belief.types import Location

_MAX_LABELLED_TRACKS = 3  # secondary tracks; with more, their names appear only on hover
#: The legend, style and colour of each landmark status, in the order of drawing.
_STATUS_APPEARANCES: dict[str, tuple[str, Style, Colour]] = {
    "present": ("present", "points", "truth"),
    "unobserved": ("not yet observed", "rings", "muted"),
    "unmapped": ("not on the map", "squares", "belief"),
    "moved from": ("moved from", "crosses", "raw"),
    "moved to": ("moved to", "points", "raw"),
    "missing": ("missing", "crosses", "bad"),
}


def should_draw(location: Location) -> bool:
    """Return False for a secondary track whose probability is below 0.5."""
    return not location.label or location.probability is None or location.probability >= 0.5


def make_location_layers(locations: Sequence[Location], axes: tuple[int, int]) -> list[Layer]:
    """Return a layer per label. A location without a probability shows that of its hypothesis."""
    drawing_order = ["", *_STATUS_APPEARANCES]
    other_labels = sorted({location.label for location in locations}.difference(drawing_order))
    has_mapped_locations = any(location.probability is None for location in locations)
    layers = [_make_displacement_layer(locations, axes)]
    for label in [*other_labels, *drawing_order]:
        group = [location for location in locations if location.label == label]
        is_mapped = all(location.probability is None for location in group)
        is_cluttered = has_mapped_locations or (bool(label) and len(group) > _MAX_LABELLED_TRACKS)
        layers.append(
            Layer(
                *_get_appearance(label, is_mapped),
                xy=[[location.position[axis] for axis in axes] for location in group],
                names=list(map(_format_name, group)),
                labelled=is_mapped or label in _STATUS_APPEARANCES or not is_cluttered,
                probabilities=is_mapped,
            )
        )
    return layers


def _get_appearance(label: str, is_mapped: bool) -> tuple[str, Style, Colour]:
    if label in _STATUS_APPEARANCES:
        return _STATUS_APPEARANCES[label]
    legend = (label or "position") if is_mapped else f"{label} track".strip()
    return legend, "rings", "bad" if label == "secondary" else "truth" if label else "ink"


def _format_name(location: Location) -> str:
    is_uncertain = location.probability is not None and location.probability < 0.95
    return f"{location.hypothesis} ({location.probability:.2f})" if is_uncertain else location.hypothesis


def _make_displacement_layer(locations: Sequence[Location], axes: tuple[int, int]) -> Layer:
    """Return a segment from the map position of each moved landmark to its measured position."""
    starts = {location.hypothesis: location for location in locations if location.label == "moved from"}
    ends = [
        location for location in locations if location.label == "moved to" and location.hypothesis in starts
    ]
    xy = [[point.position[axis] for axis in axes] for end in ends for point in (starts[end.hypothesis], end)]
    return Layer("displacement", "segments", "raw", xy, [end.hypothesis for end in ends])
