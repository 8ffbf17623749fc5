"""Is `query:match` a true loop? One binary Bayes filter with a static state for each pair of keyframes.

`closure.py` defines the terms of the log-odds, `terms.py` sets them, and `graph/` judges relative poses.
"""

import math
from collections.abc import Iterable

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.filters.belief import Belief
from bayes_belief.filters.loop_closure.closure import Closure
from bayes_belief.filters.loop_closure.evidence import (
    ClosureSources,
    compute_prior_log_odds,
    to_log_odds,
    validate_settings,
)
from bayes_belief.filters.loop_closure.graph.term import GeometryTerm
from bayes_belief.filters.loop_closure.restarts import Restart, RestartDetector
from bayes_belief.filters.loop_closure.state import deserialize_closures, serialize_closures, to_mapping
from bayes_belief.filters.loop_closure.store import ClosureStore
from bayes_belief.filters.loop_closure.terms import MIN_COUNT_TO_WARN, TermUpdater
from bayes_belief.keyframes import format_pair, parse_pair, sort_pair
from bayes_belief.settings.loop_closure import ClosureSourceConfig, LoopClosureConfig
from bayes_belief.types import (
    FilterResult,
    KeyframeId,
    Location,
    LoopCandidate,
    Observation,
    Odometry,
    UnmatchedQuery,
    Update,
)

MIN_REPORTED_CHANGE = 0.001  # of the probability, in a revision that causes no decision
_MAX_EXPONENT = 700.0  # math.exp overflows above 709


