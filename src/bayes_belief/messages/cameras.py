"""Decodes Image and CompressedImage messages into marker detections, using CameraInfo for the poses."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from bayes_belief.errors import InputError
from bayes_belief.messages import stored_markers
from bayes_belief.messages.decoder import DecodeFunction
from bayes_belief.messages.field_reader import Reader, make_reader
from bayes_belief.messages.id_normalizer import IdNormalizer
from bayes_belief.messages.images import ImageDetector, MarkerCorners
from bayes_belief.messages.paths import find_first_path
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.types import Detections, Stamp

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
#: Only the topic name marks a rectified image: `image_rect`, `image_rect_color`, `rect/image`.
_RECTIFIED = re.compile(r"(^|[/_])rect(ified)?($|[/_])")

#: The fields that hold the image. The first names the encoding of `data`.
IMAGE_FIELDS = {
    IMAGE: ("encoding", "height", "width", "step", "is_bigendian", "data"),
    COMPRESSED: ("format", "data"),
}


def compile_image_reader(schema: MessageSchema) -> Reader:
    """Return a function from a serialized image to its stamp, its frame id and its IMAGE_FIELDS."""
    return make_reader(schema, "header.stamp", "header.frame_id", *IMAGE_FIELDS[schema.name])


def detect_markers(detector: ImageDetector, image_fields: Sequence[Any]) -> MarkerCorners:
    """Detect the markers in the IMAGE_FIELDS of an image, or load those that `extract` stored there."""
    encoding, *shape, data = image_fields
    if encoding == stored_markers.STORED_ENCODING:
        return stored_markers.deserialize_markers(data, detector.dictionary)
    if not shape:
        return detector.search_compressed(encoding, data)
    height, width, step, is_bigendian = shape
    return detector.search_raw(height, width, encoding, step, is_bigendian, data)


class ImageSource:
    """The image detector of one source, with its camera calibration."""

    def __init__(self, source: DetectorConfig, normalizer: IdNormalizer) -> None:
        assert source.dictionary
        self._family, self._normalizer, self._source_name = source.dictionary, normalizer, source.name
        self._frame_id = source.frame_id
        self._is_rectified = bool(_RECTIFIED.search(source.topic or ""))
        try:
            self._detector = ImageDetector(
                source.dictionary, source.marker_size, refines_corners=bool(source.marker_size)
            )
        except InputError as error:
            raise InputError(f"sources.{source.name}.dictionary: {error}") from error

    def compile_decoder(self, schema: MessageSchema) -> DecodeFunction:
        if schema.name not in IMAGE_FIELDS:
            raise InputError(
                f"sources.{self._source_name}.dictionary needs images, but its topic has {schema.name}"
            )
        read_fields = compile_image_reader(schema)

        def decode(data: bytes) -> tuple[Stamp, Detections]:
            stamp, frame_id, *image_fields = read_fields(data)
            frame_id = self._frame_id or frame_id
            ids, poses = self._detector.solve_poses(*detect_markers(self._detector, image_fields))
            names = self._normalizer.normalize(ids, [self._family] * len(ids))
            return stamp, Detections(names, None, poses, [frame_id] * len(ids), frame_id)

        return decode

    def compile_camera_info_reader(self, schema: MessageSchema) -> Callable[[bytes], None]:
        """Return a CameraInfo handler. Its matrices describe the sensor before binning and cropping."""
        matrix_names = "KDP" if find_first_path(schema, "K") else "kdp"  # ROS 1 has capitals
        window_paths = "roi.x_offset", "roi.y_offset", "binning_x", "binning_y"
        read_fields = make_reader(schema, *matrix_names, "distortion_model", *window_paths)

        def on_camera_info(data: bytes) -> None:
            k, d, p, distortion_model, x_offset, y_offset, binning_x, binning_y = read_fields(data)
            if self._is_rectified:  # it has no distortion, and P replaces K; some drivers leave P zero
                k, d, distortion_model = [*p[0:3], *p[4:7], *p[8:11]] if p[0] else k, [], ""
            x_scale, y_scale = binning_x or 1, binning_y or 1
            matrix = [
                k[0] / x_scale,
                k[1] / x_scale,
                (k[2] - x_offset) / x_scale,
                0.0,
                k[4] / y_scale,
                (k[5] - y_offset) / y_scale,
                0.0,
                0.0,
                1.0,
            ]
            self._detector.set_camera(matrix, d, distortion_model)

        return on_camera_info
