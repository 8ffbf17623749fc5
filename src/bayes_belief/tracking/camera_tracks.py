"""One camera's tracks, and the changes of the frame in which they are kept."""

import re
from math import dist, inf

from bayes_belief.geometry.poses import IDENTITY, Pose, compose, inverse, is_valid_pose
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.repeats import RepeatWindow
from bayes_belief.tracking.track_set import TrackSet
from bayes_belief.types import DetectionFrame, Detections

MAX_IDS = 4096  # with tracks; the one that was updated longest ago is evicted
_MARKER_ID = re.compile(r"(.*:)?[\d+]+")  # 7, tag16h5:7, or the bundle 7+8


class CameraTracks:
    """The tracking frame is the fixed frame while the camera's pose is known, and else the camera's own."""

    def __init__(self) -> None:
        self.track_sets: dict[str, TrackSet] = {}  # by id, the least recently seen first
        self.repeat_windows: dict[str, RepeatWindow] = {}  # by id
        self.frame_id, self._has_odometry = "", False
        self._reference_pose, self._time, self._jump_count = IDENTITY, -inf, 0  # at the previous frame

    def access_track_set(self, name: str, detections: Detections) -> TrackSet:
        """Return the tracks of an id for an update. A new id's are created, as `detections` suggest."""
        self.repeat_windows.pop(name, None)
        if not (track_set := self.track_sets.pop(name, None)):
            is_class = detections.are_classes
            if is_class is None:
                is_class = not _MARKER_ID.fullmatch(name)
            track_set = TrackSet(is_class=is_class, is_polar=not detections.oriented)
            if len(self.track_sets) >= MAX_IDS:
                oldest_name = next(iter(self.track_sets))
                del self.track_sets[oldest_name]
                self.repeat_windows.pop(oldest_name, None)
        self.track_sets[name] = track_set
        return track_set

    def follow_tracking_frame(self, time: float, frame: DetectionFrame, reference_pose: Pose) -> None:
        """Keep the tracks where the camera saw them if the localisation jumped, appeared or went stale.

        `reference_pose` is a pose that is fixed on the robot, in the tracking frame of `frame`.
        """
        has_odometry = frame.sensor is not None
        frame_id = frame.fixed_frame if has_odometry else (frame.detections.frames or [""])[0]
        has_changed = frame_id != self.frame_id or has_odometry != self._has_odometry
        if has_changed or (has_odometry and frame.jump_count != self._jump_count):
            self.repeat_windows.clear()
            correction = compose(reference_pose, inverse(self._reference_pose))
            if has_changed or not self._contradicts_jump(correction, frame):
                if abs(time - self._time) > PARAMETERS.hold_time:  # the robot's real motion is unknown
                    self.track_sets.clear()
                for track_set in self.track_sets.values():
                    for track in track_set.tracks:
                        track.transform(correction)
        self.frame_id, self._has_odometry = frame_id, has_odometry
        self._reference_pose, self._time, self._jump_count = reference_pose, time, frame.jump_count

    def _contradicts_jump(self, correction: Pose, frame: DetectionFrame) -> bool:
        """Return whether the detections fit the uncorrected tracks better, so the robot really moved."""
        excess_distance = 0.0
        for name, pose in zip(frame.detections.names, frame.detections.poses or (), strict=False):
            tracks = self.track_sets[name].tracks if name in self.track_sets else []
            if (estimates := [track.pose for track in tracks if track.is_confirmed]) and is_valid_pose(pose):
                position = compose(frame.sensor or IDENTITY, pose)[:3]
                excess_distance += min(dist(compose(correction, each)[:3], position) for each in estimates)
                excess_distance -= min(dist(each[:3], position) for each in estimates)
        return excess_distance > 0
