import math
import random
from pathlib import Path

import pytest
from pytest import approx

from bayes_belief.calibration.loop_closure.loops import fit_loop_closure
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.config.load import change_config, make_config
from bayes_belief.errors import InputError
from bayes_belief.truth import PairTruth
from bayes_belief.types import InputEvent, LoopCandidate
from support.loops import (
    ICP,
    RECOGNISER,
    SCORED_RECOGNISER,
    LoopDriver,
    generate_candidates,
    make_loop_config,
    parse_keyframes,
)

CANDIDATES, TRUTH = generate_candidates(1)
UNSCORED = [candidate._replace(score=None) for candidate in CANDIDATES]


def make_run(truth, **observations_by_source):
    events = [
        InputEvent(0.0, source, observation)
        for source, observations in observations_by_source.items()
        for observation in observations
    ]
    return RecordedRun(Path("bag"), events, truth and PairTruth(Path("truth.csv"), truth))


def fit_config(sources, *runs):
    """Return the fit, and its configuration as a node would load it."""
    config = make_loop_config(calibrating=True, **sources)
    fit = fit_loop_closure(config, "loop", list(runs))
    return fit, make_config(change_config(config, fit.settings).given)


def generate_checks(detection_rate, false_alarm_rate):
    rng = random.Random(0)
    return [
        LoopCandidate(match, query, passed=rng.random() < (detection_rate if loop else false_alarm_rate))
        for (query, match), loop in TRUTH.items()
    ]


def evaluate_config(config, candidates, truth):
    """Return the fraction of true closures that are confirmed on arrival, and the count of false ones."""
    updates = LoopDriver(config).send_candidates(candidates)
    confirmed = [loop for loop, update in zip(truth.values(), updates, strict=True) if update.confirmed]
    return sum(confirmed) / sum(truth.values()), confirmed.count(False)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("scale", [1, -0.01])
def test_the_fitted_configuration_works_on_another_drive(labelled, scale):
    runs = [generate_candidates(seed, 1000, scale=scale) for seed in (1, 2)]
    runs = [make_run(truth if labelled else None, place=candidates) for candidates, truth in runs]
    fit, config = fit_config({"place": SCORED_RECOGNISER | {"min_score": 100}}, *runs)
    recall, false_count = evaluate_config(config, *generate_candidates(4, scale=scale))
    assert (recall > 0.98, false_count, config.sources["place"].min_score) == (True, 0, None)
    assert f"For place, a {'higher' if scale > 0 else 'lower'} score is better." in fit.notes
    assert ("With no truth" in fit.verdict) == (fit.beliefs is None) == (not labelled)
    assert [key for key in fit.settings if ".run." in key] == []


@pytest.mark.parametrize(("source", "candidates"), [(SCORED_RECOGNISER, CANDIDATES), (RECOGNISER, UNSCORED)])
def test_the_written_settings_give_the_fitted_beliefs(source, candidates):
    fit, config = fit_config({"place": source}, make_run(TRUTH, place=candidates))
    replayed = [update.probability for update in LoopDriver(config).send_candidates(candidates)]
    assert sorted(replayed) == approx(sorted(fit.beliefs.values))
    hits = sum(
        probability >= 0.95 and loop for probability, loop in zip(replayed, TRUTH.values(), strict=True)
    )
    assert fit.operating_point.true_positives == hits
    assert (fit.counts[0].events, fit.counts[0].trials) == (sum(TRUTH.values()), len(TRUTH))


def test_each_of_two_recognisers_gets_its_own_weight():
    selective = [
        candidate
        for i, candidate in enumerate(UNSCORED)
        if (i % 15 == 0 if TRUTH[candidate[:2]] else i % 45 == 0)
    ]
    _, config = fit_config(
        {"place": RECOGNISER, "selective": RECOGNISER | {"run": {"gap": 0}}},
        make_run(TRUTH, place=UNSCORED, selective=selective),
    )
    true_fraction = sum(TRUTH[candidate[:2]] for candidate in selective) / len(selective)
    assert LoopDriver(config).send("selective", 500, 20).probability == approx(true_fraction, abs=0.05)
    assert LoopDriver(config).send("place", 500, 20).probability < 0.05


def test_rates_are_counted_where_the_truth_lists_pairs_never_proposed():
    rng = random.Random(0)
    proposed = [
        candidate._replace(hit=rng.random() < (0.8 if TRUTH[candidate[:2]] else 0.1))
        for candidate in UNSCORED
    ]
    _, config = fit_config({"place": RECOGNISER}, make_run(TRUTH, place=proposed))
    assert config.sources["place"].rates == approx((0.8, 0.1), abs=0.03)


@pytest.mark.parametrize("truth", [TRUTH, None])
def test_a_checks_rates_are_counted(truth):
    run = make_run(truth, place=CANDIDATES, icp=generate_checks(0.1, 0.9) + generate_checks(0.7, 0.1))
    fit, config = fit_config({"place": SCORED_RECOGNISER, "icp": ICP, "mute": ICP}, run)
    assert config.sources["icp"].rates == approx((0.7, 0.1), abs=0.03)
    assert "mute sent nothing in these bags, so its settings are unchanged." in fit.notes


def test_checks_alone_give_their_rates_and_the_fraction_of_true_pairs():
    scored = ICP | {"fields": ICP["fields"] | {"score": "fitness"}}
    _, config = fit_config({"icp": scored}, make_run(TRUTH, icp=generate_checks(0.7, 0.1)))
    assert LoopDriver(config).send_check(500, 20, True).prior == approx(
        sum(TRUTH.values()) / len(TRUTH), abs=0.001
    )


