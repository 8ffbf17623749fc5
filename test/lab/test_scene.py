"""What Gazebo and ros_gz_bridge are given, checked without either."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from bayes_belief.lab import topics
from bayes_belief.lab.labs import DockLab, SearchLab
from bayes_belief.lab.scene import DICTIONARY, write_scene
from bayes_belief.messages.images import ImageDetector

CONFIG = Path(__file__).parents[2] / "config"


@pytest.mark.parametrize("lab", [DockLab(), SearchLab()], ids=["dock", "search"])
def test_the_world_holds_everything_and_refers_only_to_its_own_textures(tmp_path, lab):
    world = ElementTree.parse(write_scene(lab.world, lab.camera, tmp_path))
    assert world.find(".//uri") is None
    solids = [each.get("name") for each in world.iter("collision")]
    assert sum(name.startswith("wall_") for name in solids) == len(lab.world.walls)
    assert sum(name.startswith("pillar_") for name in solids) == len(lab.world.pillars)
    textures = [(tmp_path / each.text).read_bytes() for each in world.iter("albedo_map")]
    found = [ImageDetector(DICTIONARY).detect_compressed("png", texture)[0] for texture in textures]
    assert found == [[marker.id] for marker in lab.world.markers]


def test_ros_gz_bridge_carries_what_our_bridge_does():
    entries = yaml.safe_load((CONFIG / "lab_bridge.yaml").read_text())
    carried = {each["topic_name"]: (each["ros_type_name"], each["direction"]) for each in entries}
    expected = {
        topic: (type, "GZ_TO_ROS") for topic, type in topics.SENSORS.items() if topic not in topics.DEMO
    }
    expected[topics.VELOCITY] = topics.TYPES[topics.VELOCITY], "ROS_TO_GZ"
    assert expected.items() <= carried.items()


def test_rviz_shows_only_topics_that_a_lab_has():
    displays = yaml.safe_load((CONFIG / "lab.rviz").read_text())["Visualization Manager"]["Displays"]
    shown = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    assert shown - topics.TYPES.keys() == {"/bayes_belief/visualization"}
