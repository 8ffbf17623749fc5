"""Fitting marker and landmark models to simulated detectors whose true rates are known."""

import math
import random
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from bayes_belief import Tracker
from bayes_belief.calibration.detector import without_truth
from bayes_belief.calibration.detector.landmark import LandmarkFitter
from bayes_belief.calibration.job import apply_results, fit_belief
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.config.load import make_config
from bayes_belief.errors import InputError
from bayes_belief.filters.bayes import posterior_binary
from bayes_belief.filters.landmark.belief import LandmarkBelief
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.truth import IntervalTruth
from bayes_belief.types import NO_DETECTIONS, DetectionFrame, InputEvent
from support.configs import marker_settings
from support.simulated_detections import (
    START,
    generate_visible_intervals,
    make_landmark_settings,
    make_marker_run,
    simulate_patrol,
)
from support.warehouse import Warehouse

SPANS = generate_visible_intervals([7, 8, 9], 300, 1)
REMOVED = {3: 100, 7: 150, 9: 200}
BOTH = pytest.mark.parametrize("labelled", [True, False])


def fit_runs(runs, settings=None):
    """Return the fit, and its belief and camera as a tracker loads them."""
    config = make_config(settings or marker_settings(), calibrating=True)
    (name,) = config.beliefs
    fit = fit_belief(config, name, runs)
    config = Tracker(apply_results(config, [fit])).config
    return fit, config.beliefs[name], config.sources["camera"]


def attach_truth(run, spans):
    return replace(run, truth=IntervalTruth(Path("truth.csv"), spans))


def make_patrol_run(labelled, **detector):
    frames = simulate_patrol(REMOVED, 300, 1, **detector)
    events = [
        InputEvent(t, "camera", DetectionFrame(dict.fromkeys(map(str, ids)), NO_DETECTIONS, robot))
        for t, ids, robot in frames
    ]
    spans = {str(i): [(START, START + REMOVED.get(i, 300))] for i in range(12)}
    return RecordedRun(Path("bag"), events, IntervalTruth(Path("truth.csv"), spans) if labelled else None)


@BOTH
def test_a_detectors_rates_prior_and_memory_are_recovered(labelled):
    _, belief, camera = fit_runs([make_marker_run(SPANS, 300, 1, labelled=labelled, d=0.7, f=0.03, rho=0.6)])
    assert camera.rates == pytest.approx((0.7, 0.03), abs=0.03, rel=0)
    assert camera.correlation_time == pytest.approx(-0.1 / math.log(0.6), rel=0.15)
    assert belief.prior == pytest.approx(8 / 28, abs=0.06)
    assert belief.memory == pytest.approx(8 * 20 / 28, rel=0.25)
    assert belief.company is None


@BOTH
def test_a_flawless_detector_is_measured_as_nearly_so(labelled):
    _, _, camera = fit_runs([make_marker_run(SPANS, 300, 1, labelled=labelled, d=1.0, f=0.0)])
    assert camera.detection_rate > 0.97
    assert camera.false_alarm_rate < 0.005


@BOTH
@pytest.mark.parametrize("direction", [1, -1])
def test_a_scores_direction_and_weight_are_found(labelled, direction):
    def score(true, rng):
        return direction * rng.gauss(2 * true, 1)

    _, _, camera = fit_runs([make_marker_run(SPANS, 300, 1, labelled=labelled, f=0.1, score=score)])
    model = camera.score_model
    log_ratios = np.interp(direction * np.array([0, 1, 2]), model.scores, model.log_ratios)
    assert log_ratios == pytest.approx([-2, 0, 2], abs=0.7)


def test_a_score_model_replaces_limits_but_useless_scores_leave_them():
    settings = marker_settings({}, {"min_score": 0.5})
    informative_run = make_marker_run(SPANS, 300, 1, f=0.1, score=lambda true, rng: rng.gauss(2 * true, 1))
    _, _, camera = fit_runs([informative_run], settings)
    assert (camera.min_score, camera.detection_rate) == (None, pytest.approx(0.7, abs=0.03))
    fit, _, camera = fit_runs(
        [make_marker_run(SPANS, 300, 1, f=0.1, score=lambda _, rng: rng.random())], settings
    )
    assert (camera.min_score, camera.score_model) == (0.5, None)
    assert camera.detection_rate == pytest.approx(0.35, abs=0.03)
    assert "score alike" in fit.notes[0]


