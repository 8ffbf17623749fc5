"""What a lab keeps of its run: the bag, the truth, and enough to draw it."""

from itertools import groupby
from typing import Any

from bayes_belief.bags.storage import Topic
from bayes_belief.bags.writer import BagWriter
from bayes_belief.lab.driving import Decision
from bayes_belief.lab.gazebo import Picture
from bayes_belief.lab.labs import Lab
from bayes_belief.lab.session import Step
from bayes_belief.lab.topics import TYPES
from bayes_belief.lab.world import Marker


class Record:
    def __init__(self, lab: Lab[Any], bag: BagWriter) -> None:
        self.lab, self._bag = lab, bag
        self._frames = 0
        #: Every decision that the beliefs made, across resets.
        self.decisions: list[Decision] = []
        #: The steps since the last reset, without their messages.
        self.steps: list[Step] = []
        #: The camera's picture when something was first confirmed.
        self.picture: Picture | None = None

    def add(self, step: Step) -> None:
        """The bag's log times keep rising through a reset, as a recorder's would."""
        self._frames += 1
        log_time = self._frames * 10**9 // self.lab.camera.rate
        for order, (topic, data) in enumerate(step.sent):
            self._bag.write(Topic(topic, TYPES[topic]), log_time + order, data)
        frame = step.frame
        if self.steps and frame.stamp <= self.steps[-1].frame.stamp:
            self.steps, self.picture = [], None
        decisions = [item for item in step.news if isinstance(item, Decision)]
        self.decisions += decisions
        if isinstance(frame, Picture):
            if not self.picture and any(item.decision == "confirmed" for item in decisions):
                self.picture = frame
            frame = frame._replace(pixels=frame.pixels[:0].copy())
        self.steps.append(Step(frame, [], step.news))

    def in_view(self, *markers: Marker) -> list[tuple[float, float]]:
        """Return the stamp intervals in which any of these was in view, by the simulator's true pose.

        They hold the frames on which a pillar hides it, since those are what a miss means.
        """
        lab, half_frame, wanted = self.lab, 0.5 / self.lab.camera.rate, set(markers)
        frames = (step.frame for step in self.steps)
        runs = groupby(
            frames, lambda frame: wanted.isdisjoint(lab.world.in_view(frame.true_pose, lab.camera))
        )
        times = [[frame.stamp / 1e9 for frame in run] for hidden, run in runs if not hidden]
        return [(run[0] - half_frame, run[-1] + half_frame) for run in times]

    def truth_text(self, *posters: Marker) -> str:
        """Return a truth file of when the real marker, or one of these posters, was in view."""
        spans = [f"{start:.2f},{end:.2f}" for start, end in self.in_view(self.lab.target, *posters)]
        return "hypothesis,start,end\n" + "".join(f"{self.lab.target.id},{span}\n" for span in spans or [","])
