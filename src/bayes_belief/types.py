"""The values that the stages of the pipeline take and return."""

from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bayes_belief.errors import InvalidMessageError
from bayes_belief.geometry.poses import (
    IDENTITY,
    Pose,
    Position,
    RobotPose,
    compose,
    compute_relative_pose,
    is_valid_pose,
)

CONFIRMED, RELEASED = "confirmed", "released"
DEFAULT_ROBOT = "0"  # of a keyframe whose id names no robot

Stamp = tuple[int, int] | float | None  # seconds and nanoseconds, or seconds; None if a message has none
Covariance = tuple[float, ...]  # 6 by 6, row-major: x, y, z, then the rotation vector


@dataclass(slots=True)
class Detections:
    """The detections of one message, as parallel lists. An id may occur several times."""

    names: Sequence[str]
    scores: Sequence[float] | None = None
    poses: Sequence[Pose] | None = None  # as the detector gave them; see `is_valid_pose`
    frames: Sequence[str] | None = None  # the frame id of each pose
    frame: str = ""  # the frame id in the message's header, which identifies the camera
    oriented: bool = True  # False for range and bearing, whose poses have the axes of the robot
    indices: Sequence[int] | None = None  # of each detection's item in the message, if not 0, 1, 2...
    tf_frames: Sequence[str] | None = None  # the TF frame of each marker, if `forward.tf_frame` is set
    #: Whether the message type holds class labels, with probabilities as scores, or marker ids; None if
    #: the type does not say.
    are_classes: bool | None = None


NO_DETECTIONS = Detections(())


class TrackState(NamedTuple):
    """The pose track that a detection continues."""

    track_id: int
    position: Position  # the estimate; in the fixed frame if the sensor's pose is known


@dataclass(slots=True)
class DetectionFrame:
    """One camera frame of a marker detector. Every id that is not in `hits` was missed."""

    hits: dict[str, float | None]  # each id within the score limits, with its best score if it has one
    #: The same hits; with poses, if a filter or a gate uses them.
    detections: Detections = field(default_factory=lambda: NO_DETECTIONS)
    robot: RobotPose | None = None  # on the ground plane; None if no pose is configured, or it is stale
    body: Pose | None = None  # the same pose in 3D
    sensor: Pose | None = None  # the pose of the detections' frame; None if it has no transform
    fixed_frame: str = ""  # the frame id of `robot`, `body` and `sensor`
    robot_frame: str = ""
    frame_number: int = 0  # counts the frames of its camera, inferred ones included
    jump_count: int = 0  # counts the jumps of the localisation, up to this frame
    turn_rate: float = 0.0  # of the robot, in radians per second
    #: The ids whose hits in this frame continue an established pose track, and so are no false alarms.
    tracked_ids: Collection[str] = ()
    tracks: Sequence[TrackState | None] = ()  # of each detection, for a belief that has a map

    @property
    def poses(self) -> dict[str, Pose]:
        """The first valid pose of each id."""
        detections = self.detections
        pairs = zip(reversed(detections.names), reversed(detections.poses or ()), strict=False)
        return {name: pose for name, pose in pairs if is_valid_pose(pose)}


class KeyframeId(NamedTuple):
    """A keyframe of a SLAM system. `keyframes.py` parses it from ids such as 57, "2/57" or "hall"."""

    robot: str
    number: int
    label: str = ""  # an id that is not an integer; `number` is then 0

    def __str__(self) -> str:
        name = self.label or str(self.number)
        return name if self.robot == DEFAULT_ROBOT else f"{self.robot}/{name}"


KeyframePair = tuple[KeyframeId, KeyframeId]


class LoopCandidate(NamedTuple):
    """A proposed closure of two keyframes or, with `passed`, a check of one, before any score limit."""

    query: KeyframeId
    match: KeyframeId
    score: float | None = None
    passed: bool | None = None
    hit: bool = True  # False for a closure that is to be judged, but whose source has no evidence for it
    pose: Pose | None = None  # of `match` in the frame of `query`
    covariance: Covariance | None = None
    system: str = ""  # a SLAM system that repeats one measurement on several topics, which then counts once
    is_accepted: bool = False  # `system` has added the closure to its graph, and will send its pose there

    @property
    def keyframes(self) -> tuple[KeyframeId, ...]:
        return self.query, self.match


