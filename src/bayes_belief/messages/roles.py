"""Maps the roles of a source, such as `id` and `pose`, to field paths, from `fields` or from a preset."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from bayes_belief.errors import InputError, InvalidMessageError, listing
from bayes_belief.messages.paths import ALL_ITEMS, WHOLE_ARRAY, FieldPath, find_first_path, resolve_path
from bayes_belief.messages.presets import DETECTOR_PRESETS, NO_PRESET, MessagePreset
from bayes_belief.messages.schema import PRIMITIVES, Field, MessageSchema
from bayes_belief.settings.sources import ScoredConfig, SourceConfig
from bayes_belief.types import Stamp

TIME = "builtin_interfaces/msg/Time"
POSE_TYPES = ("geometry_msgs/msg/Pose", "geometry_msgs/msg/Transform")
_POINT_TYPES = ("geometry_msgs/msg/Point", "geometry_msgs/msg/Point32", "geometry_msgs/msg/Vector3")


def to_seconds(stamp: Stamp) -> float:
    """Return `stamp` in seconds, or 0 if there is none."""
    return stamp[0] + stamp[1] / 1e9 if isinstance(stamp, tuple) else stamp or 0.0


def find_stamp_path(schema: MessageSchema) -> FieldPath | None:
    """Return the path of the message's stamp, or None if it has none."""
    path = find_first_path(schema, "header.stamp", "stamp")
    return path if path and path.type == TIME and not path.depth else None


def find_pose_path(schema: MessageSchema, path: FieldPath) -> FieldPath:
    """Extend `path` from a wrapper, such as PoseStamped, to the pose in it, or raise InputError."""
    while path.type not in POSE_TYPES:
        inner_path = find_first_path(schema, f"{path.text}.pose", f"{path.text}.transform")
        if inner_path is None:
            raise InputError(f"'{path.text}' is a {path.type}, which holds no geometry_msgs/Pose")
        path = inner_path
    return path


def find_position_path(schema: MessageSchema, path: FieldPath) -> FieldPath | None:
    """Return the path of the x, y and z at `path`, if that is a point or an array of three floats."""
    point = find_first_path(schema, f"{path.text}.point") or path
    if point.type in _POINT_TYPES:
        return point
    last_step = path.steps[-1]
    if path.type in ("float32", "float64") and last_step.item == ALL_ITEMS:
        parent_text = path.text.rpartition(".")[0]
        parent_type = resolve_path(schema, parent_text).type if parent_text else schema.name
        if Field(last_step.name, path.type, 3) in schema.types[parent_type]:
            return path._replace(steps=(*path.steps[:-1], last_step._replace(item=WHOLE_ARRAY)))
    return None


def unwrap_value_path(schema: MessageSchema, path: FieldPath) -> FieldPath:
    """Extend `path` from a wrapper of one value, such as std_msgs/Int32, to its `data`."""
    if [(field.name, field.length) for field in schema.types.get(path.type, ())] == [("data", None)]:
        return resolve_path(schema, f"{path.text}.data")
    return path


def find_item_header_roles(schema: MessageSchema, path: FieldPath) -> dict[str, FieldPath]:
    """Return the stamp and frame id of the list item that `path` is in, if that item has a header."""
    parts = path.text.split(".")
    for length in range(1, len(parts)):
        header = ".".join([*parts[:length], "header"])
        stamp, frame_id = (find_first_path(schema, f"{header}.{name}") for name in ("stamp", "frame_id"))
        if stamp and frame_id and stamp.type == TIME and stamp.depth == 1:
            return {"item_stamp": stamp, "item_frame": frame_id}
    return {}


