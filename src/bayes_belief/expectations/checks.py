"""Holding a replay to expectations of either sort, and saying why one fails."""

from collections.abc import Sequence

from bayes_belief.errors import InputError
from bayes_belief.expectations.belief import HYPOTHESES_SHOWN, BeliefExpectation
from bayes_belief.expectations.file import Expectation
from bayes_belief.expectations.history import History, Violation


def violations(expectation: Expectation, history: History) -> list[Violation]:
    """Return what is wrong, which is nothing if it holds. Raise InputError if the bag cannot tell."""
    if problem := history.time_problem(expectation.times):
        raise InputError(problem)
    return list(expectation.violations(history))


def explain_failures(failed: Sequence[tuple[Expectation, list[Violation]]], history: History) -> list[str]:
    """Return for each what was expected, what happened, and the evidence that led there."""
    history.watch(
        (expectation.belief, violation.hypothesis)
        for expectation, found in failed
        if isinstance(expectation, BeliefExpectation)
        for violation in found[:HYPOTHESES_SHOWN]
    )
    return [
        "\n".join([f"expected: {each}", *each.describe_failure(found, history)]) for each, found in failed
    ]
