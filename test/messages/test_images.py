"""These run on any OpenCV; the last test runs them again on the system's, where that is another."""

import math
import os
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from bayes_belief.errors import InputError, InvalidMessageError
from bayes_belief.messages.images import ImageDetector
from support.images import CAMERA, SIZE, marker_scene

SCENE = marker_scene({7: (0.0, 0.0, 1.0)})
PHOTOS = {
    "singlemarkersoriginal.jpg": ("DICT_6X6_250", {23, 40, 62, 98, 124, 203}),
    "choriginal.jpg": ("DICT_6X6_250", set(range(17))),
    "chocclusion_original.jpg": ("DICT_6X6_250", {*range(11), 12, 15}),
    "33369213973_9d9bb4cc96_c.jpg": ("DICT_APRILTAG_36h11", {0}),
}


def encode_scene(encoding):
    """The scene, with the marker drawn only where this encoding keeps brightness."""
    flat = np.full_like(SCENE, 128)
    planes = {
        "mono": [SCENE],
        "8UC1": [SCENE],
        "16UC1": [SCENE],
        "8UC3": [SCENE] * 3,
        "rgba": [SCENE] * 3 + [255 - SCENE],
        "bgra": [SCENE] * 3 + [255 - SCENE],
        "rgb": [SCENE, flat, 255 - SCENE],
        "bgr": [255 - SCENE, flat, SCENE],
        "yuv422_yuy2": [SCENE, flat],
        "yuyv": [SCENE, flat],
        "yuv422": [flat, SCENE],
        "uyvy": [flat, SCENE],
    }
    if encoding.startswith("bayer"):
        image = flat.copy()
        for index, colour in enumerate(encoding[6:10]):
            mosaic_slice = np.s_[index // 2 :: 2, index % 2 :: 2]
            image[mosaic_slice] = {"r": SCENE, "g": flat, "b": 255 - SCENE}[colour][mosaic_slice]
    else:
        image = np.dstack(next(value for name, value in planes.items() if encoding.startswith(name)))
    return (image.astype(np.uint16) * 4 if "16" in encoding else image).reshape(len(SCENE), -1)


def detect(detector, image):
    return detector.detect_raw(*image.shape, "mono8", image.shape[1], 0, image.tobytes())


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize(
    "encoding",
    [
        *("mono8", "mono16", "8UC1", "16UC1", "8UC3", "rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "bgra16"),
        *("yuv422", "uyvy", "yuv422_yuy2", "yuyv"),
        *("bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8", "bayer_grbg16"),
    ],
)
def test_every_encoding(encoding, padding):
    for big_endian in (0, 1):
        image = encode_scene(encoding)
        rows = (image.byteswap() if big_endian else image).view(np.uint8)
        rows = np.pad(rows, ((0, 0), (0, padding)))
        view = memoryview(b"x" + rows.tobytes())[1:]  # at an odd address, as inside a message
        result = ImageDetector("DICT_6X6_250").detect_raw(480, 640, encoding, rows.shape[1], big_endian, view)
        assert result == ([7], None)


@pytest.mark.parametrize(
    ("suffix", "format", "image"),
    [
        (".jpg", "bgr8; jpeg compressed bgr8", np.dstack([SCENE] * 3)),
        (".jpg", "", SCENE),
        (".png", "mono16; png compressed", encode_scene("mono16")),
        (".png", "bayer_rggb8; png compressed bayer_rggb8", encode_scene("bayer_rggb8")),
    ],
)
def test_compressed(suffix, format, image):
    data = memoryview(cv2.imencode(suffix, image)[1].tobytes() + bytes(100))
    assert ImageDetector("DICT_6X6_250").detect_compressed(format, data) == ([7], None)


@pytest.mark.parametrize("name", PHOTOS)
def test_photos(shared_data, name):
    dictionary, ids = PHOTOS[name]
    data = (shared_data / "photos" / name).read_bytes()
    assert set(ImageDetector(dictionary).detect_compressed("jpeg", data)[0]) == ids


def test_poses_are_in_the_optical_frame():
    detector = ImageDetector("DICT_6X6_250", SIZE)
    assert detect(detector, SCENE) == ([7], None)
    detector.set_camera(CAMERA.ravel(), [0.0] * 5, "plumb_bob")
    assert [list(part) for part in detect(detector, marker_scene({}))] == [[], []]
    rng = np.random.default_rng(0)
    for _ in range(40):
        position = rng.uniform([-0.2, -0.1, 0.8], [0.2, 0.1, 1.6])
        _, [pose] = detect(detector, marker_scene({7: position}, tilt=0.5))
        assert pose[:3] == pytest.approx(position, abs=0.03)
        assert abs(np.dot(pose[3:], [math.cos(0.25), 0, -math.sin(0.25), 0])) > math.cos(0.05)
    detector.set_camera([0.0] * 9, [], "")
    assert detect(detector, SCENE) == ([7], None)


def test_corners_are_refined_to_a_fraction_of_a_pixel():
    rng, detector, errors = np.random.default_rng(0), ImageDetector("DICT_6X6_250"), []
    for _ in range(20):
        x, y, z = rng.uniform([-0.2, -0.1, 0.8], [0.2, 0.1, 2.0])
        image = cv2.GaussianBlur(marker_scene({7: (x, y, z)}), (0, 0), 0.8) * 0.7 + rng.normal(
            40, 3, SCENE.shape
        )
        _, [corners] = detector.search_raw(480, 640, "mono8", 640, 0, image.astype(np.uint8).tobytes())
        points = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * SIZE / 2 + (x, y, z)
        errors.append(np.linalg.norm(corners.reshape(4, 2) - (points @ CAMERA.T)[:, :2] / z, axis=1))
    assert np.mean(errors) < 0.4


@pytest.mark.parametrize(("model", "d"), [("plumb_bob", [-0.3, 0.1, 0, 0, 0]), ("equidistant", [0.0] * 4)])
def test_lens_distortion_is_undone(model, d):
    grid = np.dstack(np.meshgrid(np.arange(640.0), np.arange(480.0))).reshape(-1, 1, 2)
    module = cv2.fisheye if model == "equidistant" else cv2
    source = module.undistortPoints(grid, CAMERA, np.array(d), P=CAMERA).reshape(480, 640, 2)
    image = cv2.remap(marker_scene({7: (0.33, 0.2, 1.0)}), source.astype(np.float32), None, cv2.INTER_LINEAR)
    detector = ImageDetector("DICT_6X6_250", SIZE)
    detector.set_camera(CAMERA.ravel(), d, model)
    assert detect(detector, image)[1][0][:3] == pytest.approx((0.33, 0.2, 1.0), abs=0.02)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ((4, 4, "32FC1", 16, 0, bytes(64)), "cannot search a '32FC1' image"),
        ((4, 4, "mono8", 4, 0, bytes(15)), "does not fit step 4 and 15 bytes"),
        ((4, 4, "rgb8", 4, 0, bytes(48)), "does not fit step 4"),
        ((0, 0, "mono8", 0, 0, b""), "empty"),
        ((10**5, 10**5, "mono8", 10**5, 0, b""), "limit of 50,000,000 pixels"),
    ],
)
def test_malformed_raw_images(fields, expected_message):
    with pytest.raises(InvalidMessageError, match=expected_message):
        ImageDetector("DICT_6X6_250").detect_raw(*fields)


