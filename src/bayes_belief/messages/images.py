"""Detects ArUco markers and AprilTags in ROS images with OpenCV."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bayes_belief.errors import InputError, InvalidMessageError, suggest
from bayes_belief.geometry.poses import NO_POSE, Pose

#: An 8K frame has 33 million pixels.
MAX_PIXELS = 50_000_000

Array = NDArray[Any]
Buffer = bytes | bytearray | memoryview
MarkerCorners = tuple[list[int], Sequence[Array]]  # ids, and the four corners of each, in pixels
IdsAndPoses = tuple[list[int], Sequence[Pose] | None]

# OpenCV names a Bayer pattern by its second row, starting at the second pixel.
_COLOURS = {
    "mono": (1, None),
    "rgb": (3, cv2.COLOR_RGB2GRAY),
    "bgr": (3, cv2.COLOR_BGR2GRAY),
    "rgba": (4, cv2.COLOR_RGBA2GRAY),
    "bgra": (4, cv2.COLOR_BGRA2GRAY),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2GRAY),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2GRAY),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2GRAY),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2GRAY),
}

#: For each encoding: bytes per channel, channels per pixel, and the conversion to grey.
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{name}{8 * bytes_per_channel}": (bytes_per_channel, *colour)
        for name, colour in _COLOURS.items()
        for bytes_per_channel in (1, 2)
    },
    **{
        f"{8 * bytes_per_channel}uc{_COLOURS[name][0]}": (bytes_per_channel, *_COLOURS[name])
        for name in ("mono", "bgr", "bgra")
        for bytes_per_channel in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2GRAY_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2GRAY_YUY2)),
    **dict.fromkeys(("nv12", "nv21", "nv24"), (1, 1, None)),  # the first plane is the grey image
}

_WINDOW_FRACTION = 0.07  # of a marker's side, which is about half the width of its border
_MIN_WINDOW_RADIUS, _MAX_WINDOW_RADIUS = 2, 10  # pixels
_REFINEMENT_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.01  # iterations, pixels

FISHEYE_MODELS = ("equidistant", "fisheye")
PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "")


class ImageDetector:
    """Detects the markers of one dictionary, and their poses if it has `marker_size` and a calibration.

    A pose is in the camera's optical frame. The marker's x axis points right, its y axis up and its z axis
    out of its face. `marker_size` is the side of the black square, in metres.
    """

    def __init__(
        self, dictionary: str, marker_size: float | None = None, *, refines_corners: bool = True
    ) -> None:
        self._refines_corners = refines_corners
        self.dictionary = "DICT_" + dictionary.strip().upper().removeprefix("DICT_")
        self._detect_markers = _make_opencv_detector(self.dictionary, dictionary)
        self._object_points = None
        if marker_size:
            self._object_points = np.array([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) * marker_size / 2
        self._undistort: Callable[[Array], Array] | None = None

    def set_camera(self, k: Sequence[float], d: Sequence[float], distortion_model: str) -> None:
        """Set the calibration from the fields of a CameraInfo. If `k` is zero, no poses are computed."""
        matrix: Array = np.array(k, float)
        coefficients = np.array(d, float)
        if matrix.size != 9 or not (np.isfinite(matrix).all() and np.isfinite(coefficients).all()):
            raise InvalidMessageError("the camera info's calibration is not finite; calibrate the camera")
        matrix = matrix.reshape(3, 3)
        undistort: Any = cv2.undistortPoints
        if distortion_model in FISHEYE_MODELS and coefficients.size >= 4:
            undistort, coefficients = cv2.fisheye.undistortPoints, coefficients[:4]
        elif not coefficients.any():
            coefficients = np.zeros(4)
        elif distortion_model not in PINHOLE_MODELS or coefficients.size not in (4, 5, 8, 12, 14):
            raise InvalidMessageError(
                f"the distortion model {distortion_model[:40]!r} with {coefficients.size} coefficients is "
                "unknown; use plumb_bob, rational_polynomial or equidistant"
            )
        is_calibrated = matrix[0, 0] > 0 and matrix[1, 1] > 0
        self._undistort = (lambda points: undistort(points, matrix, coefficients)) if is_calibrated else None

    def detect_raw(
        self, height: int, width: int, encoding: str, step: int, is_bigendian: int, data: Buffer
    ) -> IdsAndPoses:
        """Return the ids and poses of the markers in a sensor_msgs/Image, given its fields."""
        return self.solve_poses(*self.search_raw(height, width, encoding, step, is_bigendian, data))

    def detect_compressed(self, format: str, data: Buffer) -> IdsAndPoses:
        """Return the ids and poses of the markers in a sensor_msgs/CompressedImage, as JPEG or PNG."""
        return self.solve_poses(*self.search_compressed(format, data))

    def solve_poses(self, ids: list[int], corners: Sequence[Array]) -> IdsAndPoses:
        """Return `ids` with the poses for `corners`, or with None without a calibration and `marker_size`."""
        if self._undistort is None or self._object_points is None:
            return ids, None
        return ids, _LazyPoses(self._object_points, self._undistort, corners)

    def search_raw(
        self, height: int, width: int, encoding: str, step: int, is_bigendian: int, data: Buffer
    ) -> MarkerCorners:
        if encoding.lower() not in ENCODINGS:
            raise InvalidMessageError(
                f"cannot search a {encoding[:40]!r} image; publish mono8, rgb8, YUV or Bayer"
            )
        bytes_per_channel, channel_count, conversion = ENCODINGS[encoding.lower()]
        _validate_size(height, width)
        size = memoryview(data).nbytes
        if step < width * channel_count * bytes_per_channel or size < height * step:
            raise InvalidMessageError(
                f"a {width}x{height} {encoding} image does not fit step {step} and {size} bytes"
            )
        dtype = np.dtype(f"{'>' if is_bigendian else '<'}u{bytes_per_channel}")
        strides = step, channel_count * bytes_per_channel, bytes_per_channel
        image: Array = np.ndarray((height, width, channel_count), dtype, data, strides=strides)
        if bytes_per_channel == 2:
            image = image.astype(np.uint16)  # aligned, and in this machine's byte order
        return self._search_image(image, conversion)

    def search_compressed(self, format: str, data: Buffer) -> MarkerCorners:
        _validate_size(*_read_compressed_size(memoryview(data).cast("B"), format))
        flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if image is None:
            raise InvalidMessageError(f"a compressed image ({format[:60]!r}) is corrupt or truncated")
        # image_transport names the source's encoding first, and last the one that it converted to, if any.
        format_tokens = format.lower().replace(";", " ").split()
        is_bayer = (
            format_tokens
            and format_tokens[0].startswith("bayer")
            and not format_tokens[-1].startswith(("bgr", "rgb", "mono"))
        )
        return self._search_image(
            image, ENCODINGS[format_tokens[0]][2] if is_bayer and format_tokens[0] in ENCODINGS else None
        )

    def _search_image(self, image: Array, conversion: int | None) -> MarkerCorners:
        try:
            if conversion is not None:
                image = cv2.cvtColor(image, conversion)
            if image.dtype != np.uint8:  # many cameras fill only 10 or 12 of the 16 bits
                image = cv2.convertScaleAbs(image, alpha=255 / max(int(image.max()), 1))
            corners, ids, _ = self._detect_markers(image)
            if self._refines_corners:
                corners = [_refine_corners(image, marker) for marker in corners]
            return [] if ids is None else ids.ravel().tolist(), corners
        except cv2.error as error:
            raise InvalidMessageError(f"OpenCV rejected a {image.shape[1]}x{image.shape[0]} image") from error


def _refine_corners(image: Array, corners: Array) -> Array:
    """Return the four corners of one marker, refined to a fraction of a pixel.

    The search window must stay inside the black border, so it scales with the marker's shortest side.
    """
    points = corners.reshape(4, 2).tolist()
    shortest_side = min(math.dist(points[index - 1], points[index]) for index in range(4))
    radius = min(max(round(_WINDOW_FRACTION * shortest_side), _MIN_WINDOW_RADIUS), _MAX_WINDOW_RADIUS)
    return cv2.cornerSubPix(image, corners.reshape(4, 1, 2), (radius, radius), (-1, -1), _REFINEMENT_CRITERIA)


def _make_opencv_detector(key: str, dictionary: str) -> Callable[[Array], Any]:
    """Return OpenCV's detection function for the dictionary whose upper-case name is `key`."""
    aruco: Any = getattr(cv2, "aruco", None)
    if aruco is None:
        raise InputError(f"this OpenCV, {cv2.__version__}, was built without ArUco; install 4.7 or later")
    names = {name.upper(): name for name in sorted(dir(aruco)) if name.startswith("DICT_")}
    if key not in names:
        hint = suggest(key, names.values())
        raise InputError(f"OpenCV {cv2.__version__} has no dictionary '{dictionary}'; {hint}")
    opencv_dictionary = aruco.getPredefinedDictionary(getattr(aruco, names[key]))
    if hasattr(aruco, "ArucoDetector"):  # OpenCV 4.7 and later
        detector = aruco.ArucoDetector(opencv_dictionary)
        return lambda image: detector.detectMarkers(image)
    return lambda image: aruco.detectMarkers(image, opencv_dictionary)


