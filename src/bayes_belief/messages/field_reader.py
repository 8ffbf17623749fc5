"""Reads selected fields directly from a serialized message, live or from a bag.

Deserializing a whole message builds an object for every corner of every tag, and costs more than the rest
of the pipeline. `compile_reader` generates a function for one schema and a few paths, which skips all other
fields. It still traverses the whole message, so bytes that do not match the schema are rejected. The
generated code contains only numbers and generated names, never text from a bag or a configuration.

In CDR a value is aligned to its size, counted from the end of the 4-byte header, and a string's length
includes a null terminator. ROS 1 has no header, no alignment and no terminator.
"""

import struct
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from types import CodeType
from typing import Any, NamedTuple

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.messages.paths import ALL_ITEMS, WHOLE_ARRAY, FieldPath, PathStep, resolve_path
from bayes_belief.messages.schema import PRIMITIVES, SEQUENCE, Field, MessageSchema

Reader = Callable[[bytes], tuple[Any, ...]]

MAX_ITEMS = 100_000  # in a list that is traversed item by item
MAX_NESTING = 16
MAX_FIELDS = 20_000
_MAX_PADDING = 3  # DDS pads a message to a multiple of four bytes


def compile_reader(schema: MessageSchema, paths: Sequence[FieldPath | None]) -> Reader:
    """Return a function from a message's bytes to one value per path. It raises InvalidMessageError.

    Each `[]` adds one level of list. A path that ends on a message of only numbers, such as a Time or a
    Pose, gives a tuple. One that ends on a list of uint8 gives a memoryview. A path that is None gives
    None.
    """
    if schema.encoding != "cdr":
        return _ReaderGenerator(schema, "<").build(paths, None)
    get_big_endian_reader = cache(lambda: _ReaderGenerator(schema, ">").build(paths, None))

    def read_other_encoding(data: bytes) -> tuple[Any, ...]:
        if data[:2] != b"\0\0":
            raise InvalidMessageError(f"the bytes are not a {schema.name} in plain CDR")
        return get_big_endian_reader()(data)

    return _ReaderGenerator(schema, "<").build(paths, read_other_encoding)


def make_reader(schema: MessageSchema, *paths: str) -> Reader:
    """Resolve `paths`, which are text, and call `compile_reader`."""
    return compile_reader(schema, [resolve_path(schema, path) for path in paths])


@lru_cache(maxsize=256)
def _compile_source(source: str) -> CodeType:
    """Compile the text of a reader once, however many topics have its message type."""
    return compile(source, "<reader>", "exec")


class _FieldRequest(NamedTuple):
    steps: tuple[PathStep, ...]  # the remaining steps of the path
    target: str  # the variable that receives the value


