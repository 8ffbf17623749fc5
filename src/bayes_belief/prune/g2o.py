"""Reading a g2o or TORO file: its odometry, its loop closures, and every line as it was written."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bayes_belief.errors import InputError
from bayes_belief.files import FileKind
from bayes_belief.prune.formats import (
    EDGE_LAYOUTS,
    EdgeLayout,
    EdgeLine,
    FileEdge,
    convert_edge_lines,
    parse_edge_line,
)
from bayes_belief.prune.topology import Components, classify_edges, list_neighbouring_ids, list_vertices

G2O = FileKind("a g2o graph", r"(?m)^\W*(VERTEX|EDGE)(_\w+|[23]\b)")
MAX_BYTES = 200_000_000
SHARED_IDS_ADVICE = (
    "two robots or sessions probably share their ids, as when gtsam's writeG2o removes the letters of "
    "symbols; give each its own range of ids"
)
_POSE_VERTEX_TAGS = {b"VERTEX_SE2", b"VERTEX_SE3", b"VERTEX_SE3:QUAT", b"VERTEX2", b"VERTEX3"}
_COMMA_PREFIXES = tuple(tag + separator for tag in EDGE_LAYOUTS for separator in (b",", b";"))


class GraphFile(NamedTuple):
    """The lines of a file, and its edges between poses. Each list of edges is sorted."""

    lines: list[bytes]
    keyframes: list[int]
    odometry: list[FileEdge]
    closures: list[FileEdge]
    landmark_edges: list[FileEdge]
    warnings: list[str]

    def remove_edges(self, edges: Iterable[FileEdge]) -> bytes:
        """Return the contents of the file without the lines of `edges`."""
        removed = {edge.line_number for edge in edges}
        return b"".join(line for number, line in enumerate(self.lines, 1) if number not in removed)


def read_g2o(path: Path) -> GraphFile:
    """Read a file, or raise InputError with the number of the first invalid line."""
    lines = _read_lines(path)
    lines_by_layout, unknown_edge_lines = _parse_lines(path, lines)
    edges = sorted(edge for item in lines_by_layout.items() for edge in convert_edge_lines(*item))
    if not edges:
        tags = ", ".join(tag.decode() for tag in EDGE_LAYOUTS)
        raise InputError(f"{path} has no edge between poses ({tags}); is it a g2o or TORO graph, in UTF-8?")
    odometry, closures, landmark_edges = classify_edges(edges)
    keyframes = list(list_vertices(odometry + closures))

    warnings = []
    has_matrix = {
        line.line_number for group in lines_by_layout.values() for line in group if line.information
    }
    singular = [
        edge for edge in odometry + closures if not edge.covariance and edge.line_number in has_matrix
    ]
    if singular:
        warnings.append(
            f"{format_lines(path, singular)}: the information matrix is singular or not positive definite, "
            "so the edge is judged with a default covariance"
        )
    if landmark_edges:
        warnings.append(
            f"{format_lines(path, landmark_edges)}: kept without being judged, since the edge is neither "
            "odometry nor a closure between keyframes that have odometry; it may observe a landmark"
        )
    if not closures:
        warnings += [
            f"{path}, line {number}: {tag} is not an edge that can be judged, so all such lines are kept"
            for tag, number in list(unknown_edge_lines.items())[:5]
        ]
    find_root = Components(odometry).find_root
    if gaps := [
        step for step in list_neighbouring_ids(keyframes) if find_root(step[0]) != find_root(step[1])
    ]:
        newer, older = gaps[0]
        line_number = min(edge.line_number for edge in edges if newer in (edge.start, edge.end))
        warnings.append(
            f"{path}, line {line_number}: no odometry leads from keyframe {older} to {newer} "
            f"({len(gaps):,} in all like this), so the parts are judged as separate sessions"
        )
    return GraphFile(lines, keyframes, odometry, closures, landmark_edges, warnings)


def format_lines(path: Path, edges: list[FileEdge]) -> str:
    """Return the first line of `edges`, and the count of the others, as the start of a message."""
    first_line = min(edge.line_number for edge in edges)
    return f"{path}, line {first_line}" + (f" and {len(edges) - 1:,} more" if len(edges) > 1 else "")


def _read_lines(path: Path) -> list[bytes]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    return data.splitlines(keepends=True)


def _parse_lines(path: Path, lines: list[bytes]) -> tuple[dict[EdgeLayout, list[EdgeLine]], dict[str, int]]:
    """Return the edge lines of each layout, and the first line number of each other edge tag."""
    lines_by_layout: defaultdict[EdgeLayout, list[EdgeLine]] = defaultdict(list)
    unknown_edge_lines: dict[str, int] = {}
    vertices: dict[bytes, tuple[int, list[bytes]]] = {}  # the first line number and the words of each id
    for number, line in enumerate(lines, 1):
        words = line.removeprefix(b"\xef\xbb\xbf").partition(b"#")[0].split()
        tag = words[0].upper() if words else b""
        try:
            if tag in EDGE_LAYOUTS:
                layout, edge_line = parse_edge_line(number, words)
                lines_by_layout[layout].append(edge_line)
            elif tag in _POSE_VERTEX_TAGS and len(words) > 1:
                first_number, first_words = vertices.setdefault(words[1], (number, words))
                if words != first_words:
                    vertex = words[1].decode(errors="replace")
                    raise InputError(
                        f"vertex {vertex:.40} has another pose in line {first_number}; {SHARED_IDS_ADVICE}"
                    )
            elif tag.startswith(_COMMA_PREFIXES):
                raise InputError("separate the numbers with spaces")
            elif tag.startswith(b"EDGE"):
                unknown_edge_lines.setdefault(tag[:40].decode(errors="replace"), number)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from error
    return lines_by_layout, unknown_edge_lines