class _LazyPoses(Sequence[Pose]):
    """Solves a pose on first access. A gate needs only one, and all can cost half as much as detection."""

    def __init__(
        self, object_points: Array, undistort: Callable[[Array], Array], corners: Sequence[Array]
    ) -> None:
        self._object_points, self._undistort, self._corners = object_points, undistort, corners
        self._cache: dict[int, Pose] = {}

    def __len__(self) -> int:
        return len(self._corners)

    def __getitem__(self, index: Any) -> Any:
        if index not in self._cache:
            self._cache[index] = self._solve_pose(np.array(self._corners[index], float).reshape(4, 1, 2))
        return self._cache[index]

    def _solve_pose(self, corners: Array) -> Pose:
        # The closed-form solver, IPPE, is faster, but is inaccurate for a marker that faces the camera.
        try:
            is_solved, rotation, position = cv2.solvePnP(
                self._object_points, self._undistort(corners), np.eye(3), None
            )
        except cv2.error:
            return NO_POSE
        x, y, z = position.ravel().tolist()
        rx, ry, rz = rotation.ravel().tolist()
        angle = math.hypot(rx, ry, rz)
        if not is_solved or not math.isfinite(angle + x + y + z):
            return NO_POSE
        scale = math.sin(angle / 2) / angle if angle else 0.5
        return x, y, z, rx * scale, ry * scale, rz * scale, math.cos(angle / 2)


