"""What the marker kind does with its default settings, and with each option."""

import itertools
import random

import pytest

from bayes_belief import InputError, Tracker
from bayes_belief.filters.marker.belief import MAX_UNDECLARED_IDS
from support.configs import decisions, marker_settings, marker_tracker, plain_settings


def observe_pattern(tracker, pattern, rate=30, start=0.0, source="camera"):
    """Send one frame for each letter, H a hit on id 7 and M a miss, and return the updates."""
    frames = enumerate(pattern)
    return [
        update
        for index, outcome in frames
        for update in tracker.observe(source, start + index / rate, ids=[7] * (outcome == "H"))
    ]


def get_decision_times(updates, decision):
    return [update.time for update in updates if update.decision == decision]


def make_two_camera_settings(**belief):
    settings = marker_settings(belief)
    settings["sources"]["rear"] = {"belief": "tag"}
    return settings


@pytest.mark.parametrize("miss_count", [0, 1, 300])
def test_a_three_frame_false_alarm_is_not_confirmed(miss_count):
    updates = observe_pattern(marker_tracker(), "M" * miss_count + "HHH" + "M" * 60)
    assert decisions(updates) == []
    assert sum(update.outcome == "hit" for update in updates) == 3


@pytest.mark.parametrize("seed", range(5))
def test_ten_minutes_of_false_alarms_are_not_confirmed(seed):
    rng = random.Random(seed)
    pattern = rng.choices("HM", [0.1, 0.9], k=18_000)
    assert decisions(observe_pattern(marker_tracker(), pattern)) == []


@pytest.mark.parametrize("phase", range(4))
def test_four_frames_of_five_confirm_within_a_second_at_any_rate(phase):
    delays = []
    for rate in (10, 30, 60):
        updates = observe_pattern(marker_tracker(), "M" * 5 * rate + ("HHHHM" * rate)[phase:], rate)
        delays.append(get_decision_times(updates, "confirmed")[0] - 5)
    assert max(delays) <= 1
    assert max(delays) <= 2 * min(delays)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_confirmed_tag_survives_flicker_and_a_gap(rate):
    gap = "M" * round(0.9 * rate)
    tracker = marker_tracker()
    updates = observe_pattern(
        tracker, "H" * 2 * rate + "HHHMM" * 4 * rate + "H" * rate + gap + "H" * rate, rate
    )
    updates += observe_pattern(tracker, "H" * rate, rate, start=updates[-1].time + 0.9)
    assert decisions(updates) == [("7", "confirmed")]


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_tag_that_leaves_is_released_in_time(rate):
    updates = observe_pattern(marker_tracker(), "H" * 5 * rate + "M" * 3 * rate, rate)
    last_hit = max(update.time for update in updates if update.outcome == "hit")
    assert 1 <= get_decision_times(updates, "released")[0] - last_hit <= 1.5 + 1e-9


def test_a_timeout_releases_the_marker_and_its_belief_decays():
    tracker = marker_tracker()
    observe_pattern(tracker, "H" * 31)
    assert tracker.advance(1.99) == []
    (release,) = tracker.advance(2.4)
    assert (release.time, release.decision, release.outcome) == (pytest.approx(2.0), "released", "stale")
    tracker.advance(200.0)
    assert tracker.probability("tag", 7) == pytest.approx(0.05)


def test_a_slow_detector_times_out_after_three_frame_periods():
    tracker = marker_tracker({"memory": 1000.0})
    assert decisions(observe_pattern(tracker, "HHHHHH", rate=0.5)) == [("7", "confirmed")]
    assert tracker.advance(15.9) == []
    assert decisions(tracker.advance(16.1)) == [("7", "released")]


@pytest.mark.parametrize("lag", [0.0, 3.0, -3.0])
def test_a_second_camera_that_never_sees_it_changes_nothing(lag):
    pattern = "H" * 30 + "HHHMM" * 10 + "M" * 45
    single_camera = observe_pattern(marker_tracker(), pattern, start=10)
    tracker = Tracker.from_dict(make_two_camera_settings())
    updates = []
    for index, frame in enumerate(pattern):
        updates += tracker.observe("rear", 10 + index / 30 - lag, ids=[])
        updates += observe_pattern(tracker, frame, start=10 + index / 30)
    front = [update for update in updates if update.source == "camera"]
    assert [update.probability for update in front[: len(single_camera)]] == pytest.approx(
        [update.probability for update in single_camera], abs=1e-6
    )
    assert [(update.time, update.decision) for update in updates if update.decision] == [
        (update.time, update.decision) for update in single_camera if update.decision
    ]
    assert tracker.reset_count == 0


def test_it_is_released_when_the_only_detecting_camera_times_out():
    tracker = Tracker.from_dict(make_two_camera_settings())
    updates = []
    for index in range(120):
        updates += tracker.observe("rear", index / 30, ids=[]) + (
            observe_pattern(tracker, "H", start=index / 30) if index <= 30 else []
        )
    assert get_decision_times(updates, "released") == [pytest.approx(2.0)]


def test_product_multiplies_the_ratios_of_two_cameras():
    tracker = Tracker.from_dict(make_two_camera_settings(combine="product"))
    tracker.observe("camera", 1.0, ids=[7, 8])
    tracker.observe("rear", 1.0, ids=[7])
    assert [tracker.probability("tag", id) for id in (7, 8)] == pytest.approx([64 / 83, 16 / 187])


