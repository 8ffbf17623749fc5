"""Calibrating a `marker` belief from its detections alone.

This is maximum likelihood for a hidden Markov model: each frame's hits are predicted from the frames before.
With p the belief that the filter carries into a frame, and rho the probability of a repeated outcome,

    P(hit) = rho [hit on the last frame] + (1 - rho) (p d + (1 - p) f)
"""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from bayes_belief.calibration.detector.fitter import DetectorFitter
from bayes_belief.calibration.fitter import CHUNK_SIZE, MAX_EVENTS, Objective, ParameterRange
from bayes_belief.calibration.model import BeliefModel, Episode
from bayes_belief.calibration.result import MIN_EVENT_COUNT, Floats, round_significant
from bayes_belief.types import DetectionFrame

MAX_OBSERVATIONS = 170_000  # frames times ids; beyond it, the ids are subsampled
_MAX_BURST_DURATION = 2.0  # seconds; a longer burst of false alarms is indistinguishable from a marker
_SIGNIFICANCE_THRESHOLD = 3.9  # nats: the likelihood-ratio test for three more settings, at the 5% level
_MAX_FALSE_ALARM_RATE = 0.1  # of one id; more frequent hits may be those of a marker that is hard to detect
_LABEL_WINDOW = 0.5  # seconds before and after a hit, within which a confirmed belief labels it true


def fit_from_hits(fitter: DetectorFitter) -> None:
    """Fit two hidden states. Raise InputError unless they beat one state with correlated hits."""
    key, start = fitter.key, fitter.initial_model
    _subsample_recordings(fitter)
    objective = _make_hit_objective(fitter)
    if (hit_count := int(objective.labels.sum())) < 2 * MIN_EVENT_COUNT:
        raise fitter.make_ambiguity_error(f"there are only {hit_count} hits")

    # Fit both models.
    rate, burst_ranges = float(objective.labels.mean()), {}
    ranges = fitter.get_parameter_ranges(
        start.apply_settings({f"{key}.company": None, f"{key}.memory": min(start.belief.memory, 60)})
    )
    for name, frame_period in fitter.frame_periods.items():
        ranges[f"sources.{name}.detection_rate"] = ParameterRange(max(0.6, math.sqrt(rate)), 1e-3, 0.999, 2.5)
        ranges[f"sources.{name}.false_alarm_rate"] = ParameterRange(rate / 20, 1e-7, 0.9, 2.5)
        ranges[f"sources.{name}.correlation_time"] = ParameterRange(
            frame_period / 3, 1e-3, max(_MAX_BURST_DURATION / 4, frame_period), 0.5
        )
        burst_ranges[f"sources.{name}.detection_rate"] = ParameterRange(rate, 1e-7, 0.999)
        burst_ranges[f"sources.{name}.correlation_time"] = ParameterRange(
            frame_period, 1e-3, max(_MAX_BURST_DURATION, frame_period), 3.0
        )
    single_state_objective = replace(objective, episodes=[])
    single_state_loss = (
        single_state_objective.predict(
            start.apply_settings(fitter.fit_parameters(single_state_objective, burst_ranges))
        )
        .compute_losses()
        .sum()
    )
    fitted = fitter.fit_parameters(objective, ranges, replays=37)
    if (
        single_state_loss - objective.predict(start.apply_settings(fitted)).compute_losses().sum()
        < _SIGNIFICANCE_THRESHOLD
    ):
        raise fitter.make_ambiguity_error(
            "the hits look alike throughout, as if nothing came into view or left it"
        )

    # Count, with the belief in place of the truth.
    model = start.apply_settings(fitted | objective.fixed)
    beliefs, is_confirmed = {}, {}
    for recording, episode in zip(fitter.all_recordings, objective.episodes, strict=True):
        probabilities = model.replay([episode])[0].reshape(len(recording.times), -1)
        peak = maximum_filter1d(
            probabilities, 2 * math.ceil(_LABEL_WINDOW / recording.frame_period) + 1, axis=0
        )
        for index, name in enumerate(fitter.names):
            beliefs[id(recording), name] = np.r_[False, probabilities[:-1, index] > 0.5]
            is_confirmed[id(recording), name] = peak[:, index] >= start.belief.confirm_threshold
    fitter.state_labels = "believed in view", "not believed in view"
    for name, table in fitter.make_detection_tables(
        start, lambda recording, name: beliefs[id(recording), name]
    ).items():
        fitter.count_rates(name, table)
        false_rate = min(
            fitted[f"sources.{name}.false_alarm_rate"], fitter.counted[name][1].compute_interval()[0]
        )
        if false_rate > _MAX_FALSE_ALARM_RATE:
            raise fitter.make_ambiguity_error(
                f"the false-alarm rate of {name} would exceed {_MAX_FALSE_ALARM_RATE}, and those hits may be "
                "a marker with dropouts"
            )
        # A long dropout resembles an absence, so the fit tends to overestimate the detection rate.
        max_rate = round_significant(fitter.counted[name][0].compute_interval()[1])
        fitted[f"sources.{name}.detection_rate"] = min(fitted[f"sources.{name}.detection_rate"], max_rate)
    for name, table in fitter.make_detection_tables(
        start, lambda recording, name: is_confirmed[id(recording), name]
    ).items():
        fitted |= {} if start.sources[name].uses_score else fitter.fit_scores(name, table)
    if not fitter.can_confirm(fitted := fitter.apply_safety_limits(fitted)):
        raise fitter.make_ambiguity_error("no stretch of hits is long or dense enough to be sure of")
    fitter.adopt_settings(fitted)
    initial_loss, fitted_loss = fitter.select_better_model(objective)
    fitter.fit.verdict = (
        f"With no truth, calibration takes the log-loss of the hits from {initial_loss:.3f} to "
        f"{fitted_loss:.3f}; a ghost that persists counts as a marker."
        if fitter.fit.settings
        else "With no truth, no fitted model predicted the hits better, so the given one is kept."
    )


