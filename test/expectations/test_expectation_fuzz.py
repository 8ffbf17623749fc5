"""Whatever an expectation file holds, the answer is a result or one line, and `--update` loses no comment."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_belief.expectations.suite import check_file
from support.bags import write_bag
from support.runs import frames, write_config

SAMPLE = """\
bag: bag
config: c.yaml
expect:  # one
  - {belief: tag, hypothesis: 7, confirmed_by: 0.1}  # two
  - belief: tag  # three
    hypothesis: 7
    spans: [[0.1, end]]
    recorded: true
  - {belief: tag, only_confirmed: [7, 9], recorded: true}  # four
  - {belief: tag, hypothesis: 7, at: 0, probability: 0.2963, within: 0.001}
"""
PIECES = [
    *"[]{},:-#'\"|>?~\\ \t\n\r\0\x85\u2028\ufeff", "&a ", "*a", "!!x ", "---\n", "...\n",
    ".inf", "1e999", "-1", "[]", "{}", '"\\0"', '"\\ud800"', "9" * 5000, "null", "end", "猫", "expect: ",
    "within: 1e308, ", "\n  - ", "~x/",
]  # fmt: skip
EDITS = st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 6), st.sampled_from(["", *PIECES]))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    write_bag(folder / "bag", frames(lambda _: [7], 12)), write_config(folder / "c.yaml")
    return folder / "a.belief.yaml"


def check_edited(path, edits):
    text = SAMPLE
    for at, cut, piece in edits:
        text = text[:at] + piece + text[at + cut :]
    path.write_bytes(text.encode())
    plain, updated = check_file(path), check_file(path, update=True)
    after = path.read_bytes().decode()
    for result in (plain, updated):
        assert bool(result.cases) != bool(result.error)
        assert "\n" not in result.error
    if updated.error:
        assert plain.error
        assert after == text
    else:
        assert not updated.failures
        assert all(word in after for word in ("# one", "# two", "# three", "# four") if word in text)


@given(st.lists(EDITS, max_size=3))
def test_edited_files(path, edits):
    check_edited(path, edits)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("expect: " + "[" * 10_000, "nesting"),
        (
            "bag: b\nconfig: c\nexpect: [&a {belief: t}" + ", *a" * 10_000 + "]",
            "more than 10,000 expectations",
        ),
        ('bag: "a\\0"\nconfig: c', "bag holds a control character"),
        ("bag: b\nconfig: c\nexpect: {belief: tag}", "expect must be a list"),
        ("", "expected keys"),
    ],
    ids=range(5),
)
def test_limits_and_odd_shapes(path, text, message):
    path.write_text(text)
    assert message in check_file(path).error
