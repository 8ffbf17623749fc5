"""The physical parameters of the pose tracker. Those of a detector's noise are in `models`."""

from typing import NamedTuple


class TrackerParameters(NamedTuple):
    """What the tracker assumes of robots, objects and clutter."""

    #: m/s per sqrt(s). The velocity of a moving object is a random walk of this intensity.
    acceleration_noise: float = 1.0
    #: m/s per sqrt(s). The same for a static object, which drifts with the errors of odometry and detector.
    drift_noise: float = 0.03
    #: m/s. The fastest that an object or a robot moves.
    max_speed: float = 2.0
    #: m/s. The standard deviation of the speed at which an object drifts if there is no odometry.
    relative_speed: float = 0.25
    #: rad/s. The fastest that a robot turns.
    max_turn_rate: float = 2.0
    #: rad/s. The standard deviation of a moving object's angular velocity.
    turn_rate: float = 0.3
    #: rad, and s. A detector repeats its error until the viewpoint has changed by this angle, or for
    #: this time at rest.
    decorrelation_angle: float = 0.01
    decorrelation_time: float = 1.0
    #: s. Two frames that are closer in time than this are not independent even in motion.
    min_decorrelation_time: float = 0.07
    #: Per frame and id. The clutter rate before any is measured, which is also its minimum.
    clutter_rate: float = 0.05
    #: s. A motion model stays selected, and a run of hits stays unbroken, for this time.
    hold_time: float = 1.5
    #: s. How long another track must be seen, and the primary track not, before it becomes primary.
    switch_delay: float = 3.0
    #: s. The same, if both were once seen in one frame.
    twin_switch_delay: float = 10.0
    #: s. The longest time between two updates of a track that moves, or whose estimate is forwarded.
    update_period: float = 0.2


PARAMETERS = TrackerParameters()
