"""The replay harness: a suite against playing it, a bag of images, and the plugin's cost to others.

It needs two idle cores, and 2 GB in the temporary folder.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bayes_belief.bags.encode import serialize
from measure import BAYES_BELIEF, command, finish, report, side_by_side
from recordings import restamped, tag_bag, tag_frames
from support.bags import APRILTAGS, header, write_bag
from support.runs import CAMERA, write_config

BAGS, SECONDS, RATE = 20, 600, 30
IMAGE, IMAGE_FRAMES = "sensor_msgs/msg/Image", 2200  # of 640 by 480 colour pixels: 2 GB
PEAK = """
import re, sys
from bayes_belief.cli.main import main
assert main(sys.argv[1:]) == 0 and "cv2" not in sys.modules
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def suite(folder: Path) -> None:
    config, first = write_config(folder / "config.yaml"), tag_bag(folder / "first", SECONDS * RATE)
    bags = [shutil.copytree(first, folder / f"run{i}") for i in range(BAGS)]
    command(BAYES_BELIEF, "test", *bags, "--update", "--config", config, "--jobs", 2)()
    one, two = side_by_side([command(BAYES_BELIEF, "test", folder, "--jobs", n) for n in (1, 2)], rounds=3)
    played = BAGS * SECONDS
    report(f"Twenty 10-minute bags / playing them ({played / one:.0f}x)", one, played, "s", 1 / 500)
    report(f"The same with --jobs 2 / one job ({one / two:.2f}x)", two, one, "s", 1 / 1.6)


def camera_messages() -> Iterator[tuple[str, str, float, bytes]]:
    shape = {"height": 480, "width": 640, "step": 1920, "encoding": "rgb8"}
    image = serialize(IMAGE, {"header": header(1.0), **shape, "data": os.urandom(480 * 1920)})
    for t, detections in tag_frames(IMAGE_FRAMES):
        yield "/image", IMAGE, t, restamped(image, t)
        yield "/detections", APRILTAGS, t, detections


def images(folder: Path) -> None:
    """The process must not even import OpenCV, which is what decodes images."""
    for storage in ("mcap", "sqlite3"):
        bag = write_bag(folder / storage, camera_messages(), storage)
        size = sum(file.stat().st_size for file in bag.iterdir()) / 1e9
        for use, more in (("unused", {}), ("as frame_topic", {"frame_topic": "image"})):
            config = write_config(folder / "config.yaml", sources={"camera": CAMERA | more})
            words = sys.executable, "-c", PEAK, "replay", bag, "--config", config
            peak = int(subprocess.check_output(words).split()[-1]) * 1024 / 1e6
            report(f"Peak memory, {size:.1f} GB {storage}, images {use} / limit", peak, 300, "MB", 1)
        shutil.rmtree(bag)


def start_up(folder: Path) -> None:
    (folder / "test_other.py").write_text("def test(): pass\n")
    pytest = sys.executable, "-m", "pytest", "-q", "--rootdir", folder, folder
    with_plugin, without = side_by_side([command(*pytest), command(*pytest, "-p", "no:bayes_belief")], 21)
    report("Another project's pytest, with the plugin / without", with_plugin, without, "s", 1.05)


if __name__ == "__main__":
    for benchmark in (suite, images, start_up):
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(Path(scratch))
    finish()
