"""A small recorded run with two gates, one for poses and one for closures."""

from support.bags import header, write_bag
from support.runs import BELIEFS, CAMERA, ICP, PLACE, START, pair, write_config

MARKERS = "aruco_opencv_msgs/msg/ArucoDetection"
DOCK, POSTER = {"x": 0.5, "z": 2.0}, {"x": -2.0, "z": 3.0}


def write_gated_config(folder, **forward):
    sources = {"camera": CAMERA | {"forward": {"topic": "dock", **forward}}, "icp": ICP}
    return write_config(
        folder / "rover.yaml", BELIEFS, sources | {"place": PLACE | {"forward": {"topic": "edges"}}}
    )


def write_gated_run(folder, dock=DOCK):
    """Write `bag` and `rover.yaml`: six seconds at 10 Hz, and return both paths.

    Tag 7 is missed from 3.0 s to 3.3 s. At 5 s a second 7 appears elsewhere, and at 4 s a ghost 23.
    Closure 500:20 passes its check, and 600:90 fails it.
    """
    messages = []
    for k in range(61):
        seen = [(7, dock)] * (not 30 <= k < 34) + [(23, POSTER)] * (k == 40) + [(7, POSTER)] * (k == 50)
        markers = [{"marker_id": id, "pose": {"position": position}} for id, position in seen]
        messages.append(
            ("/detections", MARKERS, t := START + k / 10, {"header": header(t), "markers": markers})
        )
    messages += [pair("/candidates", 1, 500, 20), pair("/checks", 2, 20, 500, 1)]
    messages += [pair("/candidates", 3, 600, 90), pair("/checks", 4, 600, 90, 0)]
    bag = write_bag(folder / "bag", sorted(messages, key=lambda message: message[2]))
    return bag, write_gated_config(folder, id=7)