class Odometry(NamedTuple):
    """A keyframe's pose in the frame of `previous` or, with no `previous`, in the odometry frame."""

    keyframe: KeyframeId
    pose: Pose
    covariance: Covariance | None = None  # of the motion since the previous keyframe
    previous: KeyframeId | None = None
    system: str = ""  # as in `LoopCandidate`
    is_only_successor: bool = False  # a session never has a second such step from `previous`

    @property
    def keyframes(self) -> tuple[KeyframeId, ...]:
        return (self.previous, self.keyframe) if self.previous else (self.keyframe,)


class UnmatchedQuery(NamedTuple):
    """A keyframe for which a recogniser, or a checker, reported no match. Its id can reveal a restart."""

    query: KeyframeId
    passed: bool | None = None  # as in `LoopCandidate`

    @property
    def keyframes(self) -> tuple[KeyframeId, ...]:
        return (self.query,)


#: What a loop-closure filter takes.
GraphObservation = LoopCandidate | Odometry | UnmatchedQuery


class Reading(NamedTuple):
    """A discrete or Gaussian reading, as the message held it."""

    value: float | str
    robot: RobotPose | None = None


class SearchObservation(NamedTuple):
    """The outcome of searching one cell, which is given by name, by index or by coordinates."""

    cell: float | str | tuple[float, ...]
    found: bool


#: What a filter takes. A kind from another package uses `Reading`.
Observation = DetectionFrame | GraphObservation | Reading | SearchObservation


@dataclass(slots=True)
class FrameAnnouncement:
    """The content of a message on `frame_topic`: the camera took a frame at the message's stamp."""


@dataclass(slots=True)
class LargeGraph:
    """The edges of a large message. They are converted as they are consumed, so the node can pause."""

    edges: Iterator[GraphObservation]


#: What a decoder finds in a message. A loop-closure message can hold several edges.
Content = Detections | Reading | SearchObservation | list[GraphObservation] | LargeGraph | FrameAnnouncement


@dataclass(slots=True)
class SourceMessage:
    """A decoded message, or the arguments of `Tracker.observe`."""

    stamp: Stamp
    content: Content
    data: bytes | None = None  # the serialized message; None if a program supplied the content


@dataclass(slots=True)
class Sample:
    """One piece of evidence with its validated time, before the poses are looked up."""

    time: float
    content: Detections | Reading | SearchObservation | GraphObservation
    message: SourceMessage | None = None  # that a gate may forward for it; None for an inferred miss


@dataclass(slots=True)
class Timeout:
    """A stream went stale at this time."""

    time: float


@dataclass(slots=True)
class TimeCorrection:
    """The previous times of a stream were ahead of its stamps, which continue from this time."""

    time: float


StreamEvent = Timeout | TimeCorrection


@dataclass(slots=True)
class InputEvent:
    """An observation that a filter received or, if `observation` is None, a timeout of its source."""

    time: float
    source: str
    observation: Observation | None
    camera: str = ""  # `SOURCE/FRAME_ID`, for an additional camera on the source's topic
    reset_count: int = 0  # how often the tracker had been reset before this event


class Update(NamedTuple):
    """One hypothesis after one piece of evidence."""

    time: float
    belief: str
    hypothesis: str
    probability: float
    confirmed: bool
    decision: str  # "confirmed" or "released" if this update changed that, else ""
    source: str
    outcome: str  # "hit", "miss", "unseen", "passed", "failed", "stale", "reset", or a kind's own word
    prior: float  # just before this evidence, after the prediction step
    p_if_true: float  # the likelihoods; they may share an arbitrary factor
    p_if_false: float

    @property
    def likelihood_ratio(self) -> float:
        return self.p_if_true / self.p_if_false if self.p_if_false else float("inf")

    @property
    def evidence(self) -> float:
        """The denominator of Bayes' rule."""
        return self.prior * self.p_if_true + (1 - self.prior) * self.p_if_false


@dataclass(slots=True)
class FilterResult:
    """What a filter concluded from one observation."""

    updates: list[Update]
    off_map: Container[int] = ()  # the indices of the detections that contradict the filter's map
    unchecked: Container[int] = ()  # and of those whose tracks have never been compared with it


