"""Posterior against prior."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_belief.files import FileKind, atomic_write
from bayes_belief.odds.model import Detector

_PRIORS = [1 / (1 + 10 ** (-k / 25)) for k in range(-200, 201)]  # dense near 0 and 1, where curves bend

PLOT = FileKind("a plot", r"(?s)\A(%PDF.*|.PNG.*Matplotlib|<\?xml.*<svg.*Matplotlib)")


def save_plot(path: Path, detectors: Mapping[str, Detector]) -> None:
    """Draw one panel for each titled detector, in the format that the file's suffix names."""
    columns = min(len(detectors), 3)
    rows = -(-len(detectors) // columns)
    figure = Figure(figsize=(5.2 * columns, 5 * rows), constrained_layout=True)
    for place, (title, detector) in enumerate(detectors.items(), 1):
        _draw(figure.add_subplot(rows, columns, place), title, detector)
    with atomic_write(path, PLOT) as draft, rc_context({"svg.hashsalt": "odds"}):
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=120)


def _draw(axes: Axes, title: str, detector: Detector) -> None:
    sweep = [replace(detector, prior=prior) for prior in _PRIORS]
    for outcome, colour, style in [("hit", "#0072b2", "-"), ("miss", "#d55e00", "--")]:
        posterior = getattr(detector, outcome).posterior
        label = f"after a {outcome}: {detector.prior:.4g} becomes {posterior:.4g}"
        axes.plot(
            _PRIORS, [getattr(each, outcome).posterior for each in sweep], style, color=colour, label=label
        )
        axes.plot(detector.prior, posterior, "o", color=colour, clip_on=False)
    axes.plot([0, 1], [0, 1], ":", color="grey", label="no evidence")
    axes.set(xlabel="prior", ylabel="posterior", xlim=(0, 1), ylim=(-0.01, 1.01))
    axes.set_title(title.replace("$", r"\$"), fontsize="medium")
    axes.grid(alpha=0.25)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), frameon=False)
