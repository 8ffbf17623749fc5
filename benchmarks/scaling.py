"""The cost of one message as the tracker holds more, and of an image against OpenCV's detector."""

import itertools
import math
import random
from collections.abc import Callable, Iterator

import cv2

from bayes_belief import Tracker
from bayes_belief.bags.definitions import get_schemas
from bayes_belief.bags.encode import serialize
from bayes_belief.bags.reader import Topic
from measure import Job, finish, report, side_by_side
from recordings import START, restamped, tag_frame
from support.bags import APRILTAGS, header
from support.configs import marker_settings
from support.images import CAMERA, SIZE, marker_scene
from support.stand_ins import CANDIDATE_FIELDS, CLOSURE, closure

POSE, IMAGE, INFO = "geometry_msgs/msg/PoseStamped", "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
ROUNDS, BATCH = 15, 1000
Messages = Iterator[tuple[str, bytes, float]]


def bound(settings: dict[str, object], types: dict[str, str]) -> Tracker:
    tracker = Tracker.from_dict(settings, details=False)
    for topic, type in types.items():
        tracker.bind(topic, get_schemas(Topic(topic, type))[0])
    return tracker


def feeder(tracker: Tracker, messages: Messages, before: int, batch: int = BATCH) -> Job:
    """Feed `before` messages now, and return the job that feeds the next batch."""
    for message in itertools.islice(messages, before):
        tracker.receive(*message)
    batches = [list(itertools.islice(messages, batch)) for _ in range(ROUNDS)]
    turns = iter(batches)
    return lambda: [tracker.receive(*message) for message in next(turns)]


def markers(ids: int) -> Job:
    """Four tags in view, one of which changes every second."""
    times = ((i // 30, START + i / 30) for i in itertools.count())
    frames = (("/detections", tag_frame(t, [(s + k) % ids for k in range(4)]), t) for s, t in times)
    return feeder(bound(marker_settings(), {"/detections": APRILTAGS}), frames, before=30_000)


def sources(count: int) -> Job:
    """Cameras of one belief at 10 Hz. Each sees tag 7, and one of five others that changes every 2 s."""
    topics = [f"/camera{index}" for index in range(count)]
    settings = {
        "beliefs": {"tag": {"kind": "marker"}},
        "sources": {topic[1:]: {"belief": "tag", "topic": topic} for topic in topics},
    }
    times = ((index, START + index / count / 10) for index in itertools.count())
    frames = (
        (topics[index % count], tag_frame(t, [7, 10 + (index % count + int(t / 2)) % 5]), t)
        for index, t in times
    )
    return feeder(bound(settings, dict.fromkeys(topics, APRILTAGS)), frames, before=30 * count)


def candidates(held: int) -> Job:
    """One candidate in ten belongs to a true run. The tracker is reset to keep the small case small."""
    source = {"belief": "loop", "topic": "place", "fields": CANDIDATE_FIELDS, "run": {"steady_ratio": 2.0}}
    settings = {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"place": source}}
    tracker, chance = bound(settings, {"/place": CLOSURE}), random.Random(0)
    pairs = ((1000 + i, i if i % 200 < 20 else chance.randrange(900 + i)) for i in itertools.count())
    messages = (("/place", serialize(CLOSURE, closure(query, query, match)), query) for query, match in pairs)
    job = feeder(tracker, messages, before=held - BATCH)
    return job if held > BATCH else lambda: (tracker.reset(), job())


def landmarks(count: int) -> Job:
    """A square of landmarks a metre apart; the robot circles inside it, with about ten in view."""
    side = math.isqrt(count)
    places = {"x": [float(i % side) for i in range(count)], "y": [float(i // side) for i in range(count)]}
    belief = {"kind": "landmark", "ids": list(range(count)), **places}
    settings = marker_settings(belief, {"view": {"half_angle": 0.8, "far": 3.55}}, pose={"topic": "pose"})

    def messages() -> Messages:
        for i in itertools.count():
            t, yaw = START + i / 30, i / 50
            x, y = 4.5 + math.sin(yaw), 4.5 - math.cos(yaw)
            turn = {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
            pose = {"header": header(t), "pose": {"position": {"x": x, "y": y}, "orientation": turn}}
            ahead = [round(x + d * math.cos(yaw)) + side * round(y + d * math.sin(yaw)) for d in (1, 2, 3)]
            yield "/pose", serialize(POSE, pose), t
            yield "/detections", tag_frame(t, ahead), t

    return feeder(bound(settings, {"/detections": APRILTAGS, "/pose": POSE}), messages(), 600, 2 * BATCH)


def images(**source: object) -> tuple[Job, Job]:
    scene = marker_scene({id: (0.3 * id - 0.75, 0.1 * (id % 2), 1.6) for id in range(1, 5)})
    scene = cv2.add(cv2.GaussianBlur(scene, (3, 3), 0) // 2 + 60, cv2.randu(scene.copy(), 0, 12))
    colour = cv2.cvtColor(scene, cv2.COLOR_GRAY2BGR)
    image = {
        "header": header(1),
        "height": 480,
        "width": 640,
        "encoding": "bgr8",
        "step": 1920,
        "data": colour,
    }
    types = {"/detections": IMAGE} | ({"/camera_info": INFO} if source else {})
    tracker = bound(marker_settings(source={"dictionary": "DICT_6X6_250", **source}), types)
    if source:
        tracker.receive("/camera_info", serialize(INFO, {"k": CAMERA}), START)
    data = serialize(IMAGE, image)
    frames = (("/detections", restamped(data, START + i / 30), START + i / 30) for i in itertools.count())
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250))
    ours = feeder(tracker, frames, before=30, batch=20)
    assert len(tracker.beliefs["tag"].confirmed) == len(detector.detectMarkers(colour)[1]) == 4
    turns = iter([[colour.copy() for _ in range(20)] for _ in range(ROUNDS)])  # fresh frames, as ours are
    return ours, lambda: [detector.detectMarkers(frame) for frame in next(turns)]


def compare(label: str, make: Callable[[int], Job], large: int, small: int, target: float) -> None:
    ours, theirs = side_by_side([make(large), make(small)], ROUNDS)
    report(
        f"A message with {large:,} {label} / with {small:,}",
        ours / BATCH * 1e6,
        theirs / BATCH * 1e6,
        "us",
        target,
    )


if __name__ == "__main__":
    compare("ids seen", markers, 1000, 20, 1.3)
    compare("sources", sources, 160, 16, 1.3)
    compare("loop candidates", candidates, 100_000, 1000, 1.3)
    compare("landmarks", landmarks, 10_000, 100, 2)
    for label, more in [
        ("", {}),
        (", forwarding a pose", {"marker_size": SIZE, "forward": {"topic": "out", "id": 1}}),
    ]:
        ours, theirs = side_by_side(images(**more), ROUNDS)
        report(f"A 640x480 image{label} / OpenCV alone", ours * 50, theirs * 50, "ms", 1.1)
    finish()
