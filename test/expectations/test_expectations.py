"""`bayes-belief test`: each check, each way of failing, and each way of not passing by accident."""

import shlex
from xml.etree import ElementTree

import pytest

from support.bags import APRILTAGS, write_bag
from support.categorical import write_map
from support.runs import BELIEFS, CAMERA, SOURCES, START, command, frames, write_config, write_run
from support.simulated_detections import VIEW


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"))


@pytest.fixture
def write(tmp_path, run):
    def write(*items, name="run", bag=run[0], config=run[1]):
        path = tmp_path / f"{name}.belief.yaml"
        path.write_text(f"bag: {bag}\nconfig: {config}\nexpect:\n" + "".join(f"  - {{{i}}}\n" for i in items))
        return path

    return write


TAG = "belief: tag, hypothesis: 7, "
GOOD, BAD = TAG + "confirmed_by: 3.6", TAG + "confirmed_by: 3.59"


def test_every_check_holds_up_to_its_edge(write, capsys):
    path = write(
        GOOD,
        TAG + "confirmed_during: [3.6, 9.39]",
        TAG + "spans: [[3.5, 9.5]], within: 0.1",
        TAG + "at: 0, probability: 0.0116, within: 0.0001",
        TAG + "at: 12, probability: 0",
        "belief: tag, hypothesis: 381, never_confirmed: true",
        "belief: tag, only_confirmed: [7.0]",
        "belief: loop, only_confirmed: ['300:700', '500:20']",
        "belief: loop, hypothesis: '20:500', at: 2.999, probability: 0.3125",
        "belief: loop, hypothesis: '500:20', at: 3, probability: 0.9774, confirmed_during: [3, 12]",
        "belief: loop, hypothesis: '500:20', spans: [[3, end]]",
    )
    assert command(capsys, "test", path) == (0, f"PASS {path}: 11 expectations\n", "")


@pytest.mark.parametrize(
    ("item", "happened"),
    [
        (BAD, "but tag 7 was first confirmed at 3.6 s"),
        (TAG + "confirmed_during: [3.5, 5]", "was not confirmed at 3.5 s, only 3.6 to 9.4 s"),
        (TAG + "confirmed_during: [4, 9.4]", "was released at 9.4 s"),
        (TAG + "never_confirmed: yes", "was confirmed at 3.6 s"),
        (TAG + "at: 0, probability: 0.013", "was at 0.0115607, as of 0 s"),
        (TAG + "spans: [[3.6, end]]", "was released at 9.4 s"),
        (TAG + "spans: [[3.6, 6], [7, 9.4]]", "was not yet released at 6 s"),
        (TAG + "spans: [[3.6, 9.4], [11, end]]", "was not yet confirmed at 11 s"),
        ("belief: tag, hypothesis: 381, confirmed_by: 12", "its highest was 0.0069 at 1 s; it needs 0.95"),
        ("belief: tag, hypothesis: 381, at: 0.9, probability: 0", "had no update by 0.9 s"),
        ("belief: tag, hypothesis: 8, confirmed_by: 12", "it has no updates; the bag names: 381, 7"),
        ("belief: tag, only_confirmed: []", "tag 7 was confirmed too, at 3.6 s"),
        ("belief: tag, only_confirmed: [7, 381]", "tag 381 was never confirmed"),
        ("belief: loop, hypothesis: '300:700', never_confirmed: true", "was confirmed at 7 s"),
    ],
)
def test_a_failure_says_what_happened_and_when(write, capsys, item, happened):
    status, out, _ = command(capsys, "test", write(GOOD, item))
    assert status == 1
    assert "1 of 2 failed" in out
    assert happened in out


