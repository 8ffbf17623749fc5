"""The worked examples of `one_of` and `search` through the functions, Python and a bag."""

import json
import math

import pytest
from pytest import approx

from bayes_belief.filters.bayes import bayes_update, posterior_binary
from bayes_belief.tracker import Tracker
from support.bags import APRILTAGS, apriltags, header, write_bag
from support.categorical import CASES, write_map
from support.configs import replay_rows


@pytest.fixture
def run_replay(tmp_path, capsys):
    def run(parameters, messages):
        """Return the rows of `--csv`, and the `--json` summary."""
        rows = replay_rows(write_bag(tmp_path / "bag", messages), parameters, "--json")
        return rows, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_through_the_functions(case):
    belief, source = case.belief, case.source
    if "means" in source:
        likelihood = [math.exp(-(((2.1 - mean) / source["sigma"]) ** 2) / 2) for mean in source["means"]]
    elif "likelihoods" in source:
        (likelihood,) = source["likelihoods"].values()
    else:
        likelihood = [1 - source["detection_rate"]] + [1.0] * (len(belief["ids"]) - 1)
    probabilities = [max(probability, 1e-6) for probability in belief.get("prior", [0.5, 0.5])]
    for result in case.results:
        probabilities = bayes_update(probabilities, likelihood)
        assert probabilities == approx(result, abs=5e-5)


def test_bayes_update_keeps_prior_under_uniform_likelihood_and_zero_stays_zero():
    assert bayes_update([0.4, 0.6], [1.0, 1.0]) == approx([0.4, 0.6])
    assert bayes_update([1.0, 0.0], [0.01, 1.0]) == [1.0, 0.0]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_from_python(case):
    tracker = Tracker.from_dict(case.parameters)
    keyword = {"one_of": "reading", "search": "cell"}[case.belief["kind"]]
    for message, result in zip(case.messages, case.results, strict=True):
        updates = tracker.observe("s", 1.0, **{keyword: message["data"]})
        assert [update.probability for update in updates] == approx(result, abs=5e-5)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_through_a_bag(case, run_replay):
    messages = [("/in", case.type, 10 + index / 100, message) for index, message in enumerate(case.messages)]
    rows, _ = run_replay(case.parameters, messages)
    assert [float(row["probability"]) for row in rows] == approx(
        [probability for row in case.results for probability in row], abs=5e-5
    )


def test_several_sources_feed_one_belief_and_bad_readings_are_counted(run_replay):
    parameters = CASES["gaussian"].parameters
    parameters["sources"]["tags"] = {"belief": "b", "topic": "tags", "likelihoods": {7: [0.1, 0.9]}}
    messages = [
        ("/in", "std_msgs/msg/Float64", 10.0, {"data": math.nan}),
        ("/in", "std_msgs/msg/Float64", 10.1, {"data": 2.1}),
        ("/tags", APRILTAGS, 10.2, apriltags(10.2, [400])),
        ("/tags", APRILTAGS, 10.3, apriltags(10.3, [7])),
    ]
    rows, summary = run_replay(parameters, messages)
    assert float(rows[-2]["probability"]) == approx(posterior_binary(0.8176, 0.1, 0.9), abs=1e-4)
    assert [summary["sources"][name]["bad"] for name in ("s", "tags")] == [1, 1]


def test_looks_at_points_of_a_grid(run_replay):
    belief = {"kind": "search", "grid": {"size": [2, 2], "resolution": 2.0}, "prior": [40, 30, 20, 10]}
    source = {
        "belief": "b",
        "topic": "in",
        "fields": {"cell": "linear", "found": "angular.z"},
        "detection_rate": 0.5,
    }
    looks = [(1.0, 1.0, 0.0), (9.0, 1.0, 1.0), (1.0, 3.0, 1.0)]
    messages = [
        (
            "/in",
            "geometry_msgs/msg/Twist",
            10.0 + index,
            {"linear": {"x": x, "y": y}, "angular": {"z": found_flag}},
        )
        for index, (x, y, found_flag) in enumerate(looks)
    ]
    rows, summary = run_replay({"beliefs": {"b": belief}, "sources": {"s": source}}, messages)
    assert [(row["hypothesis"], round(float(row["probability"]), 4)) for row in rows] == [
        ("x1y0", 0.375),
        ("x0y1", 1),
    ]
    assert summary["sources"]["s"]["bad"] == 1 and summary["beliefs"]["b"]["confirmed"] == ["x0y1"]


def test_one_second_of_static_frames_counts_as_under_two_observations(run_replay, tmp_path):
    write_map(tmp_path, "..#..")
    camera = {"belief": "b", "topic": "tags", "id": 7, "view": {"half_angle": 0.5, "far": 9.0}}
    belief = {"kind": "search", "grid": {"map": "map.yaml"}}
    pose = {"position": {"x": 0.0, "y": 0.5}, "orientation": {"w": 1.0}}
    messages = []
    for timestamp in (10 + index / 30 for index in range(31)):
        messages.append(
            (
                "/pose",
                "geometry_msgs/msg/PoseStamped",
                timestamp,
                {"header": header(timestamp, "map"), "pose": pose},
            )
        )
        messages.append(("/tags", APRILTAGS, timestamp + 0.001, apriltags(timestamp, [])))
    rows, _ = run_replay(
        {"pose": {"topic": "pose"}, "beliefs": {"b": belief}, "sources": {"s": camera}}, messages
    )
    assert len(rows) == 31 and {row["hypothesis"] for row in rows} == {"x3y0"}
    miss_likelihoods = [0.5 / float(row["probability"]) - 1 for row in (rows[0], rows[-1])]
    assert miss_likelihoods == approx([0.2, 0.2 * math.exp(-0.8)], rel=0.01)
