"""Finds the coordinate frames that belong to markers, and to the camera that detects them."""

import re
from collections import Counter, defaultdict

from bayes_belief.config_generator.candidate import SourceCandidate
from bayes_belief.config_generator.sampler import CAMERA_INFO_TYPE, IMAGE_TYPES, SAMPLE_SIZE, BagSampler
from bayes_belief.geometry.poses import Position
from bayes_belief.inputs.subscriptions import TF_MESSAGE
from bayes_belief.messages.roles import to_seconds

MAX_TF_MARKERS = 16  # each becomes a source
_MATCHED_FRAME_COUNT = 300  # the first detections, which are compared with TF
_MARKER_NAME_PATTERN = re.compile(
    r"marker|(?<![a-z])tag|aruco|april|board|fiducial|bundle|dock", re.IGNORECASE
)
_CAMERA_NAME_PATTERN = re.compile(r"cam|optical", re.IGNORECASE)
_ROBOT_NAME_PATTERN = re.compile(r"(link\d*|base|footprint|odom|optical(_frame)?)$", re.IGNORECASE)


def find_tf_markers(sampler: BagSampler, topic: str) -> dict[str, int | None]:
    """Return the frames on `topic` that look like markers, each with the number that ends its name.

    Such a frame has no children and is not named like a part of the robot. It also has two of three signs:
    the name of a marker, a camera as its parent, and a translation that changes, as a joint's rarely does.
    The number is None if a name lacks one, or if two frames have the same.
    """
    counts, parents, moving_frames = Counter[str](), dict[str, str](), set[str]()
    first_positions: dict[str, Position] = {}
    for _, parent, child, pose in sampler.read_transforms(topic, limit=10 * SAMPLE_SIZE):
        counts[child] += 1
        parents[child] = parent
        if first_positions.setdefault(child, pose[:3]) != pose[:3]:
            moving_frames.add(child)

    def is_marker(frame: str) -> bool:
        signs = (
            _MARKER_NAME_PATTERN.search(frame),
            _CAMERA_NAME_PATTERN.search(parents[frame]),
            frame in moving_frames,
        )
        is_leaf = frame not in parents.values()
        return is_leaf and not _ROBOT_NAME_PATTERN.search(frame) and sum(map(bool, signs)) >= 2

    frames = [frame for frame, _ in counts.most_common() if is_marker(frame)][:MAX_TF_MARKERS]
    numbers = {frame: int(match[0]) for frame in frames if (match := re.search(r"[0-9]{1,9}$", frame))}
    number_counts = Counter(numbers.values())
    return {frame: numbers[frame] if number_counts[numbers.get(frame, -1)] == 1 else None for frame in frames}


def find_marker_frame(sampler: BagSampler, candidate: SourceCandidate, marker_id: str) -> str | None:
    """Return the TF frame whose stamps best match the first detections of `marker_id`, or None.

    That is the tag's own frame or, if it has none, that of its bundle, which is sent for other tags too.
    """
    hit_times = [(stamp, arrival) for stamp, arrival, frame in candidate.frames if marker_id in frame.hits]
    if not (hit_times := hit_times[:_MATCHED_FRAME_COUNT]):
        return None
    (last_stamp, last_arrival), hit_stamps = hit_times[-1], {round(stamp, 4) for stamp, _ in hit_times}
    stamps_by_child: defaultdict[str, set[float]] = defaultdict(set)
    parents = {}
    for topic in sampler.list_topics(TF_MESSAGE):
        for stamp, parent, child, _ in sampler.read_transforms(topic, last_arrival + 2):
            parents[child] = parent
            if candidate.frames[0][0] - 1e-3 <= stamp <= last_stamp + 1e-3:
                stamps_by_child[child].add(round(stamp, 4))
    camera_frames = {frame.detections.frame.removeprefix("/") for _, _, frame in candidate.frames}
    matches = []
    for child in sorted(stamps_by_child.keys() - camera_frames - set(parents.values())):
        stamps, is_from_camera = stamps_by_child[child], parents[child] in camera_frames
        overlap = round(len(stamps & hit_stamps) / len(stamps | hit_stamps), 1)
        if overlap >= 0.5 or (is_from_camera and len(stamps & hit_stamps) >= 0.9 * len(hit_stamps)):
            ends_in_id = re.search(rf"(?<!\d){re.escape(marker_id.rpartition(':')[2])}$", child)
            matches.append(((overlap, is_from_camera, bool(ends_in_id)), child))
    return max(matches, key=lambda match: match[0])[1] if matches else None


def find_camera_frame(sampler: BagSampler, candidate: SourceCandidate) -> str | None:
    """Return the frame of a candidate's poses if its messages give another, or none, and the bag tells.

    stag_ros puts the name of each marker where the frame id belongs. The right frame is the parent of a
    transform that equals a detection or, failing that, the frame of a camera with the same stamps.
    """
    samples = [
        (stamp, arrival, frame.detections)
        for stamp, arrival, frame in candidate.frames
        if frame.detections.poses and frame.detections.oriented and not frame.detections.frame
    ][:_MATCHED_FRAME_COUNT]
    if not samples:
        return None
    given_frames = [set(detections.frames or ()) for _, _, detections in samples]
    positions = {
        (round(stamp, 4), pose[:3]) for stamp, _, detections in samples for pose in detections.poses or ()
    }
    frames = [
        parent
        for topic in sampler.list_topics(TF_MESSAGE)
        for stamp, parent, _, pose in sampler.read_transforms(topic, samples[-1][1] + 2)
        if (round(stamp, 4), pose[:3]) in positions and any(pose[:3])
    ]
    is_unreliable = any(len(names) > 1 or names == {""} for names in given_frames)
    if not frames and (is_unreliable or candidate.topic.type.startswith("stag_ros/")):
        stamps = {stamp for stamp, _ in positions}
        frames = [
            frame_id
            for topic in sampler.list_topics(CAMERA_INFO_TYPE) or sampler.list_topics(*IMAGE_TYPES)
            for _, (stamp, frame_id) in sampler.read_fields(topic, "header.stamp", "header.frame_id")
            if round(to_seconds(stamp), 4) in stamps
        ]
    is_unique = len(set(frames)) == 1
    return frames[0] if is_unique and any(names != {frames[0]} for names in given_frames) else None
