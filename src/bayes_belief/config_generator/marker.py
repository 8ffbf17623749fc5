"""Recognizes marker detectors for `init`, and measures a map of their markers."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from bayes_belief.config_generator.advisor import (
    FieldSampler,
    KindAdvisor,
    Suggestion,
    iterate_field_groups,
    match_fields,
)
from bayes_belief.errors import InputError
from bayes_belief.filters.detector.field_of_view import fit_field_of_view
from bayes_belief.geometry.poses import compose, is_valid_pose
from bayes_belief.messages.paths import FieldPath
from bayes_belief.messages.presets import DETECTOR_PRESETS, NO_PRESET
from bayes_belief.messages.roles import find_pose_path, find_position_path
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.types import DetectionFrame, InputEvent

MIN_DETECTION_COUNT = 10  # for a marker to be put on the map
_POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
_POSITION_PATTERN = r"(position|translation)s?"
_FIELD_PATTERNS = {
    "id": r"((marker|tag|fiducial|landmark)_?)?ids?",
    "label": r"(labels?|class(_?(name|id|label))?)",
    "score": r"(confidence|score|probability)s?",
    "range": r"ranges?|distances?",
    "bearing": r"bearings?",
}


class MarkerAdvisor(KindAdvisor):
    types = DETECTOR_PRESETS

    def guess_fields(self, topic: str, schema: MessageSchema, sample: FieldSampler) -> dict[str, str]:
        if schema.name == "nav_msgs/msg/Path":  # the frame id of each pose may hold the number of a marker
            fields = {"id": "poses[].header.frame_id", "pose": "poses[].pose"}
            names = {name for message in sample(fields["id"]) for name in message}
            return fields if names and all(map(str.isdecimal, names)) else {}
        for group in iterate_field_groups(schema):
            matches, pose_path = match_fields(schema, group, _FIELD_PATTERNS), _find_pose_field(schema, group)
            if matches.get("id", "id") != "id":  # a top-level `id` is rarely a marker's
                fields = {"id": matches["id"]}
            elif "label" in matches and "score" in matches:
                fields = {"id": matches["label"], "score": matches["score"]}
            else:
                continue
            if pose_path:
                return fields | {"pose": pose_path}
            if {"range", "bearing"} <= matches.keys():
                return fields | {"range": matches["range"], "bearing": matches["bearing"]}
            return fields
        return {}

    def has_class_labels(self, type_name: str, fields: Mapping[str, str]) -> bool:
        id_names = re.findall(r"\w+", fields.get("id", ""))
        is_label = any(re.fullmatch(_FIELD_PATTERNS["label"], name, re.IGNORECASE) for name in id_names)
        return is_label or bool(self.types.get(type_name, NO_PRESET).has_classes)

    def get_belief_group(self, topic: str, type_name: str) -> tuple[str, str]:
        """Topics of one message type feed one belief. The ids of different types may be unrelated."""
        return "tag", topic if type_name == _POSE_STAMPED else type_name

    def get_skip_reason(self, topic: str, type_name: str, types: Mapping[str, str]) -> str:
        if type_name == _POSE_STAMPED and not re.search("aruco|marker|tag|detected", topic, re.IGNORECASE):
            return "if it is a marker's pose, add a source with that marker's id"
        return ""

    def should_fit(self, events: Sequence[InputEvent]) -> bool:
        """If the detections have fixed-frame positions, the filter's online rate estimate is better."""
        frames = (event.observation for event in events if isinstance(event.observation, DetectionFrame))
        has_position = [bool(frame.sensor and frame.detections.poses) for frame in frames if frame.hits]
        return 2 * sum(has_position) <= len(has_position)

    def suggest_mapped_belief(self, events: Sequence[InputEvent], confirmed: Container[str]) -> Suggestion:
        """Map each marker at its median position, and fit each camera's `view` to its detections."""
        positions: defaultdict[str, list[complex]] = defaultdict(list)
        offsets: defaultdict[str, list[complex]] = defaultdict(list)  # from the robot: ahead + 1j * left
        for event in events:
            frame = event.observation
            if isinstance(frame, DetectionFrame) and frame.sensor and frame.robot:
                x, y, yaw = frame.robot
                for name, pose in zip(frame.detections.names, frame.detections.poses or (), strict=False):
                    if is_valid_pose(pose) and name in confirmed:
                        positions[name].append(position := complex(*compose(frame.sensor, pose)[:2]))
                        rotation = complex(math.cos(yaw), -math.sin(yaw))
                        offsets[event.source].append((position - complex(x, y)) * rotation)
        ids = sorted(
            (name for name in positions if len(positions[name]) >= MIN_DETECTION_COUNT),
            key=lambda name: (len(name), name),
        )
        if not ids:
            return {}, {}
        belief: dict[str, Any] = {"kind": "landmark", "ids": ids}
        for axis, get_component in (("x", np.real), ("y", np.imag)):
            belief[axis] = [round(float(np.median(get_component(positions[name]))), 3) for name in ids]
        return belief, {
            source: _fit_view_settings(source_offsets) for source, source_offsets in offsets.items()
        }


def _find_pose_field(schema: MessageSchema, group: Mapping[str, FieldPath]) -> str | None:
    """Return the path of a field in `group` that holds a pose or, failing that, a position.

    A pose is recognized by its type. A position also needs a fitting name, because pixels and velocities
    have the same types.
    """
    for name in sorted(group, key=lambda name: not re.fullmatch("poses?|transform", name, re.IGNORECASE)):
        with suppress(InputError):
            find_pose_path(schema, group[name])
            return group[name].text
    for name, path in group.items():
        if re.fullmatch(_POSITION_PATTERN, name, re.IGNORECASE) and find_position_path(schema, path):
            return path.text
    return None


def _fit_view_settings(offsets: list[complex]) -> dict[str, float]:
    view = asdict(fit_field_of_view(np.array(offsets)))
    return {f"view.{key}": round(value, 2) + 0.0 for key, value in view.items()}
