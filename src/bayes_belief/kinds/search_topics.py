"""The topics of a search."""

import math
from functools import partial

import numpy as np

from bayes_belief.filters.search.belief import SearchBelief
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.kinds.base import KindTopic, Message


def make_search_topics(belief: SearchBelief, map_frame: str) -> list[KindTopic]:
    config = belief.config
    goal_topic = "geometry_msgs/msg/PoseStamped", partial(_build_goal_message, belief, map_frame)
    if config.grid:
        map_topic = KindTopic(
            "map", "nav_msgs/msg/OccupancyGrid", partial(_build_map_message, belief, map_frame)
        )
        topics = [KindTopic("next_look", *goal_topic), map_topic]
    else:
        topics = [KindTopic("next_look", "std_msgs/msg/String", lambda _: {"data": belief.next_look().place})]
        if config.x:
            topics.append(KindTopic("next_goal", *goal_topic))
    if config.other:
        topics.append(KindTopic("give_up", "std_msgs/msg/Bool", lambda _: {"data": belief.should_give_up()}))
    return topics


def _build_goal_message(belief: SearchBelief, frame_id: str, stamp: Message) -> Message | None:
    goal = belief.next_look().goal
    return (
        {"header": {"stamp": stamp, "frame_id": frame_id}, "pose": _build_pose_message(goal)}
        if goal
        else None
    )


def _build_map_message(belief: SearchBelief, frame_id: str, stamp: Message) -> Message | None:
    """Return an OccupancyGrid in which the most probable cell is 100. Walls and unknown cells are -1."""
    heat_map = belief.heat_map()
    if heat_map is None:
        return None
    cell_values = heat_map.probabilities
    cell_values *= 100 / np.nanmax(cell_values)
    np.fmax(np.rint(cell_values, out=cell_values), -1, out=cell_values)  # fmax replaces NaN
    height, width = cell_values.shape
    info = {"map_load_time": stamp, "resolution": heat_map.resolution, "width": width, "height": height}
    return {
        "header": {"stamp": stamp, "frame_id": frame_id},
        "info": info | {"origin": _build_pose_message(heat_map.origin)},
        "data": cell_values.astype(np.int8).ravel(),
    }


def _build_pose_message(pose: RobotPose) -> Message:
    return {
        "position": {"x": pose.x, "y": pose.y, "z": 0.0},
        "orientation": {"x": 0.0, "y": 0.0, "z": math.sin(pose.yaw / 2), "w": math.cos(pose.yaw / 2)},
    }
