import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayes_belief.config.load import make_config
from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.bayes import bayes_update
from bayes_belief.types import DetectionFrame, Reading, SearchObservation
from support.categorical import apply_observations, build_belief, get_probabilities, make_parameters

ROOMS = {"ids": ["a", "b", "c"], "prior": [0.3, 0.3, 0.4]}
DOORS = {"likelihoods": {"door": [2 / 3, 1 / 6, 1 / 8], "wall": [1 / 3, 5 / 6, 7 / 8]}}
WALLS = {"ids": ["near", "far"]}
RANGE_SENSOR = {"means": [2.0, 2.3], "sigma": 0.1}
TAGS = {"likelihoods": {"7": [0.9, 0.05], "9": [0.05, 0.9], "11": [0.01, 0.01]}}


def apply_readings(belief, readings, period=1.0):
    """Return the updates that the readings cause."""
    observations = [item if isinstance(item, DetectionFrame) else Reading(item) for item in readings]
    return apply_observations(belief, observations, period)


def run_belief(belief, source, readings, period=1.0):
    belief = build_belief("one_of", belief, source)
    apply_readings(belief, readings, period)
    return belief


def test_each_update_names_the_four_parts_of_bayes_rule():
    updates = apply_readings(build_belief("one_of", ROOMS, DOORS), ["door"])
    assert [update.probability for update in updates] == approx([2 / 3, 1 / 6, 1 / 6])
    assert [update.prior for update in updates] == approx(ROOMS["prior"])
    assert [update.prior * update.p_if_true / update.evidence for update in updates] == approx(
        [2 / 3, 1 / 6, 1 / 6]
    )


@pytest.mark.parametrize("prior", [[30, 30, 40], [0.3, 0.3, 0.4]])
def test_priors_may_be_percentages_and_likelihoods_any_size(prior):
    belief = run_belief(ROOMS | {"prior": prior}, {"likelihoods": {"door": [16, 4, 3]}}, [" Door"])
    assert get_probabilities(belief) == approx([2 / 3, 1 / 6, 1 / 6])


def test_a_wider_sigma_has_a_lower_peak():
    assert get_probabilities(run_belief(WALLS, {"means": [2, 2], "sigma": [0.1, 0.3]}, [2])) == approx(
        [0.75, 0.25]
    )


@pytest.mark.parametrize("reading", [52.3, 1e9])
def test_distant_reading_favours_the_nearest_mean(reading):
    assert get_probabilities(run_belief(WALLS, RANGE_SENSOR, [reading])) == approx([1e-6, 1 - 1e-6])


def test_the_largest_float_gives_no_nan():
    assert get_probabilities(run_belief(WALLS, RANGE_SENSOR, [1.7e308])).sum() == approx(1)


def test_unexplained_readings_confirm_other():
    walls = WALLS | {"other": 0.05}
    assert list(run_belief(walls, RANGE_SENSOR, [52.3]).confirmed) == ["other"]
    assert list(run_belief(walls, RANGE_SENSOR, [2.0, 2.05, 1.95]).confirmed) == ["near"]
    assert list(run_belief(walls, TAGS, [11] * 3).confirmed) == ["other"]
    assert list(run_belief(walls, TAGS, [7, 9] * 9).confirmed) == ["other"]


def test_memory_speeds_a_kidnapped_robots_recovery():
    def count_readings_to_recover(memory):
        updates = apply_readings(
            build_belief("one_of", ROOMS | {"memory": memory}, DOORS), ["wall"] * 100 + ["door"] * 30
        )
        return (
            next(
                update.time
                for update in updates
                if (update.hypothesis, update.decision) == ("a", "confirmed")
            )
            - 99
        )

    assert count_readings_to_recover(100.0) <= 7 < 10 <= count_readings_to_recover(math.inf)


def test_relaxing_is_exact_whatever_the_rate():
    hit_frame, empty_frame = DetectionFrame({"7": None}), DetectionFrame({})
    for steps in (1, 50):
        belief = run_belief(
            WALLS | {"memory": 4.0}, TAGS, [hit_frame] + [empty_frame] * steps, period=4 / steps
        )
        assert belief.get_probability("near") == approx(0.5 + (0.9 / 0.95 - 0.5) / math.e)


def test_the_old_state_is_released_before_the_new_one_is_confirmed():
    updates = apply_readings(build_belief("one_of", WALLS, {"means": [0, 1], "sigma": 0.01}), [1, 0])
    assert [(update.hypothesis, update.decision) for update in updates if update.decision] == [
        ("far", "confirmed"),
        ("far", "released"),
        ("near", "confirmed"),
    ]


def test_each_listed_marker_in_a_frame_is_a_reading():
    belief = run_belief(WALLS, TAGS, [DetectionFrame({"7": None, "11": None, "400": None})])
    assert belief.get_probability("near") == approx(0.9 / 0.95)


