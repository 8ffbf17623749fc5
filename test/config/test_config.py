"""Reading, refusing and writing configurations."""

import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_belief import InputError, Tracker
from bayes_belief.config.load import load_config, make_config
from bayes_belief.config.reference import render_reference_page
from bayes_belief.config.write import config_text
from bayes_belief.names import topic_token
from support.configs import marker_settings, marker_tracker

ROOT = Path(__file__).parents[2]
CLEAN = """\
/**:
  ros__parameters:
    beliefs:
      tag: {kind: marker, ids: [7, 12], prior: [1.0, 0.5], floor: 0.000001, memory: .inf}
    sources:
      camera:
        belief: tag
        topic: detections
        detection_rate: 0.8
"""


def load(tmp_path, text, **options):
    (tmp_path / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(tmp_path / "c.yaml", **options)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "# My rover\n---\n" + CLEAN.replace("\n", "  \n\n") + "---\n",
        CLEAN.replace("0.000001", "1e-6"),
        CLEAN.replace("[1.0, 0.5]", "[1, 0.5]"),
        CLEAN.replace("[7, 12]", "['7', 12.0]"),
        CLEAN.replace("0.8", '"0.8"'),
        CLEAN.replace(".inf", ".Inf"),
        CLEAN.replace("kind: marker", "Kind: Marker").replace("sources", "Sources"),
        CLEAN.replace("/**", "bayes_belief"),
        CLEAN.replace("/**", "/rover/renamed_node"),
        CLEAN.replace("        detection_rate", "    sources.camera.detection_rate"),
        CLEAN + "amcl:\n  ros__parameters:\n    max_particles: 2000\n",
    ],
)
def test_a_file_as_people_type_it_equals_the_clean_one(tmp_path, text):
    config = load(tmp_path, text)
    assert config == load(tmp_path, CLEAN)
    tag = config.beliefs["tag"]
    assert (tag.ids, tag.prior, tag.floor, tag.memory) == (("7", "12"), (1.0, 0.5), 1e-6, math.inf)


def test_a_nodes_own_section_overrides_the_wildcard(tmp_path):
    text = (
        CLEAN + "rover2:\n  bayes_belief:\n    ros__parameters: {sources: {camera: {detection_rate: 0.6}}}\n"
    )
    rates = [
        load(tmp_path, text, namespace=ns).sources["camera"].detection_rate for ns in ("/rover1", "rover2")
    ]
    assert rates == [0.8, 0.6]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "detection_rate",
            "detection_rte",
            "unknown key sources.camera.detection_rte; did you mean 'detection_rate'",
        ),
        ("detection_rate", "memory", "it belongs in a belief"),
        ("detection_rate", "sigma", "is not for a marker belief"),
        ("0.8", "80", "for 80%, write 0.8"),
        ("0.8", "80%", "write a share"),
        ("0.8", "0,8", "decimal point"),
        ("0.8", ".nan", "not a number"),
        ("0.8", "", "has no value"),
        ("0.8", "0.1\n        false_alarm_rate: 0.8", "swapped"),
        ("0.8", "0.8\n        detection_rate: 0.7", "line 10: the key 'detection_rate' is repeated"),
        ("0.8", "0.8\n        vote: [5, 3]", r"\[hits, frames\]"),
        ("0.8", "0.8\n        forward: {topic: out, tf_frame: dock}", "forward.id is missing"),
        ("0.8", "0.8\n        min_score: 2\n        max_score: 1", "swapped"),
        ("marker", "markr", "did you mean 'marker'"),
        ("belief: tag", "belief: tags", "did you mean 'tag'"),
        ("topic: detections", "topic: my detections", "no valid topic name"),
        ("[7, 12]", "[7]", "prior has 2 values but ids has 1"),
        ("[7, 12]", "[7, 7.0]", "names 7 2 times"),
        ("[7, 12]", "[a-b, a.b]", "would share the topic name a_b"),
        ("[7, 12]", "[7 12]", "looks like several values"),
        ("0.000001", "0.1", "floor keeps every belief below"),
        ("        belief", "\tbelief", r"line 7 is not valid YAML.*\\tbelief"),
        ("belief: tag", "belief:\xa0tag", r"belief:\\xa0tag"),
        ("ros__parameters", "ros_parameters", "two underscores"),
        ("    sources", "  sources", "indent it further"),
        ("/**:", "My rover\n/**:", "not valid YAML"),
        ("0.8", "[" * 50 + "]" * 50, "deeper than 16"),
    ],
)
def test_a_fault_is_one_line_that_names_it(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words) as caught:
        load(tmp_path, CLEAN.replace(old, new))
    assert "\n" not in str(caught.value)


