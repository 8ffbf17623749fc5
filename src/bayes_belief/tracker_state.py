"""The parts of a tracker, and the operations on them that involve no observation."""

from collections.abc import Callable, Iterable, Mapping

from bayes_belief.config.load import change_config, refuse_fixed
from bayes_belief.errors import InputError, InvalidMessageError, get_named
from bayes_belief.inputs.clock import Clock
from bayes_belief.inputs.input_set import InputSet
from bayes_belief.inputs.pose_buffer import PoseBuffer
from bayes_belief.inputs.source import Source
from bayes_belief.inputs.stream import Stream
from bayes_belief.kinds.assembly import make_beliefs, make_gates, make_sources
from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.messages.schema import MessageSchema
from bayes_belief.names import normalize_id
from bayes_belief.settings.common import Config
from bayes_belief.types import (
    SourceMessage,
)


class TrackerState:
    """Builds the filters, sources and gates of a configuration, answers queries, and applies new settings."""

    def __init__(self, config: Config, *, details: bool, resolve: Callable[[str], str]) -> None:
        self.config, self.clock = config, Clock()
        self.warnings: list[str] = []
        self.poses = PoseBuffer(config.pose, self.clock)
        self.beliefs = make_beliefs(config, self.warnings)
        self.sources = make_sources(config, self.beliefs, self.clock, self.poses, self.warnings)
        self.gates = make_gates(config, self.sources)  # by belief
        prior_topics = {name: each.prior_topic for name, each in self.beliefs.items() if each.prior_topic}
        self.inputs = InputSet(
            config, self.sources, prior_topics, self.clock, self.poses, self.warnings, resolve
        )
        self.subscriptions = self.inputs.subscriptions
        self.reset_count = self._change_count = 0
        #: By belief: the prior from `set_prior`, and the observation count at that time.
        self._context_priors: dict[str, tuple[float, int]] = {}
        self.set_details(details)

    def bind(self, topic: str, schema: MessageSchema) -> None:
        """Prepare to `receive` messages of this schema on `topic`, or raise InputError."""
        self.inputs.bind(topic, schema)
        for name in self.subscriptions[topic].source_names:
            if gate := self.gates.get(self.sources[name].belief_name):
                gate.bind(name, schema)
        self.subscriptions[topic].schema = schema

    def probability(self, belief: str, hypothesis: object) -> float:
        return get_named("belief", belief, self.beliefs).get_probability(normalize_id(hypothesis))

    def is_confirmed(self, belief: str, hypothesis: object) -> bool:
        confirmed = get_named("belief", belief, self.beliefs).confirmed
        spellings = get_belief_kind(self.config, belief).get_spellings(normalize_id(hypothesis))
        return any(name in confirmed for name in spellings)

    def set_prior(self, belief: str, prior: float) -> None:
        """Do what a message on `prior_topic` does."""
        target = get_named("belief", belief, self.beliefs)
        if not 0 <= prior <= 1:
            raise InvalidMessageError(f"a prior must be between 0 and 1, not {prior}")
        target.set_prior(prior)
        self._context_priors[belief] = prior, self.count_observations(belief)

    def trigger(self, source: str) -> None:
        """Do what a message on `trigger_topic` does."""
        get_named(
            "source", source, {name: each for name, each in self.sources.items() if each.is_periodic}
        ).trigger()

    def change(self, changes: Mapping[str, object]) -> None:
        """Change settings by dotted key and keep the beliefs, or raise InputError and change nothing."""
        old, new = self.config, change_config(self.config, changes)
        refuse_fixed(old, new)
        try:
            self._configure(new)
        except InputError:
            self._configure(old)
            raise
        finally:
            unchanged = [
                name for name, each in self.config.beliefs.items() if each.prior == old.beliefs[name].prior
            ]
            self._restore_priors(unchanged)

    def set_details(self, details: bool) -> None:
        for belief in self.beliefs.values():
            belief.details = details

    def count_observations(self, belief: str) -> int:
        return sum(
            source.observation_count for source in self.sources.values() if source.belief_name == belief
        )

    def get_version(self, belief: str) -> tuple[int, int, int]:
        """Return a value that changes whenever the belief may have changed."""
        return self.count_observations(belief), self.reset_count, self._change_count

    def _restore_priors(self, beliefs: Iterable[str]) -> None:
        """Set the context priors of `beliefs` again, after a reset or a change, and discard the others."""
        priors, self._context_priors = self._context_priors, {}
        for name in priors.keys() & beliefs:
            self.set_prior(name, priors[name][0])

    def _configure(self, config: Config) -> None:
        self.config = config
        self._change_count += 1
        for name in self.beliefs:
            self._configure_belief(name)
        for name, gate in self.gates.items():
            gate.configure(config.get_belief_sources(name))
        for name, source in self.sources.items():
            source.configure(config.sources[name])
        for topic, subscription in self.subscriptions.items():
            if subscription.schema:
                self.bind(topic, subscription.schema)
        for _, stream in self.inputs.iterate_periodic_streams():
            self.clock.schedule(stream.timer, stream.deadline)  # a timeout may have become shorter

    def _configure_belief(self, name: str) -> None:
        configs = self.config.get_belief_sources(name)
        cameras = {each.label: configs[source] for source in configs for each in self.sources[source].streams}
        self.beliefs[name].configure(self.config.beliefs[name], configs | cameras)

    def _add_camera(self, source: Source, message: SourceMessage) -> Stream:
        stream = source.add_camera(message)
        self._configure_belief(source.belief_name)
        self._restore_priors(self._context_priors)
        return stream
