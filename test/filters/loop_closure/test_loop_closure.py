import math

import pytest
from pytest import approx

from bayes_belief import Tracker
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.bayes import posterior_binary
from bayes_belief.filters.loop_closure import sequences, store
from bayes_belief.types import DetectionFrame, UnmatchedQuery
from support.graphs import ONE_SOURCE
from support.loops import ICP, RECOGNISER, SCORED_RECOGNISER, LoopDriver, make_loop_config, parse_keyframes

ISOLATED = approx(0.3125)
PASSED, FAILED = approx(0.9774, abs=5e-5), approx(0.0224, abs=5e-5)


def make_run(length, slope=1, start=(500, 200)):
    return [(start[0] + i, start[1] + round(slope * i)) for i in range(length)]


@pytest.mark.parametrize(("passed", "expected"), [(True, PASSED), (False, FAILED)])
def test_reference_values(passed, expected):
    driver = LoopDriver()
    hit = driver.send("place", 500, 20)
    assert (hit.hypothesis, hit.probability, hit.confirmed) == ("500:20", ISOLATED, False)
    assert (hit.prior, hit.p_if_true, hit.p_if_false) == approx((0.01, 0.9, 0.02))
    check = driver.send_check(500, 20, passed)
    assert (check.prior, check.probability, check.confirmed) == (ISOLATED, expected, passed)


def test_a_pair_is_unordered_and_a_repeat_is_no_evidence():
    driver = LoopDriver()
    updates = driver.send_candidates([(20, 500), (500, 20), (20, 500)])
    assert [(update.hypothesis, update.probability) for update in updates] == [("20:500", ISOLATED)] * 3
    assert driver.send_check(500, 20, True).hypothesis == "20:500"
    assert driver.belief.get_probability("500:20") == PASSED
    assert driver.belief.get_probability("1:2") == approx(0.01)


def test_only_the_latest_check_of_a_source_counts_and_a_failure_releases():
    driver = LoopDriver(make_loop_config(place=RECOGNISER, icp=ICP, other=ICP))
    driver.send("place", 500, 20)
    updates = [driver.send_check(500, 20, passed) for passed in (True, True, False)]
    assert [update.probability for update in updates] == [PASSED, PASSED, FAILED]
    assert [update.decision for update in updates] == ["confirmed", "", "released"]
    both = posterior_binary(updates[-1].probability, 0.95, 0.01)
    assert driver.send_check(500, 20, True, "other").probability == approx(both)


@pytest.mark.parametrize("sources", [{"icp": ICP}, {"place": RECOGNISER, "icp": ICP}])
def test_a_check_with_no_candidate_implies_one(sources):
    driver = LoopDriver(make_loop_config(**sources))
    assert driver.send_check(500, 20, True).probability == PASSED
    assert driver.send_check(900, 300, False).probability == FAILED


def test_a_late_candidate_replaces_the_implied_one():
    driver = LoopDriver(make_loop_config(place=RECOGNISER | {"detection_rate": 0.5}, icp=ICP))
    expected = approx(posterior_binary(posterior_binary(0.01, 0.5, 0.02), 0.95, 0.01))
    assert driver.send_check(500, 20, True).probability == expected
    assert driver.send("place", 500, 20).probability == expected


def test_two_recognisers_each_count_once():
    driver = LoopDriver(make_loop_config(place=RECOGNISER, lidar=RECOGNISER))
    driver.send("place", 500, 20)
    probabilities = [driver.send("lidar", 20, 500).probability for _ in range(2)]
    assert probabilities == approx([posterior_binary(0.3125, 0.9, 0.02)] * 2)


@pytest.mark.parametrize("slope", [1, -1, 0.5, -0.4, 2, 4])
def test_a_clean_run_is_confirmed_and_its_weight_is_bounded(slope):
    updates = LoopDriver().send_candidates(make_run(200, slope, (1500, 200)))
    assert not any(update.confirmed for update in updates[:6])
    assert all(update.confirmed for update in updates[9:])
    assert max(update.probability for update in updates) == approx(0.98)


