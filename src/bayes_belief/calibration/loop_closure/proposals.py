"""One recogniser's candidates as a table, with the runs that the filter finds among them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bayes_belief.calibration.result import Floats
from bayes_belief.filters.loop_closure.sequences import SequenceMatcher
from bayes_belief.keyframes import sort_pair
from bayes_belief.settings.loop_closure import RunConfig
from bayes_belief.types import KeyframePair, LoopCandidate

PairKey = tuple[int, KeyframePair]  # the index of a recording, and a sorted pair in it
TRUE, FALSE, UNKNOWN = 1, 0, -1


class ProposalTable:
    """One row for the first proposal of each pair in each recording."""

    def __init__(self, recordings: Iterable[Sequence[LoopCandidate]], config: RunConfig) -> None:
        self.candidates: dict[PairKey, LoopCandidate] = {}
        run_ids: list[int] = []
        segment_ids: list[int] = []
        for recording_index, candidates in enumerate(recordings):
            matcher: SequenceMatcher[int] = SequenceMatcher()
            for candidate in candidates:
                if (key := make_pair_key(recording_index, candidate)) in self.candidates:
                    continue
                self.candidates[key], row = candidate, len(run_ids)
                sequences = matcher.get_sequence_set(key[1]) if config.gap != 0 else None
                association = sequences.add_candidate(config, key[1], None, row) if sequences else None
                previous_row, step = association or (row, None)
                run_ids.append(run_ids[previous_row] if step else row)
                is_same_segment = step and step.is_steady and step.skipped_count <= 1
                segment_ids.append(segment_ids[previous_row] if is_same_segment else row)
        #: The first row of each candidate's run, and of its steady segment of that run.
        self.run_ids, self.segment_ids = np.array(run_ids, int), np.array(segment_ids, int)
        scores = (candidate.score for candidate in self.candidates.values())
        self.scores = np.array([math.nan if score is None else score for score in scores])


def make_pair_key(recording_index: int, candidate: LoopCandidate) -> PairKey:
    return recording_index, sort_pair(candidate.query, candidate.match)


def compute_robust_std(values: Floats) -> float:
    """Return the standard deviation of `values`, winsorised by 2% at each end."""
    ascending, clipped_count = np.sort(values), len(values) // 50
    return float(np.std(np.clip(ascending, ascending[clipped_count], ascending[-1 - clipped_count])))
