"""The labels for a loop-closure calibration: from truth files, the candidates themselves, or checks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bayes_belief.calibration.loop_closure.guess import guess_labels
from bayes_belief.calibration.loop_closure.proposals import (
    TRUE,
    UNKNOWN,
    PairKey,
    ProposalTable,
    make_pair_key,
)
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.errors import InputError
from bayes_belief.keyframes import sort_pair
from bayes_belief.settings.loop_closure import ClosureSourceConfig
from bayes_belief.truth import PairTruth
from bayes_belief.types import LoopCandidate

Verdicts = dict[PairKey, bool]


class RecordedEvidence(NamedTuple):
    """The proposals and the checks of each source that sent any, over all bags."""

    proposals: dict[str, ProposalTable]
    checks: dict[str, Verdicts]  # the latest verdict on each pair

    @property
    def observed_pairs(self) -> set[PairKey]:
        return set[PairKey]().union(
            *(table.candidates for table in self.proposals.values()), *self.checks.values()
        )


class PairLabels(NamedTuple):
    """Whether each labelled pair is a loop."""

    loops: Verdicts
    note: str = ""  # how they were inferred; empty if they are from truth files
    check_source: str = ""  # the source whose verdicts they are, if any


def collect_evidence(
    sources: Mapping[str, ClosureSourceConfig], runs: Sequence[RecordedRun]
) -> RecordedEvidence:
    """Group the candidates and the checks in `runs` by source."""
    proposed: dict[str, list[list[LoopCandidate]]] = {name: [[] for _ in runs] for name in sources}
    checks: dict[str, Verdicts] = {}
    for recording_index, run in enumerate(runs):
        for event in run.events:
            name, candidate = event.source, event.observation
            if not isinstance(candidate, LoopCandidate):
                continue
            if candidate.passed is not None:
                passed = candidate.passed and sources[name].accepts_score(candidate.score)
                checks.setdefault(name, {})[make_pair_key(recording_index, candidate)] = passed
            elif candidate.hit:
                proposed[name][recording_index].append(candidate)
    return RecordedEvidence(
        {name: ProposalTable(bags, sources[name].run) for name, bags in proposed.items() if any(bags)}, checks
    )


def read_labels(evidence: RecordedEvidence, truths: Sequence[PairTruth]) -> PairLabels:
    """Return the labels of `truths`, or raise InputError unless they cover true and false observed pairs."""
    loops = {
        (index, sort_pair(*pair)): is_loop
        for index, truth in enumerate(truths)
        for pair, is_loop in truth.loops.items()
    }
    observed_pairs = evidence.observed_pairs
    labelled_pairs = observed_pairs & loops.keys()
    for recording_index in sorted(
        {recording_index for recording_index, _ in observed_pairs}
        - {recording_index for recording_index, _ in labelled_pairs}
    ):
        raise InputError(
            f"{truths[recording_index].path} names no pair that its bag proposes or checks; "
            "give the truth files in the order of the bags, with the same keyframe numbers"
        )
    classes = {loops[key] for key in labelled_pairs}
    if len(classes) == 1:
        present_label, missing_label = ("1", "0") if True in classes else ("0", "1")
        raise InputError(
            f"the truth has one class only: every labelled candidate has loop {present_label}; "
            f"label some with {missing_label}, or add a bag that has them"
        )
    return PairLabels(loops)


def infer_labels(evidence: RecordedEvidence) -> PairLabels:
    """Infer labels from scores and runs, or else from a check's verdicts, or raise InputError."""
    guessed_labels: Verdicts = {}
    reasons = []
    for name, table in evidence.proposals.items():
        try:
            guesses = guess_labels(table).tolist()
        except InputError as error:
            reasons.append(f"for {name}, {error}")
            continue
        for key, guess in zip(table.candidates, guesses, strict=True):
            if guess != UNKNOWN:
                guessed_labels[key] = guessed_labels.get(key, False) or guess == TRUE
    if guessed_labels:
        note = (
            "With no truth, steady runs that score far better than isolated candidates were labelled true. "
            "A false run that does both, as in two similar corridors, would not be detected."
        )
        return PairLabels(guessed_labels, note)
    proposed = {key for table in evidence.proposals.values() for key in table.candidates}
    for name, verdicts in evidence.checks.items():
        if len({verdicts[key] for key in proposed & verdicts.keys()}) == 2:
            note = f"With no truth, the verdicts of {name} were the labels, at its configured rates."
            return PairLabels(verdicts, note, name)
    reason = reasons[0] if reasons else "checks alone cannot be judged"
    raise InputError(
        f"cannot tell true loop closures from false: {reason}; give --truth, or a bag with clear loops"
    )
