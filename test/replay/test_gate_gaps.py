"""The gate gaps of a GateLog.

A pattern has one character per frame: "+" is forwarded, "x" is withheld and "." is not detected.
"""

import pytest

from bayes_belief.replay.forwarding import GateLog
from bayes_belief.types import GateResult

START = 1_700_000_000.0


def make_log(*patterns, frame_period=0.1, pass_count=1):
    """Return the log of `patterns`, each an id and a pattern. Time goes back before each further pass."""
    log = GateLog(once=False)
    for index in [*range(max(len(pattern) for _, pattern in patterns))] * pass_count:
        for name, pattern in patterns:
            if (symbol := pattern[index : index + 1]) in ("+", "x"):
                reason = "outlier" if symbol == "x" else ""
                log.add(GateResult("camera", START + index * frame_period, name, reason))
    return log


def get_longest_gate_gap(*patterns, **options):
    return make_log(*patterns, **options).figures()["longest_gate_gap"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        pytest.param("++++++", 0.0, id="nothing withheld"),
        pytest.param("+++xxx+++x+", 0.3, id="one frame period per withheld frame"),
        pytest.param("+++" + "." * 50 + "+++", 0.0, id="facing away"),
        pytest.param("xxxxxxxx+++x+", 0.1, id="the first confirmation is excluded"),
        pytest.param("+++" + "." * 50 + "xxxx+++", 0.4, id="a later confirmation is included"),
        pytest.param("+++" + "x" * 25, 2.5, id="withheld until the end"),
        pytest.param("++++x..x.x...x++++", 1.0, id="short dropouts are included"),
        pytest.param("++++.....x.....++++", 0.1, id="dropouts at the ends are excluded"),
        pytest.param("+++xxx" + "." * 11 + "xx+++", 0.3, id="a long dropout splits the gap"),
    ],
)
def test_the_longest_gate_gap_of_one_id(pattern, expected):
    assert get_longest_gate_gap(("7", pattern)) == pytest.approx(expected, abs=1e-5)


def test_the_frames_of_a_slow_detector_are_not_dropouts():
    assert get_longest_gate_gap(("7", "+++xxx+++"), frame_period=2.0) == 6.0


def test_a_gate_with_no_id_measures_each_id_separately():
    log = make_log(("7", "++++++++++"), ("8", "++xxxx++++"), ("ghost", "xxxxxxxxxx"))
    ((name, start, end, is_initial),) = log.find_gate_gaps()
    assert (name, is_initial) == ("8", False)
    assert (start - START, end - START) == pytest.approx((0.2, 0.6), abs=1e-5)


@pytest.mark.parametrize("step", [1, -1])
def test_a_reflection_beside_a_forwarded_detection_makes_no_gap(step):
    assert get_longest_gate_gap(*[("7", "++++++++"), ("7", "..xxxx..")][::step]) == 0.0


def test_a_gap_does_not_span_a_rewind():
    pattern = "xx" + "+" * 30 + "xxx"
    assert get_longest_gate_gap(("7", pattern), pass_count=2) == pytest.approx(0.3, abs=1e-5)


def test_the_figure_is_null_if_nothing_was_forwarded():
    assert get_longest_gate_gap(("7", "xxxx")) is None
