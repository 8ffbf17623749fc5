"""The `company` setting: a hit on one id raises the prior of the ids that are usually visible with it.

Each hit on j adds exp(-age of i's last hit / WINDOW) to the counts K[i, j] and K[j, i]. The covisibility of
two ids is s = K[i, j] / sqrt(K[i, i] K[j, j]). After a frame with hits, id i relaxes towards
MAX_PRIOR (1 - exp(-strength s)), with the largest s among those hits. That value is a context prior, like
that of `prior_topic`, and confirms nothing by itself.

It decays to the configured prior at the rate exp((b / spread)^2) / memory, where b is the id's bearing,
because a marker near the image border soon leaves the image. A recently detected id keeps its bearing, plus
the mean change of those in the current frame. Any other id takes the bearing of its most covisible hit.
"""

import cmath
import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_belief.errors import InputError
from bayes_belief.filters.detector.positions import assume_level_sensor, project_detections
from bayes_belief.filters.marker.binary_filter import BinaryBayesFilter, OutcomeProbabilities, UpdateTerms
from bayes_belief.geometry.view import Floats
from bayes_belief.settings.marker import CompanyConfig, MarkerConfig
from bayes_belief.types import DetectionFrame

MAX_IDS = 100
MAX_PRIOR = 0.9
WINDOW = 3.0  # seconds; the time constant within which two hits count as simultaneous
BEARING_TIMEOUT = 30.0  # seconds after its last hit for which an id keeps its bearing
CONFIGURED_PSEUDO_COUNT = 30.0  # the weight of `company.shares`; a new layout soon outweighs it
MAX_COUNT = 20_000.0  # beyond it the counts are halved, so that they keep adapting
_PRIOR_COUNT, _UNRELATED_COVISIBILITY = 3.0, 0.05  # the estimate is shrunk towards that of unrelated ids


class CovisibilityContext(NamedTuple):
    """The covisibility and the bearing of each id, as of the latest frame with hits."""

    covisibility: Floats
    bearing: Floats
    age: Floats | float  # seconds; infinite before the first

    def compute_priors(self, prior: Floats | float, settings: CompanyConfig) -> Floats:
        """Return the prior that each id relaxes towards."""
        decay_factor = np.exp(np.minimum((self.bearing / settings.spread) ** 2, 20.0))
        peak_prior = -MAX_PRIOR * np.expm1(-settings.strength * self.covisibility)
        return np.asarray(prior + (peak_prior - prior) * np.exp(-self.age * decay_factor / settings.memory))


class CovisibilityModel:
    """Counts which of `ids` are detected together, and propagates their bearings."""

    def __init__(self, ids: tuple[str, ...], shares: tuple[float, ...] = ()) -> None:
        self._index = {name: index for index, name in enumerate(ids)}
        self._last_hit = np.full(len(ids), -math.inf)
        self._covisibility, self._bearing, self._time = np.zeros(len(ids)), np.zeros(len(ids)), -math.inf
        self.counts = np.zeros((len(ids), len(ids)))
        if shares:
            self.counts[np.triu_indices(len(ids), 1)] = shares
            self.counts = CONFIGURED_PSEUDO_COUNT * (self.counts + self.counts.T + np.eye(len(ids)))

    def get_context(self, timestamp: float) -> CovisibilityContext:
        return CovisibilityContext(self._covisibility, self._bearing, max(timestamp - self._time, 0.0))

    def add_frame(self, timestamp: float, hits: Collection[str], bearings_by_id: Mapping[str, float]) -> None:
        """Add the hits of a frame, with the bearings of those that have one."""
        names = sorted(name for name in hits if name in self._index)
        if not names:
            return
        indices = np.array([self._index[name] for name in names])
        bearings = np.array([bearings_by_id.get(name, 0.0) for name in names])
        is_recent = np.abs(timestamp - self._last_hit) < BEARING_TIMEOUT
        bearing_changes = (bearings - self._bearing[indices])[is_recent[indices]]
        covisibilities = self._count_hits(timestamp, indices)
        propagated_bearings = self._bearing + bearing_changes.sum() / max(len(bearing_changes), 1)
        self._bearing = np.where(is_recent, propagated_bearings, bearings[covisibilities.argmax(axis=0)])
        self._bearing[indices] = bearings
        self._covisibility, self._time = covisibilities.max(axis=0), timestamp

    def _count_hits(self, timestamp: float, indices: NDArray[np.intp]) -> Floats:
        """Count the hits at `indices`, and return the covisibility of each with every id."""
        self._last_hit[indices] = timestamp
        weights = np.exp(-np.abs(timestamp - self._last_hit) / WINDOW)
        self.counts[indices] += weights
        self.counts[:, indices] += weights[:, None]
        diagonal = self.counts.diagonal()
        if diagonal.max() > MAX_COUNT:
            self.counts /= 2
        return np.asarray(
            (self.counts[indices] + _PRIOR_COUNT * _UNRELATED_COVISIBILITY)
            / (np.sqrt(diagonal[indices, None] * diagonal) + _PRIOR_COUNT)
        )


def apply_self_covisibility(config: MarkerConfig, frame_period: float) -> MarkerConfig:
    """Return `config` with the prior that an id gets from a hit on itself every `frame_period` seconds."""
    assert config.company
    prior = CovisibilityContext(np.ones(()), np.zeros(()), frame_period).compute_priors(
        float(np.max(config.prior)), config.company
    )
    return replace(config, prior=float(prior))


class CovisibilityFilter(BinaryBayesFilter):
    """A binary filter whose declared ids relax towards the priors of a `CovisibilityModel`."""

    def __init__(self, config: MarkerConfig) -> None:
        assert config.company
        id_count, share_count = len(config.ids), len(config.company.shares)
        if not 2 <= id_count <= MAX_IDS:
            raise InputError(f"beliefs.{config.name}.company needs 2 to {MAX_IDS} ids, not {id_count}")
        if share_count not in (0, id_count * (id_count - 1) // 2):
            raise InputError(
                f"beliefs.{config.name}.company.shares does not match the {id_count} ids; "
                "calibrate again, or remove it"
            )
        super().__init__(config)
        self._ids, self._settings = config.ids, config.company
        self._model = CovisibilityModel(config.ids, config.company.shares)

    def configure(self, config: MarkerConfig, context_prior: float | None = None) -> None:
        super().configure(config, context_prior)
        self._configured_priors = np.array([self.priors.get(name, self.prior) for name in config.ids])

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
        configured_priors = self.priors
        priors = self._model.get_context(timestamp).compute_priors(self._configured_priors, self._settings)
        self.priors = dict(zip(self._ids, priors.tolist(), strict=True))
        converged_ids = super().update(
            timestamp, hits, previous_hits, outcomes, rho, score_ratios, predicted_odds, terms
        )
        self.priors = configured_priors
        return converged_ids

    def record_hits(self, timestamp: float, hits: Collection[str], frame: DetectionFrame) -> None:
        self._model.add_frame(timestamp, hits, compute_bearings(frame))


def compute_bearings(frame: DetectionFrame) -> dict[str, float]:
    """Return the bearing of each id that is ahead of the camera, from its first detection."""
    if not frame.detections.poses:
        return {}
    detections = reversed(project_detections(assume_level_sensor(frame)))
    offsets = {detection.name: detection.compute_offset() for detection in detections}
    return {name: cmath.phase(offset) for name, offset in offsets.items() if offset.real > 0}
