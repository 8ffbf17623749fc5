"""The loop of every lab: simulate a frame, ask the beliefs, and let the driver decide."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple

from bayes_belief.lab.driving import Command, News, NextLook
from bayes_belief.lab.gazebo import Gazebo, Picture
from bayes_belief.lab.labs import D, Lab
from bayes_belief.lab.simulator import Frame, Simulator
from bayes_belief.lab.topics import Message, command_messages, news_in, sensor_messages
from bayes_belief.lab.world import Camera

#: Takes a step's messages, of which the last is the frame, and returns all that is published in answer.
Beliefs = Callable[[Sequence[Message]], list[Message]]
#: Turns a simulator's frame into the rover's messages, the frame's own last.
Sense = Callable[[Any, Camera], Iterable[Message]]


class Step(NamedTuple):
    frame: Frame | Picture
    sent: list[Message]
    news: list[News]


class Session(Generic[D]):
    """One run. Nothing moves between steps, so how long a step takes changes nothing."""

    def __init__(
        self, lab: Lab[D], simulator: Simulator | Gazebo, beliefs: Beliefs, sense: Sense = sensor_messages
    ) -> None:
        self._sense = sense
        self.lab, self._simulator, self._beliefs = lab, simulator, beliefs
        self.driver = lab.driver()
        self.command = Command()
        self._advice: list[News] = []

    def step(self) -> Step:
        frame = self._simulator.step(self.command.velocity)
        sent = [*command_messages(self.command), *self._sense(frame, self.lab.camera)]
        news = [item for message in self._beliefs(sent) for item in news_in(message)]
        # A reset in the first two seconds leaves the beliefs as they were, so no new advice follows it.
        standing = self._advice if frame.stamp == 10**9 // self.lab.camera.rate else []
        self.command = self.driver.drive(frame.stamp, frame.pose, standing + news)
        self._advice = [item for item in news if isinstance(item, NextLook)] or self._advice
        if frame.stamp > self.lab.time_limit * 1e9 and not self.driver.outcome:
            self.driver.outcome = "ran out of time"
        return Step(frame, sent, news)

    def reset(self) -> None:
        """Reset the simulator and start the drive again. The beliefs learn of it only from the stamps."""
        self._simulator.reset()
        self.driver = self.lab.driver()
        self.command = Command()
