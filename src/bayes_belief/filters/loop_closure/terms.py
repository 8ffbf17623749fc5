"""Setting the score, check and run terms of a closure from one candidate or one check."""

from collections import defaultdict

from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.filters.loop_closure.evidence import (
    ClosureSources,
    compute_implied_log_ratio,
    compute_likelihood,
    to_log_odds,
)
from bayes_belief.filters.loop_closure.sequences import SequenceMatcher, SequenceSet
from bayes_belief.types import LoopCandidate

MIN_COUNT_TO_WARN = 30  # queries or closures; a burst of false matches at the start proves nothing

#: The outcome, the closure's log-odds before it, and its probability given a false closure.
AppliedEvidence = tuple[str, float, float]


class TermUpdater:
    """Applies observations to closures, and keeps the sequences of each source.

    Evidence counts once for each origin, which is `LoopCandidate.system` or else the source.
    """

    def __init__(self, sources: ClosureSources) -> None:
        self._matchers: defaultdict[str, SequenceMatcher[Closure]] = defaultdict(SequenceMatcher)
        self.has_checks = False
        #: The sources whose runs gain nothing, because they propose a match for almost every keyframe.
        self.unselective_sources: dict[str, None] = {}
        self.configure(sources)

    def configure(self, sources: ClosureSources) -> None:
        self._sources = sources
        self._miss_likelihoods = {
            name: compute_likelihood(config, False, None) for name, config in sources.items()
        }
        self._implied_log_ratios = {name: compute_implied_log_ratio(name, sources) for name in sources}

    def remove_robot(self, robot: str) -> None:
        for matcher in self._matchers.values():
            matcher.remove_robot(robot)

    def apply(
        self, closure: Closure, source: str, candidate: LoopCandidate, has_geometry: bool
    ) -> AppliedEvidence:
        """Update the terms of `closure`. `has_geometry` says that the pose of `candidate` can be judged."""
        if candidate.passed is None:
            return self._apply_proposal(closure, source, candidate, has_geometry)
        is_only_proposer = (candidate.system or source) in closure.proposals or not (
            closure.proposals or closure.checks
        )
        if has_geometry and is_only_proposer:
            return self._apply_registration(closure, source, candidate)
        return self._apply_check(closure, source, candidate)

    def _apply_proposal(
        self, closure: Closure, source: str, candidate: LoopCandidate, is_verified: bool
    ) -> AppliedEvidence:
        """Count each recogniser once. Its proposal replaces the one that a check implied."""
        config, score, proposals = self._sources[source], candidate.score, closure.proposals
        origin = candidate.system or source
        log_odds_before = closure.compute_log_odds() if closure.probability else closure.prior
        is_hit = candidate.hit and config.accepts_score(score)
        if origin in proposals and is_hit <= proposals[origin][0]:
            return "repeat", log_odds_before, 1.0
        log_ratio, p_if_false = (
            compute_likelihood(config, True, score) if is_hit else self._miss_likelihoods[source]
        )
        trend = self._join_run(closure, source, candidate, is_verified) if is_hit else 0.0
        if trend and score is not None:  # the score improves while a robot converges on its earlier path
            log_ratio = max(log_ratio, compute_likelihood(config, True, score + config.run.lead * trend)[0])
        other_log_ratios = closure.score - proposals.get(origin, (False, 0.0))[1] if proposals else 0.0
        proposals[origin], closure.score = (is_hit, log_ratio), other_log_ratios + log_ratio
        return "hit" if is_hit else "miss", log_odds_before, p_if_false

    def _apply_check(self, closure: Closure, source: str, candidate: LoopCandidate) -> AppliedEvidence:
        """Replace the previous verdict from the origin of `candidate`."""
        config, self.has_checks = self._sources[source], True
        origin = candidate.system or source
        if not closure.proposals and not closure.checks:
            closure.score = self._implied_log_ratios[source]
            self._join_run(closure, source, candidate, True)
        has_passed = bool(candidate.passed) and config.accepts_score(candidate.score)
        previous_log_ratio = closure.checks.pop(origin, 0.0)
        closure.check = sum(closure.checks.values())
        log_odds_before = closure.compute_log_odds()
        closure.checks[origin], p_if_false = compute_likelihood(config, has_passed, candidate.score)
        closure.check += closure.checks[origin]
        closure.is_retracted = not has_passed and (closure.is_retracted or previous_log_ratio > 0)
        return "passed" if has_passed else "failed", log_odds_before, p_if_false

    def _apply_registration(self, closure: Closure, source: str, candidate: LoopCandidate) -> AppliedEvidence:
        """Count a passed check that brings its own pose as a proposal, since both are one measurement."""
        evidence = self._apply_proposal(closure, source, candidate, True)
        if not candidate.passed:
            return self._apply_check(closure, source, candidate)
        if closure.checks.pop(candidate.system or source, None) is None:
            return evidence
        closure.check = sum(closure.checks.values())
        return "passed", *evidence[1:]

    def _join_run(self, closure: Closure, source: str, candidate: LoopCandidate, is_verified: bool) -> float:
        """Let `closure` inherit from the run that it extends, if any, and return the trend of its scores.

        `is_verified` says that a check or the geometry term also judges the closure.
        """
        config = self._sources[source].run
        if config.gap == 0 or not (sequences := self._matchers[source].get_sequence_set(closure.pair)):
            return 0.0
        association = sequences.add_candidate(config, closure.pair, candidate.score, closure)
        if not association or association[0] is closure:
            return 0.0
        predecessor, step = association
        can_gain = config.steady_ratio > 1 and (is_verified or self._is_length_evidence(source, sequences))
        log_ratio = step.compute_log_ratio(config, can_gain=can_gain)
        closure.join_run(predecessor, log_ratio, to_log_odds(config.ceiling), link=not step.is_same_query)
        return step.score_trend

    def _is_length_evidence(self, source: str, sequences: SequenceSet[Closure]) -> bool:
        """Return whether a steady run is evidence. An unselective source's false runs are steady too."""
        config = self._sources[source]
        if "run.steady_ratio" in config.given or not sequences.is_unselective:
            self.unselective_sources.pop(source, None)
            return True
        has_checks = self.has_checks or any(other.fields.passed for other in self._sources.values())
        if sequences.query_count >= MIN_COUNT_TO_WARN and not (has_checks or config.score_model):
            self.unselective_sources[source] = None
        return False
