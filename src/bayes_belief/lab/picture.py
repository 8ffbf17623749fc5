"""One picture of a run: the camera's view, the world from above, and the belief."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Circle

from bayes_belief.lab.bays import PRIOR
from bayes_belief.lab.driving import Change, Heat
from bayes_belief.lab.labs import SearchLab, cell_name
from bayes_belief.lab.record import Record

REAL, POSTER, BELIEF = "tab:green", "tab:red", "tab:blue"


def draw(record: Record, path: Path) -> None:
    figure = Figure(figsize=(10, 4.6), dpi=90, layout="constrained")
    rows: Any = [["camera", "belief"], ["camera", "map"]] if record.picture else [["belief"], ["map"]]
    axes = figure.subplot_mosaic(rows, gridspec_kw={"height_ratios": (3, 2)})
    if picture := record.picture:
        axes["camera"].imshow(picture.pixels)
        axes["camera"].set(title=f"The rover's camera at {picture.stamp / 1e9:.1f} s, on confirming")
        axes["camera"].set_axis_off()
    (_heat if isinstance(record.lab, SearchLab) else _belief)(axes["belief"], record)
    _map(axes["map"], record)
    figure.savefig(path, pil_kwargs={"quality": 85})


def _belief(axes: Any, record: Record) -> None:
    name = str(record.lab.target.id)
    changes = [
        c for step in record.steps for c in step.news if isinstance(c, Change) and c.hypothesis == name
    ]
    for number, span in enumerate(record.in_view(record.lab.target)):
        axes.axvspan(*span, color=REAL, alpha=0.15, linewidth=0, label=None if number else "dock in view")
    times = [change.stamp / 1e9 for change in changes]
    axes.step(times, [change.probability for change in changes], where="post", color=BELIEF, label="belief")
    hits = [change.stamp / 1e9 for change in changes if change.likelihood_ratio > 1]
    axes.plot(hits, [1.08] * len(hits), "k|", label="hits")
    for number, span in enumerate(
        record.in_view(*(each for each in record.lab.world.markers if each.poster))
    ):
        axes.plot(span, [-0.06] * 2, color=POSTER, linewidth=3, label=None if number else "poster in view")
    axes.set(xlabel="seconds", ylabel=f"P(marker {name})", xlim=(0, None), ylim=(-0.1, 1.15))
    axes.legend(loc="center left", fontsize="small", frameon=False)


def _heat(axes: Any, record: Record) -> None:
    maps = [item.cells for step in record.steps for item in step.news if isinstance(item, Heat)]
    shares = [[cell / sum(cells) for cell in cells] for cells in maps] or [list(PRIOR)]
    image = axes.imshow(list(zip(*shares, strict=True)), cmap="Oranges", vmin=0, vmax=1, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="probability")
    axes.set_yticks(range(len(shares[0])), [cell_name(bay) for bay in range(len(shares[0]))])
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="looks taken", ylabel="bay")


def _map(axes: Any, record: Record) -> None:
    world = record.lab.world
    for wall in world.walls:
        axes.plot(*zip(*wall, strict=True), color="0.3", linewidth=1)
    for pillar in world.pillars:
        axes.add_patch(Circle(pillar[:2], max(pillar.radius, 0.08), color="tab:brown"))
    for marker in world.markers:
        colour, label = (POSTER, "poster") if marker.poster else (REAL, "marker")
        axes.plot(*zip(*marker.edges(), strict=True), color=colour, linewidth=3)
        axes.annotate(
            label,
            marker.place,
            (5, 6 if marker.pose.y > 0 else -11),
            textcoords="offset points",
            color=colour,
            fontsize="small",
        )
    path = [step.frame.true_pose[:2] for step in record.steps]
    axes.plot(*zip(*path, strict=True), color=BELIEF, marker="o", markevery=[-1])
    axes.set_aspect("equal")
    axes.set_axis_off()
