"""The recent poses of the robot, of its sensors and of the markers in TF."""

import math
from collections.abc import Callable

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.geometry.poses import IDENTITY, MAX_POSE_STEP, Pose, compose, normalize_pose
from bayes_belief.geometry.transforms import PoseHistory, TransformBuffer
from bayes_belief.inputs.clock import Clock
from bayes_belief.inputs.statistics import MAX_STAMP_DISORDER
from bayes_belief.messages.child_frame import compile_transform_reader
from bayes_belief.messages.field_reader import compile_reader
from bayes_belief.messages.paths import find_first_path
from bayes_belief.messages.roles import find_pose_path, find_stamp_path, to_seconds
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.common import PoseConfig


class PoseBuffer:
    """Stores the messages of `pose.topic` and of TF, and looks up poses by stamp."""

    def __init__(self, config: PoseConfig | None, clock: Clock) -> None:
        self.is_configured = config is not None
        self._config, self._clock = config or PoseConfig(), clock
        #: The messages of a pose topic override these two frame ids.
        self.fixed_frame = _strip_slash(self._config.map_frame)
        self.robot_frame = _strip_slash(self._config.robot_frame)
        self._robot_poses, self._transforms = PoseHistory(), TransformBuffer()

    def lookup_robot_pose(self, timestamp: float) -> Pose | None:
        """Return the robot's pose in the fixed frame, or None if it is unknown or stale."""
        config = self._config
        if not config.topic:
            return self._transforms.lookup(self.fixed_frame, self.robot_frame, timestamp, config.timeout)
        transform = self._robot_poses.interpolate_at(timestamp, config.timeout)
        return transform[1] if transform else None

    def lookup_sensor_pose(self, frame: str, timestamp: float, robot_pose: Pose) -> Pose | None:
        """Return the pose of `frame` in the fixed frame, or None if TF does not connect it to the robot."""
        if (frame := _strip_slash(frame)) == self.fixed_frame:
            return IDENTITY
        mount = self._transforms.lookup(self.robot_frame, frame, timestamp, self._config.timeout)
        return robot_pose if mount is IDENTITY else mount and compose(robot_pose, mount)

    def get_latest_robot_stamp(self) -> float:
        """Return the latest stamp at which the robot's pose is known, or infinity if there is none.

        With TF, that is the latest common time: AMCL stamps its own transform a second ahead.
        """
        if self._config.topic:
            return self._robot_poses[-1][0] if self._robot_poses else math.inf
        return self._transforms.get_latest_common_time(self.fixed_frame, self.robot_frame)

    def get_missing_pose_advice(self) -> str:
        if not (topic := self._config.topic):
            return f"is there a recent transform from {self.fixed_frame} to {self.robot_frame}?"
        return f"if {topic} is sent only on motion, as amcl_pose is, use TF or `pose.timeout: .inf`"

    @property
    def added_frame_count(self) -> int:
        return self._transforms.added_frame_count

    def has_frame(self, child: str) -> bool:
        return _strip_slash(child) in self._transforms.dynamic

    def get_transforms_at(self, child: str, timestamp: float, camera: str = "") -> list[tuple[str, Pose]]:
        """Return the parent and the pose of each transform with exactly this stamp, the latest first."""
        history = self._transforms.dynamic.get(_strip_slash(child))
        return history.get_exactly_at(timestamp, _strip_slash(camera)) if history else []

    def get_latest_transform_stamp(self, child: str) -> float:
        history = self._transforms.dynamic.get(_strip_slash(child))
        return history[-1][0] if history else -math.inf

    def rewind(self, timestamp: float) -> None:
        """Drop the poses from before a jump back to `timestamp`, and keep those that have arrived since."""
        for history in (self._robot_poses, *self._transforms.dynamic.values()):
            history.drop_after(timestamp + MAX_STAMP_DISORDER)

    def compile_pose_reader(self, schema: MessageSchema) -> Callable[[bytes], None]:
        """Return the function that stores a message of `pose.topic`."""
        path, stamp = find_first_path(schema, "pose"), find_stamp_path(schema)
        if path is None or stamp is None or path.depth:
            raise InputError(
                f"pose.topic has {schema.name}; it needs a PoseStamped, PoseWithCovarianceStamped or Odometry"
            )
        frame_paths = filter(
            None, (find_first_path(schema, "header.frame_id"), find_first_path(schema, "child_frame_id"))
        )
        read_fields = compile_reader(schema, [stamp, find_pose_path(schema, path), *frame_paths])
        last_frame_ids: tuple[str, ...] = ()

        def store_pose(data: bytes) -> None:
            nonlocal last_frame_ids
            values = read_fields(data)
            self._store(self._robot_poses, to_seconds(values[0]), "", normalize_pose(values[1]))
            if values[2:] != last_frame_ids:
                last_frame_ids = values[2:]
                fixed_frame, robot_frame = (*map(_strip_slash, last_frame_ids), "", "")[:2]
                self.fixed_frame = fixed_frame or self.fixed_frame
                self.robot_frame = robot_frame or self.robot_frame

        return store_pose

    def compile_tf_reader(self, schema: MessageSchema, *, static: bool) -> Callable[[bytes], None]:
        """Return the function that stores a TFMessage. It stores the valid transforms before it raises."""
        read_fields = compile_transform_reader(schema)

        def store_transforms(data: bytes) -> None:
            errors = []
            for stamp, parent, child, transform in zip(*read_fields(data), strict=True):
                try:
                    parent, child, pose = _strip_slash(parent), _strip_slash(child), normalize_pose(transform)
                    if static:
                        self._transforms.add_static(parent, child, pose)
                    elif not self._transforms.is_static(parent, child, pose):  # a copy must not expire it
                        self._store(self._transforms.get_history(child), to_seconds(stamp), parent, pose)
                except InvalidMessageError as error:
                    errors.append(error)
            if errors:
                raise errors[0]

        return store_transforms

    def _store(self, history: PoseHistory, timestamp: float, parent: str, pose: Pose) -> None:
        timestamp = timestamp or self._clock.stamp
        if history and timestamp < history[-1][0] - MAX_STAMP_DISORDER:
            history.clear()
        skipped_pose, history.skipped_pose = history.skipped_pose, None
        if history and (step := math.dist(pose[:3], history[-1][2][:3])) > MAX_POSE_STEP:
            if not skipped_pose or math.dist(pose[:3], skipped_pose[:3]) > MAX_POSE_STEP:
                history.skipped_pose = pose
                raise InvalidMessageError(
                    f"a pose is {step:.3g} m from the previous one; the maximum step is {MAX_POSE_STEP:.0f} m"
                )
            history.clear()  # two poses agree, so the frame's origin has really changed
        history.add(timestamp, parent, pose)


def _strip_slash(frame_id: str) -> str:
    return frame_id.removeprefix("/")
