"""A replay for assertions in Python."""

from bayes_belief.expectations import checks
from bayes_belief.expectations.evidence import seconds
from bayes_belief.expectations.file import make_expectation
from bayes_belief.expectations.history import History
from bayes_belief.names import normalize_id


class CheckedRun(History):
    """What the `belief_replay` fixture returns."""

    def expect(self, **keys: object) -> None:
        """Assert one expectation, given by the keys of an expectation file."""
        __tracebackhide__ = True
        expectation = make_expectation(keys)
        expectation.refuse_unknown_names(self.config)
        if found := checks.violations(expectation, self):
            raise AssertionError(checks.explain_failures([(expectation, found)], self)[0])

    def probability(self, belief: str, hypothesis: object, at: float) -> float:
        """Return the probability of the latest update at or before a time, which must exist."""
        __tracebackhide__ = True
        problem = self.time_problem([at])
        if problem or not (row := self.latest(belief, hypothesis, at)):
            raise AssertionError(
                problem or f"{belief} {normalize_id(hypothesis)} had no update by {seconds(at)}"
            )
        return row.probability
