"""`bayes-belief prune` on graphs as RTAB-Map, hdl_graph_slam, TORO, Vertigo and gtsam write them."""

import random

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bayes_belief.filters.loop_closure import store
from bayes_belief.geometry.poses import IDENTITY, compose, inverse, make_planar_pose
from bayes_belief.prune import page
from bayes_belief.prune.g2o import read_g2o
from bayes_belief.prune.run import Pruning
from support.graphs import SIGMAS, Edge, format_g2o, format_g2o_line, generate_town
from support.pages import read_page_text
from support.runs import command

EDGES = generate_town(1, keyframe_count=300, false_cluster_count=3, block_count=3)
EDGES_3D = generate_town(2, keyframe_count=300, false_cluster_count=3, block_count=3, is_3d=True)


def format_lines(edges, format_line=format_g2o_line):
    return "".join(map(format_line, edges))


def assert_drops_the_false_edges(prune, edges, format_line=format_g2o_line):
    """Assert that exactly the false closures are removed, and return the warnings."""
    output, _, warnings = prune(format_lines(edges, format_line))
    assert output == format_lines([edge for edge in edges if edge.loop is not False], format_line), warnings
    return warnings


def append_link_type(edge, link_type=None, is_3d=False):
    link_type = int(edge.loop is not None) if link_type is None else link_type
    return f"{format_g2o_line(edge, is_3d).rstrip()} {link_type}\n"


def renumber(edges, get_id):
    return [edge._replace(start=get_id(edge.start), end=get_id(edge.end)) for edge in edges]


def test_a_real_rtabmap_session(shared_data, tmp_path, capsys):
    path, output_path = shared_data / "graph_files/rtabmap_session.g2o", tmp_path / "clean.g2o"
    assert command(capsys, "prune", path, "--output", output_path)[0] == 0
    before, after = read_g2o(path), read_g2o(output_path)
    assert (len(before.odometry), len(before.closures), len(after.odometry)) == (9028, 2921, 9028)
    assert len(after.closures) >= 0.99 * 2921


def test_the_link_type_overrides_the_order_of_the_ids(prune):
    # After graph reduction, a merged link (type 6) joins distant ids. The second half is numbered backwards.
    edges = renumber(EDGES, lambda keyframe: keyframe + 1000 * (keyframe >= 150))
    edges = renumber(edges, lambda keyframe: 2449 - keyframe if keyframe >= 1000 else keyframe)
    (merged,) = [edge for edge in edges if edge.loop is None and abs(edge.start - edge.end) > 1]
    adjacent_closure = Edge(149, 1150, make_planar_pose(70, 0, 1), False)
    warnings = assert_drops_the_false_edges(
        prune, [*edges, adjacent_closure], lambda edge: append_link_type(edge, 6 if edge is merged else None)
    )
    assert "no odometry leads" not in warnings


def test_rtabmaps_landmarks_and_virtual_links_are_passed_through(prune):
    wrong_pose = make_planar_pose(70, 0, 1)
    extra = append_link_type(Edge(299, 306, wrong_pose), 8, True).replace("EDGE_SE3:QUAT", "EDGE_SE3")
    extra += append_link_type(Edge(5, 200, wrong_pose), 5, True)
    text = format_lines(EDGES_3D, lambda edge: append_link_type(edge, is_3d=True))
    output, summary, warnings = prune(text + extra)
    assert output.endswith(extra) and "dropped 30." in summary
    assert "and 1 more: kept without being judged" in warnings


def test_hdl_graph_slams_anchor(prune):
    # Vertex 1 is the anchor of keyframe 0, and each edge starts at its newer vertex.
    edges = renumber(EDGES_3D, lambda keyframe: keyframe + (keyframe > 0))
    edges = [Edge(edge.end, edge.start, inverse(edge.pose), edge.loop) for edge in edges]
    warnings = assert_drops_the_false_edges(
        prune, [Edge(1, 0, IDENTITY), *edges], lambda edge: format_g2o_line(edge, True)
    )
    assert warnings == ""