def test_a_late_first_detection_equals_a_declared_id():
    pattern = "M" * 100 + "HHMH"
    declared = observe_pattern(marker_tracker({"ids": [7]}), pattern)
    late = observe_pattern(marker_tracker(), pattern)
    assert declared[-4:] == late


def test_each_declared_id_has_its_own_prior():
    tracker = Tracker.from_dict(plain_settings({"ids": [1, 2], "prior": [0.5, 0.01]}))
    updates = tracker.observe("camera", 0.0, ids=[1, 2, 3])
    assert [update.probability for update in updates] == pytest.approx([0.8889, 0.0748, 0.0748], abs=5e-5)


def test_a_context_prior_confirms_nothing_by_itself():
    tracker = marker_tracker({"ids": [7]}, {"timeout": 1000.0})
    tracker.set_prior("tag", 1.0)
    assert tracker.probability("tag", 7) == pytest.approx(0.05)
    updates = observe_pattern(tracker, "MMM", rate=0.01)
    assert updates[-1].probability > 0.95
    assert decisions(updates) == []


def test_the_floor_holds_on_both_sides():
    tracker = Tracker.from_dict(plain_settings({"floor": 1e-3}))
    values = [update.probability for update in observe_pattern(tracker, "H" * 50 + "M" * 50)]
    assert (min(values), max(values)) == pytest.approx((1e-3, 1 - 1e-3))


def test_a_vote_that_fails_is_a_miss_and_blocks_do_not_overlap():
    updates = observe_pattern(Tracker.from_dict(plain_settings(source={"vote": [3, 5]})), "MMMHH" + "HMMMM")
    odds = [0.05 / 0.95 * (0.05792 / 0.99144) ** blocks for blocks in (1, 2)]
    assert [update.probability for update in updates if update.outcome != "vote"] == pytest.approx(
        [value / (1 + value) for value in odds]
    )


def test_scores_limit_and_weight_hits():
    model = {"scores": [20.0, 60.0], "log_ratios": [-1.0, 1.0]}
    tracker = Tracker.from_dict(plain_settings({"ids": [1]}, {"min_score": 10.0, "score_model": model}))
    updates = tracker.observe("camera", 0.0, ids=[1, 2, 3, 3], scores=[5, 40, 100, 30])
    assert [update.likelihood_ratio for update in updates] == pytest.approx([2 / 9, 8, 8 * 2.718282])


def test_a_trigger_lets_one_frame_count():
    tracker = marker_tracker(source={"trigger_topic": "look"})
    assert observe_pattern(tracker, "HHH") == []
    tracker.trigger("camera")
    assert [update.probability for update in observe_pattern(tracker, "HHH", start=0.1)] == pytest.approx(
        [8 / 27]
    )


def test_motion_raises_the_ratio_of_a_repeated_hit():
    def get_second_hit_ratio(x):
        tracker = marker_tracker(source={"correlation_time": 0.2})
        tracker.observe("camera", 0.0, ids=[7], robot=(0, 0, 0))
        return tracker.observe("camera", 0.01, ids=[7], robot=(x, 0, 0))[0].likelihood_ratio

    assert get_second_hit_ratio(0) < 1.1
    assert get_second_hit_ratio(10) == pytest.approx(8)


def test_one_off_ids_confirm_nothing_and_are_evicted():
    tracker, ids = marker_tracker(), itertools.count()
    for index in range(600):
        updates = tracker.observe("camera", index / 30, ids=[next(ids), next(ids)])
        assert decisions(updates) == []
    assert len(updates) < 80


def test_the_id_count_is_bounded_and_confirmed_ids_are_not_evicted():
    tracker, ids = marker_tracker(), itertools.count(100)
    observe_pattern(tracker, "H" * 30)
    for index in range(12):
        updates = tracker.observe("camera", 1 + index / 30, ids=[7, *itertools.islice(ids, 1000)])
    assert len(updates) <= MAX_UNDECLARED_IDS + 1002
    assert list(tracker.beliefs["tag"].confirmed) == ["7"]


def test_families_are_never_merged():
    tracker = marker_tracker()
    updates = tracker.observe("camera", 0.0, ids=[3, 3], families=["tag16h5", "tag36h11"])
    assert [update.hypothesis for update in updates] == ["tag16h5:3", "3"]
    pinned = marker_tracker({"family": "25h9"})
    assert pinned.observe("camera", 0.0, ids=[3], families=["tag36h11"])[0].hypothesis == "tag36h11:3"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"source": "camra", "t": 1.0, "ids": []}, "did you mean 'camera'"),
        ({"source": "camera", "t": float("nan"), "ids": [7]}, "t must be a finite number"),
        ({"source": "camera", "t": 1.0, "ids": [7, float("nan")]}, "finite number"),
        ({"source": "camera", "t": 1.0, "ids": [7], "scores": [float("inf")]}, "infinite"),
        ({"source": "camera", "t": 1.0, "ids": 7}, "must be a list"),
        ({"source": "camera", "t": 1.0, "query": 5, "match": 1}, "takes ids"),
    ],
)
def test_a_bad_call_is_rejected_and_changes_nothing(call, message):
    tracker = marker_tracker()
    tracker.observe("camera", 0.9, ids=[7.0])
    with pytest.raises(InputError, match=message):
        tracker.observe(**call)
    assert tracker.probability("tag", 7) == pytest.approx(8 / 27)
