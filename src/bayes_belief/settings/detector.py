"""The settings of a source that is a marker or object detector, or a camera."""

import math
from dataclasses import dataclass

from bayes_belief.errors import InputError
from bayes_belief.settings.declare import Numbers, group, inherited, setting
from bayes_belief.settings.sources import (
    FieldsConfig,
    ForwardConfig,
    PeriodicConfig,
    RatedConfig,
    ScoredConfig,
    SourceConfig,
)


@dataclass(frozen=True, kw_only=True)
class DetectionFields(FieldsConfig):
    id: str | None = setting("text", None, "The path of the detected ids, such as `detections[].id`.")
    family: str | None = setting("text", None, "The path of the tag families.")
    score: str | None = setting("text", None, "The path of the scores.")
    pose: str | None = setting("text", None, "The path of the poses or positions.")
    range: str | None = setting("text", None, "The path of the ranges, in metres; replaces `fields.pose`.")
    bearing: str | None = setting("text", None, "The path of the bearings, in radians to the left.")


@dataclass(frozen=True, kw_only=True)
class DetectorConfig(PeriodicConfig, ScoredConfig):
    fields: DetectionFields = inherited(SourceConfig, "fields", group=DetectionFields)
    id: str | None = setting("name", None, "The marker id, for messages that contain none.")
    child_frame: str | None = setting(
        "text", None, "The TF frame whose transforms are the detections, if `topic` is `/tf`."
    )
    frame_id: str | None = setting(
        "text", None, "The coordinate frame of the poses; overrides the message's."
    )
    frame_topic: str | None = setting(
        "topic", None, "A topic with the stamp of every camera frame, for a silent detector."
    )
    frame_delay: float = setting(
        "number", 0.25, "The seconds to wait for a detection before a frame is a miss.", "[0, 10]",
        needs="frame_topic",
    )  # fmt: skip
    frame_period: float | None = setting(
        "number", None, "The seconds between frames, for a silent detector without `frame_topic`.",
        "[0.001, 3600]",
    )  # fmt: skip
    dictionary: str | None = setting(
        "text", None, "The OpenCV dictionary to detect in images, such as `DICT_6X6_250`."
    )
    camera_info_topic: str | None = setting(
        "topic", None, "The CameraInfo topic; by default `camera_info` in the image topic's namespace."
    )
    marker_size: float | None = setting(
        "number", None, "The side of the black square, in metres; needed for poses from images.", "(0, 100]"
    )
    mount: Numbers = setting(
        "numbers", (), "The sensor's pose on the robot, as x, y, z, qx, qy, qz, qw; replaces TF.",
        "[-1000, 1000]",
    )  # fmt: skip

    @property
    def has_tf_frame(self) -> bool:
        """Whether `forward.tf_frame` says that the poses of the detections are in TF."""
        return isinstance(self.forward, PoseForwardConfig) and bool(self.forward.tf_frame)

    def check(self) -> None:
        super().check()
        key = self.key
        if self.mount and (len(self.mount) != 7 or abs(math.hypot(*self.mount[3:]) - 1) > 0.01):
            raise InputError(
                f"{key}.mount needs seven numbers: x, y and z, then a unit quaternion's x, y, z, w"
            )
        if bool(self.fields.range) != bool(self.fields.bearing):
            raise InputError(f"{key}.fields needs both range and bearing, or neither")
        if self.child_frame and (self.dictionary or self.has_tf_frame or self.fields != DetectionFields()):
            raise InputError(
                f"{key}.child_frame gives the id and the pose; remove fields, dictionary and forward.tf_frame"
            )
        if self.child_frame and self.uses_score:
            raise InputError(f"{key}: a transform has no score; remove its limits and model")
        if self.frame_topic and self.frame_period:
            raise InputError(f"{key} has both frame_topic and frame_period; keep frame_topic")
        if self.dictionary and (self.frame_topic or self.frame_period):
            raise InputError(f"{key}: each image is a frame; remove frame_topic and frame_period")
        if not self.dictionary and (self.marker_size or self.camera_info_topic):
            raise InputError(f"{key}: marker_size and camera_info_topic are for images; add `dictionary`")
        if self.dictionary and self.uses_score:
            raise InputError(f"{key}: markers found in images have no score; remove its limits and model")


@dataclass(frozen=True, kw_only=True)
class PoseForwardConfig(ForwardConfig):
    id: str | None = setting(
        "name", None, "The marker whose estimated pose is published. Without it, the detector's messages are "
        "republished without rejected detections.", live=True,
    )  # fmt: skip
    tf_frame: str | None = setting(
        "text", None, "The marker's TF frame, if the messages contain no pose.", live=True
    )


@dataclass(frozen=True, kw_only=True)
class GatedDetectorConfig(DetectorConfig, RatedConfig):
    """A detector whose believed detections can be forwarded."""

    forward: PoseForwardConfig | None = group(PoseForwardConfig, "Publishes the accepted detections.")

    def check(self) -> None:
        super().check()
        if (
            self.forward
            and self.forward.id is None
            and (self.forward.tf_frame or self.dictionary or self.child_frame)
        ):
            raise InputError(f"{self.key}.forward.id is missing: name the marker whose poses go out")
        if self.forward and self.dictionary and not self.marker_size:
            raise InputError(f"{self.key}.forward needs poses; add marker_size")
