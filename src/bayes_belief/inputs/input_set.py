"""All the inputs of one tracker: its sources, the topics that support them, and their deadlines."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from bayes_belief.errors import InputError, WarningLog
from bayes_belief.inputs.clock import Clock
from bayes_belief.inputs.misses import FixedPeriodMisses
from bayes_belief.inputs.pose_buffer import PoseBuffer
from bayes_belief.inputs.source import Source
from bayes_belief.inputs.statistics import MAX_STAMP_DISORDER, TopicStatistics
from bayes_belief.inputs.stream import Stream, Wakeup
from bayes_belief.inputs.subscriptions import TF_MESSAGE, MessageHandler, ReadFunction, Role, Subscription
from bayes_belief.messages.detection_decoder import DetectionDecoder
from bayes_belief.messages.field_reader import make_reader
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.common import Config
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.settings.sources import PeriodicConfig
from bayes_belief.types import SourceMessage


class InputSet:
    """Maps each topic to its handlers, and finds the streams that have work to do without a message."""

    def __init__(
        self, config: Config, sources: Mapping[str, Source], prior_topics: Mapping[str, str], clock: Clock,
        poses: PoseBuffer, warnings: list[str], resolve_topic: Callable[[str], str],
    ) -> None:  # fmt: skip
        """`prior_topics` has the `prior_topic` of each belief that has one."""
        self.sources, self._clock, self._poses = sources, clock, poses
        self._warnings, self._resolve_topic, self._use_sim_time = warnings, resolve_topic, config.use_sim_time
        self.subscriptions: dict[str, Subscription] = {}
        for source in sources.values():
            self._subscribe_source(source)
        for name, topic in prior_topics.items():
            self._subscribe(topic, "prior", name, partial(_compile_prior_reader, name))
        self._subscribe_poses(config)
        for source in sources.values():
            forward = source.config.forward
            if forward and resolve_topic(forward.topic) in self.subscriptions:
                raise InputError(
                    f"{source.config.key}.forward.topic is one of the node's own inputs; choose another"
                )
        self._periodic_sources = [source for source in sources.values() if source.is_periodic]
        self._sources_with_view = [source for source in sources.values() if source.config.view]

    def bind(self, topic: str, schema: MessageSchema) -> None:
        """Prepare to read the messages of `topic`, or raise InputError."""
        subscription = self.subscriptions[topic]
        if subscription.type not in (None, schema.name):
            raise InputError(f"{subscription.topic} has the type {schema.name}, not {subscription.type}")
        for handler in subscription.handlers:
            if handler.compile_reader:
                handler.read = handler.compile_reader(schema)
            else:
                self.sources[handler.owner].bind(schema)

    def iterate_periodic_streams(self) -> Iterator[tuple[Source, Stream]]:
        return ((source, stream) for source in self._periodic_sources for stream in source.streams)

    def find_expired_stream(self, now: float) -> tuple[Source, Wakeup] | None:
        """Return the stream with the earliest deadline, if that is `now` or earlier."""
        clock = self._clock
        while (expiry := clock.next_deadline) <= now:
            if not (timer := clock.pop_timer()):
                continue
            source = self.sources[timer.key[0]]
            stream = source.streams[timer.key[1]]
            if stream.is_periodic:
                clock.schedule(timer, stream.deadline)  # later messages may have postponed it
                if timer.deadline <= expiry:
                    return source, Wakeup(stream, now)
        return None

    def find_streams_awaiting_tf(self) -> list[tuple[Source, Wakeup]]:
        return [
            (source, Wakeup(stream, self._clock.now))
            for source in self._periodic_sources
            for stream in source.streams
            if stream.transforms and stream.transforms.deadline < math.inf
        ]

    def holds_only_robot_poses(self, topic: str) -> bool:
        """Return whether `topic` has only poses of the robot or its sensors, and no frame waits for them."""
        roles = {handler.role for handler in self.subscriptions[topic].handlers}
        if roles == {"tf"}:
            return not any(stream.transforms for _, stream in self.iterate_periodic_streams())
        return roles == {"pose"}

    def pop_held_messages(self) -> list[tuple[Source, SourceMessage]]:
        """Remove and return the messages that are held until a rewind is confirmed."""
        return [
            (source, message)
            for source, stream in self.iterate_periodic_streams()
            for validator in (stream.announcement_validator, stream.validator)
            if (message := validator.pop_held_message())
        ]

    def request_poses(self, belief: str) -> None:
        """Make the sources of `belief` decode their detections' poses."""
        for source in self.sources.values():
            if source.belief_name == belief:
                source.request_poses()

    def start_periodic_misses(self) -> None:
        """After a new pose of the robot, start the idle streams that have `view` and `frame_period`."""
        for source in self._sources_with_view:
            for stream in source.streams:
                is_idle = isinstance(stream.misses, FixedPeriodMisses) and stream.misses.deadline == math.inf
                if (
                    is_idle
                    and stream.is_published
                    and (stamp := self._poses.get_latest_robot_stamp()) < math.inf
                ):
                    stream.start_periodic_misses(stamp)

    def to_clock_time(self, arrival: float) -> float:
        """Return the time on the tracker's clock for an arrival time.

        Simulated time is zero until the first /clock, so the step from zero is not counted as a gap.
        """
        clock = self._clock
        now = clock.to_monotonic(arrival)
        if not clock.now and now > MAX_STAMP_DISORDER and self._use_sim_time:
            if clock.offset:
                clock.offset -= now
            for _, stream in self.iterate_periodic_streams():
                stream.liveness.last_arrival = now
                stream.reset_misses()
        return now

    def set_published(self, topic: str, is_published: bool) -> None:
        """Record whether `topic` has a publisher. No miss is inferred for a detector that has none."""
        for stream in self._get_streams(topic):
            if stream.is_published and not is_published:
                stream.reset_misses()
            stream.is_published = is_published

    def record_dropped(self, topic: str, count: int) -> None:
        """Record that `count` messages of `topic`, or an unknown number if 0, were lost."""
        for handler in self.subscriptions[topic].handlers:
            handler.statistics.dropped_count += count
        for stream in self._get_streams(topic):
            stream.reset_misses()

    def _get_streams(self, topic: str) -> list[Stream]:
        return [
            stream for name in self.subscriptions[topic].source_names for stream in self.sources[name].streams
        ]

    def _get_subscription(self, configured_topic: str) -> Subscription:
        topic = self._resolve_topic(configured_topic)
        return self.subscriptions.setdefault(topic, Subscription(topic, configured_topic))

    def _subscribe(
        self, topic: str, role: Role, owner: str, compile_reader: Callable[[MessageSchema], ReadFunction],
        type: str | None = None, *, is_optional: bool = False,
    ) -> None:  # fmt: skip
        subscription = self._get_subscription(topic)
        statistics = TopicStatistics(WarningLog(f"{role} topic {subscription.topic}", self._warnings))
        subscription.add_handler(MessageHandler(role, owner, statistics, compile_reader, is_optional), type)

    def _subscribe_source(self, source: Source) -> None:
        config, name, decoder = source.config, source.name, source.decoder
        if isinstance(config, PeriodicConfig) and config.trigger_topic:
            self._subscribe(config.trigger_topic, "trigger", name, lambda _: lambda _: source.trigger())
        if isinstance(config, DetectorConfig) and config.frame_topic:
            self._subscribe(config.frame_topic, "frames", name, source.compile_announcement_reader)
        if not config.topic:
            return
        subscription = self._get_subscription(config.topic)
        subscription.add_handler(MessageHandler("source", name, source.statistics), config.type, config.qos)
        if isinstance(decoder, DetectionDecoder) and decoder.camera:
            subscription.has_images = True
            if decoder.config.marker_size:
                topic, compile_reader = (
                    get_camera_info_topic(decoder.config),
                    decoder.camera.compile_camera_info_reader,
                )
                self._subscribe(topic, "camera_info", name, compile_reader, "sensor_msgs/msg/CameraInfo")

    def _subscribe_poses(self, config: Config) -> None:
        pose, compile_tf = config.pose, self._poses.compile_tf_reader
        if pose and pose.topic:
            self._subscribe(pose.topic, "pose", "", self._poses.compile_pose_reader)
        detectors = [each for each in config.sources.values() if isinstance(each, DetectorConfig)]
        needs_tf = any(detector.has_tf_frame for detector in detectors) or bool(pose and not pose.topic)
        if pose and (detectors or needs_tf):
            self._subscribe(
                "/tf_static", "tf_static", "", partial(compile_tf, static=True), TF_MESSAGE, is_optional=True
            )
        if needs_tf or (pose and detectors):
            self._subscribe(
                "/tf", "tf", "", partial(compile_tf, static=False), TF_MESSAGE, is_optional=not needs_tf
            )


def get_camera_info_topic(source: DetectorConfig) -> str:
    """Return `camera_info_topic` or, by default, the sibling of the image topic, as image_transport does."""
    image_topic = (source.topic or "").removesuffix("/compressed")
    return source.camera_info_topic or re.sub(r"[^/]*$", "camera_info", image_topic, count=1)


def _compile_prior_reader(belief: str, schema: MessageSchema) -> Callable[[bytes], float]:
    if schema.name not in ("std_msgs/msg/Float64", "std_msgs/msg/Float32"):
        raise InputError(f"beliefs.{belief}.prior_topic has {schema.name}; it needs std_msgs/msg/Float64")
    read_fields = make_reader(schema, "data")
    return lambda data: float(read_fields(data)[0])
