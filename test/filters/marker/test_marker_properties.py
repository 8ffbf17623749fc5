"""The marker filter against a sum over every history of the hidden state."""

import itertools
import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bayes_belief import InputError, Tracker, bayes_update, posterior_binary
from support.configs import marker_settings

probabilities = st.floats(0.02, 0.98)
frames = st.lists(st.tuples(st.floats(0.001, 0.9), st.sets(st.sampled_from("abc"))), min_size=1, max_size=8)
long_frames = st.lists(st.tuples(st.floats(0.0, 1.5), st.sets(st.sampled_from("abc"))), max_size=120)


def compute_brute_force_posterior(prior, d, f, memory, correlation_time, gaps, hits):
    total = {True: 0.0, False: 0.0}
    for history in itertools.product((True, False), repeat=len(hits)):
        weight = 1.0
        for index, (is_present, hit) in enumerate(zip(history, hits, strict=True)):
            retention = math.exp(-gaps[index] / memory) if index else 0.0
            rho = math.exp(-gaps[index] / correlation_time) if index and correlation_time else 0.0
            rate = d if is_present else f
            weight *= retention * (is_present == history[index - 1]) + (1 - retention) * (
                prior if is_present else 1 - prior
            )
            weight *= rho * (hit == hits[index - 1]) + (1 - rho) * (rate if hit else 1 - rate)
        total[history[-1]] += weight
    return total[True] / (total[True] + total[False])


@given(probabilities, st.floats(0.5, 0.95), st.floats(0.02, 0.3), st.sampled_from([2.0, 8.0, math.inf]),
       st.sampled_from([0.0, 0.01, 0.04]), frames)  # fmt: skip
def test_the_filter_equals_the_sum_over_histories(prior, d, f, memory, correlation_time, frames):
    belief = {"prior": prior, "memory": memory, "floor": 1e-15, "confirm_threshold": 0.5}
    source = {"detection_rate": d, "false_alarm_rate": f, "correlation_time": correlation_time}
    tracker = Tracker.from_dict(marker_settings(belief, source))
    gaps = [gap for gap, _ in frames]
    for timestamp, (_, ids) in zip(itertools.accumulate(gaps), frames, strict=True):
        for update in tracker.observe("camera", timestamp, ids=sorted(ids)):
            expected_posterior = posterior_binary(update.prior, update.p_if_true, update.p_if_false)
            assert update.probability == pytest.approx(expected_posterior)
    for id in "abc":
        expected = compute_brute_force_posterior(
            prior, d, f, memory, correlation_time, gaps, [id in ids for _, ids in frames]
        )
        assert tracker.probability("tag", id) == pytest.approx(expected, rel=1e-5)


@given(long_frames, st.booleans())
def test_decisions_do_not_depend_on_details_or_on_the_tick_rate(frames, silent):
    settings = marker_settings(source={"frame_period": 0.2} if silent else {})
    full, terse = Tracker.from_dict(settings), Tracker.from_dict(settings, details=False)
    timestamp, full_updates, terse_updates = 1.0, [], []
    for gap, ids in frames:
        terse_updates += terse.advance(timestamp + gap / 3)
        timestamp += gap
        full_updates += full.observe("camera", timestamp, ids=sorted(ids))
        terse_updates += terse.observe("camera", timestamp, ids=sorted(ids))
    assert [update[:6] for update in full_updates if update.decision] == [
        update[:6] for update in terse_updates
    ]


@given(st.lists(st.tuples(probabilities, st.floats(1e-300, 1e300)), min_size=1, max_size=6))
def test_a_posterior_sums_to_one(states):
    assume(max(likelihood for _, likelihood in states) > 0)
    assert sum(bayes_update(*zip(*states, strict=True))) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: posterior_binary(5, 0.8, 0.1), "prior must be between 0 and 1"),
        (lambda: posterior_binary(0.5, math.nan, 0.1), "p_if_true must be finite"),
        (lambda: bayes_update([0.5, 0.5], [1.0]), "prior has 2 values but likelihood has 1"),
        (lambda: bayes_update([1.0, 0.0], [0.0, 1.0]), "impossible"),
        (lambda: bayes_update([-0.5, 1.5], [1.0, 1.0]), "not negative"),
    ],
)
def test_the_functions_reject_invalid_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