@pytest.mark.parametrize("block", [1, 2])
def test_alternating_places_are_never_confirmed(block):
    pairs = [(5000 + i, i + 2000 * (i // block % 2)) for i in range(1000)]
    updates = LoopDriver().send_candidates(pairs)
    assert max(update.probability for update in updates) < (0.32 if block == 1 else 0.6)


@pytest.mark.parametrize("pairs", [make_run(100, slope=0), [(500, 20 + i) for i in range(100)]])
def test_matches_of_one_keyframe_count_as_one_place(pairs):
    assert [update.probability for update in LoopDriver().send_candidates(pairs)] == [ISOLATED] * 100


def test_a_run_survives_an_outlier_but_not_a_long_gap():
    driver = LoopDriver()
    driver.send_candidates(make_run(20))
    outlier, resumed, late = driver.send_candidates([(520, 400), (521, 221), (540, 240)])
    assert (outlier.probability, resumed.confirmed, late.probability) == (ISOLATED, True, ISOLATED)


def test_a_failed_check_lowers_its_neighbours():
    driver = LoopDriver(make_loop_config(place=RECOGNISER, icp=ICP | {"detection_rate": 0.999}))
    driver.send_candidates(make_run(20))
    assert driver.send_check(519, 219, False).decision == "released"
    before, after = driver.belief.get_probability("518:218"), driver.send("place", 520, 220)
    assert before == after.probability == approx(posterior_binary(0.98, 0.9 * 0.001 / 0.99 + 0.1, 1))
    assert not after.confirmed


def test_runs_are_separate_for_each_pair_of_robots():
    driver = LoopDriver()
    for i in range(10):
        pair = f"2/{57 + i}", f"0/{10 - i}"
        inter_robot = driver.send("place", *(pair if i % 2 else pair[::-1]))
        other = driver.send("place", f"{i + 3}/{57 + i}", f"0/{10 - i}")
        text = driver.send("place", f"hall{i}", f"door{i}")
    assert (inter_robot.hypothesis, inter_robot.confirmed) == ("2/66:0/1", True)
    assert (other.probability, text.probability) == (ISOLATED, ISOLATED)


def test_a_score_outside_the_limits_is_a_miss_until_a_hit_follows():
    driver = LoopDriver(make_loop_config(place=SCORED_RECOGNISER | {"max_score": 0.3}))
    misses = driver.send_candidates([(*pair, 0.4) for pair in make_run(20)])
    assert {update.outcome for update in misses} == {"miss"}
    assert misses[-1].probability == approx(posterior_binary(0.01, 0.1, 0.98))
    assert [driver.send("place", 500, 200, score).probability for score in (0.3, 0.4)] == [ISOLATED, ISOLATED]


def test_a_candidate_that_is_not_a_hit_is_a_miss_and_extends_no_run():
    driver = LoopDriver()
    driver.send_candidates(make_run(20))
    update = driver.send("place", 520, 220, hit=False)
    assert (update.outcome, update.probability) == ("miss", approx(posterior_binary(0.01, 0.1, 0.98)))
    assert driver.send_check(520, 220, True).probability == approx(
        posterior_binary(update.probability, 0.95, 0.01)
    )


def test_a_run_propagates_its_best_score():
    model = {"scores": [0.2, 0.3], "log_ratios": [6, -6]}
    driver = LoopDriver(make_loop_config(place=SCORED_RECOGNISER | {"score_model": model}))
    scores = [0.4, 0.25, 0.1, 0.4, 0.4]
    updates = driver.send_candidates(
        [(*pair, score) for pair, score in zip(make_run(5), scores, strict=True)]
    )
    assert updates[1].probability == ISOLATED
    assert [update.confirmed for update in updates] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("scores", "extrapolated_score"),
    [([0.40, 0.36, 0.33, 0.29], 0.23), ([0.36, 0.40, 0.33, 0.29], 0.29), ([0.26, 0.27, 0.28, 0.29], 0.29)],
)
def test_only_a_monotonically_improving_score_is_extrapolated(scores, extrapolated_score):
    model = {"scores": [0.2, 0.3], "log_ratios": [6, -6]}
    driver = LoopDriver(
        make_loop_config(
            place=SCORED_RECOGNISER | {"score_model": model, "run": {"lead": 2, "steady_ratio": 0.01}}
        )
    )
    updates = driver.send_candidates(
        [(*pair, score) for pair, score in zip(make_run(4), scores, strict=True)]
    )
    assert updates[-1].probability == approx(driver.send("place", 900, 10, extrapolated_score).probability)


def test_no_match_and_bad_messages_change_nothing():
    driver = LoopDriver()
    assert driver.belief.update("place", 0.0, UnmatchedQuery(*parse_keyframes(500))).updates == []
    with pytest.raises(InvalidMessageError, match="query and a match"):
        driver.belief.update("place", 0.0, DetectionFrame({}))
    assert driver.belief.get_top_hypotheses(10) == []
    tracker = Tracker.from_dict(ONE_SOURCE)
    with pytest.raises(InvalidMessageError, match="score or a verdict is NaN"):
        tracker.observe("slam", 0.0, query=500, match=20, score=math.nan)
    assert tracker.beliefs["loop"].get_top_hypotheses(10) == []


def test_release_after_ends_on_any_later_message():
    driver = LoopDriver(make_loop_config({"release_after": 2}))
    driver.send_check(500, 20, True)
    assert driver.send_check(500, 20, False).confirmed
    driver.updates += driver.belief.expire_source("icp", driver.timestamp)
    driver.send_candidates([(600, 100), (700, 300)])
    assert [
        (update.time, update.hypothesis) for update in driver.updates if update.decision == "released"
    ] == [(4, "500:20")]


def test_declared_pairs_come_first_with_their_own_name_and_prior():
    driver = LoopDriver(make_loop_config({"ids": ["20:500", "7:1"], "prior": [0.5, 0]}))
    driver.send_candidates([(500, 20), (900, 300)])
    assert driver.belief.get_top_hypotheses(5) == [
        ("20:500", approx(45 / 46)),
        ("7:1", approx(1e-6)),
        ("900:300", ISOLATED),
    ]


def test_new_settings_keep_beliefs_and_a_reset_clears_them():
    driver = LoopDriver()
    driver.send_candidates(make_run(10))
    config = make_loop_config({"prior": 0.02})
    driver.belief.configure(config.beliefs["loop"], config.sources)
    assert driver.belief.get_probability("500:200") == ISOLATED
    driver.updates += driver.belief.reset(driver.timestamp)
    assert [update.decision for update in driver.updates[10:]] == ["released"] * 4
    assert driver.send("place", 510, 210).probability == approx(posterior_binary(0.02, 0.9, 0.02))


def test_stores_are_bounded_and_candidates_evict_no_confirmed_closure(monkeypatch):
    monkeypatch.setattr(store, "MAX_UNCONFIRMED", 50)
    monkeypatch.setattr(store, "MAX_CONFIRMED", 20)
    monkeypatch.setattr(sequences, "MAX_ROBOT_PAIRS", 5)
    driver = LoopDriver()
    driver.send_check(500, 20, True)
    driver.send_candidates([(f"{i}/1", "0/0") for i in range(1, 300)])
    assert len(driver.belief.get_top_hypotheses(1000)) == 51
    assert len(driver.belief._terms._matchers["place"].sets_by_robots) == 5
    assert driver.send_check(500, 20, False).decision == "released"
    driver.send_candidates(make_run(300, start=(9000, 0)))
    assert (len(driver.belief.get_top_hypotheses(1000)), len(driver.belief.confirmed)) == (70, 20)
    assert sum(update.decision == "released" for update in driver.updates) == 1


@pytest.mark.parametrize(
    ("belief", "source", "message"),
    [
        ({"memory": 8}, {}, r"memory must be \.inf"),
        ({"ids": [7]}, {}, "'7' is not a pair"),
        ({"confirm_threshold": 0.99}, {}, r"reach only 0\.98, .*run\.ceiling"),
        ({}, {"run": {"gap": 0}}, r"reach only 0\.3125"),
    ],
)
def test_invalid_settings_are_rejected(belief, source, message):
    with pytest.raises(InputError, match=message):
        LoopDriver(make_loop_config(belief, place=RECOGNISER | source))


def test_a_candidate_expires_after_an_hour_but_a_confirmed_closure_does_not():
    tracker = Tracker.from_dict(
        {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"slam": {"belief": "loop"}}}
    )
    tracker.observe("slam", 0.0, query=10, match=1, passed=True)
    for minute in range(180):
        tracker.observe("slam", 60.0 * minute, query=1000 * (minute + 1), match=500 * minute)
    stored = dict(tracker.beliefs["loop"].get_top_hypotheses(1000))
    assert (len(stored), "10:1" in stored, "1000:0" in stored) == (62, True, False)
