"""What the `marker` and `landmark` filters share: a pose tracker for their ids."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from bayes_belief.filters.belief import B, Belief
from bayes_belief.names import normalize_id
from bayes_belief.settings.detector import PoseForwardConfig
from bayes_belief.settings.sources import RatedConfig
from bayes_belief.tracking.pose_tracker import PoseTracker, TrackedDetection, get_established_ids
from bayes_belief.types import DetectionFrame, FilterResult, Location, Observation, PoseEstimate, Verdict

R = TypeVar("R", bound=RatedConfig)

NOT_CONFIRMED, OTHER_CAMERA = "id not confirmed", "id confirmed only by another camera"
OFF_MAP = "away from its mapped spot"
UNCHECKED = "not checked against the map"
_NO_VERDICT = Verdict(NOT_CONFIRMED, "", None)


class TrackedBelief(Belief[B, R]):
    """A belief about ids that also holds their pose tracks. `Tracker` updates those as a separate stage."""

    def __init__(self, config: B, sources: Mapping[str, R]) -> None:
        super().__init__(config, sources)
        self.tracks = PoseTracker()
        #: By camera and id: the time until which that camera's own evidence confirms the id.
        self._confirmed_until: dict[str, dict[str, float]] = {}

    def update_tracks(
        self, source: str, timestamp: float, observation: Observation
    ) -> tuple[Observation, list[TrackedDetection]]:
        assert isinstance(observation, DetectionFrame)
        forward = self.sources[source].forward
        if not (observation.detections.poses or observation.sensor or forward):
            return observation, []
        forwarded_id = forward.id if isinstance(forward, PoseForwardConfig) else None
        tracked = self.tracks.update(
            source, timestamp, observation, forwarded_id, self.sources[source].false_alarm_rate
        )
        if tracked and forward:
            observation.tracked_ids = get_established_ids(observation, tracked)
        return observation, tracked

    def judge_detections(
        self,
        source: str,
        timestamp: float,
        observation: Observation,
        tracked: Sequence[TrackedDetection],
        filtered: FilterResult,
    ) -> list[Verdict]:
        assert isinstance(observation, DetectionFrame)
        verdicts = [_NO_VERDICT] * len(tracked)
        for index, detection in enumerate(tracked):
            if detection.is_skipped:
                continue
            name = observation.detections.names[index]
            if index in filtered.off_map:
                reason = OFF_MAP
            elif index in filtered.unchecked:
                reason = UNCHECKED
            elif name not in self.confirmed:
                reason = NOT_CONFIRMED
            elif len(self.sources) > 1 and not self._is_confirmed_by(source, name, timestamp):
                reason = OTHER_CAMERA
            else:
                reason = detection.rejection_reason
            if track := detection.track:
                track.record_verdict(is_accepted=not reason, is_excluded=reason == OFF_MAP)
            verdicts[index] = Verdict(reason, detection.outlier_reason, track.pose if track else None)
        return verdicts

    def reset_tracks(self) -> None:
        self.tracks.reset()
        self._confirmed_until.clear()

    def get_camera_probability(self, camera: str, hypothesis: str) -> float:
        """Return the probability that the evidence of one camera gives."""
        return self.get_probability(hypothesis)

    def get_pose_estimates(self, hypothesis: object) -> list[PoseEstimate]:
        return self.tracks.get_estimates(normalize_id(hypothesis))

    def get_locations(self) -> list[Location]:
        return self.tracks.get_locations()

    def get_warnings(self) -> list[str]:
        return self.tracks.get_warnings(self.confirmed)

    def _is_confirmed_by(self, camera: str, hypothesis: str, timestamp: float) -> bool:
        """Decide on an id that the belief has confirmed, as if `camera` were the only one."""
        config, deadlines = self.config, self._confirmed_until.setdefault(camera, {})
        is_held = hypothesis in deadlines and timestamp <= deadlines[hypothesis]
        threshold = config.release_threshold if is_held else config.confirm_threshold
        if self.get_camera_probability(camera, hypothesis) < threshold:
            return is_held
        if len(deadlines) > 2 * len(self.confirmed):
            deadlines = self._confirmed_until[camera] = {
                n: t for n, t in deadlines.items() if n in self.confirmed
            }
        deadlines[hypothesis] = timestamp + config.release_after + 1.0
        return True
