"""Detecting that a SLAM system has restarted, so that its keyframe ids now name other places.

The ids of each source and robot are monitored separately. A restart is reported when

- odometry gives one of the session's first steps a different pose, or replaces its first step; or
- REQUIRED_SIGN_COUNT successive messages have rising ids below the highest id so far.

A late or repeated message is neither. Where a robot has odometry, its candidates are not monitored.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from bayes_belief.filters.loop_closure.state import to_list, to_mapping, to_number
from bayes_belief.types import GraphObservation, KeyframePair, LoopCandidate, Odometry

REQUIRED_SIGN_COUNT = 3
MAX_REORDERING = 3  # ids; a message that is no further behind has only been overtaken
ADVANCES_PER_FALSE_ALARM = 10  # a source with fewer does not send in order, so its signs are ignored
MAX_INITIAL_STEPS = 100  # of odometry, whose poses are kept for comparison
MAX_HELD_OBSERVATIONS = 10_000
MAX_HISTORIES = 256  # pairs of source and robot
_STORED_COUNTERS = (
    "first", "highest", "highest_matched", "advance_count", "false_alarm_count", "initial_end", "origin",
    "highest_start",
)  # fmt: skip


class Restart(NamedTuple):
    """The ids of `robot` have restarted. `observations` are those of the new session, with their sources."""

    robot: str
    observations: list[tuple[str, GraphObservation]]


class _IdHistory:
    """The keyframe numbers that one source has sent for one robot."""

    def __init__(self, number: int) -> None:
        self.first = self.highest = self.latest = number
        self.highest_matched = -1  # a recogniser may report a match later than its unmatched queries
        self.advance_count = self.false_alarm_count = self.sign_count = 0
        self.latest_time = 0.0
        #: The pose of each of the first steps of odometry, by the numbers of its keyframes.
        self.initial_poses: dict[tuple[int, ...], tuple[float, ...]] = {}
        self.initial_end = number  # the highest number in those steps
        self.origin = self.highest_start = -1  # the older keyframe of the first step, and of the newest
        #: The observations of all sources since the number fell; None while it is at its highest.
        self.held: deque[tuple[str, GraphObservation]] | None = None

    def add_number(self, timestamp: float, number: int, is_sign: bool) -> bool:
        """Record the next keyframe `number`, and return whether the signs amount to a restart."""
        if number >= self.highest or number < self.latest or self.held is None:
            self.false_alarm_count += self.sign_count > 0
            self.sign_count = 0
            self.held = None if number >= self.highest else deque(maxlen=MAX_HELD_OBSERVATIONS)
        if number > self.highest:
            self.highest, self.advance_count = number, self.advance_count + 1
        elif is_sign and self.held is not None:  # the edges of one message are one sign
            self.sign_count += not self.sign_count or (number > self.latest and timestamp != self.latest_time)
        self.latest, self.latest_time = number, timestamp
        return self.sign_count >= REQUIRED_SIGN_COUNT and self.advance_count >= (
            REQUIRED_SIGN_COUNT - 1 + ADVANCES_PER_FALSE_ALARM * self.false_alarm_count
        )

    def add_query(self, timestamp: float, number: int, is_matched: bool) -> bool:
        """Record the newer keyframe of a candidate, and return whether it completes a restart."""
        reference = self.highest_matched if is_matched else self.highest
        if is_matched and number > reference:
            self.highest_matched = number
        return self.add_number(timestamp, number, self.sign_count > 0 or number < reference - MAX_REORDERING)

    def add_odometry(self, timestamp: float, number: int, odometry: Odometry) -> bool:
        """Record a step whose newer keyframe is `number`, and return whether it completes a restart."""
        step = tuple(keyframe.number for keyframe in odometry.keyframes)
        known_pose, older = self.initial_poses.get(step), min(step)
        # Odometry names every keyframe, so a new session begins near the first id, and not near the highest.
        is_near_start = number <= self.initial_end and number - self.first < self.highest - number
        # RTAB-Map deletes the nodes of a standstill, so its first step may lead to any id.
        replaces_first_step = (
            odometry.is_only_successor
            and older == self.origin < self.highest_start
            and self.initial_poses.keys().isdisjoint((step, step[::-1]))
        )
        if not self.initial_poses:
            self.origin = older
        self.highest_start = max(self.highest_start, older)
        if number >= self.highest and len(self.initial_poses) < MAX_INITIAL_STEPS:
            self.initial_poses[step], self.initial_end = odometry.pose, number
        is_sign = is_near_start and known_pose is None and number < self.highest - MAX_REORDERING
        is_contradiction = is_near_start and known_pose not in (None, odometry.pose)
        return self.add_number(timestamp, number, is_sign) or is_contradiction or replaces_first_step

    def serialize(self) -> dict[str, object]:
        steps = [[list(step), list(pose)] for step, pose in self.initial_poses.items()]
        return {key: getattr(self, key) for key in _STORED_COUNTERS} | {"initial_poses": steps}

    @staticmethod
    def deserialize(entry: dict[str, object]) -> "_IdHistory":
        history = _IdHistory(0)
        for key in _STORED_COUNTERS:
            setattr(history, key, int(to_number(entry.get(key))))
        for step, pose in map(to_list, to_list(entry.get("initial_poses"))):
            numbers = tuple(int(to_number(number)) for number in to_list(step))
            history.initial_poses[numbers] = tuple(map(to_number, to_list(pose)))
        return history


class RestartDetector:
    """Monitors the keyframe ids of all robots."""

    def __init__(self) -> None:
        self._histories: dict[tuple[str, str, bool], _IdHistory] = {}  # by source, robot and is_odometry
        self._suspects: set[_IdHistory] = set()  # the histories that may hold observations
        self._robots_with_odometry: set[str] = set()
        self._has_proposals = False

    def advance(self, source: str, pair: KeyframePair) -> bool:
        """Return whether a sorted `pair` is the newest of `source`, as is usual, and record it if so."""
        newer, older = pair
        robot, number = newer.robot, newer.number
        history = self._histories.get((source, robot, False))
        if not history or number <= history.highest or self._suspects or older.robot != robot:
            return False
        history.highest = history.highest_matched = history.latest = number
        history.advance_count += 1
        return True

    def add_observation(
        self, source: str, timestamp: float, observation: GraphObservation, *, is_repeated: bool = False
    ) -> Restart | None:
        """Record `observation`. If it completes a restart, discard that robot's histories and return it.

        `is_repeated` says that the closure of `observation` has been proposed or checked before.
        """
        keyframes = observation.keyframes
        first, last = keyframes[0], keyframes[-1]
        robot, number, has_restarted = first.robot, max(first.number, last.number), False
        history = None
        if robot == last.robot and not (first.label or last.label):
            history = self._select_history(source, robot, number, observation, is_repeated)
        if history:
            if isinstance(observation, Odometry):
                has_restarted = history.add_odometry(timestamp, number, observation)
            else:
                has_restarted = history.add_query(timestamp, number, isinstance(observation, LoopCandidate))
            if history.held is not None:
                self._suspects.add(history)
        if self._suspects:
            self._hold_observation(source, observation)
        if not (history and has_restarted):
            return None
        return self._make_restart(robot, number, history.held or [(source, observation)])

    def serialize(self) -> list[object]:
        """Return the histories as JSON values, without the signs of a restart that is not yet certain."""
        return [[*key, history.serialize()] for key, history in self._histories.items()]

    @staticmethod
    def deserialize(entries: object) -> "RestartDetector":
        """Return the detector of a result of `serialize`. Other values raise TypeError or ValueError."""
        detector = RestartDetector()
        for source, robot, is_odometry, entry in map(to_list, to_list(entries)):
            detector._histories[str(source), str(robot), bool(is_odometry)] = _IdHistory.deserialize(
                to_mapping(entry)
            )
            if is_odometry:
                detector._robots_with_odometry.add(str(robot))
        return detector

    def _select_history(
        self, source: str, robot: str, number: int, observation: GraphObservation, is_repeated: bool
    ) -> _IdHistory | None:
        """Return or create the history that `observation` belongs to; None if it is not monitored."""
        is_check = False
        if not isinstance(observation, Odometry):
            is_check = observation.passed is not None
            self._has_proposals |= not is_check
            # A check may arrive late or again, so checks are monitored only where there is no recogniser.
            if robot in self._robots_with_odometry or (is_check and self._has_proposals):
                return None
        key = source, robot, isinstance(observation, Odometry)
        if history := self._histories.get(key):
            return None if is_check and is_repeated and number < history.highest else history
        if len(self._histories) >= MAX_HISTORIES:
            return None
        if isinstance(observation, Odometry):
            self._robots_with_odometry.add(robot)
        return self._histories.setdefault(key, _IdHistory(number))

    def _hold_observation(self, source: str, observation: GraphObservation) -> None:
        for history in list(self._suspects):
            if history.held is None:
                self._suspects.remove(history)
            else:
                history.held.append((source, observation))

    def _make_restart(self, robot: str, number: int, held: Iterable[tuple[str, GraphObservation]]) -> Restart:
        """Discard the histories of `robot`. A held id above `number` is a late one of the old session."""
        for key in [key for key in self._histories if key[1] == robot]:
            self._suspects.discard(self._histories.pop(key))
        self._robots_with_odometry.discard(robot)
        observations = []
        for source, observation in held:
            numbers = [keyframe.number for keyframe in observation.keyframes if keyframe.robot == robot]
            if numbers and max(numbers) <= number:
                observations.append((source, observation))
        return Restart(robot, observations)