def test_a_voting_source_gets_the_rates_of_single_frames():
    _, _, camera = fit_runs(
        [make_marker_run(SPANS, 300, 1, d=0.7, f=0.2)], marker_settings({}, {"vote": [2, 3]})
    )
    assert camera.rates == pytest.approx((0.7, 0.2), abs=0.05, rel=0)


def test_two_cameras_each_get_separate_rates_though_one_times_out():
    first, second = make_marker_run(SPANS, 300, 1, d=0.9), make_marker_run(SPANS, 150, 2, d=0.5)
    rear = [
        *(replace(event, source="rear") for event in second.events),
        InputEvent(START + 151, "rear", None),
    ]
    events = sorted(first.events + rear, key=lambda event: event.time)
    settings = marker_settings()
    settings["sources"] |= {"rear": {"belief": "tag"}, "spare": {"belief": "tag"}}
    fit, _, _ = fit_runs([replace(first, events=events)], settings)
    hits = [count.rate for count in fit.counts if count.label.endswith("hits when in view")]
    assert hits == pytest.approx([0.9, 0.5], abs=0.04)
    assert fit.beliefs.compute_log_loss() < 0.08
    assert "spare had nothing in view" in fit.notes[-1]


def test_company_is_written_only_for_covisible_markers():
    group = generate_visible_intervals([7, 8], 900, 3)
    together = {name: group["7" if i < 3 else "8"] for i, name in enumerate("123456")}
    settings = marker_settings({"ids": list(together)})
    _, belief, _ = fit_runs([make_marker_run(together, 900, 1, d=0.12, f=0.001, rate=4)], settings)
    assert belief.company.shares[0] > 2 * belief.company.shares[2]  # 1 with 2, and 1 with 4
    settings = marker_settings({"ids": [7, 8, 9], "company": {"strength": 5.0}})
    assert fit_runs([make_marker_run(SPANS, 120, 1)], settings)[1].company is None


def test_ids_that_the_truth_does_not_name_are_left_out():
    run = attach_truth(make_marker_run(SPANS, 300, 1), {"7": SPANS["7"]})
    fit, _, camera = fit_runs([run], marker_settings())
    assert camera.false_alarm_rate == pytest.approx(0.03, abs=0.01)
    assert "left out as unlabelled: 8, 9" in fit.notes[0]


def test_long_runs_use_some_of_their_frames_and_ids(monkeypatch):
    monkeypatch.setattr(without_truth, "MAX_OBSERVATIONS", 3000)
    monkeypatch.setattr(without_truth, "MAX_EVENTS", 1500)
    monkeypatch.setattr(without_truth, "CHUNK_SIZE", 750)
    fit, _, camera = fit_runs([make_marker_run(SPANS, 300, 1, labelled=False)])
    assert camera.detection_rate == pytest.approx(0.7, abs=0.04)
    assert sum(count.trials for count in fit.counts) == 2 * 1500


@BOTH
def test_a_landmark_sensor_is_measured(labelled):
    fit, _, _ = fit_runs([make_patrol_run(labelled, d=0.6, f=0.01)], make_landmark_settings())
    hits, false_alarms = (count.rate for count in fit.counts[-2:])
    assert hits == pytest.approx(0.6 if labelled else 0.6 * 3150 / 3600, abs=0.03)
    assert false_alarms == pytest.approx(0.01, abs=0.007)


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        ({"d": 0.2, "f": 0.2}, "look alike throughout"),
        ({"d": 0.05, "f": 0.05, "rho": 0.9}, "look alike throughout"),
        ({"d": 0.003, "f": 0.0}, "there are only \\d+ hits"),
    ],
)
def test_without_truth_noise_and_bursts_are_rejected(detector, message):
    with pytest.raises(InputError, match=f"cannot tell true from false .* {message}.* pass --truth"):
        fit_runs([make_marker_run(SPANS, 300, 1, labelled=False, **detector)])


