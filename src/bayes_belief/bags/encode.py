"""Serializers and stored definitions of message types, found by name."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces.typing import Typesdict
from rosbags.typesys.store import Typestore

from bayes_belief.bags.definitions import make_schema, types_of
from bayes_belief.bags.storage import Topic
from bayes_belief.messages.serialize import serializer


def serialize(type: str, message: Mapping[str, Any], msg_paths: Sequence[Path] = ()) -> bytes:
    """The CDR bytes of a message. Missing fields take their defaults."""
    return encoder_of(type, tuple(msg_paths)).serialize(message)


@cache
def encoder_of(type: str, msg_paths: tuple[Path, ...] = ()) -> "Encoder":
    """The encoder of a standard or shipped type, or of one under `msg_paths`."""
    topic = Topic("", Topic.stored("", type, "cdr").type)
    return Encoder(topic.type, types_of(topic, msg_paths)[0])


class Encoder:
    """One type's serializer and definition, given the definitions of all that it nests."""

    def __init__(self, type: str, types: Typesdict) -> None:
        self.type, self.serialize = type, serializer(make_schema(type, types, "cdr"))
        self.store = Typestore()
        self.store.register(types)

    def definition(self) -> str:
        """Return the definition as a ROS 2 bag stores it."""
        return self.store.generate_msgdef(self.type, ros_version=2)[0] or "# No fields.\n"
