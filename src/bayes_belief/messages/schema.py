"""The fields of a message type, from a bag or from an installed package."""

from functools import cache
from typing import NamedTuple

SEQUENCE = -1

#: The struct code of each fixed-size type. The other built-in types are "string" and "wstring".
PRIMITIVES = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}


class Field(NamedTuple):
    """One field. `byte`, `char` and `octet` are given as "uint8"."""

    name: str
    type: str  # a built-in type, or "pkg/msg/Name"
    length: int | None = None  # None for a single value, SEQUENCE, or the size of a fixed array


class MessageSchema(NamedTuple):
    """A message type and every type nested in it, with fields in wire order.

    A ROS 1 header keeps its `seq`, and a ROS 1 time is a builtin_interfaces/msg/Time.
    """

    name: str  # "pkg/msg/Name"
    types: dict[str, list[Field]]
    encoding: str = "cdr"  # or "ros1"


def flatten_numeric_fields(schema: MessageSchema) -> MessageSchema:
    """Return a schema of the same bytes in which a field such as a Pose is one fixed array of numbers."""

    @cache
    def flatten_type(name: str) -> list[Field]:
        return [flatten_field(field) for field in schema.types[name]]

    def flatten_field(field: Field) -> Field:
        if field.type not in schema.types:
            return field
        members = flatten_type(field.type)
        is_fixed = all(member.length != SEQUENCE for member in (field, *members))
        if not is_fixed or len({member.type for member in members}) != 1 or members[0].type not in PRIMITIVES:
            return field
        count = sum(1 if member.length is None else member.length for member in members)
        return Field(field.name, members[0].type, count * (1 if field.length is None else field.length))

    return schema._replace(types={name: flatten_type(name) for name in schema.types})
