"""One entry under `sources`: its decoder, and a stream for each camera on its topic."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real

from bayes_belief.errors import InputError, InvalidMessageError, WarningLog
from bayes_belief.geometry.poses import normalize_pose, to_pose
from bayes_belief.inputs.clock import Clock, Timer
from bayes_belief.inputs.marker_transforms import MarkerTransformQueue
from bayes_belief.inputs.pose_buffer import PoseBuffer
from bayes_belief.inputs.pose_lookup import PoseLookup, PoseOptions
from bayes_belief.inputs.statistics import TopicStatistics
from bayes_belief.inputs.stream import Stream
from bayes_belief.messages.arguments import convert_argument
from bayes_belief.messages.decoder import DecodeFunction, Decoder
from bayes_belief.messages.detection_decoder import DetectionDecoder
from bayes_belief.messages.field_reader import compile_reader
from bayes_belief.messages.roles import find_stamp_path
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.names import normalize_id
from bayes_belief.settings.detector import DetectorConfig, PoseForwardConfig
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.types import Detections, FrameAnnouncement, SourceMessage

MAX_CAMERAS = 16  # on one topic


class Source:
    """Decodes the messages of one source, and assigns each to the stream of its camera."""

    def __init__(
        self, config: SourceConfig, decoder: Decoder, options: PoseOptions, clock: Clock, poses: PoseBuffer
    ) -> None:
        self.name, self.belief_name, self.config, self.decoder = config.name, config.belief, config, decoder
        self.pose_options, self._clock, self._poses = options, clock, poses
        self.statistics = TopicStatistics(decoder.context.log)
        self.observation_count = 0
        self.schema: MessageSchema | None = None
        self.streams: list[Stream] = []
        self._add_stream(self.name, self.statistics)
        self._streams_by_frame: dict[str, Stream] = {}
        self._configured_mount = None
        if isinstance(config, DetectorConfig) and config.mount:
            self._configured_mount = options.mount = normalize_pose(to_pose(config.mount))

    @property
    def is_periodic(self) -> bool:
        """Whether it sends frame after frame, so that its gaps and its jumps in time mean something."""
        return self.streams[0].is_periodic

    @property
    def frame_id(self) -> str:
        """The frame id of its first camera, if its messages have one."""
        return next(iter(self._streams_by_frame), "")

    def configure(self, config: SourceConfig) -> None:
        """Apply new `live` settings. What the streams have learnt is kept."""
        self.config = self.decoder.config = config
        for stream in self.streams:
            stream.configure(config)

    def bind(self, schema: MessageSchema) -> None:
        """Prepare to decode messages of this schema, or raise InputError."""
        decoder = self.decoder
        self._decode: DecodeFunction = decoder.compile(schema)
        is_new_schema, self.schema = schema != self.schema, schema
        if isinstance(decoder, DetectionDecoder) and not decoder.camera:
            if decoder.takes_poses_from_tf:
                for stream in self.streams:
                    self._enable_transforms(stream)
            if is_new_schema:  # otherwise the stream may have learnt better from the messages
                self.streams[0].set_silent(decoder.is_silent)

    def decode(self, data: bytes) -> SourceMessage | None:
        """Stage 1. Return None if `data` does not concern this source, or raise InvalidMessageError."""
        if (decoded := self._decode(data)) is None:
            self.statistics.message_count -= 1  # the caller has counted it
            return None
        stamp, content = decoded
        self.statistics.hit_message_count += bool(
            content.names if isinstance(content, Detections) else content
        )
        return SourceMessage(stamp, content, data)

    def parse_arguments(
        self, timestamp: float, robot: Iterable[float] | None, keywords: Mapping[str, object]
    ) -> SourceMessage:
        """Return the arguments of `Tracker.observe` as a message, and keep its `robot` and its `mount`."""
        options, mount = self.pose_options, keywords.get("mount")
        if not isinstance(timestamp, (float, Real)) or not math.isfinite(timestamp):
            raise InvalidMessageError(f"t must be a finite number of seconds, not {timestamp!r:.40}")
        robot_pose = None if robot is None else normalize_pose(convert_argument("robot", to_pose, robot))
        mount_pose = None if mount is None else normalize_pose(convert_argument("mount", to_pose, mount))
        try:
            content = self.decoder.parse_keywords(keywords)
        except TypeError as error:
            raise InvalidMessageError(f"one of {', '.join(keywords)} has the wrong type: {error}") from error
        options.robot, options.mount = robot_pose, mount_pose or self._configured_mount
        return SourceMessage(float(timestamp), content)

    def compile_announcement_reader(self, schema: MessageSchema) -> Callable[[bytes], SourceMessage]:
        """Return the function that decodes a message of `frame_topic`."""
        if (path := find_stamp_path(schema)) is None:
            raise InputError(f"sources.{self.name}.frame_topic has {schema.name}, which has no stamp")
        read_fields = compile_reader(schema, [path])
        # The data is left out, because an announcement may be a whole image, and a validator may hold it.
        return lambda data: SourceMessage(read_fields(data)[0], FrameAnnouncement(), b"")

    def find_stream(self, message: SourceMessage) -> Stream | None:
        """Return the stream of the camera that sent `message`, or None if that camera is new."""
        content = message.content
        if not (isinstance(content, Detections) and content.frame):
            return self.streams[0]
        if stream := self._streams_by_frame.get(content.frame):
            return stream
        if len(self._streams_by_frame) >= MAX_CAMERAS:
            return self.streams[0]
        assert isinstance(self.config, DetectorConfig)
        if self._streams_by_frame and not self.config.frame_topic:  # a `frame_topic` describes one camera
            return None
        self._streams_by_frame[content.frame] = self.streams[0]
        return self.streams[0]

    def add_camera(self, message: SourceMessage) -> Stream:
        """Create the stream of the camera that sent `message`."""
        assert isinstance(message.content, Detections) and isinstance(self.decoder, DetectionDecoder)
        first, frame_id = self.streams[0], message.content.frame
        label = f"{self.name}/{normalize_id(frame_id[:100])}"
        stream = self._add_stream(label, TopicStatistics(WarningLog(label, self.statistics.log.lines)))
        if first.transforms:
            self._enable_transforms(stream)
        if self.schema and not self.decoder.camera:
            is_silent = first.is_silent or None  # aruco_opencv gives its empty frames another frame id
            first.set_silent(is_silent)
            stream.set_silent(is_silent)
        self._streams_by_frame[frame_id] = stream
        return stream

    def request_poses(self) -> None:
        """Decode the detections' poses from now on, because an output needs them."""
        if isinstance(self.decoder, DetectionDecoder) and not self.decoder.poses_requested:
            self.decoder.poses_requested = True
            if self.schema:
                self._decode = self.decoder.compile(self.schema)

    def trigger(self) -> None:
        for stream in self.streams:
            stream.is_triggered = True

    def reset(self) -> None:
        self.decoder.reset()
        for stream in self.streams:
            stream.reset()

    def _add_stream(self, label: str, statistics: TopicStatistics) -> Stream:
        lookup = PoseLookup(self._poses, self.pose_options, statistics.log)
        timer = Timer((self.name, len(self.streams)))
        self.streams.append(Stream(label, self.config, statistics, self._clock, timer, lookup))
        return self.streams[-1]

    def _enable_transforms(self, stream: Stream) -> None:
        stream.transforms = stream.transforms or MarkerTransformQueue(self._poses, self._clock, stream.timer)
        forward = self.config.forward
        if isinstance(forward, PoseForwardConfig) and forward.id and forward.tf_frame:
            stream.transforms.set_child_frame(forward.id, forward.tf_frame)
