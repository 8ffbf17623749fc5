"""The fitter, on a belief whose best settings can be worked out by hand."""

import numpy as np
import pytest

from bayes_belief.calibration.fitter import Fitter, Objective, ParameterRange
from bayes_belief.calibration.model import Episode
from bayes_belief.config.load import make_config
from bayes_belief.filters.marker.belief import MarkerBelief
from bayes_belief.types import DetectionFrame, InputEvent
from support.configs import marker_settings

PRIOR = "beliefs.tag.prior"
PARAMETER_RANGES = {PRIOR: ParameterRange(0.05, 1e-4, 0.99)}


@pytest.fixture
def fitter():
    return Fitter(MarkerBelief, make_config(marker_settings()), "tag")


def make_objective(true_count, false_count, **options):
    """Return an objective that queries repeatedly after one hit, whose likelihood ratio is 8."""
    count = true_count + false_count
    episode = Episode([InputEvent(0.0, "camera", DetectionFrame({"7": None}))], {0: ["7"] * count})
    return Objective([episode], np.arange(count) < true_count, np.arange(count), count, **options)


def test_it_finds_the_prior_under_which_the_posterior_is_right(fitter):
    assert fitter.fit_parameters(make_objective(8000, 2000), PARAMETER_RANGES)[PRIOR] == pytest.approx(
        1 / 3, abs=0.005
    )


def test_little_data_leaves_a_setting_near_its_centre(fitter):
    assert (
        0.05
        < fitter.fit_parameters(make_objective(1, 0), {PRIOR: PARAMETER_RANGES[PRIOR]._replace(width=0.3)})[
            PRIOR
        ]
        < 0.06
    )


def test_fit_satisfies_a_constraint(fitter):
    fitted = fitter.fit_parameters(
        make_objective(80, 20),
        PARAMETER_RANGES,
        constraint_violation=lambda model: 10 * (model.belief.prior - 0.2),
    )
    assert fitted[PRIOR] == pytest.approx(0.2, abs=0.01)


def test_fit_respects_the_replay_limit(fitter):
    calls = []
    fitter.fit_parameters(
        make_objective(8000, 2000, link=lambda _, beliefs: calls.append(beliefs) or beliefs),
        PARAMETER_RANGES,
        replays=5,
    )
    assert 3 <= len(calls) <= 5


@pytest.mark.parametrize(("count", "adopted"), [(1, False), (99, True)])
def test_insignificant_gain_is_not_adopted(fitter, count, adopted):
    assert fitter.adopt_if_better(make_objective(4 * count, count), "tuned", {PRIOR: 0.333}) == adopted
    assert fitter.fit.settings == ({PRIOR: 0.333} if adopted else {})


def test_settings_that_the_filter_rejects_are_not_adopted(fitter):
    assert not fitter.adopt_if_better(make_objective(5, 5), "weak", {"sources.camera.correlation_time": 1e6})


def test_a_changed_model_is_what_its_file_would_load_as(fitter):
    table = {"scores": (0.0, 1.0), "log_ratios": (-1.0, 1.0)}
    changes = {f"sources.camera.score_model.{key}": value for key, value in table.items()}
    source = fitter.model.apply_settings(changes | {"sources.camera.topic": None}).sources["camera"]
    loaded = make_config(marker_settings() | {"sources": {"camera": {"belief": "tag", "score_model": table}}})
    assert (source, source.given) == (loaded.sources["camera"], loaded.sources["camera"].given)


@pytest.mark.parametrize(("restartable", "starts"), [(True, [0, 12_000, 24_000]), (False, [0])])
def test_subsample_keeps_each_label_with_its_query(restartable, starts):
    events, queried = [InputEvent(index, "camera", None) for index in range(30_000)], range(0, 30_000, 7)
    episode = Episode(events, {index: [str(index)] for index in queried})
    objective = Objective([episode], np.array(queried) % 2 == 0, np.array(queried), len(queried))
    subsample = objective.make_subsample(12_000, restartable=restartable)
    rows = [
        (events[position].time, int(*names))
        for events, queried in subsample.episodes
        for position, names in queried.items()
    ]
    assert [events[0].time for events, _ in subsample.episodes] == starts
    assert rows == [(index, index) for index in subsample.groups]
    assert subsample.labels.tolist() == [index % 2 == 0 for index in subsample.groups]
    assert subsample.effective_sample_size == pytest.approx(len(rows))
