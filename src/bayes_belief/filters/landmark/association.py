"""Data association: comparing the detections of one sensor with the map.

A detection is a hit if it is at its landmark's map position, or continues a pose track that was. The gate
around that position narrows with the range, but the error of the map does not, so such a track keeps the
tolerance of the longest range at which it matched. Any other track is *unassociated*, and has three causes:

    the landmark was moved      once another landmark verifies the robot's pose, the track is evidence
                                against it, and against any landmark whose map position it occupies
    it is a duplicate           established when the landmark is also detected at its map position
    the pose or map is wrong    likely if several landmarks have such tracks; then no miss counts
"""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from bayes_belief.filters.detector.positions import PlanarDetection, compute_max_error, project_detections
from bayes_belief.filters.landmark.map_consistency import MapConsistency, MapError
from bayes_belief.geometry.poses import IDENTITY, Position
from bayes_belief.settings.landmark import LandmarkConfig
from bayes_belief.types import DetectionFrame, TrackState

_MAX_MATCHED_TRACKS = 4  # for each landmark
_DISPLACEMENT_RATIO = 50.0  # the likelihood ratio against a landmark whose exact position a track occupies
_RESIDUAL_PRECISION, _NO_LANDMARK_WEIGHT = 8.0, 0.02  # sigma is a quarter of the maximum error
_MAX_LATENCY = 0.1  # seconds between the true times of a detection and of the robot's pose
_MISSING_INPUT_TIMEOUT = 0.5  # seconds for which a pose or a transform may be late

_NOT_CHECKED = "so their positions are not compared with the map, and no new track is forwarded"
_NO_MOUNT = (
    f"there is no transform from the detections' frame to the robot's, {_NOT_CHECKED}; "
    "publish the sensor's mount on /tf_static, or set `mount`"
)
_NO_POSE_YET = f"the detections have no robot pose yet, {_NOT_CHECKED}; start the localisation"
_STALE_POSE = f"the detections no longer have a robot pose, {_NOT_CHECKED}; check the localisation"
_LOST = (
    "nothing fits the map: landmarks are seen, but not where it has them. Misses are ignored "
    "until they fit again; check the robot's localisation, and the map's ids, x and y"
)


@dataclass(slots=True)
class Association:
    """One frame, compared with the map."""

    hits: dict[str, float | None]
    off_map: set[int] = field(default_factory=set)  # the indices of the detections that contradict the map
    unchecked: set[int] = field(default_factory=set)  # and of those that could not be compared with it
    log_ratios: dict[int, float] = field(default_factory=dict)  # from unassociated tracks, by landmark
    normals: dict[int, complex] = field(default_factory=dict)  # of the hits, by landmark
    positions: dict[str, Position] = field(default_factory=dict)  # of the hits, and of ids not on the map
    displaced: dict[str, Position] = field(default_factory=dict)  # of the landmarks that may have been moved


NO_ASSOCIATION = Association({})


@dataclass(slots=True)
class _MatchedTrack:
    tolerance: float  # metres; the largest of the detections that matched
    error: float  # metres from the map position, at its latest detection