class PoseEstimate(NamedTuple):
    """The estimated pose of a marker."""

    time: float
    frame: str
    pose: Pose
    covariance: Covariance


class Location(NamedTuple):
    """Where a hypothesis is. The locations of a belief about pairs are its keyframes, in path order."""

    hypothesis: str
    position: tuple[float, ...]  # x, y, z
    frame: str = ""  # empty for the frame of the robot's pose
    probability: float | None = None  # of this location, where that differs from the hypothesis's
    label: str = ""  # empty for the best estimate; otherwise a word such as "secondary" or "mapped"


class SurveyEntry(NamedTuple):
    """The status of one landmark, or of an id that was detected but is not on the map."""

    hypothesis: str
    status: str  # "present", "moved", "missing", "unobserved" or "unmapped"
    last_seen: float | None  # the stamp of its last detection, in seconds
    position: Position | None = None  # measured in the fixed frame, if it is moved or unmapped


@dataclass(slots=True)
class Verdict:
    """What the pose tracker and the filter together concluded about one detection."""

    rejection_reason: str  # why it is not of a believed object, or ""
    outlier_reason: str  # why the detector's own pose is wrong although it is, or ""
    estimate: Pose | None  # of its track, in the tracking frame


@dataclass(slots=True)
class GateResult:
    """The verdict of a gate on one detection, or on one closure's message."""

    source: str
    time: float
    hypothesis: str
    rejection_reason: str  # empty if it was forwarded
    frame: DetectionFrame | None = None  # None for a closure
    index: int = 0  # of the detection in `frame`
    estimate: Pose | None = None  # of its track, in the fixed frame if `frame` has a sensor pose
    #: Why the detector's own pose is wrong, even if `forward.id` sent the estimate in its place; or "".
    outlier_reason: str = ""

    @property
    def measurement(self) -> Pose | None:
        """The detection's own pose, if that is valid, in the same frame as `estimate`."""
        if not (self.frame and (poses := self.frame.detections.poses) and is_valid_pose(poses[self.index])):
            return None
        return compose(self.frame.sensor, poses[self.index]) if self.frame.sensor else poses[self.index]

    @property
    def pose(self) -> Pose | None:
        """The estimated pose of the detection's track, in the detection's own frame."""
        sensor = self.frame.sensor if self.frame else None
        if not (self.frame and self.estimate and sensor):
            return self.estimate
        pose, detected = compute_relative_pose(sensor, self.estimate), self.frame.detections.poses or ()
        is_position_only = self.estimate[3:] == IDENTITY[3:] == detected[self.index][3:]
        return pose[:3] + IDENTITY[3:] if is_position_only else pose

    def compute_position(self) -> tuple[Position | None, str]:
        """Return the detection's position, if it has one, and the id of the frame that it is given in."""
        if self.frame is None:
            return None, ""
        detections, pose = self.frame.detections, self.measurement
        if self.frame.sensor:
            return pose and pose[:3], self.frame.fixed_frame
        return pose and pose[:3], detections.frames[self.index] if detections.frames else detections.frame


class ForwardedPose(NamedTuple):
    """The fields of a PoseStamped for `forward.topic`."""

    sec: int
    nanosec: int
    frame: str
    pose: Pose


class ForwardedMessage(NamedTuple):
    """A message for the `forward.topic` of a source: a pose, or bytes of the source's own type."""

    source: str
    message: ForwardedPose | bytes


class StepResult:
    """Everything that one message, or the passing of time, caused. Each list is in order of occurrence."""

    __slots__ = ("error", "events", "forwarded", "gate_results", "updates")

    def __init__(self) -> None:
        self.events: list[InputEvent] = []
        self.updates: list[Update] = []
        self.gate_results: list[GateResult] = []
        self.forwarded: list[ForwardedMessage] = []
        self.error: InvalidMessageError | None = None  # why the message was skipped, if it was

    def extend(self, later: "StepResult") -> "StepResult":
        """Append the contents of `later`, take its error, and return this result."""
        self.events += later.events
        self.updates += later.updates
        self.gate_results += later.gate_results
        self.forwarded += later.forwarded
        self.error = later.error
        return self
