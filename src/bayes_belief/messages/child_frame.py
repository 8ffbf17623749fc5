"""Decodes the transforms of one TF frame as detections, for a detector that publishes nothing else."""

from bayes_belief.errors import InputError
from bayes_belief.messages.decoder import DecodeFunction
from bayes_belief.messages.field_reader import Reader, make_reader
from bayes_belief.messages.id_normalizer import IdNormalizer
from bayes_belief.messages.paths import find_first_path
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.types import Detections, Stamp


def compile_transform_reader(schema: MessageSchema) -> Reader:
    """Return a function from a TFMessage to the lists of its stamps, parents, children and transforms."""
    fields = "header.stamp", "header.frame_id", "child_frame_id", "transform"
    return make_reader(schema, *(f"transforms[].{field}" for field in fields))


def compile_child_frame_reader(
    source: DetectorConfig, schema: MessageSchema, normalizer: IdNormalizer
) -> DecodeFunction:
    """Return a decoder for the transforms of `source.child_frame`. It returns None for any other message."""
    if not find_first_path(schema, "transforms[].child_frame_id"):
        raise InputError(
            f"{source.key}.child_frame needs a topic such as /tf, but its topic has {schema.name}"
        )
    child_frame = (source.child_frame or "").removeprefix("/")
    marker_id, encoded_name = source.id or child_frame, child_frame.encode()
    read_transforms = compile_transform_reader(schema)

    def decode(data: bytes) -> tuple[Stamp, Detections] | None:
        if encoded_name not in data:  # most messages are the robot's own, and need no decoding
            return None
        stamps, parents, children, transforms = read_transforms(data)
        indices = [index for index, child in enumerate(children) if child.removeprefix("/") == child_frame]
        if not indices:
            return None
        frame_ids = [source.frame_id or parents[index] for index in indices]
        names = normalizer.normalize([marker_id] * len(indices))
        poses = [transforms[index] for index in indices]
        return stamps[indices[0]], Detections(names, None, poses, frame_ids, frame_ids[0], are_classes=False)

    return decode
