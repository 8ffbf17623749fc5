"""Converts the arguments of `Tracker.observe`, so that an error names the argument that caused it."""

from array import array
from collections.abc import Callable
from typing import Any, TypeVar

from bayes_belief.errors import InvalidMessageError
from bayes_belief.geometry.poses import Pose, to_pose

T = TypeVar("T")
U = TypeVar("U")


def convert_argument(name: str, convert: Callable[[T], U], value: T) -> U:
    """Return `convert(value)`, or raise an InvalidMessageError that names the argument `name`."""
    try:
        return convert(value)
    except (TypeError, InvalidMessageError) as error:
        raise InvalidMessageError(f"{name}={value!r:.60} is invalid: {error}") from error


def to_flat_list(values: Any) -> list[Any]:
    """Return a sequence as a list. It may have the shape (N, 1), in which OpenCV returns ids."""
    if isinstance(values, (str, int, float)):
        raise TypeError(f"it must be a list, such as [{values!r}]")
    items: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    if not (items and isinstance(items[0], (list, tuple))):
        return items
    if any(len(row) != 1 for row in items):
        raise TypeError("it must be a flat list, or have the shape (N, 1)")
    return [row[0] for row in items]


def to_float_list(values: Any) -> list[float]:
    return array("d", to_flat_list(values)).tolist()


def to_pose_list(values: Any) -> list[Pose]:
    return list(map(to_pose, values))
