"""One existence update, against Stone Soup's Bernoulli filter and norfair's tracker.

norfair needs numpy 1, so `make bench` runs this in an environment of its own. Both peers also estimate
a position, which a marker belief does not: this is what it costs to use them for existence alone.
"""

import datetime
import itertools
import random

import norfair
import numpy as np
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import RandomWalk
from stonesoup.predictor.particle import BernoulliParticlePredictor
from stonesoup.resampler.particle import SystematicResampler
from stonesoup.sampler.detection import GaussianDetectionParticleSampler, SwitchingDetectionSampler
from stonesoup.sampler.particle import ParticleSampler
from stonesoup.types.array import StateVectors
from stonesoup.types.detection import Detection, MissedDetection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.multihypothesis import MultipleHypothesis
from stonesoup.types.state import BernoulliParticleState
from stonesoup.updater.particle import BernoulliParticleUpdater

from bayes_belief import Tracker
from measure import Job, finish, report, side_by_side

PARTICLES = 100  # few, and in one dimension, to be fair to it
HITS = random.Random(0).choices([True, False], [0.8, 0.2], k=200)


def ours() -> Job:
    settings = {"beliefs": {"tag": {"kind": "marker", "ids": [7]}}, "sources": {"camera": {"belief": "tag"}}}
    tracker, clock = Tracker.from_dict(settings), itertools.count(0.0, 1 / 30)
    return lambda: [tracker.observe("camera", next(clock), ids=[7] * hit) for hit in HITS]


def stone_soup() -> None:
    model = LinearGaussian(ndim_state=1, mapping=[0], noise_covar=np.eye(1))
    anywhere = ParticleSampler(
        np.random.uniform, {"low": -5, "high": 5, "size": (PARTICLES, 1)}, ndim_state=1
    )
    births = SwitchingDetectionSampler(GaussianDetectionParticleSampler(nsamples=PARTICLES), anywhere)
    predictor = BernoulliParticlePredictor(transition_model=RandomWalk(0.1), birth_sampler=births)
    updater = BernoulliParticleUpdater(
        model,
        SystematicResampler(),
        clutter_distribution=0.1,
        detection_probability=0.8,
        nsurv_particles=PARTICLES,
    )
    now = datetime.datetime(2025, 1, 1)
    weights = np.full(PARTICLES, 1 / PARTICLES)
    state = BernoulliParticleState(
        StateVectors(np.zeros((1, PARTICLES))), weight=weights, existence_probability=0.05, timestamp=now
    )
    for hit in HITS:
        now += datetime.timedelta(seconds=1 / 30)
        prediction = predictor.predict(state, timestamp=now)
        seen = Detection([0.0], now, measurement_model=model) if hit else MissedDetection(timestamp=now)
        state = updater.update(MultipleHypothesis([SingleHypothesis(prediction, seen)]))
    assert state.existence_probability > 0.5


def norfair_tracker() -> None:
    tracker = norfair.Tracker(distance_function="euclidean", distance_threshold=20)
    for hit in HITS:
        tracked = tracker.update([norfair.Detection(np.array([[10.0, 10.0]]))] * hit)
    assert tracked


if __name__ == "__main__":
    mine, soup, fair = (t / len(HITS) * 1e6 for t in side_by_side([ours(), stone_soup, norfair_tracker], 9))
    report("One existence update / Stone Soup", mine, soup, "us", 0.01)
    report("One existence update / norfair", mine, fair, "us")
    finish()
