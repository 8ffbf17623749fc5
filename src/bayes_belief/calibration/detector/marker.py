"""What calibration may fit for a `marker` belief."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bayes_belief.calibration.detector.counting import TruthStatistics
from bayes_belief.calibration.detector.fitter import (
    MAX_SINGLE_HIT_FRACTION,
    ONLINE_ESTIMATION_VERDICT,
    DetectorFitter,
)
from bayes_belief.calibration.detector.with_truth import fit_to_truth
from bayes_belief.calibration.detector.without_truth import fit_from_hits
from bayes_belief.calibration.fitter import ParameterRange, SettingValues
from bayes_belief.calibration.model import BeliefModel
from bayes_belief.calibration.result import CalibrationResult, RateCount, round_significant
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.marker.belief import MarkerBelief, compute_max_marker_probability
from bayes_belief.filters.marker.covisibility import MAX_IDS, CovisibilityModel, compute_bearings
from bayes_belief.settings.common import Config

_NEGLIGIBLE_FALSE_ALARM_RATE = 0.004  # a false-alarm rate that is low enough for any use


class MarkerFitter(DetectorFitter):
    state_labels = "in view", "out of view"
    optional_groups = ("company",)

    @property
    def _has_positions(self) -> bool:
        """Whether any detection has a position in the fixed frame."""
        return any(
            frame.sensor and frame.poses for recording in self.all_recordings for frame in recording.frames
        )

    def fit_with_truth(self) -> None:
        fit_to_truth(self)

    def fit_without_truth(self) -> None:
        if self._has_positions:  # a rate in the file would stop the node from learning a better one
            self.fit.verdict = ONLINE_ESTIMATION_VERDICT
        else:
            fit_from_hits(self)

    def estimate_prior_and_memory(self, statistics: TruthStatistics) -> tuple[float, float]:
        seconds, true_seconds, fall_count, _, sequence_count = statistics
        mean_interval = max(seconds / (2 * fall_count + sequence_count), 1.0)
        in_view_count = RateCount(
            "seconds with a marker in view", round(true_seconds), round(seconds), mean_interval
        )
        self.fit.counts += [
            in_view_count,
            RateCount("exits from view, a second", fall_count, max(round(true_seconds), fall_count)),
        ]
        return min(in_view_count.rate, 0.9), true_seconds / (fall_count + 0.5) * (1 - in_view_count.rate)

    def compute_max_probability(self, model: BeliefModel, source: str, frame_period: float) -> float:
        return compute_max_marker_probability(model.belief, model.sources, source, frame_period)

    def get_resting_probability(self, model: BeliefModel) -> float:
        return float(np.max(model.belief.prior))

    def apply_safety_limits(self, values: SettingValues) -> SettingValues:
        """Lower the prior in preference to writing a false-alarm rate far above the measured one."""
        _, belief, sources, _ = self.initial_model.apply_settings(values)
        if not isinstance(belief.prior, tuple):
            ratio = max(
                d / max(f, _NEGLIGIBLE_FALSE_ALARM_RATE)
                for d, f in (sources[name].rates for name in self.frame_periods)
            )
            odds = MAX_SINGLE_HIT_FRACTION * to_odds(belief.confirm_threshold) / ratio
            values = values | {f"{self.key}.prior": min(belief.prior, round_significant(odds / (1 + odds)))}
        return super().apply_safety_limits(values)

    def get_parameter_ranges(self, model: BeliefModel) -> dict[str, ParameterRange]:
        ranges = super().get_parameter_ranges(model)
        company = model.belief.company
        key = f"{self.key}.company"
        if company:
            ranges[f"{key}.strength"] = ParameterRange(company.strength, 0.1, 30, 1.0)
            ranges[f"{key}.memory"] = ParameterRange(company.memory, 0.1, 600, 1.0)
            if company.spread < math.inf:
                ranges[f"{key}.spread"] = ParameterRange(company.spread, 0.05, 10, 1.0)
        return ranges

    def iterate_variants(self, counted: SettingValues) -> Iterator[tuple[str, SettingValues]]:
        """Also yield a variant with `company`, from the covisibility of the declared markers."""
        belief, key = self.model.belief, f"{self.key}.company"
        if self._has_positions and self.can_confirm({}):
            return  # geometry predicts what is in view: the replays would be slow, and gain nothing
        yield "tuned", counted
        if belief.prior_topic or not 2 <= len(belief.ids) <= MAX_IDS:
            return
        counts, bearings = np.zeros((len(belief.ids), len(belief.ids))), list[float]()
        for recording in self.all_recordings:
            covisibility = CovisibilityModel(belief.ids)
            for timestamp, frame in zip(recording.times.tolist(), recording.frames, strict=True):
                covisibility.add_frame(timestamp, frame.hits, {})
                bearings += map(abs, compute_bearings(frame).values())
            counts += covisibility.counts
        norms = np.sqrt(counts.diagonal() + 1)
        shares = np.minimum(counts / np.outer(norms, norms), 10)[np.triu_indices(len(norms), 1)]
        company: SettingValues = {f"{key}.shares": tuple(shares.round(2).tolist())}
        if any(bearings):
            company |= {f"{key}.spread": round_significant(float(np.median(bearings))), f"{key}.memory": 30.0}
        # `company` sustains a belief, as a high prior and a long memory do, so both start lower.
        reduced = {
            setting: counted[setting] / 5
            for setting in (f"{self.key}.prior", f"{self.key}.memory")
            if setting in counted
        }
        yield "tuned, with company", counted | reduced | company


def fit_marker(config: Config, belief: str, runs: Sequence[RecordedRun]) -> CalibrationResult:
    return MarkerFitter(MarkerBelief, config, belief, runs).run()
