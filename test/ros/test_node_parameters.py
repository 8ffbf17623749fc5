"""The node's parameters, as `ros2 param` and other nodes' files meet them."""

import pytest
import yaml

from bayes_belief.config.load import change_config, load_config
from support.configs import marker_settings, write_config

pytest.importorskip("rclpy")
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import Parameter

EVERY_KIND = {
    "beliefs": {
        "tag": {"kind": "marker", "ids": [7, "dock"], "memory": float("inf")},
        "map": {"kind": "landmark", "ids": [1, 2], "x": [2.0, 2.0], "y": [0.0, 0.3]},
        "loop": {"kind": "loop_closure"},
        "room": {"kind": "one_of", "ids": ["yes", "007"]},
        "keys": {"kind": "search", "grid": {"resolution": 1.0, "size": [4, 3]}},
    },
    "sources": {
        "camera": {
            "belief": "tag",
            "topic": "a",
            "false_alarm_rate": 1e-6,
            "forward": {"topic": "dock", "id": 7},
        },
        "survey": {"belief": "map", "topic": "b", "view": {"half_angle": 0.5, "far": 5.0}},
        "slam": {"belief": "loop", "topic": "c"},
        "door": {"belief": "room", "topic": "d", "likelihoods": {"on": [0.8, 0.1], "7": [0.2, 0.9]}},
        "sweep": {"belief": "keys", "topic": "e", "id": 3, "view": {"half_angle": 0.5, "far": 5.0}},
    },
    "pose": {"topic": "odom"},
    "qos_overrides": {"/a": {"subscription": {"depth": 3}}},
}


def listed(live):
    names = live.call("list_parameters", ListParameters, ListParameters.Request()).result.names
    values = live.call("get_parameters", GetParameters, GetParameters.Request(names=names)).values
    messages = [ParameterMessage(name=name, value=value) for name, value in zip(names, values, strict=True)]
    return {each.name: Parameter.from_parameter_msg(each).value for each in messages}


def dump(live):
    """Write what `ros2 param dump` prints: nested keys under the node's full name, and null for no value."""
    tree = {}
    for name, value in listed(live).items():
        *outer, last = name.split(".")
        branch = tree
        for step in outer:
            branch = branch.setdefault(step, {})
        branch[last] = value.tolist() if hasattr(value, "tolist") else value
    file = live.folder / "dump.yaml"
    file.write_text(yaml.dump({f"{live.namespace}/bayes_belief": {"ros__parameters": tree}}))
    return file


def test_a_dump_loads_back_and_means_the_same(live):
    file = write_config(live.folder / "all.yaml", EVERY_KIND)
    node = live.start(file)
    assert live.set_parameter("sources.survey.false_alarm_rate", 0.02).successful
    before, dumped = listed(live), dump(live)
    node.stop()

    expected, replayed = (
        change_config(load_config(file), {"sources.survey.false_alarm_rate": 0.02}),
        load_config(dumped),
    )
    assert replayed == expected
    for name, source in replayed.sources.items():
        assert source.given == expected.sources[name].given  # so that the same rates are learnt
    live.start(dumped)
    assert listed(live) == before


def test_loading_a_dump_into_a_running_node_does_not_turn_null_into_a_name(live):
    live.start(marker_settings(source={"forward": {"topic": "dock", "id": 7}}))
    assert not live.set_parameter(
        "sources.camera.forward.tf_frame", "None"
    ).successful  # as `ros2 param load`


def test_only_parameters_with_a_value_or_that_can_be_set_are_listed(live):
    live.start(marker_settings(), "-p", "robot_name:=rover1")
    parameters = listed(live)
    assert not {"robot_name", "state_file", "sources.camera.dictionary"} & parameters.keys()
    assert parameters["sources.camera.timeout"] is None
    assert live.set_parameter("sources.camera.timeout", 2).successful