def test_without_truth_a_period_of_dropouts_is_not_fitted_as_false_alarms():
    generator = random.Random(0)
    hits = [generator.random() < (0.55 if index // 150 % 3 == 2 else 0.95) for index in range(1800)]
    events = [
        InputEvent(START + index / 30, "camera", DetectionFrame({"7": None} if is_hit else {}))
        for index, is_hit in enumerate(hits)
    ]
    with pytest.raises(InputError, match=r"rate of camera would exceed 0\.1, .* dropouts; pass --truth"):
        fit_runs([RecordedRun(Path("bag"), events, None)])


def test_calibration_among_racks_keeps_the_occlusion_model():
    warehouse = Warehouse(aisle_count=2, length=8.0, tags_per_aisle=4, frame_rate=3.0)
    frames = list(warehouse.drive_lap())
    spans = {str(name): [(START, warehouse.timestamp if name == 2 else math.inf)] for name in warehouse.tags}
    del warehouse.tags[2]
    frames += warehouse.drive_lap()
    events = [
        InputEvent(timestamp, "camera", DetectionFrame(dict.fromkeys(map(str, ids)), robot=RobotPose(*robot)))
        for timestamp, robot, ids, _ in frames
    ]
    run = RecordedRun(Path("bag"), events, IntervalTruth(Path("truth.csv"), spans))
    fit, _, camera = fit_runs([run], warehouse.make_settings())
    assert camera.occlusion
    assert fit.log_losses["tuned, with no occlusion"] > fit.log_losses["as written"]


@pytest.mark.parametrize(
    ("source", "initial_loss", "is_fit_kept"),
    [({}, 0.99, True), ({}, 0.9, False), ({"detection_rate": 0.8}, 0.99, False)],
)
def test_measured_landmark_rates_win_a_tie_with_the_defaults_only(source, initial_loss, is_fit_kept):
    config = make_config(make_landmark_settings(source=source), calibrating=True)
    fitter = LandmarkFitter(LandmarkBelief, config, "map", [make_patrol_run(True)])
    fitter.adopt_settings({"sources.camera.detection_rate": 0.7})
    objective = Mock()
    objective.predict.return_value.compute_log_loss.side_effect = [initial_loss, 1.0]
    fitter.select_better_model(objective)
    assert bool(fitter.fit.settings) == is_fit_kept


def test_a_run_with_no_pose_adds_no_misses_and_is_rejected_alone():
    run = make_patrol_run(True)
    frames = [
        replace(event, observation=DetectionFrame({} if index else {"0": None}))
        for index, event in enumerate(run.events)
    ]
    run_without_pose = replace(run, events=frames)
    assert (
        fit_runs([run, run_without_pose], make_landmark_settings())[0].counts[2]
        == fit_runs([run], make_landmark_settings())[0].counts[2]
    )
    with pytest.raises(InputError, match="was ever in view; check x, y and view"):
        fit_runs([run_without_pose], make_landmark_settings())


def test_without_truth_a_wrong_map_is_detected():
    settings = make_landmark_settings({"ids": [*range(6, 12), *range(6)]})
    with pytest.raises(InputError, match="hits about as often away from the map positions; check x, y"):
        fit_runs([make_patrol_run(False)], settings)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ({"7": [(10.0, 20.0)]}, r"\(10.0 to 20.0 s\) does not overlap the time of bag"),
        ({"70": SPANS["7"]}, "names no id in bag: it has 70, but the bag has"),
        ({name: [(START, START + 59.9)] for name in SPANS}, "one class only: every id in it is always true"),
        ({"7": []}, "one class only: every id in it is always false"),
        (
            {"7": [(START + index, START + index + 0.5) for index in range(60)]},
            "cannot tell true from false: it hit on",
        ),
    ],
)
def test_unusable_truth_is_rejected(spans, message):
    with pytest.raises(InputError, match=message):
        fit_runs([attach_truth(make_marker_run(SPANS, 60, 1), spans)], marker_settings())


def test_a_detector_too_weak_to_confirm_as_counted_is_tuned_until_it_can():
    fit, belief, _ = fit_runs([make_marker_run(SPANS, 120, 1, d=0.3, f=0.15, rho=0.8, rate=30)])
    assert belief.confirm_threshold == 0.95
    assert any("tuned" in note for note in fit.notes)
    assert fit.operating_point.true_positives > 0


def make_fitted_tracker(fit, settings):
    return Tracker(apply_results(make_config(settings), [fit]))


