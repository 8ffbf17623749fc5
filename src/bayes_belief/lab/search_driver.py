"""Follow `next_look` from bay to bay until the marker is found."""

from bayes_belief.lab.bays import SPOT_OFFSET, bay_at, bay_centre
from bayes_belief.lab.driving import Command, Decision, Driver, News, NextLook
from bayes_belief.lab.simulator import Velocity, steer, turn_by
from bayes_belief.lab.world import Pose

MOST_LOOKS = 30
REST = 10**9 // 2  # nanoseconds that it stands still after a look


class SearchDriver(Driver):
    """Takes one look on each visit to a bay, from its left and its right spot in turn."""

    def __init__(self, speed: float) -> None:
        self.speed = speed
        #: The bay of each look so far.
        self.looks: list[int] = []
        self._advice: int | None = None
        self._bay: int | None = None
        self._arrived = False
        self._rest_until = 0

    def drive(self, stamp: int, pose: Pose, news: list[News]) -> Command:
        for item in news:
            if isinstance(item, NextLook):
                self._advice = bay_at(item.place)
            elif isinstance(item, Decision) and item.decision == "confirmed":
                self.outcome = "gave up" if item.hypothesis == "other" else f"settled on {item.hypothesis}"
        if self.outcome or stamp < self._rest_until:
            return Command()
        if len(self.looks) >= MOST_LOOKS:
            self.outcome = "gave up"
            return Command()
        if self._bay is None:
            self._bay = self._advice
        return Command() if self._bay is None else self._visit(self._bay, stamp, pose)

    def _visit(self, bay: int, stamp: int, pose: Pose) -> Command:
        centre = bay_centre(bay)
        spot = centre[0] + SPOT_OFFSET * (1 if self.looks.count(bay) % 2 else -1), 0.0
        self._arrived |= pose.distance(spot) < 0.04
        if not self._arrived:
            return Command(steer(pose, spot, self.speed))
        if abs(pose.bearing(centre)) > 0.02:
            return Command(Velocity(0.0, turn_by(pose.bearing(centre))))
        self.looks.append(bay)
        self._bay = self._advice = None
        self._arrived, self._rest_until = False, stamp + REST
        return Command(look=True)
