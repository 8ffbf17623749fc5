import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.bayes import bayes_update
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.tracker import Tracker
from bayes_belief.types import DetectionFrame, Detections, Reading, SearchObservation
from support.categorical import apply_observations, build_belief, get_probabilities, make_parameters

PRIOR = [0.4, 0.3, 0.2, 0.1]
REGIONS = {"ids": ["A", "B", "C", "D"], "prior": PRIOR}
GRID_2X2 = {"grid": {"size": [2, 2], "resolution": 1.0}, "prior": PRIOR}
NAMES = {"regions": ["A", "B", "C", "D"], "grid": ["x0y0", "x1y0", "x0y1", "x1y1"]}
HALF_DETECTION_RATE = {"detection_rate": 0.5}


@pytest.fixture(params=NAMES, scope="module")
def four_cells(request):
    """Return the settings and the names of four cells, once as regions and once as a grid."""
    return (REGIONS if request.param == "regions" else GRID_2X2), NAMES[request.param]


def apply_looks(belief, looks, period=1.0):
    """Apply `looks` at intervals of `period` seconds, and return the updates. A bare cell is a miss."""
    looks = [
        look if isinstance(look, SearchObservation) else SearchObservation(look, False) for look in looks
    ]
    return apply_observations(belief, looks, period)


def run_belief(belief, source, looks, period=1.0):
    belief = build_belief("search", belief, source)
    apply_looks(belief, looks, period)
    return belief


def test_hit_uses_detection_and_false_alarm_rates(four_cells):
    settings, names = four_cells
    belief = build_belief("search", settings, HALF_DETECTION_RATE | {"false_alarm_rate": 0.1})
    updates = apply_looks(belief, [SearchObservation(names[1], True)])
    assert get_probabilities(belief) == approx(bayes_update(PRIOR, [0.1, 0.5, 0.1, 0.1]))
    update = next(update for update in updates if update.hypothesis == names[1])
    assert (update.outcome, update.prior, update.p_if_true, update.p_if_false) == (
        "hit",
        approx(0.3),
        0.5,
        approx(0.1),
    )


def test_hit_without_false_alarms_confirms_and_is_reversible(four_cells):
    settings, names = four_cells
    belief = run_belief(settings, HALF_DETECTION_RATE, [SearchObservation(names[3], True)])
    assert (
        list(belief.confirmed) == [names[3]]
        and 1 - 4e-6 < belief.get_probability(names[3]) <= 1 - 1e-6 + 1e-15
    )
    belief.update("s", 1.0, SearchObservation(names[0], True))
    assert list(belief.confirmed) == [names[0]]


def test_next_look_uses_probability_detection_rate_and_cost(four_cells):
    settings, names = four_cells
    assert run_belief(settings, HALF_DETECTION_RATE, []).next_look()[:2] == (names[0], approx(0.2))
    assert run_belief(settings, HALF_DETECTION_RATE, [names[0]]).next_look().place == names[1]
    assert run_belief(settings, {"detection_rate": [0.1, 0.1, 0.9, 0.9]}, []).next_look()[:2] == (
        names[2],
        approx(0.18),
    )
    assert (
        run_belief(settings | {"cost": [9, 9, 9, 1]}, HALF_DETECTION_RATE, []).next_look().place == names[3]
    )


def test_should_give_up_once_other_is_confirmed(four_cells):
    settings, names = four_cells
    sweeps = [run_belief(settings | {"other": 0.2}, HALF_DETECTION_RATE, names * count) for count in (6, 7)]
    assert sweeps[0].get_probability("other") == approx(0.2 / (0.2 + 0.8 / 2**6))
    assert [belief.should_give_up() for belief in sweeps] == [False, True]
    assert list(sweeps[1].confirmed) == ["other"]
    assert sweeps[1].next_look().place == names[0]


def test_searched_cell_relaxes_towards_prior(four_cells):
    settings, names = four_cells
    belief = run_belief(settings | {"memory": 10.0}, HALF_DETECTION_RATE, [names[0], names[3]], period=10.0)
    relaxed = np.array(PRIOR) + (np.array([0.25, 0.375, 0.25, 0.125]) - PRIOR) / math.e
    assert get_probabilities(belief) == approx(bayes_update(relaxed, [1, 1, 1, 0.5]))


def test_a_large_grid_relaxes_in_small_steps():
    grid = {"grid": {"size": [200, 200], "resolution": 1.0}, "memory": 100.0}
    belief = run_belief(grid, HALF_DETECTION_RATE, [0] + [1] * 1000, period=0.1)
    assert belief.get_probability("x0y0") / belief.get_probability("x9y9") == approx(
        1 - 0.5 / math.e, rel=0.005
    )


def test_cell_with_zero_prior_can_be_confirmed(four_cells):
    settings, names = four_cells
    belief = run_belief(
        settings | {"prior": [1, 0, 0, 0]},
        {"false_alarm_rate": 0.01},
        [SearchObservation(names[2], True)] * 5,
    )
    assert list(belief.confirmed) == [names[2]]


