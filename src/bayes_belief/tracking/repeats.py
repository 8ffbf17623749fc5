"""Skipping the update for a detection that repeats the previous one, which is what makes tracking cheap."""

from math import dist

from bayes_belief.geometry.poses import IDENTITY, Pose, compose
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import CHI_SQUARED_GATE
from bayes_belief.tracking.track import PoseTrack
from bayes_belief.tracking.track_set import TrackSet
from bayes_belief.types import DetectionFrame

_MAX_QUATERNION_DISTANCE = 0.08  # about half the angle, so 9 degrees
_MIN_AGE_FRACTION = 0.007  # of a static track's age; a sample of a shorter period hardly changes its mean


class RepeatWindow:
    """The times and poses at which a detection only repeats the latest measurement of a track."""

    def __init__(
        self, track_set: TrackSet, track: PoseTrack, rejection_reason: str, *, is_forwarded: bool
    ) -> None:
        """`rejection_reason` is that of the latest measurement, and so of each repeat."""
        self.track, self.rejection_reason, self._track_set = track, rejection_reason, track_set
        self._end_time = track.latest.time + _compute_update_period(track, is_forwarded=is_forwarded)
        self._along_variance, self._across_variance = track.position_filter.get_noise(track.latest)
        self._is_forwarded = is_forwarded

    def skip_detection(self, time: float) -> bool:
        """If `time` is too close to the previous hit for independent evidence, count a hit and return True.

        The pose is not compared with the track, so this is only for an id whose verdict no gate reads.
        """
        is_dependent = 0 < time - self.track.last_hit_time < PARAMETERS.min_decorrelation_time
        if is_skipped := is_dependent and not self.rejection_reason:
            self.track.hit_count += 1
        return is_skipped

    def add_detection(self, time: float, pose: Pose, frame: DetectionFrame) -> bool:
        """If the detector's `pose`, which may be invalid, is a repeat, count it and return True."""
        track, latest = self.track, self.track.latest
        if not track.last_hit_time <= time < self._end_time or track.is_excluded:
            return False
        tracked_pose = compose(frame.sensor, pose) if frame.sensor else pose
        position, orientation = tracked_pose[:3], tracked_pose[3:]
        distance, along = dist(position, latest.position), dist(position, latest.origin) - latest.range
        across = (distance * distance - along * along) / self._across_variance
        if not along * along / self._along_variance + across < CHI_SQUARED_GATE:
            return False  # also if the position is infinite or NaN
        if not track.model.create_orientation_filter:
            if pose[3:] != IDENTITY[3:]:
                return False
        elif not dist(orientation, latest.orientation) < _MAX_QUATERNION_DISTANCE:
            x, y, z, w = orientation
            if not dist((-x, -y, -z, -w), latest.orientation) < _MAX_QUATERNION_DISTANCE:
                return False
        self._track_set.count_frame(time, frame.frame_number)
        track.count_repeat(time, position)
        if self._is_forwarded:  # a position that is held would drift with the odometry
            track.apply_latest_repeat()
        return True


def _compute_update_period(track: PoseTrack, *, is_forwarded: bool) -> float:
    """Return the seconds until the next update. They are at most the track's age, so they double at first.

    A static object is updated when the detector's error is new, which takes `decorrelation_time`. Only a
    forwarded estimate is worth an update at each new viewpoint, and less often as the track ages. If its
    object may be moving, the period is half the time in which `turn_rate` covers `decorrelation_angle`.
    """
    age, is_static = track.latest.time - track.first.time, track.is_static and not track.is_turning
    if not (is_forwarded or track.is_primary):
        period = 0.0
    elif not is_forwarded:
        period = PARAMETERS.decorrelation_time if is_static else PARAMETERS.update_period
    elif is_static and track.is_mature and track.is_primary:
        new_viewpoint_travel = PARAMETERS.decorrelation_angle * track.latest.range
        period = min(new_viewpoint_travel / (track.sensor_speed + 1e-9), PARAMETERS.update_period)
        period = max(period, min(_MIN_AGE_FRACTION * age, PARAMETERS.decorrelation_time / 2))
    else:
        return PARAMETERS.decorrelation_angle / PARAMETERS.turn_rate / 2
    return max(min(period, age), PARAMETERS.min_decorrelation_time)
