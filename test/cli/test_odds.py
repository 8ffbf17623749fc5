import re
from pathlib import Path

import cv2
import pytest
import yaml

from bayes_belief.cli.main import main
from bayes_belief.tracker import Tracker

ROVER = {
    "beliefs": {
        "tag": {"kind": "marker", "ids": [7], "memory": 3.0, "release_after": 0.5},
        "loop": {"kind": "loop_closure"},
        "keys": {"kind": "search", "ids": ["A", "B", "C"], "prior": [0.5, 0.3, 0.2]},
        "room": {"kind": "one_of", "ids": ["a", "b"]},
    },
    "sources": {
        "camera": {"belief": "tag", "detection_rate": 0.7, "false_alarm_rate": 0.05},
        "place": {"belief": "loop"},
        "icp": {
            "belief": "loop",
            "fields": {"passed": "ok"},
            "detection_rate": 0.95,
            "false_alarm_rate": 0.01,
        },
        "$hand$": {"belief": "keys", "detection_rate": 0.6},
        "door": {"belief": "room", "likelihoods": {"door": [1, 2]}},
    },
}


@pytest.fixture
def odds(capsys):
    def run(*words):
        assert main(["odds", *map(str, words)]) == 0
        return re.sub(r" +", " ", capsys.readouterr().out)

    return run


@pytest.fixture
def rover(tmp_path):
    path = tmp_path / "rover.yaml"
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": ROVER}}))
    return path


def rates(d, f, prior):
    return "--detection-rate", d, "--false-alarm-rate", f, "--prior", prior


def test_the_base_rate_example_in_every_form(odds):
    text = odds(*rates(0.8, 0.1, 0.05))
    for line in [
        "prior P(true) 0.0500 0.0500",
        "likelihood P(outcome | true) 0.8000 0.2000",
        "evidence P(outcome) 0.1350 0.8650",
        "posterior P(true | outcome) 0.2963 0.0116",
        "500 real 400 100",
        "9,500 false 950 8,550",
        "x likelihood ratio 8 0.2222",
        "= posterior odds 1 : 2.375 1 : 85.5",
        "needed to reach 0.95: 3",
        "detection rate 0.9421\n false-alarm rate 0.0086\n posterior if it fires 0.8528",
    ]:
        assert line in text


@pytest.mark.parametrize(
    ("d", "f", "prior", "posterior"),
    [
        (0.8, 0.1, 0.5, "0.8889"),
        (0.8, 0.1, 0.01, "0.0748"),
        (0.9421, 0.0086, 0.05, "0.8522"),
        (0.99, 0.01, 0.001, "0.0902"),
        (0.95, 0.05, 0.02, f"{19 / 68:.4f}"),
        (0.9, 0.1, 0.01, f"{1 / 12:.4f}"),
        (0.9, 1e-6, 0.5, "0.9999989"),
        (1, 0, 0.5, "1.0000 0.0000"),
    ],
)
def test_the_posterior_after_a_hit(odds, d, f, prior, posterior):
    assert f"P(true | outcome) {posterior}" in odds(*rates(d, f, prior))


def test_a_configuration_gives_each_source_its_own_prior(odds, rover):
    assert "P(true | outcome) 0.3125" in odds("--config", rover, "--source", "place")
    assert "P(true | outcome) 0.9774 0.0224" in odds("--config", rover, "--source", "icp")
    assert "P(true | outcome) 1.0000 0.2857" in odds("--config", rover, "--source", "$hand$")
    assert odds("--config", rover).count("One look") == 4


@pytest.mark.parametrize("hertz", [5, 30])
@pytest.mark.parametrize("vote", [[], [2, 3]])
def test_the_times_are_those_of_a_tracker(odds, rover, hertz, vote):
    text = odds("--config", rover, "--source", "camera", "--frame-rate", hertz, *(vote and ["--vote", *vote]))
    from_prior, after_absence, gap = map(int, re.findall(r"\((\d+) frames?\)", text))

    def confirmed_after(frames):
        sources = {"camera": ROVER["sources"]["camera"] | {"vote": vote}}
        tracker = Tracker.from_dict({"beliefs": {"tag": ROVER["beliefs"]["tag"]}, "sources": sources})
        for k, ids in enumerate(frames):
            tracker.observe("camera", 1 + k / hertz, ids=ids)
        return tracker.is_confirmed("tag", 7)

    hit, miss = [[7]], [[]]
    assert [confirmed_after(hit * (from_prior - k)) for k in (0, 1)] == [True, False]
    assert [confirmed_after(miss * 300 + hit * (after_absence - k)) for k in (0, 1)] == [True, False]
    assert [confirmed_after(hit * 300 + miss * (gap + k)) for k in (0, 1)] == [True, False]


def test_settings_that_never_confirm_are_explained(odds):
    assert re.search(r"from the prior never\n.*never\n.*survived none", odds("--frame-rate", 0.05))
    assert "could never be confirmed" in odds(*rates(0.5, 0.4999, 0.05))


def test_the_plot_has_a_panel_for_each_source(odds, rover, tmp_path):
    odds("--config", rover, "--plot", tmp_path / "odds.PNG")
    assert cv2.imread(str(tmp_path / "odds.PNG")).shape[:2] == (1200, 1872)
    odds("--plot", tmp_path / "odds.svg")
    assert "0.05 becomes 0.2963" in (tmp_path / "odds.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--detection-rate 80", "--detection-rate: 80 is outside the range (0, 1]; for 80%, write 0.8"),
        ("--prior 0,05", "use a decimal point"),
        ("--prior nan", "not a number"),
        ("--prior 1", "--prior: 1 is outside"),
        ("--detection-rate 0.1 --false-alarm-rate 0.8", "swapped"),
        ("--vote 5 3", "--vote 3 5"),
        ("--vote 3 1000000", "outside the range"),
        ("--frame-rate 0", "--frame-rate: 0"),
        ("--plot odds.txt", "must end in .png"),
        ("--config ROVER --source camra", "did you mean 'camera'"),
    ],
)
def test_bad_input_gets_one_line(capsys, rover, arguments, words):
    assert main(["odds", *(str(rover) if word == "ROVER" else word for word in arguments.split())]) == 2
    out, error = capsys.readouterr()
    assert words in error and error.count("\n") == 1 and not out


def test_the_manual_shows_the_real_output(odds):
    manual = (Path(__file__).parents[2] / "docs" / "odds.md").read_text()
    assert odds(*rates(0.8, 0.1, 0.05)) in re.sub(r" +", " ", manual)
