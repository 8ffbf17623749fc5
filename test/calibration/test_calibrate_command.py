import csv
import math
import re
from collections import Counter

import numpy as np
import pytest

from bayes_belief.calibration import job
from bayes_belief.calibration.fitter import Fitter
from bayes_belief.calibration.model import Episode
from bayes_belief.calibration.result import LabelledValues
from bayes_belief.cli.main import main
from bayes_belief.config.load import change_config, load_config, make_config
from bayes_belief.filters.marker.belief import MarkerBelief
from bayes_belief.replay.run import Replay
from bayes_belief.truth import IntervalTruth, read_truth
from support.bags import APRILTAGS, apriltags, header, write_bag
from support.categorical import write_map
from support.configs import marker_settings, write_config
from support.simulated_detections import (
    START,
    format_truth,
    generate_visible_intervals,
    make_landmark_settings,
    simulate_detections,
    simulate_patrol,
)

SPANS = generate_visible_intervals([7, 8], 120, 2)


def frames(**detector):
    for t, hits in simulate_detections(
        SPANS, 120, 1, score=lambda true, rng: rng.gauss(20 + 30 * true, 10), **detector
    ):
        message = apriltags(t, map(int, hits))
        for detection, score in zip(message["detections"], hits.values(), strict=True):
            detection["decision_margin"] = score
        yield "/detections", APRILTAGS, t, message


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("runs") / "<b>ag", frames())


@pytest.fixture
def calibrate(tmp_path, bag, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path / "start.yaml", marker_settings({"ids": [7, 8]}))
    (tmp_path / "truth.csv").write_text(format_truth(SPANS))

    def calibrate(*words, bags=(bag,)):
        return main(
            ["calibrate", *map(str, [*bags, "--config", "start.yaml", "--output", "out.yaml", *words])]
        )

    return calibrate


@pytest.mark.parametrize(("output", "up"), [("out.yaml", ""), ("fitted/out.yaml", "../")])
def test_files_are_named_so_that_the_configuration_can_move(calibrate, tmp_path, output, up):
    settings = marker_settings({"ids": [7, 8]}, state_file="~/state.json")
    settings["beliefs"]["b"] = {"kind": "search", "grid": {"map": write_map(tmp_path, "... ...").name}}
    settings["sources"]["s"] = {"belief": "b", "topic": "looks", "fields": {"cell": "data"}}
    write_config(tmp_path / "start.yaml", settings)
    assert calibrate("--truth", "truth.csv", "--output", output) == 0
    text = (tmp_path / output).read_text()
    assert f'map: "{up}map.yaml"' in text
    assert 'state_file: "~/state.json"' in text
    assert load_config(output).beliefs["b"].grid.occupancy.values.shape == (2, 3)


def test_only_the_measured_rates_have_to_reach_a_strict_threshold(calibrate, tmp_path, capsys):
    write_config(tmp_path / "start.yaml", marker_settings({"ids": [7, 8], "confirm_threshold": 0.999}))
    assert calibrate("--truth", "truth.csv") == 0
    assert load_config("out.yaml").beliefs["tag"].confirm_threshold == 0.999
    assert "before calibration 0." in capsys.readouterr().out


