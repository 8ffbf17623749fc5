"""`bayes-belief explain`."""

import pytest

from support.runs import command, write_run


@pytest.fixture
def explain(tmp_path, capsys):
    bag, config = write_run(tmp_path)
    return lambda *words: command(capsys, "explain", bag, "--config", config, *words)


def test_a_closure_shows_the_reference_values_under_either_name(explain):
    status, out, _ = explain("300:700")
    assert status == 0
    assert [" ".join(line.split()) for line in out.splitlines()[1:]] == [
        "time source outcome prior P(e|true) P(e|false) evidence posterior",
        "6.000 place hit 0.0100 0.9000 0.0200 0.0288 0.3125",
        "7.000 icp passed 0.3125 0.9500 0.0100 0.3038 0.9774 confirmed",
        "8.000 icp failed 0.3125 0.0500 0.9900 0.6963 0.0224 released",
        "at the end log-odds probability",
        "prior -4.60 0.0100",
        "score +3.81 0.3125",
        "check -2.99 0.0224",
    ]


def test_each_row_of_a_window_follows_bayes_rule(explain):
    title, _, *rows = explain("7.0", "--from", 3.2, "--to", 5)[1].splitlines()
    assert title.startswith("tag 7: 19 of its 121 updates")
    assert len(rows) == 19
    for row in rows:
        prior, if_true, _, evidence, posterior = map(float, row.split()[3:8])
        assert prior * if_true / evidence == pytest.approx(posterior, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["8"], "the bag names: 500:20, 600:90, 700:300, 381, 7"),
        (["7", "--belief", "tags"], "did you mean 'tag'?"),
        (["7", "--from", "5", "--to", "2"], "--from 5 is not before --to 2"),
    ],
)
def test_bad_input_is_one_line(explain, words, message):
    status, out, err = explain(*words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
