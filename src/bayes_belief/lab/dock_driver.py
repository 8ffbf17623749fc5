"""Drive down the corridor, and dock on forwarded poses."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from bayes_belief.lab.corridor import ROOM_END
from bayes_belief.lab.driving import Command, Driver, News, Sighting
from bayes_belief.lab.simulator import Velocity, steer
from bayes_belief.lab.world import Point, Pose

STANDOFF = 0.9  # metres from the marker at which the rover has docked
TURN_IN = 0.47  # it keeps to the corridor until the marker lies this many radians to a side
PRIOR_IN_CORRIDOR, PRIOR_BY_DOCK = 0.01, 0.5
DOCK_AREA = 5.5  # the x beyond which the dock may be in view
LAST_CHANCE = ROOM_END - 1.2  # the x at which a rover with no goal gives up


class DockDriver(Driver):
    """Any forwarded pose starts a docking run, and `patience` seconds without one aborts it."""

    patience = 2.0

    def __init__(self, speed: float) -> None:
        self.speed = speed
        #: The stamp and the goal of each docking run that it started.
        self.starts: list[tuple[int, Point]] = []
        self._track: deque[tuple[int, Pose]] = deque(maxlen=200)
        self._places: deque[Point] = deque(maxlen=5)
        self._last_sighting = 0
        self._turned_in = False

    def drive(self, stamp: int, pose: Pose, news: list[News]) -> Command:
        self._track.append((stamp, pose))
        for item in news:
            if isinstance(item, Sighting):
                self._sight(item)
        if stamp - self._last_sighting > self.patience * 1e9:
            self._places.clear()
            self._turned_in = False
        velocity = self._dock(pose) if self._places else self._patrol(pose)
        return Command(velocity, PRIOR_BY_DOCK if pose.x >= DOCK_AREA else PRIOR_IN_CORRIDOR)

    def _sight(self, sighting: Sighting) -> None:
        _, pose = min(self._track, key=lambda entry: abs(entry[0] - sighting.stamp))
        place = pose.to_world(sighting.ahead, sighting.left)
        if not self._places:
            self.starts.append((sighting.stamp, place))
        self._places.append(place)
        self._last_sighting = sighting.stamp

    def _dock(self, pose: Pose) -> Velocity:
        """Head for the median of the latest poses, so that one wild pose cannot swerve the rover."""
        goal = median(x for x, _ in self._places), median(y for _, y in self._places)
        if pose.distance(goal) <= STANDOFF:
            self.outcome = "docked"
            return Velocity()
        self._turned_in |= math.atan2(abs(goal[1]), goal[0] - pose.x) >= TURN_IN
        return steer(pose, goal, self.speed) if self._turned_in else self._patrol(pose)

    def _patrol(self, pose: Pose) -> Velocity:
        if pose.x >= LAST_CHANCE:
            self.outcome = "found no dock"
            return Velocity()
        return steer(pose, (pose.x + 1.0, 0.0), self.speed)


class OneLookDriver(DockDriver):
    """Stops at each x in `stops` for one look, and docks on the look that confirms the marker."""

    patience = math.inf

    def __init__(self, speed: float, stops: Sequence[float]) -> None:
        super().__init__(speed)
        self._stops = deque(stops)
        self._rest_until: int | None = None

    def drive(self, stamp: int, pose: Pose, news: list[News]) -> Command:
        onward = super().drive(stamp, pose, news).velocity
        if self.starts:
            return Command(onward)
        if self._rest_until is None and not self._stops:
            self.outcome = "found no dock"
            return Command()
        if self._rest_until is None:
            if self._stops[0] - pose.x > 0.01:
                return Command(Velocity(min(onward.speed, 3.0 * (self._stops[0] - pose.x)), onward.turn))
            self._stops.popleft()
            self._rest_until = stamp + 10**9 // 2
            return Command(look=True)
        if stamp >= self._rest_until:
            self._rest_until = None
        return Command()
