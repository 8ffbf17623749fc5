"""The default settings on failed checks, unselective recognisers, unusual ids and restarts."""

import math
import random

import pytest
from pytest import approx

from bayes_belief import Tracker
from bayes_belief.replay.run import Replay
from support.detectors import rtabmap_info
from support.driving import Driver
from support.loops import ICP, RECOGNISER, SCORED_RECOGNISER, LoopDriver, make_loop_config

CHECK = {key: ICP[key] for key in ("belief", "topic", "fields")}  # at the default rates
KIMERA, INFO = "pose_graph_tools_msgs/msg/PoseGraph", "rtabmap_msgs/msg/Info"
ISOLATED = approx(0.3125)


def make_run(length, start=(500, 200)):
    return [(start[0] + i, start[1] + i) for i in range(length)]


def make_settings(**source):
    return {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"slam": {"belief": "loop", **source}}}


def get_confirmed(driver):
    return set(driver.tracker.beliefs["loop"].confirmed)


def run_with_delayed_checks(verdicts, lag, recogniser=RECOGNISER, score=None):
    """Propose a steady run, and check each candidate `lag` candidates later; None is no check."""
    driver, pairs = LoopDriver(make_loop_config(place=recogniser, icp=CHECK)), make_run(len(verdicts))
    for i in range(len(pairs) + lag):
        if i < len(pairs):
            driver.send("place", *pairs[i], score)
        if i >= lag and verdicts[i - lag] is not None:
            driver.send_check(*pairs[i - lag], verdicts[i - lag])
    return [f"{query}:{match}" in driver.belief.confirmed for query, match in pairs]


@pytest.mark.parametrize("lag", [0, 1, 15, 100])
@pytest.mark.parametrize("every", [1, 5])
def test_no_candidate_of_a_run_whose_checks_fail_stays_confirmed(lag, every):
    assert not any(run_with_delayed_checks([False if i % every == 0 else None for i in range(31)], lag))


def test_failed_checks_prevent_confirmation_despite_top_scores_and_one_false_pass():
    scored = SCORED_RECOGNISER | {"score_model": {"scores": [0, 1], "log_ratios": [-4, 9]}}
    assert not any(run_with_delayed_checks([False] * 30, 15, scored, 1.0))
    assert not any(run_with_delayed_checks([i == 20 for i in range(30)], 15))


@pytest.mark.parametrize("lag", [0, 15])
def test_a_true_run_keeps_its_passed_closures_among_some_failures(lag):
    verdicts = [i % 4 != 2 for i in range(40)]
    assert all(
        is_kept
        for is_kept, passed in zip(run_with_delayed_checks(verdicts, lag), verdicts, strict=True)
        if passed
    )


@pytest.mark.parametrize("tail", [3, 20])
def test_a_run_that_turns_false_loses_only_its_false_part(tail):
    verdicts = [True] * 20 + [False] * tail
    assert run_with_delayed_checks(verdicts, 15) == verdicts


def make_kimera_graph(pairs, rejected=()):
    edges = [
        {"key_from": match, "key_to": query, "type": 3 if (query, match) in rejected else 1}
        for query, match in pairs
    ]
    return {"edges": edges}


@pytest.mark.parametrize(
    "rejected", [make_run(20), make_run(20)[::2], make_run(20)[12:13]], ids=["all", "half", "one"]
)
def test_exactly_the_edges_that_kimera_rejects_are_released(rejected):
    driver = Driver(make_settings(topic="graph"))
    for count in range(1, 21):  # it sends the whole graph each time
        driver.send("/graph", KIMERA, float(count), make_kimera_graph(make_run(count)))
    assert len(get_confirmed(driver)) == 20
    for timestamp in (30.0, 31.0, 32.0, 33.0):
        driver.send("/graph", KIMERA, timestamp, make_kimera_graph(make_run(20), rejected))
    assert get_confirmed(driver) == {
        f"{match}:{query}" for query, match in make_run(20) if (query, match) not in rejected
    }
    assert sum(update.decision == "released" for update in driver.updates) == len(rejected)


def make_best_matches():
    """Return a match for every keyframe: outliers, and then a steady false run."""
    rng = random.Random(0)
    return [(query, rng.randrange(300)) for query in range(400, 500)] + make_run(30)


def test_a_match_for_every_keyframe_confirms_nothing_and_warns():
    tracker = Tracker.from_dict(make_settings())
    updates = [
        tracker.observe("slam", query, query=query, match=match)[0] for query, match in make_best_matches()
    ]
    assert not any(update.confirmed for update in updates)
    (warning,), (diagnostic,) = tracker.warnings, tracker.beliefs["loop"].get_warnings()
    assert "needs a score" in diagnostic
    assert diagnostic in warning


def test_a_run_counts_where_outliers_are_rare_or_its_ratio_is_given():
    assert LoopDriver().send_candidates(make_best_matches()[:100:12] + make_run(30))[-1].confirmed
    assert (
        LoopDriver(make_loop_config(place=RECOGNISER | {"run": {"steady_ratio": 2}}))
        .send_candidates(make_best_matches())[-1]
        .confirmed
    )


@pytest.mark.parametrize("name", ["iris00", "iris08", "ibow_city", "ibow_kitti00"])
def test_real_best_matches_with_no_score_confirm_nothing(shared_data, name):
    config = make_loop_config(place=RECOGNISER | {"topic": "/loop_candidates"})
    with Replay(shared_data / "loops" / name, config) as replay:
        assert not any(update.confirmed for step in replay.steps() for update in step.updates)
        assert "needs a score" in " ".join(replay.warnings)


