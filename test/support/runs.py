"""A small recorded run with known decisions, for the tests of the replay harness."""

import re

import yaml

from bayes_belief.cli.main import main
from support import configs
from support.bags import APRILTAGS, apriltags, header, write_bag

START = 1_700_000_000.0
PAIR = "std_msgs/msg/Int32MultiArray"
CAMERA = {"belief": "tag", "topic": "detections"}
PLACE = {"belief": "loop", "topic": "candidates", "fields": {"query": "data[0]", "match": "data[1]"}}
ICP = PLACE | {"topic": "checks", "detection_rate": 0.95, "false_alarm_rate": 0.01}
ICP["fields"] = PLACE["fields"] | {"passed": "data[2]"}
BELIEFS = {"tag": {"kind": "marker", "ids": [7]}, "loop": {"kind": "loop_closure"}}
SOURCES = {"camera": CAMERA, "place": PLACE, "icp": ICP}


def write_config(path, beliefs=None, sources=None, **more):
    """By default, one marker belief and one camera."""
    parameters = {"beliefs": beliefs or {"tag": {"kind": "marker"}}, "sources": sources or {"camera": CAMERA}}
    return configs.write_config(path, parameters | more)


def frames(seen, count, rate=10, first=0):
    """Frame k, at k / rate seconds from the start, holds the ids `seen(k)`."""
    times = ((k, START + k / rate) for k in range(first, first + count))
    return [("/detections", APRILTAGS, t, apriltags(t, seen(k))) for k, t in times]


def pair(topic, t, *data):
    return topic, PAIR, START + t, {"data": list(data)}


def write_run(folder):
    """Write `bag` and `rover.yaml`: twelve seconds, and return both paths.

    Tag 7 is there from 3 s to 8 s, and is missed at 5 s and 6 s. Tag 381 is a ghost at 1 s.
    Closure 500:20 passes its check, 600:90 fails it, and 700:300 passes and then fails.
    """
    messages = frames(lambda k: [7] * (30 <= k < 80 and k not in (50, 60)) + [381] * (k == 10), 121)
    for t, query, match, verdicts in ((2, 500, 20, [1]), (4, 600, 90, [0]), (6, 700, 300, [1, 0])):
        messages.append(pair("/candidates", t, query, match))
        messages += [pair("/checks", t + 1 + i, query, match, passed) for i, passed in enumerate(verdicts)]
    bag = write_bag(folder / "bag", sorted(messages, key=lambda message: message[2]))
    return bag, write_config(folder / "rover.yaml", BELIEFS, SOURCES)


def write_late_find(folder):
    """Write `bag` and `rover.yaml`: a search whose silent detector first speaks after 10 s of 12."""
    pose = {"orientation": {"w": 1.0}}
    messages = []
    for t in (START + k / 10 for k in range(121)):
        messages.append(
            ("/pose", "geometry_msgs/msg/PoseStamped", t, {"header": header(t, "map"), "pose": pose})
        )
        if t >= START + 10:
            messages.append(("/detections", APRILTAGS, t, apriltags(t, [7])))
    beliefs = {
        "map": {"kind": "landmark", "ids": [9], "x": [-2.0], "y": [0.0]},
        "dock": {"kind": "search", "grid": {"size": [4, 4], "resolution": 1.0}, "other": 0.1},
    }
    camera = CAMERA | {"view": {"half_angle": 0.6, "far": 3.0}, "frame_period": 0.1}
    sources = {"a": camera | {"belief": "map"}, "b": camera | {"belief": "dock", "id": 7}}
    config = write_config(folder / "rover.yaml", beliefs, sources, pose={"topic": "pose"})
    return write_bag(folder / "bag", messages), config


def command(capsys, *words):
    """Run `bayes-belief` in this process, and return its status, output and errors."""
    status = main([str(word) for word in words])
    return status, *capsys.readouterr()


def figures(page):
    """Return each score of a report by its label, the raw value first."""
    cards = re.findall(r"(?s)<dt>(.*?) <small>(.*?)</div>", page.read_text())
    return {label: re.findall(r"<b>(.*?)</b>", body) for label, body in cards}


def generate_settings(capsys, bag):
    """Return the parameters in the file that `init` prints for `bag`."""
    (node,) = yaml.safe_load(command(capsys, "init", bag)[1]).values()
    return node["ros__parameters"]
