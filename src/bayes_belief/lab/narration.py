"""What a lab prints as it runs."""

import math
from collections.abc import Iterator

from bayes_belief.lab.bays import PRIOR
from bayes_belief.lab.driving import Change, Decision, Heat
from bayes_belief.lab.labs import DockLab, cell_name
from bayes_belief.lab.session import Step
from bayes_belief.lab.world import Marker
from bayes_belief.settings.common import Config
from bayes_belief.settings.sources import RatedConfig


class Narrator:
    heading: str

    def lines(self, step: Step) -> Iterator[str]:
        for item in step.news:
            if isinstance(item, Change):
                yield from self.change(item, step)
            elif isinstance(item, Heat):
                yield from self.heat(item)
        for item in step.news:
            if isinstance(item, Decision):
                yield f"  {item.hypothesis} is {item.decision} at {item.stamp / 1e9:.1f} s"

    def change(self, change: Change, step: Step) -> Iterator[str]:
        return iter(())

    def heat(self, heat: Heat) -> Iterator[str]:
        return iter(())


class DriveNarrator(Narrator):
    """Prints a frame whenever the odds have moved tenfold since the last one that it printed, up to 20:1."""

    heading = "  time       x  frame  belief"

    def __init__(self, lab: DockLab) -> None:
        self._lab, self._shown = lab, math.inf
        self._met: set[Marker] = set()

    def lines(self, step: Step) -> Iterator[str]:
        """Also say what comes into view, which only the simulator knows."""
        frame, lab = step.frame, self._lab
        for marker in lab.world.in_view(frame.true_pose, lab.camera):
            if marker not in self._met:
                self._met.add(marker)
                what = "a poster" if marker.poster else "the dock"
                yield f"{frame.stamp / 1e9:4.1f} s  {frame.pose.x:4.1f} m  ({what} comes into view)"
        yield from super().lines(step)

    def change(self, change: Change, step: Step) -> Iterator[str]:
        decades = math.log10(min(change.probability / (1 - change.probability), 20))
        if abs(decades - self._shown) >= 1 and change.likelihood_ratio != 1:
            self._shown = decades
            yield (
                f"{change.stamp / 1e9:4.1f} s  {step.frame.pose.x:4.1f} m  {_saw(change):5}  "
                f"{change.probability:.4f}  {'#' * round(30 * change.probability)}"
            ).rstrip()


class LookNarrator(Narrator):
    """Prints the four parts of Bayes' rule for each look."""

    heading = "look  saw    prior  likelihood if there  if not  evidence  posterior"

    def __init__(self, config: Config) -> None:
        sources = (source for source in config.sources.values() if isinstance(source, RatedConfig))
        self._detection_rate = next(sources).rates[0]
        self._looks = 0

    def change(self, change: Change, step: Step) -> Iterator[str]:
        if change.likelihood_ratio == 1:
            return
        self._looks += 1
        if_there = self._detection_rate if _saw(change) == "hit" else 1 - self._detection_rate
        if_not = if_there / change.likelihood_ratio
        evidence = change.prior * if_there + (1 - change.prior) * if_not
        yield (
            f"{self._looks:4}  {_saw(change):4}  {change.prior:.4f}  {if_there:19.4f}  {if_not:.4f}  "
            f"{evidence:8.4f}  {change.probability:9.4f}"
        )


class SearchNarrator(Narrator):
    """Prints the heat map each time it changes, with the best cell's probability."""

    heading = "".join(f"{cell_name(bay):>4}{'':12}" for bay in range(len(PRIOR))) + "best"

    def __init__(self) -> None:
        self._best = ""

    def change(self, change: Change, step: Step) -> Iterator[str]:
        self._best = f"{change.hypothesis} {change.probability:.4f}"
        return iter(())

    def heat(self, heat: Heat) -> Iterator[str]:
        yield ("".join(f"{cell:4} {'#' * round(cell / 10):11}" for cell in heat.cells) + self._best).rstrip()
        self._best = ""  # a map that follows a reset has no look behind it


def _saw(change: Change) -> str:
    return "hit" if change.likelihood_ratio > 1 else "miss"
