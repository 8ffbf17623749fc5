"""What each launch file must do, written once for launch_testing and for plain subprocesses.

A scenario is a launch file, its arguments, and a check of the running system through `support.live`.
"""

import math
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bayes_belief.lab import topics
from bayes_belief.lab.gazebo import Picture
from bayes_belief.lab.labs import make_lab
from bayes_belief.lab.scene import _texture
from bayes_belief.lab.world import Pose
from support.configs import plain_settings, write_config
from support.stand_ins import TAG_FIELDS, TAGS, tags

ROOT = Path(__file__).parents[2]
BELIEF, LAB = "belief.launch.py", "lab.launch.py"


class Scenario(NamedTuple):
    file: str
    arguments: dict[str, str]  # {folder} is where `write_files` wrote
    check: Callable  # of a `Live`
    exit_code: int = 0  # the node's: after Ctrl-C, or by itself if it is not 0
    says: str = "listening to"

    def given(self, folder):
        return {name: value.format(folder=folder) for name, value in self.arguments.items()}


def write_files(folder):
    settings = plain_settings(source={"fields": TAG_FIELDS})
    write_config(folder / "my rover.yaml", settings)
    write_config(folder / "simulated.yaml", settings | {"use_sim_time": True})


def first_status(live, topic, stimulus=lambda: None):
    arrays = live.listen(topic)
    return live.until(lambda: stimulus() or live.wait(0.05) or arrays)[0]


def runs_the_example(live):
    assert [status.name for status in first_status(live, "/bayes_belief/beliefs").status] == ["tag", "loop"]


def answers_under_its_name(live):
    camera = live.publisher("/left/detections", TAGS)
    (status,) = first_status(live, "/left/gate/updates", lambda: camera.send(tags(1.0, [7]))).status
    assert {pair.key: pair.value for pair in status.values}["hypothesis"] == "7"


def keeps_time(simulated):
    def check(live):
        """Nothing publishes /clock, so simulated time stands at zero."""
        assert (first_status(live, "/bayes_belief/beliefs").header.stamp.sec == 0) == simulated

    return check


def drives_and_believes(name):
    def check(live):
        """Play Gazebo and its bridge: the rover stands still, with the lab's marker in view."""
        lab = make_lab(name, 2)
        scene = cv2.imdecode(np.frombuffer(_texture(lab.target.id, 32), np.uint8), cv2.IMREAD_COLOR)
        senders = {topic: live.publisher(topic, type) for topic, type in topics.SENSORS.items()}
        commands, updates = (
            live.listen(topics.VELOCITY, topics.TYPES[topics.VELOCITY]),
            live.listen(topics.UPDATES),
        )
        look = live.publisher(topics.LOOK, topics.TYPES[topics.LOOK], subscribers=0)
        place = Pose(lab.target.place[0], lab.target.place[1] - 1.0, math.pi / 2)
        stamps = count(10**9, 10**8)

        def film():
            look.send({})
            picture = Picture(next(stamps), place, place, scene)
            for message in topics.sensor_messages(picture, lab.camera):
                senders[message.topic].send(message.data)
            live.wait(0.05)

        live.until(lambda: film() or (updates and commands))
        assert updates[0].status[0].name == {"dock": "dock", "search": "target"}[name]

    return check


MINE, SIMULATED = {"config": "{folder}/my rover.yaml"}, {"config": "{folder}/simulated.yaml"}
HEADLESS = {"seed": "2", "gui": "false", "rviz": "false"}
SCENARIOS = {
    "defaults": Scenario(BELIEF, {}, runs_the_example),
    "named": Scenario(BELIEF, MINE | {"name": "gate", "namespace": "left"}, answers_under_its_name),
    "sim_time": Scenario(BELIEF, MINE | {"use_sim_time": "true"}, keeps_time(simulated=True)),
    "sim_time_from_file": Scenario(BELIEF, SIMULATED, keeps_time(simulated=True)),
    "sim_time_overridden": Scenario(
        BELIEF, SIMULATED | {"use_sim_time": "false"}, keeps_time(simulated=False)
    ),
    "missing_file": Scenario(BELIEF, {"config": "{folder}/absent.yaml"}, lambda live: None, 2, "absent.yaml"),
    "dock_lab": Scenario(LAB, HEADLESS | {"lab": "dock"}, drives_and_believes("dock")),
    "search_lab": Scenario(LAB, HEADLESS | {"lab": "search"}, drives_and_believes("search")),
}
