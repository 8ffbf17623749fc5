"""The input state of one camera or, for any other source, of its topic."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from bayes_belief.inputs.clock import Clock, Timer
from bayes_belief.inputs.liveness import LivenessMonitor
from bayes_belief.inputs.marker_transforms import MarkerTransformQueue
from bayes_belief.inputs.misses import (
    AnnouncedFrameMisses,
    EstimatedPeriodMisses,
    FixedPeriodMisses,
    MissInference,
)
from bayes_belief.inputs.pose_lookup import PoseLookup
from bayes_belief.inputs.statistics import MAX_STAMP_DISORDER, TopicStatistics
from bayes_belief.inputs.timestamps import SAME_FRAME_WINDOW, Rewind, TimestampValidator
from bayes_belief.messages.detections import apply_score_limits
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.settings.sources import PeriodicConfig, SourceConfig
from bayes_belief.types import (
    NO_DETECTIONS,
    Detections,
    FrameAnnouncement,
    LargeGraph,
    Reading,
    Sample,
    SearchObservation,
    SourceMessage,
    StreamEvent,
)

Samples = list[Sample | StreamEvent]


class Stream:
    """Validates the stamps of its messages, and expands them into samples: the misses, then the message."""

    def __init__(
        self, label: str, config: SourceConfig, statistics: TopicStatistics, clock: Clock, timer: Timer,
        poses: PoseLookup,
    ) -> None:  # fmt: skip
        #: Its name in filters and updates: that of the source, or `SOURCE/FRAME_ID` for an additional camera.
        self.label = label
        self.camera = "" if label == config.name else label
        self.statistics, self.poses, self.timer, self._clock = statistics, poses, timer, clock
        self.is_periodic = isinstance(config, PeriodicConfig)
        self.validator = TimestampValidator(clock, statistics, is_periodic=self.is_periodic)
        self.announcement_validator = TimestampValidator(clock, statistics, is_periodic=True)
        self.liveness = LivenessMonitor(clock, timer, statistics)
        self.misses = _make_miss_inference(config)
        self.transforms: MarkerTransformQueue | None = None  # if the markers' poses come from TF
        self.is_published = True  # False while the node sees no publisher
        self.is_silent: bool | None = False  # whether the detector omits empty frames; None if unknown
        self.is_triggered = False  # a message on `trigger_topic` has arrived, and its frame has not
        self._needs_trigger = isinstance(config, PeriodicConfig) and bool(config.trigger_topic)
        #: The latest new stamp, with the arrival time and the data of its first message.
        self._last_message: tuple[float, float, bytes | None] = math.nan, 0.0, None
        self.configure(config)

    def configure(self, config: SourceConfig) -> None:
        self.config, self.liveness.configured_timeout = config, config.timeout

    def set_silent(self, is_silent: bool | None) -> None:
        """Record whether the detector omits empty frames. If it may, and no setting helps, estimate them."""
        config, self.is_silent = self.config, is_silent
        assert isinstance(config, DetectorConfig)
        if is_silent is not False and not (self.misses or config.view or config.trigger_topic):
            self.misses = EstimatedPeriodMisses(frames_are_correlated=bool(config.correlation_time))

    def validate_stamp(self, message: SourceMessage) -> float | Rewind | None:
        """Return the result of `TimestampValidator.validate`, and record an accepted time."""
        if isinstance(message.content, FrameAnnouncement):
            return self.announcement_validator.validate(message)
        timestamp, statistics = self.validator.validate(message), self.statistics
        if timestamp is None or isinstance(timestamp, Rewind):
            if self.validator.held_message and isinstance(self.misses, FixedPeriodMisses):
                self.misses.reset()  # the held frame is not a miss
            return timestamp
        if statistics.last_stamp is None:
            statistics.first_stamp = timestamp
            if self._clock.unstamped_topics is not None:
                self._clock.unstamped_topics.append(statistics)
        elif timestamp < statistics.last_stamp - MAX_STAMP_DISORDER and self.is_periodic:
            statistics.record_rewind(statistics.last_stamp - timestamp)
        statistics.last_stamp = timestamp
        return timestamp

    def infer_misses(self, timestamp: float, message: SourceMessage) -> Iterable[Sample | StreamEvent]:
        """Return the samples of `message`, preceded by the misses and the events that its stamp implies."""
        content, now = message.content, self._clock.now
        if isinstance(content, Detections):
            return self._expand_detections(timestamp, content, message)
        if isinstance(content, list):  # a gate forwards the message for its first closure only
            if len(content) == 1:
                return [Sample(timestamp, content[0], message)]
            return [Sample(timestamp, edge, None if i else message) for i, edge in enumerate(content)]
        if isinstance(content, LargeGraph):
            return (Sample(timestamp, edge) for edge in content.edges)
        if not isinstance(content, FrameAnnouncement):
            return self._record_frame(timestamp, now, content, message)
        if (
            isinstance(self.misses, AnnouncedFrameMisses)
            and self.is_published
            and self.is_silent is not False
        ):
            self.misses.on_announcement(timestamp, now)
            self._clock.schedule(self.timer, self.misses.deadline)
        return []

    @property
    def deadline(self) -> float:
        """The arrival time at which `resume` has something to do."""
        misses = self.misses
        deadline = misses.deadline if misses and misses.deadline < math.inf else self.liveness.deadline
        return min(deadline, self.transforms.deadline) if self.transforms else deadline

    def resume(self, now: float) -> Samples:
        """Handle the earliest deadline if it is `now` or earlier, and otherwise newly arrived transforms."""
        deadline = self.deadline
        if deadline > now:
            return [*self.transforms.pop_complete()] if self.transforms else []
        if self.transforms and self.transforms.deadline == deadline:
            return [*self.transforms.pop_complete(deadline)]
        miss = self.misses.on_deadline(now) if self.misses and self.misses.deadline == deadline else None
        if miss is not None:
            return self._record_frame(miss, deadline, NO_DETECTIONS, None)
        timeout = self.liveness.expire()
        return [timeout] if timeout else []

    def start_periodic_misses(self, timestamp: float) -> None:
        """Count frame periods from a pose of the robot: a detector that finds nothing sends nothing."""
        if self.misses and self.poses.lookup_robot_pose(timestamp):
            self.misses.on_detection(timestamp, self._clock.now)
            self._clock.schedule(self.timer, self.misses.deadline)
            self._clock.offset = self._clock.offset or timestamp - self._clock.now

    def reset_misses(self) -> None:
        """Infer no miss from the gap so far, because the detector's messages may have been lost."""
        if self.misses:
            self.misses.reset()

    def reset(self) -> None:
        self.liveness.reset()
        self.poses.reset()
        self.reset_misses()
        self._last_message = math.nan, 0.0, None
        if self.transforms:
            self.transforms.reset()

    def _expand_detections(self, timestamp: float, detections: Detections, message: SourceMessage) -> Samples:
        now, hits = self._clock.now, detections
        if detections.scores:
            assert isinstance(self.config, DetectorConfig)
            hits = apply_score_limits(self.config, detections)
        if is_new_frame := timestamp != self._last_message[0]:
            self._last_message = timestamp, now, message.data
        elif self._is_frozen(timestamp, message):
            return []
        if not detections.names and self.is_silent is None:
            self.is_silent = False
            if isinstance(self.misses, EstimatedPeriodMisses):
                self.misses = None
        if not (self.misses and is_new_frame):
            return self._record_frame(timestamp, now, hits, message)
        if self.misses.is_late(timestamp):
            text = f"a detection came after its frame was a miss; {self.misses.late_detection_advice}"
            self.statistics.log.warn_once("late", text)
        samples: Samples = []
        for miss in self.misses.on_detection(timestamp, now):
            samples += self._record_frame(miss, now, NO_DETECTIONS, None)
        self._clock.schedule(self.timer, self.misses.deadline)
        return samples + self._record_frame(timestamp, now, hits, message)

    def _is_frozen(self, timestamp: float, message: SourceMessage) -> bool:
        """Return whether a repeated stamp comes from a dead camera, and is not another part of its frame."""
        _, first_arrival, first_data = self._last_message
        is_copy = message.data == first_data or timestamp != self.liveness.last_stamp
        return self._clock.now > first_arrival + (SAME_FRAME_WINDOW if is_copy else self.liveness.timeout)

    def _record_frame(
        self, timestamp: float, arrival: float, content: Detections | Reading | SearchObservation,
        message: SourceMessage | None,
    ) -> Samples:  # fmt: skip
        """Return the samples of one frame. It has none without its trigger, or while it waits for TF."""
        event = self.liveness.record_frame(timestamp, arrival)
        samples: Samples = [event] if event else []
        if not self.liveness.is_live:
            return samples
        if self._needs_trigger:
            if not self.is_triggered:
                return samples
            self.is_triggered = False
        if self.transforms and isinstance(content, Detections):
            samples += self.transforms.add(timestamp, content, message)
        else:
            samples.append(Sample(timestamp, content, message))
        return samples


class Wakeup(NamedTuple):
    """A request to call `stream.resume(now)`, after a deadline or the arrival of transforms."""

    stream: Stream
    now: float
    deferred_samples: Samples | None = None  # to be processed instead; see `EdgeBacklog`

    def get_samples(self) -> Samples:
        return self.stream.resume(self.now) if self.deferred_samples is None else self.deferred_samples


def _make_miss_inference(config: SourceConfig) -> MissInference | None:
    if not isinstance(config, DetectorConfig):
        return None
    if config.frame_topic:
        return AnnouncedFrameMisses(config.frame_delay)
    return FixedPeriodMisses(config.frame_period) if config.frame_period else None
