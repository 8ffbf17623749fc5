"""The belief against a separate calculation, in plain odds, that keeps and searches its whole history."""

import random
from math import exp, prod

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bayes_belief.filters.bayes import posterior_binary
from bayes_belief.filters.loop_closure import store as loop_store
from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.keyframes import parse_pair
from support.loops import ICP, RECOGNISER, LoopDriver, make_loop_config

CHECK_RATES = {"icp": (0.95, 0.01), "visual": (0.7, 0.2)}
RUN = {"window": 10, "gap": 10, "jitter": 1.5, "steady_ratio": 2}
SOURCES = {
    "place": RECOGNISER | {"run": RUN},
    "icp": ICP,
    "visual": ICP | {"detection_rate": 0.7, "false_alarm_rate": 0.2},
}
ISOLATED, CEILING = 0.01 / 0.99 * 0.9 / 0.02, 0.98 / 0.02

moves = st.tuples(st.just("place"), st.integers(1, 3), st.integers(-3, 3), st.sampled_from([0, 0, 0, 0, 300]))
checks = st.tuples(st.sampled_from(list(CHECK_RATES)), st.integers(1, 4), st.booleans(), st.booleans())
scenarios = st.lists(st.one_of(moves, moves, moves, checks), min_size=10, max_size=80)


def generate_messages(scenario):
    """Yield (source, pair, passed): candidates that drift and jump, and checks of recent ones."""
    query, match, proposed = 5000, 1000, []
    for source, *values in scenario:
        if source == "place":
            query_advance, match_advance, jump = values
            query, match = query + query_advance, match + match_advance
            proposed.append((query, match + jump))
            yield source, proposed[-1], None
        else:
            age, passed, is_reversed = values
            if age <= len(proposed):
                yield source, proposed[-age][:: -1 if is_reversed else 1], passed


class ReferenceModel:
    def __init__(self):
        self.runs, self.order, self.steps, self.verdicts, self.retracted = [], [], {}, {}, {}

    def compute_check_ratio(self, pair):
        return prod(
            detection_rate / false_alarm_rate
            if self.verdicts[pair, source]
            else (1 - detection_rate) / (1 - false_alarm_rate)
            for source, (detection_rate, false_alarm_rate) in CHECK_RATES.items()
            if (pair, source) in self.verdicts
        )

    def compute_unchecked_odds(self, run):
        """Return the odds of a run's last candidate from its hit and those before it."""
        if len(run) == 1 or self.retracted.get(run[-1]):
            return ISOLATED
        support = self.compute_unchecked_odds(run[:-1]) * max(self.compute_check_ratio(run[-2]), 1)
        return max(ISOLATED, min(min(support, CEILING) * self.steps[run[-1]], CEILING))

    def compute_message(self, neighbours):
        """Return what the checks of some neighbours amount to, the nearest being the last."""
        ratio = 1
        for checks in map(self.compute_check_ratio, neighbours):
            if checks == 1:
                ratio = min(ratio * exp(0.05), 1)
            else:
                ratio = (ratio if checks > 1 else min(ratio, 1)) * (0.9 * checks + 0.1)
            ratio = min(max(ratio, exp(-8)), exp(8))
        return ratio

    def compute_probability(self, pair):
        run = next(run for run in self.runs if pair in run)
        i, checks = run.index(pair), self.compute_check_ratio(pair)
        messages = self.compute_message(run[:i]), self.compute_message(run[:i:-1])
        penalty = min(prod(messages), 1) if checks > 1 else prod(min(side, 1) for side in messages)
        odds = self.compute_unchecked_odds(run[: i + 1]) * penalty * checks
        return min(max(odds / (1 + odds), 1e-6), 1 - 1e-6)

    def apply(self, source, pair, passed):
        pair = max(pair), min(pair)
        if passed is None:
            self.steps[pair] = self.associate(pair)
            self.order.append(pair)
        else:
            self.retracted[pair] = not passed and (
                self.retracted.get(pair) or self.verdicts.get((pair, source))
            )
            self.verdicts[pair, source] = passed
        return self.compute_probability(pair)

    def associate(self, pair):
        def compute_slope(start, end):
            return 0 if start == end else (end[1] - start[1]) / (end[0] - start[0])

        def predict_advance(run):
            return compute_slope(run[-6:][0], run[-1]) * (pair[0] - run[-1][0])

        def compute_residual(run):
            return abs(pair[1] - run[-1][1] - predict_advance(run))

        nearby_runs = [run for run in self.runs if pair[0] - run[-1][0] <= 10 and compute_residual(run) <= 10]
        if not nearby_runs:
            self.runs.append([pair])
            return 0
        run = min(nearby_runs, key=lambda run: (compute_residual(run), -run[-1][0]))
        steady = (
            compute_residual(run) <= 1.5 + abs(predict_advance(run)) / 4
            and abs(compute_slope(run[-6:][0], pair)) >= 0.2
        )
        skipped = self.order[::-1].index(run[-1])
        ratio = (1 if skipped else 2) if steady else 0.4
        run.append(pair)
        return ratio * 0.7**skipped


@given(scenarios)
def test_the_belief_agrees_with_brute_force(scenario):
    driver, reference = LoopDriver(make_loop_config(**SOURCES)), ReferenceModel()
    for source, pair, passed in generate_messages(scenario):
        update = driver.send(source, *pair, passed=passed)
        assert update.probability == approx(reference.apply(source, pair, passed))
    for pair in reference.order:
        assert driver.belief.get_probability(f"{pair[0]}:{pair[1]}") == approx(
            reference.compute_probability(pair)
        )
    for update in driver.updates:
        if min(update.prior, update.probability) > 2e-6:  # clear of the floor
            assert update.probability == approx(
                posterior_binary(update.prior, update.p_if_true, update.p_if_false), abs=1e-5
            )


@given(scenarios)
def test_decisions_are_the_same_without_details(scenario):
    detailed, decisions_only = (
        LoopDriver(make_loop_config(**SOURCES)),
        LoopDriver(make_loop_config(**SOURCES)),
    )
    decisions_only.belief.details = False
    for source, pair, passed in generate_messages(scenario):
        detailed.send(source, *pair, passed=passed)
        decisions_only.send(source, *pair, passed=passed)
    assert decisions_only.updates == [update for update in detailed.updates if update.decision]


def test_the_most_probable_closures_equal_those_of_a_full_sort(monkeypatch):
    monkeypatch.setattr(loop_store, "MAX_UNCONFIRMED", 300)
    store, probabilities, rng = loop_store.ClosureStore(), {}, random.Random(1)
    for i in range(6000):
        name = f"500:{rng.randrange(500)}"
        closure = Closure(parse_pair(name), name, 0.0)
        probabilities[closure.name] = closure.probability = round(rng.random() * (1 - i / 6000), 2)
        probabilities.pop(store.put(closure, False), None)
        if i % 7 == 0:
            top_entries = store.get_most_probable(5)
            assert [probability for _, probability in top_entries] == sorted(
                probabilities.values(), reverse=True
            )[:5]
            assert all(probabilities[name] == probability for name, probability in top_entries)
