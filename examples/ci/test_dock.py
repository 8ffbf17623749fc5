"""Assertions that an expectation file cannot make. The plugin supplies `belief_replay`."""

import pytest


@pytest.fixture
def run(belief_replay):
    return belief_replay("runs/dock", "rover.yaml")


def test_the_posters_stay_well_below_the_threshold(run):
    corridor = [update for update in run.updates("tag", 7) if update.time < 11]
    assert max(update.probability for update in corridor) < 0.9
    run.expect(belief="tag", hypothesis=7, confirmed_by=13)


def test_the_false_closure_is_retracted_within_three_seconds(run):
    [(confirmed, released)] = run.spans("loop", "120:12")
    assert released - confirmed < 3
    assert run.probability("loop", "120:12", at=released) < 0.05


def test_nothing_is_forwarded_before_the_dock_is_confirmed(run):
    [(confirmed, _)] = run.spans("tag", 7)
    assert min(event.time for event in run.gate("camera") if not event.reason) == confirmed