def test_a_failure_shows_its_evidence_and_a_command_that_shows_more(write, capsys):
    lines = command(capsys, "test", write(BAD))[1].splitlines()
    assert lines[1] == "  expected: tag 7 confirmed by 3.59 s"
    assert lines[3] == "    up to 3.6 s: 30 miss, 7 hit"
    assert lines[-2].split()[:3] == ["3.600", "camera", "hit"]
    status, out, _ = command(capsys, *shlex.split(lines[-1])[2:])
    assert status == 0
    assert lines[-2].strip() in out


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (TAG + "confirmed_bye: 3", "unknown key 'confirmed_bye'; did you mean 'confirmed_by'?"),
        ("belief: tags, only_confirmed: []", "there is no belief 'tags'; did you mean 'tag'?"),
        (TAG + "confirmed_by: 12.1", "12.1 s is past the end"),
        (TAG + f"confirmed_by: {START + 4}", "count seconds from the first message"),
        (TAG + "confirmed_during: [4, 99]", "99 s is past the end"),
        (TAG + "confirmed_by: .inf", "outside the range"),
        (TAG + "confirmed_by: .nan", "is not a number"),
        (TAG + "confirmed_by: 3,5", "use a decimal point"),
        (TAG + "confirmed_by: ", "confirmed_by has no value"),
        (TAG + "confirmed_during: [9, 4]", "must be [start, end]"),
        (TAG + "confirmed_during: []", "must be [start, end]"),
        (TAG + "never_confirmed: false", "checks nothing"),
        (TAG, "it checks nothing"),
        (TAG + "at: 3", "go together"),
        (TAG + "at: 3, probability: 30", "for 30%, write 0.3"),
        (TAG + "at: 3, probability: 0.5, within: 0.5", "every probability is within"),
        (TAG + "confirmed_by: 3, within: 1", "`within` is only for"),
        (TAG + "spans: []", "spans must be a list"),
        (TAG + "spans: [[end, end]]", "in that order"),
        (TAG + "spans: [[1, 2]], within: 60", "every time"),
        (TAG + "only_confirmed: [7]", "remove `hypothesis`"),
        ("belief: tag, never_confirmed: true", "needs a hypothesis"),
        ("belief: loop, hypothesis: 500, never_confirmed: true", "not a pair of keyframes"),
        (None, "expect is empty"),
    ],
)
def test_what_could_pass_by_accident_is_refused(write, capsys, item, message):
    path = write(item) if item else write()
    status, out, err = command(capsys, "test", path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert str(path) in err


def test_a_state_that_the_belief_lacks_is_refused(write, tmp_path, capsys):
    beliefs = {"room": {"kind": "one_of", "ids": ["hall", "lab"]}}
    sources = {"door": CAMERA | {"belief": "room", "likelihoods": {"7": [0.9, 0.1]}}}
    config = write_config(tmp_path / "c.yaml", beliefs, sources)
    path = write("belief: room, hypothesis: hal, never_confirmed: true", config=config)
    assert "room has no hypothesis 'hal'; did you mean 'hall'?" in command(capsys, "test", path)[2]


def test_a_ghost_that_is_not_in_the_bag_gets_a_warning(write, capsys):
    status, _, err = command(capsys, "test", write("belief: tag, hypothesis: 318, never_confirmed: true"))
    assert status == 0
    assert "tag 318 is nowhere in the bag" in err


def test_a_source_with_no_messages_fails(write, tmp_path, capsys):
    config = write_config(tmp_path / "c.yaml", BELIEFS, SOURCES | {"rear": CAMERA | {"topic": "rear"}})
    path = write(GOOD, config=config)
    before = path.read_text()
    for more in ([], ["--update"]):
        status, out, _ = command(capsys, "test", path, *more)
        assert status == 1
        assert "source rear has no messages on rear" in out
    assert path.read_text() == before


def test_times_are_refused_where_time_goes_back(write, tmp_path, capsys):
    once = frames(lambda _: [7], 50)
    bag = write_bag(tmp_path / "bag", once + [(*m[:2], m[2] + 5, m[3]) for m in once])
    config = write_config(tmp_path / "c.yaml")
    assert "time goes back" in command(capsys, "test", write(GOOD, bag=bag, config=config))[2]
    assert command(capsys, "test", write(bag=bag, config=config), "--update")[0] == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_broken_bag_does_not_stop_the_others(write, tmp_path, capsys, jobs):
    broken = write_bag(tmp_path / "broken", [("/detections", APRILTAGS, 1.0, b"\0\1\0\0x")])
    write(GOOD, name="a", bag=broken), write(GOOD, BAD, name="b"), write(GOOD, name="c")
    status, out, err = command(capsys, "test", tmp_path, "--jobs", jobs, "--junit", tmp_path / "j.xml")
    assert (status, err.count("\n")) == (2, 1)
    assert out.endswith("c.belief.yaml: 1 expectation\n1 passed, 1 failed, 1 could not be checked\n")
    root = ElementTree.parse(tmp_path / "j.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert [[child.tag for child in case] for case in root.iter("testcase")] == [
        ["error"],
        [],
        ["failure"],
        [],
    ]
    assert "posterior" in root.find(".//failure").text


def test_ids_and_names_stay_text_in_xml(write, tmp_path, capsys):
    path = write("belief: tag, hypothesis: '<b>&\"]]>', confirmed_by: 1", name="a\x01<")
    command(capsys, "test", path, "--junit", tmp_path / "j.xml")
    case = ElementTree.parse(tmp_path / "j.xml").find(".//testcase")
    assert case.get("name") == 'tag <b>&"]]> confirmed by 1 s'


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ({"trigger_topic": "look"}, "needs /look, which has no usable messages"),
        ({"frame_topic": "camera_info"}, "needs /camera_info, which has no usable messages"),
        ({"view": VIEW}, "has a view, but no frame came with a fresh pose"),
    ],
)
def test_a_source_that_lacks_what_it_needs_fails(write, tmp_path, capsys, source, reason):
    beliefs = {"tag": {"kind": "landmark", "ids": [7], "x": [2.0], "y": [0.0]}} if "view" in source else None
    config = write_config(tmp_path / "c.yaml", beliefs, {"camera": CAMERA | source}, pose={"topic": "pose"})
    status, out, _ = command(capsys, "test", write(TAG + "confirmed_during: [4, 8]", config=config))
    assert status == 1
    assert f"source camera {reason}" in out