@pytest.mark.parametrize("landmark_ids", [(1000, 1001, 1002), (0, 1, 2), (111, 211, 311)], ids=str)
def test_edges_to_landmarks_are_passed_through(prune, landmark_ids):
    edges, rng = renumber(EDGES, lambda keyframe: 10 + 2 * keyframe), random.Random(0)
    observers = [10, 110, 112, 210, 212, 400, 608]  # the neighbours of each landmark's id are among them
    observations = [
        Edge(observer, landmark, make_planar_pose(rng.uniform(-30, 30), rng.uniform(-30, 30), 1))
        for observer in observers
        for landmark in landmark_ids
        if landmark != 311
    ]
    assert "kept without being judged" in assert_drops_the_false_edges(prune, edges + observations)


def test_a_closure_at_the_last_keyframe_is_judged_when_landmark_ids_follow_a_gap(prune):
    false_closure = Edge(20, 299, make_planar_pose(70, 0, 1), False)
    observations = [Edge(observer, 1000, make_planar_pose(3, 0, 1)) for observer in (10, 110)]
    warnings = assert_drops_the_false_edges(prune, [*EDGES, false_closure, *observations])
    assert "and 1 more: kept without being judged" in warnings


def test_the_first_landmark_is_not_a_keyframe_when_its_id_follows_the_last_keyframe(prune):
    pose = make_planar_pose(3, 0, 1)
    observations = [Edge(observer, landmark, pose) for observer in (10, 299) for landmark in (300, 301)]
    assert "and 3 more: kept without being judged" in assert_drops_the_false_edges(
        prune, EDGES + observations
    )


def format_toro_2d(edge, order=(0, 1, 3, 5, 2, 4)):
    _, *words = format_g2o_line(edge).split()
    return " ".join(["EDGE2", *words[:5], *(words[5 + index] for index in order)]) + "\n"


def format_toro_3d(edge):
    angles = Rotation.from_quat(edge.pose[3:]).as_euler("xyz")
    information = np.diag(np.repeat(SIGMAS, 3) ** -2.0)[np.triu_indices(6)]
    numbers = " ".join(f"{value:f}" for value in (*edge.pose[:3], *angles, *information))
    return f"EDGE3 {edge.start} {edge.end} {numbers}\n"


def format_switchable(edge, is_3d):
    tag, start, end, *numbers = format_g2o_line(edge, is_3d).split()
    if edge.loop is None:
        return format_g2o_line(edge, is_3d)
    return f"{tag[:8]}_SWITCHABLE {start} {end} {1000 + edge.end} {' '.join(numbers)}\n"


