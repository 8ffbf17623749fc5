"""Runs a calibration: from bags and ground truth to a valid configuration."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name

from bayes_belief.calibration.result import CalibrationResult, RateCount
from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.calibration.thresholds import format_recommendation
from bayes_belief.config.load import change_config
from bayes_belief.config.write import config_text
from bayes_belief.errors import InputError, listing, suggest
from bayes_belief.kinds.registry import get_belief_kind
from bayes_belief.replay.run import Replay
from bayes_belief.settings.beliefs import BeliefConfig
from bayes_belief.settings.common import Config
from bayes_belief.settings.declare import settings_of
from bayes_belief.tracker import Tracker
from bayes_belief.truth import PairTruth, Truth
from bayes_belief.types import InputEvent, StepResult

_DEFAULT_THRESHOLD = settings_of(BeliefConfig)["confirm_threshold"].default


@dataclass(frozen=True)
class Calibration:
    config: Config  # with the measured settings
    fits: list[CalibrationResult]
    bags: Sequence[Path]
    files: list[Path]  # every file of the bags
    with_truth: bool
    warnings: list[str]

    def text(self, directory: Path) -> str:
        """Return the configuration as a file in `directory`, with a header that says how it was measured."""
        method = "against truth" if self.with_truth else "without truth"
        bags = listing(ascii(bag.name)[1:-1] for bag in self.bags)
        heading = f"Written by `bayes-belief calibrate`, {method}, from {bags}."
        return config_text(self.config, "\n".join([heading, "", *self.summary(), ""]), directory)

    def summary(self) -> Iterator[str]:
        """Yield each verdict, the recommended thresholds, the counts behind each rate, and the notes."""
        for fit in self.fits:
            yield f"{fit.belief} ({self.config.beliefs[fit.belief].kind}): {fit.verdict}"
            if fit.operating_point:
                yield f"  {format_recommendation(fit.operating_point, fit.operating_points)}"
            width = max((len(count.label) for count in fit.counts), default=0)
            yield from (f"  {count.label:<{width}}  {format_count(count)}" for count in fit.counts)
            if fit.log_losses:
                yield "  Log-loss: " + "; ".join(
                    f"{name} {loss:.3f}" for name, loss in fit.log_losses.items()
                )
            yield from (f"  {note}" for note in get_notes(fit))


def format_count(count: RateCount) -> str:
    if not count.trials:
        return "no data"
    low, high = count.compute_interval()
    rate = count.events / count.trials
    return f"{count.events:,} of {count.trials:,} = {rate:.3g} (95% interval {low:.3g} to {high:.3g})"


def get_notes(fit: CalibrationResult) -> list[str]:
    data_notes = [
        f"The data is too thin for '{count.label}'; record more of it."
        for count in fit.counts
        if count.has_few_events
    ]
    return data_notes + fit.notes


def calibrate(
    config: Config, bags: Sequence[Path], truths: Sequence[Truth] = (), *, beliefs: Sequence[str] = (),
    namespace: str = "/", msg_paths: Sequence[Path] = (),
) -> Calibration:  # fmt: skip
    """Fit the beliefs, by default all that the truth can be about, or raise InputError.

    `config` is loaded with `calibrating`, and `truths` has one entry for each bag, or none.
    """
    if truths and len(truths) != len(bags):
        raise InputError(
            f"give one --truth file for each bag, in order, or none; got {len(truths)} for {len(bags)}"
        )
    labelled = _select_beliefs(config, truths, beliefs)
    selected = list(
        dict.fromkeys([*labelled, *(name for name in config.beliefs if _needs_calibration(config, name))])
    )
    runs: dict[str, list[RecordedRun]] = {name: [] for name in selected}
    files: list[Path] = []
    warnings, unlimited_config = [], _remove_score_limits(config, selected)
    for bag_index, bag in enumerate(bags):
        with Replay(bag, unlimited_config, namespace=namespace, msg_paths=msg_paths, details=False) as replay:
            passes = record_events(unlimited_config, replay.steps(progress=True))
            warnings += replay.warnings
            files += replay.bag.files
        for (belief, _), events in passes.items():
            if belief not in runs:
                continue
            runs[belief].append(
                RecordedRun(bag, events, truths[bag_index] if truths and belief in labelled else None)
            )
    fits = [fit_belief(config, name, runs[name]) for name in selected]
    fitted = apply_results(config, fits)
    Tracker(fitted)  # rejects a model that could never confirm
    if skipped := [name for name in config.beliefs if name not in selected]:
        warnings.append(f"not calibrated, and written as given: {listing(skipped)}")
    return Calibration(fitted, fits, bags, files, bool(truths), list(dict.fromkeys(warnings)))


def apply_results(config: Config, fits: Sequence[CalibrationResult]) -> Config:
    """Return `config` with the settings of `fits` applied and validated."""
    settings = {key: value for fit in fits for key, value in fit.settings.items()}
    groups = tuple(f"{key}.".lower() for key, value in settings.items() if value is None)
    removed = {key.lower(): None for key in config.given if key.lower().startswith(groups)}
    return change_config(replace(config, calibrating=False), removed | settings)


def record_events(config: Config, steps: Iterable[StepResult]) -> dict[tuple[str, int], list[InputEvent]]:
    """Return the input events by belief and by pass. A new pass begins after each reset of the tracker."""
    passes: dict[tuple[str, int], list[InputEvent]] = {(name, 0): [] for name in config.beliefs}
    for result in steps:
        for event in result.events:
            passes.setdefault((config.sources[event.source].belief, event.reset_count), []).append(event)
    return passes


def fit_belief(config: Config, belief: str, runs: Sequence[RecordedRun]) -> CalibrationResult:
    """Run the calibration of a belief's kind. It raises InputError if the data is not informative."""
    result: CalibrationResult = resolve_name(get_belief_kind(config, belief).calibration)(
        config, belief, runs
    )
    return result


