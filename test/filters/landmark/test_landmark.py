import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest

from bayes_belief import Tracker
from bayes_belief.config.load import make_config
from bayes_belief.errors import InputError
from bayes_belief.filters.landmark.map_index import MapIndex
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.geometry.view import in_view, range_and_bearing
from support.configs import decisions
from support.simulated_detections import VIEW, make_landmark_settings, simulate_patrol

HOME = (0.0, 0.0, 0.0)
PAIR = {"ids": [1, 2], "x": [3.0, -3.0], "y": [0.0, 0.0]}  # 1 is ahead of HOME, and 2 behind
OPEN_SITE = {"occlusion": False}
PLAIN = {"correlation_time": 0.0, "detection_rate": 0.8, "false_alarm_rate": 0.1}


def make_tracker(belief=None, source=None, **options):
    return Tracker.from_dict(make_landmark_settings(PAIR | (belief or {}), source), **options)


def observe_ids(tracker, seconds, ids=(), robot=HOME, start=0.0):
    return [
        update
        for frame_index in range(round(seconds * 10))
        for update in tracker.observe("camera", start + frame_index / 10, ids=ids, robot=robot)
    ]


@pytest.mark.parametrize(
    ("frames", "expected"), [([[1]], 0.2963), ([[]], 0.0116), ([[1], [1], [1], [1], []], 0.9796)]
)
def test_the_plain_case_gives_the_reference_values(frames, expected):
    tracker = make_tracker({"prior": 0.05, "memory": math.inf}, PLAIN)
    for frame_index, ids in enumerate(frames):
        tracker.observe("camera", frame_index / 10, ids=ids, robot=HOME)
    assert tracker.probability("map", 1) == pytest.approx(expected, abs=5e-5)
    assert tracker.probability("map", 2) == pytest.approx(0.05)


def test_the_first_frame_has_a_row_for_every_landmark():
    rows = make_tracker().observe("camera", 0.0, ids=[99], robot=HOME)
    assert [(row.hypothesis, row.outcome) for row in rows] == [("1", "miss"), ("2", "unseen")]


def test_by_default_a_brief_occlusion_releases_nothing_but_a_removal_does():
    tracker = make_tracker()
    assert decisions(observe_ids(tracker, 5, [1])) == [("1", "confirmed"), ("2", "confirmed")]
    assert not decisions(observe_ids(tracker, 2, start=5) + observe_ids(tracker, 3, [1], start=7))
    assert decisions(observe_ids(tracker, 20, start=10)) == [("1", "released")]
    assert decisions(observe_ids(tracker, 15, [1], start=30)) == [("1", "confirmed")]


def test_with_no_occlusion_a_landmark_that_was_never_present_becomes_improbable():
    tracker = make_tracker(source=OPEN_SITE)
    observe_ids(tracker, 15)
    assert tracker.probability("map", 1) < 0.2


def test_with_no_pose_only_hits_count():
    tracker = make_tracker({"prior": 0.5, "memory": math.inf}, PLAIN)
    observe_ids(tracker, 2, robot=None)
    assert tracker.probability("map", 1) == 0.5
    tracker.observe("camera", 2.0, ids=[1])
    assert tracker.probability("map", 1) == pytest.approx(8 / 9)


def test_repeated_misses_have_less_weight_when_parked_than_when_moving():
    def compute_miss_weights(speed):
        tracker = make_tracker(
            {"memory": math.inf, "floor": 1e-15, "x": [5.9, -3.0]}, {"correlation_time": 1.0} | OPEN_SITE
        )
        rows = [
            tracker.observe("camera", frame_index / 10, ids=[], robot=(speed * frame_index / 10, 0, 0))[0]
            for frame_index in range(100)
        ]
        return [-math.log(row.likelihood_ratio) for row in rows]

    parked = compute_miss_weights(0.0)
    assert 0 < parked[99] < parked[1] < parked[0] / 10
    assert compute_miss_weights(0.5)[1] > 1.5 * parked[1]


def test_a_far_miss_has_less_weight():
    tracker = make_tracker({"x": [1.0, 5.0]}, PLAIN | {"view": VIEW | {"falloff": 0.5}})
    near, far = tracker.observe("camera", 0.0, ids=[], robot=HOME)
    assert near.p_if_true == pytest.approx(0.9 - 0.7 * math.exp(-0.25))
    assert far.p_if_true == pytest.approx(0.9 - 0.7 * math.exp(-2.25))


