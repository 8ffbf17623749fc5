"""Stage 4: adding the poses of the robot and of the sensor to a sample."""

import math
from dataclasses import dataclass

from bayes_belief.errors import WarningLog
from bayes_belief.geometry.poses import Pose, compose, make_planar_pose, project_to_plane
from bayes_belief.inputs.jumps import JumpDetector
from bayes_belief.inputs.pose_buffer import PoseBuffer
from bayes_belief.messages.detections import get_best_scores
from bayes_belief.settings.detector import DetectorConfig
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.types import DetectionFrame, Detections, Observation, Reading, Sample

MISSING_POSE_TIMEOUT = 5.0  # seconds of frames without the robot's pose that cause a warning


@dataclass(slots=True)
class PoseOptions:
    """What the streams of one source need from the pose buffer, and the poses that replace it."""

    needs_robot_pose: bool  # no miss counts without it
    tracks_poses: bool  # even an empty frame needs the sensor's pose
    detects_jumps: bool  # of the localisation, which only pose tracks and their filters use
    mount: Pose | None = None  # the sensor's pose on the robot, from the settings or from a program
    robot: Pose | None = None  # from a program


class PoseLookup:
    """Turns the samples of one stream into observations."""

    def __init__(self, poses: PoseBuffer, options: PoseOptions, log: WarningLog) -> None:
        self._poses, self._options, self._log = poses, options, log
        self._frame_count = 0
        self._jumps = JumpDetector()
        self._missing_since = math.inf  # the stamp from which the frames have had no robot pose
        self._sensor_frame, self._is_oriented = "", True  # of the latest poses; empty frames reuse them

    def reset(self) -> None:
        """Start counting jumps again, as the filters do. A simulator's reset is not a jump."""
        self._jumps = JumpDetector()

    def make_observation(self, sample: Sample, config: SourceConfig) -> Observation:
        content = sample.content
        if not isinstance(content, Detections):
            if isinstance(content, Reading) and (robot := self.lookup_robot_pose(sample.time)):
                return Reading(content.value, project_to_plane(robot))
            return content
        assert isinstance(config, DetectorConfig)
        hits = get_best_scores(config, content) if content.scores else dict.fromkeys(content.names)
        poses, jumps = self._poses, self._jumps
        frame_number = self._frame_count = self._frame_count + 1
        if not (robot := self.lookup_robot_pose(sample.time)):
            jumps.clear_pose()
            return DetectionFrame(
                hits, content, None, None, None, "", poses.robot_frame, frame_number, jumps.jump_count
            )
        planar_robot, sensor = project_to_plane(robot), None
        if self._options.detects_jumps:
            jumps.update(sample.time, planar_robot)
        if content.poses or self._options.tracks_poses:
            sensor = self._lookup_sensor_pose(sample.time, content, robot, config)
        return DetectionFrame(
            hits, content, planar_robot, robot, sensor, poses.fixed_frame, poses.robot_frame, frame_number,
            jumps.jump_count, jumps.turn_rate,
        )  # fmt: skip

    def lookup_robot_pose(self, timestamp: float) -> Pose | None:
        options, poses = self._options, self._poses
        if options.robot:
            return options.robot
        if not poses.is_configured:
            if options.needs_robot_pose:
                self._log.warn_once("pose", "a frame has no robot pose, so no miss counts; pass `robot`")
            return None
        robot = poses.lookup_robot_pose(timestamp)
        self._missing_since = math.inf if robot else min(self._missing_since, timestamp)
        if timestamp - self._missing_since > MISSING_POSE_TIMEOUT and options.needs_robot_pose:
            advice = poses.get_missing_pose_advice()
            self._log.warn_once("pose", f"its frames have no robot pose, so no miss counts; {advice}")
        return robot

    def _lookup_sensor_pose(
        self, timestamp: float, detections: Detections, robot: Pose, config: SourceConfig
    ) -> Pose | None:
        """Return the pose, in the fixed frame, of the frame that the detections' poses are given in."""
        if detections.frames or not detections.oriented:
            self._sensor_frame = detections.frames[0] if detections.frames else ""
            self._is_oriented = detections.oriented
        if self._options.mount:
            return compose(robot, self._options.mount)
        if not self._is_oriented:  # range and bearing are measured from the robot itself
            return compose(robot, make_planar_pose(0.0, 0.0, config.view.yaw if config.view else 0.0))
        frame = self._sensor_frame or detections.frame
        return self._poses.lookup_sensor_pose(frame, timestamp, robot) if frame else None
