"""`bayes-belief prune`, on files as tools write them and as people edit them."""

import csv
import os
import pty
import random
import subprocess
import sys

import numpy as np
import pytest

from bayes_belief.geometry.poses import IDENTITY, compose, inverse, make_planar_pose
from bayes_belief.prune.g2o import read_g2o
from bayes_belief.prune.trajectory import estimate_positions
from support.configs import write_config
from support.graphs import (
    ONE_SOURCE,
    Edge,
    count_errors,
    format_g2o,
    format_g2o_line,
    generate_street_path,
    generate_town,
)
from support.pages import read_page_text, read_plots
from support.runs import command

EDGES = generate_town(1, keyframe_count=300, false_cluster_count=3, block_count=3)
TEXT = format_g2o(EDGES)
CLEAN = format_g2o([edge for edge in EDGES if edge.loop is not False])
FIRST_EDGE_LINE = 301


def get_pairs(text):
    return {frozenset(line.split()[1:3]) for line in text.splitlines() if line.startswith("EDGE")}


def test_it_drops_the_false_lines_and_nothing_else(prune):
    true = sum(edge.loop is True for edge in EDGES)
    summary = f"Kept {true} of {true + 30} loop closures between 300 keyframes; dropped 30.\n"
    assert prune(TEXT) == (CLEAN, summary, "")


def test_in_3d(prune):
    edges = generate_town(2, keyframe_count=300, false_cluster_count=3, block_count=3, is_3d=True)
    assert prune(format_g2o(edges, True))[0] == format_g2o(
        [edge for edge in edges if edge.loop is not False], True
    )


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t ").replace("\n", " # checked\n\n"),
        lambda text: "\ufeff" + text[text.index("EDGE") :].rstrip(),
        lambda text: "# café\nFIX 0\n# EDGE_SE2 1\nVERTEX_XY 900 1 2\nEDGE_SE2_XY 5 900 1 2 1 0 1\n" + text,
    ],
    ids=["crlf", "tabs and comments", "mark and no vertices", "other lines"],
)
def test_other_text_passes_through(prune, rewrite):
    clean, _, err = prune(rewrite(TEXT))
    assert (clean.split(), err) == (rewrite(CLEAN).split(), "")
    assert set(clean.splitlines(keepends=True)) <= set(rewrite(TEXT).splitlines(keepends=True))


def test_edges_in_any_order_and_direction_with_gaps_in_the_ids(prune):
    rng = random.Random(0)
    edges = [edge._replace(start=7 * edge.start + 3, end=7 * edge.end + 3) for edge in EDGES]
    edges = [
        Edge(edge.end, edge.start, inverse(edge.pose), edge.loop) if rng.random() < 0.5 else edge
        for edge in edges
    ]
    rng.shuffle(edges)
    clean, _, err = prune("".join(map(format_g2o_line, edges)))
    assert (clean, err) == ("".join(format_g2o_line(edge) for edge in edges if edge.loop is not False), "")


def test_gtsam_symbols_of_two_robots(prune):
    def make_symbol(keyframe):
        return (ord("a") << 56) + keyframe if keyframe < 150 else (ord("b") << 56) + keyframe - 150

    edges = [
        edge._replace(start=make_symbol(edge.start), end=make_symbol(edge.end))
        for edge in EDGES
        if edge[:2] != (149, 150)
    ]
    clean, _, err = prune("".join(map(format_g2o_line, edges)))
    assert (clean, err) == ("".join(format_g2o_line(edge) for edge in edges if edge.loop is not False), "")


def test_a_broken_chain_is_named_and_its_parts_are_joined_by_closures(prune):
    removed_line = format_g2o_line(next(edge for edge in EDGES if edge[:2] == (149, 150)))
    clean, _, err = prune(TEXT.replace(removed_line, ""))
    assert clean == CLEAN.replace(removed_line, "")
    assert "no odometry leads from keyframe 149 to 150" in err
    assert (
        " 150 " in TEXT.replace(removed_line, "").splitlines()[int(err.split("line ")[1].split(":")[0]) - 1]
    )


def test_a_singular_information_matrix_is_named_and_the_edge_is_still_judged(prune):
    lines = TEXT.splitlines(keepends=True)
    lines[FIRST_EDGE_LINE - 1] = " ".join(lines[FIRST_EDGE_LINE - 1].split()[:6]) + " 1 1 0 1 0 0\n"
    clean, _, err = prune("".join(lines))
    assert get_pairs(clean) == get_pairs(CLEAN)
    assert f"line {FIRST_EDGE_LINE}: the information matrix is singular" in err


