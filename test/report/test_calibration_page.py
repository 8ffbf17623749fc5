"""The page of a calibration."""

from pathlib import Path

import numpy as np
import pytest

from bayes_belief.calibration.job import Calibration
from bayes_belief.calibration.report import compute_reliability, render_calibration_report
from bayes_belief.calibration.result import CalibrationResult, LabelledValues, OperatingPoint, RateCount
from bayes_belief.config.load import make_config
from support.configs import marker_settings
from support.pages import find_clipped_cells, is_in_viewport, make_cells_script, read_page_text, read_plots

BELIEFS = LabelledValues(np.array([0.1, 0.12, 0.9, 0.9, 0.9, 0.9]), np.array([0, 0, 1, 1, 1, 0], bool))


def write_calibration_page(directory, fit):
    result = Calibration(make_config(marker_settings()), [fit], [Path("<b>ag")], [], bool(fit.beliefs), [])
    (directory / "c.html").write_text(render_calibration_report(result, "prior: <0.1>"))
    return directory / "c.html"


@pytest.fixture
def page(tmp_path):
    others = [OperatingPoint(0.999, 0.2, 0, 0, 100), OperatingPoint(0.5, 0.2, 90, 90, 10)]
    fit = CalibrationResult(
        "tag",
        counts=[RateCount("camera: hits when in view", 800, 1000)],
        verdict="It is better.",
        log_losses={"a constant guess": 0.69, "as written": 0.25},
        operating_point=OperatingPoint(0.95, 0.2, 60, 30, 40),
        other_thresholds=lambda: others,
        beliefs=BELIEFS,
        scores={"camera": BELIEFS},
    )
    return write_calibration_page(tmp_path, fit)


def test_reliability_is_the_true_fraction_of_each_bin():
    assert np.array(compute_reliability(BELIEFS)) == pytest.approx(np.array([[0.11, 0.9], [0, 0.75], [2, 4]]))


def test_the_recommendation_leads_and_the_figures_have_baselines(page):
    text = read_page_text(page)
    assert "tag marker Keep confirm_threshold 0.95 and release_threshold 0.2." in text
    assert "It is better." in text
    assert "a constant guess 0.6900 as written 0.2500" in text
    assert (
        "0.95 / 0.2 recommended (yours) 66.7% 60.0% 60 30 40 0.5 / 0.2 alternative 50.0% 90.0% 90 90 10 "
        "0.999 / 0.2 worse none 0.0% 0 0 100"
    ) in text
    assert "<b>ag" in text and "<b>ag" not in page.read_text()


def test_the_page_defines_its_terms(page):
    text = read_page_text(page)
    terms = "sample", "precision", "recall", "log-loss", "a constant guess", "reliability", "95% interval"
    assert [term for term in terms if f" {term}: " not in text] == []


def test_a_dominated_pair_is_not_highlighted_and_the_advice_is_in_view_on_a_phone(browser, tmp_path):
    written, better = OperatingPoint(0.95, 0.2, 60, 30, 40), OperatingPoint(0.8, 0.2, 70, 30, 30)
    counts = [RateCount("camera: hits when out of view", 137, 43_000)]
    fit = CalibrationResult("tag", counts=counts, operating_point=written, other_thresholds=lambda: [better])
    browser.open(page := write_calibration_page(tmp_path, fit), size=(390, 800))
    (row,) = browser.evaluate(make_cells_script(".marked"))
    assert [cell.strip() for cell in row[:4]] == ["0.8 / 0.2", "recommended", "70.0%", "70.0%"]
    assert is_in_viewport(browser, ".marked .answer")
    assert find_clipped_cells(browser) == []
    layers = {layer["label"]: layer["names"] for layer in read_plots(page, "plane")[0]["layers"]}
    assert (layers["recommended"], layers["worse"]) == (["0.8 / 0.2"], ["0.95 / 0.2"])


def test_with_no_truth_it_says_what_is_missing(tmp_path):
    assert "need truth" in read_page_text(
        write_calibration_page(tmp_path, CalibrationResult("tag", verdict="It has changed."))
    )


def test_the_reliability_plot_gives_its_counts(browser, page):
    browser.open(page)
    browser.send_keys("[aria-label=Reliability]", "\ue014")  # the right arrow
    tip = browser.evaluate("document.getElementById('tip').textContent")
    assert tip == "4\nnumber of samples\nprobability given: 0.9\nfraction that was true: 0.75"
