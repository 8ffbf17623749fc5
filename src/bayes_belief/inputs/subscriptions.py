"""The topics that a configuration subscribes to, and the handlers of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from bayes_belief.errors import InputError
from bayes_belief.inputs.statistics import TopicStatistics
from bayes_belief.messages.presets import normalize_type_name
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.types import SourceMessage

TF_MESSAGE = "tf2_msgs/msg/TFMessage"

Role = Literal["source", "frames", "trigger", "camera_info", "prior", "pose", "tf", "tf_static"]
#: Reads a message of a supporting topic. It returns an announced frame or a prior, or stores the message.
ReadFunction = Callable[[bytes], SourceMessage | float | None]


@dataclass(slots=True)
class MessageHandler:
    """One use of a topic."""

    role: Role
    owner: str  # the name of the source or the belief that it serves, if any
    statistics: TopicStatistics
    compile_reader: Callable[[MessageSchema], ReadFunction] | None = None  # a source has its own decoder
    is_optional: bool = False  # it is no fault if the topic has no publisher
    read: ReadFunction | None = None


@dataclass
class Subscription:
    """One topic. Its messages can be read once `Tracker.bind` has been given its schema."""

    topic: str  # its fully qualified name
    configured_topic: str  # its name in the configuration
    type: str | None = None  # if the configuration gives one
    qos: str = "auto"
    has_images: bool = False  # so only the newest message is worth reading
    handlers: list[MessageHandler] = field(default_factory=list)
    schema: MessageSchema | None = None

    def add_handler(self, handler: MessageHandler, type: str | None = None, qos: str = "auto") -> None:
        type = normalize_type_name(type) if type else None
        if type and self.type not in (None, type):
            raise InputError(f"{self.topic} is given two types, {self.type} and {type}")
        if "auto" not in (qos, self.qos) and qos != self.qos:
            raise InputError(f"{self.topic} is given two values of qos, {self.qos} and {qos}")
        self.type, self.qos = type or self.type, self.qos if qos == "auto" else qos
        self.handlers.append(handler)

    @property
    def is_optional(self) -> bool:
        return all(handler.is_optional for handler in self.handlers)

    @property
    def source_names(self) -> list[str]:
        """The names of the sources whose own topic this is."""
        return [handler.owner for handler in self.handlers if handler.role == "source"]

    def has_role(self, role: Role) -> bool:
        return any(handler.role == role for handler in self.handlers)
