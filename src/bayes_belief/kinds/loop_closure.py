"""The `loop_closure` kind: its entry in the registry."""

from bayes_belief.errors import InputError
from bayes_belief.filters.bayes import posterior_binary
from bayes_belief.filters.loop_closure.belief import LoopClosureBelief
from bayes_belief.gates.closure import ClosureGate
from bayes_belief.keyframes import format_pair, parse_pair
from bayes_belief.kinds.base import Kind
from bayes_belief.messages.closures import ClosureDecoder
from bayes_belief.settings.common import Config
from bayes_belief.settings.loop_closure import ClosureSourceConfig, LoopClosureConfig


class LoopClosureKind(Kind):
    settings = LoopClosureConfig
    belief = LoopClosureBelief
    sources = ((ClosureSourceConfig, ClosureDecoder),)
    gate = ClosureGate
    keywords = "query and match, perhaps with score, passed, pose and covariance; or keyframe and pose"
    open_ended = events = True
    truth = "pairs"
    calibration = "bayes_belief.calibration.loop_closure.loops:fit_loop_closure"
    advisor = "bayes_belief.config_generator.loop_closure:ClosureAdvisor"

    def validate_config(self, config: Config, belief: str) -> None:
        for source in config.get_sources(belief, ClosureSourceConfig).values():
            if source.fields.score and not (config.calibrating or source.uses_score):
                raise InputError(
                    f"{source.key}.fields.score has no limit or model, so every best match would be a hit; "
                    "set min_score or max_score, or run `bayes-belief calibrate`"
                )

    def get_spellings(self, hypothesis: str) -> list[str]:
        pair = parse_pair(hypothesis)
        return sorted({hypothesis, format_pair(*pair), format_pair(*pair[::-1])}) if pair else [hypothesis]

    def validate_hypothesis(self, settings: LoopClosureConfig, hypothesis: str) -> None:
        if not parse_pair(hypothesis):
            raise InputError(f"'{hypothesis}' is not a pair of keyframes; write it as \"query:match\"")

    def get_initial_probability(self, config: Config, source: str) -> float:
        """Return the prior or, for a check, the probability of a candidate that has just been proposed."""
        prior = super().get_initial_probability(config, source)
        sources = config.get_sources(config.sources[source].belief, ClosureSourceConfig)
        recognisers = [other for other in sources.values() if not other.fields.passed]
        is_check = sources[source].fields.passed and recognisers
        return posterior_binary(prior, *recognisers[0].rates) if is_check else prior
