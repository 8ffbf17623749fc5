"""`bayes-belief test --update`."""

import pytest

from bayes_belief.expectations.file import read_expectations
from support.bags import header, write_bag
from support.runs import BELIEFS, CAMERA, SOURCES, START, command, write_config, write_late_find, write_run

HEAD = "bag: bag\nconfig: rover.yaml\n"
RECORDED = """\
  - {belief: loop, only_confirmed: ["500:20", "700:300"], recorded: true}
  - {belief: loop, hypothesis: "700:300", spans: [[7.0, 8.0]], within: 0.25, recorded: true}
  - {belief: tag, only_confirmed: [7], recorded: true}
  - {belief: tag, hypothesis: 7, spans: [[3.6, 9.4]], within: 0.25, recorded: true}
"""
GHOST = "{belief: tag, hypothesis: 381, never_confirmed: true}"


@pytest.fixture
def update(tmp_path, capsys):
    """Update a file with this text, see that it then passes and stays, and return its new text."""
    write_run(tmp_path)
    path = tmp_path / "run.belief.yaml"

    def update(text):
        path.write_bytes(text.encode())
        status, _, update.errors = command(capsys, "test", path, "--update")
        after = path.read_bytes()
        assert status == command(capsys, "test", path)[0] == command(capsys, "test", path, "--update")[0] == 0
        assert path.read_bytes() == after
        return after.decode()

    return update


@pytest.mark.parametrize("ending", ["", "expect:", "expect: []\n", "expect: ~\n"])
def test_an_empty_file_gets_a_short_list(update, ending):
    assert update(HEAD + ending) == HEAD + "expect:\n" + RECORDED


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_own_expectations_stay(update, newline):
    top = f"# Süd\nexpect:  # all\n  - {GHOST}  # a poster\n  # next\n  - belief: tag\n    hypothesis: 7\n"
    top += "    confirmed_during:\n      - 4\n      - 9  # late\n"
    bottom = "\n# the files\n" + HEAD
    assert update((top + bottom).replace("\n", newline)) == (top + RECORDED + bottom).replace("\n", newline)


def test_an_own_expectation_that_fails_becomes_a_comment_with_a_warning(update):
    text = update(HEAD + "expect:\n  - {belief: tag, only_confirmed: [9]}  # why\n")
    assert "  # no longer holds: - {belief: tag, only_confirmed: [9]}  # why\n" + RECORDED in text
    assert "no longer holds: tag confirms only 9" in update.errors


def test_recorded_lines_change_in_place_and_only_if_they_must(update):
    old = RECORDED.replace(
        "[3.6, 9.4]], within: 0.25, recorded: true}", "[1, 9]], within: 1, recorded: yes} # é"
    )
    old = old.replace("7.0, 8.0", "7.1, 8.1")
    gone = "  - {belief: tag, hypothesis: 9, spans: [[1, 99]], recorded: true}  # was flaky\n"
    gone += "  - {belief: renamed, only_confirmed: [], recorded: true}\n"
    new = old.replace("[1, 9]], within: 1, recorded: yes", "[3.6, 9.4]], within: 1.0, recorded: true")
    assert update(HEAD + "expect:\n" + old + gone) == HEAD + "expect:\n" + new + "  # was flaky\n"
    assert update.errors == ""


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}expect: [{GHOST}]  # mine",
        f"{{bag: bag, config: rover.yaml, expect: [{GHOST}]}}  # mine",
        f"{HEAD}expect:\n- &a {GHOST}  # mine\n- *a\n",
        f"---\n{HEAD}...\n# mine",
    ],
)
def test_any_other_layout_loses_nothing(update, text):
    after = update(text)
    assert all(line in after for line in text.splitlines())
    assert "spans: [[3.6, 9.4]]" in after


def test_a_changed_configuration_fails_the_recorded_file(update, tmp_path, capsys):
    update(HEAD)
    write_config(tmp_path / "rover.yaml", BELIEFS | {"tag": {"kind": "marker", "release_after": 2}}, SOURCES)
    status, out, _ = command(capsys, "test", tmp_path)
    assert status == 1
    assert "was not yet released at 9.4 s" in out


def test_bags_need_no_typing(tmp_path, capsys, monkeypatch):
    write_run(tmp_path / "runs")
    (tmp_path / "runs/rover.yaml").rename(tmp_path / "rover.yaml")
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        everything = [path.relative_to(tmp_path) for path in tmp_path.glob("runs/*")]
        assert command(capsys, "test", *everything, "--update", "--config", "rover.yaml")[0] == 0
        text = (tmp_path / "runs/bag.belief.yaml").read_text()
        assert text == "bag: bag\nconfig: ../rover.yaml\nexpect:\n" + RECORDED


def test_what_is_no_readable_bag_gets_no_file_and_stops_no_other(tmp_path, capsys):
    bag, config = write_run(tmp_path)
    (notes := tmp_path / "notes.md").write_text("Monday's runs")
    status, out, err = command(capsys, "test", notes, bag, "--update", "--config", config)
    assert (status, "1 passed, 0 failed, 1 could not" in out, "not a readable bag" in err) == (2, True, True)
    assert [path.name for path in tmp_path.glob("*.belief.yaml")] == ["bag.belief.yaml"]


def test_decisions_before_the_first_message_have_negative_times(tmp_path, capsys):
    bag, config = write_late_find(tmp_path)
    assert command(capsys, "test", bag, "--update", "--config", config)[0] == 0
    path = tmp_path / "bag.belief.yaml"
    assert "hypothesis: 9, spans: [[-9.9, end]]" in path.read_text()
    path.write_text(path.read_text().replace("-9.9", "-10"))
    status, _, err = command(capsys, "test", path)
    assert (status, "-10 s is before the start" in err) == (2, True)


def test_odd_ids_are_recorded_as_text(tmp_path, capsys):
    ids = ["007", "null", "True", "1.0", "a: b, #c", '"]}', "*x", "-x", "猫 🐈", "end"]
    times = [START + k / 10 for k in range(20)]
    seen = [
        ("/detections", "sensor_msgs/msg/JointState", t, {"header": header(t), "name": ids}) for t in times
    ]
    config = write_config(tmp_path / "c.yaml", sources={"camera": CAMERA | {"fields": {"id": "name[]"}}})
    assert command(capsys, "test", write_bag(tmp_path / "bag", seen), "--update", "--config", config)[0] == 0
    first, *rest = read_expectations(tmp_path / "bag.belief.yaml").expect
    assert list(first.only_confirmed) == [each.hypothesis for each in rest] == ids
