"""Finds the inputs in a bag that can give the robot's pose."""

import re
from typing import Any, NamedTuple

from bayes_belief.config_generator.sampler import SAMPLE_SIZE, BagSampler

_POSE_TYPES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
_MAP_FRAME_PATTERN = re.compile(r"(.*/)?(map|world)")


class PoseOption(NamedTuple):
    settings: dict[str, Any]  # of the top-level `pose`
    frame: str

    @property
    def is_map_frame(self) -> bool:
        return bool(_MAP_FRAME_PATTERN.fullmatch(self.frame))


def list_pose_options(sampler: BagSampler, detector_topic: str) -> list[PoseOption]:
    """Return the possible pose inputs of the robot that publishes `detector_topic`, the best first.

    Odometry is preferred to a map frame, because it does not jump. Other robots' namespaces are
    excluded.
    """
    options = []
    topics = sorted(
        sampler.bag.topics.values(),
        key=lambda topic: ("filtered" not in topic.name, len(topic.name)),
    )
    namespace_topics = [
        topic for topic in topics if topic.name.split("/")[:2] == detector_topic.split("/")[:2]
    ]
    for topic_group in (namespace_topics, topics):
        for topic in topic_group:
            is_pose = topic.type in _POSE_TYPES and re.search(r"/(robot_|current_|amcl_)?pose$", topic.name)
            if is_pose or topic.type == "nav_msgs/msg/Odometry":
                for _, (frame,) in sampler.read_fields(topic.name, "header.frame_id", limit=1):
                    if not is_pose or re.search("(map|world|odom)$", frame):
                        options.append(PoseOption({"topic": topic.name}, frame.removeprefix("/")))
        if options:
            break
    tf_topics = [topic for topic in ("/tf_static", "/tf") if topic in sampler.bag.topics]
    parents = {
        child: parent
        for tf_topic in tf_topics
        for _, parent, child, _ in sampler.read_transforms(tf_topic, limit=SAMPLE_SIZE)
    }
    robot_frames = sorted(frame for frame in parents if re.search("(^|/)base_(link|footprint)$", frame))
    if len({frame.rpartition("/")[0] for frame in robot_frames}) == 1:
        frame, ancestors = robot_frames[-1], []
        while (frame := parents.get(frame, "")) and frame not in ancestors:
            ancestors.append(frame)
        fixed_frames = [
            frame for frame in ancestors if frame.endswith("odom") or _MAP_FRAME_PATTERN.fullmatch(frame)
        ]
        options += [
            PoseOption({"map_frame": frame, "robot_frame": robot_frames[-1]}, frame) for frame in fixed_frames
        ]
    return sorted(options, key=lambda option: option.is_map_frame)
