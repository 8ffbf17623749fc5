"""The contract between the tracker and the filter of each kind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from bayes_belief.errors import InputError, WarningLog
from bayes_belief.filters.heat_map import HeatMap, ObservedCells
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.tracking.pose_tracker import TrackedDetection
from bayes_belief.types import (
    CONFIRMED,
    RELEASED,
    FilterResult,
    Location,
    Observation,
    PoseEstimate,
    SurveyEntry,
    Update,
    Verdict,
)

B = TypeVar("B", bound=BeliefConfig)
S = TypeVar("S", bound=SourceConfig)

_STAMP_ROUNDING = 1e-6  # seconds; a float holds a current Unix time to a quarter of a microsecond


class Belief(ABC, Generic[B, S]):
    """A filter over a named set of hypotheses.

    Its methods return every update while `details` is True, and otherwise only the decisions, which must
    be the same in both cases. The `__init__` of a subclass ends by calling `configure`, so that invalid
    settings are rejected at the start.
    """

    #: Whether the filter itself uses the pose of each detection.
    uses_detection_poses = False
    #: Whether no miss counts without the robot's pose, even from a source with no `view`.
    needs_robot_pose = False
    #: Whether its observations are being recorded for calibration, so that scores have no model yet.
    is_calibrating = False
    #: The topic whose numbers go to `set_prior`, if the settings name one.
    prior_topic: str | None = None

    def __init__(self, config: B, sources: Mapping[str, S]) -> None:
        self.config, self.sources = config, sources
        self.name = config.name
        self.details = True
        self.log = WarningLog(f"belief {config.name}", [])
        #: The confirmed hypotheses. Each maps to None, or to (source, timestamp) while its release is timed.
        self.confirmed: dict[str, tuple[str, float] | None] = {}

    def configure(self, config: B, sources: Mapping[str, S]) -> None:
        """Apply new `live` settings and keep the state, or raise InputError and change nothing.

        `sources` may have grown: each additional camera on a source's topic is named `SOURCE/FRAME_ID`.
        """
        self.config, self.sources = config, sources

    @abstractmethod
    def update(self, source: str, timestamp: float, observation: Observation) -> FilterResult:
        """Apply one observation, or raise InvalidMessageError and change nothing.

        `timestamp` is in seconds, and may be earlier than that of the previous call.
        """

    @abstractmethod
    def get_probability(self, hypothesis: str) -> float:
        """Return the probability as of the latest observation, for any name, tracked or not."""

    @abstractmethod
    def get_top_hypotheses(self, limit: int) -> list[tuple[str, float]]:
        """Return the declared ids, then up to `limit` others, the most probable first.

        The node calls this ten times a second, so it must not sort a large store.
        """

    @abstractmethod
    def reset_state(self) -> None:
        """Return to the state before any observation. The caller has already released every hypothesis."""

    def update_tracks(
        self, source: str, timestamp: float, observation: Observation
    ) -> tuple[Observation, list[TrackedDetection]]:
        """Update the pose tracks, if the kind has any.

        Return the observation, with what the tracks add to it, and a record for each detection.
        """
        return observation, []

    def judge_detections(
        self,
        source: str,
        timestamp: float,
        observation: Observation,
        tracked: Sequence[TrackedDetection],
        filtered: FilterResult,
    ) -> list[Verdict]:
        """Combine the results of `update_tracks` and of `update` into a verdict on each detection."""
        return []

    def reset_tracks(self) -> None:
        return

    def reset(self, timestamp: float) -> list[Update]:
        """Release every hypothesis, and return to the state before any observation."""
        releases = self.release_all("", timestamp, "reset")
        self.reset_state()
        return releases

    def shut_down(self, timestamp: float) -> list[Update]:
        """Release the hypotheses that are valid only while the node is running."""
        return []

    def set_prior(self, prior: float) -> None:
        """Set the value that every hypothesis relaxes towards, until `configure` or `reset_state`."""
        raise InputError(f"only a marker's prior follows its context, and '{self.name}' is none")

    def expire_source(self, source: str, timestamp: float) -> list[Update]:
        """Handle a source that has sent nothing until `timestamp`. This may be called repeatedly.

        By default its evidence remains, and only the release timers that it started are cancelled.
        """
        for hypothesis, timer in self.confirmed.items():
            if timer and timer[0] == source:
                self.confirmed[hypothesis] = None
        return []

    def set_source_time(self, source: str, timestamp: float) -> None:
        """Set the filter time of `source` back to `timestamp`, without changing any probability."""
        return

    def can_confirm(self, source: str, frame_period: float) -> bool:
        """Return whether `source` could confirm a hypothesis at this period, in seconds."""
        return True

    def get_warnings(self) -> list[str]:
        """Return what `/diagnostics` should say about this belief now, one short sentence for each matter."""
        return []

    def leading_place(self, hypothesis: object) -> PoseEstimate | None:
        """Return the estimated pose of an id, if it has one; of a class, that of its oldest instance."""
        return next(iter(self.get_pose_estimates(hypothesis)), None)

    def get_pose_estimates(self, hypothesis: object) -> list[PoseEstimate]:
        """Return the estimated pose of each object that has this id or class label."""
        return []

    def get_locations(self) -> list[Location]:
        """Return the positions of the hypotheses, for a map."""
        return []

    def get_survey(self) -> list[SurveyEntry]:
        """Return the status of each landmark, then the ids that are not on the map, if the kind has a map."""
        return []

    def heat_map(self) -> HeatMap | None:
        """Return the probability of each cell, if the hypotheses form a grid."""
        return None

    def get_observed_cells(self, source: str) -> ObservedCells | None:
        """Return the cells of the latest look of `source`, if the kind is a search."""
        return None

    def get_log_odds_terms(self, hypothesis: str) -> dict[str, float]:
        """Return named terms whose sum is the log-odds of a hypothesis that is judged once."""
        return {}

    def get_series_name(self, hypothesis: str) -> str:
        """Return the name of the curve on which the updates of `hypothesis` are plotted."""
        return hypothesis

    def save_state(self) -> object:
        """Return what `state_file` stores, as JSON values; None for a kind that stores nothing."""
        return None

    def restore_state(self, state: object) -> None:
        """Load a result of `save_state`, or raise InputError and change nothing."""
        return

    def apply_thresholds(
        self, hypothesis: str, probability: float, source: str, timestamp: float, *, hit: bool = False
    ) -> str:
        """Confirm or release `hypothesis`, and return that decision, or "". A `hit` never releases.

        `release_after` is timed on the stamps of one source, because sources may lag each other.
        """
        config, confirmed = self.config, self.confirmed
        if hypothesis not in confirmed:
            if probability < config.confirm_threshold:
                return ""
            confirmed[hypothesis] = None
            return CONFIRMED
        if probability >= config.release_threshold:
            confirmed[hypothesis] = None
            return ""
        timer_source, start = confirmed[hypothesis] = confirmed[hypothesis] or (source, timestamp)
        elapsed = max(timestamp - start, 0.0)
        if hit or timer_source != source or elapsed < config.release_after - _STAMP_ROUNDING:
            return ""
        del confirmed[hypothesis]
        return RELEASED

    def make_update(
        self, timestamp: float, hypothesis: str, probability: float, decision: str, source: str,
        outcome: str, prior: float, p_if_true: float = 1.0, p_if_false: float = 1.0,
    ) -> Update:  # fmt: skip
        return Update(
            timestamp, self.name, hypothesis, probability, hypothesis in self.confirmed, decision, source,
            outcome, prior, p_if_true, p_if_false,
        )  # fmt: skip

    def release_all(self, source: str, timestamp: float, outcome: str) -> list[Update]:
        """Release every confirmed hypothesis, whatever its probability."""
        return [self.release(hypothesis, source, timestamp, outcome) for hypothesis in list(self.confirmed)]

    def release(self, hypothesis: str, source: str, timestamp: float, outcome: str) -> Update:
        """Release one confirmed hypothesis, whatever its probability."""
        probability = self.get_probability(hypothesis)
        del self.confirmed[hypothesis]
        return self.make_update(timestamp, hypothesis, probability, RELEASED, source, outcome, probability)


#: A belief of any kind. The registry guarantees that it is given the settings classes of its own kind.
AnyBelief = Belief[BeliefConfig, SourceConfig]
