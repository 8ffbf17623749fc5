"""rcl's own parser takes every parameter file that we ship or write, and reads from it what we do."""

from pathlib import Path

import pytest

from bayes_belief.config.load import load_config, make_config
from bayes_belief.config.write import config_text
from bayes_belief.lab.labs import make_lab
from support.bags import write_bag
from support.configs import marker_settings, write_config
from support.detectors import MARKER_MESSAGES, rtabmap_info, run

FILES = sorted((Path(__file__).parents[2] / "config").glob("*.yaml"))
SHIPPED = [file for file in FILES if file.name != "lab_bridge.yaml"]  # ros_gz_bridge's own format


@pytest.fixture
def same_to_rcl(ros, tmp_path):
    """Checks a file's text, and then the text that `config_text` writes for it."""

    def read_by_rcl(file):
        node = ros.create_node(
            "bayes_belief",
            cli_args=["--ros-args", "--params-file", str(file)],
            automatically_declare_parameters_from_overrides=True,
        )
        values = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
        node.destroy_node()
        values.pop("start_type_description_service", None)  # rclpy's own
        return make_config(values, file.parent)

    def check(text):
        file = tmp_path / "for_rcl.yaml"
        file.write_text(text, encoding="utf-8")
        config = load_config(file)
        assert read_by_rcl(file) == config
        file.write_text(config_text(config), encoding="utf-8")
        assert read_by_rcl(file) == config

    return check


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: file.name)
def test_shipped_files(same_to_rcl, file):
    same_to_rcl(file.read_text())


@pytest.mark.parametrize("lab", ["dock", "search"])
def test_the_labs_files(same_to_rcl, lab):
    for text in make_lab(lab).configs(images=True).values():
        same_to_rcl(text)


@pytest.mark.parametrize(
    "settings",
    [
        marker_settings({"ids": [7, "dock-a", "on", "1e3", "007", "café: #1"], "prior": [0.5, *[1e-5] * 5]}),
        marker_settings({"memory": float("inf"), "floor": 1e-9}, {"vote": [3, 5], "min_score": -1e20}),
        marker_settings(
            {"kind": "one_of", "ids": ["yes", "no"]}, {"likelihoods": {"on": [1, 0.5], 7: [0, 0.5]}}
        ),
    ],
    ids=["names", "numbers", "table"],
)
def test_written_values_that_yaml_parsers_read_differently(same_to_rcl, tmp_path, settings):
    same_to_rcl(config_text(load_config(write_config(tmp_path / "given.yaml", settings))))


def test_what_init_prints(same_to_rcl, tmp_path, capsys):
    makers = MARKER_MESSAGES | {"rtabmap_msgs/msg/Info": lambda t, _: rtabmap_info(t, round(t * 100), 20)}
    times = [10 + i / 10 for i in range(10)]
    messages = [
        (f"/detector_{n}", type, t, make(t, [7]))
        for t in times
        for n, (type, make) in enumerate(makers.items())
    ]
    assert run("init", write_bag(tmp_path / "run", messages)) == 0
    text = capsys.readouterr().out
    assert text.count("belief:") >= len(makers) - 1  # a bare PoseStamped is only suggested
    same_to_rcl(text)