def replayed_log_loss(bag, config, truth):
    assert main(["replay", str(bag), "--config", config, "--csv", "rows.csv"]) == 0
    with open("rows.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    truth, names = read_truth(truth), np.array([row["hypothesis"] for row in rows])
    times, values = np.array([(row["time"], row["probability"]) for row in rows], float).T
    labels = np.any([(names == name) & truth.holds(name, times) for name in truth.intervals], axis=0)
    return LabelledValues(values, labels).compute_log_loss()


def test_the_written_configuration_beats_the_defaults(calibrate, bag, tmp_path, capsys):
    assert calibrate("--truth", "truth.csv", "--report", "out.html") == 0
    printed = capsys.readouterr().out
    assert "camera: hits when in view" in printed
    assert "95% interval" in printed
    assert "Higher scores of camera are better" in printed
    losses = [replayed_log_loss(bag, config, tmp_path / "truth.csv") for config in ("out.yaml", "start.yaml")]
    assert losses[0] < 0.7 * losses[1]
    assert [float(each) for each in re.search(r"from (\S+) to (\S+)", printed).groups()] == pytest.approx(
        losses[::-1], rel=0.05
    )
    page = (tmp_path / "out.html").read_text()
    assert "<b>ag" not in page
    assert re.search(r"(Keep|Use) confirm_threshold .*", printed)[0] in page


def test_the_file_holds_only_what_was_given_or_measured(calibrate):
    assert calibrate("--truth", "truth.csv") == 0
    given, written = (load_config(name).given for name in ("start.yaml", "out.yaml"))
    assert given.keys() <= written.keys()
    assert {key.split(".", 2)[2] for key in written.keys() - given.keys()} == {
        "prior", "memory", "detection_rate", "false_alarm_rate", "correlation_time",
        "score_model.scores", "score_model.log_ratios",
    }  # fmt: skip


def test_the_operating_points_are_what_a_replay_decides(bag, tmp_path):
    truth = IntervalTruth(tmp_path / "truth.csv", SPANS)
    result = job.calibrate(make_config(marker_settings({"ids": [7, 8]})), [bag], [truth])
    (fit,) = result.fits
    points = [fit.operating_point, *fit.other_thresholds()]
    assert len({point[2:] for point in points}) == 6
    for point in points:
        thresholds = {
            f"beliefs.tag.{key}": value for key, value in zip(point._fields[:2], point, strict=False)
        }
        with Replay(bag, change_config(result.config, thresholds)) as replay:
            rows = [row for step in replay.steps() for row in step.updates]
        counts = Counter((row.confirmed, truth.holds(row.hypothesis, row.time).item()) for row in rows)
        assert point[2:] == (counts[True, True], counts[True, False], counts[False, True])
    assert f"right for {points[0].precision:.0%} of the confirmed time" in fit.verdict


def test_cameras_that_share_a_topic_are_replayed_apart(tmp_path):
    messages = []
    for topic, type, t, message in frames():
        blind = {"header": header(t, "rear"), "detections": []}
        messages += [(topic, type, t, message), (topic, type, t + 0.001, blind)]
    config = make_config(marker_settings())
    with Replay(write_bag(tmp_path / "two", messages), config) as replay:
        events, live = [], {}
        for result in replay.steps():
            events += result.events
            live[len(events) - 1] = replay.tracker.probability("tag", 7)
    assert {event.camera for event in events} == {"", "camera/rear"}
    replayed, _ = Fitter(MarkerBelief, config, "tag").model.replay(
        [Episode(events, dict.fromkeys(live, ("7",)))]
    )
    assert replayed.tolist() == list(live.values())


def test_it_gives_the_same_bytes_each_time_and_takes_its_own_output(calibrate, tmp_path):
    texts = []
    for _ in range(2):
        assert calibrate("--truth", "truth.csv") == 0
        texts.append((tmp_path / "out.yaml").read_text())
    assert texts[0] == texts[1]
    (tmp_path / "start.yaml").write_text(texts[0])
    assert calibrate("--truth", "truth.csv") == 0
    again, first = (load_config(name).sources["camera"] for name in ("out.yaml", "start.yaml"))
    assert (again.rates, again.score_model) == (first.rates, first.score_model)


def test_a_looped_bag_counts_as_two_runs(calibrate, tmp_path):
    once = list(frames())
    looped = write_bag(tmp_path / "looped", once + [(*m[:2], m[2] + 120, m[3]) for m in once])
    assert calibrate("--truth", "truth.csv", bags=[looped]) == 0
    assert load_config("out.yaml").sources["camera"].detection_rate == pytest.approx(0.7, abs=0.05)


def test_landmarks_are_calibrated_from_a_bag_with_poses(calibrate, tmp_path):
    messages = []
    for t, ids, (x, y, yaw) in simulate_patrol({3: 60, 5: 90}, 200, 1):
        orientation = {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
        pose = {
            "header": header(t, "map"),
            "pose": {"position": {"x": x, "y": y}, "orientation": orientation},
        }
        messages += [("/pose", "geometry_msgs/msg/PoseStamped", t, pose)]
        messages += [("/detections", APRILTAGS, t + 0.01, apriltags(t, ids))]
    bag = write_bag(tmp_path / "patrol", messages)
    write_config(tmp_path / "start.yaml", make_landmark_settings())
    spans = {str(i): [(START, START + {3: 60, 5: 90}.get(i, math.inf))] for i in range(12)}
    (tmp_path / "truth.csv").write_text(format_truth(spans))
    assert calibrate("--truth", "truth.csv", bags=[bag]) == 0
    assert replayed_log_loss(bag, "out.yaml", tmp_path / "truth.csv") < 0.1


def test_where_it_cannot_tell_it_writes_nothing(calibrate, tmp_path, capsys):
    noise = write_bag(tmp_path / "noise", frames(d=0.2, f=0.2))
    assert calibrate("--report", "out.html", bags=[noise]) == 2
    assert "cannot tell true from false" in capsys.readouterr().err
    assert not list(tmp_path.glob("out.*"))


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["--truth", "truth.csv"] * 2, "one --truth file for each bag"),
        (["--truth", "pairs.csv"], "holds pairs, and cannot be truth for tag (a marker)"),
        (["--truth", "absent.csv"], "cannot read absent.csv"),
        (["--belief", "tags"], "did you mean 'tag'?"),
        (["--output", "start.yaml"], "would replace an input"),
        (["--truth", "truth.csv", "--report", "truth.csv"], "would replace an input"),
        (["--output", "{bag}/metadata.yaml"], "is not a ROS parameter file, so it is kept"),
        (["--report", "out.yaml"], "would replace another output"),
    ],
)
def test_wrong_arguments_are_refused_in_one_line(calibrate, bag, tmp_path, capsys, words, error):
    (tmp_path / "pairs.csv").write_text("query,match,loop\n1,2,1\n")
    assert calibrate(*(word.format(bag=bag) for word in words)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert error in line
    assert not (tmp_path / "out.yaml").exists()


@pytest.mark.parametrize(("runs", "limit"), [("mrclam6", 0.23), ("removed6", 0.238)])
def test_real_runs_calibrate_well_for_another_robot(calibrate, tmp_path, shared_data, runs, limit):
    *train, test = (shared_data / "markers" / f"{runs}_{robot}" for robot in (1, 2, 5))
    ids, x, y = np.loadtxt(test / "map.csv", delimiter=",", skiprows=1).T.tolist()
    ids, source = list(map(int, ids)), {"topic": "/aruco_markers", "frame_period": 0.24}
    view = {"view": {"half_angle": 0.55, "near": 1.0, "far": 7.0}}
    landmarks = make_landmark_settings({"ids": ids, "x": x, "y": y}, source | view)
    settings = landmarks if runs == "removed6" else marker_settings({"ids": ids}, source)
    write_config(tmp_path / "start.yaml", settings)
    assert calibrate(*(word for run in train for word in ("--truth", run / "truth.csv")), bags=train) == 0
    assert replayed_log_loss(test, "out.yaml", test / "truth.csv") < limit