class _ReaderGenerator:
    """Generates the source code of a reader.

    In that code, `b` is the data and the next byte is at `p + offset`. The distance from the origin to `p`
    is a multiple of `alignment`. Consecutive fixed-size fields only increase `offset`, and are read with
    one `struct` call.
    """

    def __init__(self, schema: MessageSchema, byte_order: str) -> None:
        self.schema, self.byte_order, self.is_cdr = schema, byte_order, schema.encoding == "cdr"
        self.lines: list[str] = []
        self.namespace: dict[str, Any] = {"mismatch": self._make_mismatch_error, "error": struct.error}
        self.offset, self.alignment, self.indent, self.variable_count = 0, 8, 2, 0
        self.pending_reads: list[tuple[int, str, str]] = []  # offset, struct code, variable
        self.deferred: list[str] = []  # statements that depend on those variables

    def build(self, paths: Sequence[FieldPath | None], read_other_encoding: Reader | None) -> Reader:
        targets = [self._allocate_variable() if path else "None" for path in paths]
        requests = [
            _FieldRequest(path.steps, target) for path, target in zip(paths, targets, strict=True) if path
        ]
        self._visit_message(self.schema.name, requests, 0)
        self._commit_offset()
        self.namespace["read_other_encoding"] = read_other_encoding
        source = [
            "def read(b):",
            "    if b[:2] != b'\\0\\1': return read_other_encoding(b)" if read_other_encoding else "",
            f"    size = len(b); p = {4 if self.is_cdr else 0}",
            "    try:",
            *self.lines,
            "        pass",
            "    except (error, ValueError, IndexError) as cause: raise mismatch(cause) from None",
            f"    if not 0 <= size - p <= {_MAX_PADDING if self.is_cdr else 0}: raise mismatch(None)",
            f"    return ({''.join(target + ', ' for target in targets)})",
        ]
        exec(_compile_source("\n".join(source)), self.namespace)
        read: Reader = self.namespace["read"]
        return read

    def _make_mismatch_error(self, cause: Exception | None) -> InvalidMessageError:
        detail = f": {cause}" if type(cause) is ValueError else ""
        return InvalidMessageError(f"the bytes do not fit the layout of {self.schema.name}{detail}")

    def _visit_message(self, name: str, requests: list[_FieldRequest], depth: int) -> None:
        if depth > MAX_NESTING:
            raise InputError(f"{self.schema.name} nests deeper than {MAX_NESTING} levels")
        fields = self.schema.types[name]
        if not fields and self.is_cdr:
            self._visit_primitive("B")
        whole_requests = [request for request in requests if not request.steps]
        leaf_requests = (
            [_FieldRequest(steps, self._allocate_variable()) for steps in self._list_leaf_paths(name, depth)]
            if whole_requests
            else []
        )
        for field in fields:
            self._visit_field(
                field,
                [
                    request
                    for request in requests + leaf_requests
                    if request.steps and request.steps[0].name == field.name
                ],
                depth,
            )
        for request in whole_requests:
            self.deferred.append(
                f"{request.target} = ({''.join(leaf.target + ', ' for leaf in leaf_requests)})"
            )

    def _list_leaf_paths(self, name: str, depth: int) -> list[tuple[PathStep, ...]]:
        leaves: list[tuple[PathStep, ...]] = []
        for field in self.schema.types[name]:
            if field.length is not None or field.type.endswith("string") or depth > MAX_NESTING:
                raise InputError(f"a path ends on a {name}; name one of its fields")
            self._allocate_variable()
            child_paths = [()] if field.type in PRIMITIVES else self._list_leaf_paths(field.type, depth + 1)
            leaves += [(PathStep(field.name, None), *steps) for steps in child_paths]
        return leaves

    def _visit_field(self, field: Field, requests: list[_FieldRequest], depth: int) -> None:
        self._allocate_variable()  # counts towards MAX_FIELDS
        if field.length is None:
            self._visit_value(
                field.type, [_FieldRequest(request.steps[1:], request.target) for request in requests], depth
            )
        elif (
            not requests and field.length != SEQUENCE and (code := self._get_uniform_codes(field.type, depth))
        ):
            self._visit_primitive(code[0], len(code) * field.length)
        else:
            self._visit_list(field, requests, depth)

    def _visit_value(self, type: str, requests: list[_FieldRequest], depth: int) -> None:
        if type in PRIMITIVES:
            self._visit_primitive(PRIMITIVES[type], target=requests[0].target if requests else "")
            self.deferred += [f"{request.target} = {requests[0].target}" for request in requests[1:]]
        elif type == "string":
            size = self._visit_primitive("I", target=self._allocate_variable())
            self._flush_reads()
            start, end = f"p + {self.offset}", f"p + {self.offset - self.is_cdr} + {size}"
            for request in requests:
                self._emit_line(f"{request.target} = b[{start} : {end}].decode('utf-8', 'backslashreplace')")
            self._advance_position(size, 1)
        elif type in self.schema.types:
            self._visit_message(type, requests, depth + 1)
        else:
            raise InputError(f"{self.schema.name} holds a {type}, which cannot be read")

    def _visit_list(self, field: Field, requests: list[_FieldRequest], depth: int) -> None:
        count = (
            self._visit_primitive("I", target=self._allocate_variable())
            if field.length == SEQUENCE
            else str(field.length)
        )
        self._flush_reads()
        list_requests = [_FieldRequest(request.steps[1:], self._allocate_variable()) for request in requests]
        code = self._get_uniform_codes(field.type, depth)
        if code and (field.type in PRIMITIVES or not requests):
            self._visit_numeric_list(code, count, list_requests)
        else:
            self._visit_list_items(field.type, count, list_requests, depth)
        for request, items in zip(requests, list_requests, strict=True):
            index = request.steps[0].item
            is_one_item = index not in (ALL_ITEMS, WHOLE_ARRAY)
            if is_one_item:
                self._emit_line(f"if {count} <= {index}: raise ValueError('a list has no item {index}')")
            self._emit_line(f"{request.target} = {items.target}" + (f"[{index}]" if is_one_item else ""))

    def _visit_numeric_list(self, code: str, count: str, list_requests: list[_FieldRequest]) -> None:
        """Read or skip a list of numbers of one type. An empty list has no alignment padding."""
        width = struct.calcsize(self.byte_order + code[0])
        self._commit_offset()
        if self.is_cdr and width > self.alignment:
            self._emit_line(f"if {count}: p += (4 - p) & {width - 1}")
        for items in list_requests:
            view = f"memoryview(b)[p : p + {count}]"
            numbers = f"unpack('{self.byte_order}%d{code}' % {count}, b, p)"
            self._emit_line(f"{items.target} = {view if code == 'B' else numbers}")
        self.namespace["unpack"] = struct.unpack_from
        self._advance_position(f"{count} * {width * len(code)}", min(self.alignment, width))

    def _visit_list_items(
        self, type: str, count: str, list_requests: list[_FieldRequest], depth: int
    ) -> None:
        self._commit_offset()
        self._emit_line(f"if {count} > size: raise IndexError")
        self._emit_line(f"if {count} > {MAX_ITEMS}: raise ValueError('a list has over {MAX_ITEMS:,} items')")
        items = [_FieldRequest(request.steps, self._allocate_variable()) for request in list_requests]
        for request in list_requests:
            self._emit_line(f"{request.target} = []")
        self._emit_line(f"for _ in range({count}):")
        self.indent += 1
        self.alignment = 1
        self._visit_value(type, items, depth)
        self.deferred += [
            f"{request.target}.append({item.target})"
            for request, item in zip(list_requests, items, strict=True)
        ]
        self._commit_offset()
        self._emit_line("if p > size: raise IndexError")
        self.indent -= 1
        self.alignment = 1

    def _get_uniform_codes(self, type: str, depth: int) -> str:
        """Return the struct codes of `type` if all its fields are of one numeric type, else ""."""
        if type in PRIMITIVES:
            return PRIMITIVES[type]
        fields = self.schema.types.get(type, [])
        self._allocate_variable()
        if depth > MAX_NESTING or any(field.length is not None for field in fields):
            return ""
        codes = [self._get_uniform_codes(field.type, depth + 1) for field in fields]
        return "".join(codes) if all(codes) and len(set("".join(codes))) == 1 else ""

    def _visit_primitive(self, code: str, repeat: int = 1, *, target: str = "") -> str:
        """Skip a number, or read it into the variable `target`. Return `target`."""
        width = struct.calcsize(self.byte_order + code)
        if self.is_cdr and width > self.alignment:
            self._flush_reads()
            increment_prefix = "    " * self.indent + "p += "  # merge a preceding increment
            position = (
                "p + " + self.lines.pop()[len(increment_prefix) :]
                if self.lines and self.lines[-1].startswith(increment_prefix)
                else "p"
            )
            shift = 4 % width  # the origin is at the end of the header
            self._emit_line(
                f"p = (({position} + {self.offset + width - 1 - shift}) & -{width})" + " + 4" * bool(shift)
            )
            self.offset, self.alignment = 0, width
        elif self.is_cdr:
            self.offset += -self.offset % width
        if target:
            self.pending_reads.append((self.offset, code, target))
        self.offset += width * repeat
        return target

    def _advance_position(self, size: str, alignment: int) -> None:
        self._emit_line(f"p += {size}" + (f" + {self.offset}" if self.offset else ""))
        self.offset, self.alignment = 0, alignment

    def _commit_offset(self) -> None:
        """Add `offset` to `p`, so that `p` is the position of the next byte."""
        self._flush_reads()
        if self.offset:
            self._emit_line(f"p += {self.offset}")
            self.offset, self.alignment = 0, min(self.alignment, self.offset & -self.offset)

    def _flush_reads(self) -> None:
        if self.pending_reads:
            codes, end = self.byte_order, 0
            for offset, code, _ in self.pending_reads:
                codes += f"{offset - end}x{code}" if offset > end else code
                end = offset + struct.calcsize(self.byte_order + code)
            unpack = self._allocate_variable()
            self.namespace[unpack] = struct.Struct(codes).unpack_from
            self._emit_line(
                f"{''.join(variable + ', ' for _, _, variable in self.pending_reads)}= {unpack}(b, p)"
            )
        for statement in self.deferred:
            self._emit_line(statement)
        self.pending_reads, self.deferred = [], []

    def _emit_line(self, statement: str) -> None:
        self.lines.append("    " * self.indent + statement)

    def _allocate_variable(self) -> str:
        self.variable_count += 1
        if self.variable_count > MAX_FIELDS:
            raise InputError(f"{self.schema.name} has too many fields; the limit is about {MAX_FIELDS:,}")
        return f"v{self.variable_count}"
