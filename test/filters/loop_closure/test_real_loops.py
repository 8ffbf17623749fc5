"""Calibrate on one real recording and judge another, as docs/loop-closures.md reports."""

import pytest

from bayes_belief.calibration.job import calibrate
from bayes_belief.calibration.loop_closure.loops import fit_loop_closure
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.errors import InputError
from bayes_belief.replay.run import Replay
from bayes_belief.truth import read_truth
from support.loops import SCORED_RECOGNISER, make_loop_config

FALSE_CLOSURE_COST = 19
INITIAL_CONFIG = make_loop_config(calibrating=True, place=SCORED_RECOGNISER | {"topic": "/loop_candidates"})


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("train", "test", "max_cost"),
    [
        ("iris00", "iris08", 23),  # the tuned rules cost 199, 40, 27 and 41
        ("iris08", "iris00", 27),
        ("ibow_city", "ibow_kitti00", 16),
        ("ibow_kitti00", "ibow_city", 22),
    ],
)
def test_the_cost_is_within_that_of_tuned_rules(shared_data, train, test, max_cost, labelled):
    train, test = shared_data / "loops" / train, shared_data / "loops" / test
    config = calibrate(INITIAL_CONFIG, [train], [read_truth(train / "truth.csv")] * labelled).config
    with Replay(test, config) as replay:
        confirmed = {
            update.hypothesis: update.confirmed for step in replay.steps() for update in step.updates
        }
    costs = [
        1 if loop else FALSE_CLOSURE_COST
        for (query, match), loop in read_truth(test / "truth.csv").loops.items()
        if confirmed[f"{query}:{match}"] != loop
    ]
    assert sum(costs) <= max_cost


@pytest.mark.parametrize("name", ["iris00", "iris08", "ibow_city", "ibow_kitti00"])
def test_with_its_true_loops_cut_out_a_recording_is_refused(shared_data, name):
    bag = shared_data / "loops" / name
    truth = read_truth(bag / "truth.csv")
    with Replay(bag, INITIAL_CONFIG) as replay:
        events = [event for result in replay.steps() for event in result.events]
    false_events = [event for event in events if truth.label(*event.observation[:2]) is False]
    assert len(false_events) > 300
    with pytest.raises(InputError, match="cannot tell true loop closures from false"):
        fit_loop_closure(INITIAL_CONFIG, "loop", [RecordedRun(bag, false_events, None)])
