"""One pose track: its filters, and its score in a sequential probability ratio test against clutter.

The score is the log-odds that the track is a real object. For a hit z, with the clutter rate r:

    L = p(z | track) / (r p(z | clutter))
    score += log(L / (k L + 1 - k))

Clutter repeats its own pose with probability k, so no single hit is worth more than log(1 / k).
L is that of the range alone; see `association`.
"""

from itertools import count
from math import exp, inf, log

from bayes_belief.geometry.poses import IDENTITY, Pose, compose
from bayes_belief.tracking.algebra import Vector, rotate
from bayes_belief.tracking.association import (
    Association,
    compute_clutter_log_densities,
    compute_track_log_densities,
)
from bayes_belief.tracking.measurement import MIN_DURATION, PoseMeasurement, create_step
from bayes_belief.tracking.models import MeasurementModel
from bayes_belief.tracking.orientation import OrientationHypotheses
from bayes_belief.tracking.parameters import PARAMETERS
from bayes_belief.tracking.persistent_errors import compute_sample_weight, is_cluster_inlier
from bayes_belief.tracking.position import PositionFilter
from bayes_belief.tracking.statistics import FADING_GAIN

INITIAL_SCORE, CONFIRMATION_SCORE, MAX_SCORE = log(0.3 / 0.7), log(0.95 / 0.05), 100.0
DECISIVE_SCORE = 15.0  # with which a track confirms its id, and may replace a primary track of any score
CLUTTER_REPEAT_PROBABILITY = 0.1
MISS_PROBABILITY = 0.4  # that a frame with the id lacks a real object of that id
UNCERTAIN_CLUTTER_RATE = 0.5  # per frame
UNKNOWN_VARIANCE = 1e6  # of an orientation that is not measured
_TRACK_IDS = count(1)


