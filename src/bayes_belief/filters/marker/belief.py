"""The `marker` kind: is id N in view now?

`binary_filter` has the equations. Given the robot's pose, `rates` estimates the rates that the settings
omit, and `visibility` predicts which ids are in view for a detector whose misses carry little information.
"""

import math
from collections.abc import Collection, Mapping
from functools import partial
from operator import itemgetter

from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.detector.confirmability import (
    compute_hit_ratios,
    compute_max_probability,
    validate_confirmable,
)
from bayes_belief.filters.evidence import compute_repeat_probability, compute_score_log_ratio
from bayes_belief.filters.marker.binary_filter import (
    BACKGROUND,
    BinaryBayesFilter,
    OutcomeProbabilities,
    UpdateTerms,
)
from bayes_belief.filters.marker.camera_state import CameraState
from bayes_belief.filters.marker.max_odds import MaxOddsIndex
from bayes_belief.filters.tracked import TrackedBelief
from bayes_belief.settings.marker import MarkerConfig, MarkerSourceConfig
from bayes_belief.types import DetectionFrame, FilterResult, Observation, Update

MAX_UNDECLARED_IDS = 4096  # per filter; beyond it, the least probable are evicted


class MarkerBelief(TrackedBelief[MarkerConfig, MarkerSourceConfig]):
    """One binary filter per source, or one for all sources with `combine: product`."""

    def __init__(self, config: MarkerConfig, sources: Mapping[str, MarkerSourceConfig]) -> None:
        super().__init__(config, sources)
        self.uses_detection_poses, self.prior_topic = config.company is not None, config.prior_topic
        self.reset_state()
        self.configure(config, sources)

    def configure(self, config: MarkerConfig, sources: Mapping[str, MarkerSourceConfig]) -> None:
        validate_confirmable(config, sources, partial(compute_max_marker_probability, config, sources))
        super().configure(config, sources)
        # These only select the candidates for `apply_thresholds`, so they err towards including one.
        self._release_odds = to_odds(config.release_threshold) * (1 + 1e-9)
        self._confirm_odds = to_odds(config.confirm_threshold) * (1 - 1e-9)
        if all(binary_filter.time is None for binary_filter in self._filters):
            self.reset_state()  # before any evidence, a new prior is the belief itself
        self._add_sources()
        for name, camera in self._cameras.items():
            camera.configure(sources[name])
            camera.binary_filter.configure(config)

    def reset_state(self) -> None:
        self._cameras: dict[str, CameraState] = {}
        self._filters: list[BinaryBayesFilter] = []
        self._active_filters: dict[str, BinaryBayesFilter] = {}
        self._max_odds: MaxOddsIndex | None = None  # of the active filters, if there are several filters
        self._last_timeout: float | None = None
        self._add_sources()

    def _add_sources(self) -> None:
        for name, source in self.sources.items():
            if name not in self._cameras:
                if self.config.combine == "any" or not self._filters:
                    self._filters.append(_make_filter(self.config))
                self._cameras[name] = CameraState(source, self._filters[-1])
        if len(self._filters) > 1 and not self._max_odds:
            self._max_odds = MaxOddsIndex()
            for name, binary_filter in self._active_filters.items():
                self._max_odds.set_odds(name, binary_filter.odds)

    def set_prior(self, prior: float) -> None:
        for binary_filter in self._filters:
            binary_filter.configure(self.config, prior)

    def shut_down(self, timestamp: float) -> list[Update]:
        return self.release_all("", timestamp, "shutdown")

    def can_confirm(self, source: str, frame_period: float) -> bool:
        return (
            compute_max_marker_probability(self.config, self.sources, source, frame_period)
            >= self.config.confirm_threshold
        )

    def update(self, source: str, timestamp: float, observation: Observation) -> FilterResult:
        assert isinstance(observation, DetectionFrame)
        camera = self._cameras[source]
        config, binary_filter = camera.config, camera.binary_filter
        self._active_filters[source] = binary_filter
        odds = binary_filter.odds

        # Estimate the rates, and predict from geometry. A shared filter has no single field of view.
        predicted_odds = None
        if observation.robot and not config.vote and self.config.memory < math.inf:
            confirmed_ids: Collection[str] = self.confirmed
            if self._max_odds:  # an id confirmed by another camera does not validate this one's hits
                confirmed_ids = {
                    name for name in odds if name in confirmed_ids and odds[name] >= self._confirm_odds
                }
            camera.update_rates(timestamp, observation, confirmed_ids)
            if len(self._filters) == len(self._cameras):
                predicted_odds = camera.predict_odds(timestamp, observation, confirmed_ids, self.config.ids)
        for name in [*observation.hits, *predicted_odds] if predicted_odds else observation.hits:
            if name not in odds:
                odds[name] = odds[BACKGROUND]

        # Predict and update.
        hits = camera.count_votes(observation.hits) if config.vote else observation.hits
        terms: UpdateTerms | None = {} if self.details else None
        converged_ids: Collection[str] = ()
        if hits is not None:
            rho = compute_repeat_probability(config, timestamp - camera.time, camera.robot, observation.robot)
            has_scores = observation.detections.scores and not config.vote
            score_ratios = _compute_score_ratios(config, observation) if has_scores else None
            converged_ids = binary_filter.update(
                timestamp, hits, camera.hits, camera.outcomes, rho, score_ratios, predicted_odds, terms
            )
            camera.time, camera.robot, camera.hits = timestamp, observation.robot, hits
            if observation.tracked_ids and config.correlation_time and not config.vote:
                self._apply_track_evidence(binary_filter, observation, terms)
            if self.config.company:
                binary_filter.record_hits(timestamp, hits, observation)

        # Decide.
        if self._max_odds:
            self._max_odds.set_odds(source, odds)
        decisions = self._apply_decisions(source, timestamp, binary_filter, hits or ())
        updates = []
        if decisions or terms is not None:
            updates = self._make_updates(source, timestamp, binary_filter, hits, decisions, terms)
        for name in converged_ids:
            if name not in self.confirmed and not self._was_recently_hit(name, camera):
                del odds[name]
        if len(odds) > MAX_UNDECLARED_IDS + len(binary_filter.permanent_ids):
            updates += self._evict_ids(source, timestamp, binary_filter)
        return FilterResult(updates)

    def expire_source(self, source: str, timestamp: float) -> list[Update]:
        """Release the ids that no active source supports."""
        super().expire_source(source, timestamp)
        self._last_timeout = timestamp
        if self._active_filters.pop(source, None) is None:
            return []
        if self._max_odds:
            self._max_odds.set_odds(source, {})
        releases = []
        for name in list(self.confirmed):
            if not self._active_filters or self.get_probability(name) < self.config.release_threshold:
                releases.append(self.release(name, source, timestamp, "stale"))
            elif self._max_odds and name not in self._max_odds.ids:  # a high prior keeps it confirmed
                successor, binary_filter = next(iter(self._active_filters.items()))
                binary_filter.odds[name] = binary_filter.odds[BACKGROUND]  # so that it can release the id
                self._max_odds.set_odds(successor, binary_filter.odds)
        return releases

    def set_source_time(self, source: str, timestamp: float) -> None:
        self._cameras[source].binary_filter.time = timestamp

    def get_probability(self, hypothesis: str) -> float:
        if self._active_filters:
            if not self._max_odds:
                return self._filters[0].get_probability(hypothesis)
            odds = self._max_odds.get_max_odds(hypothesis)
            return odds / (1 + odds)
        started = [
            binary_filter for binary_filter in self._filters if binary_filter.time is not None
        ] or self._filters
        return max(binary_filter.get_probability(hypothesis, self._last_timeout) for binary_filter in started)

    def get_camera_probability(self, camera: str, hypothesis: str) -> float:
        return self._cameras[camera].binary_filter.get_probability(hypothesis)

    def get_top_hypotheses(self, limit: int) -> list[tuple[str, float]]:
        declared = self._filters[0].permanent_ids
        undeclared = [
            (name, self.get_probability(name)) for name in self._get_tracked_ids() if name not in declared
        ]
        undeclared.sort(key=itemgetter(1), reverse=True)
        return [(name, self.get_probability(name)) for name in self.config.ids] + undeclared[:limit]

    def _apply_track_evidence(
        self, binary_filter: BinaryBayesFilter, frame: DetectionFrame, terms: UpdateTerms | None
    ) -> None:
        """Raise to confirmation the odds of each id whose hit continues an established pose track.

        A false alarm seldom falls on that pose, so this lowers the hit's P(outcome | false).
        """
        min_odds = min(2 * self._confirm_odds, binary_filter.max_odds)
        for name in frame.tracked_ids:
            if (odds := binary_filter.odds[name]) < min_odds and not _is_improbable(frame, name):
                binary_filter.odds[name] = min_odds
                if terms:
                    prior_odds, if_true, if_false = terms[name]
                    terms[name] = prior_odds, if_true, if_false * odds / min_odds

    def _apply_decisions(
        self, source: str, timestamp: float, binary_filter: BinaryBayesFilter, hits: Collection[str]
    ) -> dict[str, str]:
        """Return the decision for each id that has one. Only a hit confirms, so a prior alone cannot."""
        confirmed, decisions = self.confirmed, {}
        for name, odds in binary_filter.odds.items():
            if name in confirmed:
                if odds >= self._release_odds and not confirmed[name]:
                    continue
            elif odds < self._confirm_odds or name not in hits:
                continue
            probability = self.get_probability(name) if self._max_odds else odds / (1 + odds)
            if decision := self.apply_thresholds(name, probability, source, timestamp, hit=name in hits):
                decisions[name] = decision
        return decisions

    def _make_updates(
        self,
        source: str,
        timestamp: float,
        binary_filter: BinaryBayesFilter,
        hits: Collection[str] | None,
        decisions: Mapping[str, str],
        terms: UpdateTerms | None,
    ) -> list[Update]:
        odds = binary_filter.odds
        confirmed = self.confirmed
        updates = []
        names: Collection[str] = decisions  # they are in the order of `odds`, with and without `details`
        if terms is not None:
            names = {**odds, **dict.fromkeys(self._max_odds.ids)} if self._max_odds else odds
        for name in names:
            if not name:
                continue
            id_odds = odds.get(name) or odds[BACKGROUND]
            probability = self.get_probability(name) if self._max_odds else id_odds / (1 + id_odds)
            prior_odds, if_true, if_false = (
                (terms.get(name) or terms[BACKGROUND]) if terms else (id_odds, 1.0, 1.0)
            )
            outcome = "vote" if hits is None else "hit" if name in hits else "miss"
            update = Update(
                timestamp, self.name, name, probability, name in confirmed, decisions.get(name, ""), source,
                outcome, prior_odds / (1 + prior_odds), if_true, if_false,
            )  # fmt: skip
            updates.append(update)
        return updates

    def _get_tracked_ids(self) -> Collection[str]:
        """Return the ids in any active filter, including `BACKGROUND`."""
        if not self._max_odds:
            return self._filters[0].odds
        if self._active_filters:
            return self._max_odds.ids
        return {name: None for binary_filter in self._filters for name in binary_filter.odds}

    def _was_recently_hit(self, name: str, camera: CameraState) -> bool:
        """Return whether `name` is in the last outcome of a camera that shares the filter of `camera`."""
        cameras = (camera,) if self._max_odds else self._cameras.values()
        return any(name in other.hits or name in other.votes for other in cameras)

    def _evict_ids(self, source: str, timestamp: float, binary_filter: BinaryBayesFilter) -> list[Update]:
        """Evict the least probable quarter of the undeclared ids, which amortises the sort."""
        names = [name for name in binary_filter.odds if name not in binary_filter.permanent_ids]
        names.sort(key=lambda name: (name in self.confirmed, binary_filter.odds[name]))
        releases = []
        for name in names[: -MAX_UNDECLARED_IDS * 3 // 4]:
            del binary_filter.odds[name]
            if name in self.confirmed:
                releases.append(self.release(name, source, timestamp, "forgotten"))
        return releases


def _is_improbable(frame: DetectionFrame, name: str) -> bool:
    """Return whether the score of `name` is a probability under a half. A score of 0 is an unset field."""
    return bool(frame.detections.are_classes) and 0 < (frame.hits[name] or 0) < 0.5


def _compute_score_ratios(config: MarkerSourceConfig, frame: DetectionFrame) -> dict[str, float] | None:
    """Return the factor by which each hit's score multiplies its likelihood ratio, or None if none does.

    With no `score_model`, a low probability p counts as its odds, p / (1 - p).
    """
    hits = frame.hits
    if config.score_model:
        return {name: math.exp(compute_score_log_ratio(config.score_model, hits[name])) for name in hits}
    if not frame.detections.are_classes or config.fields.score:
        return None
    return {name: to_odds(hits[name] or 0.5) if _is_improbable(frame, name) else 1.0 for name in hits}


def _make_filter(config: MarkerConfig) -> BinaryBayesFilter:
    if not config.company:
        return BinaryBayesFilter(config)
    from bayes_belief.filters.marker.covisibility import CovisibilityFilter  # loads numpy

    return CovisibilityFilter(config)


def compute_max_marker_probability(
    config: MarkerConfig, sources: Mapping[str, MarkerSourceConfig], source: str, frame_period: float
) -> float:
    """Return the highest probability that a hit of `source` every `frame_period` seconds can give."""
    if config.company:
        from bayes_belief.filters.marker.covisibility import apply_self_covisibility

        config = apply_self_covisibility(config, frame_period)
    prior = min(max(config.highest_prior, config.floor, 0.5 if config.prior_topic else 0.0), 1 - config.floor)
    first_ratio = repeat_ratio = 1.0
    for source_config in sources.values() if config.combine == "product" else [sources[source]]:
        dt = frame_period * (source_config.vote[1] if source_config.vote else 1)
        ratios = compute_hit_ratios(source_config, *OutcomeProbabilities.from_config(source_config)[:2], dt)
        first_ratio, repeat_ratio = first_ratio * ratios[0], repeat_ratio * ratios[1]
    return compute_max_probability(prior, config.memory, dt, first_ratio, repeat_ratio)
