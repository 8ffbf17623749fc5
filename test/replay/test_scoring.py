"""Scores against truth."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_belief.config.load import load_config
from bayes_belief.errors import InputError
from bayes_belief.replay.run import Replay
from bayes_belief.replay.scoring import Scorer
from bayes_belief.replay.spans import RawTrust, Score, spans_of
from support.bags import write_bag
from support.pages import write_truths
from support.runs import PLACE, START, frames, pair, write_config, write_run


def score(bag, config, truths):
    with Replay(bag, load_config(config), details=False) as replay:
        scorer = Scorer(replay, truths)
        for result in replay.steps():
            scorer.process_step(result)
        scorer.comparisons()
    return scorer


def score_against(folder, messages, truth, **config):
    (folder / "t.csv").write_text(truth)
    return score(
        write_bag(folder / "bag", messages), write_config(folder / "c.yaml", **config), [folder / "t.csv"]
    )


def test_raw_and_belief_are_scored_as_text_and_as_numbers(tmp_path):
    scorer = score(*write_run(tmp_path), write_truths(tmp_path))
    tag, loop = scorer.figures().values()
    assert (tag["false_starts"], tag["dropouts"]) == ({"raw": 1, "belief": 0}, {"raw": 2, "belief": 0})
    assert loop["precision"] == {"raw": pytest.approx(1 / 3), "belief": 1.0}
    assert "False closures 2 0 accepted, but labelled no loop" in " ".join(scorer.text().split())
    assert "There, but missed: 9." in scorer.text()


@pytest.mark.parametrize(
    ("row", "ids", "false_starts", "labelled"),
    [
        ("", [], 0, "1 of 2 ids are labelled; left out: 8."),
        ("8,,", [], 1, "2 of 2 ids are labelled."),
        ("", [8], 1, "2 of 2 ids are labelled."),
    ],
)
def test_an_id_is_scored_only_if_it_is_labelled_or_declared(tmp_path, row, ids, false_starts, labelled):
    beliefs = {"tag": {"kind": "marker"} | ({"ids": ids} if ids else {})}
    truth = f"hypothesis,start,end\n7,{START},inf\n{row}"
    figures = score_against(tmp_path, frames(lambda _: [7, 8], 30), truth, beliefs=beliefs).figures()["tag"]
    assert figures["false_starts"] == {"raw": false_starts, "belief": false_starts}
    assert figures["labelled"] == labelled


def test_what_is_gone_but_still_confirmed_is_a_fault(tmp_path):
    truth = f"hypothesis,start,end\n7,{START},{START + 2}\n8,{START},{START + 9.5}"
    scorer = score_against(tmp_path, frames(lambda _: [7, 8], 100), truth)
    assert scorer.comparisons()["tag"].faults == ["Gone, but still confirmed at the end: 7."]


@pytest.mark.parametrize(
    ("common", "others", "refused"), [(0, 50, True), (1, 50, True), (3, 0, False), (50, 5000, False)]
)
def test_pairs_of_another_run_are_refused_but_a_sample_is_not(tmp_path, common, others, refused):
    messages = [pair("/candidates", k, 1000 + 10 * k, k) for k in range(100)]
    rows = [f"{1000 + 10 * k},{k},0" for k in range(common)] + [f"{9000 + k},{k},1" for k in range(others)]
    arguments = tmp_path, messages, "\n".join(["query,match,loop", *rows])
    config = {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": {"place": PLACE}}
    if refused:
        with pytest.raises(InputError, match=f"of which {common} are among the 100 in this run"):
            score_against(*arguments, **config)
    else:
        assert f"{common} of 100 candidates are labelled" in score_against(*arguments, **config).text()


@given(*[st.lists(st.booleans(), min_size=30, max_size=30)] * 2)
def test_scores_agree_with_counting_frames(on, true):
    def spans(states):
        raw = RawTrust()
        for t, state in enumerate(states):
            raw.frame("camera", t, ["7"] * state)
        return spans_of(raw.edges["7"], len(states))

    def untouched(these, those):
        return sum(not any(those[int(a) : int(b)]) for a, b in spans(these))

    score = Score()
    score.add(spans(on), spans(true))
    assert (score.false_starts, score.missed) == (untouched(on, true), untouched(true, on))
    assert score.dropouts == sum(on[t - 1] and not on[t] and true[t] for t in range(1, 30))
    assert score.seconds_wrong == sum(a != b for a, b in zip(on, true, strict=True))
