"""Estimating the rates of a landmark sensor without ground truth.

Each estimate is a factor on a rate. With H hits where E were expected, its gamma-Poisson estimate is

    (k + H) / (k + E)        k: the weight of the prior, in hits

An observation is weighted by its independence of the previous one and, while the detection rate is being
estimated, by the probability of its landmark. There is a factor for:

- the detection rate. A miss counts once its landmark is detected again, so a removal does not lower it.
- the false-alarm rate, from hits on landmarks far outside the view.
- each sector of the view and each band of range. Here k is `view.trust`, and less for a poor sensor.
- whether another landmark was hit recently, because an occlusion or a dropout affects all of them.
- each landmark, if the settings give the detection rate, which then cannot fall for a hard landmark.
- each doubling of the turn rate. This factor is H / (k + E), because motion blur may prevent all hits.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

from bayes_belief.settings.landmark import LandmarkSourceConfig, LandmarkViewConfig
from bayes_belief.settings.view import ViewConfig

SECTOR_COUNT, BAND_COUNT = 8, 4
WINDOW, TURN_WINDOW = 400.0, 20.0  # expected hits at which counts are halved, so that they keep adapting
BLUR_TURN_RATE = 0.3  # radians per second up to which there is no motion blur
_RATE_PRIOR_HITS, _TURN_PRIOR_HITS = 10.0, 2.0
_RECENT_DURATION = 2.0  # seconds
_MIN_FALSE_ALARM_RATE = 0.001  # the lower limit of the estimate


class HitCount:
    """The weighted numbers of observed and of expected hits."""

    __slots__ = ("expected", "hits")

    def __init__(self) -> None:
        self.hits = self.expected = 0.0

    def add(self, hits: float, expected: float, window: float = WINDOW) -> None:
        self.hits += hits
        self.expected += expected
        if self.expected > window:
            self.hits, self.expected = self.hits / 2, self.expected / 2


class LandmarkRateEstimator:
    """The rates of one sensor. They never exceed the settings', and a configured rate is not estimated."""

    def __init__(self, source: LandmarkSourceConfig) -> None:
        self._detections, self._false_alarms = HitCount(), HitCount()
        self._sectors, self._bands = (
            [HitCount() for _ in range(bin_count + 1)] for bin_count in (SECTOR_COUNT, BAND_COUNT)
        )
        self._hit_times: dict[int, float] = {}  # of the landmarks that were hit recently, oldest first
        self._contexts = HitCount(), HitCount()  # without and with a recent hit on another landmark
        self._turn_bins: dict[int, HitCount] = defaultdict(HitCount)
        self._landmarks: dict[int, HitCount] = defaultdict(HitCount)
        self._pending_weights: dict[int, float] = defaultdict(float)  # of the misses since the last hit
        self.configure(source)

    def configure(self, source: LandmarkSourceConfig) -> None:
        self._detection_rate, self._false_alarm_rate = source.rates
        self._max_prior_hits = (source.view or LandmarkViewConfig).trust
        self.estimates_detection_rate, self._estimates_false_alarm_rate = (
            key not in source.given for key in ("detection_rate", "false_alarm_rate")
        )
        self.count_false_alarms(0, 0)

    def count_false_alarms(self, false_alarms: int, trial_count: int) -> None:
        counts = self._false_alarms
        counts.add(false_alarms, trial_count * self._false_alarm_rate)
        self.counted_false_alarm_rate = self._false_alarm_rate * (1 + counts.hits) / (1 + counts.expected)

    def start_frame(
        self, timestamp: float, hits: Iterable[int], turn_rate: float
    ) -> tuple[float, float, float]:
        """Return the detection rate d, the false-alarm rate f, and d as a fraction of the settings' rate."""
        hit_times = self._hit_times
        for index in hits:
            hit_times.pop(index, None)
            hit_times[index] = timestamp
        while hit_times and abs(timestamp - hit_times[oldest := next(iter(hit_times))]) > _RECENT_DURATION:
            del hit_times[oldest]
        d, f = self._detection_rate, self._false_alarm_rate
        if self._estimates_false_alarm_rate:
            f = min(max(self.counted_false_alarm_rate, _MIN_FALSE_ALARM_RATE), d / 4)
        if self.estimates_detection_rate:
            factor = (_RATE_PRIOR_HITS + self._detections.hits) / (
                _RATE_PRIOR_HITS + self._detections.expected
            )
            d = min(max(d * factor, 2 * f), d)
        quality = d / self._detection_rate
        self._prior_hits = min(self._max_prior_hits * quality**2, 1e30)
        self._turn_bin, self._blur_factor = None, 1.0
        if turn_rate > BLUR_TURN_RATE:
            turn_bin = self._turn_bin = self._turn_bins[math.frexp(turn_rate / BLUR_TURN_RATE)[1]]
            self._blur_factor = min(turn_bin.hits / (_TURN_PRIOR_HITS * quality + turn_bin.expected), 1.0)
        return d, f, quality

    def add_observation(
        self,
        index: int,
        hit: bool,
        d: float,
        weight: float,
        view: ViewConfig,
        distance: float,
        bearing: float,
    ) -> float:
        """Count an observation of landmark `index`. Return the factor on its rate `d`, as of before."""
        prior_hits = self._prior_hits
        if self._turn_bin:
            self._turn_bin.add(weight * hit, weight * d, TURN_WINDOW)
            weight *= self._blur_factor
        hits = weight if hit else 0.0
        if hit:
            self._detections.add(
                hits, (self._pending_weights.pop(index, 0.0) + weight) * self._detection_rate
            )
        else:
            self._pending_weights[index] += weight
        band = self._bands[int((distance - view.near) / (view.far - view.near) * BAND_COUNT)]
        sector = self._sectors[int((bearing / view.half_angle + 1) * (SECTOR_COUNT / 2))]
        range_factor = (prior_hits + band.hits) / (prior_hits + band.expected)
        factor = range_factor * (prior_hits + sector.hits) / (prior_hits + sector.expected)
        band.add(hits, weight * d)
        sector.add(hits, weight * d * range_factor)
        context = self._contexts[len(self._hit_times) > (index in self._hit_times)]
        context_factor = (prior_hits + context.hits) / (prior_hits + context.expected)
        context.add(hits, weight * d * factor)
        factor *= context_factor
        max_factor = self._detection_rate / d
        if not self.estimates_detection_rate:
            landmark, expected, max_factor = self._landmarks[index], weight * d * factor, 1.0
            factor *= (prior_hits + landmark.hits) / (prior_hits + landmark.expected)
            landmark.add(hits, expected)
        return self._blur_factor * (factor if factor < max_factor else max_factor)
