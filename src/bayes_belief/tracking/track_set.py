"""The tracks of one id in one camera: greedy nearest-neighbour association, and the choice of primary tracks.

A marker id names one object, so all its tracks compete and one is primary. A class label names any number,
so only its tracks on one line of sight compete, and each instance has a primary track.
"""

from collections.abc import Sequence
from math import dist, inf, log, log1p

from bayes_belief.tracking.algebra import dot, subtract
from bayes_belief.tracking.association import Association
from bayes_belief.tracking.measurement import PoseMeasurement
from bayes_belief.tracking.models import MeasurementModel, select_model
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import FADING_GAIN
from bayes_belief.tracking.track import CONFIRMATION_SCORE, DECISIVE_SCORE, PoseTrack

MAX_MARKER_TRACKS, MAX_CLASS_TRACKS = 4, 64
HEAVY_CLUTTER_RATE = 0.2  # above it, the odds that a primary track needs grow with its fourth power
SAME_SIGHT_COSINE = 0.99  # of the angle, 8 degrees, within which two tracks are on one line of sight
HEADING_DRIFT_RATE = 0.03  # rad/s: the most by which odometry drifts while an object is out of view


class TrackSet:
    """The tracks of one id, and the rate of its clutter."""

    def __init__(self, *, is_class: bool, is_polar: bool) -> None:
        self.tracks: list[PoseTrack] = []
        self.is_class, self._is_polar = is_class, is_polar
        self.is_unique = not is_class  # whether only one track may be primary
        self.time = self._previous_time = -inf  # of the latest two frames with this id
        self._clutter_rate, self._frame_count = PARAMETERS.clutter_rate, 0
        self._frame_number = 0  # of the camera, at `time`

    def get_primary_tracks(self) -> list[PoseTrack]:
        return [track for track in self.tracks if track.is_primary and track.is_confirmed]

    def count_frame(self, time: float, frame_number: int) -> None:
        """Record a frame that has this id. The camera's frames since the previous one had no clutter."""
        if time != self.time:  # some detectors send one frame as several messages
            self._previous_time, self.time = self.time, time
        # Where wrong solutions persist, empty frames come with them and are no sign of less clutter.
        is_raised = self._clutter_rate > PARAMETERS.clutter_rate
        if is_raised and not any(track.model.has_persistent_errors for track in self.tracks):
            empty_frame_count = max(frame_number - self._frame_number - 1, 0)
            rate = self._clutter_rate * (1 - FADING_GAIN) ** empty_frame_count
            self._clutter_rate = max(rate, PARAMETERS.clutter_rate)
        self._frame_number = frame_number

    def update(self, measurements: Sequence[PoseMeasurement], frame_number: int) -> list[PoseTrack]:
        """Update the tracks with one frame's measurements, and return the track of each."""
        time = measurements[0].time
        self.count_frame(time, frame_number)
        for track in self.tracks:
            track.apply_latest_repeat()
        matches = self._associate(measurements)
        self._update_clutter_rate([track for track, _ in matches.values()], len(measurements))
        for index, (track, association) in matches.items():
            measurement = measurements[index]
            track.update(measurement, association)
            if measurement.is_oriented and not track.model.create_orientation_filter:  # the identity was real
                track.set_model(self._select_model(measurement), measurement)
        tracks = [
            matches[index][0] if index in matches else self._create_track(measurement, frame_number)
            for index, measurement in enumerate(measurements)
        ]
        if len(self.tracks) > 1:
            self._count_misses(tracks, time)
        # Much clutter starts many tracks, and each is one more chance of a false confirmation.
        threshold = CONFIRMATION_SCORE + 4 * log(max(self._clutter_rate / HEAVY_CLUTTER_RATE, 1.0))
        for track in sorted(tracks, key=lambda track: track.latest.range):  # of equals, the nearest wins
            if track.score > threshold and not (track.is_primary or track.is_excluded):
                self._promote_track(track)
        return tracks

    def _associate(self, measurements: Sequence[PoseMeasurement]) -> dict[int, tuple[PoseTrack, Association]]:
        """Pair measurements and tracks, the likeliest first. An established track is preferred."""
        pairs = []
        for index, measurement in enumerate(measurements):
            for track in self.tracks:
                duration = abs(measurement.time - track.latest.time)
                max_distance = 2 * PARAMETERS.max_speed * duration + 0.3 * measurement.range
                if dist(measurement.position, track.latest.position) < max_distance:
                    association = track.associate(measurement, self._clutter_rate)
                    if association.log_ratio > 0:
                        priority = association.log_ratio + 2 * log1p(max(track.score, 0.0))
                        pairs.append((priority, index, track, association))
        matches: dict[int, tuple[PoseTrack, Association]] = {}
        matched_tracks = set()
        for _, index, track, association in sorted(pairs, key=lambda pair: -pair[0]):
            if index not in matches and track not in matched_tracks:
                matches[index] = track, association
                matched_tracks.add(track)
        return matches

    def _update_clutter_rate(self, matched_tracks: Sequence[PoseTrack], detection_count: int) -> None:
        """Learn the fraction of frames with clutter. A frame with several detections counts in proportion.

        One that continues an uncertain track from the previous frame counts neither way.
        """
        certain_count = uncertain_count = 0
        for track in matched_tracks:
            if track.score >= DECISIVE_SCORE:
                certain_count += 1
            elif track.last_hit_time >= self._previous_time:
                uncertain_count += 1
        if self.tracks and (count := detection_count - uncertain_count):
            self._frame_count += 1
            gain = max(FADING_GAIN, 1 / (self._frame_count + 2)) * count / detection_count
            rate = self._clutter_rate + gain * (1 - certain_count / count - self._clutter_rate)
            self._clutter_rate = max(rate, PARAMETERS.clutter_rate)

    def _create_track(self, measurement: PoseMeasurement, frame_number: int) -> PoseTrack:
        """Start a track. If the set is full, one that is tentative or long unseen is deleted."""
        if len(self.tracks) >= (MAX_CLASS_TRACKS if self.is_class else MAX_MARKER_TRACKS):
            oldest_time = measurement.time - PARAMETERS.twin_switch_delay

            def get_retention_key(track: PoseTrack) -> tuple[bool, bool, float]:
                return track.is_primary and self.is_unique, track.last_hit_time > oldest_time, track.score

            self._delete_track(min(self.tracks, key=get_retention_key))
        self.tracks.append(PoseTrack(measurement, self._select_model(measurement), frame_number))
        return self.tracks[-1]

    def _select_model(self, measurement: PoseMeasurement) -> MeasurementModel:
        return select_model(measurement, is_class=self.is_class, is_polar=self._is_polar)

    def _delete_track(self, track: PoseTrack) -> None:
        self.tracks.remove(track)
        for other in self.tracks:
            other.covisible_tracks.discard(track)

    def _count_misses(self, hit_tracks: Sequence[PoseTrack], time: float) -> None:
        """Lower the score of each tentative track without a hit, and of each whose competitor had one."""
        covisible_tracks = {track for track in self.tracks if track.last_hit_time == time}
        for track in self.tracks[:]:
            if track in covisible_tracks:
                track.covisible_tracks |= covisible_tracks
            elif not track.is_confirmed or any(
                hit not in track.covisible_tracks and self._are_competing(hit, track) for hit in hit_tracks
            ):
                track.count_miss(max(time - self._previous_time, 0.0))
                if track.score < -CONFIRMATION_SCORE:
                    self._delete_track(track)

    def _are_competing(self, track: PoseTrack, other: PoseTrack) -> bool:
        if self.is_unique:
            return True
        latest, position = track.latest, other.latest.position
        along = dot(subtract(position, latest.origin), latest.direction)
        return (
            along > SAME_SIGHT_COSINE * dist(position, latest.origin) and other not in track.covisible_tracks
        )

    def _promote_track(self, track: PoseTrack) -> None:
        """Make a confirmed track primary, if it may replace every primary track that it competes with."""
        competitors = [
            other for other in self.tracks if other.is_primary and self._are_competing(track, other)
        ]
        if all(_can_replace(track, other) for other in competitors):
            for other in competitors:
                other.is_primary = False
                track.was_accepted |= other.was_accepted
            track.is_primary = True
            track.first_primary_time = min(track.first_primary_time, track.latest.time)


def _can_replace(track: PoseTrack, primary: PoseTrack) -> bool:
    if not primary.is_confirmed or _is_continuation(track, primary):
        return True
    if track.score < min(primary.score, DECISIVE_SCORE):
        return False
    if track.first_primary_time < primary.first_primary_time:  # a former primary track has returned
        return True
    delay = PARAMETERS.twin_switch_delay if primary in track.covisible_tracks else PARAMETERS.switch_delay
    return track.latest.time - max(primary.last_hit_time, track.run_start_time) > delay


def _is_continuation(track: PoseTrack, primary: PoseTrack) -> bool:
    """Return whether `track` began after `primary` ended, where motion or drift could have taken that."""
    gap, latest = track.first.time - primary.last_hit_time, primary.latest
    if primary.is_moving or track.is_moving or not track.latest.has_odometry:
        max_distance = latest.max_lateral_speed * gap
    else:
        max_distance = (0.1 + HEADING_DRIFT_RATE * gap) * latest.range if gap > PARAMETERS.hold_time else 0.0
    return dist(track.first.position, latest.position) < max_distance
