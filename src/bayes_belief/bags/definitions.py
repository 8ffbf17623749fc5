"""Where a message type's definition comes from: the bag, `--msg-path`, or what is shipped."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import FieldDesc, Typesdict
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore

from bayes_belief.bags.storage import Topic
from bayes_belief.errors import InputError
from bayes_belief.files import read_text
from bayes_belief.messages.schema import PRIMITIVES, SEQUENCE, Field, MessageSchema

#: PKG.msg holds a package's types; PKG-VERSION.msg those that differed in an older version.
SHIPPED = Path(__file__).parent / "msgs"
#: Packages whose types are shipped under the name that they have now.
RENAMED = {"rtabmap_ros": "rtabmap_msgs"}

MAX_DEFINITION = 1 << 20
MAX_TYPES = 1000
MAX_DEPTH = 32
TYPE_NAME = re.compile(r"\w+/\w+/\w+", re.ASCII)
#: Comments, and the constants that rosbags refuses: ROS 1 allows small letters in their names.
UNNEEDED = re.compile(r"#|\w+\s+(?=\w*[a-z])\w+\s*=")
SECTION = re.compile(r"^={3,}[ \t]*\n(?:MSG|IDL): *(\S+)[ \t]*$", re.MULTILINE)

#: rosbags does not parse `wstring` in a .msg file, so it is given this type's name in its place.
WSTRING = "builtin/msg/Wstring"
ALIASES = {"byte": "uint8", "char": "uint8", "octet": "uint8", WSTRING: "wstring"}
#: ROS 2 gives a type with no fields this one byte on the wire.
PLACEHOLDER = "structure_needs_at_least_one_member"


def get_schemas(topic: Topic, msg_paths: Sequence[Path] = ()) -> list[MessageSchema]:
    """The layouts that a topic's messages may have, newest first.

    There is one, unless the definition is a shipped one whose type has changed over the years.
    """
    return [make_schema(topic.type, types, topic.encoding) for types in types_of(topic, msg_paths)]


def make_schema(type: str, types: Typesdict, encoding: str) -> MessageSchema:
    """The layout of one of the results of `types_of`."""
    return MessageSchema(type, {name: _fields(types, name, encoding) for name in types}, encoding)


def types_of(topic: Topic, msg_paths: Sequence[Path] = ()) -> list[Typesdict]:
    """As `get_schemas`, but in rosbags' terms, which keep constants and bounds."""
    for folder in msg_paths:
        if not Path(folder).is_dir():
            raise InputError(f"--msg-path {folder} is not a folder; name one that holds PKG/msg/*.msg")
    if len(topic.definition) > MAX_DEFINITION:
        raise InputError(f"the definition of {topic.type} is past the limit of {MAX_DEFINITION:,} characters")
    own = sections(topic.definition, topic.type) if topic.definition.strip() else {}
    package = topic.type.partition("/")[0]
    newest = _resolve(topic, own, msg_paths, {})
    if own or _user_file(topic.type, msg_paths):
        return [newest]
    candidates = [newest]
    for file in sorted(SHIPPED.glob("*-*.msg"), reverse=True):
        owner, _, version = file.stem.partition("-")
        if owner == RENAMED.get(package, package):
            older = _resolve(topic, own, msg_paths, shipped(f"{package}-{version}"))
            if older not in candidates:
                candidates.append(older)
    return candidates


def sections(text: str, first: str) -> dict[str, str]:
    """Split a definition and those appended to it, as bags store them, by type name."""
    head, *rest = SECTION.split(text.replace("\r\n", "\n"))
    parts = {first: head} if head.strip() or not rest else {}
    for name, part in zip(rest[::2], rest[1::2], strict=True):
        parts.setdefault(Topic.stored("", name, "").type, part)
    return parts


@cache
def shipped(package: str) -> dict[str, str]:
    """The text of each shipped type of a package, or of a PKG-VERSION."""
    name, dash, version = package.partition("-")
    file = SHIPPED / f"{RENAMED.get(name, name)}{dash}{version}.msg"
    parts = sections(file.read_text("utf-8"), "") if file.is_file() else {}
    return {f"{name}/{type.partition('/')[2]}": text for type, text in parts.items() if type}


