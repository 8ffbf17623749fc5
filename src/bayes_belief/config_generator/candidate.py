"""A topic that `init` may turn into a source."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bayes_belief.bags.reader import Topic
from bayes_belief.config_generator.advisor import KindAdvisor
from bayes_belief.kinds.registry import get_kind
from bayes_belief.messages.presets import NO_PRESET, MessagePreset
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.types import DetectionFrame


@dataclass
class SourceCandidate:
    """A topic that could be a source, with statistics of its first messages."""

    topic: Topic
    kind: str
    advisor: KindAdvisor
    fields: dict[str, str] = field(default_factory=dict)  # guessed, for a type without a preset
    dictionary: str = ""
    child_frame: str = ""  # if the topic is TF
    frame_id: str = ""  # of the poses, if the messages do not give the right one
    marker_id: int | None = None  # if the messages hold no id
    ids: Counter[str] = field(default_factory=Counter)  # the number of frames that contain each id
    #: The stamp, the arrival time and the content of each message.
    frames: list[tuple[float, float, DetectionFrame]] = field(default_factory=list)

    @property
    def preset(self) -> MessagePreset:
        return self.advisor.types.get(self.topic.type, NO_PRESET)

    @property
    def sends_frames(self) -> bool:
        return is_detector_kind(self.kind)

    @property
    def has_class_labels(self) -> bool:
        return self.advisor.has_class_labels(self.topic.type, self.fields)

    @property
    def has_poses(self) -> bool:
        """Whether the messages themselves can give poses."""
        roles = {*self.preset.paths, *self.fields}
        return bool(self.dictionary or self.child_frame or roles & {"pose", "range"})

    @property
    def settings(self) -> dict[str, Any]:
        """The minimal settings with which a source can read the topic."""
        settings = {
            "topic": self.topic.name,
            "type": self.topic.type,
            "dictionary": self.dictionary,
            **{f"fields.{role}": path for role, path in self.fields.items()},
            "child_frame": self.child_frame,
            "frame_id": self.frame_id,
            "id": self.marker_id,
        }
        return {key: value for key, value in settings.items() if value not in ("", None)}


def is_detector_kind(kind: str) -> bool:
    return issubclass(get_kind(kind).sources[-1][0], DetectorConfig)
