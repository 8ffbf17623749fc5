"""The observations that a belief received from one bag, with the ground truth."""

from dataclasses import dataclass
from pathlib import Path

from bayes_belief.truth import Truth
from bayes_belief.types import InputEvent


@dataclass(frozen=True)
class RecordedRun:
    """One belief's evidence from one bag. Score limits are not applied."""

    bag: Path
    events: list[InputEvent]  # in order of arrival, from all of the belief's sources
    truth: Truth | None