def _resolve(
    topic: Topic, own: dict[str, str], msg_paths: Sequence[Path], older: dict[str, str]
) -> Typesdict:
    """The topic's type and all that it nests, each from the first place that has it."""

    def find(name: str) -> Typesdict:
        if name in own:
            return _parse(own[name], name, f"in the bag, for {topic.name},")
        if file := _user_file(name, msg_paths):
            return _parse(read_text(file, MAX_DEFINITION), name, f"in {file}")
        if TYPE_NAME.fullmatch(name):
            text = older.get(name) or shipped(name.partition("/")[0]).get(name)
            types = _parse(text, name, "as shipped") if text else _standard_types()
            if name in types:
                return types
        raise InputError(
            f"no definition of {name or 'the type'}{f' for {topic.name}' if topic.name else ''}; "
            f"give --msg-path a folder that holds {name or 'PKG/msg/NAME'}.msg"
        )

    return _closure(topic.type, find)


def _closure(root: str, find: Callable[[str], Typesdict]) -> Typesdict:
    types: Typesdict = {}
    depths = {WSTRING: 0}

    def visit(name: str, outer: tuple[str, ...]) -> int:
        """Add a type and what it nests, and return how deep that goes."""
        if name in outer:
            raise InputError(f"{name} nests itself, which no message can")
        if name not in depths and len(outer) < MAX_DEPTH and len(types) < MAX_TYPES:
            types[name] = find(name)[name]
            elements = (_element(description) for _, description in types[name][1])
            inner = [visit(element, (*outer, name)) for element in elements if "/" in element]
            depths[name] = 1 + max(inner, default=0)
        if name not in depths or depths[name] > MAX_DEPTH:
            raise InputError(f"{root} is past the limit of {MAX_TYPES:,} types, nested {MAX_DEPTH} deep")
        return depths[name]

    visit(root, ())
    return types


def _user_file(name: str, msg_paths: Sequence[Path]) -> Path | None:
    """A folder may hold packages, be one or its msg folder, or be a workspace or an install prefix."""
    if not TYPE_NAME.fullmatch(name):
        return None
    for folder in (Path(path).resolve() for path in msg_paths):
        above = [base for base in folder.parents[:2] if (base / name).is_relative_to(folder)]
        for base in (folder, folder / "share", folder / "src", *above):
            if (file := base / f"{name}.msg").is_file():
                return file
    return None


@cache
def _standard_types() -> Typesdict:
    """Every standard type. This is slow to load, so the common ones are shipped as well."""
    return get_typestore(Stores.ROS2_JAZZY).fielddefs


def _parse(text: str, name: str, where: str) -> Typesdict:
    problem = f"the definition of {name} {where}"
    try:
        if re.search(r"^[ \t]*module[ \t]+\w+\s*\{", text, re.MULTILINE):
            types = get_types_from_idl(re.sub(r"(?m)^[ \t]*#include.*", "", text))
        else:
            lines = (line.strip() for line in re.split("[\r\n]", text.removeprefix("\ufeff")))
            text = "\n".join(line for line in lines if line and not UNNEEDED.match(line))
            types = get_types_from_msg(re.sub(r"(?m)^wstring\b(<=\d+)?", WSTRING, text), name)
    except (TypesysError, RecursionError, ValueError) as error:
        raise InputError(f"{problem} is not a valid message definition") from error
    if name not in types:
        raise InputError(f"{problem} defines another type")
    if len(dict(types[name][1])) < len(types[name][1]):
        raise InputError(f"{problem} has two fields of one name")
    return types


def _element(description: FieldDesc) -> str:
    """The name of a field's type, or of its elements' type."""
    kind, detail = description
    if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        return _element(detail[0])  # type: ignore[arg-type]
    return str(detail if kind == Nodetype.NAME else detail[0])


def _fields(types: Typesdict, name: str, encoding: str) -> list[Field]:
    fields = []
    for field, description in types[name][1]:
        element = _element(description)
        element = ALIASES.get(element, element)
        if element not in types and element not in PRIMITIVES and element not in ("string", "wstring"):
            raise InputError(f"{name} has a field, {field}, of the unsupported type {element}")
        length = SEQUENCE if description[0] == Nodetype.SEQUENCE else None
        if description[0] == Nodetype.ARRAY:
            length = description[1][1]
        if field != PLACEHOLDER:
            fields.append(Field(field, element, length))
    return fields or ([Field(PLACEHOLDER, "uint8")] if encoding == "cdr" else [])
