"""`forward` for a detector: only the detections that the pose tracker accepts are forwarded."""

import math
from collections.abc import Callable, Mapping, Sequence

from bayes_belief.errors import InputError, WarningLog
from bayes_belief.gates.base import Gate, GateInput, GateOutput
from bayes_belief.geometry.poses import is_valid_pose
from bayes_belief.messages.paths import ALL_ITEMS, FieldPath, resolve_path
from bayes_belief.messages.roles import find_roles, make_missing_role_error
from bayes_belief.messages.schema import SEQUENCE, MessageSchema
from bayes_belief.messages.serialize import compile_item_filter
from bayes_belief.settings.detector import GatedDetectorConfig, PoseForwardConfig
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.tracking.pose_tracker import INVALID_POSE
from bayes_belief.types import DetectionFrame, Detections, ForwardedMessage, ForwardedPose, GateResult

INVALID_POSE_TIMEOUT = 1.0  # seconds of invalid poses that cause a warning; Nav2 aborts after as long

#: Returns a serialized message that has only the list items with the given indices.
ItemFilter = Callable[[bytes, Sequence[int]], bytes]


class DetectionGate(Gate):
    """Forwards the estimated pose of `forward.id` or, with no id, a filtered copy of each message."""

    reports_without_forward = True

    def __init__(self, sources: Mapping[str, SourceConfig], logs: Mapping[str, WarningLog]) -> None:
        super().__init__(sources, logs)
        self._item_filters: dict[str, ItemFilter] = {}  # of the sources whose messages hold a list
        self._sources_with_poses: set[str] = set()  # that have ever sent a valid pose
        #: By source: since when `forward.id` has had only invalid poses; infinity after a valid one.
        self._invalid_since: dict[str, float] = {}

    def configure(self, sources: Mapping[str, SourceConfig]) -> None:
        for name, source in sources.items():
            if (_get_forwarded_id(source) is None) != (_get_forwarded_id(self.sources[name]) is None):
                raise InputError(
                    f"{source.key}.forward.id cannot be added or removed while running, since that changes "
                    "the type of forward.topic"
                )
        super().configure(sources)

    def bind(self, source: str, schema: MessageSchema) -> None:
        config = self.sources[source]
        assert isinstance(config, GatedDetectorConfig)
        if not config.forward or config.dictionary or config.child_frame:
            return
        paths = find_roles(config, schema)[0]
        if config.forward.id is None:
            self._item_filters.pop(source, None)
            if list_paths := _find_detection_lists(schema, paths):
                self._item_filters[source] = compile_item_filter(schema, list_paths)
        elif not ("pose" in paths or "range" in paths or config.has_tf_frame):
            raise make_missing_role_error(
                config, schema, "pose", ", or `forward.tf_frame` if the pose is in TF,"
            )

    def get_forwarded_type(self, source: str, schema: MessageSchema | None) -> str:
        if _get_forwarded_id(self.sources[source]):
            return "geometry_msgs/msg/PoseStamped"
        return super().get_forwarded_type(source, schema)

    def apply(self, gate_input: GateInput) -> GateOutput:
        config, frame = self.sources[gate_input.event.source], gate_input.event.observation
        if not isinstance(frame, DetectionFrame):
            return GateOutput([], [])
        if (forwarded_id := _get_forwarded_id(config)) is None:
            return self._filter_message(gate_input, frame)
        return self._forward_poses(gate_input, frame, forwarded_id)

    def _forward_poses(self, gate_input: GateInput, frame: DetectionFrame, forwarded_id: str) -> GateOutput:
        source, output = gate_input.event.source, GateOutput([], [])
        for index, name in enumerate(frame.detections.names):
            if name != forwarded_id:
                continue
            verdict = gate_input.verdicts[index]
            reason, time = verdict.rejection_reason, gate_input.event.time
            result = GateResult(
                source, time, name, reason, frame, index, verdict.estimate, verdict.outlier_reason
            )
            output.results.append(result)
            if not reason:
                output.messages.append(ForwardedMessage(source, _make_pose(gate_input, frame, result)))
            if frame.detections.poses and is_valid_pose(frame.detections.poses[index]):
                self._invalid_since[source] = math.inf
            elif reason == INVALID_POSE:
                self._warn_of_invalid_pose(source, frame.detections, index, result.time)
        return output

    def _filter_message(self, gate_input: GateInput, frame: DetectionFrame) -> GateOutput:
        source, detections, verdicts = gate_input.event.source, frame.detections, gate_input.verdicts
        reasons = [verdict.rejection_reason or verdict.outlier_reason for verdict in verdicts]
        if source not in self._sources_with_poses:
            if any(map(is_valid_pose, detections.poses or ())):
                self._sources_with_poses.add(source)
            else:  # a detector that gives no poses is judged by its ids alone
                reasons = ["" if reason == INVALID_POSE else reason for reason in reasons]
        results = [
            GateResult(
                source,
                gate_input.event.time,
                detections.names[index],
                reasons[index],
                frame,
                index,
                verdict.estimate,
                verdict.outlier_reason,
            )
            for index, verdict in enumerate(verdicts)
        ]
        data = gate_input.message.data if gate_input.message and self.sources[source].forward else None
        if data is not None and (detections.indices is not None or any(reasons)):
            data = self._remove_rejected_items(source, data, detections.indices, reasons)
        return GateOutput(results, [] if data is None else [ForwardedMessage(source, data)])

    def _remove_rejected_items(
        self, source: str, data: bytes, indices: Sequence[int] | None, reasons: Sequence[str]
    ) -> bytes | None:
        """Return `data` without the items that hold a rejected detection; None if it is one such item."""
        if not (keep_items := self._item_filters.get(source)):
            return data if list(reasons) == [""] else None
        items = range(len(reasons)) if indices is None else indices
        rejected = {item for item, reason in zip(items, reasons, strict=True) if reason}
        return keep_items(data, [item for item in dict.fromkeys(items) if item not in rejected])

    def _warn_of_invalid_pose(
        self, source: str, detections: Detections, index: int, timestamp: float
    ) -> None:
        """Warn if the source has never had a valid pose, or has had none for INVALID_POSE_TIMEOUT."""
        start = self._invalid_since[source] = min(self._invalid_since.get(source, -math.inf), timestamp)
        if timestamp - start < INVALID_POSE_TIMEOUT:
            return
        cause = "its pose is missing, all zero or NaN; does the detector have camera info and a size?"
        if detections.tf_frames:
            cause = f"TF's frame '{detections.tf_frames[index]}' is missing at its stamps, or all zero"
        text = f"id {detections.names[index]} is confirmed but not forwarded: {cause}"
        self.logs[source].warn_once("forward", text)


