"""Deciding whether a landmark's unassociated track is its own fault, or that of the robot's pose."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_EVIDENCE_RATE, _MAX_EVIDENCE = 6.0, 7.0  # the log ratio of a track: per second of detections, and in total
_MAX_TIME_STEP = 0.25  # seconds that one detection can represent
_MIN_DETECTIONS = 3  # on one track, which rule out random false alarms
_RECENT_LANDMARK_COUNT = 12  # whose latest detections are used to check the map
_VERIFICATION_TIMEOUT = 2.0  # seconds undetected after which a duplicate must be verified again


class MapError(NamedTuple):
    """How far a detection is from its landmark's map position."""

    metres: float
    radians: float  # as seen from the sensor


@dataclass(slots=True)
class _TrackEvidence:
    """What the latest unassociated track of a landmark says against it."""

    track_id: int
    time: float
    detection_count: int = 1
    evidence: float = 0.0  # the log likelihood ratio of its detections
    applied_evidence: float = 0.0  # the part of `evidence` that the belief has received
    is_verified: bool = False  # whether another landmark has shown that the robot's pose is right
    is_duplicate: bool = False


class MapConsistency:
    """The recent matches and mismatches of one sensor. Landmarks are identified by their map index."""

    def __init__(self) -> None:
        self.is_lost = False  # whether the robot's pose or the whole map seems wrong
        self._tracks: dict[int, _TrackEvidence] = {}
        self._unverified: dict[int, MapError] = {}  # of the recent tracks that are not verified
        self._recent_matches: dict[int, bool] = {}  # whether each recent landmark last matched, oldest first
        self._jump_count = 0
        self._has_jumped = False  # since the latest match; one unverified track then sets `is_lost`

    def update(
        self, timestamp: float, jump_count: int, matches: Mapping[int, MapError],
        mismatches: Mapping[int, tuple[int, MapError]],
    ) -> dict[int, float]:  # fmt: skip
        """Apply one frame. `mismatches` has track ids. Return the log ratios that cancel earlier evidence."""
        if jump_count != self._jump_count:
            self._jump_count, self._has_jumped = jump_count, True
        for index, (track_id, error) in mismatches.items():
            self._on_mismatch(timestamp, index, track_id, error)
        corrections = {
            index: correction
            for index, error in matches.items()
            if (correction := self._on_match(index, error))
        }
        if mismatches or self.is_lost:
            self._update_is_lost()
        return corrections

    def has_last_mismatched(self, index: int) -> bool:
        return not self._recent_matches.get(index, True)

    def is_displaced(self, index: int) -> bool:
        """Return whether the unassociated track of landmark `index` may be the landmark itself."""
        track = self._tracks[index]
        return track.detection_count >= _MIN_DETECTIONS and not (track.is_duplicate or self.is_lost)

    def take_evidence(self, index: int) -> tuple[bool, float]:
        """Return whether this is the first evidence of the landmark's track, and its new log ratio."""
        track = self._tracks[index]
        if not track.is_verified or track.is_duplicate or self.is_lost:
            return False, 0.0
        applied_evidence, track.applied_evidence = track.applied_evidence, track.evidence
        return not applied_evidence, applied_evidence - track.evidence

    def _on_mismatch(self, timestamp: float, index: int, track_id: int, error: MapError) -> None:
        track = self._tracks.get(index)
        if track is None or track.track_id != track_id:
            applied_evidence = track.applied_evidence if track else 0.0
            track = self._tracks[index] = _TrackEvidence(
                track_id, timestamp, 1, applied_evidence, applied_evidence
            )
        else:
            if track.is_duplicate and timestamp - track.time > _VERIFICATION_TIMEOUT:
                track.is_verified, track.detection_count = False, 0  # the localisation may be wrong again
            dt = min(max(timestamp - track.time, 0.0), _MAX_TIME_STEP)
            track.evidence = min(track.evidence + _EVIDENCE_RATE * dt, _MAX_EVIDENCE)
            track.time, track.detection_count = timestamp, track.detection_count + 1
        if not track.is_verified:
            self._unverified[index] = error
        if track.detection_count >= _MIN_DETECTIONS and not (track.is_duplicate and track.is_verified):
            self._record_match(index, is_match=False)

    def _on_match(self, index: int, error: MapError) -> float:
        """Apply a detection at its map position. Return the log ratio that cancels its track's evidence."""
        self._record_match(index, is_match=True)
        self._unverified.pop(index, None)
        # A wrong position would put both out by the same metres, and a wrong heading by the same angle.
        for other, other_error in list(self._unverified.items()):
            if 2 * error.metres < other_error.metres and 2 * error.radians < other_error.radians:
                self._tracks[other].is_verified = True
                del self._unverified[other]
        if not self._unverified:
            self._has_jumped = False
        if not (track := self._tracks.get(index)):
            return 0.0
        correction, track.applied_evidence = track.applied_evidence, 0.0
        track.is_duplicate = track.is_verified = True
        return correction

    def _record_match(self, index: int, *, is_match: bool) -> None:
        self._recent_matches.pop(index, None)
        self._recent_matches[index] = is_match
        if len(self._recent_matches) > _RECENT_LANDMARK_COUNT:
            del self._recent_matches[next(iter(self._recent_matches))]

    def _update_is_lost(self) -> None:
        """Set `is_lost` if there are two unverified tracks, or if most recent landmarks do not match."""
        while len(self._unverified) > _RECENT_LANDMARK_COUNT:
            del self._unverified[next(iter(self._unverified))]
        persistent_count = sum(
            self._tracks[index].detection_count >= _MIN_DETECTIONS for index in self._unverified
        )
        mismatch_count = len(self._recent_matches) - sum(self._recent_matches.values())
        is_majority_wrong = mismatch_count > max(2, len(self._recent_matches) / 2)
        self.is_lost = persistent_count >= (1 if self._has_jumped else 2) or is_majority_wrong
