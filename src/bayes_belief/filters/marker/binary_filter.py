"""The filter behind a marker belief: a Bernoulli filter, that is, a two-state hidden Markov chain.

For each id, with its probability p of being in view and its prior r:

    predict   p <- r + (p - r) exp(-dt / memory)
    update    o <- o P(outcome | in view) / P(outcome | not in view),   o = p / (1 - p)

A source repeats its last outcome for an id with probability rho, and otherwise gives an
independent one, so

    P(same outcome | state)  = rho + (1 - rho) P(outcome | state)
    P(other outcome | state) =       (1 - rho) P(outcome | state)

The state is the odds o: multiplying them is adding log-odds, with no log or exp for each id, and they
keep their precision near 0 and 1 alike.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from bayes_belief.filters.bayes import compute_vote_rate, to_odds
from bayes_belief.settings.marker import MarkerConfig, MarkerSourceConfig
from bayes_belief.types import DetectionFrame

BACKGROUND = ""  # represents every id that is not tracked; no real id is empty
TOLERANCE = 1e-6  # an id whose odds are within this relative distance of the background's has converged

#: For each id: its prior odds, P(outcome | true) and P(outcome | false).
UpdateTerms = dict[str, tuple[float, float, float]]


class OutcomeProbabilities(NamedTuple):
    """The probabilities of a hit and of a miss in an independent observation, given each state."""

    hit_true: float
    hit_false: float
    miss_true: float
    miss_false: float

    @classmethod
    def from_config(
        cls, source: MarkerSourceConfig, estimated_rates: tuple[float, float] | None = None
    ) -> "OutcomeProbabilities":
        d, f = estimated_rates or source.rates
        if not source.vote:
            return cls(d, f, 1 - d, 1 - f)
        min_hits, frame_count = source.vote
        hits = [compute_vote_rate(rate, min_hits, frame_count) for rate in (d, f)]
        misses = [compute_vote_rate(1 - rate, frame_count - min_hits + 1, frame_count) for rate in (d, f)]
        return cls(*(max(probability, 1e-100) for probability in hits + misses))


class BinaryBayesFilter:
    """The odds of every tracked id, and of the background, as of `time`."""

    def __init__(self, config: MarkerConfig) -> None:
        self.configure(config)
        self.time: float | None = None
        self.odds = {name: to_odds(self.priors.get(name, self.prior)) for name in (BACKGROUND, *config.ids)}

    def configure(self, config: MarkerConfig, context_prior: float | None = None) -> None:
        """Apply the settings, and the latest value of `prior_topic`."""
        floor, configured = config.floor, config.prior if context_prior is None else context_prior
        priors = [
            min(max(p, floor), 1 - floor)
            for p in (configured if isinstance(configured, tuple) else [configured])
        ]
        self.prior = min(priors)
        self.priors = dict(zip(config.ids, priors, strict=True)) if isinstance(configured, tuple) else {}
        self.memory, self.min_odds, self.max_odds = config.memory, to_odds(floor), 1 / to_odds(floor)
        self.permanent_ids = {BACKGROUND, *config.ids}

    def update(
        self,
        timestamp: float,
        hits: Collection[str],
        previous_hits: Collection[str],
        outcomes: OutcomeProbabilities,
        rho: float,
        score_ratios: Mapping[str, float] | None,
        predicted_odds: Mapping[str, float] | None,
        terms: UpdateTerms | None,
    ) -> list[str]:
        """Predict to `timestamp` and apply one observation. Return the ids that equal the background again.

        `score_ratios` has the likelihood ratio of each hit's score. `predicted_odds` come from geometry, and
        replace the prediction step. `terms`, if given, is filled in.
        """
        dt = 0.0 if self.time is None else timestamp - self.time
        if dt >= 0:
            self.time = timestamp
        retention = math.exp(-dt / self.memory) if dt > 0 else 1.0
        independence = 1 - rho
        hit_true, hit_false, miss_true, miss_false = outcomes
        first_hit = (hit_true, hit_false)
        repeated_hit = (rho + independence * hit_true, rho + independence * hit_false)
        first_miss = (miss_true, miss_false)
        repeated_miss = (rho + independence * miss_true, rho + independence * miss_false)
        odds = self.odds
        priors = self.priors
        stay_in, enter, leave, stay_out = _compute_transitions(self.prior, retention)
        min_odds = self.min_odds
        max_odds = self.max_odds
        converged_ids = []
        background = margin = 0.0
        for name, old_odds in odds.items():  # the background comes first
            # Predict.
            if priors:
                stay_in, enter, leave, stay_out = _compute_transitions(
                    priors.get(name, self.prior), retention
                )
            prior_odds = (stay_in * old_odds + enter) / (leave * old_odds + stay_out)
            if predicted_odds:
                prior_odds = predicted_odds.get(name, prior_odds)
            # Update.
            if not (hit := name in hits):
                if_true, if_false = first_miss if name in previous_hits else repeated_miss
            elif score_ratios:
                if_true, if_false = hit_true * score_ratios[name], hit_false
                if name in previous_hits:
                    if_true, if_false = rho + independence * if_true, repeated_hit[1]
            else:
                if_true, if_false = repeated_hit if name in previous_hits else first_hit
            new_odds = prior_odds * if_true / if_false
            odds[name] = new_odds = (
                max_odds if new_odds > max_odds else min_odds if new_odds < min_odds else new_odds
            )
            if not name:
                background, margin = new_odds, TOLERANCE * new_odds
            elif not hit and -margin < new_odds - background < margin and name not in self.permanent_ids:
                converged_ids.append(name)
            if terms is not None:
                terms[name] = prior_odds, if_true, if_false
        return converged_ids

    def record_hits(self, timestamp: float, hits: Collection[str], frame: DetectionFrame) -> None:
        """Record the hits of the latest update, from `frame`. Only `CovisibilityFilter` uses them."""

    def get_probability(self, name: str, timestamp: float | None = None) -> float:
        """Return the probability of an id as of the latest observation, or predicted to `timestamp`."""
        odds = self.odds.get(name) or self.odds[BACKGROUND]
        p = odds / (1 + odds)
        if timestamp is None or self.time is None or timestamp <= self.time:
            return p
        prior = self.priors.get(name, self.prior)
        return prior + (p - prior) * math.exp((self.time - timestamp) / self.memory)


def _compute_transitions(prior: float, retention: float) -> tuple[float, float, float, float]:
    """Return the probabilities that an id stays in view, enters it, leaves it, and stays out of it."""
    enter, leave = (1 - retention) * prior, (1 - retention) * (1 - prior)
    return retention + enter, enter, leave, retention + leave
