"""Keyframe ids: one parser, and names that it reads back."""

import doctest

import pytest

from bayes_belief import Tracker, keyframes
from bayes_belief.keyframes import format_pair, get_sort_key, parse_keyframe, parse_pair
from bayes_belief.types import KeyframeId
from support.graphs import ONE_SOURCE


def test_the_docstring_examples():
    assert doctest.testmod(keyframes)[:2] == (0, 1)


@pytest.mark.parametrize(
    ("query", "match", "expected"),
    [
        ("0500", 20.0, "500:20"),
        ("0/500", "00/20", "500:20"),
        ("2/57", 3, "2/57:0/3"),
        ("site/rover/5", "site/rover/1", "site/rover/5:site/rover/1"),
        ("floor1/hall", "door", "floor1/hall:door"),
        ("/camera", "hall/", "/camera:hall/"),
        ("12:30:05", "12:01:00", "12:30:05:12:01:00"),
        (1.5, 7, "1.5:7"),
    ],
)
def test_a_formatted_pair_parses_to_the_same_keyframes(query, match, expected):
    pair = parse_keyframe(query), parse_keyframe(match)
    assert format_pair(*pair) == expected
    assert parse_pair(expected) == pair


@pytest.mark.parametrize("name", ["7", "7:", ":7", "hall"])
def test_a_name_without_two_keyframes_is_not_a_pair(name):
    assert parse_pair(name) is None


def test_only_a_bare_number_takes_the_robot_of_its_source():
    parsed = [parse_keyframe(value, "2") for value in (5, "5", "0/5", "hall")]
    assert parsed == [KeyframeId("2", 5), KeyframeId("2", 5), KeyframeId("0", 5), KeyframeId("0", 0, "hall")]


def test_keyframes_sort_by_number_and_then_by_robot():
    names = ["2/9", "10", "1/10", "k9", "k10"]
    assert sorted(set(names), key=lambda name: get_sort_key(parse_keyframe(name))) == names


def test_every_spelling_of_a_pair_is_one_hypothesis():
    tracker = Tracker.from_dict(ONE_SOURCE)
    tracker.observe("slam", 0.0, query="2/57", match=3)
    assert tracker.observe("slam", 1.0, query="0/3", match="2/57")[0].outcome == "repeat"
    tracker.observe("slam", 2.0, query="2/57", match=3, passed=True)
    assert all(tracker.is_confirmed("loop", name) for name in ("2/57:3", "0/3:02/057"))
