"""Decodes a marker detector's message into `Detections`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, TypeVar

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.geometry.poses import IDENTITY, NO_POSE, Pose, is_valid_pose
from bayes_belief.messages.decoder import DecodeFunction, DecoderContext
from bayes_belief.messages.field_reader import compile_reader
from bayes_belief.messages.paths import ALL_ITEMS, FieldPath, find_first_path
from bayes_belief.messages.presets import MessagePreset
from bayes_belief.messages.roles import (
    POSE_TYPES,
    find_item_header_roles,
    make_missing_role_error,
    zip_nested,
)
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.types import Detections, Stamp

T = TypeVar("T")

#: The roles that have one value per detection, in the order in which `decode` unpacks them.
_COLUMNS = (
    "id", "family", "score", "pose", "box_pose", "pose_frame", "item_frame", "item_stamp", "range", "bearing",
    "rank",
)  # fmt: skip
#: The values of a detection that has an id of its own but no result.
_DEFAULTS = {"score": 1.0, "pose": NO_POSE}
_MIXED_FRAMES_WARNING = (
    "the detections of one message have different frame ids; if those name the markers, as in stag_ros, "
    "set frame_id to the camera's frame"
)
_ID, _RANK = _COLUMNS.index("id"), _COLUMNS.index("rank")


def compile_detection_reader(
    source: DetectorConfig, schema: MessageSchema, roles: dict[str, FieldPath], preset: MessagePreset,
    context: DecoderContext, *, with_scores: bool, with_poses: bool,
) -> DecodeFunction:  # fmt: skip
    """Return a function from bytes to the stamp and `Detections`, with scores and poses if requested."""
    if "id" not in roles and source.id is None:
        raise make_missing_role_error(source, schema, "id", ", or `id` if the message names none,")
    is_polar = with_poses and "range" in roles
    has_poses = with_poses and not is_polar and "pose" in roles
    is_position_only = has_poses and roles["pose"].type not in POSE_TYPES
    if not preset.paths and "id" in roles:
        roles = find_item_header_roles(schema, roles["id"]) | roles
    is_needed = {
        "score": with_scores,
        "pose": has_poses,
        "box_pose": has_poses,
        "pose_frame": has_poses and not source.frame_id,
        "item_frame": has_poses,
        "range": is_polar,
        "bearing": is_polar,
        "rank": preset.style == "best",
    }
    paths = [roles.get(role) if is_needed.get(role, True) else None for role in _COLUMNS]
    read_fields = compile_reader(
        schema, [roles.get("stamp"), find_first_path(schema, "header.frame_id"), *paths]
    )
    aligner = None if _are_in_one_list(paths) else _ColumnAligner(source, paths, preset.style)

    def decode(data: bytes) -> tuple[Stamp, Detections]:
        stamp, frame_id, *columns = read_fields(data)
        indices = aligner.align_columns(columns) if aligner else None
        ids, families, scores, poses, boxes, frame_ids, item_frames, item_stamps, ranges, bearings, _ = (
            columns
        )
        frame_id = source.frame_id or frame_id or ""
        if is_polar:
            poses = make_polar_poses(ranges, bearings)
        elif is_position_only and poses:
            poses = list(map(_to_pose, poses))
        elif boxes:
            poses = [
                pose if is_valid_pose(pose) else _to_pose(box) for pose, box in zip(poses, boxes, strict=True)
            ]
        if not poses:
            frame_ids = None
        elif frame_ids:
            frame_ids = [pose_frame or frame_id for pose_frame in frame_ids]
        elif item_frames and not frame_id:
            frame_ids = item_frames
            if len(set(frame_ids)) > 1:
                context.log.warn_once("frames", _MIXED_FRAMES_WARNING)
        else:
            frame_ids = [frame_id] * len(ids)
        if item_stamps and stamp in (None, (0, 0)):  # only the detections are stamped
            stamp = item_stamps[0]
        names = context.id_normalizer.normalize(ids, families)
        return stamp, Detections(
            names, scores, poses, frame_ids, frame_id, not is_polar, indices, None, preset.has_classes
        )

    return decode


def _to_pose(values: Sequence[float]) -> Pose:
    """Return a position, or a pose whose quaternion may be unset, as a pose. The default is no rotation."""
    x, y, z, *rotation = values
    qx, qy, qz, qw = rotation if any(rotation) else IDENTITY[3:]
    return x, y, z, qx, qy, qz, qw


def _are_in_one_list(paths: Sequence[FieldPath | None]) -> bool:
    """Return whether all `paths` are fields of the items of one list, so that they need no alignment."""
    list_steps = {path.steps[0] for path in paths if path}
    return (
        paths[_ID] is not None
        and all(path.depth == 1 for path in paths if path)
        and [step.item for step in list_steps] == [ALL_ITEMS]
    )


class _ColumnAligner:
    """Converts scalars, parallel arrays and nested lists to flat lists with one value per detection."""

    def __init__(self, source: DetectorConfig, paths: Sequence[FieldPath | None], style: str) -> None:
        id_path = paths[_ID]
        self._style, self._fixed_id = style, None if id_path else source.id
        self._id_depth = id_path.depth if id_path else 0
        self._depths: dict[int, int] = {}  # of the other columns, by index in _COLUMNS
        for index, path in enumerate(paths):
            if path and index != _ID:
                if path.depth > (2 if style == "best" else self._id_depth - (style == "bundle")):
                    key = f"{source.key}.fields.{_COLUMNS[index]}"
                    raise InputError(f"{key}: '{path.text}' has more lists than the id")
                self._depths[index] = path.depth

    def align_columns(self, columns: list[Any]) -> list[int] | None:
        """Align `columns` in place. If they were nested, return each detection's index in the outer list."""
        if self._fixed_id is not None:
            columns[_ID] = self._fixed_id
        if self._style == "best":
            return self._select_best_results(columns)
        if self._id_depth == 1:
            self._align_parallel_arrays(columns)
            return None
        id_depth, indices = self._id_depth, None
        if self._style == "bundle":
            columns[_ID], id_depth = ["+".join(map(str, sorted(bundle))) for bundle in columns[_ID]], 1
        elif id_depth:
            indices = [
                index for index, item in enumerate(columns[_ID]) for _ in zip_nested(item, id_depth - 1, ())
            ]
        rows = zip_nested(
            columns[_ID], id_depth, [(columns[index], depth) for index, depth in self._depths.items()]
        )
        for position, index in enumerate([_ID, *self._depths]):
            columns[index] = [row[position] for row in rows]
        return indices

    def _align_parallel_arrays(self, columns: list[Any]) -> None:
        count = len(columns[_ID])
        for index, depth in self._depths.items():
            if not depth:
                columns[index] = [columns[index]] * count
            elif len(columns[index]) != count:
                if _COLUMNS[index] != "pose" or len(columns[index]):  # a detector may omit every pose
                    raise InvalidMessageError(f"the ids and their {_COLUMNS[index]}s differ in number")
                columns[index] = None

    def _select_best_results(self, columns: list[Any]) -> list[int]:
        """Reduce each detection's list of results to its best one. Return the detections that have an id."""
        ranks = columns[_RANK]
        best_indices = [item.index(max(item)) if item else None for item in ranks]
        kept = [index for index, best in enumerate(best_indices) if best is not None or self._id_depth == 1]
        for index, depth in [(_ID, self._id_depth), *self._depths.items()]:
            role, values = _COLUMNS[index], columns[index]
            if not depth:
                values = [values] * len(ranks)
            elif len(values) != len(ranks) or (depth == 2 and [*map(len, values)] != [*map(len, ranks)]):
                raise InvalidMessageError(f"the ids and their {role}s differ in number")
            elif depth == 2:
                values = [
                    _DEFAULTS.get(role, 0) if best is None else results[best]
                    for results, best in zip(values, best_indices, strict=True)
                ]
            columns[index] = [values[detection] for detection in kept]
        return kept


