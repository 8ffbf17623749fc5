"""Marker poses from TF, for a detector whose messages hold none."""

import math
from collections import deque
from dataclasses import replace

from bayes_belief.geometry.poses import NO_POSE
from bayes_belief.geometry.transforms import MAX_FRAMES
from bayes_belief.inputs.clock import Clock, Timer
from bayes_belief.inputs.pose_buffer import PoseBuffer
from bayes_belief.types import Detections, Sample, SourceMessage

TF_WAIT_TIMEOUT = 0.25  # seconds for which a frame waits for its transforms


class MarkerTransformQueue:
    """Holds each frame until the transforms with its stamp have arrived. Frames keep their order.

    A detector may send its transforms before or after its detections. A frame waits only once for a marker
    that TF has never had. The transform of a bundle counts as a detection of `forward.id`, because the
    detector sends it while any tag of the bundle is visible.
    """

    def __init__(self, poses: PoseBuffer, clock: Clock, timer: Timer) -> None:
        self._poses, self._clock, self._timer = poses, clock, timer
        #: The deadline, timestamp, detections and message of each frame that is waiting.
        self._pending: deque[tuple[float, float, Detections, SourceMessage | None]] = deque()
        self._is_configured = False  # whether `forward.tf_frame` is set
        self._frames_by_id: dict[str, str] = {}  # from `forward.tf_frame`
        self._frame_prefix = "tag36h11:"
        self._duplicates_have_transforms = True  # whether an id that occurs twice in a frame gets two
        self._expects_transforms = False  # whether TF has had any marker, or the settings say that it will
        self._timed_out_ids: set[str] = set()  # whose first transform did not arrive in time
        self._ids_without_frame: set[str] = set()  # valid until TF gains a frame
        self._added_frame_count = 0
        self._forwarded_id = ""
        self._is_bundle = False  # whether TF has had the frame of `forward.id` while that id was not detected
        self._last_absence: tuple[float, str] | None = None  # the stamp and camera of the last such frame

    @property
    def deadline(self) -> float:
        return self._pending[0][0] if self._pending else math.inf

    def add(self, timestamp: float, detections: Detections, message: SourceMessage | None) -> list[Sample]:
        """Enqueue a frame, and return the frames that are complete."""
        if self._added_frame_count != self._poses.added_frame_count:
            self._added_frame_count, self._ids_without_frame = self._poses.added_frame_count, set()
        if self._last_absence and not self._is_bundle:
            self._is_bundle, self._last_absence = self._has_bundle_transform(*self._last_absence), None
        if self._ids_without_frame.issuperset(detections.names) and not (
            self._pending or self._is_configured
        ):
            return [Sample(timestamp, detections, message)]
        self._pending.append((self._clock.now + TF_WAIT_TIMEOUT, timestamp, detections, message))
        samples = self.pop_complete()
        self._clock.schedule(self._timer, self.deadline)
        return samples

    def pop_complete(self, now: float = -math.inf) -> list[Sample]:
        """Remove and return the frames that have their transforms, or whose deadline is `now` or earlier."""
        samples = []
        while self._pending:
            deadline, timestamp, detections, message = self._pending[0]
            if self._lacks_forwarded_id(message):
                if self._has_bundle_transform(timestamp, detections.frame):
                    self._is_bundle, detections = True, self._add_forwarded_id(detections)
                elif self._is_bundle and deadline > now and not self._is_bundle_ahead(timestamp):
                    break
                else:
                    self._last_absence = timestamp, detections.frame
            if self._is_configured:
                detections = replace(detections, tf_frames=list(map(self._get_child_frame, detections.names)))
            if detections.poses is None:
                if (located := self._add_poses(timestamp, detections, may_wait=deadline > now)) is None:
                    break
                detections = located
            self._pending.popleft()
            samples.append(Sample(timestamp, detections, message))
        return samples

    def reset(self) -> None:
        self._pending.clear()
        self._last_absence = None

    def _lacks_forwarded_id(self, message: SourceMessage | None) -> bool:
        """Return whether the detector sent `message` without `forward.id`, whatever its score."""
        content = message.content if message and self._forwarded_id else None
        return isinstance(content, Detections) and self._forwarded_id not in content.names

    def _has_bundle_transform(self, timestamp: float, camera: str) -> bool:
        transforms = self._poses.get_transforms_at(
            self._get_child_frame(self._forwarded_id), timestamp, camera
        )
        return any(parent == camera.removeprefix("/") for parent, _ in transforms)

    def _is_bundle_ahead(self, timestamp: float) -> bool:
        """Return whether the bundle has a later transform, so that none with `timestamp` is on its way."""
        return self._poses.get_latest_transform_stamp(self._get_child_frame(self._forwarded_id)) > timestamp

    def _add_forwarded_id(self, detections: Detections) -> Detections:
        """Append a detection of `forward.id`. It takes the score of the first tag, if there are scores."""
        scores = detections.scores
        return replace(
            detections,
            names=[*detections.names, self._forwarded_id],
            scores=scores and [*scores, scores[0]],
            indices=None,
        )

    def _get_child_frame(self, name: str) -> str:
        """Return a marker's TF frame, named as `forward.tf_frame` does, or else as apriltag_ros does."""
        return self._frames_by_id.get(name) or (name if ":" in name else self._frame_prefix + name)

    def set_child_frame(self, name: str, frame: str) -> None:
        """Apply `forward.tf_frame`. One that ends in the id, or in `:NUMBER`, is the pattern for every id."""
        self._ids_without_frame, self._expects_transforms, self._is_configured = set(), True, True
        self._forwarded_id = name
        family, colon, number = frame.rpartition(":")
        if colon and number.isdigit() and name.isdigit():
            self._frame_prefix = family + colon
        elif frame not in self._frames_by_id.values():  # otherwise only `forward.id` has changed
            self._frames_by_id[name] = frame
            self._frame_prefix = frame.removesuffix(name) if frame.endswith(name) else self._frame_prefix

    def _add_poses(self, timestamp: float, detections: Detections, *, may_wait: bool) -> Detections | None:
        """Return the detections with the poses that TF has, or None if more transforms are expected."""
        names, poses = detections.names, self._poses
        by_id = {
            name: poses.get_transforms_at(self._get_child_frame(name), timestamp, detections.frame)
            for name in names
        }
        transforms = [by_id[name].pop() if by_id[name] else None for name in names]
        if not all(transforms):
            located = {name for name, transform in zip(names, transforms, strict=True) if transform}
            missing = {name for name, transform in zip(names, transforms, strict=True) if not transform}
            unknown = {name for name in missing if not poses.has_frame(self._get_child_frame(name))}
            expected = missing - (unknown & self._timed_out_ids if self._expects_transforms else unknown)
            if may_wait and (expected if self._duplicates_have_transforms else expected - located):
                return None
            self._duplicates_have_transforms &= located.isdisjoint(missing)
            if len(self._timed_out_ids) > MAX_FRAMES:
                self._timed_out_ids, self._ids_without_frame = set(), set()
            self._timed_out_ids |= unknown
            self._ids_without_frame |= unknown
        if not any(transforms):
            return detections
        self._expects_transforms = True
        frames, marker_poses = zip(*(each or (detections.frame, NO_POSE) for each in transforms), strict=True)
        return replace(detections, poses=marker_poses, frames=frames)