def test_malformed_compressed_images():
    jpeg, png = (cv2.imencode(suffix, SCENE)[1].tobytes() for suffix in (".jpg", ".png"))
    frame = jpeg.index(b"\xff\xc0") + 5
    for data, expected_message in [
        (b"", "not a JPEG or a PNG"),
        (bytes(12) + png, "not a JPEG or a PNG"),
        (jpeg[: len(jpeg) // 2], "truncated"),
        (png[: len(png) // 2], "truncated"),
        (png[:16] + struct.pack(">II", 30000, 30000) + png[24:], "limit"),
        (jpeg[:frame] + struct.pack(">HH", 30000, 30000) + jpeg[frame + 4 :], "limit"),
    ]:
        with pytest.raises(InvalidMessageError, match=expected_message):
            ImageDetector("DICT_6X6_250").detect_compressed("jpeg", data)


def test_bad_camera_info():
    detector = ImageDetector("DICT_6X6_250", SIZE)
    with pytest.raises(InvalidMessageError, match="not finite"):
        detector.set_camera([math.nan] * 9, [], "plumb_bob")
    with pytest.raises(InvalidMessageError, match="'omni' with 1 coefficients is unknown"):
        detector.set_camera(CAMERA.ravel(), [0.1], "omni")


def test_dictionary_names():
    assert detect(ImageDetector("6x6_250"), SCENE)[0] == [7]
    with pytest.raises(InputError, match=r"no dictionary 'DICT_6X6_25O'; did you mean 'DICT_6X6_250'"):
        ImageDetector("DICT_6X6_25O")


def test_on_the_systems_opencv():
    """Debian 12 and Jazzy have OpenCV 4.6, whose ArUco calls differ."""
    python, root = "/usr/bin/python3", Path(__file__).parents[2]
    version_command = [python, "-I", "-c", "import cv2, sys; print(cv2.__version__, *sys.version_info[:2])"]
    minimal_environment = {"PATH": os.defpath}
    version_result = (
        subprocess.run(version_command, env=minimal_environment, capture_output=True, text=True)
        if Path(python).exists()
        else None
    )
    version, *minor = (
        version_result.stdout.split() if version_result and version_result.stdout else [cv2.__version__]
    )
    if version == cv2.__version__ or minor != [str(part) for part in sys.version_info[:2]]:
        pytest.skip("the system has no other OpenCV for this version of Python")
    # pytest comes from this environment, which goes last on the path so that the system's cv2 wins.
    run = "import sys; sys.path += sys.argv[1:3]; import pytest; sys.exit(pytest.main(sys.argv[3:]))"
    paths = [str(root / "src"), str(Path(pytest.__file__).parents[1])]
    options = [__file__, "-q", "-p", "no:cacheprovider", "-k", "not systems_opencv"]
    result = subprocess.run(
        [python, "-IB", "-c", run, *paths, *options],
        env={**minimal_environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]


def test_a_bayer_image_that_was_compressed_as_grey_is_not_demosaiced():
    data, detector = (
        cv2.imencode(".jpg", marker_scene({7: (0.1, 0.0, 4.0)}))[1].tobytes(),
        ImageDetector("6X6_250"),
    )
    (grey,), (converted,) = (
        detector.search_compressed(f"{encoding}; jpeg compressed mono8", data)[1]
        for encoding in ("mono8", "bayer_rggb8")
    )
    assert converted.tolist() == grey.tolist()