def make_jittered_run(step):
    rng = random.Random(1)
    return [(step * query, step * (match + rng.choice([-1, 0, 0, 1]))) for query, match in make_run(50)]


@pytest.mark.parametrize("step", [2, 5, 10])
def test_ids_in_steps_are_judged_as_with_steps_of_one(step):
    expected = LoopDriver().send_candidates(make_jittered_run(1))
    assert sum(update.confirmed for update in expected) > 25
    assert [update.probability for update in LoopDriver().send_candidates(make_jittered_run(step))] == [
        update.probability for update in expected
    ]


def test_large_and_uneven_steps_form_runs_too():
    assert sum(update.confirmed for update in LoopDriver().send_candidates(make_jittered_run(30))) > 20
    rng = random.Random(2)
    frames = [10 * i + rng.randrange(-2, 3) for i in range(1000)]
    assert (
        sum(
            update.confirmed
            for update in LoopDriver().send_candidates(
                [(frames[query], frames[match]) for query, match in make_run(50)]
            )
        )
        >= 40
    )


@pytest.mark.parametrize("start", [(500, 200), (40, 3)])
def test_a_restart_discards_the_earlier_evidence(start):
    driver = LoopDriver()
    for pair in make_run(20):
        driver.send("place", *pair)
        driver.send_check(*pair, True)
    reference, update_count = LoopDriver(), len(driver.updates)
    for target in (driver, reference):
        target.send_candidates(make_run(2, start))
        target.send_check(*start, False)
        target.send_candidates(make_run(5, start)[2:])
    assert driver.belief.get_top_hypotheses(100) == reference.belief.get_top_hypotheses(100)
    assert not driver.belief.confirmed
    assert sum(update.decision == "released" for update in driver.updates[update_count:]) == 20


def test_a_restart_is_detected_from_checks_alone_and_affects_one_robot():
    driver = LoopDriver(make_loop_config(icp=ICP))
    for query, match in make_run(10):
        driver.send_check(f"1/{query}", f"1/{match}", True)
        driver.send_check(f"2/{query}", f"2/{match}", True)
    driver.send_check("1/300", "2/100", True)
    for query, match in make_run(3, (50, 5)):
        driver.send_check(f"1/{query}", f"1/{match}", True)
    expected = [f"2/{query}:2/{match}" for query, match in make_run(10)] + [
        f"1/{query}:1/{match}" for query, match in make_run(3, (50, 5))
    ]
    assert set(driver.belief.confirmed) == set(expected)


def test_late_repeated_and_unordered_messages_are_no_restart():
    driver = LoopDriver()
    driver.send_candidates([*make_run(30), (502, 202), (503, 203), (530, 230)])
    for pair in make_run(30) + make_run(5, (100, 10)):
        driver.send_check(*pair, True)
    unordered = LoopDriver()
    unordered.send_candidates(random.Random(0).sample(make_run(500), 500))
    assert "reset" not in {update.outcome for update in driver.updates + unordered.updates}
    assert len(unordered.belief.get_top_hypotheses(1000)) == 500


def test_the_gate_sends_a_pair_again_after_a_restart():
    source = {"topic": "c", "fields": {"query": "data[0]", "match": "data[1]"}, "forward": {"topic": "out"}}
    driver = Driver(make_settings(**source))
    forwarded = driver.forwarded
    for timestamp, pair in enumerate(make_run(10) * 2):
        driver.send("/c", "std_msgs/msg/Float64MultiArray", 1.0 + timestamp, {"data": list(pair)})
    assert (len(forwarded), forwarded[:4]) == (8, forwarded[4:])


def test_each_spelling_of_an_id_is_one_keyframe_and_none_matches_itself():
    tracker = Tracker.from_dict(make_settings())
    assert tracker.observe("slam", 1.0, query="000500", match=20.0)[0].hypothesis == "500:20"
    assert tracker.observe("slam", 2.0, query=500, match="20")[0].outcome == "repeat"
    assert tracker.probability("loop", "020:000500") == ISOLATED
    for query, match in [(7, 7), ("007", 7), ("1/5", "1/05"), ("hall", "hall"), (7, "-1")]:
        assert tracker.observe("slam", 3.0, query=query, match=match, passed=True) == []


def test_rtabmaps_proximity_closures_are_passed_checks():
    driver = Driver(make_settings(topic="info"))
    driver.send("/info", INFO, 1.0, rtabmap_info(1.0, 500, None))
    driver.send("/info", INFO, 2.0, rtabmap_info(2.0, 501, None, proximity_detection_id=20))
    assert [(update.hypothesis, update.outcome, update.confirmed) for update in driver.updates] == [
        ("501:20", "passed", True)
    ]


def test_the_terms_add_up_to_the_belief():
    driver = LoopDriver()
    driver.send_candidates(make_run(10))
    driver.send_check(509, 209, False)
    for name, names in [
        ("209:509", ["prior", "score", "run", "check"]),
        ("508:208", ["prior", "score", "run"]),
    ]:
        terms = driver.belief.get_log_odds_terms(name)
        assert list(terms) == names
        assert 1 / (1 + math.exp(-sum(terms.values()))) == approx(driver.belief.get_probability(name))
    assert driver.belief.get_log_odds_terms("1:2") == {}
