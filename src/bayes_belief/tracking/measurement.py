"""A detection in the frame of its track, and the change of viewpoint between two detections."""

from math import dist, hypot
from typing import NamedTuple

from bayes_belief.geometry.poses import IDENTITY, Pose, Quaternion, compose
from bayes_belief.tracking.algebra import ZERO, Vector, add_scaled, align_vectors, subtract
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.statistics import FADING_GAIN

MIN_DURATION = 1e-3  # s, between two detections with one stamp
_MIN_NORM, _MAX_NORM = 1e-6, 1e8  # a detector that could not solve a pose gives one outside these


class PoseMeasurement(NamedTuple):
    """One detection in the tracking frame: the fixed frame if the sensor's pose is known, else its own."""

    time: float
    position: Vector
    orientation: Quaternion
    is_oriented: bool  # False if the detector gave exactly the identity, as one of positions alone does
    origin: Vector  # the sensor's position
    direction: Vector  # the line of sight, as a unit vector
    range: float
    has_odometry: bool

    @property
    def max_lateral_speed(self) -> float:
        """The fastest that an object can cross the line of sight in the tracking frame, in m/s."""
        return PARAMETERS.max_speed + (0.0 if self.has_odometry else PARAMETERS.max_turn_rate * self.range)


def create_measurement(
    time: float, pose: Pose, sensor_pose: Pose | None, origin: Vector
) -> PoseMeasurement | None:
    """Return the measurement of a detector's `pose`, or None if that is zero, infinite or NaN."""
    x, y, z, i, j, k, w = pose
    norm = hypot(i, j, k, w)
    if not (_MIN_NORM < hypot(x, y, z) < _MAX_NORM and _MIN_NORM < norm < _MAX_NORM):
        return None
    pose = x, y, z, i / norm, j / norm, k / norm, w / norm
    is_oriented = pose[3:] != IDENTITY[3:]
    if sensor_pose:
        pose = compose(sensor_pose, pose)
    position = pose[:3]
    distance = max(dist(position, origin), _MIN_NORM)
    direction = add_scaled(ZERO, 1 / distance, subtract(position, origin))
    return PoseMeasurement(
        time, position, pose[3:], is_oriented, origin, direction, distance, sensor_pose is not None
    )


class Step(NamedTuple):
    """What changed between a track's previous measurement and its next."""

    duration: float  # s
    hit_interval: float  # s since the previous hit, which may be a repeat that updated no filter
    travel: float  # m, of the sensor
    #: The rotation of the line of sight, and the part of it that the sensor's travel explains.
    sight_rotation: Quaternion
    parallax: Quaternion
    is_static: bool  # whether the static motion model is selected
    #: The fraction of an independent sample that the measurement is worth: by travel alone, and in all.
    viewpoint_change: float
    independence: float
    #: Noise is learnt from the second difference d[k] - duration_ratio d[k-1], where d[k] = z[k] - z[k-1].
    #: It cancels a constant velocity, and its variance is noise_factor times that of z.
    duration_ratio: float
    noise_factor: float
    noise_weight: float  # low if unknown motion may outweigh the noise in that difference
    fading_gain: float  # the measurement's weight in the fading-memory mean of the innovations


def create_step(
    previous: PoseMeasurement,
    current: PoseMeasurement,
    previous_duration: float,
    last_hit_time: float,
    *,
    is_static: bool,
) -> Step:
    """`previous_duration` is that of the step before, or 0 if there was none."""
    duration = max(current.time - previous.time, MIN_DURATION)
    travel = dist(current.origin, previous.origin)
    decorrelation_time = PARAMETERS.decorrelation_time if is_static else PARAMETERS.min_decorrelation_time
    viewpoint_change = min(1.0, travel / current.range / PARAMETERS.decorrelation_angle)
    ratio = min(duration / previous_duration, 2.0) if previous_duration else 0.0
    hit_interval = min(max(current.time - last_hit_time, MIN_DURATION), duration)
    noise_weight = min(1.0, PARAMETERS.update_period / hit_interval) ** 2
    return Step(
        duration,
        hit_interval,
        travel,
        align_vectors(previous.direction, current.direction),
        align_vectors(previous.direction, subtract(previous.position, current.origin)),
        is_static,
        viewpoint_change,
        min(1.0, viewpoint_change + duration / decorrelation_time),
        ratio,
        2 * (1 + ratio + ratio * ratio),
        noise_weight if previous_duration else 0.0,
        max(FADING_GAIN, duration / (duration + PARAMETERS.decorrelation_time)),
    )