class LoopClosureBelief(Belief[LoopClosureConfig, ClosureSourceConfig]):
    """One hypothesis for each unordered pair of keyframes that was proposed or checked."""

    def __init__(self, config: LoopClosureConfig, sources: ClosureSources) -> None:
        super().__init__(config, sources)
        self.reset_state()
        self.configure(config, sources)

    def configure(self, config: LoopClosureConfig, sources: ClosureSources) -> None:
        validate_settings(config, sources)
        super().configure(config, sources)
        self._terms.configure(sources)
        self._max_log_odds = to_log_odds(1 - config.floor)
        self._geometry_release_threshold = min(config.geometry_release_threshold, config.confirm_threshold)
        if isinstance(config.prior, tuple):
            declared_priors, default_prior = config.prior, LoopClosureConfig.prior
        else:
            declared_priors, default_prior = (config.prior,) * len(config.ids), config.prior
        assert not isinstance(default_prior, tuple)
        self._default_prior = compute_prior_log_odds(config, default_prior)
        self._declared_priors = {
            name: compute_prior_log_odds(config, prior)
            for name, prior in zip(config.ids, declared_priors, strict=True)
        }
        self._declared_names = {sort_pair(*pair): name for name in config.ids if (pair := parse_pair(name))}

    def reset_state(self) -> None:
        self._store = ClosureStore()
        self._terms = TermUpdater(self.sources)
        self._geometry = GeometryTerm()
        self._restart_detector = RestartDetector()
        self._pending_releases: dict[str, Closure] = {}  # confirmed, with `release_after` running

    def update(self, source: str, timestamp: float, observation: Observation) -> FilterResult:
        if isinstance(observation, LoopCandidate):
            updates = self._apply_candidate(source, timestamp, observation)
        elif not isinstance(observation, (Odometry, UnmatchedQuery)):
            raise InvalidMessageError("a loop closure needs a query and a match")
        elif restart := self._restart_detector.add_observation(source, timestamp, observation):
            updates = self._apply_restart(source, timestamp, restart)
        else:
            revised = self._geometry.add_odometry(observation) if isinstance(observation, Odometry) else ()
            updates = self._revise_closures(revised, source, timestamp, "geometry")
        if self._pending_releases:
            updates += self._release_overdue_closures(timestamp)
        return FilterResult(updates)

    def get_probability(self, hypothesis: str) -> float:
        closure = self._find_closure(hypothesis)
        if closure and closure.probability:
            return closure.probability
        return self._to_probability(closure.prior if closure else self._default_prior)

    def get_log_odds_terms(self, hypothesis: str) -> dict[str, float]:
        """Return the closure's terms, and a "clamp" term if `floor` limits their sum."""
        closure = self._find_closure(hypothesis)
        if not (closure and closure.probability):
            return {}
        log_odds = closure.compute_log_odds()
        clamp = self._clamp_log_odds(log_odds) - log_odds
        return closure.get_terms() | ({"clamp": clamp} if clamp else {})

    def get_top_hypotheses(self, limit: int) -> list[tuple[str, float]]:
        declared = self._declared_priors
        most_probable = self._store.get_most_probable(limit + len(declared))
        undeclared = [item for item in most_probable if item[0] not in declared]
        return [(name, self.get_probability(name)) for name in declared] + undeclared[:limit]

    def get_locations(self) -> list[Location]:
        return self._geometry.get_locations()

    def get_warnings(self) -> list[str]:
        if self._terms.has_checks or self.is_calibrating:
            return []
        return [
            f"{source} proposes a match for most keyframes, true or not, so nothing can be confirmed; "
            "it needs a score (fields.score, then `bayes-belief calibrate`) or a check"
            for source in self._terms.unselective_sources
        ]

    def expire_source(self, source: str, timestamp: float) -> list[Update]:
        """Do nothing, because a loop-closure source sends nothing while the robot explores."""
        return []

    def save_state(self) -> object:
        """Return the confirmed closures, and the keyframe ids by which a later restart is detected."""
        closures = serialize_closures(self._store.get_confirmed_closures())
        return {"closures": closures, "keyframe_ids": self._restart_detector.serialize()}

    def restore_state(self, state: object) -> None:
        """Load confirmed closures. Each keeps its geometry term until its edge arrives again."""
        try:
            closures = deserialize_closures(to_mapping(state).get("closures"), self._make_named_closure)
            detector = RestartDetector.deserialize(to_mapping(state).get("keyframe_ids"))
        except (TypeError, ValueError) as error:
            raise InputError(f"the saved state of {self.config.key} is invalid: {error}") from error
        self.reset_state()
        self._restart_detector = detector
        self.confirmed.clear()
        for closure in closures:
            closure.probability = self._to_probability(closure.compute_log_odds())
            self.confirmed[closure.name] = None
            self.confirmed.pop(self._store.put(closure, True) or "", None)

    def _make_named_closure(self, name: str) -> Closure:
        if not (pair := parse_pair(name)):
            raise ValueError(f"{name!r:.40} is not a pair of keyframes")
        return Closure(sort_pair(*pair), name, self._declared_priors.get(name, self._default_prior))

    def _apply_candidate(self, source: str, timestamp: float, candidate: LoopCandidate) -> list[Update]:
        closure = self._get_closure(candidate.query, candidate.match)
        geometry, detector, is_stored = self._geometry, self._restart_detector, closure.probability > 0

        # Predict: the state is static, unless a restart gives the ids to other keyframes.
        if not detector.advance(source, closure.pair) and (
            restart := detector.add_observation(source, timestamp, candidate, is_repeated=is_stored)
        ):
            return self._apply_restart(source, timestamp, restart)

        if candidate.is_accepted and geometry.expects_edge(candidate):
            return []  # the edge is the same measurement, and can be tested

        # Set the score term or the check term. A new closure also gets its run term.
        has_geometry = candidate.pose is not None and geometry.can_evaluate(candidate)
        outcome, log_odds_before, p_if_false = self._terms.apply(closure, source, candidate, has_geometry)

        # Set the geometry term, which may change that of earlier closures too.
        is_unchanged = outcome == "repeat" and closure.geometry and geometry.get_closure(closure.name)
        needs_geometry = (candidate.pose or geometry.robots) and not is_unchanged
        revised = geometry.update_term(closure, candidate) if needs_geometry else ()
        if geometry.pending_closures or self._terms.unselective_sources:
            self._warn_of_missing_evidence(source)

        # Decide on this closure, and then on the others whose terms it changes.
        log_odds, updates = closure.compute_log_odds(), []
        decision = self._apply_decision(closure, self._to_probability(log_odds), source, timestamp)
        if decision or self.details:
            p_if_true = p_if_false * math.exp(min(log_odds - log_odds_before, _MAX_EXPONENT))
            update = self.make_update(
                timestamp, closure.name, closure.probability, decision, source, outcome,
                self._to_probability(log_odds_before), p_if_true, p_if_false,
            )  # fmt: skip
            updates.append(update)
        if revised:
            updates += self._revise_closures(revised, source, timestamp, "geometry")
        if is_stored or closure.checks:
            updates += self._revise_closures(list(closure.propagate_evidence()), source, timestamp, "run")
        return updates

    def _revise_closures(
        self, closures: Iterable[Closure], source: str, timestamp: float, outcome: str
    ) -> list[Update]:
        """Decide again on closures whose terms were changed by an observation of another closure."""
        updates = []
        for closure in closures:
            name, prior = closure.name, closure.probability
            probability = self._to_probability(closure.compute_log_odds())
            if probability == prior:
                continue
            if closure.is_confirmed and not self._store.get(closure.pair):
                self.confirmed[name] = None  # it was evicted, and never released
            decision = self._apply_decision(closure, probability, source, timestamp)
            if decision or (self.details and abs(probability - prior) >= MIN_REPORTED_CHANGE):
                ratio = math.exp(to_log_odds(probability) - to_log_odds(prior))
                updates.append(
                    self.make_update(timestamp, name, probability, decision, source, outcome, prior, ratio)
                )
        return updates

    def _apply_restart(self, source: str, timestamp: float, restart: Restart) -> list[Update]:
        """Release and remove the closures of `restart.robot`, and apply its new observations again."""
        self.log.warn_once(
            "restart", f"the keyframe ids of {source} began again, so earlier closures were reset"
        )
        robot, updates = restart.robot, []
        for closure in self._store.get_closures():
            if any(keyframe.robot == robot for keyframe in closure.pair):
                if closure.name in self.confirmed:
                    updates.append(self.release(closure.name, source, timestamp, "reset"))
                self._pending_releases.pop(closure.name, None)
                self._store.remove(closure)
                closure.is_confirmed = False
        self._geometry.remove_robot(robot)
        self._terms.remove_robot(robot)
        for held_source, observation in restart.observations:
            updates += self.update(held_source, timestamp, observation).updates
        return updates

    def _find_closure(self, hypothesis: str) -> Closure | None:
        """Return `_get_closure` of the pair that `hypothesis` names, in any spelling; None for no pair."""
        pair = parse_pair(hypothesis)
        return self._get_closure(*pair) if pair else None

    def _get_closure(self, query: KeyframeId, match: KeyframeId) -> Closure:
        """Return the closure of a pair, which keeps its first name, or a new one that is not yet stored."""
        pair = sort_pair(query, match)
        if closure := self._store.get(pair):
            return closure
        name = (self._declared_names and self._declared_names.get(pair)) or format_pair(query, match)
        geometry = self._geometry
        if geometry.robots:  # the pose graph may hold a closure that the store has evicted
            closure = geometry.get_closure(name) or geometry.get_closure(format_pair(match, query))
        return closure or Closure(pair, name, self._declared_priors.get(name, self._default_prior))

    def _apply_decision(self, closure: Closure, probability: float, source: str, timestamp: float) -> str:
        """Apply the thresholds to `closure`, and store it. An evicted closure is not released."""
        name, closure.probability, closure.update_time = closure.name, probability, timestamp
        is_rejected = closure.geometry and probability < self._geometry_release_threshold
        decision = self.apply_thresholds(name, 0.0 if is_rejected else probability, source, timestamp)
        if self.confirmed.get(name):
            self._pending_releases[name] = closure
        elif self._pending_releases:
            self._pending_releases.pop(name, None)
        if evicted_name := self._store.put(closure, name in self.confirmed):
            self.confirmed.pop(evicted_name, None)
            self._pending_releases.pop(evicted_name, None)
        return decision

    def _release_overdue_closures(self, timestamp: float) -> list[Update]:
        """End each `release_after` that has elapsed, since a failed closure seldom gets another message."""
        releases = []
        while self._pending_releases:
            closure = next(iter(self._pending_releases.values()))
            name, probability = closure.name, closure.probability
            source, _ = self.confirmed[name] or ("", timestamp)
            if not (decision := self._apply_decision(closure, probability, source, timestamp)):
                break
            releases.append(
                self.make_update(timestamp, name, probability, decision, source, "overdue", probability)
            )
        return releases

    def _warn_of_missing_evidence(self, source: str) -> None:
        expects_odometry = self._geometry.robots or self.sources[source].fields.pose
        if len(self._geometry.pending_closures) == MIN_COUNT_TO_WARN and expects_odometry:
            self.log.warn_once(
                "odometry", "many closures name keyframes with no odometry, so their poses go unused"
            )
        for warning in self.get_warnings():
            self.log.warn_once(warning, warning)

    def _to_probability(self, log_odds: float) -> float:
        return 1 / (1 + math.exp(-self._clamp_log_odds(log_odds)))

    def _clamp_log_odds(self, log_odds: float) -> float:
        return math.copysign(self._max_log_odds, log_odds) if abs(log_odds) > self._max_log_odds else log_odds
