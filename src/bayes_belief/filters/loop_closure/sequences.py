"""Association of loop-closure candidates into sequences, which the settings and the docs call runs.

While a robot retraces a path, the matched keyframe advances with the query at a constant slope, positive
or negative. False matches form sequences too, but their slope is mostly near zero or irregular.
This is nearest-neighbour association with a constant-velocity model, in the plane of query and match.
"""

import math
from bisect import insort
from typing import Generic, NamedTuple, TypeVar

from bayes_belief.settings.loop_closure import RunConfig
from bayes_belief.types import KeyframePair

MAX_SEQUENCES = 12  # active at once, for each pair of robots
MAX_ROBOT_PAIRS = 256
SLOPE_WINDOW = 6  # candidates over which the slope of a sequence is measured
MIN_SLOPE = 0.2  # matched keyframes per query keyframe; a sequence with less is stationary
SLOPE_TOLERANCE = 0.25  # the fraction of the predicted advance that is allowed as residual, beyond the jitter
DEFAULT_WINDOW, DEFAULT_GAP, DEFAULT_JITTER = 10, 10, 1.5  # in keyframes
STARTUP_KEYFRAMES = 5  # a recogniser whose database is this small matches them whatever it observes
MAX_ID_STEP = 40  # queries whose ids differ by more are not taken for consecutive keyframes
MAX_OUTLIER_FRACTION, OUTLIER_ALLOWANCE = 0.2, 5  # see `SequenceSet.is_unselective`

Member = TypeVar("Member")


class SequenceStep(NamedTuple):
    """How a candidate continues its sequence."""

    is_steady: bool
    skipped_count: int  # queries since the predecessor that matched elsewhere
    is_at_startup: bool = False  # the match is one of the first keyframes, so it continues by necessity
    is_same_query: bool = False  # a further match of one query, which does not extend the sequence
    score_trend: float = 0.0  # see `MatchSequence.compute_score_trend`

    def compute_log_ratio(self, config: RunConfig, *, can_gain: bool = True) -> float:
        """Return what this step adds to the inherited log-odds. A step that skips queries never gains."""
        log_ratio = math.log(config.steady_ratio if self.is_steady else config.unsteady_ratio)
        if self.skipped_count:
            return min(log_ratio, 0.0) + self.skipped_count * math.log(config.skip_ratio)
        return log_ratio if can_gain and not self.is_at_startup else min(log_ratio, 0.0)


_Point = tuple[int, int, float | None]  # query, match, score


class MatchSequence(Generic[Member]):
    """The latest points of one sequence, and the member and the query count of the last one."""

    __slots__ = ("last_member", "points", "query_count", "slope")

    def __init__(self, point: _Point, member: Member, query_count: int) -> None:
        self.points = [point]
        self.slope = 0.0
        self.last_member, self.query_count = member, query_count

    def extend(self, point: _Point, member: Member, query_count: int) -> None:
        points = self.points
        points.append(point)
        del points[:-SLOPE_WINDOW]
        self.slope = _compute_slope(points[0], point)
        self.last_member, self.query_count = member, query_count

    def compute_score_trend(self) -> float:
        """Return the smallest of the last three changes of the score if they have one sign, or else 0."""
        scores = [score for _, _, score in self.points[-4:] if score is not None]
        if len(scores) < 4:
            return 0.0
        first, second, third, last = scores
        if not (first < second < third < last or first > second > third > last):
            return 0.0
        trend = min(second - first, third - second, last - third, key=abs)
        return trend if math.isfinite(trend) else 0.0


