"""Replays a bag with candidate settings, and records the observations and the warnings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from bayes_belief.calibration.job import record_events
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.config.load import make_config
from bayes_belief.config_generator.sampler import BagSampler
from bayes_belief.replay.run import Replay
from bayes_belief.types import DetectionFrame, InputEvent, StepResult

MAX_MESSAGES = 250_000  # in total, over all topics
MAX_NEW_GAP = 0.5  # seconds for which new settings may withhold hits that the old ones passed
MIN_POSE_FRACTION = 0.8  # of the frames, which must have the robot's pose


class TrialReplay:
    """One replay. With `calibrating`, scores are recorded and need no `score_model`."""

    def __init__(self, sampler: BagSampler, parameters: Mapping[str, Any], *, calibrating: bool) -> None:
        self.config = config = make_config(parameters, calibrating=calibrating)
        #: By belief, then by id: the time of each hit, and whether the id was confirmed just after it.
        self._hits: dict[str, dict[str, dict[float, bool]]] = defaultdict(lambda: defaultdict(dict))
        with Replay(sampler.bag.path, config, msg_paths=sampler.msg_paths, details=False) as replay:
            self.tracker = tracker = replay.tracker
            steps = self._record_hits(islice(replay.steps(progress=True), MAX_MESSAGES))
            events_by_pass = record_events(config, steps)
        self.confirmed = {name: replay.ever_confirmed(name) for name in config.beliefs}
        self.warnings = tracker.warnings
        self.runs = {
            name: [
                RecordedRun(sampler.bag.path, events, None)
                for key, events in events_by_pass.items()
                if key[0] == name
            ]
            for name in config.beliefs
        }

    def get_events(self, belief: str) -> list[InputEvent]:
        return [event for run in self.runs[belief] for event in run.events]

    def has_late_detections(self, source: str) -> bool:
        """Return whether a detection of `source` arrived after its frame had been counted as a miss."""
        return any(re.match(f"(source )?{source}[:/].* was a miss", warning) for warning in self.warnings)

    def withholds_more_than(self, baseline: "TrialReplay", belief: str) -> bool:
        """Return whether a gate would pass fewer hits than in `baseline`, or would have a new gap."""
        gain = 0
        for marker_id, baseline_hits in baseline._hits[belief].items():
            hits, gap_start = self._hits[belief][marker_id], None
            for time, was_passed in baseline_hits.items():
                is_passed = hits.get(time, False)
                gain += is_passed - was_passed
                if is_passed or not was_passed:
                    gap_start = None
                elif gap_start is None:
                    gap_start = time
                elif time - gap_start > MAX_NEW_GAP:
                    return True
        return gain < 0

    @property
    def has_pose(self) -> bool:
        """Whether the top-level `pose` gave the robot's pose for most frames, with no warning."""
        observations = (event.observation for name in self.runs for event in self.get_events(name))
        has_body_pose = [bool(frame.body) for frame in observations if isinstance(frame, DetectionFrame)]
        has_warning = any(warning.startswith(("pose topic", "tf")) for warning in self.warnings)
        return sum(has_body_pose) >= MIN_POSE_FRACTION * len(has_body_pose) and not has_warning

    def _record_hits(self, steps: Iterable[StepResult]) -> Iterator[StepResult]:
        for result in steps:
            for event in result.events:
                if isinstance(event.observation, DetectionFrame):
                    belief = self.config.sources[event.source].belief
                    confirmed = self.tracker.beliefs[belief].confirmed
                    for marker_id in event.observation.hits:
                        self._hits[belief][marker_id][event.time] = marker_id in confirmed
            yield result
