"""The interface through which the rest of the package uses a kind."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from bayes_belief.errors import InputError, suggest
from bayes_belief.filters.belief import Belief
from bayes_belief.gates.base import Gate
from bayes_belief.messages.decoder import Decoder
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.common import Config
from bayes_belief.settings.sources import SourceConfig
from bayes_belief.types import Reading, SearchObservation

Message = dict[str, Any]


class KindTopic(NamedTuple):
    """A latched topic under `~/BELIEF/`, which is published again when the belief has changed."""

    name: str
    type: str
    build: Callable[[Message], Message | None]  # takes the stamp


class Kind:
    """One kind of belief. It names its settings, its filter, its decoders, its gate and its calibration."""

    settings: ClassVar[type[BeliefConfig]] = BeliefConfig
    belief: ClassVar[type[Belief[Any, Any]]]
    #: The settings and the decoder of each form of source. The last is used if no other is `selected_by`.
    sources: ClassVar[Sequence[tuple[type[SourceConfig], type[Decoder]]]]
    #: What implements `forward`, if its sources have that setting.
    gate: ClassVar[type[Gate] | None] = None
    #: The keywords that `Tracker.observe` takes, for error messages.
    keywords: ClassVar[str] = "ids, perhaps with scores and poses"
    #: Whether sources can name hypotheses that the settings do not declare.
    open_ended: ClassVar[bool] = False
    #: Whether each hypothesis is an event that is judged once, and not a state that changes with time.
    events: ClassVar[bool] = False
    #: The form of truth file that its calibration takes; empty if it cannot be calibrated.
    truth: ClassVar[Literal["", "intervals", "pairs"]] = ""
    #: Its calibration, as "module:function"; see `calibration.job.fit_belief`. It is imported only when used.
    calibration: ClassVar[str] = ""
    #: Its `config_generator.advisor.KindAdvisor`, as "module:Class", if `init` can find its sources.
    advisor: ClassVar[str] = ""

    def make_observation(self, values: Mapping[str, Any]) -> Reading | SearchObservation | None:
        """Return the observation that the `fields` of a message, or a program's keywords, describe."""
        return None

    def validate_config(self, config: Config, belief: str) -> None:
        """Raise InputError if the parts of `config` that concern `belief` contradict each other."""

    def get_spellings(self, hypothesis: str) -> list[str]:
        """Return every name of a hypothesis, sorted."""
        return [hypothesis]

    def validate_hypothesis(self, settings: Any, hypothesis: str) -> None:
        """Raise InputError for a name that a belief with these settings could never have."""
        if not self.open_ended and hypothesis not in settings.declared:
            hint = suggest(hypothesis, settings.declared)
            raise InputError(f"{settings.name} has no hypothesis '{hypothesis}'; {hint}")

    def explain_missing_updates(self, settings: Any) -> str:
        """Return why a hypothesis that exists may have no updates, or ""."""
        return ""

    def get_initial_probability(self, config: Config, source: str) -> float:
        """Return the probability of the likeliest hypothesis just before the first evidence of `source`."""
        belief = config.beliefs[config.sources[source].belief]
        return min(max(belief.highest_prior, belief.floor), 1 - belief.floor)

    def make_topics(self, belief: Any, config: Config) -> list[KindTopic]:
        """Return the topics that a belief of this kind has, besides those that every belief has."""
        return []
