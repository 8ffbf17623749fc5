import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_belief import truth
from bayes_belief.errors import InputError
from bayes_belief.keyframes import parse_pair
from bayes_belief.truth import read_truth

SPANS = {"7": [(1700000001.5, 1700000012.25)], "9": [(1700000003.0, 1700000004.0)]}
CLEAN = "hypothesis,start,end\n7,1700000001.5,1700000012.25\n9,1700000003,1700000004\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("truth") / "truth.csv"

    def read(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_truth(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , ").replace("\n", ",,\n,,\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Dock run, "Tuesday"\n\n' + CLEAN.upper() + "# the end\n",
        CLEAN + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "End (s),Why,Hypothesis,Start [s]\n1700000012.25,a; b,7.0,1700000001.5\n1700000004,,09,1.700000003e9",
        'hypothesis,start,end\n7,"1,700,000,001.5","1,700,000,012.25"\n9,"1,700,000,003",1700000004',
        "hypothesis;start;end\n7,00;1.700.000.001,5;1 700 000 012,25\n9;1.700.000.003;1700000004",
    ],
)
def test_intervals_read_the_same_however_they_were_saved(read, text):
    assert read(text).intervals == SPANS


@pytest.mark.parametrize(
    "text",
    [
        "query,match,loop\n1204,20,1\n2/57,3,0\n5,6,\n",
        "query,match,loop\n1.204E+03,2.0E+01,1\n2/57,3,0",
        "Loop;Query;Match\nTRUE;1.204;20,0\nno;2/57;3\n1;20;1204",
        'query,match,loop\n"1,204",20.0,1.0\n2/57,3,FALSE',
    ],
)
def test_pairs_read_the_same_however_they_were_saved(read, text):
    pairs = read(text)
    assert pairs.loops == {parse_pair("1204:20"): True, parse_pair("2/57:3"): False}
    assert (pairs.label(*parse_pair("20:1204")), pairs.label(*parse_pair("5:6"))) == (True, None)


def test_intervals_merge_and_hold_from_start_up_to_end(read):
    found = read("hypothesis,start,end\n7,5,inf\n7,2,3\n7,1,2.5\n8,,\n")
    assert found.intervals == {"7": [(1, 3), (5, math.inf)], "8": []}
    times = np.array([0.5, 1, 2.7, 3, 1e9])
    assert found.holds("7", times).tolist() == [False, True, True, False, True]
    assert not found.holds("8", times).any()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "found no header"),
        ("id,from,to\n7,1,2", "must be hypothesis,start,end or query,match,loop"),
        ("hypothesis,start,end\n", "no rows"),
        ("hypothesis,start,end,start\n7,1,2,3", "two columns are named start"),
        ("hypothesis,start,end\n7,5,2", "line 2: end .* is before start"),
        ("hypothesis,start,end\n7,1,", "end must be a stamp in seconds"),
        ("hypothesis,start,end\n7,12:30:05,nan", "start must be a stamp in seconds"),
        ("hypothesis,start,end\n,1,2", "hypothesis is empty"),
        ("hypothesis,start,end\n7,1,5,2,5", "more cells than the header"),
        ('hypothesis,start,end\n7,"1,500",2000', "thousands or a fraction"),
        ("hypothesis;start;end\n7;2,5;1.500", "thousands or a fraction"),
        ("hypothesis,start,end\n7,1.24844E+09,1.24845E+09", "lost its last digits"),
        ('hypothesis,start,end,note\n7,1,2,"open\n8,3,4,x\n', "holds whole rows"),
        ("query,match,loop\n#N/A,2,1", "spreadsheet error #N/A"),
        ("query,match,loop\n1,2,", "no row has a 1 or a 0"),
        ("query,match,loop\n1,2,maybe", "loop must be 1 or 0"),
        ("query,match,loop\n1,2,1\n2,1,0", "labelled both 1 and 0"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN + "7," + "1" * 200_000, "line 4 is not CSV"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_faults_are_named(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(truth, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="larger than the limit"):
        read(CLEAN)


PIECES = [
    *",;\t\n\r\"' .-#\x00\xa0²٣eE",
    "0",
    "7",
    "1,204",
    "1.000",
    "inf",
    "nan",
    "1e999",
    "9" * 5000,
    "true",
]


@settings(max_examples=400)
@given(
    st.sampled_from([CLEAN, "query;match;loop\n1;2;1\n"]),
    st.integers(0, 80),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_damage_gives_truth_or_one_line(read, text, place, pieces):
    try:
        found = read(text[:place] + "".join(pieces) + text[place:])
    except InputError as error:
        assert "\n" not in str(error)
        assert len(str(error)) < 400
    else:
        assert all(start < end for spans in getattr(found, "intervals", {}).values() for start, end in spans)