@pytest.mark.parametrize("cell", [2, 2.0, "2", "X0Y1", (2,), (-0.5, 5.5), (-1.0, 5.0, 9.0)])
def test_a_grid_look_is_an_index_a_name_or_a_position(cell):
    grid = {"grid": {"size": [2, 2], "resolution": 1.0, "origin": [-1, 4]}}
    assert get_probabilities(run_belief(grid, HALF_DETECTION_RATE, [cell])) == approx(
        np.array([2, 2, 1, 2]) / 7
    )


def test_a_grid_reports_its_best_cell_alone():
    belief = build_belief("search", GRID_2X2, HALF_DETECTION_RATE)
    updates = apply_looks(belief, [0, 1])
    assert [(update.hypothesis, round(update.probability, 4)) for update in updates] == [
        ("x1y0", 0.375),
        ("x0y0", 0.3077),
    ]


@pytest.mark.parametrize(
    ("settings", "observation", "expected_message"),
    [
        (REGIONS, SearchObservation("E", False), "'E' is not in `ids`"),
        (REGIONS, SearchObservation((1.0, 2.0), False), "text or a finite number"),
        (REGIONS, Reading(2), "takes a cell"),
        (REGIONS, DetectionFrame({}), "must name its cell"),
        *[
            (GRID_2X2, SearchObservation(cell, True), "outside the 2 by 2 grid")
            for cell in (4, -1, 0.5, "x2y0", "attic", (-0.1, 0), (2.0, 0), (math.nan, 0), (0, math.inf))
        ],
        (GRID_2X2, SearchObservation((), False), "not 0 numbers"),
    ],
)
def test_invalid_observation_leaves_state_unchanged(settings, observation, expected_message):
    belief = build_belief("search", settings, HALF_DETECTION_RATE)
    with pytest.raises(InvalidMessageError, match=expected_message):
        belief.update("s", 0.0, observation)
    assert get_probabilities(belief) == approx(PRIOR) and not belief.confirmed


CAMERA = {"id": 7, "view": {"half_angle": 0.5, "far": 3.0}}


@pytest.mark.parametrize(
    ("belief", "source", "expected_message"),
    [
        ({}, {}, "needs a `grid`, or `ids`"),
        (GRID_2X2 | {"ids": [1]}, {}, "replaces ids"),
        (GRID_2X2 | {"prior": [0.5, 0.5]}, {}, "b.prior has 2 values but needs 4"),
        (REGIONS | {"prior": [4, 3, 2, 1]}, {}, "b.prior sums to 10"),
        (REGIONS | {"cost": [1, 2]}, {}, "b.cost has 2 values"),
        (REGIONS | {"x": [1, 2, 3, 4]}, {}, "both x and y"),
        (REGIONS, {"detection_rate": [0.5]}, "s.detection_rate has 1 values"),
        (REGIONS, {"topic": "looks"}, "does not specify the observed cells"),
        (REGIONS, CAMERA, "view needs positions"),
        (GRID_2X2, {"view": CAMERA["view"]}, "s.id is missing"),
        (GRID_2X2, CAMERA | {"fields": {"cell": "data"}}, "one or the other"),
        ({"grid": {"size": [4], "resolution": 1}}, {}, r"size: \[columns, rows\]"),
        ({"grid": {"size": [2, 2], "resolution": 1, "origin": [1]}}, {}, "origin must be"),
        ({"grid": {"size": [10**6, 10**6], "resolution": 1}}, {}, "limit of 16,777,216 cells"),
        ({"grid": {"size": [2, 2], "map": "map.yaml"}}, {}, "remove those keys"),
    ],
)
def test_error_names_the_invalid_setting(belief, source, expected_message):
    with pytest.raises(InputError, match=expected_message):
        build_belief("search", belief, source)


def test_a_camera_searches_regions_that_have_positions():
    belief = build_belief(
        "search", REGIONS | {"x": [2, 2, -2, 9], "y": [0, 0.5, 0, 0]}, CAMERA | HALF_DETECTION_RATE
    )
    belief.update("s", 0.0, DetectionFrame({"8": None}, robot=RobotPose(0, 0, 0)))
    assert get_probabilities(belief) == approx(bayes_update(PRIOR, [0.5, 0.5, 1, 1]))
    belief.update(
        "s",
        99.0,
        DetectionFrame({"7": None}, Detections(["7"], poses=[(-0.5, 0, 2, 0, 0, 0, 1)]), RobotPose(0, 0, 0)),
    )
    assert list(belief.confirmed) == ["B"]
    result = belief.update("s", 199.0, DetectionFrame({}, robot=belief.next_look().goal))
    assert result.updates[-3].p_if_true == 0.5


