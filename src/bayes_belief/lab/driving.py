"""What a lab's driver is told, and what it decides. Drivers know nothing of ROS or the simulators."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from bayes_belief.lab.simulator import Velocity
from bayes_belief.lab.world import Point, Pose


class Sighting(NamedTuple):
    """A forwarded pose: where the marker was, seen from the rover at `stamp`."""

    stamp: int
    ahead: float
    left: float


class NextLook(NamedTuple):
    place: Point


class Change(NamedTuple):
    """One entry of `~/updates`."""

    stamp: int
    hypothesis: str
    probability: float
    prior: float
    likelihood_ratio: float


class Decision(NamedTuple):
    stamp: int
    hypothesis: str
    probability: float
    decision: str  # "confirmed" or "released"


class Heat(NamedTuple):
    """The cells of a search's heat map."""

    cells: list[int]


#: What the belief node can tell the rover.
News = Sighting | NextLook | Change | Decision | Heat


class Command(NamedTuple):
    velocity: Velocity = Velocity()
    prior: float | None = None  # for `prior_topic`
    look: bool = False  # for `trigger_topic`: the next frame counts


class Driver(ABC):
    """Steers by odometry and by what the belief node says, never by the detector."""

    #: How the run ended, once it has.
    outcome: str | None = None

    @abstractmethod
    def drive(self, stamp: int, pose: Pose, news: list[News]) -> Command:
        """Decide what to do until the next frame."""