@BOTH
@pytest.mark.parametrize(
    "detector",
    [{"d": 1.0, "f": 0.0}, {"d": 0.8, "f": 0.002}, {"score": lambda true, rng: rng.gauss(9 * true, 1)}],
)
def test_no_measured_model_confirms_on_one_frame(labelled, detector):
    fit, _, _ = fit_runs([make_marker_run(SPANS, 120, 1, labelled=labelled, **detector)], marker_settings())
    tracker = make_fitted_tracker(fit, marker_settings())
    tracker.observe("camera", 0.0, ids=[5], scores=[100])
    assert fit.settings
    assert not tracker.is_confirmed("tag", 5)
    for index in range(1, 4):
        tracker.observe("camera", index / 10, ids=[5], scores=[100])
    assert tracker.is_confirmed("tag", 5)


@pytest.mark.parametrize(
    "detector",
    [{"d": 1.0, "f": 0.0, "rate": rate} for rate in (2, 10, 30)]
    + [{"d": 0.9, "f": 0.0}, {"d": 0.6, "f": 0.02}],
)
def test_one_visit_of_one_tag_is_enough_with_no_truth(detector):
    run = make_marker_run({"7": [(START + 14, START + 39)]}, 66, 1, labelled=False, **detector)
    fit, _, camera = fit_runs([run], marker_settings())
    assert detector["d"] - 0.1 < camera.detection_rate < detector["d"] + 0.05
    assert camera.false_alarm_rate > detector["f"] / 2
    tracker = make_fitted_tracker(fit, marker_settings())
    updates = [
        update
        for event in run.events
        for update in tracker.observe("camera", event.time, ids=event.observation.hits)
    ]
    assert [update.time - START for update in updates if update.decision] == pytest.approx(
        [14.5, 41], abs=1.5
    )


def test_small_counts_get_the_conservative_end_of_their_intervals():
    fit, _, camera = fit_runs(
        [make_marker_run({"7": [(START + 3, START + 6)]}, 9, 1, d=1, f=0)], marker_settings()
    )
    true, false = fit.counts[-2:]
    assert (true.events, true.trials, false.events, false.trials) == (30, 30, 0, 60)
    assert camera.rates == pytest.approx((true.compute_interval()[0], false.compute_interval()[1]), rel=0.01)


def test_one_hit_does_not_reconfirm_a_released_landmark():
    settings = make_landmark_settings(source={"detection_rate": 0.99, "correlation_time": 0.0})
    fit, _, camera = fit_runs([make_patrol_run(True, d=0.3, f=0.0)], settings)
    assert fit.settings
    assert posterior_binary(0.2, *camera.rates) < 0.95


def test_with_no_truth_only_a_fixed_sensors_rates_are_written():
    assert fit_runs([make_patrol_run(False)], make_landmark_settings())[0].settings == {}
    run = make_marker_run({name: [(START, math.inf)] for name in "12"}, 60, 1, labelled=False, d=0.4)
    _, _, camera = fit_runs([run], marker_settings({"kind": "landmark", "ids": [1, 2]}))
    assert camera.detection_rate == pytest.approx(0.4, abs=0.03)


@BOTH
def test_a_model_that_cannot_be_beaten_is_kept(labelled):
    run = make_marker_run(SPANS, 120, 1, labelled=labelled, d=1.0, f=0.0)
    best = marker_settings(
        {"prior": 0.3}, {"detection_rate": 0.9999, "false_alarm_rate": 1e-6, "correlation_time": 0}
    )
    fit, _, _ = fit_runs([run], best)
    assert fit.settings == {}
    assert "is kept" in fit.verdict


def test_with_no_truth_the_rates_of_located_markers_are_left_to_the_node():
    run, origin = make_marker_run(SPANS, 60, 1, labelled=False), (0, 0, 0, 0, 0, 0, 1)

    def add_poses(frame):
        detections = replace(frame.detections, poses=[(0, 0, 2, 0, 0, 0, 1)] * len(frame.hits))
        return replace(frame, detections=detections, sensor=origin)

    events = [replace(event, observation=add_poses(event.observation)) for event in run.events]
    assert fit_runs([run])[0].settings
    assert not fit_runs([replace(run, events=events)])[0].settings


def test_a_landmarks_hits_are_counted_in_the_estimated_view_if_none_is_given():
    settings = make_landmark_settings()
    del settings["sources"]["camera"]["view"]
    fit, _, camera = fit_runs([make_patrol_run(True, d=0.6)], settings)
    rates = {count.label: count.rate for count in fit.counts}
    assert rates["camera: hits when in place"] == pytest.approx(0.6, abs=0.05)
    assert camera.view is None
