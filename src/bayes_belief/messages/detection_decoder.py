"""The decoder of a marker or object detector: its messages, images, or a program's keywords."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.messages.arguments import convert_argument, to_flat_list, to_float_list, to_pose_list
from bayes_belief.messages.child_frame import compile_child_frame_reader
from bayes_belief.messages.decoder import DecodeFunction, Decoder, DecoderContext
from bayes_belief.messages.detections import compile_detection_reader, make_polar_poses
from bayes_belief.messages.roles import find_roles
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.types import Content, Detections

if TYPE_CHECKING:
    from bayes_belief.messages.cameras import ImageSource

#: The keywords of `Tracker.observe` that have one item for each id.
_COLUMN_CONVERTERS: dict[str, Callable[[Any], list[Any]]] = {
    "scores": to_float_list,
    "poses": to_pose_list,
    "families": to_flat_list,
    "ranges": to_float_list,
    "bearings": to_float_list,
}
_KEYWORDS = {"ids", "frame", "mount", *_COLUMN_CONVERTERS}


class DetectionDecoder(Decoder):
    """Decodes only the fields that are used: poses and scores cost more than ids."""

    config: DetectorConfig

    def __init__(self, config: DetectorConfig, context: DecoderContext) -> None:
        super().__init__(config, context)
        self.poses_requested = False  # by an output; `compile` must be called again after setting it
        #: These two describe the schema of the last `compile`.
        self.is_silent: bool | None = False  # whether the detector omits empty frames; None if that varies
        self.takes_poses_from_tf = False
        self.camera: ImageSource | None = None
        if config.dictionary:
            from bayes_belief.messages import cameras  # loads OpenCV

            self.camera = cameras.ImageSource(config, context.id_normalizer)

    def compile(self, schema: MessageSchema) -> DecodeFunction:
        config, context = self.config, self.context
        if self.camera:
            return self.camera.compile_decoder(schema)
        if config.child_frame:
            self.is_silent = True
            return compile_child_frame_reader(config, schema, context.id_normalizer)
        if schema.name.startswith("sensor_msgs/") and schema.name.endswith("Image") and not config.fields.id:
            raise InputError(f"{config.key} has images; add `dictionary`, such as DICT_6X6_250")
        paths, preset = find_roles(config, schema)
        has_poses = "pose" in paths or "range" in paths
        self.is_silent = preset.silent
        self.takes_poses_from_tf = config.has_tf_frame or (
            context.tracks_poses and context.config.pose is not None and not has_poses
        )
        if preset.silent and config.view and not (config.frame_topic or config.frame_period):
            context.log.warn_once(
                "silent", f"a {schema.name} is not sent for an empty frame, so misses go uncounted; "
                "set frame_topic or frame_period",
            )  # fmt: skip
        uses_scores = context.config.calibrating or config.uses_score or bool(config.fields.score)
        uses_scores = uses_scores or bool(preset.has_classes)
        compile_reader = partial(
            compile_detection_reader,
            config,
            schema,
            paths,
            preset,
            context,
            with_scores=uses_scores,
        )
        if context.tracks_poses or context.filter_uses_poses or not has_poses:
            return compile_reader(with_poses=not config.has_tf_frame)
        if self.poses_requested:
            with suppress(InputError):  # the poses are not parallel to the ids
                return compile_reader(with_poses=True)
        return compile_reader(with_poses=False)

    def parse_keywords(self, keywords: Mapping[str, Any]) -> Content:
        if "ids" not in keywords or not keywords.keys() <= _KEYWORDS:
            return super().parse_keywords(keywords)
        # OpenCV gives None if it detects no marker.
        ids = [] if keywords["ids"] is None else convert_argument("ids", to_flat_list, keywords["ids"])
        normalizer = self.context.id_normalizer
        if len(keywords) == 1:
            return Detections(convert_argument("ids", normalizer.normalize, ids))
        columns = {
            name: convert_argument(name, convert, keywords[name])
            for name, convert in _COLUMN_CONVERTERS.items()
            if keywords.get(name) is not None
        }
        for name, column in columns.items():
            if len(column) != len(ids):
                raise InvalidMessageError(
                    f"{name} must have one item for each id: {len(ids)}, not {len(column)}"
                )
        if (is_polar := "ranges" in columns) != ("bearings" in columns):
            raise InvalidMessageError("ranges and bearings go together")
        poses = make_polar_poses(columns["ranges"], columns["bearings"]) if is_polar else columns.get("poses")
        frame_id = str(keywords.get("frame") or self.config.frame_id or "")
        frame_ids = [frame_id] * len(ids) if poses else None
        names = convert_argument("ids", partial(normalizer.normalize, families=columns.get("families")), ids)
        return Detections(names, columns.get("scores"), poses, frame_ids, frame_id, not is_polar)

    def reset(self) -> None:
        self.context.id_normalizer.reset()