@pytest.mark.parametrize("frame_rate", [10, 100])
def test_one_second_of_repeats_counts_as_one_more_reading(frame_rate):
    source = TAGS | {"correlation_time": 1.0}
    belief = run_belief(
        WALLS, source, [DetectionFrame({"7": None})] * (frame_rate + 1), period=1 / frame_rate
    )
    assert math.log(belief.get_probability("near") / belief.get_probability("far"), 18) == approx(2, abs=0.06)


@pytest.mark.parametrize(
    ("source", "observation", "expected_message"),
    [
        (TAGS, Reading("window"), "'window' is not in `likelihoods`"),
        (TAGS, DetectionFrame({"400": None}), "'400' is not in `likelihoods`"),
        (TAGS, Reading(math.nan), "finite"),
        (TAGS, SearchObservation("near", False), "takes a reading"),
        (RANGE_SENSOR, Reading(math.inf), "finite number"),
        (RANGE_SENSOR, Reading("far"), "finite number"),
        (RANGE_SENSOR, DetectionFrame({"7": None}), "fields.reading"),
    ],
)
def test_invalid_reading_leaves_state_unchanged(source, observation, expected_message):
    belief = build_belief("one_of", WALLS, source)
    with pytest.raises(InvalidMessageError, match=expected_message):
        belief.update("s", 0.0, observation)
    assert list(get_probabilities(belief)) == [0.5, 0.5] and not belief.confirmed


@pytest.mark.parametrize(
    ("belief", "source", "expected_message"),
    [
        ({"prior": [0.5, 0.3, 0.2]}, RANGE_SENSOR, "b.prior has 3 values"),
        ({"prior": [-0.5, 1.5]}, RANGE_SENSOR, "b.prior: -0.5"),
        ({"prior": [0.5, 0.2]}, RANGE_SENSOR, "b.prior sums to 0.7"),
        ({"prior": [0, 0]}, RANGE_SENSOR, "b.prior sums to 0"),
        ({"prior": 0.05}, RANGE_SENSOR, "b.prior sums to 0.1"),
        ({"ids": ["near"]}, RANGE_SENSOR, "two states"),
        ({"ids": ["near", "other"], "other": 0.1}, RANGE_SENSOR, "names `other`"),
        ({"ids": list(range(9)), "floor": 0.01}, RANGE_SENSOR, "floor on 9 hypotheses"),
        ({}, {}, "needs `likelihoods`, or both"),
        ({}, RANGE_SENSOR | TAGS, "keep one kind"),
        ({}, RANGE_SENSOR | {"means": [1]}, "s.means has 1 values but needs 2"),
        ({}, RANGE_SENSOR | {"sigma": [1, 2, 3]}, "s.sigma has 3 values"),
        ({}, RANGE_SENSOR | {"topic": "range"}, "fields.reading is missing"),
        ({}, DOORS, "s.likelihoods.door has 3 values"),
        ({}, {"likelihoods": {"door": [0, 0]}}, "door is zero for every state"),
    ],
)
def test_error_names_the_invalid_setting(belief, source, expected_message):
    with pytest.raises(InputError, match=expected_message):
        build_belief("one_of", WALLS | belief, source)


def test_live_changes_keep_state_and_invalid_ones_are_rejected():
    belief = run_belief(WALLS, RANGE_SENSOR, [2.1])

    def reconfigure(walls, source_changes):
        config = make_config(make_parameters("one_of", WALLS | walls, RANGE_SENSOR | source_changes))
        belief.configure(config.beliefs["b"], config.sources)

    reconfigure({"prior": [0.1, 0.9]}, {"means": [2.3, 2.0]})
    with pytest.raises(InputError, match="restart"):
        reconfigure({"other": 0.1}, {})
    belief.update("s", 1.0, Reading(2.1))
    assert get_probabilities(belief) == approx([0.5, 0.5])
    belief.reset(2.0)
    assert get_probabilities(belief) == approx([0.1, 0.9])


@given(st.lists(st.floats(-1e6, 1e6), max_size=30), st.sampled_from([0.0, 0.1]))
def test_beliefs_sum_to_one_and_respect_the_floor(readings, other):
    belief = run_belief(
        ROOMS | {"other": other, "memory": 5.0}, {"means": [0, 1, 9], "sigma": [1, 2, 0.1]}, readings
    )
    assert get_probabilities(belief).sum() == approx(1, abs=1e-12)
    assert get_probabilities(belief).min() >= 1e-6 and get_probabilities(belief).max() <= 1 - 1e-6


@given(st.lists(st.sampled_from(["door", "wall"]), max_size=7).flatmap(st.permutations))
def test_the_order_of_independent_readings_does_not_matter(readings):
    expected = ROOMS["prior"]
    for reading in sorted(readings):
        expected = bayes_update(expected, DOORS["likelihoods"][reading])
    assert get_probabilities(run_belief(ROOMS, DOORS, readings)) == approx(expected, rel=1e-9)