def test_a_second_line_for_a_pair_is_kept_only_if_it_agrees(prune):
    true = next(edge for edge in EDGES if edge.loop)
    duplicate_line = format_g2o_line(Edge(true.end, true.start, inverse(true.pose)))
    clean, _, err = prune(
        TEXT + duplicate_line + format_g2o_line(true._replace(pose=make_planar_pose(9, 0, 0)))
    )
    assert clean == CLEAN + duplicate_line
    assert f"line {len(TEXT.splitlines()) + 2}: dropped, since another line" in err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "EDGE_SE2 1 5 0 0 0 1 0 0",
            "EDGE_SE2 needs 11 numbers, or 5 with no information matrix, but this line has 8",
        ),
        ("EDGE_SE2 1 5 0,5 0 0 1 0 0 1 0 1", "'0,5' is not a number"),
        ("EDGE_SE2 1 5 nan 0 0 1 0 0 1 0 1", "a number is NaN or infinite"),
        ("EDGE_SE2 1 5 1e200 0 0 1 0 0 1 0 1", "a number of the pose is above 1e+09"),
        ("EDGE_SE2 1.5 5 0 0 0 1 0 0 1 0 1", "an edge starts with two keyframe ids"),
        ("EDGE_SE2 5 5 0 0 0 1 0 0 1 0 1", "the edge joins keyframe 5 to itself"),
        ("EDGE_SE2 1 5 0 0 0 1 0 0 1 0 1 0.5", "the number after the information matrix is 0.5"),
        ("EDGE_SE2,1,5,0,0,0,1,0,0,1,0,1", "separate the numbers with spaces"),
        ("EDGE_SE3:QUAT 1 5" + " 0" * 28, "the quaternion is all zero"),
    ],
)
def test_an_invalid_line_is_named_and_nothing_is_written(prune, tmp_path, line, cause):
    assert f"given.g2o, line 2: {cause}" in prune(f"# a graph\n{line}\n{TEXT}")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["given.g2o"]


@pytest.mark.parametrize("data", [b"", b"VERTEX_SE2 0 0 0 0\n", TEXT.encode("utf-16")])
def test_a_file_with_no_edges(prune, data):
    assert "has no edge between poses (EDGE_SE2, EDGE_SE3:QUAT" in prune(data)[2]


def test_it_replaces_neither_its_input_nor_another_kind_of_file(tmp_path, capsys):
    input_path, notes = tmp_path / "given.g2o", tmp_path / "notes.txt"
    input_path.write_text(TEXT)
    notes.write_text("mine")
    assert [command(capsys, "prune", input_path, "--output", path)[0] for path in (input_path, notes)] == [
        2,
        2,
    ]
    assert (input_path.read_text(), notes.read_text()) == (TEXT, "mine")


def test_the_configuration_is_used(prune, tmp_path):
    beliefs = {"loop": {"kind": "loop_closure", "prior": 1e-12, "floor": 1e-12}}
    config = write_config(tmp_path / "a.yaml", ONE_SOURCE | {"beliefs": beliefs})
    assert prune(TEXT, "--config", config)[0] == format_g2o([edge for edge in EDGES if edge.loop is None])
    markers = write_config(
        tmp_path / "b.yaml", {"beliefs": {"a": {"kind": "marker"}}, "sources": {"b": {"belief": "a"}}}
    )
    assert "has no loop_closure belief" in prune(TEXT, "--config", markers)[2]


def test_the_table_and_the_page(prune, tmp_path):
    table, page = tmp_path / "updates.csv", tmp_path / "page.html"
    assert prune(TEXT, "--csv", table, "--report", page)[0] == CLEAN
    last = {row["hypothesis"]: row["confirmed"] for row in csv.DictReader(table.open())}
    assert len(last) == sum(edge.loop is not None for edge in EDGES)
    assert count_errors(EDGES, [name for name in last if last[name] == "1"]) == (0, 0)
    titles = [plot["title"] for plot in read_plots(page, "plane")]
    assert titles[:3] == ["Before: with every closure", "After: with the kept closures", "Odometry alone"]
    assert "given.g2o" in read_page_text(page)


def test_the_drawn_trajectory_is_distorted_only_by_false_closures(tmp_path):
    edges = generate_town(2, keyframe_count=300, false_cluster_count=3, block_count=3, is_3d=True)
    path = generate_street_path(random.Random(2), 300, 3, is_3d=True)
    truth = np.array([compose(inverse(path[0]), pose)[:3] for pose in path])
    errors = []
    for selected_edges in (edges, [edge for edge in edges if edge.loop is not False]):
        (tmp_path / "a.g2o").write_text(format_g2o(selected_edges, True))
        graph = read_g2o(tmp_path / "a.g2o")
        errors.append(
            np.abs(estimate_positions(graph.keyframes, graph.odometry + graph.closures) - truth).max()
        )
    assert errors[0] > 10 and errors[1] < 2


def test_a_terminal_shows_progress(tmp_path):
    (tmp_path / "a.g2o").write_text(format_g2o([Edge(0, 1, IDENTITY)]))
    screen, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "bayes_belief", "prune", "a.g2o", "--output", "b.g2o"]
    subprocess.run(
        arguments,
        cwd=tmp_path,
        stderr=terminal,
        check=True,
        env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "20"},
    )
    assert b" edges" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_an_undecided_closure_is_dropped_only_if_another_closure_is_probably_false(prune):
    step = make_planar_pose(1, 0, 0)
    text = "".join(format_g2o_line(Edge(index, index + 1, step)) for index in range(200))
    text += "EDGE_SE2 0 200 140 60 1 1e-4 0 0 1e-4 0 0.01\n"  # sigmas of 100 m and 10 rad
    output, _, warnings = prune(text)
    assert output == text and "line 201: kept although it is not confirmed" in warnings
    output, _, warnings = prune(text + format_g2o_line(Edge(10, 20, make_planar_pose(-70, 0, 2))))
    assert "EDGE_SE2 0 200" not in output and "EDGE_SE2 10 20" not in output
