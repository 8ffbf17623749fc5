"""rclpy's message classes: finding them, and describing their fields."""

import re
from functools import cache
from importlib import import_module
from typing import Any

from rosidl_parser import definition as idl

from bayes_belief.errors import InputError
from bayes_belief.messages.schema import SEQUENCE, Field, MessageSchema

_IDL_NAMES = {"boolean": "bool", "octet": "uint8", "char": "uint8", "float": "float32", "double": "float64"}


class MissingPackage(InputError):
    """A message type is not installed."""


@cache
def message_class(type: str) -> Any:
    """Return the class of "pkg/msg/Name"."""
    if not re.fullmatch(r"\w+/(msg|action)/[A-Z]\w*", type, re.ASCII):
        raise InputError(f"'{type:.80}' is no message type; write it as pkg/msg/Name")
    package, folder, name = type.split("/")
    try:
        return getattr(import_module(f"{package}.{folder}"), name)
    except (ImportError, AttributeError) as error:
        raise MissingPackage(
            f"missing message package: {type} is not installed; install or source {package}"
        ) from error


@cache
def get_schema(type: str) -> MessageSchema:
    """Describe an installed type as a bag's definition would."""
    types, waiting = {}, [type]
    while waiting:
        name = waiting.pop()
        types[name] = _fields(name)
        waiting += [field.type for field in types[name] if "/" in field.type and field.type not in types]
    return MessageSchema(type, types)


def _fields(type: str) -> list[Field]:
    described = message_class(type)
    fields = []
    for name, slot in zip(described.get_fields_and_field_types(), described.SLOT_TYPES, strict=True):
        length = None
        if isinstance(slot, idl.AbstractNestedType):
            length, slot = slot.size if isinstance(slot, idl.Array) else SEQUENCE, slot.value_type
        if isinstance(slot, idl.NamespacedType):
            element = "/".join(slot.namespaced_name())
        elif isinstance(slot, idl.BasicType):
            element = _IDL_NAMES.get(slot.typename, slot.typename)
        else:
            element = "wstring" if isinstance(slot, idl.AbstractWString) else "string"
        fields.append(Field(name, element, length))
    return fields