class MapAssociation:
    """Associates the detections of each frame with the landmarks of the map."""

    def __init__(self, config: LandmarkConfig, indices_by_id: Mapping[str, int]) -> None:
        self._config, self._indices_by_id = config, indices_by_id
        self._matched_tracks: dict[int, dict[int, _MatchedTrack]] = {}  # by landmark, then by track id
        self.consistency = MapConsistency()
        self.missing_input = ""  # the warning about it, while the detections cannot be located
        self._missing_since = self._missing_until = 0.0
        self._had_robot_pose = False

    @property
    def warning(self) -> str:
        """Why detections are not compared with the map as usual, or ""."""
        if self.missing_input and self._missing_until - self._missing_since >= _MISSING_INPUT_TIMEOUT:
            return self.missing_input
        return _LOST if self.consistency.is_lost else ""

    def associate(
        self, timestamp: float, frame: DetectionFrame, nearby: list[tuple[int, complex]]
    ) -> Association:
        """Compare a frame's detections with the map. `nearby` has the landmarks around the robot."""
        self._update_missing_input(timestamp, frame)
        if not frame.sensor:
            return self._associate_by_track(frame)
        config, consistency, result = self._config, self.consistency, Association(frame.hits)
        poses = frame.detections.poses or ()
        matches: dict[int, MapError] = {}
        mismatches: dict[int, tuple[PlanarDetection, TrackState, MapError]] = {}
        for detection in project_detections(frame):
            track = _get_track(frame, detection.detection_index) or TrackState(0, detection.pose[:3])
            if (index := self._indices_by_id.get(detection.name)) is None:
                if not consistency.is_lost:
                    result.positions[detection.name] = track.position
                continue
            map_position = complex(config.x[index], config.y[index])
            metres = abs(detection.point - map_position)
            is_in_gate = detection.compute_residual(map_position, abs(frame.turn_rate) * _MAX_LATENCY) <= 1
            if self._match_track(index, track.track_id, metres, detection.range, is_in_gate=is_in_gate):
                matches[index] = MapError(metres, metres / detection.range)
                result.positions[detection.name] = track.position
                if frame.detections.oriented and poses[detection.detection_index][3:] != IDENTITY[3:]:
                    result.normals[index] = detection.compute_normal()
            else:
                mismatches[index] = detection, track, MapError(metres, metres / detection.range)
                result.off_map.add(detection.detection_index)

        unassociated = {index: (track.track_id, error) for index, (_, track, error) in mismatches.items()}
        result.log_ratios = consistency.update(timestamp, frame.jump_count, matches, unassociated)
        for index, (detection, track, _) in mismatches.items():
            if consistency.is_displaced(index):
                result.displaced[detection.name] = track.position
            is_first, log_ratio = consistency.take_evidence(index)
            if log_ratio:
                if is_first:
                    occupied = _compute_displacement_evidence(detection, nearby, matches)
                    result.log_ratios = occupied | result.log_ratios
                result.log_ratios[index] = log_ratio
        if elsewhere := {config.ids[index] for index in mismatches if index not in matches}:
            result.hits = {name: score for name, score in frame.hits.items() if name not in elsewhere}
        return result

    def _match_track(
        self, index: int, track_id: int, error: float, distance: float, *, is_in_gate: bool
    ) -> bool:
        """Return whether a detection, `error` metres from the map position, is of landmark `index`."""
        tracks = self._matched_tracks.setdefault(index, {})
        track = tracks.pop(track_id, None)
        if not (is_in_gate or (track and error <= track.tolerance)):
            return False
        for other_id, other in list(tracks.items()):  # a much better match ends the others' tolerance
            if other.error > max(2 * error, compute_max_error(0.0)) or len(tracks) >= _MAX_MATCHED_TRACKS:
                del tracks[other_id]
        tolerance = max(compute_max_error(distance) * is_in_gate, track.tolerance if track else 0.0)
        tracks[track_id] = _MatchedTrack(tolerance, error)
        return True

    def _associate_by_track(self, frame: DetectionFrame) -> Association:
        """Without positions, only a track that has matched is checked. Any id is a hit, unless displaced."""
        result, checked_ids, elsewhere = Association(frame.hits), set(), set()
        for detection_index, name in enumerate(frame.detections.names):
            if (index := self._indices_by_id.get(name)) is None:
                continue
            track = _get_track(frame, detection_index)
            if track and track.track_id in self._matched_tracks.get(index, ()):
                checked_ids.add(name)
                continue
            if track:
                result.unchecked.add(detection_index)
            if self.consistency.has_last_mismatched(index):
                elsewhere.add(name)
        if elsewhere := elsewhere - checked_ids:
            result.hits = {name: score for name, score in frame.hits.items() if name not in elsewhere}
        return result

    def _update_missing_input(self, timestamp: float, frame: DetectionFrame) -> None:
        self._had_robot_pose |= frame.robot is not None
        if frame.sensor or (frame.robot and self.missing_input != _NO_MOUNT):
            self.missing_input = ""
        if not frame.sensor and frame.poses:
            if not self.missing_input:
                self._missing_since = timestamp
            no_pose = _STALE_POSE if self._had_robot_pose else _NO_POSE_YET
            self.missing_input, self._missing_until = _NO_MOUNT if frame.robot else no_pose, timestamp


def _get_track(frame: DetectionFrame, detection_index: int) -> TrackState | None:
    return frame.tracks[detection_index] if frame.tracks else None


def _compute_displacement_evidence(
    detection: PlanarDetection, nearby: list[tuple[int, complex]], matched: Container[int]
) -> dict[int, float]:
    """Return log likelihood ratios against the landmarks whose positions `detection` may occupy."""
    weights = {
        index: math.exp(-_RESIDUAL_PRECISION * detection.compute_residual(map_position) ** 2)
        for index, map_position in nearby
        if index not in matched
    }
    total = sum(weights.values()) + _NO_LANDMARK_WEIGHT
    return {
        index: -math.log1p(_DISPLACEMENT_RATIO * weight / total)
        for index, weight in weights.items()
        if weight > 0.01 * total
    }
