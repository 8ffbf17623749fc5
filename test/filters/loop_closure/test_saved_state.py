"""Confirmed closures in `state_file`."""

import json

import pytest

from bayes_belief import Tracker
from bayes_belief.state_file import StateFile
from support.graphs import ONE_SOURCE, generate_town, observe_edge

EDGES = generate_town(1, keyframe_count=200, false_cluster_count=2, block_count=2)
RUN = [{"query": 500 + step, "match": 200 + step} for step in range(20)]


@pytest.fixture
def restart_tracker(tmp_path):
    """Return a function that saves a tracker, and returns a new one that has loaded the file."""

    def restart(tracker):
        StateFile(tracker, tmp_path / "state.json")
        restored = Tracker.from_dict(ONE_SOURCE)
        StateFile(restored, tmp_path / "state.json")
        return restored

    return restart


def observe_all(tracker, calls):
    """Return the decisions that the keywords in `calls` cause."""
    updates = [
        update for index, call in enumerate(calls) for update in tracker.observe("slam", index, **call)
    ]
    return [(update.hypothesis, update.decision, update.probability) for update in updates if update.decision]


def get_confirmed(tracker):
    return {name: tracker.probability("loop", name) for name in tracker.beliefs["loop"].confirmed}


@pytest.mark.parametrize("calls", [[RUN[15] | {"passed": True}], RUN], ids=["checked", "in a run"])
def test_a_failed_check_releases_what_it_would_without_the_restart(restart_tracker, calls):
    tracker = Tracker.from_dict(ONE_SOURCE)
    observe_all(tracker, calls)
    restored, failures = restart_tracker(tracker), [call | {"passed": False} for call in RUN[15:19]]
    assert get_confirmed(restored) == get_confirmed(tracker)
    decisions = observe_all(restored, failures)
    assert decisions == observe_all(tracker, failures)
    assert ("515:215", "released") in [decision[:2] for decision in decisions]


def test_a_graph_that_is_sent_again_ends_with_the_same_closures(restart_tracker):
    tracker = Tracker.from_dict(ONE_SOURCE)
    for edge in EDGES:
        observe_edge(tracker, edge)
    restored = restart_tracker(tracker)
    outcomes = {update.outcome for edge in EDGES for update in observe_edge(restored, edge)}
    assert "reset" not in outcomes
    assert get_confirmed(restored).keys() == get_confirmed(tracker).keys()


def test_a_slam_system_that_restarted_too_releases_the_saved_closures(restart_tracker):
    tracker = Tracker.from_dict(ONE_SOURCE)
    for edge in EDGES:
        observe_edge(tracker, edge)
    updates = observe_edge(restart_tracker(tracker), generate_town(5, keyframe_count=200)[0])
    assert {update.hypothesis for update in updates if update.decision == "released"} == {
        *get_confirmed(tracker)
    }


def test_a_recogniser_that_restarted_too_releases_the_saved_closures(restart_tracker):
    tracker = Tracker.from_dict(ONE_SOURCE)
    observe_all(tracker, RUN)
    restored = restart_tracker(tracker)
    assert len(observe_all(restored, [{"query": query, "match": -1} for query in range(3)])) == 14
    assert get_confirmed(restored) == {}


@pytest.mark.parametrize(
    "state",
    [
        None,
        {"closures": {"7": {}}, "keyframe_ids": []},
        {"closures": {"7:1": {"score": "high"}}, "keyframe_ids": []},
        {"closures": {"7:1": {"proposals": {"slam": [True]}}}, "keyframe_ids": []},
        {"closures": {}, "keyframe_ids": [["slam", "0", True, {}]]},
    ],
)
def test_an_invalid_state_is_set_aside(tmp_path, state):
    beliefs = {"loop": {"kind": "loop_closure", "state": state}}
    (tmp_path / "state.json").write_text(json.dumps({"format": 1, "beliefs": beliefs}))
    tracker = Tracker.from_dict(ONE_SOURCE)
    StateFile(tracker, tmp_path / "state.json")
    assert "the saved state of beliefs.loop is invalid" in tracker.warnings[0]
    assert get_confirmed(tracker) == {}