def test_a_blind_side_is_estimated_and_the_rest_of_the_view_still_counts():
    def list_released(trust):
        settings = make_landmark_settings(
            source={"correlation_time": 0.1, "view": VIEW | {"trust": trust}} | OPEN_SITE
        )
        tracker, all_decisions = Tracker.from_dict(settings, details=False), []
        for stamp, ids, robot in simulate_patrol(
            {3: 150}, 300, 1, d=0.8, f=0.0, is_blind=lambda bearing: bearing < 0
        ):
            all_decisions += [
                (name, decision)
                for name, decision in decisions(tracker.observe("camera", stamp, ids=ids, robot=robot))
            ]
        return [name for name, kind in all_decisions if kind == "released"]

    assert list_released(0.5) == ["3"]
    assert len(set(list_released(math.inf))) > 6


@pytest.mark.parametrize("details", [True, False])
def test_time_alone_releases_no_landmark(details):
    tracker = make_tracker(source=OPEN_SITE, details=details)
    rows = [
        update
        for minute in range(24 * 60)
        for update in tracker.observe("camera", 60.0 * minute, ids=[1], robot=HOME)
    ]
    assert decisions(rows) == [("1", "confirmed"), ("2", "confirmed")]
    assert tracker.probability("map", 2) == pytest.approx(0.5)

    behind = (0.0, 0.0, math.pi)
    observe_ids(tracker, 2, robot=None, start=86_400)
    assert not decisions(observe_ids(tracker, 1, robot=behind, start=86_402)), (
        "nor does a moment's cover after it"
    )
    assert decisions(observe_ids(tracker, 10, robot=behind, start=86_403)) == [("2", "released")]


def test_a_landmark_out_of_view_gets_a_row_only_when_decay_has_moved_it():
    tracker = make_tracker()
    rows = [update for update in observe_ids(tracker, 600, [1]) if update.hypothesis == "2"]
    assert [1 - update.probability for update in rows] == pytest.approx(
        [0.01 * 1.5**index for index in range(9)], rel=0.02
    )
    assert {update.outcome for update in rows} == {"unseen"}


def test_a_slow_detector_is_not_validated_at_a_fast_frame_rate():
    landmarks = make_tracker(
        {"prior": 0.1, "memory": 200.0}, {"detection_rate": 0.1, "correlation_time": 1.5}
    ).beliefs["map"]
    assert landmarks.can_confirm("camera", 2.0)
    assert not landmarks.can_confirm("camera", 0.03)


def test_a_fixed_sensor_needs_no_map():
    settings = {
        "beliefs": {"map": {"kind": "landmark", "ids": [1, 2]}},
        "sources": {"camera": {"belief": "map"}},
    }
    tracker = Tracker.from_dict(settings)
    observe_ids(tracker, 10, [1], robot=None)
    assert tracker.is_confirmed("map", 1)
    assert tracker.probability("map", 2) < 0.2


