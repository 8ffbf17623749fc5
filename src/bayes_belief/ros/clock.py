"""The time that the tracker is told: the wall clock, or `/clock` with `use_sim_time`."""

import math
import time
from typing import Any

from bayes_belief.inputs.clock import Clock
from bayes_belief.outputs.diagnostics import Problem
from bayes_belief.outputs.messages import OK, WARN


class TrackerClock:
    """Follows `/clock` while there is one, and otherwise the wall clock, with no step at a change.

    A simulator that is paused keeps its publisher, so time stands still. With no `/clock` at all, time
    must still pass, or a dead detector's markers would stay confirmed.
    """

    def __init__(self, node: Any, tracker_clock: Clock) -> None:
        self._node, self._tracker_clock = node, tracker_clock
        self._ros_clock, self._topic = node.get_clock(), node.resolve_topic_name("/clock")
        self.simulated = False  # whether it follows /clock now
        self.use_sim_time = self._ros_clock.ros_time_is_active
        self._stopped_at = 0.0  # the ROS time when /clock was last found missing
        self._shift = 0.0
        self._offset = 0.0  # what it last gave the time line, for messages with no stamp
        self._latest = -math.inf  # the last wall time given

    def ros_time(self) -> float:
        """Return the time for the stamps of the node's own messages."""
        return float(self._ros_clock.now().nanoseconds / 1e9) if self.use_sim_time else time.time()

    def at(self, arrival: float) -> float:
        """Return the tracker's time for something that arrived at this wall time."""
        if self.use_sim_time:
            now = self.ros_time()
            if not self.simulated and now != self._stopped_at:
                self._switch(True)
            if self.simulated:
                return now + self._shift
        # A message from the back of a queue must not look like a clock that was set back.
        self._latest = arrival if arrival >= self._latest else min(self._latest, time.time())
        return self._latest + self._shift

    def check_publisher(self) -> Problem | None:
        """Notice that `/clock` has gone, or that `use_sim_time` was set. Return its status, if any."""
        self.use_sim_time = self._ros_clock.ros_time_is_active
        if self.simulated and not (self.use_sim_time and self._node.count_publishers(self._topic)):
            self._stopped_at = self.ros_time()
            self._switch(False)
        if not self.use_sim_time:
            return None
        if self.simulated:
            return Problem(OK, "ok")
        return Problem(WARN, f"no {self._topic}, though use_sim_time is set; timeouts follow the wall clock")

    def _switch(self, simulated: bool) -> None:
        tracker_clock = self._tracker_clock
        self.simulated = simulated
        if tracker_clock.now > -math.inf:
            self._shift = tracker_clock.now - (self.ros_time() if simulated else time.time())
            if simulated and tracker_clock.offset == self._offset:  # no stamp has set it
                tracker_clock.offset = self._offset = -self._shift
