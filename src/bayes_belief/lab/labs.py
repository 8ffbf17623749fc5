"""The labs: each one's world, configuration and driver, for either simulator."""

import math
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from bayes_belief.errors import InputError
from bayes_belief.lab import bays, corridor
from bayes_belief.lab.dock_driver import STANDOFF, DockDriver, OneLookDriver
from bayes_belief.lab.driving import Driver
from bayes_belief.lab.scene import DICTIONARY
from bayes_belief.lab.search_driver import MOST_LOOKS, SearchDriver
from bayes_belief.lab.simulator import Flaws
from bayes_belief.lab.templates import render
from bayes_belief.lab.world import Camera, Marker, Pose, World

D = TypeVar("D", bound=Driver)
CONFIG, NO_MAP = "config.yaml", "no_map.yaml"
SPEED = 0.5  # metres a second


class Lab(ABC, Generic[D]):
    name: str
    default_seed: int
    world: World
    flaws: Flaws  # of the built-in simulator's detector
    longest_drive: float  # metres
    camera = Camera()

    def __init__(self, seed: int | None, speed: float) -> None:
        self.seed = self.default_seed if seed is None else seed
        self.speed = speed

    @property
    def target(self) -> Marker:
        return next(marker for marker in self.world.markers if not marker.poster)

    @property
    def time_limit(self) -> float:
        """The simulated seconds after which a rover must be stuck."""
        return 3 * self.longest_drive / min(self.speed, SPEED)

    @abstractmethod
    def driver(self) -> D: ...

    @abstractmethod
    def configs(self, images: bool) -> dict[str, str]:
        """Return each configuration's text by file name. The camera gives `images`, or else detections."""

    @abstractmethod
    def succeeded(self, driver: D, true_pose: Pose) -> bool: ...

    @abstractmethod
    def verdict(self, driver: D, true_pose: Pose) -> str:
        """Say in a sentence how the run ended, knowing the truth."""

    def _config(self, template: str, images: bool, **more: object) -> str:
        marker = {"dictionary": DICTIONARY, "marker_id": self.target.id, "marker_size": self.target.size}
        return render(template, images=images, **marker, **more)


class DockLab(Lab[DockDriver]):
    name, longest_drive = "dock", corridor.ROOM_END
    default_seed = 3
    flaws = Flaws(ghost_ids=(corridor.MARKER_ID,))
    look = corridor.LONG_LOOK

    def __init__(self, seed: int | None = None, speed: float = SPEED, *, one_look: bool = False) -> None:
        super().__init__(seed, speed)
        self.one_look = one_look
        self.world = corridor.corridor(self.seed, self.camera, corridor.GLIMPSE if one_look else self.look)
        if one_look:  # only the pillar causes a miss, so that every run gives the worksheet's numbers
            self.camera, self.flaws = Camera(grain=2.0), Flaws(miss_rate=0.0)

    def driver(self) -> DockDriver:
        return OneLookDriver(self.speed, self._stops()) if self.one_look else DockDriver(self.speed)

    def configs(self, images: bool) -> dict[str, str]:
        no_map = self._config("no_map.yaml.j2", images, one_look=self.one_look)
        if self.one_look:
            return {CONFIG: no_map}
        mapped = self._config("dock.yaml.j2", images, place=corridor.MAPPED_DOCK, camera=self.camera)
        return {CONFIG: mapped, NO_MAP: no_map}

    def false_starts(self, driver: DockDriver) -> int:
        """Count the docking runs that were aimed more than a metre from the dock."""
        return sum(math.dist(goal, self.target.place) > 1.0 for _, goal in driver.starts)

    def succeeded(self, driver: DockDriver, true_pose: Pose) -> bool:
        return driver.outcome == "docked" and abs(true_pose.distance(self.target.place) - STANDOFF) < 0.25

    def verdict(self, driver: DockDriver, true_pose: Pose) -> str:
        where = " at the true dock" if self.succeeded(driver, true_pose) else " in the wrong place"
        starts = _counted(self.false_starts(driver), "false start")
        return f"The rover {driver.outcome}{where if driver.outcome == 'docked' else ''}, with {starts}."

    def _stops(self) -> list[float]:
        """Return two places before the pillar hides the dock, one where it does, and some after."""
        path = (Pose(centimetres / 100, 0.0) for centimetres in range(int(corridor.ROOM_START * 100)))
        hidden = [pose.x for pose in path if self.world.behind_pillar(pose, self.target)]
        first, last = hidden[0], hidden[-1]
        return [first - 0.25, first - 0.12, (first + last) / 2, last + 0.12, *[last + 0.25] * 8]


class SearchLab(Lab[SearchDriver]):
    name, longest_drive = "search", MOST_LOOKS * 2 * bays.BAY_WIDTH
    default_seed = 5  # the first look at the right bay fails
    flaws = Flaws(miss_rate=0.05)

    def __init__(self, seed: int | None = None, speed: float = SPEED) -> None:
        super().__init__(seed, speed)
        self.world = bays.bays(self.seed)

    @property
    def hidden_in(self) -> str:
        """The name of the cell that holds the marker."""
        return cell_name(bays.bay_at(self.target.place))

    def driver(self) -> SearchDriver:
        return SearchDriver(self.speed)

    def configs(self, images: bool) -> dict[str, str]:
        grid = {"origin": bays.ORIGIN, "bay_width": bays.BAY_WIDTH, "prior": bays.PRIOR}
        return {
            CONFIG: self._config("search.yaml.j2", images, **grid),
            "detector.yaml": self._config("detector.yaml.j2", images),
        }

    def succeeded(self, driver: SearchDriver, true_pose: Pose) -> bool:
        return driver.outcome == f"settled on {self.hidden_in}"

    def verdict(self, driver: SearchDriver, true_pose: Pose) -> str:
        looks = _counted(len(driver.looks), "look")
        return f"The rover {driver.outcome} after {looks}; the marker was in {self.hidden_in}."


def make_lab(name: str, seed: int | None = None, speed: float = SPEED, *, one_look: bool = False) -> Lab[Any]:
    if name not in ("dock", "search"):
        raise InputError(f"there is no lab '{name}'; choose dock or search")
    if one_look and name != "dock":
        raise InputError("--one-look is for the dock lab; the search always takes one look at a time")
    return DockLab(seed, speed, one_look=one_look) if name == "dock" else SearchLab(seed, speed)


def cell_name(bay: int) -> str:
    return f"x{bay}y0"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
