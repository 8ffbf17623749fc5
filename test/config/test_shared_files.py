"""Parameter files that other nodes read too, and those that `ros2 param dump` writes."""

import pytest

from bayes_belief import InputError
from bayes_belief.config.load import load_config, make_config
from support.configs import marker_settings, write_config

PLAIN = make_config(marker_settings())
OURS = """
  ros__parameters:
    beliefs: {tag: {kind: marker}}
    sources: {camera: {belief: tag, topic: detections, %s}}
"""


@pytest.mark.parametrize(
    "others",
    [
        {"robot_name": "rover1", "autostart": True},
        {"publish_tf": True, "publish_frequency": 50.0, "update_rate": 20, "map_file": "a.yaml"},
        {"pose0": "/amcl_pose", "pose_graph": {"size": 3}, "tag": {"ids": [1], "sizes": [0.2]}},
    ],
)
def test_other_nodes_keys_under_a_wildcard_are_ignored(tmp_path, others):
    assert load_config(write_config(tmp_path / "c.yaml", marker_settings(**others))) == PLAIN


def test_a_wildcard_section_of_its_own_may_hold_names_like_ours(tmp_path):
    shared = "/**:\n  ros__parameters: {family: 36h11, timeout: 3, publish_rate: 5}\n"
    (file := tmp_path / "c.yaml").write_text(f"{shared}bayes_belief:{OURS % ''}")
    assert load_config(file) == make_config(marker_settings(publish_rate=5))


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ({"publsh_rate": 5}, "did you mean 'publish_rate'"),
        ({"statefile": "s.json"}, "did you mean 'state_file'"),
        ({"use-sim-time": True}, "did you mean 'use_sim_time'"),
        ({"poes": {"topic": "odom"}}, "did you mean 'pose'"),
        ({"source": {"rear": {"belief": "tag"}}}, "did you mean 'sources'"),
        ({"detection_rate": 0.9}, "it belongs in a source"),
        ({"rear": {"belief": "tag", "topic": "b"}}, "unknown key rear"),
    ],
)
def test_a_slip_under_a_wildcard_is_refused(tmp_path, slip, words):
    with pytest.raises(InputError, match=words):
        load_config(write_config(tmp_path / "c.yaml", marker_settings() | slip))


def test_an_unknown_key_under_the_nodes_own_name_is_refused(tmp_path):
    (file := tmp_path / "c.yaml").write_text(f"bayes_belief:{OURS % ''}    robot_name: rover1\n")
    with pytest.raises(InputError, match="unknown key robot_name"):
        load_config(file)


def test_null_leaves_a_key_out_but_a_missing_value_is_refused(tmp_path):
    (file := tmp_path / "c.yaml").write_text("/bayes_belief:" + OURS % "timeout: null, fields: {id: null}")
    assert load_config(file) == PLAIN
    file.write_text("/bayes_belief:" + OURS % "timeout: ")
    with pytest.raises(InputError, match="timeout has no value"):
        load_config(file)