def test_a_check_gives_the_labels_where_there_are_no_scores():
    run = make_run(None, place=UNSCORED, icp=generate_checks(0.95, 0.01))
    fit, config = fit_config({"place": RECOGNISER, "icp": ICP}, run)
    recall, false_count = evaluate_config(config, UNSCORED, TRUTH)
    assert (recall > 0.8, false_count, config.sources["icp"].rates) == (True, 0, (0.95, 0.01))
    assert "verdicts of icp" in fit.verdict


def test_one_revisit_is_reported_as_a_small_sample():
    first = list(TRUTH.values()).index(True)
    fit, _ = fit_config({"place": SCORED_RECOGNISER}, make_run(TRUTH, place=CANDIDATES[: first + 50]))
    assert fit.counts[0].has_few_events


def test_the_fit_does_not_depend_on_the_unit_or_direction_of_scores():
    results = []
    for scale in (1, -0.001, 500):
        candidates, truth = generate_candidates(3, scale=scale)
        _, config = fit_config({"place": SCORED_RECOGNISER}, make_run(truth, place=candidates))
        results.append(evaluate_config(config, *generate_candidates(4, scale=scale)))
    assert results[0] == results[1] == results[2]
    assert results[0] == (approx(1, abs=0.02), 0)


@pytest.mark.parametrize("score", [None, 1.0, "noise"])
def test_runs_alone_are_fitted_where_scores_are_uninformative(score):
    def generate_uninformative(seed):
        candidates, truth = generate_candidates(seed, separation=0)
        return candidates if score == "noise" else [
            candidate._replace(score=score) for candidate in candidates
        ], truth

    _, config = fit_config(
        {"place": SCORED_RECOGNISER if score else RECOGNISER},
        make_run(TRUTH, place=generate_uninformative(1)[0]),
    )
    recall, false_count = evaluate_config(config, *generate_uninformative(2))
    assert recall > 0.7
    assert false_count < 0.02 * recall * sum(generate_uninformative(2)[1].values())


def test_a_long_steady_run_of_poor_scores_is_not_confirmed():
    _, config = fit_config({"place": SCORED_RECOGNISER}, make_run(TRUTH, place=CANDIDATES))
    assert (
        max(
            update.probability
            for update in LoopDriver(config).send_candidates(
                [(query, query - 300, 0.0) for query in range(1000, 2000)]
            )
        )
        < 0.1
    )


def test_the_fit_is_robust_to_extreme_scores():
    extreme_scores = iter([-1e308, -math.inf, 1e9] * 3)
    corrupted = [
        candidate if TRUTH[candidate[:2]] else candidate._replace(score=next(extreme_scores, candidate.score))
        for candidate in CANDIDATES
    ]
    recall, false_count = evaluate_config(
        fit_config({"place": SCORED_RECOGNISER}, make_run(TRUTH, place=corrupted))[1], *generate_candidates(4)
    )
    assert (recall > 0.95, false_count) == (True, 0)


def test_a_check_seen_on_few_closures_cannot_confirm_by_itself():
    verdicts = generate_checks(1, 0)
    small_sample = [candidate for candidate in verdicts if candidate.passed][:12] + [
        candidate for candidate in verdicts if not candidate.passed
    ][:12]
    _, config = fit_config(
        {"place": RECOGNISER, "icp": ICP}, make_run(TRUTH, place=UNSCORED, icp=small_sample)
    )
    assert config.sources["icp"].rates == approx((0.815, 0.185), abs=0.001)
    assert not LoopDriver(config).send_check(500, 20, True).confirmed


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (
            make_run({parse_keyframes(1, 2): True, parse_keyframes(3, 4): False}, place=CANDIDATES),
            "truth.csv names no pair",
        ),
        (make_run(dict.fromkeys(TRUTH, True), place=CANDIDATES), "one class only.*label some with 0"),
        (make_run(dict.fromkeys(TRUTH, False), place=CANDIDATES), "one class only.*label some with 1"),
        (
            make_run(
                TRUTH,
                place=[candidate for candidate in CANDIDATES if TRUTH[candidate[:2]]],
                icp=generate_checks(1, 0),
            ),
            "not both true",
        ),
        (make_run(TRUTH, place=CANDIDATES, icp=generate_checks(0.1, 0.9)), "icp passes false.*inverted"),
        (
            make_run(None, place=generate_candidates(1, revisits=0)[0]),
            "cannot tell true loop closures from false.*--truth",
        ),
        (make_run(None, icp=generate_checks(0.9, 0.1)), "checks alone cannot be judged"),
        (
            make_run(TRUTH, place=[candidate for i, candidate in enumerate(CANDIDATES) if i % 100 == 7]),
            "takes 10 of each",
        ),
        (make_run(TRUTH), "no candidate or check for loop"),
    ],
)
def test_insufficient_data_is_rejected(run, message):
    with pytest.raises(InputError, match=message):
        fit_config({"place": SCORED_RECOGNISER, "icp": ICP}, run)


def test_the_reported_count_is_the_filters_whichever_keyframe_is_named_first():
    mixed = [
        LoopCandidate(candidate.match, candidate.query, candidate.score) if i % 2 else candidate
        for i, candidate in enumerate(CANDIDATES)
    ]
    fit, config = fit_config({"place": SCORED_RECOGNISER}, make_run(TRUTH, place=mixed))
    assert fit.operating_point.recall == evaluate_config(config, mixed, TRUTH)[0] > 0.98