FORMATS = {
    "TORO 2D": (EDGES, format_toro_2d),
    "TORO 2D from RTAB-Map": (EDGES, lambda edge: format_toro_2d(edge, range(6))),
    "TORO 3D": (EDGES_3D, format_toro_3d),
    "switchable 2D": (EDGES, lambda edge: format_switchable(edge, False)),
    "switchable 3D": (EDGES_3D, lambda edge: format_switchable(edge, True)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats_give_the_same_edges_and_verdicts(prune, tmp_path, name):
    edges, format_line = FORMATS[name]
    assert assert_drops_the_false_edges(prune, edges, format_line) == ""
    assert assert_drops_the_false_edges(prune, edges, format_line) == ""  # it may replace its own output
    (tmp_path / "reference.g2o").write_text(format_g2o(edges, edges is EDGES_3D))
    actual, expected = (read_g2o(tmp_path / name).closures for name in ("given.g2o", "reference.g2o"))
    for edge, reference in zip(actual, expected, strict=True):
        assert compose(inverse(edge.pose), reference.pose)[:6] == pytest.approx([0] * 6, abs=1e-4)
        assert edge.covariance == pytest.approx(reference.covariance)


@pytest.mark.parametrize(
    ("edges", "format_line", "word_count"), [(EDGES, format_g2o_line, 6), (EDGES_3D, format_toro_3d, 9)]
)
def test_edges_with_no_information_matrix(prune, edges, format_line, word_count):
    warnings = assert_drops_the_false_edges(
        prune, edges, lambda edge: " ".join(format_line(edge).split()[:word_count]) + "\n"
    )
    assert warnings == ""


def test_edges_of_an_unknown_type_are_named_if_there_is_no_closure(prune):
    text = format_lines(edge for edge in EDGES if edge.loop is None) + "EDGE_SE2_MAXMIX 0 200 1 0 0\n"
    output, _, warnings = prune(text)
    assert output == text and "line 300: EDGE_SE2_MAXMIX is not an edge that can be judged" in warnings


def test_two_robots_with_the_same_ids(prune):
    other_edges = generate_town(3, keyframe_count=300, false_cluster_count=0, block_count=3)
    output, _, error = prune(format_g2o(EDGES) + format_g2o(other_edges))
    assert output is None
    assert "vertex 1 has another pose in line 2; two robots or sessions probably share" in error
    assert "two robots or sessions probably share" in prune(format_lines(EDGES + other_edges))[2]


def test_one_of_several_contradictory_links_between_two_sessions_is_kept(prune):
    odometry = [edge for edge in EDGES if edge.loop is None and edge.end != 150]
    closures = [Edge(20 * index, 290 - 30 * index, make_planar_pose(index, 0, index)) for index in range(4)]
    output, summary, warnings = prune(format_lines(odometry + closures))
    assert output.startswith(format_lines(odometry)) and summary.startswith("Kept 1 of 4")
    assert "kept" in warnings


def test_a_rejected_closure_is_kept_if_nothing_else_connects_two_sessions(prune, monkeypatch):
    monkeypatch.setattr(Pruning, "_is_judged", lambda *_: True)  # as if the first link had been rejected too
    odometry = [edge for edge in EDGES if edge.loop is None and edge.end != 150]
    closures = [Edge(20 * index, 290 - 30 * index, make_planar_pose(index, 0, index)) for index in range(4)]
    _, summary, warnings = prune(format_lines(odometry + closures))
    assert summary.startswith("Kept 1 of 4") and "nothing else connects these parts" in warnings


def test_a_second_pose_for_a_rejected_pair_is_not_dropped_with_it(prune):
    false_closure = next(edge for edge in EDGES if edge.loop is False)
    other_pose = false_closure._replace(pose=make_planar_pose(9, 0, 0), loop=True)
    assert "cannot be tested" in assert_drops_the_false_edges(prune, [*EDGES, other_pose])


@pytest.mark.parametrize("max_age", [3600.0, 1.0], ids=["stored", "evicted"])
def test_a_closure_that_constrains_nothing_is_not_judged_and_is_kept(prune, monkeypatch, max_age):
    monkeypatch.setattr(store, "MAX_AGE", max_age)
    line = "EDGE_SE2 3 40 70 0 1 1e-12 0 0 1e-12 0 1e-12\n"
    output, _, warnings = prune(format_lines(EDGES) + line)
    assert output == format_lines(edge for edge in EDGES if edge.loop is not False) + line
    assert "cannot be tested" in warnings


def test_it_says_when_nearly_every_closure_is_dropped(prune):
    edges = [edge for edge in EDGES if edge.loop is not True]
    assert "nearly every closure was dropped" in assert_drops_the_false_edges(prune, edges)


def test_the_report_of_a_large_graph_estimates_its_trajectories_from_a_sample(prune, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_SOLVED_DROPPED", 10)
    prune(format_lines(EDGES), "--report", tmp_path / "page.html")
    assert "kept and 10 dropped closures" in read_page_text(tmp_path / "page.html")