def test_files_past_the_limits_are_refused(tmp_path):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40))
    for text, words in [(bomb, "more than 1,100,000 values"), ("#" * 9_000_000, "larger than the limit")]:
        with pytest.raises(InputError, match=words):
            load(tmp_path, text)
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(tmp_path, CLEAN.encode("utf-16"))


@pytest.mark.parametrize(
    ("belief", "source"),
    [({"memory": 0.05}, {}), ({}, {"correlation_time": 5.0}), ({}, {"frame_period": 30.0})],
)
def test_settings_that_could_never_confirm_are_refused(belief, source):
    with pytest.raises(InputError, match=r"beliefs\.tag could never be confirmed"):
        marker_tracker(belief, source)


def test_a_loop_score_needs_a_limit_or_a_model():
    source = {"belief": "loop", "fields": {"query": "q", "match": "m", "score": "s"}}
    settings = {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"place": source}}
    assert make_config(settings, calibrating=True).sources["place"].false_alarm_rate == 0.02
    with pytest.raises(InputError, match="every best match would be a hit"):
        make_config(settings)


def test_a_refused_change_leaves_the_settings_as_they_were():
    tracker = marker_tracker()
    for change, words in [
        ({"sources.camera.topic": "x"}, "restart"),
        ({"beliefs.tag.memory": 0.01}, "never"),
    ]:
        with pytest.raises(InputError, match=words):
            tracker.change(change | {"beliefs.tag.prior": 0.5})
    assert tracker.config == make_config(marker_settings())
    tracker.change({"beliefs.tag.prior": 0.5})
    assert tracker.observe("camera", 0.0, ids=[7])[0].probability == pytest.approx(8 / 9)


@pytest.mark.parametrize("file", ["rover.yaml", "nav2_docking.yaml"])
def test_a_shipped_configuration_loads_and_is_written_whole(tmp_path, file):
    config = Tracker.from_yaml(ROOT / "config" / file).config
    assert load(tmp_path, config_text(config, "Two\nlines")) == config


@given(
    st.lists(
        st.text(
            st.characters().filter(lambda c: c.isprintable() and not c.isspace()), min_size=1, max_size=6
        ),
        max_size=1,
    )
)
def test_any_id_survives_writing(tmp_path_factory, ids):
    config = make_config(marker_settings({"ids": ids}))
    assert load(tmp_path_factory.getbasetemp(), config_text(config)) == config


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("{}[]:,-&*!#'\"\n .e19ak~|?", max_size=6))
def test_a_mangled_file_loads_or_is_refused(tmp_path_factory, at, cut, junk):
    try:
        tracker = Tracker(load(tmp_path_factory.getbasetemp(), CLEAN[:at] + junk + CLEAN[at + cut :]))
    except InputError as error:
        assert str(error)
    else:
        assert len(tracker.beliefs) == 1


def test_the_reference_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text() == render_reference_page(), "run `make docs`"


def test_a_key_that_another_node_repeats_is_not_our_fault(tmp_path):
    ours = "/**:\n  ros__parameters: {beliefs: {tag: {kind: marker}}, sources: {camera: {belief: tag}}}\n"
    (file := tmp_path / "nav2.yaml").write_text(
        ours + "amcl:\n  ros__parameters: {alpha1: 0.2, alpha1: 0.3}\n"
    )
    assert list(load_config(file).sources) == ["camera"]


def test_ids_in_another_script_get_distinct_topic_names():
    labels = ["人", "车", "café", "cafè"]
    config = make_config(
        {"beliefs": {"b": {"kind": "marker", "ids": labels}}, "sources": {"s": {"belief": "b"}}}
    )
    assert list(map(topic_token, config.beliefs["b"].ids)) == ["u4eba", "u8f66", "cafu00e9", "cafu00e8"]
