"""The tilt of a planar marker, which its image gives only up to the sign.

The tilt is a complex number (see `planar`), and the measurement is h(tilt) = tilt^2 plus isotropic noise.
The posterior is a Gaussian sum of two extended Kalman filters, one for each sign. Two things tell them
apart: the solver's choices, and parallax, under which only the true orientation stays constant.
"""

from dataclasses import dataclass
from math import exp, log, sqrt

from bayes_belief.tracking.measurement import Step
from bayes_belief.tracking.statistics import (
    compute_excess_variance,
    compute_log_density,
    compute_robust_weight,
)

VOTE_MEMORY, VOTE_PRIOR, VOTE_WEIGHT = 40.0, 0.0001, 0.15  # the first two in independent samples


@dataclass(slots=True)
class TiltMode:
    """One component of the Gaussian sum."""

    tilt: complex
    variance: float
    vote_count: float = 0.0  # how often the solver chose this sign
    mean_innovation: complex = 0j

    def compute_innovation_variance(self, noise: float, process_noise: float = 0.0) -> float:
        """Return the variance of the innovation in tilt^2, to second order."""
        variance = self.variance + process_noise
        return noise + 4 * abs(self.tilt) ** 2 * variance + 2 * variance**2

    def update(self, measured: complex, noise: float, step: Step) -> float:
        """Update with the solver's tilt, of either sign, and return its log-likelihood."""
        tilt, innovation = self.tilt, measured**2 - self.tilt**2
        innovation_variance = self.compute_innovation_variance(noise)
        squared_distance = 2 * abs(innovation) ** 2 / innovation_variance
        mean = abs(self.mean_innovation)
        excess = compute_excess_variance(mean, innovation_variance, step.fading_gain)
        self.variance += excess / (4 * abs(tilt) ** 2 + mean + 1e-12)

        # The less the prediction is worth, the nearer to the measurement h is linearised.
        predicted_variance = self.compute_innovation_variance(0.0)
        noise /= step.independence * compute_robust_weight(squared_distance, 2)
        nearest = measured if abs(measured - tilt) < abs(measured + tilt) else -measured
        jacobian = 2 * tilt + (nearest - tilt) * (predicted_variance / (predicted_variance + noise)) ** 3
        gain = self.variance / (abs(jacobian) ** 2 * self.variance + noise)
        self.tilt += gain * jacobian.conjugate() * innovation
        self.variance = gain * noise
        return compute_log_density(squared_distance, innovation_variance**2, 2)


def compute_tilt_variance(tilt: complex, noise: float) -> float:
    """Return the variance of one measured tilt, given that of tilt^2. It is largest head-on."""
    return noise / (4 * abs(tilt) ** 2 + sqrt(noise))


class TiltFilter:
    """Both modes, and the log-odds between them."""

    def __init__(self, tilt: complex, noise: float, vote_count: float = 1.0) -> None:
        variance = compute_tilt_variance(tilt, noise)
        self.best, self._other = TiltMode(tilt, variance, vote_count), TiltMode(-tilt, variance)
        self._parallax_log_odds = self._other_weight = 0.0

    def predict(self, parallax: complex) -> None:
        """Compose the tilt of each mode with the tilt that the sensor's travel causes."""
        for mode in self.best, self._other:
            mode.tilt = (mode.tilt + parallax) / (1 - parallax.conjugate() * mode.tilt or 1e-9)

    def is_facing(self) -> bool:
        """Return whether the estimate faces the sensor, and the other mode is not far beyond edge-on."""
        return abs(self.best.tilt) < 1 and abs(self._other.tilt) < 10

    def is_mirrored(self, measured: complex, noise: float) -> bool:
        """Return whether `measured` has the other sign, by more than head-on noise explains."""
        return abs(measured + self.best.tilt) < abs(measured - self.best.tilt) > 2 * noise**0.25

    def observe_innovation(self, measured: complex, noise: float, step: Step) -> None:
        """Update each mode's fading-memory mean of its innovations."""
        if not self.is_mirrored(measured, noise):
            for mode in self.best, self._other:
                mode.mean_innovation += step.fading_gain * (measured**2 - mode.tilt**2 - mode.mean_innovation)

    def update(
        self, measured: complex, noise: float, process_noise: float, step: Step, *, is_turning: bool
    ) -> None:
        """`noise` is the variance of tilt^2, and `process_noise` that of the rotation since the last."""
        best, other = self.best, self._other
        # A marker that turns through head-on changes the sign of its tilt, which voids the evidence so far.
        crossing_variance = process_noise + (2 * sqrt(noise) if is_turning else 1e-12)
        persistence = 1 - exp(-(min(abs(measured), abs(best.tilt)) ** 2) / crossing_variance)

        best.variance += process_noise / 4
        other.variance += process_noise / 4
        log_ratio = best.update(measured, noise, step) - other.update(measured, noise, step)
        self._parallax_log_odds = persistence * (self._parallax_log_odds + step.viewpoint_change * log_ratio)
        for mode in best, other:
            mode.vote_count *= persistence * (1 - step.independence / VOTE_MEMORY)
        chosen = best if abs(measured - best.tilt) <= abs(measured - other.tilt) else other
        vote_fraction = step.hit_interval / step.duration  # the skipped repeats before it agreed with `best`
        chosen.vote_count += step.independence * vote_fraction
        best.vote_count += step.independence * (1 - vote_fraction)

        # Modes that overlap are averaged. Between two that are far apart, the mean would fit neither.
        log_odds = self._order_modes() * (1 + abs(self.best.tilt) ** 2 / sqrt(noise))
        self._other_weight = 0.0 if is_turning else 1 / (1 + exp(min(log_odds, 50.0)))

    def get_estimate(self) -> complex:
        return self.best.tilt + self._other_weight * (self._other.tilt - self.best.tilt)

    def get_variance(self) -> float:
        log_odds = min(self._compute_log_odds(), 50.0)
        return self.best.variance + abs(self.best.tilt - self._other.tilt) ** 2 / (1 + exp(log_odds))

    def _compute_log_odds(self) -> float:
        """With m and n votes the solver is right m / (m + n) of the time, so they give (m - n) log(m / n).

        VOTE_WEIGHT discounts that, since a solver may prefer the wrong sign for long.
        """
        m, n = self.best.vote_count, self._other.vote_count
        return self._parallax_log_odds + VOTE_WEIGHT * (m - n) * abs(log((m + VOTE_PRIOR) / (n + VOTE_PRIOR)))

    def _order_modes(self) -> float:
        """Make the likelier mode `best` and return its log-odds. Reseed the other if they have merged."""
        log_odds = self._compute_log_odds()
        if log_odds < 0:
            self.best, self._other, self._parallax_log_odds = self._other, self.best, -self._parallax_log_odds
        best, other = self.best, self._other
        if (best.tilt * other.tilt.conjugate()).real > 0:
            self._other = TiltMode(-best.tilt, best.variance, other.vote_count, best.mean_innovation)
        return abs(log_odds)
