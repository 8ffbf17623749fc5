"""The state that a marker belief keeps for one camera."""

import math
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.marker.binary_filter import BinaryBayesFilter, OutcomeProbabilities
from bayes_belief.filters.marker.rates import DetectionRateEstimator
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.settings.marker import MarkerSourceConfig
from bayes_belief.types import DetectionFrame

if TYPE_CHECKING:
    from bayes_belief.filters.marker.visibility import VisibilityPredictor

_ESTIMATION_PERIOD = 0.1  # seconds between two estimates of the rates
_NEGLIGIBLE_WEIGHT = 0.02  # of a model, below which it is not evaluated


class CameraState:
    """The filter of a camera, its previous observation, its current vote, and its estimated rates."""

    def __init__(self, config: MarkerSourceConfig, binary_filter: BinaryBayesFilter) -> None:
        self.binary_filter, self.estimator = binary_filter, DetectionRateEstimator(config)
        self.predictor: VisibilityPredictor | None = None
        self.time = self._estimation_time = -math.inf
        self.robot: RobotPose | None = None
        self.hits: Collection[str] = ()
        self.votes: Counter[str] = Counter()
        self._vote_frame_count = 0
        self.configure(config)

    def configure(self, config: MarkerSourceConfig) -> None:
        self.config = self.estimator.source = config
        self.outcomes = OutcomeProbabilities.from_config(
            config, self.estimator.compute_rates() if self.estimator.latest_hits else None
        )

    def count_votes(self, hits: Collection[str]) -> dict[str, None] | None:
        """Add a frame to the vote. Return the winning ids if the block is complete, and otherwise None."""
        min_hits, frame_count = self.config.vote
        self.votes.update(iter(hits))
        self._vote_frame_count += 1
        if self._vote_frame_count < frame_count:
            return None
        winners = {name: None for name, count in self.votes.items() if count >= min_hits}
        self.votes.clear()
        self._vote_frame_count = 0
        return winners

    def update_rates(self, timestamp: float, frame: DetectionFrame, confirmed_ids: Collection[str]) -> None:
        """Update the rates with a frame that has the robot's pose."""
        self.estimator.add_frame(timestamp, frame, confirmed_ids)
        if frame.hits and abs(timestamp - self._estimation_time) >= _ESTIMATION_PERIOD:
            self.outcomes = OutcomeProbabilities.from_config(self.config, self.estimator.compute_rates())
            self._estimation_time = timestamp

    def predict_odds(
        self,
        timestamp: float,
        frame: DetectionFrame,
        confirmed_ids: Collection[str],
        declared_ids: Collection[str],
    ) -> dict[str, float] | None:
        """Return each id's odds of being in view, or None if geometry has nothing to add.

        They mix the predictions of geometry and of the binary filter, by the probability of each model.
        """
        if not frame.sensor or (weight := self.estimator.intermittent_probability) < _NEGLIGIBLE_WEIGHT:
            return None
        if not self.predictor:
            from bayes_belief.filters.marker.visibility import VisibilityPredictor  # loads numpy

            self.predictor = VisibilityPredictor(self.estimator)
        odds = self.predictor.predict_odds(timestamp, frame, confirmed_ids, declared_ids)
        if weight > 1 - _NEGLIGIBLE_WEIGHT:
            return odds
        get_probability = self.binary_filter.get_probability
        return {
            name: to_odds(weight * value / (1 + value) + (1 - weight) * get_probability(name, timestamp))
            for name, value in odds.items()
        }
