"""Reads an occupancy map in the same way as nav2_map_server."""

import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bayes_belief.errors import InputError
from bayes_belief.settings.declare import REQUIRED, Setting
from bayes_belief.settings.yaml_file import read_yaml

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
# The groups are the format, the width, the height and the maximum value.
_PGM_HEADER = re.compile(rb"P([25])" + rb"(?:\s|#[^\n]*\n){1,999}(\d{1,9})" * 3)
_MAP_SETTINGS = {
    "image": Setting("text", REQUIRED, ""),
    "resolution": Setting("number", REQUIRED, "", "[1e-6, 1e6]"),
    "origin": Setting("numbers", REQUIRED, "", "[-1e9, 1e9]"),
    "free_thresh": Setting("number", REQUIRED, "", "[0, 1]"),
    "occupied_thresh": Setting("number", REQUIRED, "", "[0, 1]"),
    "mode": Setting("text", "trinary", "", choices=("trinary", "scale", "raw")),
    "negate": Setting("flag", False, ""),
}


@dataclass(frozen=True)
class OccupancyMap:
    """The contents of the OccupancyGrid that map_server would publish."""

    values: NDArray[np.int8]  # [row, column], row 0 at the origin: FREE to OCCUPIED, or UNKNOWN
    origin: tuple[float, ...]  # x, y, yaw
    resolution: float
    image: Path


def read_map(path: Path, max_cells: int) -> OccupancyMap:
    """Read a map's YAML file and the image that it names."""
    if path.suffix.lower() in (".pgm", ".png", ".bmp"):
        raise InputError(f"{path} is an image; name the map's YAML file")
    document = read_yaml(path)
    try:
        settings = _parse_settings(document)
        image = path.parent / Path(settings["image"]).expanduser()
        values = _convert_to_occupancy(_read_image(image, max_cells), settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return OccupancyMap(np.ascontiguousarray(values[::-1]), settings["origin"], settings["resolution"], image)


def _parse_settings(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise InputError("this is not a map_server file; it needs keys such as `image` and `resolution`")
    values = {key.lower(): value for key, value in document.items() if value is not None}
    if values.get("negate") in ("0", "1"):
        values["negate"] = values["negate"] == "1"
    settings = {}
    for key, declaration in _MAP_SETTINGS.items():
        if key not in values and declaration.default is REQUIRED:
            raise InputError(f"`{key}` is missing; map_server needs it too")
        settings[key] = declaration.convert(key, values.get(key, declaration.default))
    if len(settings["origin"]) != 3:
        raise InputError("origin must be [x, y, yaw]")
    if settings["free_thresh"] >= settings["occupied_thresh"] and settings["mode"] != "raw":
        raise InputError("free_thresh must be below occupied_thresh; are they swapped?")
    return settings


def _read_image(path: Path, max_cells: int) -> NDArray[Any]:
    """Return an image's pixels from 0 to 255, the top row first."""
    size_error = InputError(
        f"{path} is larger than the limit of {max_cells:,} cells; crop it or make it coarser"
    )
    try:
        if path.stat().st_size > 4 * max_cells + 4096:
            raise size_error
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the image {path}: {error.strerror}") from error
    corrupt_error = InputError(f"{path} is corrupt, or is not a PGM, PNG or BMP image")
    cell_count, max_value = 0, 65535
    if data.startswith(b"\x89PNG") and len(data) > 24:  # a small file may decompress to gigabytes
        cell_count = math.prod(struct.unpack_from(">II", data, 16))
    elif pgm_header := _PGM_HEADER.match(data):
        cell_count, max_value = int(pgm_header[2]) * int(pgm_header[3]), int(pgm_header[4])
        if (
            pgm_header[1] == b"2"
        ):  # OpenCV scales a text file's 8-bit values itself, and needs its last newline
            data, max_value = data + b"\n", max(max_value, 255)
    if cell_count > max_cells:
        raise size_error
    if not data or not max_value or (data.startswith(b"P") and len(data) < cell_count):
        raise corrupt_error
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise corrupt_error from error
    if pixels is None or pixels.dtype.kind != "u":
        raise corrupt_error
    if pixels.shape[0] * pixels.shape[1] > max_cells:
        raise size_error
    return cv2.convertScaleAbs(pixels, alpha=255 / min(max_value, 256**pixels.itemsize - 1))


def _convert_to_occupancy(pixels: NDArray[Any], settings: dict[str, Any]) -> NDArray[np.int8]:
    """Map `pixels` to occupancy through a table of 256 grey levels, in float32 as map_server does."""
    grey: NDArray[Any] = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels[..., :3], cv2.COLOR_BGR2GRAY)
    grey_levels = np.arange(256, dtype=np.float32)
    if settings["mode"] == "raw":
        return np.asarray(
            np.take(np.where(grey_levels <= OCCUPIED, grey_levels, UNKNOWN).astype(np.int8), grey)
        )
    occupancy = grey_levels / 255 if settings["negate"] else 1 - grey_levels / 255
    free_threshold, occupied_threshold = settings["free_thresh"], settings["occupied_thresh"]
    intermediate = (
        np.floor((occupancy - free_threshold) / (occupied_threshold - free_threshold) * OCCUPIED + 0.5)
        if settings["mode"] == "scale"
        else UNKNOWN
    )
    lookup_table = np.where(
        occupancy <= free_threshold, FREE, np.where(occupancy >= occupied_threshold, OCCUPIED, intermediate)
    )
    values: NDArray[np.int8] = lookup_table.astype(np.int8)[grey]
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        values[pixels[..., 3] < 255] = UNKNOWN
    return values