def test_a_frame_examines_only_nearby_landmarks():
    ids = range(10_000)
    grid = {
        "ids": list(ids),
        "x": [2.0 * (index % 100) for index in ids],
        "y": [2.0 * (index // 100) for index in ids],
    }
    config = make_config(make_landmark_settings(grid))
    index, view = MapIndex(config.beliefs["map"]), config.sources["camera"].view
    visible = index.find_visible(view, RobotPose(101.0, 100.0, 0.0))
    assert list(visible) == [4952, 4953, 5051, 5052, 5053, 5152, 5153]
    assert len(index.nearby) == 40


def test_the_cached_candidates_include_every_landmark_in_view():
    generator = random.Random(0)
    xs, ys = ([generator.uniform(-8, 8) for _ in range(300)] for _ in "xy")
    settings = make_landmark_settings({"ids": list(range(300)), "x": xs, "y": ys})
    config = make_config(settings)
    view = replace(config.sources["camera"].view, near=0.0, yaw=0.4)
    index, robot = MapIndex(config.beliefs["map"]), RobotPose(*HOME)
    for _ in range(400):
        robot = RobotPose(*(generator.gauss(value, 0.1) for value in robot))
        is_visible = in_view(view, *range_and_bearing(view, robot, np.array(xs), np.array(ys)))
        assert list(index.find_visible(view, robot)) == np.flatnonzero(is_visible).tolist()


@pytest.mark.parametrize("typo", [{"ids": [11, 2]}, {"x": [30.0, -3.0]}])
def test_starts_with_a_mistyped_map_lose_no_saved_state(typo):
    first = make_tracker(source=OPEN_SITE)
    observe_ids(first, 20)
    state = first.beliefs["map"].save_state()
    for belief in (typo, typo, {}):
        tracker = make_tracker(belief)
        tracker.beliefs["map"].restore_state(json.loads(json.dumps(state)))
        observe_ids(tracker, 0.1, robot=None)
        state = tracker.beliefs["map"].save_state()
    assert tracker.probability("map", 1) == pytest.approx(first.probability("map", 1))
    assert tracker.probability("map", 1) < 0.01
    assert not tracker.is_confirmed("map", 1)


def test_beliefs_survive_a_restart_unless_the_landmark_has_moved():
    before = make_tracker(source=OPEN_SITE)
    observe_ids(before, 20)
    state = json.loads(json.dumps(before.beliefs["map"].save_state()))
    after, moved = make_tracker(), make_tracker({"x": [4.0, -3.0]})
    for tracker in (after, moved):
        tracker.beliefs["map"].restore_state(state)
    after.change({"beliefs.map.prior": 0.98})
    assert not decisions(after.observe("camera", 5000.0, ids=[]))
    for name in (1, 2):
        assert after.probability("map", name) == pytest.approx(before.probability("map", name))
        assert after.is_confirmed("map", name) == (name == 2)
    assert moved.probability("map", 1) == pytest.approx(0.99)


@pytest.mark.parametrize(
    "state",
    [
        None,
        [],
        {"1": 0.5},
        *({"1": {"probability": p, "confirmed": True, "place": []}} for p in (2.0, math.nan, "x")),
    ],
)
def test_a_damaged_state_is_rejected_and_changes_nothing(state):
    tracker = make_tracker()
    observe_ids(tracker, 1)
    before = tracker.beliefs["map"].save_state()
    with pytest.raises(InputError, match=r"saved state of beliefs\.map"):
        tracker.beliefs["map"].restore_state(state)
    assert tracker.beliefs["map"].save_state() == before


def test_a_live_change_keeps_the_beliefs_and_reevaluates_the_decisions():
    tracker = make_tracker({"prior": 0.9})
    observe_ids(tracker, 1, robot=None)
    tracker.change({"beliefs.map.confirm_threshold": 0.8})
    assert decisions(observe_ids(tracker, 0.1, robot=None, start=1)) == [
        ("1", "confirmed"),
        ("2", "confirmed"),
    ]


@pytest.mark.parametrize(
    ("belief", "source", "message"),
    [
        ({}, {"view": VIEW}, "ids is missing"),
        ({"ids": [1]}, {"view": VIEW}, "needs both x and y"),
        (PAIR | {"prior": 0.01, "memory": 0.5}, {"view": VIEW}, "could never be confirmed"),
    ],
)
def test_settings_that_cannot_work_are_rejected(belief, source, message):
    settings = {
        "beliefs": {"map": {"kind": "landmark", **belief}},
        "sources": {"camera": {"belief": "map", **source}},
        "pose": {"topic": "pose"},
    }
    with pytest.raises(InputError, match=message):
        Tracker.from_dict(settings)


@pytest.mark.parametrize("rate", [4, 30])
@pytest.mark.parametrize("false_alarm_rate", [0.01, 0.1])
def test_false_alarms_at_the_configured_rate_do_not_keep_a_removed_landmark(rate, false_alarm_rate):
    tracker, rng, updates = make_tracker(source={"false_alarm_rate": false_alarm_rate}), random.Random(0), []
    for frame_index in range(300 * rate):
        is_hit = rng.random() < (0.8 if frame_index < 60 * rate else false_alarm_rate)
        updates += [
            update
            for update in tracker.observe("camera", frame_index / rate, ids=[1] * is_hit, robot=HOME)
            if update.decision
        ]
    confirmation, release = (update for update in updates if update.hypothesis == "1")
    assert (confirmation.decision, release.decision) == ("confirmed", "released")
    assert 60 < release.time < 90
