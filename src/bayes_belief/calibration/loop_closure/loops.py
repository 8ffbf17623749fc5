"""Calibrating a `loop_closure` belief: its prior, each check's rates and each recogniser's model."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit

from bayes_belief.calibration.fitter import Fitter, Objective
from bayes_belief.calibration.loop_closure.labels import (
    PairLabels,
    Verdicts,
    collect_evidence,
    infer_labels,
    read_labels,
)
from bayes_belief.calibration.loop_closure.proposals import PairKey, ProposalTable, make_pair_key
from bayes_belief.calibration.loop_closure.recogniser import fit_recogniser, get_run_defaults
from bayes_belief.calibration.model import Episode
from bayes_belief.calibration.result import (
    MIN_EVENT_COUNT,
    CalibrationResult,
    LabelledValues,
    RateCount,
    round_significant,
)
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.errors import InputError
from bayes_belief.filters.bayes import to_odds
from bayes_belief.filters.loop_closure.belief import LoopClosureBelief
from bayes_belief.filters.loop_closure.evidence import compute_implied_log_ratio, to_log_odds
from bayes_belief.keyframes import format_pair
from bayes_belief.settings.common import Config
from bayes_belief.settings.loop_closure import DECISIVE_LOG_RATIO
from bayes_belief.truth import PairTruth
from bayes_belief.types import InputEvent, LoopCandidate

CANDIDATE_WEIGHT = 0.3  # neighbours are correlated, so each counts as a fraction of an observation


def fit_loop_closure(config: Config, belief: str, runs: Sequence[RecordedRun]) -> CalibrationResult:
    """Fit the model of `belief`, or raise InputError if `runs` cannot separate true from false."""
    fitter = Fitter(LoopClosureBelief, config, belief)
    fit, sources = fitter.fit, fitter.model.sources
    proposals, checks = evidence = collect_evidence(sources, runs)
    if not proposals and not checks:
        raise InputError(f"the bags hold no candidate or check for {belief}; check its sources' topics")
    truths = [run.truth for run in runs if isinstance(run.truth, PairTruth)]
    labels = read_labels(evidence, truths) if truths else infer_labels(evidence)
    for name, verdicts in checks.items():
        if name not in proposals:  # RTAB-Map gives both, and its rates are those of its candidates
            _fit_check(fitter, name, verdicts, labels)
    if proposals:
        _fit_recognisers(fitter, proposals, labels)
    else:  # the prior at which the candidate that a check implies is true as often as checked pairs are
        is_true = [labels.loops[key] for key in labels.loops.keys() & evidence.observed_pairs]
        fit.counts.append(RateCount("checked pairs that are true", sum(is_true), len(is_true)))
        implied_log_ratio = compute_implied_log_ratio(next(iter(checks)), sources)
        _adopt_prior(
            fitter,
            float(expit(to_log_odds(fit.counts[-1].get_conservative_rate(upper=False)) - implied_log_ratio)),
        )
    unused_sources = [name for name in sources if name not in proposals and name not in checks]
    fit.notes += [
        f"{name} sent nothing in these bags, so its settings are unchanged." for name in unused_sources
    ]
    fit.verdict = labels.note
    if truths:
        fitter.evaluate_model(_make_final_objective(runs, labels), "closures")
    return fit


def _fit_check(fitter: Fitter, name: str, verdicts: Verdicts, labels: PairLabels) -> None:
    """Fit the rates of a check by counting. A small sample gives their least informative bounds."""
    fit, source = fitter.fit, fitter.model.sources[name]
    if source.fields.score and not source.uses_score:
        fitter.adopt_settings({f"{source.key}.score_model.{key}": (0.0,) for key in ("scores", "log_ratios")})
        fit.notes.append(f"{name} is a check: its verdict is used, and its score is not.")
    if name == labels.check_source:
        return
    true_count, false_count = _count_by_label(f"{name}: %s closures that passed", verdicts.items(), labels)
    if true_count.trials and false_count.trials and true_count.rate <= false_count.rate:
        raise InputError(f"{name} passes false closures as often as true ones; is fields.passed inverted?")
    fit.counts += [true_count, false_count]
    detection_rate = true_count.get_conservative_rate(upper=False) if true_count.trials else source.rates[0]
    false_alarm_rate = (
        false_count.get_conservative_rate(upper=True) if false_count.trials else source.rates[1]
    )
    if detection_rate <= false_alarm_rate:
        fit.notes.append(f"{name} checked too few labelled closures, so its rates are unchanged.")
        return
    rates = (
        ("detection_rate", detection_rate, true_count),
        ("false_alarm_rate", false_alarm_rate, false_count),
    )
    fitter.adopt_settings(
        {f"{source.key}.{key}": round_significant(rate) for key, rate, count in rates if count.trials}
    )


def _fit_recognisers(fitter: Fitter, proposals: dict[str, ProposalTable], labels: PairLabels) -> None:
    priors, key = {}, f"{fitter.model.belief.key}.prior"
    for name, table in proposals.items():
        _count_proposals(fitter, name, table, labels)
        objective, scores = _make_arrival_objective(fitter, name, table, labels)
        fitted = fit_recogniser(fitter, name, objective, scores)
        priors[name] = fitted.pop(key)
        fitter.adopt_settings(fitted)
        source = fitter.model.sources[name]
        is_decisive = (
            source.score_model is not None and max(source.score_model.log_ratios) >= DECISIVE_LOG_RATIO
        )
        fitter.model = fitter.model.apply_settings(get_run_defaults(source, is_decisive=is_decisive))
    # Only prior * detection_rate / false_alarm_rate is identifiable. The weakest source sets the prior,
    # and the false-alarm rates of the others are scaled to match.
    prior = _adopt_prior(fitter, min(priors.values()))
    for name, source_prior in priors.items():
        if source_prior > prior:
            rate = fitter.model.sources[name].false_alarm_rate * to_odds(prior) / to_odds(source_prior)
            fitter.adopt_settings({f"sources.{name}.false_alarm_rate": round_significant(rate)})


def _count_proposals(fitter: Fitter, name: str, table: ProposalTable, labels: PairLabels) -> None:
    """Measure how often true and false pairs are proposed, if the truth also lists pairs that were not."""
    proposed = ((key, key in table.candidates) for key in labels.loops)
    true_count, false_count = _count_by_label(f"{name}: %s pairs that were proposed", proposed, labels)
    if not (true_count.events and false_count.events):
        raise InputError(f"the labelled candidates of {name} are not both true and false; label more of them")
    detection_rate = round_significant(true_count.get_conservative_rate(upper=False))
    false_alarm_rate = round_significant(false_count.get_conservative_rate(upper=True))
    unproposed_count = false_count.trials - false_count.events
    if detection_rate > false_alarm_rate and unproposed_count >= MIN_EVENT_COUNT and not labels.note:
        fitter.fit.counts += [true_count, false_count]
        rates = {"detection_rate": detection_rate, "false_alarm_rate": false_alarm_rate}
        fitter.adopt_settings({f"sources.{name}.{key}": rate for key, rate in rates.items()})


def _make_arrival_objective(
    fitter: Fitter, name: str, table: ProposalTable, labels: PairLabels
) -> tuple[Objective, LabelledValues]:
    """Return the objective on the first update of each labelled candidate of `name`, and their scores."""
    episodes: dict[int, tuple[list[InputEvent], dict[int, list[str]]]] = {}
    for key, candidate in table.candidates.items():
        events, queries = episodes.setdefault(key[0], ([], {}))
        if key in labels.loops:
            queries[len(events)] = [format_pair(*candidate.keyframes)]
        events.append(InputEvent(len(events) / 1000, name, LoopCandidate(*candidate[:3])))
    is_labelled = np.array([key in labels.loops for key in table.candidates])
    is_true = np.array([labels.loops[key] for key in table.candidates if key in labels.loops])
    scores, runs = table.scores[is_labelled], table.run_ids[is_labelled]
    run_lengths = np.bincount(runs[is_true])  # one revisit is one independent sample, whatever its length
    label = f"{name}: candidates that are true"
    fitter.fit.counts.append(
        RateCount(
            label, int(is_true.sum()), len(is_true), float(run_lengths @ run_lengths / run_lengths.sum())
        )
    )
    detection_rate, false_alarm_rate = (
        fitter.model.sources[labels.check_source].rates if labels.check_source else (1.0, 0.0)
    )
    # `link` gives the probability that a check's verdict is a pass.
    objective = Objective(
        [Episode(*episode) for episode in episodes.values()], is_true, runs, CANDIDATE_WEIGHT * len(is_true),
        link=lambda _, beliefs: false_alarm_rate + (detection_rate - false_alarm_rate) * beliefs,
        fixed={f"{fitter.model.belief.key}.confirm_threshold": 1e-15},  # so that no trial fails validation
    )  # fmt: skip
    return objective, LabelledValues(scores[np.isfinite(scores)], is_true[np.isfinite(scores)])


def _make_final_objective(runs: Sequence[RecordedRun], labels: PairLabels) -> Objective:
    """Return the objective on the final probability of each labelled pair, with every source."""
    episodes, is_true = [], []
    for recording_index, run in enumerate(runs):
        candidates = [
            event.observation for event in run.events if isinstance(event.observation, LoopCandidate)
        ]
        first_names = {
            make_pair_key(recording_index, candidate): format_pair(*candidate.keyframes)
            for candidate in reversed(candidates)
        }
        names = {key: name for key, name in first_names.items() if key in labels.loops}
        episodes.append(Episode(run.events, {len(run.events) - 1: list(names.values())}))
        is_true += [labels.loops[key] for key in names]
    return Objective(episodes, np.array(is_true), np.arange(len(is_true)), len(is_true))


def _count_by_label(
    label: str, outcomes: Iterable[tuple[PairKey, bool]], labels: PairLabels
) -> tuple[RateCount, RateCount]:
    """Count the outcomes among the true pairs, and among the false."""
    labelled_outcomes = [(labels.loops.get(key), outcome) for key, outcome in outcomes]
    if_true, if_false = (
        [outcome for is_loop, outcome in labelled_outcomes if is_loop is expected]
        for expected in (True, False)
    )
    true_count = RateCount(label % "true", sum(if_true), len(if_true))
    return true_count, RateCount(label % "false", sum(if_false), len(if_false))


def _adopt_prior(fitter: Fitter, prior: float) -> float:
    belief = fitter.model.belief
    prior = min(max(round_significant(prior), belief.floor), 1 - belief.floor)
    fitter.adopt_settings({f"{belief.key}.prior": prior})
    return prior