class SequenceSet(Generic[Member]):
    """The active sequences of one source between two robots, or of one robot with itself."""

    def __init__(self, query: int) -> None:
        self.sequences: list[MatchSequence[Member]] = []  # the most recently extended comes last
        self.first_query = self.last_query = query
        self.query_count = 0  # counts the changes of query
        self.outlier_count = 0  # queries whose match is far from the prediction of every sequence
        self.id_step = 1  # the estimated difference between the ids of consecutive keyframes
        self._smallest_advances: list[int] = []  # of the query id; five at most
        self._advance_limit = MAX_ID_STEP + 1  # only a smaller advance can enter that list

    @property
    def is_unselective(self) -> bool:
        """Whether outliers are so frequent that the source must propose a match for every keyframe."""
        id_step = self._smallest_advances[0] if self.id_step > 1 else 1
        keyframe_count = abs(self.last_query - self.first_query) / id_step
        return self.outlier_count >= OUTLIER_ALLOWANCE + MAX_OUTLIER_FRACTION * keyframe_count

    def add_candidate(
        self, config: RunConfig, pair: KeyframePair, score: float | None, member: Member
    ) -> tuple[Member, SequenceStep] | None:
        """Associate `pair`, labelled `member`. If it joins a sequence, return its predecessor and step."""
        query, match = pair[0].number, pair[1].number
        point = query, match, score
        if is_new_query := query != self.last_query:
            if (advance := abs(query - self.last_query)) < self._advance_limit:
                self._estimate_id_step(advance)
            self.query_count, self.last_query = self.query_count + 1, query
        sequence, residual = self._find_nearest_sequence(config, query, match)
        if sequence is None:
            self.outlier_count += is_new_query
            self.sequences.append(MatchSequence(point, member, self.query_count))
            del self.sequences[:-MAX_SEQUENCES]
            return None
        predecessor, previous_query = sequence.last_member, sequence.points[-1][0]
        skipped_count = max(self.query_count - sequence.query_count - 1, 0)
        if query == previous_query:
            return predecessor, SequenceStep(False, skipped_count, is_same_query=True)
        predicted_advance = abs(sequence.slope * (query - previous_query))
        jitter = DEFAULT_JITTER * self.id_step if config.jitter is None else config.jitter
        is_moving = abs(_compute_slope(sequence.points[0], point)) >= MIN_SLOPE
        is_steady = is_moving and residual <= jitter + SLOPE_TOLERANCE * predicted_advance
        is_at_startup = self.query_count < STARTUP_KEYFRAMES and match < STARTUP_KEYFRAMES * self.id_step
        self.outlier_count += is_new_query and not (is_steady or (is_moving and residual <= 2 * jitter))
        sequence.extend(point, member, self.query_count)
        if sequence is not self.sequences[-1]:
            self.sequences.remove(sequence)
            self.sequences.append(sequence)
        score_trend = sequence.compute_score_trend() if is_steady and not skipped_count else 0.0
        return predecessor, SequenceStep(is_steady, skipped_count, is_at_startup, False, score_trend)

    def _estimate_id_step(self, advance: int) -> None:
        """Take the median of the smallest advances. A median above DEFAULT_GAP must also be regular."""
        advances = self._smallest_advances
        insort(advances, advance)
        del advances[5:]
        if len(advances) == 5:
            self._advance_limit = advances[-1]
        median = advances[(len(advances) - 1) // 2]
        is_regular = len(advances) == 5 and advances[-1] <= 1.25 * advances[1]
        self.id_step = median if median <= DEFAULT_GAP or is_regular else 1

    def _find_nearest_sequence(
        self, config: RunConfig, query: int, match: int
    ) -> tuple[MatchSequence[Member] | None, float]:
        """Return the sequence whose prediction is nearest to `match`, and the residual in ids."""
        min_residual: float = DEFAULT_WINDOW * self.id_step if config.window is None else config.window
        nearest, gap = None, config.gap or DEFAULT_GAP * self.id_step
        for sequence in self.sequences:
            last_query, last_match, _ = sequence.points[-1]
            advance = query - last_query
            if -gap <= advance <= gap:
                residual = abs(match - last_match - sequence.slope * advance)
                if residual <= min_residual:
                    nearest, min_residual = sequence, residual
        return nearest, min_residual


class SequenceMatcher(Generic[Member]):
    """The sequence sets of one source. Association uses only keyframe ids, never rates or scores."""

    def __init__(self) -> None:
        self.sets_by_robots: dict[tuple[str, str], SequenceSet[Member]] = {}  # least recently used first

    def get_sequence_set(self, pair: KeyframePair) -> SequenceSet[Member] | None:
        """Return or create the set for the robots of a sorted `pair`. Ids with no number have no set."""
        query, match = pair
        if query.label or match.label:
            return None
        robots, sets = (query.robot, match.robot), self.sets_by_robots
        sequence_set = sets[robots] = sets.pop(robots) if robots in sets else SequenceSet(query.number)
        if len(sets) > MAX_ROBOT_PAIRS:
            del sets[next(iter(sets))]
        return sequence_set

    def remove_robot(self, robot: str) -> None:
        for robots in [robots for robots in self.sets_by_robots if robot in robots]:
            del self.sets_by_robots[robots]


def _compute_slope(start: _Point, end: _Point) -> float:
    return (end[1] - start[1]) / (end[0] - start[0]) if end[0] != start[0] else 0.0
