"""The evidence terms of one closure, and their propagation along its run.

A run is a two-state Markov chain: each candidate probably has the same truth value as its predecessor.
Evidence is propagated as in the forward-backward algorithm, with two conservative changes. Neighbouring
keyframes have correlated errors, so a candidate inherits the maximum of the earlier evidence, not its sum.
And the checks of its neighbours can only lower a candidate's log-odds.

    log-odds  = prior + score + run + geometry + check

    score     = the sum of each recogniser's log ratio for its hit, with the hit's score
    check     = the sum of each checker's log ratio for its latest verdict
    run       = max(0, inherited - prior - score) + the penalty from the neighbours' failed checks
    inherited = min(support of the predecessor + the step's log ratio, ceiling)
"""

import math
from collections.abc import Iterator

from bayes_belief.types import KeyframePair

SAME_TRUTH_PROBABILITY = 0.9  # P(a candidate is false | its neighbour is false)
MAX_MESSAGE = 8.0  # bounds the magnitude of a forward or backward message, in log-odds
MESSAGE_DECAY = 0.05  # log-odds that a negative message loses at each unchecked candidate
MAX_PROPAGATION_STEPS = 200  # in each direction, for one observation


class Closure:
    """The evidence on one pair of keyframes, in log-odds and log likelihood ratios."""

    __slots__ = (
        "backward_message", "ceiling", "check", "checks", "forward_message", "geometry", "inherited",
        "is_confirmed", "is_retracted", "name", "pair", "predecessor", "prior", "probability", "proposals",
        "score", "step_log_ratio", "successor", "update_time",
    )  # fmt: skip

    def __init__(self, pair: KeyframePair, name: str, prior: float) -> None:
        self.pair, self.name, self.prior = pair, name, prior  # `pair` is a result of `sort_pair`
        self.proposals: dict[str, tuple[bool, float]] = {}  # by origin: whether it was a hit, its log ratio
        self.checks: dict[str, float] = {}  # by origin: the log ratio of its latest verdict
        self.score = self.check = self.geometry = 0.0
        self.is_retracted = False  # a check passed it and then failed it, so it inherits nothing
        self.predecessor: Closure | None = None  # its neighbours in its run
        self.successor: Closure | None = None
        self.step_log_ratio = self.ceiling = 0.0  # of the step from `predecessor`
        self.inherited = -math.inf
        self.forward_message = self.backward_message = 0.0  # from the earlier and from the later checks
        self.probability, self.is_confirmed = 0.0, False  # the probability is 0 until it is first stored
        self.update_time = 0.0

    def get_terms(self) -> dict[str, float]:
        """Return the prior and the non-zero terms of `compute_log_odds`, by name."""
        run = self.compute_run_term()
        terms = {"score": self.score, "run": run, "geometry": self.geometry, "check": self.check}
        return {"prior": self.prior} | {name: value for name, value in terms.items() if value}

    def compute_log_odds(self) -> float:
        return self.prior + self.score + self.compute_run_term() + self.geometry + self.check

    def compute_run_term(self) -> float:
        """Return what the neighbours add. Their passes offset their failures only if this closure passed."""
        forward, backward = self.forward_message, self.backward_message
        if forward >= 0 and backward >= 0:
            return self._compute_gain()
        penalty = min(forward + backward, 0.0) if self.check > 0 else min(forward, 0.0) + min(backward, 0.0)
        return self._compute_gain() + penalty

    def join_run(self, predecessor: "Closure", step_log_ratio: float, ceiling: float, *, link: bool) -> None:
        """Inherit from `predecessor`. With `link`, later evidence is also propagated between the two."""
        if self.predecessor:  # it is already in a run of another source
            return
        self.step_log_ratio, self.ceiling = step_log_ratio, ceiling
        if link and not (predecessor.successor or self.successor):
            self.predecessor, predecessor.successor = predecessor, self
        self._inherit_from(predecessor)

    def leave_run(self) -> None:
        if self.predecessor:
            self.predecessor.successor = None
        if self.successor:
            self.successor.predecessor = None
        self.predecessor = self.successor = None

    def propagate_evidence(self) -> Iterator["Closure"]:
        """Run the forward pass and then the backward pass, and yield each neighbour that changes."""
        closure = self
        for _ in range(MAX_PROPAGATION_STEPS):
            if not (closure.successor and closure.successor._inherit_from(closure)):
                break
            closure = closure.successor
            yield closure
        closure = self
        for _ in range(MAX_PROPAGATION_STEPS):
            message = closure._compute_outgoing_message(closure.backward_message)
            if not closure.predecessor or closure.predecessor.backward_message == message:
                break
            closure = closure.predecessor
            closure.backward_message = message
            yield closure

    def _compute_gain(self) -> float:
        gain = self.inherited - self.prior - self.score
        return gain if gain > 0 and not self.is_retracted else 0.0

    def _inherit_from(self, predecessor: "Closure") -> bool:
        """Recompute `inherited` and `forward_message`, and return whether either changed."""
        support, message = predecessor.prior + predecessor.score + predecessor._compute_gain(), 0.0
        if predecessor.check or predecessor.forward_message:
            support += max(predecessor.check, 0.0)
            message = predecessor._compute_outgoing_message(predecessor.forward_message)
        inherited = min(min(support, self.ceiling) + self.step_log_ratio, self.ceiling)
        has_changed = abs(inherited - self.inherited) > 1e-9 or message != self.forward_message
        self.inherited, self.forward_message = inherited, message
        return has_changed

    def _compute_outgoing_message(self, incoming: float) -> float:
        """Add this closure's checks to the `incoming` message. A failure cancels the earlier passes."""
        if not self.check:
            return incoming + MESSAGE_DECAY if incoming < -MESSAGE_DECAY else 0.0
        ratio = math.exp(min(self.check, MAX_MESSAGE))
        log_ratio = math.log(SAME_TRUTH_PROBABILITY * ratio + 1 - SAME_TRUTH_PROBABILITY)
        if log_ratio > 0:
            return min(incoming + log_ratio, MAX_MESSAGE)
        return max(min(incoming, 0.0) + log_ratio, -MAX_MESSAGE)