def test_saved_state_round_trips_through_json(four_cells):
    settings, names = four_cells
    searched, restored = (
        run_belief(settings | {"other": 0.1}, HALF_DETECTION_RATE, names[:2]),
        run_belief(settings | {"other": 0.1}, HALF_DETECTION_RATE, []),
    )
    restored.restore_state(json.loads(json.dumps(searched.save_state())))
    assert get_probabilities(restored) == approx(get_probabilities(searched), rel=1e-6)


def test_live_prior_change_does_not_affect_saved_state():
    tracker, restarted = (
        Tracker.from_dict(make_parameters("search", GRID_2X2, HALF_DETECTION_RATE)),
        run_belief(GRID_2X2, HALF_DETECTION_RATE, []),
    )
    tracker.observe("s", 1.0, cell=0)
    tracker.change({"beliefs.b.prior": [0.1, 0.1, 0.1, 0.7]})
    restarted.restore_state(tracker.beliefs["b"].save_state())
    assert get_probabilities(restarted) == approx([0.25, 0.375, 0.25, 0.125])


def test_a_large_grids_state_is_small():
    belief = run_belief(
        {"grid": {"size": [1000, 1000], "resolution": 0.1}}, HALF_DETECTION_RATE, range(0, 10_000, 37)
    )
    assert len(json.dumps(belief.save_state())) < 50_000


@pytest.mark.parametrize(
    ("settings", "state", "expected_message"),
    [
        (REGIONS, {"version": 1, "ids": {"A": 0.5, "B": 0.5}}, "have changed"),
        (REGIONS, {"version": 1, "ids": dict.fromkeys("ABCD", math.nan)}, "corrupt"),
        (REGIONS, {"version": 2}, "version 2"),
        (REGIONS, [], "corrupt"),
        (GRID_2X2 | {"other": 0.1}, {}, "have changed"),
        (GRID_2X2 | {"grid": {"size": [4, 1], "resolution": 1.0}}, {}, "have changed"),
        (GRID_2X2, {"ratios": "AAAA"}, "corrupt"),
    ],
)
def test_incompatible_saved_state_is_rejected(settings, state, expected_message):
    belief = build_belief("search", settings, HALF_DETECTION_RATE)
    before = get_probabilities(belief)
    with pytest.raises(InputError, match=expected_message):
        belief.restore_state(
            run_belief(GRID_2X2, HALF_DETECTION_RATE, [0]).save_state() | state
            if "grid" in settings
            else state
        )
    assert list(get_probabilities(belief)) == list(before)


LOOKS = st.lists(st.builds(SearchObservation, st.integers(0, 299), st.booleans()), max_size=120)
GRID_20X15 = {
    "grid": {"size": [20, 15], "resolution": 1.0},
    "prior": list(np.arange(1, 301) / 45150),
    "other": 0.1,
}


@given(LOOKS, st.sampled_from([0.0, 0.01]), st.sampled_from([1e-15, 1e-6]))
def test_a_grid_sums_to_one_and_ranks_its_cells(looks, false_alarm_rate, floor):
    belief = run_belief(
        GRID_20X15 | {"floor": floor}, {"detection_rate": 0.99, "false_alarm_rate": false_alarm_rate}, looks
    )
    assert get_probabilities(belief).sum() == approx(1, abs=1e-9) and get_probabilities(belief).min() > 0
    assert [probability for _, probability in belief.get_top_hypotheses(5)] == approx(
        [get_probabilities(belief)[-1], *sorted(get_probabilities(belief)[:-1])[:-6:-1]]
    )
    assert belief.distribution.find_best_cell() == get_probabilities(belief)[:-1].argmax()


@given(st.lists(st.tuples(st.integers(0, 1), st.booleans()), max_size=5).flatmap(st.permutations))
def test_order_does_not_matter_and_unsearched_cells_keep_their_ratio(four_cells, looks):
    settings, names = four_cells
    belief = run_belief(
        settings,
        HALF_DETECTION_RATE | {"false_alarm_rate": 0.1},
        [SearchObservation(names[cell_index], is_hit) for cell_index, is_hit in looks],
    )
    expected = PRIOR
    for cell_index, is_hit in sorted(looks):
        expected = bayes_update(
            expected, [0.5 if index == cell_index else 0.1 if is_hit else 0.9 for index in range(4)]
        )
    assert get_probabilities(belief) == approx(expected, rel=1e-9)
    assert belief.get_probability(names[2]) / belief.get_probability(names[3]) == approx(2, rel=1e-12)


@given(LOOKS, st.sampled_from([GRID_20X15, {"ids": list(range(300)), "other": 0.949}]))
def test_decisions_do_not_depend_on_details(looks, settings):
    detailed, decisions_only = build_belief("search", settings, {}), build_belief("search", settings, {})
    decisions_only.details = False
    assert apply_looks(decisions_only, looks) == [
        update for update in apply_looks(detailed, looks) if update.decision
    ]
