"""The terms, thresholds and states that a report gives for loop closures."""

import random

import numpy as np
import pytest
from scipy.special import logit

from bayes_belief.filters.loop_closure import store
from bayes_belief.geometry.poses import make_planar_pose
from bayes_belief.prune.page import PruningReport
from bayes_belief.prune.run import Pruning
from support.graph_families import generate_graph, make_manhattan
from support.graphs import Edge, format_g2o, generate_early_outliers, generate_town
from support.pages import read_page_text, read_plots, write_messages_report
from support.runs import BELIEFS, ICP, PLACE, pair, write_config

GRAPHS = {
    "town": lambda seed: format_g2o(generate_town(seed, 300, 3, 3)),
    "town in 3D": lambda seed: format_g2o(generate_town(seed, 200, 2, 3, is_3d=True), True),
    "conflicts": lambda seed: format_g2o(generate_early_outliers(seed)),
    "loose sigmas": lambda seed: generate_graph(
        make_manhattan, seed, "local", 0.3, (5.0, 5.0), keyframe_count=300
    )[0],
}


def write_prune_report(directory, text, **belief_settings):
    """Return the page of the graph `text`, and its Pruning."""
    (directory / "graph.g2o").write_text(text)
    beliefs, sources = {"loop": BELIEFS["loop"] | belief_settings}, {"graph": {"belief": "loop"}}
    config = write_config(directory / "config.yaml", beliefs, sources)
    pruning = Pruning(directory / "graph.g2o", config, details=True)
    report = PruningReport(pruning)
    for updates in pruning.steps():
        report.add_updates(updates)
    (directory / "prune.html").write_text(report.render_html())
    return directory / "prune.html", pruning


def write_loop_report(directory, messages):
    sources = {"place": PLACE, "icp": ICP}
    return write_messages_report(directory, messages, beliefs={"loop": BELIEFS["loop"]}, sources=sources)


def assert_terms_add_up(page):
    """Check every row of the list of closures against its own probability and its last update."""
    (plot,) = read_plots(page, "closures")
    log_odds = np.nansum([values for _, values in plot["terms"]], axis=0)
    assert log_odds == pytest.approx(logit(plot["probability"]), abs=1e-3)
    assert log_odds == pytest.approx(plot["log_odds"], abs=1e-3)
    columns = plot["updates"]["columns"]
    last_updates = np.searchsorted(columns["name"], np.arange(len(log_odds)), "right") - 1
    assert plot["probability"] == pytest.approx(columns["last"][last_updates], abs=0.02)
    text = read_page_text(page)
    assert [term for term, _ in plot["terms"] if f" {term}: " not in text] == []
    return plot


def get_states(page):
    (plot,) = read_plots(page, "closures")
    return dict(zip(plot["updates"]["names"], (plot["states"][code] for code in plot["state"]), strict=True))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("graph", GRAPHS)
def test_the_terms_add_up_to_the_probability_of_the_belief(tmp_path, graph, seed):
    page, pruning = write_prune_report(tmp_path, GRAPHS[graph](seed))
    plot = assert_terms_add_up(page)
    expected = list(map(pruning.belief.get_probability, plot["updates"]["names"]))
    assert logit(plot["probability"]) == pytest.approx(logit(expected), abs=1e-6)
    assert len(plot["updates"]["columns"]["name"]) > len(expected), "some closures were revised"


def test_the_clamp_is_a_term_in_both_directions(tmp_path):
    page, _ = write_prune_report(tmp_path, GRAPHS["town"](0), floor=0.01, prior=0.02)
    clamps = dict(assert_terms_add_up(page)["terms"])["clamp"]
    assert np.nanmin(clamps) < 0 < np.nanmax(clamps)


def test_the_terms_add_up_after_checks_of_neighbours_and_evictions(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_UNCONFIRMED", 40)
    rng, messages = random.Random(0), []
    for index in range(100):
        messages.append(pair("/candidates", index, 500 + index, 20 + index))
        if index > 3 and rng.random() < 0.5:
            checked = index - rng.randrange(4)
            messages.append(
                pair("/checks", index + 0.5, 500 + checked, 20 + checked, int(rng.random() < 0.4))
            )
    plot = assert_terms_add_up(write_loop_report(tmp_path, messages))
    assert [term for term, _ in plot["terms"]][:4] == ["prior", "score", "run", "check"]
    assert np.count_nonzero(plot["probability"] < 0.2) > 40, "some closures were evicted"


def test_the_terms_survive_a_restart_of_the_slam_system(tmp_path):
    queries = [*range(500, 520), *range(30, 50)]
    page = write_loop_report(
        tmp_path, [pair("/candidates", time, query, query - 25) for time, query in enumerate(queries)]
    )
    assert "The belief was reset" in read_page_text(page)
    assert len(assert_terms_add_up(page)["probability"]) == len(queries)


def test_the_page_states_the_configured_thresholds(tmp_path, scored):
    page, _ = write_prune_report(tmp_path, GRAPHS["town"](0), confirm_threshold=0.99, release_threshold=0.5)
    text = read_page_text(page)
    assert "reaches 0.99 (confirm_threshold, log-odds +4.60)" in text
    assert "below 0.5 (release_threshold, log-odds +0.00) or, if it has a geometry term, below 0.9 (" in text
    assert "below 0.2 (release_threshold, log-odds -1.39)." in read_page_text(scored)


def test_the_states_say_what_is_in_the_output(tmp_path):
    edges = generate_town(0, 300, 3, 3)
    duplicate = next(edge for edge in edges if edge.loop)._replace(pose=make_planar_pose(30, 0, 1))
    second_session = [Edge(index, index + 1, make_planar_pose(1, 0, 0)) for index in range(1002, 1005)]
    bridge = Edge(7, 1002, make_planar_pose(0, 0, 0), False)
    page, pruning = write_prune_report(
        tmp_path, format_g2o([*edges, duplicate, bridge, *second_session]), confirm_threshold=0.99
    )
    states = get_states(page)
    assert (states.pop(duplicate.name), states.pop(bridge.name)) == ("partly dropped", "kept unconfirmed")
    dropped_names = {f"{edge.start}:{edge.end}" for edge in pruning.dropped} - {duplicate.name}
    assert {name for name in states if states[name] == "dropped"} == dropped_names
    assert set(states.values()) == {"kept", "dropped"}


def test_the_trajectory_after_pruning_omits_the_dropped_closures(tmp_path):
    page, _ = write_prune_report(tmp_path, GRAPHS["town"](0))
    states = get_states(page)
    before, after = (
        {name for layer in plot["layers"] for name in layer["names"]}
        for plot in read_plots(page, "plane")[:2]
    )
    assert before == set(states) > after == {name for name in states if states[name] == "kept"}
