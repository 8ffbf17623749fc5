"""The recent poses of frames, and a small TF tree that needs no tf2."""

import math
from collections import deque

from bayes_belief.geometry.poses import IDENTITY, Pose, compose, compute_relative_pose, interpolate

MAX_FRAMES = 1000
_KEPT_SECONDS = 30.0
_KEPT_POSES = 3000
_SAME_TIME = 1e-4
_SMOOTH_GAP = 0.5  # seconds; between poses that are further apart, nothing is known of the motion


class PoseHistory(deque[tuple[float, str, Pose]]):
    """The recent poses of one frame, oldest first: stamp, parent and pose."""

    skipped_pose: Pose | None = None  # the latest one, if it was skipped as an outlier

    def add(self, t: float, parent: str, pose: Pose) -> None:
        if not self or t >= self[-1][0]:
            self.append((t, parent, pose))
        else:
            self.insert(len(self) - self._later_than(t), (t, parent, pose))
        while len(self) > _KEPT_POSES or self[0][0] < t - _KEPT_SECONDS:
            self.popleft()

    def interpolate_at(self, t: float, timeout: float) -> tuple[str, Pose] | None:
        """Return the parent and the pose at `t`, unless the last pose before it is `timeout` old.

        The pose is interpolated, or extrapolated by up to one interval if the next has not yet come.
        """
        later = self._later_than(t + _SAME_TIME)
        if later == len(self):
            return None
        stamp, parent, pose = self[-1 - later]
        age = t - stamp
        if age > timeout + _SAME_TIME:
            return None
        if age > _SAME_TIME and len(self) > 1:
            other_stamp, other_parent, other = self[-later] if later else self[-2]
            gap = other_stamp - stamp
            if (
                age <= abs(gap) + _SAME_TIME
                and _SAME_TIME < abs(gap) <= _SMOOTH_GAP
                and other_parent == parent
            ):
                pose = interpolate(pose, other, age / gap)
        return parent, pose

    def get_exactly_at(self, t: float, parent: str) -> list[tuple[str, Pose]]:
        """Return the poses with this very stamp: under `parent`, or under any if that has never been one."""
        own: list[tuple[str, Pose]] = []
        others: list[tuple[str, Pose]] = []
        for stamp, own_parent, pose in reversed(self):
            if stamp < t - _SAME_TIME:
                break
            if stamp <= t + _SAME_TIME:
                (own if own_parent == parent else others).append((own_parent, pose))
        return own if own or (others and any(each[1] == parent for each in self)) else others

    def drop_after(self, t: float) -> None:
        for _ in range(self._later_than(t)):
            self.pop()

    def _later_than(self, t: float) -> int:
        count = 0
        for stamp, _, _ in reversed(self):
            if stamp <= t:
                break
            count += 1
        return count


class TransformBuffer:
    """Static and moving transforms, each from a child frame to its parent."""

    def __init__(self) -> None:
        self.dynamic: dict[str, PoseHistory] = {}
        self.added_frame_count = 0  # moving ones
        self._static: dict[str, tuple[str, Pose]] = {}
        self._rigid: dict[tuple[str, str], Pose] = {}  # the look-ups that crossed no moving transform

    def add_static(self, parent: str, child: str, pose: Pose) -> None:
        """Set a static transform. As in tf2, it replaces the history that the frame may have."""
        self._rigid.clear()
        self.dynamic.pop(child, None)
        self._static[child] = parent, pose
        if len(self._static) > MAX_FRAMES:
            del self._static[next(iter(self._static))]

    def is_static(self, parent: str, child: str, pose: Pose) -> bool:
        """Return whether `child` is currently a static frame with exactly this transform."""
        return self._static.get(child) == (parent, pose) and child not in self.dynamic

    def get_history(self, child: str) -> PoseHistory:
        """Return a moving frame's history, to add to. The frame that was heard of longest ago makes room."""
        if (history := self.dynamic.pop(child, None)) is None:
            history = PoseHistory()
            self.added_frame_count += 1
            self._rigid.clear()
        self.dynamic[child] = history
        if len(self.dynamic) > MAX_FRAMES:
            del self.dynamic[next(iter(self.dynamic))]
        return history

    def lookup(self, target: str, source: str, t: float, timeout: float) -> Pose | None:
        """Return the pose of the frame `source` in the frame `target` at `t`, if the tree joins them."""
        if rigid := self._rigid.get((target, source)):
            return rigid
        if not (paths := self._paths(target, source)):
            return None
        ends = []
        for path in paths:
            pose = IDENTITY
            for frame in path:
                link = (
                    self.dynamic[frame].interpolate_at(t, timeout)
                    if frame in self.dynamic
                    else self._static[frame]
                )
                if link is None:
                    return None
                pose = link[1] if pose is IDENTITY else compose(link[1], pose)
            ends.append(pose)
        pose = ends[1] if ends[0] is IDENTITY else compute_relative_pose(ends[0], ends[1])
        if self.dynamic.keys().isdisjoint(paths[0] + paths[1]) and len(self._rigid) < MAX_FRAMES:
            self._rigid[target, source] = pose
        return pose

    def get_latest_common_time(self, target: str, source: str) -> float:
        """Return the latest stamp that each moving link between two frames has reached, or else infinity."""
        links = [frame for path in self._paths(target, source) or () for frame in path]
        return min((self.dynamic[each][-1][0] for each in links if self.dynamic.get(each)), default=math.inf)

    def _paths(self, target: str, source: str) -> tuple[list[str], list[str]] | None:
        """Return the frames from each of two up to their nearest common ancestor, without it."""
        if not (self._static or self.dynamic):
            return ([], []) if target == source else None
        above_target, above_source = self._ancestors(target), self._ancestors(source)
        for depth, frame in enumerate(above_source):
            if frame in above_target:
                return list(above_target)[: above_target[frame]], list(above_source)[:depth]
        return None

    def _ancestors(self, frame: str) -> dict[str, int]:
        """Return a frame and each frame above it, with its depth."""
        depths: dict[str, int] = {}
        while frame not in depths:
            depths[frame] = len(depths)
            if history := self.dynamic.get(frame):
                frame = history[-1][1]
            elif frame in self._static:
                frame = self._static[frame][0]
        return depths