def find_roles(
    source: SourceConfig,
    schema: MessageSchema,
    presets: Mapping[str, MessagePreset] = DETECTOR_PRESETS,
    lead_role: str = "id",
) -> tuple[dict[str, FieldPath], MessagePreset]:
    """Return the path of each role, and the preset for `schema`.

    If `source.fields` overrides `lead_role`, the preset's paths in other lists are dropped.
    """
    configured_paths = {}
    for role, text in asdict(source.fields).items():
        try:
            if text is not None:
                configured_paths[role] = _validate_role_path(role, schema, resolve_path(schema, text))
        except InputError as error:
            raise InputError(f"sources.{source.name}.fields.{role}: {error}") from error
    preset = presets.get(schema.name, NO_PRESET)
    preset_paths = {
        role: find_pose_path(schema, path) if role == "pose" else path
        for role, alternatives in preset.paths.items()
        if (path := find_first_path(schema, *alternatives.split("|")))
    }
    lead, rank = configured_paths.get(lead_role), preset_paths.get("rank")
    is_moved = lead and lead.steps != getattr(preset_paths.get(lead_role), "steps", None)
    # A field of a detection that has ranked results, such as its track id, goes with its best result.
    if lead and is_moved and not (rank and lead.steps[0] == rank.steps[0] and lead.depth == 1):
        preset = preset._replace(style="")
        preset_paths = {
            role: path
            for role, path in preset_paths.items()
            if path.steps[0] == lead.steps[0] and path.depth <= lead.depth
        }
    if "pose" in configured_paths:
        preset_paths.pop("box_pose", None)
    stamp = find_stamp_path(schema)
    roles = ({"stamp": stamp} if stamp else {}) | preset_paths | configured_paths
    if (
        isinstance(source, ScoredConfig)
        and source.uses_score
        and "score" not in roles
        and preset.style != "rtabmap"
    ):
        raise make_missing_role_error(source, schema, "score")
    return roles, preset


def make_missing_role_error(
    source: SourceConfig, schema: MessageSchema, role: str, alternative: str = ""
) -> InputError:
    fields = listing(field.name for field in schema.types[schema.name])
    return InputError(
        f"{source.key} needs `fields.{role}`{alternative} for {schema.name}, whose fields are: {fields}"
    )


def zip_nested(lead: Any, depth: int, columns: Iterable[tuple[Any, int]]) -> list[tuple[Any, ...]]:
    """Return a row for each value of `lead`, which is nested `depth` lists deep.

    Each of `columns` is a nested list with its own depth. A shallower column's values are repeated.
    """
    columns = list(columns)
    if not depth:
        return [(lead, *(value for value, _ in columns))]
    if any(value_depth and len(value) != len(lead) for value, value_depth in columns):
        raise InvalidMessageError("parallel lists differ in length")
    if depth == 1:
        flat_columns = (value if value_depth else [value] * len(lead) for value, value_depth in columns)
        return list(zip(lead, *flat_columns, strict=True))
    return [
        row
        for index, item in enumerate(lead)
        for row in zip_nested(
            item,
            depth - 1,
            [
                (value[index], value_depth - 1) if value_depth else (value, 0)
                for value, value_depth in columns
            ],
        )
    ]


def _validate_role_path(role: str, schema: MessageSchema, path: FieldPath) -> FieldPath:
    if role == "pose":
        return find_position_path(schema, path) or find_pose_path(schema, path)
    if role != "cell":
        path = unwrap_value_path(schema, path)
    if role in ("stamp", "found", "reading") and path.depth:
        raise InputError(f"'{path.text}' is a list; name one item, such as [0]")
    if role == "cell" and path.depth and (path.depth > 1 or path.type not in PRIMITIVES):
        raise InputError(f"'{path.text}' is a list of several cells; name one item, such as [0]")
    if path.type in schema.types and role != "cell" and (role, path.type) != ("stamp", TIME):
        fields = listing(field.name for field in schema.types[path.type])
        raise InputError(f"'{path.text}' is a whole {path.type}; add one of its fields: {fields}")
    if path.type == "string" and role in ("score", "stamp", "passed", "found", "range", "bearing"):
        raise InputError(f"'{path.text}' is text, but a {role} must be a number")
    if (role, path.type) == ("stamp", "bool"):
        raise InputError(f"'{path.text}' is true or false, but a stamp must be a Time, or seconds")
    return path