def _select_beliefs(config: Config, truths: Sequence[Truth], requested: Sequence[str]) -> list[str]:
    truth_formats = {"pairs" if isinstance(truth, PairTruth) else "intervals" for truth in truths}
    if len(truth_formats) > 1:
        raise InputError(
            "some truth files have intervals and some have pairs; calibrate one belief at a time"
        )
    supported = [
        name
        for name in config.beliefs
        if get_belief_kind(config, name).truth in (truth_formats or ("pairs", "intervals"))
    ]
    error_prefix = (
        f"{truths[0].path} holds {truth_formats.pop()}, and cannot be truth for"
        if truths
        else "calibrate cannot measure"
    )
    for name in requested:
        if name not in config.beliefs:
            raise InputError(f"there is no belief '{name}'; {suggest(name, config.beliefs)}")
    if unsupported := [
        name for name in requested or (() if supported else config.beliefs) if name not in supported
    ]:
        raise InputError(
            f"{error_prefix} {listing(f'{name} (a {config.beliefs[name].kind})' for name in unsupported)}"
        )
    if truths and not requested and len({config.beliefs[name].kind for name in supported}) > 1:
        raise InputError(f"{truths[0].path} could be about any of {listing(supported)}; choose with --belief")
    return list(requested or supported)


def _needs_calibration(config: Config, belief: str) -> bool:
    """Return whether the settings of `belief` are invalid without a calibration."""
    try:
        get_belief_kind(config, belief).validate_config(replace(config, calibrating=False), belief)
    except InputError:
        return True
    return False


def _remove_score_limits(config: Config, beliefs: Sequence[str]) -> Config:
    """Return `config` without the score limits of `beliefs`, so that every score is recorded.

    A `confirm_threshold` above the default is lowered, because only the fitted model has to reach it.
    """
    changes: dict[str, float | None] = {}
    for belief in (config.beliefs[name] for name in beliefs):
        if belief.confirm_threshold > _DEFAULT_THRESHOLD > belief.release_threshold:
            changes[f"{belief.key}.confirm_threshold"] = _DEFAULT_THRESHOLD
        for source in config.get_belief_sources(belief.name).values():
            changes |= {f"{source.key}.{key}": None for key in ("min_score", "max_score")}
    return change_config(config, changes)