def _validate_size(height: int, width: int) -> None:
    if height <= 0 or width <= 0:
        raise InvalidMessageError(f"an image is empty ({width}x{height})")
    if height * width > MAX_PIXELS:
        raise InvalidMessageError(f"a {width}x{height} image exceeds the limit of {MAX_PIXELS:,} pixels")


def _read_compressed_size(data: memoryview, format: str) -> tuple[int, int]:
    """Return the height and width from the file header. OpenCV would decode every pixel to get them."""
    if bytes(data[:8]) == b"\x89PNG\r\n\x1a\n" and len(data) >= 24:
        width, height = struct.unpack_from(">II", data, 16)
        return height, width
    position = 2 if bytes(data[:2]) == b"\xff\xd8" else len(data)
    for _ in range(1000):  # JPEG segments, up to the one that starts the frame
        if position + 9 > len(data) or data[position] != 0xFF:
            break
        marker, length, height, width = struct.unpack_from(">xBHxHH", data, position)
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):
            if b"\xff\xd9" not in data[position:].tobytes():  # OpenCV 4 would fill the rest with grey
                raise InvalidMessageError("a JPEG image is truncated")
            return height, width
        position += 1 if marker == 0xFF else 2 + length
    raise InvalidMessageError(f"a compressed image ({format[:60]!r}) is not a JPEG or a PNG")