def make_polar_poses(ranges: Sequence[float], bearings: Sequence[float]) -> list[Pose]:
    """Convert `ranges` and leftward `bearings` to poses with x ahead. A range of 0 or less gives NO_POSE."""
    return [
        (distance * math.cos(bearing), distance * math.sin(bearing), 0.0, 0.0, 0.0, 0.0, 1.0)
        if distance > 0 and math.isfinite(bearing)
        else NO_POSE
        for distance, bearing in zip(ranges, bearings, strict=True)
    ]


def apply_score_limits(source: DetectorConfig, detections: Detections) -> Detections:
    """Return the detections whose scores are within `min_score` and `max_score`."""
    scores = detections.scores or ()
    if not all(map(math.isfinite, scores)):
        raise InvalidMessageError("a score is NaN or infinite")
    kept = [index for index, score in enumerate(scores) if source.accepts_score(score)]
    if len(kept) == len(scores):
        return detections

    def select_kept(column: Sequence[T] | None) -> list[T] | None:
        return [column[index] for index in kept] if column else None

    return replace(
        detections,
        names=select_kept(detections.names) or [],
        scores=select_kept(scores),
        poses=select_kept(detections.poses),
        frames=select_kept(detections.frames),
        indices=select_kept(detections.indices) if detections.indices else kept,
    )


def get_best_scores(source: DetectorConfig, detections: Detections) -> dict[str, float | None]:
    """Return each id once, with its best score if it has one."""
    hits: dict[str, float | None] = dict.fromkeys(detections.names)
    if detections.scores:
        model = source.score_model
        lower_is_better = model.log_ratios[0] > model.log_ratios[-1] if model else False
        hits.update(
            sorted(
                zip(detections.names, detections.scores, strict=True),
                key=itemgetter(1),
                reverse=lower_is_better,
            )
        )
    return hits
