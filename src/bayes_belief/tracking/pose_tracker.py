"""The pose tracks of each id, for each camera of one belief."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import dist

from bayes_belief.geometry.poses import IDENTITY
from bayes_belief.tracking.algebra import ZERO
from bayes_belief.tracking.camera_tracks import CameraTracks
from bayes_belief.tracking.measurement import PoseMeasurement, create_measurement
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.repeats import RepeatWindow
from bayes_belief.tracking.track import PoseTrack
from bayes_belief.tracking.track_set import TrackSet
from bayes_belief.types import DetectionFrame, Location, PoseEstimate

MOUNT_TOLERANCE = 0.15  # of the range: how far apart two cameras may place one object

INVALID_POSE, TENTATIVE_TRACK = "no usable pose", "track not confirmed"
SECONDARY_TRACK = "not on the primary track"
OUTLIER, FLIPPED_SOLUTION = "outlier", "flipped solution"

_COUNT_NAMES = {2: "two", 3: "three", 4: "four"}


@dataclass(slots=True)
class TrackedDetection:
    """What the tracker concluded about one detection."""

    track: PoseTrack | None  # None if the detection has no valid pose
    rejection_reason: str  # why it does not belong to a primary track, or ""
    outlier_reason: str = ""  # why the detector's own values are wrong although it does, or ""
    is_established: bool = False  # whether it continues a track that false alarms cannot explain
    is_skipped: bool = False  # its pose was not compared with the track, so it needs no verdict


class PoseTracker:
    """Each camera has tracks of its own, so an error in one mount does not blur what another sees."""

    def __init__(self) -> None:
        self._cameras: dict[str, CameraTracks] = {}

    def reset(self) -> None:
        self._cameras.clear()

    def update(
        self,
        camera_label: str,
        time: float,
        frame: DetectionFrame,
        forwarded_id: str | None = None,
        false_alarm_rate: float = 0.1,
    ) -> list[TrackedDetection]:
        """Update one camera's tracks with a frame, and return a record for each of its detections.

        `forwarded_id` has one primary track even if it is a class label, and is updated more often.
        """
        detections, sensor = frame.detections, frame.sensor
        camera = self._cameras.get(camera_label) or self._cameras.setdefault(camera_label, CameraTracks())
        reference_pose = (frame.body if sensor is IDENTITY else sensor) or IDENTITY
        if sensor or detections.poses:
            camera.follow_tracking_frame(time, frame, reference_pose)

        # Most detections repeat the previous one. The others become measurements.
        results = [_WITHOUT_POSE] * len(detections.names)
        windows = camera.repeat_windows if len(frame.hits) == len(results) else {}
        measurements_by_id: dict[str, dict[int, PoseMeasurement]] = {}
        poses = detections.poses or ()  # an image source solves each pose only when it is read
        for index in range(len(poses)):
            name = detections.names[index]
            window = windows.get(name)
            is_skipped = bool(
                window and forwarded_id and name != forwarded_id and window.skip_detection(time)
            )
            if window and (is_skipped or window.add_detection(time, poses[index], frame)):
                track, reason = window.track, window.rejection_reason
                is_established = not reason and track.is_established(frame.frame_number, false_alarm_rate)
                results[index] = TrackedDetection(track, reason, "", is_established, is_skipped)
            elif measurement := create_measurement(
                time, poses[index], sensor, reference_pose[:3] if sensor else ZERO
            ):
                measurements_by_id.setdefault(name, {})[index] = measurement

        for name, measurements in measurements_by_id.items():
            track_set, is_forwarded = camera.access_track_set(name, detections), name == forwarded_id
            track_set.is_unique = is_forwarded or not track_set.is_class
            tracks = track_set.update([*measurements.values()], frame.frame_number)
            for index, track in zip(measurements, tracks, strict=True):
                result = results[index] = self._judge_track(name, track_set, track)
                if not result.rejection_reason:
                    result.is_established = track.is_established(frame.frame_number, false_alarm_rate)
                is_contested = result.rejection_reason and len(track_set.tracks) > 1
                if not (is_contested or track.is_outlier or track.is_flipped or track.is_noisy):
                    camera.repeat_windows[name] = RepeatWindow(
                        track_set, track, result.rejection_reason, is_forwarded=is_forwarded
                    )
        return results

    def get_estimates(self, hypothesis: str) -> list[PoseEstimate]:
        """Return the pose of a marker id, or of each instance of a class that was seen recently."""
        if not self._cameras:
            return []
        return [
            PoseEstimate(track.latest.time, frame_id, track.pose, track.get_covariance())
            for frame_id, track in self._get_instances(hypothesis)
        ]

    def get_locations(self) -> list[Location]:
        names = dict.fromkeys(name for camera in self._cameras.values() for name in camera.track_sets)
        return [location for name in names for location in self.get_id_locations(name)]

    def get_id_locations(self, hypothesis: str) -> list[Location]:
        """Return the primary tracks of an id, and then its others, which are labelled "secondary"."""
        instances = [track for _, track in self._get_instances(hypothesis)]
        locations = [
            Location(
                hypothesis,
                track.pose[:3],
                frame_id,
                track.probability,
                "secondary" * (track not in instances),
            )
            for frame_id, track_set in self._get_track_sets(hypothesis)
            for track in track_set.tracks
            if track in instances or not any(_is_duplicate(track, track_set, each) for each in instances)
        ]
        return sorted(locations, key=lambda location: (location.label, -(location.probability or 0.0)))

    def get_warnings(self, confirmed_ids: Collection[str]) -> list[str]:
        """Name each of `confirmed_ids` that should be one object, and is seen at several poses."""
        names = {
            name for camera in self._cameras.values() for name in camera.track_sets.keys() & confirmed_ids
        }
        counts = {name: self._count_objects(name) for name in sorted(names)}
        return [f"{name} has {_COUNT_NAMES.get(n, n)} tracks" for name, n in counts.items() if n > 1]

    def _judge_track(self, name: str, track_set: TrackSet, track: PoseTrack) -> TrackedDetection:
        if not (track.is_primary and track.is_confirmed):
            has_primary = track_set.get_primary_tracks() and (track_set.is_unique or track.is_confirmed)
            return TrackedDetection(track, SECONDARY_TRACK if has_primary else TENTATIVE_TRACK)
        if len(self._cameras) > 1 and track_set.is_unique:
            _, senior_track = self._get_instances(name)[0]
            if not _may_be_one_object(track, senior_track):
                return TrackedDetection(track, SECONDARY_TRACK)
        return TrackedDetection(
            track, "", FLIPPED_SOLUTION if track.is_flipped else OUTLIER if track.is_outlier else ""
        )

    def _get_track_sets(self, name: str) -> Iterator[tuple[str, TrackSet]]:
        """Yield the id of the tracking frame and the tracks, for each camera that has seen `name`."""
        return (
            (each.frame_id, each.track_sets[name])
            for each in self._cameras.values()
            if name in each.track_sets
        )

    def _get_instances(self, name: str) -> list[tuple[str, PoseTrack]]:
        """Return one primary track for each object, among those seen recently. The most senior is first."""
        candidates = [
            (frame_id, track_set, track)
            for frame_id, track_set in self._get_track_sets(name)
            for track in track_set.get_primary_tracks()
        ]
        candidates.sort(key=lambda item: (not item[2].latest.has_odometry, item[2].first_primary_time))
        latest_time = max((track.last_hit_time for _, _, track in candidates), default=0.0)
        instances: list[tuple[str, PoseTrack]] = []
        for frame_id, track_set, track in candidates:
            if track.last_hit_time < latest_time - PARAMETERS.switch_delay:
                continue
            if track_set.is_unique and not instances:
                return [(frame_id, track)]
            if not any(_is_duplicate(track, track_set, other) for _, other in instances):
                instances.append((frame_id, track))
        return instances

    def _count_objects(self, name: str) -> int:
        """Count the distinct confirmed tracks of a unique id that had a hit shortly before its latest."""
        track_sets = [track_set for _, track_set in self._get_track_sets(name) if track_set.is_unique]
        oldest_time = max((each.time for each in track_sets), default=0.0) - PARAMETERS.hold_time
        objects: list[PoseTrack] = []
        for track_set in track_sets:
            objects += [
                track
                for track in track_set.tracks
                if track.is_confirmed
                and track.last_hit_time > oldest_time
                and not any(_may_be_one_object(track, other) for other in objects)
            ]
        return len(objects)


_WITHOUT_POSE = TrackedDetection(None, INVALID_POSE)


def get_established_ids(frame: DetectionFrame, tracked: Sequence[TrackedDetection]) -> list[str]:
    """Return the ids whose detections continue an established track, for the filter."""
    names = frame.detections.names
    return [names[index] for index, detection in enumerate(tracked) if detection.is_established]


def _may_be_one_object(track: PoseTrack, other: PoseTrack) -> bool:
    """Compare the tracks of two cameras. With no common frame, nothing says that they differ."""
    latest, other_latest = track.latest, other.latest
    if not (latest.has_odometry and other_latest.has_odometry):
        return True
    return dist(track.pose[:3], other.pose[:3]) < MOUNT_TOLERANCE * max(latest.range, other_latest.range)


def _is_duplicate(track: PoseTrack, track_set: TrackSet, other: PoseTrack) -> bool:
    """Return whether `track`, of `track_set`, is primary, and `other` is another camera's view of it."""
    return track.is_primary and other not in track_set.tracks and _may_be_one_object(track, other)
