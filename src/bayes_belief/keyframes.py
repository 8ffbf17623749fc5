"""Parsing and formatting keyframe ids, for messages, truth files, settings and programs alike."""

import re

from bayes_belief.names import normalize_id
from bayes_belief.types import DEFAULT_ROBOT, KeyframeId, KeyframePair

_INTEGER = re.compile(r"([-+]?[0-9]{1,20})(?:\.0*)?")


def parse_keyframe(value: object, robot: str = DEFAULT_ROBOT) -> KeyframeId:
    """Return the keyframe that `value` names, or raise InvalidMessageError. A bare number is `robot`'s.

    >>> [str(parse_keyframe(value)) for value in ("000500", 500.0, "0/500", "02/057", "hall")]
    ['500', '500', '500', '2/57', 'hall']
    """
    if type(value) is int or (type(value) is float and value.is_integer()):
        return KeyframeId(robot, int(value))
    if isinstance(value, str) and isinstance(number := _normalize_part(value), int):  # the usual text
        return KeyframeId(robot, number)
    *prefix, name = (_normalize_part(part.strip()) for part in normalize_id(value).split("/"))
    named_robot = "/".join(map(str, prefix))
    if isinstance(name, int):
        return KeyframeId(named_robot or robot, name)
    if named_robot and name:
        return KeyframeId(named_robot, 0, name)
    return KeyframeId(DEFAULT_ROBOT, 0, normalize_id(value))


def parse_pair(hypothesis: str) -> KeyframePair | None:
    """Return the query and the match of the name "query:match", or None if it is not such a name.

    Ids that contain colons themselves, such as times of day, are split at the middle colon.
    """
    parts = hypothesis.split(":")
    query, match = ":".join(parts[: len(parts) // 2]), ":".join(parts[len(parts) // 2 :])
    return (parse_keyframe(query), parse_keyframe(match)) if query and match else None


def format_pair(query: KeyframeId, match: KeyframeId) -> str:
    """Return the hypothesis name of a pair: "500:20" within robot 0, and otherwise like "2/57:0/20"."""
    if query.label or match.label:
        return f"{query}:{match}"
    if query.robot == match.robot == DEFAULT_ROBOT:
        return f"{query.number}:{match.number}"
    return f"{query.robot}/{query.number}:{match.robot}/{match.number}"


def sort_pair(query: KeyframeId, match: KeyframeId) -> KeyframePair:
    """Return the key that a pair shares with its reverse. Of one robot's keyframes, the newer is first."""
    return (query, match) if query > match else (match, query)


def get_sort_key(keyframe: KeyframeId) -> tuple[int, str, int, str]:
    """Return the key that sorts keyframes by number, and then by robot. Labels sort after numbers."""
    return len(keyframe.label), keyframe.label, keyframe.number, keyframe.robot


def are_consecutive(first: KeyframeId, second: KeyframeId) -> bool:
    """Return whether two keyframes of one robot have numbers that differ by 1."""
    is_numbered = not (first.label or second.label)
    return is_numbered and first.robot == second.robot and abs(first.number - second.number) == 1


def _normalize_part(text: str) -> int | str:
    integer = _INTEGER.fullmatch(text)
    return int(integer[1]) if integer else text
