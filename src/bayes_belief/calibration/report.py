"""The report of a calibration."""

import numpy as np

from bayes_belief.calibration import glossary
from bayes_belief.calibration.job import Calibration, format_count, get_notes
from bayes_belief.calibration.result import CalibrationResult, Floats, LabelledValues, OperatingPoint
from bayes_belief.calibration.thresholds import (
    format_precision,
    format_recommendation,
    is_dominated,
    recommend_point,
)
from bayes_belief.kinds.registry import get_kind
from bayes_belief.replay.report.plane import Colour, Layer, make_plane_plot
from bayes_belief.replay.report.shell import Plot, Section, Table, render_page
from bayes_belief.settings.sources import ScoredConfig, ScoreModel

_BINS = np.array([0, 0.01, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 0.99, 1])
_ADVICE_COLOURS: dict[str, Colour] = {"worse": "miss", "alternative": "raw", "recommended": "belief"}


def render_calibration_report(result: Calibration, configuration: str) -> str:
    method = "against truth" if result.with_truth else "without truth"
    subtitle = f"Measured {method} on {', '.join(bag.name for bag in result.bags)}."
    subtitle += " The figures are from the runs that the model was fitted to, so other runs will look worse."
    sections = [
        *(_make_section(result, fit) for fit in result.fits),
        Section("The configuration", code=configuration),
    ]
    return render_page("Calibration", sections, subtitle=subtitle, warnings=result.warnings)


def compute_reliability(beliefs: LabelledValues) -> tuple[Floats, Floats, Floats]:
    """Return the mean probability, the fraction of true labels and the count of each non-empty bin."""
    bins = np.digitize(beliefs.values, _BINS[1:-1])
    counts, predicted, observed = (
        np.bincount(bins, weights) for weights in (None, beliefs.values, beliefs.labels)
    )
    nonempty = counts > 0
    return (
        predicted[nonempty] / counts[nonempty],
        observed[nonempty] / counts[nonempty],
        counts[nonempty].astype(float),
    )


def _make_section(result: Calibration, fit: CalibrationResult) -> Section:
    kind = result.config.beliefs[fit.belief].kind
    section = Section(fit.belief, kind, facts=[fit.verdict, *get_notes(fit)])
    if written := fit.operating_point:
        points, is_event = fit.operating_points, get_kind(kind).events
        section.headline = format_recommendation(written, points)
        section.tables.append(_make_threshold_table(points, written))
        section.plots.append(_make_threshold_plot(points, written))
        section.definitions |= {
            "sample": glossary.EVENT_SAMPLE if is_event else glossary.FRAME_SAMPLE
        } | glossary.THRESHOLD
    if fit.log_losses:
        rows = [(model, f"{loss:.4f}") for model, loss in fit.log_losses.items()]
        section.tables.append(Table("Log-loss (lower is better)", ("Model", "Log-loss"), rows))
        section.definitions |= glossary.LOG_LOSS
        section.definitions |= {
            name: glossary.MODEL[name] for name in fit.log_losses if name in glossary.MODEL
        }
    if fit.beliefs:
        section.plots.append(_make_reliability_plot(fit.beliefs))
        section.definitions |= glossary.RELIABILITY
    else:
        section.facts.append("Reliability, precision and recall need truth; give --truth for them.")
    if fit.counts:
        rows = [(count.label, format_count(count)) for count in fit.counts]
        section.tables.append(Table("What was counted", ("Count", "Rate"), rows))
        section.definitions |= glossary.COUNT
    for source, hits in fit.scores.items():
        suffix = "" if result.with_truth else ", with estimated labels"
        section.plots.append(_make_score_plot(f"Scores of {source}{suffix}", hits))
        if model := result.config.get_sources(fit.belief, ScoredConfig)[source].score_model:
            section.plots.append(_make_score_model_plot(source, model))
            section.definitions |= glossary.SCORE_MODEL
    return section


def _make_reliability_plot(beliefs: LabelledValues) -> Plot:
    predicted, observed, counts = compute_reliability(beliefs)
    xy, names = np.column_stack([predicted, observed]), [f"{count:,.0f}" for count in counts]
    layers = [
        Layer("ideal", "dashes", "muted", [(0, 0), (1, 1)]),
        Layer("the model", "line", "belief", xy),
        Layer("number of samples", "points", "belief", xy, names, labelled=True),
    ]
    return make_plane_plot("Reliability", ("probability given", "fraction that was true"), layers, small=True)


def _make_threshold_table(points: list[OperatingPoint], written: OperatingPoint) -> Table:
    """Return a row for each of `points`. The recommended one is first, and is highlighted."""
    recommended = recommend_point(written, points)
    rows = []
    for point in sorted(points, key=lambda point: point != recommended):
        advice = _get_advice(point, recommended, points) + " (yours)" * (point == written)
        counts = (
            f"{count:,}" for count in (point.true_positives, point.false_positives, point.false_negatives)
        )
        rows.append((_format_pair(point), advice, format_precision(point), f"{point.recall:.1%}", *counts))
    header = "Confirm / release", "Advice", "Precision", "Recall", "Right", "Wrong", "Missed"
    return Table("Thresholds", header, rows, [0] if recommended.true_positives else [], answers=("Advice",))


def _make_threshold_plot(points: list[OperatingPoint], written: OperatingPoint) -> Plot:
    recommended = recommend_point(written, points)
    layers = []
    for advice, colour in _ADVICE_COLOURS.items():
        group = [point for point in points if _get_advice(point, recommended, points) == advice]
        xy, names = [(point.recall, point.precision) for point in group], list(map(_format_pair, group))
        layers.append(Layer(advice, "points", colour, xy, names, labelled=True))
    layers.append(Layer("yours", "rings", "ink", [(written.recall, written.precision)]))
    return make_plane_plot("Precision and recall", ("recall", "precision"), layers, small=True)


def _get_advice(point: OperatingPoint, recommended: OperatingPoint, points: list[OperatingPoint]) -> str:
    if is_dominated(point, points) or not point.true_positives:
        return "worse"
    return "recommended" if point == recommended else "alternative"


def _format_pair(point: OperatingPoint) -> str:
    return f"{point.confirm_threshold:g} / {point.release_threshold:g}"


def _make_score_plot(title: str, hits: LabelledValues) -> Plot:
    edges = np.histogram_bin_edges(np.quantile(hits.values, [0.002, 0.998]), 40)

    def make_histogram_layer(name: str, values: Floats) -> Layer:
        fractions = np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0] / max(len(values), 1)
        xy = np.column_stack([edges.repeat(2), np.pad(fractions.repeat(2), 1)])
        return Layer(f"{name} ({len(values):,})", "line", "belief" if name == "true" else "raw", xy)

    layers = [
        make_histogram_layer("true", hits.values[hits.labels]),
        make_histogram_layer("false", hits.values[~hits.labels]),
    ]
    return make_plane_plot(title, ("score", "fraction of its class"), layers, small=True)


def _make_score_model_plot(source: str, model: ScoreModel) -> Plot:
    xy = np.column_stack([model.scores, model.log_ratios])
    layers = [Layer("score_model", "line", "belief", xy), Layer("its entries", "points", "belief", xy)]
    return make_plane_plot(f"Score model of {source}", ("score", "log likelihood ratio"), layers, small=True)
