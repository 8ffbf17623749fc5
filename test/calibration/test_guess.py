import numpy as np
import pytest

from bayes_belief.calibration.loop_closure.guess import guess_labels
from bayes_belief.calibration.loop_closure.proposals import FALSE, TRUE, ProposalTable
from bayes_belief.errors import InputError
from bayes_belief.settings.loop_closure import RunConfig
from support.loops import generate_candidates

RUN = RunConfig()


@pytest.mark.parametrize("scale", [1, -1])
def test_labels_are_guessed_where_scores_and_runs_agree(scale):
    candidates, truth = generate_candidates(5, separation=4, scale=scale)
    guessed, labels = guess_labels(ProposalTable([candidates], RUN)), np.array(list(truth.values()))
    assert labels[guessed == TRUE].mean() > 0.99
    assert labels[guessed == FALSE].mean() < 0.01
    assert (guessed == TRUE).sum() > 0.9 * labels.sum()


def replace_scores(candidates, scores):
    return [candidate._replace(score=score) for candidate, score in zip(candidates, scores, strict=True)]


CANDIDATES, TRUTH = generate_candidates(6)
SCORES = np.array([candidate.score for candidate in CANDIDATES])


@pytest.mark.parametrize(
    ("candidates", "reason"),
    [
        (generate_candidates(6, revisits=0)[0], "advance steadily|do not score clearly better"),
        (generate_candidates(6, separation=0)[0], "do not score clearly better"),
        (
            replace_scores(CANDIDATES, np.random.default_rng(0).permutation(SCORES)),
            "do not score clearly better",
        ),
        (replace_scores(CANDIDATES, SCORES * np.repeat([1, -1], 1000)), "some steady runs score higher"),
        (replace_scores(CANDIDATES, [None] * 2000), "have no score"),
        (
            [candidate for candidate in CANDIDATES if TRUTH[candidate[:2]]],
            "only 0 candidates are outside runs",
        ),
        ([], "have no score"),
    ],
    ids=["no loops", "blind scores", "shuffled", "both ways", "no scores", "all true", "empty"],
)
def test_no_labels_are_guessed_where_the_classes_are_not_separable(candidates, reason):
    with pytest.raises(InputError, match=reason):
        guess_labels(ProposalTable([candidates], RUN))