def _get_forwarded_id(source: SourceConfig) -> str | None:
    return source.forward.id if isinstance(source.forward, PoseForwardConfig) else None


def _make_pose(gate_input: GateInput, frame: DetectionFrame, result: GateResult) -> ForwardedPose:
    """Return the estimate with the detection's stamp and frame. A range and bearing have the robot's."""
    detections, pose = frame.detections, result.pose
    assert pose
    stamp = gate_input.message.stamp if gate_input.message else None
    if not (isinstance(stamp, tuple) and any(stamp)):
        stamp = divmod(round(gate_input.event.time * 1e9), 10**9)
    frame_id = detections.frames[result.index] if detections.frames else ""
    if not (frame_id or detections.oriented):
        frame_id = frame.robot_frame
    return ForwardedPose(*stamp, frame_id, pose)


def _find_detection_lists(schema: MessageSchema, paths: dict[str, FieldPath]) -> list[str]:
    """Return the path of the list that holds the ids, then those of the lists that may be parallel to it."""
    nested = sorted(
        (path for path in paths.values() if path.depth), key=lambda path: path is not paths.get("id")
    )
    field_names = [
        [step.name for step in path.steps[: [step.item for step in path.steps].index(ALL_ITEMS) + 1]]
        for path in nested
    ]
    list_paths = [".".join(names) for names in field_names]
    if field_names and len(field_names[0]) == len(nested[0].steps):  # parallel arrays
        parent = field_names[0][:-1]
        parent_type = resolve_path(schema, ".".join(parent)).type if parent else schema.name
        siblings = (field for field in schema.types[parent_type] if field.length == SEQUENCE)
        list_paths += [".".join([*parent, field.name]) for field in siblings]
    return list_paths