@pytest.fixture
def search(tmp_path):
    """A configuration that takes the run's candidates for looks at a map of 3 by 2 cells."""
    write_map(tmp_path, "... ...")
    look = {"belief": "b", "topic": "checks", "fields": {"cell": "data[2]"}}
    return write_config(
        tmp_path / "s.yaml", {"b": {"kind": "search", "grid": {"map": "map.yaml"}}}, {"s": look}
    )


@pytest.mark.parametrize(
    ("cell", "status"), [("x2y1", 0), ("x3y1", 2), ("x1y2", 2), ("X2y01", 2), ("desk", 2)]
)
def test_a_cell_must_be_on_the_grid(write, search, capsys, cell, status):
    path = write(f"belief: b, hypothesis: {cell}, never_confirmed: true", config=search)
    result, _, err = command(capsys, "test", path)
    assert (result, f"b has no cell '{cell}'" in err) == (status, bool(status))


@pytest.mark.parametrize("item", ["belief: b, only_confirmed: []", "misspelt: 1"])
@pytest.mark.parametrize("name", ["s.yaml", "map.yaml", "map.pgm"])
def test_junit_spares_the_configuration_and_its_map_even_of_a_broken_file(write, search, capsys, item, name):
    target = search.with_name(name)
    before = target.read_bytes()
    status, _, err = command(capsys, "test", write(item, config=search), "--junit", target)
    assert (status, "so it is kept" in err, target.read_bytes()) == (2, True, before)


def test_junit_replaces_its_own_last_result(write, tmp_path, capsys):
    for item, status in ((BAD, 1), (GOOD, 0)):
        assert command(capsys, "test", write(item), "--junit", tmp_path / "results")[0] == status
        assert ElementTree.parse(tmp_path / "results").getroot().get("failures") == str(status)


def test_junit_never_replaces_an_input(write, run, capsys):
    path = write(GOOD)
    for target in (path, run[1], run[0] / "metadata.yaml"):
        before = target.read_bytes()
        status, _, err = command(capsys, "test", path, "--junit", target)
        assert (status, target.read_bytes()) == (2, before)
        assert "choose another name" in err


def test_a_folder_with_no_expectations_is_refused(run, capsys):
    status, _, err = command(capsys, "test", run[0])
    assert status == 2
    assert "holds no *.belief.yaml" in err


def test_a_file_as_windows_saves_it(tmp_path, capsys):
    write_run(tmp_path)
    text = "\ufeffBag: .\\bag\r\nConfig: rover.yaml \r\n\r\nEXPECT:\r\n- {Belief: tag, Only_Confirmed: 7}\r\n"
    (tmp_path / "a.belief.yaml").write_bytes(text.encode())
    assert command(capsys, "test", tmp_path)[0] == 0