class PoseTrack:
    """A pose at which one camera sees one id."""

    def __init__(self, measurement: PoseMeasurement, model: MeasurementModel, frame_number: int) -> None:
        self.track_id, self.score = next(_TRACK_IDS), INITIAL_SCORE
        self.pose: Pose = measurement.position + IDENTITY[3:]  # the estimate
        self.first = self.latest = measurement  # the first and the latest that updated the filters
        self.last_hit_time = self.run_start_time = measurement.time
        self.hit_count, self._first_frame_number = 1, frame_number
        self.sensor_speed = 0.0  # m/s, before `latest`
        #: The verdict on the latest hit. A flip has the position of the track, but not its orientation.
        self.is_outlier = self.is_flipped = False
        self.is_excluded = self.was_accepted = False  # see `record_verdict`
        self.is_primary, self.first_primary_time = False, inf
        self.covisible_tracks: set[PoseTrack] = set()  # seen in one frame with this one, so other objects
        self.position_filter = PositionFilter(measurement, model)
        self._orientation: OrientationHypotheses | None = None
        self.set_model(model, measurement)
        self._update_count, self._step_duration, self._mean_hit_interval = 1, 0.0, 0.0
        self._sample_weight, self._hit_evidence = 1.0, 0.0  # of `latest`
        self._repeat_position: Vector | None = None  # of the latest repeat, until it is applied

    @property
    def is_confirmed(self) -> bool:
        return self.score > CONFIRMATION_SCORE

    @property
    def is_moving(self) -> bool:
        return self.latest.time < self.position_filter.moving_until

    @property
    def probability(self) -> float:
        return 1 / (1 + exp(min(-self.score, MAX_SCORE)))

    def set_model(self, model: MeasurementModel, measurement: PoseMeasurement) -> None:
        """Use `model` from `measurement` on. If it has an orientation, that starts from `measurement`."""
        self.model = model
        if model.create_orientation_filter:
            self._orientation = OrientationHypotheses(model.create_orientation_filter, measurement)
            self.pose = self.pose[:3] + measurement.orientation

    def is_established(self, frame_number: int, false_alarm_rate: float) -> bool:
        """Return whether the latest hit continues a run that false alarms of the id cannot explain."""
        if self.run_start_time == self.last_hit_time:
            return False
        if self.was_accepted:
            return True
        max_false_alarm_count = 1.5 * false_alarm_rate * (frame_number - self._first_frame_number)
        return self.score > DECISIVE_SCORE and self.hit_count > max_false_alarm_count

    def associate(self, measurement: PoseMeasurement, clutter_rate: float) -> Association:
        """Compare a measurement with the likeliest motion since the latest one."""
        static, moving = self.position_filter.compute_innovations(measurement)
        gap_log_prior = moving_log_prior = self._compute_gap_log_probability(measurement.time)
        if self._update_count > 2 and not self.is_moving:
            # A static object starts to move once in `hold_time`.
            interval = max(self._mean_hit_interval, PARAMETERS.min_decorrelation_time)
            moving_log_prior += log(min(interval / PARAMETERS.hold_time, 1.0))
        hypotheses = [(0.0, static), (moving_log_prior, moving)]
        if not measurement.has_odometry:  # the robot's own slow motion
            drift = PARAMETERS.relative_speed * (measurement.time - self.latest.time)
            hypotheses.append((gap_log_prior, static.add_variance(drift**2)))
        density, range_density = compute_track_log_densities(hypotheses)
        clutter, range_clutter = compute_clutter_log_densities(self.model, static, measurement.range)
        # Until the score is decisive, the track's own hits may all be clutter.
        range_rate = max(clutter_rate, UNCERTAIN_CLUTTER_RATE * (self.score < DECISIVE_SCORE))
        return Association(
            density - clutter - log(clutter_rate),
            range_density - range_clutter - log(range_rate),
            static,
            moving,
        )

    @property
    def is_noisy(self) -> bool:
        return self._sample_weight < 1

    @property
    def is_static(self) -> bool:
        """Whether the static motion model is selected. It needs odometry, and three updates to judge by."""
        return self.latest.has_odometry and not self.is_moving and self._update_count > 2

    @property
    def is_mature(self) -> bool:
        """Whether it is old enough for its noise to be learnt, and for a slow motion to have shown."""
        return self.latest.time - self.first.time > PARAMETERS.hold_time

    @property
    def is_turning(self) -> bool:
        return bool(self._orientation and self._orientation.current.is_turning(self.latest.time))

    def count_repeat(self, time: float, position: Vector) -> None:
        """Count a hit that repeats `latest`. It is as much evidence as that was, but updates no filter."""
        if self.score < MAX_SCORE:
            independence = (time - self.last_hit_time) / PARAMETERS.min_decorrelation_time
            self.score += self._hit_evidence * min(independence, 1.0)
        self._repeat_position = position
        self._count_hit(time)

    def apply_latest_repeat(self) -> None:
        """Update the moving model with the latest repeat, if there is one that it has not yet used."""
        if position := self._repeat_position:
            moving, noise = self.position_filter.moving, self.position_filter.get_noise(self.latest)
            moving.update(self.last_hit_time, position, self.latest.direction, noise)
            self.pose = moving.position + self.pose[3:]
            self._repeat_position = None

    def _count_hit(self, time: float) -> None:
        interval, mean = max(time - self.last_hit_time, MIN_DURATION), self._mean_hit_interval
        if interval > PARAMETERS.switch_delay + 2 * mean:
            self.run_start_time = time
        self._mean_hit_interval = mean + FADING_GAIN * (min(interval, 4 * mean) - mean) if mean else interval
        self.last_hit_time = time
        self.hit_count += 1

    def count_miss(self, duration: float) -> None:
        """Count a frame, `duration` seconds after the one before, that has the id only elsewhere."""
        independence = min(1.0, duration / PARAMETERS.min_decorrelation_time)
        score = self.score + self._sample_weight * independence * log(MISS_PROBABILITY)
        self.score = max(score, DECISIVE_SCORE) if self.score >= DECISIVE_SCORE else score  # only occluded

    def update(self, measurement: PoseMeasurement, association: Association) -> None:
        """Update the filters, the score and the verdict with an associated measurement."""
        is_static = self.is_static
        # Skip clutter that is close to the track.
        if is_static and association.fits_neither_model():
            self.is_outlier, self.is_flipped = True, False
            self._count_hit(measurement.time)
            return
        step = create_step(
            self.latest, measurement, self._step_duration, self.last_hit_time, is_static=is_static
        )
        orientation, is_inlier = self._orientation, True
        if orientation:
            is_inlier = orientation.update(measurement, step)
            self.is_flipped = not is_inlier or orientation.current.is_mirrored
        if self.is_mature:
            self.position_filter.moving.select_noise(measurement, step, is_moving=self.is_moving)
        self.position_filter.update_moving(self.latest, measurement, step)
        if is_inlier:
            self.position_filter.update_static(measurement, step, association.static_innovation)
        self.latest, self._step_duration = measurement, step.duration
        self._update_count += 1
        self.sensor_speed = step.travel / step.duration

        if orientation and self.model.has_persistent_errors:
            noises = self.position_filter.range_noise, orientation.current.noise
            self._sample_weight = compute_sample_weight(noises, measurement.range)
        self._update_score(association.range_log_ratio if is_inlier else 0.0, step.hit_interval)
        if orientation and is_inlier and self.is_noisy and measurement.has_odometry:
            residuals = association.static_innovation, orientation.current.squared_residual
            sample_count = self.score / -log(CLUTTER_REPEAT_PROBABILITY)
            is_inlier = is_cluster_inlier(self.model, *residuals, measurement.range, sample_count)
        self.is_outlier = not is_inlier
        rotation = orientation.current.get_estimate() if orientation else IDENTITY[3:]
        self.pose = self.position_filter.moving.position + rotation
        self._count_hit(measurement.time)

    def record_verdict(self, *, is_accepted: bool, is_excluded: bool) -> None:
        """Record the belief's verdict on the latest hit. While a map excludes a track, it is not primary."""
        self.was_accepted, self.is_excluded = self.was_accepted or is_accepted, is_excluded
        self.is_primary = self.is_primary and not is_excluded

    def get_covariance(self) -> tuple[float, ...]:
        """Return the 6 by 6 covariance of `pose`, by rows, about the axes of the tracking frame."""
        angle_variances = UNKNOWN_VARIANCE, UNKNOWN_VARIANCE
        if self._orientation:
            angle_variances = self._orientation.current.get_variances()
        position = _create_matrix(self.latest.direction, *self.position_filter.get_variances(self.latest))
        angle, zeros = _create_matrix(self.latest.direction, *angle_variances), [0.0] * 3
        rows = [row + zeros for row in position] + [zeros + row for row in angle]
        return tuple(value for row in rows for value in row)

    def transform(self, correction: Pose) -> None:
        """Move the track into another tracking frame, in which the old one has the pose `correction`."""
        self.apply_latest_repeat()
        self.position_filter.transform(correction)
        self.first, self.latest = (_transform(each, correction) for each in (self.first, self.latest))
        pose = compose(correction, self.pose)
        self.pose = pose if self._orientation else pose[:3] + IDENTITY[3:]
        if self._orientation:
            self._orientation.transform(correction[3:])

    def _update_score(self, log_ratio: float, duration: float) -> None:
        ratio, repeat = exp(min(log_ratio, MAX_SCORE)), CLUTTER_REPEAT_PROBABILITY
        weight = self._sample_weight * min(1.0, duration / PARAMETERS.min_decorrelation_time)
        self._hit_evidence = log(max(ratio / (repeat * ratio + 1 - repeat), MISS_PROBABILITY))
        score = self.score + weight * self._hit_evidence
        if not self.is_confirmed:  # after a long gap it is at worst a new track
            gap = self._sample_weight * self._compute_gap_log_probability(self.latest.time)
            score = max(score + gap, min(score, INITIAL_SCORE))
        self.score = min(score, MAX_SCORE)

    def _compute_gap_log_probability(self, time: float) -> float:
        """Return the log-probability of so long a gap between hits, which has a Pareto tail."""
        gap, usual_gap = time - self.last_hit_time, 2 * self._mean_hit_interval
        return 2 * log(usual_gap / gap) if 0 < usual_gap < gap else 0.0


def _create_matrix(direction: Vector, along: float, across: float) -> list[list[float]]:
    """Return the 3 by 3 covariance with these variances along and across a unit vector."""
    return [
        [(along - across) * a * b + across * (row == column) for column, b in enumerate(direction)]
        for row, a in enumerate(direction)
    ]


def _transform(measurement: PoseMeasurement, correction: Pose) -> PoseMeasurement:
    pose = compose(correction, measurement.position + measurement.orientation)
    return measurement._replace(
        position=pose[:3],
        orientation=pose[3:],
        origin=compose(correction, measurement.origin + IDENTITY[3:])[:3],
        direction=rotate(correction[3:], measurement.direction),
    )
