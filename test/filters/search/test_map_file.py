"""Expected values follow `loadMapFromFile` in Jazzy's nav2_map_server, map_io.cpp."""

import struct

import numpy as np
import pytest

from bayes_belief.errors import InputError
from bayes_belief.settings.occupancy_map import read_map
from bayes_belief.settings.search import MAX_CELLS
from support.categorical import write_map

GREY_LEVELS = np.array([[0, 89, 90, 100, 205, 206, 255]], np.uint8)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [100, 100, -1, -1, -1, 0, 0]),
        ({"free_thresh": 0.25}, [100, 100, -1, -1, 0, 0, 0]),
        ({"negate": 1}, [0, -1, -1, -1, 100, 100, 100]),
        ({"negate": "True"}, [0, -1, -1, -1, 100, 100, 100]),
        ({"mode": "Scale"}, [100, 100, 99, 91, 0, 0, 0]),
        ({"mode": "scale", "free_thresh": 0, "occupied_thresh": 1}, [100, 65, 65, 61, 20, 19, 0]),
        ({"mode": "raw", "negate": 1}, [0, 89, 90, 100, -1, -1, -1]),
    ],
)
def test_grey_levels_map_to_occupancy(tmp_path, settings, expected):
    assert load_map(write_map(tmp_path, GREY_LEVELS, **settings)).values.tolist() == [expected]


@pytest.mark.parametrize(
    ("image", "pixels"),
    [
        ("grey.png", GREY_LEVELS),
        ("grey.bmp", GREY_LEVELS),
        ("colour.png", np.dstack([GREY_LEVELS] * 3)),
        ("opaque.png", np.dstack([GREY_LEVELS] * 3 + [np.full_like(GREY_LEVELS, 255)])),
        ("deep.png", GREY_LEVELS.astype(np.uint16) * 257),
        ("carte étage.pgm", GREY_LEVELS),
    ],
)
def test_image_formats_agree(tmp_path, image, pixels):
    assert load_map(write_map(tmp_path, pixels, image)).values.tolist() == [[100, 100, -1, -1, -1, 0, 0]]


@pytest.mark.parametrize(
    "data",
    [
        b"P2\n# typed\n2 1\n1\n0 1\n",
        b"P2\r\n2 1\r\n255\r\n0 255",
        b"P5\n# GIMP\n2 1\n15\n\x00\x0f",
        b"P2 2 1 1000 0 1000",
        b"P5 2 1 1000\n\x00\x00\x03\xe8",
    ],
)
def test_pgm_is_scaled_by_its_max_value(tmp_path, data):
    path = write_map(tmp_path, "..")
    (tmp_path / "map.pgm").write_bytes(data)
    assert load_map(path).values.tolist() == [[100, 0]]


def load_map(path):
    return read_map(path, MAX_CELLS)


def test_transparent_pixels_are_unknown(tmp_path):
    pixels = np.array([[[255, 255, 255, 255], [255, 255, 255, 254], [0, 0, 0, 0]]], np.uint8)
    assert load_map(write_map(tmp_path, pixels, "map.png")).values.tolist() == [[0, -1, -1]]


def test_the_images_bottom_row_lies_at_the_origin(tmp_path):
    occupancy = load_map(write_map(tmp_path, "#.. ..?", origin=[-1.5, 2, 0.1], resolution=0.05))
    assert occupancy.values.tolist() == [[0, 0, -1], [100, 0, 0]]
    assert (occupancy.origin, occupancy.resolution) == ((-1.5, 2.0, 0.1), 0.05)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"resolution": None}, "`resolution` is missing"),
        ({"resolution": "0,05"}, "use a decimal point"),
        ({"resolution": 0}, "resolution: 0 is outside"),
        ({"origin": [0, 0]}, r"origin must be \[x, y, yaw\]"),
        ({"mode": "trinery"}, "did you mean 'trinary'"),
        ({"occupied_thresh": 65}, "write 0.65"),
        ({"free_thresh": 0.9}, "swapped"),
        ({"negate": "maybe"}, "negate: 'maybe' is neither"),
    ],
)
def test_error_names_the_invalid_setting(tmp_path, settings, expected_message):
    with pytest.raises(InputError, match=rf"map\.yaml: .*{expected_message}"):
        load_map(write_map(tmp_path, "..", **settings))


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (None, "cannot read the image"),
        (b"", "corrupt"),
        (b"P5\n9 9\n255\n\0\0", "corrupt"),
        (b"P5\n30000 30000\n255\n\0\0", "limit of 16,777,216 cells"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 30000, 30000) + b"\x08", "limit of"),
    ],
)
def test_invalid_image_raises_without_opencv_output(tmp_path, capfd, data, expected_message):
    path = write_map(tmp_path, "..")
    image = tmp_path / "map.pgm"
    image.unlink() if data is None else image.write_bytes(data)
    with pytest.raises(InputError, match=expected_message):
        load_map(path)
    assert capfd.readouterr().err == ""


def test_image_path_in_place_of_yaml_is_rejected(tmp_path):
    with pytest.raises(InputError, match="name the map's YAML file"):
        load_map(tmp_path / "map.pgm")
