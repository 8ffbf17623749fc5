"""Serializes whole messages from nested dicts, and deserializes them, for the node and for bags.

It needs only a `MessageSchema`, not rclpy or rosbags. field_reader.py describes the two encodings.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bayes_belief.errors import InputError, suggest
from bayes_belief.messages.schema import PRIMITIVES, SEQUENCE, Field, MessageSchema, flatten_numeric_fields

Message = dict[str, Any]
Write = Callable[[bytearray, Any], None]  # appends a value; None stands for the default
Read = Callable[[bytes, int], tuple[Any, int]]  # from a position, to a value and the next position

CDR_HEADER = b"\0\1\0\0"  # little-endian
_DEFAULTS = {("geometry_msgs/msg/Quaternion", "w"): 1.0}  # the one standard default that is not zero
_PADDING = [bytes(count) for count in range(8)]


def serializer(schema: MessageSchema) -> Callable[[Mapping[str, Any]], bytes]:
    """Return the function that serializes a dict. Missing fields take their defaults.

    An array of numbers may be a list, a numpy array, or bytes.
    """
    write = _compile_writer(schema, Field("", schema.name))
    header = CDR_HEADER if schema.encoding == "cdr" else b""

    def serialize(message: Mapping[str, Any]) -> bytes:
        write(data := bytearray(header), message)
        return bytes(data)

    return serialize


def deserializer(schema: MessageSchema) -> Callable[[bytes], Message]:
    """Return the inverse of `serializer`. The bytes must already have been validated against `schema`."""
    read_little_endian, read_big_endian = (
        _compile_reader(schema, Field("", schema.name), byte_order) for byte_order in "<>"
    )
    start = len(CDR_HEADER) if schema.encoding == "cdr" else 0
    return lambda data: dict(
        (read_big_endian if start and not data[1] else read_little_endian)(data, start)[0]
    )


def compile_item_filter(
    schema: MessageSchema, list_paths: Sequence[str]
) -> Callable[[bytes, Sequence[int]], bytes]:
    """Return a function that keeps only the items at given indices in each of `list_paths`.

    A path is text such as `detections` or `result.poses`. A list whose length differs from that of the
    first is not parallel to it, and is left unchanged.
    """
    schema = flatten_numeric_fields(schema)  # fewer fields to visit
    serialize, deserialize = serializer(schema), deserializer(schema)
    paths = [path.split(".") for path in dict.fromkeys(list_paths)]

    def filter_items(data: bytes, indices: Sequence[int]) -> bytes:
        message = deserialize(data)
        length = None
        for *parent_names, name in paths:
            parent = message
            for step in parent_names:
                parent = parent[step]
            length = len(parent[name]) if length is None else length
            if len(parent[name]) == length:
                parent[name] = [parent[name][index] for index in indices]
        return serialize(message)

    return filter_items


def _compile_writer(schema: MessageSchema, field: Field) -> Write:
    is_cdr, code = schema.encoding == "cdr", PRIMITIVES.get(field.type, "")
    alignment_mask = struct.calcsize(f"<{code}") - 1 if is_cdr and code else 0  # aligns a number
    count_mask, terminator = (3, b"\0") if is_cdr else (0, b"")  # aligns a length; ends a string
    pack, pack_count = struct.Struct(f"<{code}").pack, struct.Struct("<I").pack

    def write_number(data: bytearray, value: Any) -> None:
        data += _PADDING[(4 - len(data)) & alignment_mask] + pack(value or 0)

    def write_string(data: bytearray, value: str | None) -> None:
        text = value.encode() + terminator if value else terminator
        data += _PADDING[-len(data) & count_mask] + pack_count(len(text)) + text

    def write_array(data: bytearray, items: Any) -> None:
        items = items.ravel() if hasattr(items, "ravel") else items
        if field.length == SEQUENCE:
            items = () if items is None else items
            data += _PADDING[-len(data) & count_mask] + pack_count(len(items))
        elif items is None:
            items = [0 if code else None] * (field.length or 0)
        elif len(items) != field.length:
            raise InputError(f"{field.name} of {schema.name} needs {field.length} items, not {len(items)}")
        if not code:
            for item in items:
                write_item(data, item)
        elif len(items):
            data += _PADDING[(4 - len(data)) & alignment_mask]
            is_byte_buffer = (
                code in "bB" and not isinstance(items, (list, tuple)) and memoryview(items).itemsize == 1
            )
            data += bytes(items) if is_byte_buffer else struct.pack(f"<{len(items)}{code}", *items)

    def write_message(data: bytearray, values: Mapping[str, Any] | None) -> None:
        values = values or {}
        if not names.issuperset(values):
            name = min(values.keys() - names)
            raise InputError(f"{field.type} has no field '{name}'; {suggest(name, sorted(names))}")
        for name, write, default in members:
            if name in values:
                write(data, values[name])
            else:
                data += default[len(data) & 7]

    if field.length is not None:
        write_item = _compile_writer(schema, field._replace(length=None))
        return write_array
    if code or field.type == "string":
        return write_number if code else write_string
    fields = _get_fields(schema, field.type)
    names = {member.name for member in fields}
    writers = {member.name: _compile_writer(schema, member) for member in fields}
    members = [
        (name, write_member, _serialize_at_all_alignments(write_member, _DEFAULTS.get((field.type, name))))
        for name, write_member in writers.items()
    ]
    return write_message


def _serialize_at_all_alignments(write: Write, value: Any) -> list[bytearray]:
    """Return the bytes that `write` appends for `value`, for each buffer length modulo 8."""
    buffers = [bytearray(length) for length in range(8)]
    for buffer in buffers:
        write(buffer, value)
    return [buffer[length:] for length, buffer in enumerate(buffers)]


def _compile_reader(schema: MessageSchema, field: Field, byte_order: str) -> Read:
    is_cdr, code = schema.encoding == "cdr", PRIMITIVES.get(field.type, "")
    size = struct.calcsize(byte_order + code)
    alignment_mask = size - 1 if is_cdr else 0
    unpack, unpack_count = (
        struct.Struct(byte_order + code).unpack_from,
        struct.Struct(f"{byte_order}I").unpack_from,
    )

    def read_number(data: bytes, offset: int) -> tuple[Any, int]:
        offset += (4 - offset) & alignment_mask
        return unpack(data, offset)[0], offset + size

    def read_string(data: bytes, offset: int) -> tuple[str, int]:
        offset += (-offset & 3 * is_cdr) + 4
        end = offset + unpack_count(data, offset - 4)[0]
        return data[offset : end - is_cdr].decode(errors="replace"), end

    def read_array(data: bytes, offset: int) -> tuple[Any, int]:
        if (count := field.length or 0) == SEQUENCE:
            offset += (-offset & 3 * is_cdr) + 4
            (count,) = unpack_count(data, offset - 4)
        if code and count:
            end = (offset := offset + ((4 - offset) & alignment_mask)) + count * size
            return data[offset:end] if code == "B" else struct.unpack_from(
                f"{byte_order}{count}{code}", data, offset
            ), end
        items = [None] * count
        for index in range(count):
            items[index], offset = read_item(data, offset)
        return items, offset

    def read_message(data: bytes, offset: int) -> tuple[Message, int]:
        values: Message = {}
        for name, read in members:
            values[name], offset = read(data, offset)
        return values, offset

    if field.length is not None:
        read_item = _compile_reader(schema, field._replace(length=None), byte_order)
        return read_array
    if code or field.type == "string":
        return read_number if code else read_string
    members = [
        (member.name, _compile_reader(schema, member, byte_order))
        for member in _get_fields(schema, field.type)
    ]
    return read_message


def _get_fields(schema: MessageSchema, type_name: str) -> list[Field]:
    """Return a type's fields. In CDR, a type with none still takes one byte."""
    if type_name not in schema.types:
        raise InputError(f"{schema.name} holds a {type_name}, which cannot be written")
    return schema.types[type_name] or [Field("", "uint8")] * (schema.encoding == "cdr")