def _subsample_recordings(fitter: DetectorFitter) -> None:
    """Keep some segments and some ids of long runs, spread evenly over their ranks by hit count."""
    frame_count = sum(len(recording.times) for recording in fitter.all_recordings)
    for name, recordings in fitter.recordings.items() if frame_count > MAX_EVENTS else ():
        segments = [segment for recording in recordings for segment in recording.split(CHUNK_SIZE)]
        segments.sort(key=lambda segment: -sum(len(frame.hits) for frame in segment.frames))
        fitter.recordings[name] = segments[:: math.ceil(frame_count / MAX_EVENTS)]
    ranked = [name for name, _ in fitter.hit_counts.most_common()]
    fitter.names = ranked[:: math.ceil(len(ranked) * min(frame_count, MAX_EVENTS) / MAX_OBSERVATIONS)]


def _make_hit_objective(fitter: DetectorFitter) -> Objective:
    """Query each id after each frame. Every camera has a separate filter, which receives only ids."""
    episodes, parts, names, selected_ids = [], [], fitter.names, set(fitter.names)
    for source, recording in (
        (source, recording) for source, recordings in fitter.recordings.items() for recording in recordings
    ):
        frames = [
            fitter.initial_model.filter_observation(fitter.initial_model.sources[source], frame).hits
            for frame in recording.frames
        ]
        events = [
            replace(event, observation=DetectionFrame({name: None for name in hits if name in selected_ids}))
            for event, hits in zip(recording.events, frames, strict=True)
        ]
        episodes.append(Episode(events, dict.fromkeys(range(len(events)), names)))
        hit = np.array([[name in hits for name in names] for hits in frames])
        parts.append((source, hit, np.abs(np.diff(recording.times))[:, None], recording.is_frame_start[1:]))

    def predict_hits(model: BeliefModel, beliefs: Floats) -> Floats:
        """Return the probability of each hit. With no `beliefs`, every id is always in view."""
        probabilities, prior = [], float(np.min(model.belief.prior))
        for source, hit, dt, is_predicted in parts:
            source_beliefs = beliefs[: hit.size]
            beliefs = beliefs[hit.size :]
            settings = model.sources[source]
            p = (
                prior + (source_beliefs.reshape(hit.shape)[:-1] - prior) * np.exp(-dt / model.belief.memory)
                if len(source_beliefs)
                else 1
            )
            rho, (d, f) = np.exp(-dt / max(settings.correlation_time, 1e-9)), settings.rates
            probabilities.append((rho * hit[:-1] + (1 - rho) * (p * d + (1 - p) * f))[is_predicted].ravel())
        return np.concatenate(probabilities)

    labels = np.concatenate([hit[1:][predicted].ravel() for _, hit, _, predicted in parts])
    fixed = (
        fitter.lenient_thresholds
        | {f"{fitter.key}.company": None}
        | {f"sources.{name}.vote": None for name in fitter.frame_periods}
    )
    fixed |= {} if isinstance(fitter.initial_model.belief.prior, tuple) else {f"{fitter.key}.ids": None}
    return Objective(episodes, labels, np.arange(len(labels)), len(labels), predict_hits, fixed)
