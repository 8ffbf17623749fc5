"""How ids become hypothesis names, and how names become topics."""

import math
import numbers
import re

from bayes_belief.errors import InputError, InvalidMessageError

MAX_NAME_LENGTH = 128
NODE_NAME = "bayes_belief"
_TOPIC = re.compile(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def normalize_id(value: object) -> str:
    r"""Return an id as printable text: 12.0 is "12", True is "true", and the byte 1 is `\x01`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        name = str(value)
    elif isinstance(value, numbers.Integral):
        name = str(int(value))
    elif isinstance(value, numbers.Real) and math.isfinite(value):
        name = str(int(float(value))) if float(value).is_integer() else repr(float(value))
    else:
        raise InvalidMessageError(f"an id must be text or a finite number, not {value!r:.40}")
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidMessageError(f"an id must have 1 to {MAX_NAME_LENGTH} characters, not {len(name)}")
    return name if name.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def topic_token(name: str) -> str:
    """Return `name` in the characters that a topic may hold.

    ASCII punctuation becomes `_`. Any other character becomes `u` and its hexadecimal code point, so that
    names in other scripts stay distinct.
    """
    escaped = "".join(character if character.isascii() else f"u{ord(character):04x}" for character in name)
    return re.sub(r"\W", "_", escaped)


def resolve_topic(topic: str, namespace: str = "/", node: str = NODE_NAME) -> str:
    """Return a topic's full name, as a ROS node of that name and namespace would."""
    if not _TOPIC.fullmatch(topic):
        raise InputError(f"'{topic:.80}' is no valid topic name; use letters, digits, _ and /")
    if topic.startswith("/"):
        return topic
    relative = node + topic[1:] if topic.startswith("~") else topic
    return "/" + "/".join(filter(None, [namespace.strip("/"), relative]))
