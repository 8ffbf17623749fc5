"""What a detector's rates mean: Bayes' rule on one frame, and a marker belief over many."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from bayes_belief.filters.bayes import compute_vote_rate, posterior_binary, to_odds
from bayes_belief.filters.marker.belief import MarkerBelief
from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.settings.common import Config
from bayes_belief.settings.marker import MarkerConfig, MarkerSourceConfig
from bayes_belief.settings.sources import RatedConfig
from bayes_belief.types import DetectionFrame

POPULATION = 10_000
MOST_FRAMES = 100_000  # that `timing` feeds in one stretch


class Outcome(NamedTuple):
    """Bayes' rule for a hit, or for a miss."""

    prior: float
    p_if_true: float
    p_if_false: float

    @property
    def evidence(self) -> float:
        return self.prior * self.p_if_true + (1 - self.prior) * self.p_if_false

    @property
    def posterior(self) -> float:
        return posterior_binary(*self)

    @property
    def ratio(self) -> float:
        return self.p_if_true / self.p_if_false if self.p_if_false else math.inf

    @property
    def counts(self) -> tuple[float, float]:
        """Of POPULATION looks, those with this outcome where the hypothesis is true, and where not."""
        return POPULATION * self.prior * self.p_if_true, POPULATION * (1 - self.prior) * self.p_if_false


@dataclass(frozen=True)
class Detector:
    """A detector's rates, and the prior that it meets."""

    detection_rate: float
    false_alarm_rate: float
    prior: float

    @property
    def hit(self) -> Outcome:
        return Outcome(self.prior, self.detection_rate, self.false_alarm_rate)

    @property
    def miss(self) -> Outcome:
        return Outcome(self.prior, 1 - self.detection_rate, 1 - self.false_alarm_rate)

    def voting(self, needed: int, frames: int) -> "Detector":
        """Return the detector that fires when `needed` of `frames` independent frames do."""
        rates = [min(compute_vote_rate(rate, needed, frames), 1.0) for rate in self.hit[1:]]
        return Detector(rates[0], rates[1], self.prior)

    def hits_to_reach(self, threshold: float) -> int:
        """Return the fewest independent hits that lift the prior to `threshold`."""
        needed = math.log(to_odds(threshold) / to_odds(self.prior)) / math.log(self.hit.ratio)
        return max(math.ceil(needed - 1e-9), 1)


class Timing(NamedTuple):
    """Counts of frames: infinite for never, and None for more than MOST_FRAMES."""

    confirm_from_prior: float | None
    confirm_after_absence: float | None
    longest_gap: float | None  # of misses, with the marker still confirmed at the end


def detector_of(config: Config, source: RatedConfig) -> Detector:
    """Return a source's rates, with the prior of its belief's likeliest hypothesis."""
    return Detector(
        *source.rates, get_belief_kind(config, source.belief).get_initial_probability(config, source.name)
    )


def timing(belief: MarkerConfig, source: MarkerSourceConfig, prior: float, frame_rate: float) -> Timing:
    """Feed one source's unbroken hits and misses to a marker belief, and count frames to each decision.

    Raises InputError if the belief refuses the settings.
    """
    belief = replace(belief, ids=(_Trial.ID,), prior=prior)
    fresh, absent = _Trial(belief, source, frame_rate), _Trial(belief, source, frame_rate)
    from_prior = fresh.feed(hit=True, until_confirmed=True)
    fresh.feed(hit=True)
    release = fresh.feed(hit=False, until_confirmed=False) if fresh.confirmed else 1
    absent.feed(hit=False)
    return Timing(from_prior, absent.feed(hit=True, until_confirmed=True), release and release - 1)


class _Trial:
    """One marker in front of one source."""

    ID = "marker"

    def __init__(self, belief: MarkerConfig, source: MarkerSourceConfig, frame_rate: float) -> None:
        self._belief = MarkerBelief(belief, {source.name: source})
        self._belief.details = False
        self._source, self._frame_rate, self._frames = source, frame_rate, 0

    @property
    def confirmed(self) -> bool:
        return self.ID in self._belief.confirmed

    def feed(self, *, hit: bool, until_confirmed: bool | None = None) -> float | None:
        """Return the frames until `confirmed` has that value, or infinity once nothing changes any more."""
        belief, frame = self._belief, DetectionFrame({self.ID: None} if hit else {})
        block, before = self._source.vote[1] if self._source.vote else 1, math.nan
        for count in range(1, MOST_FRAMES + 1):
            belief.update(self._source.name, self._frames / self._frame_rate, frame)
            self._frames += 1
            if self.confirmed == until_confirmed:
                return count
            if self._frames % block == 0:
                odds = to_odds(belief.get_probability(self.ID))
                if math.isclose(odds, before, rel_tol=1e-10) and not belief.confirmed.get(self.ID):
                    return math.inf
                before = odds
        return None
