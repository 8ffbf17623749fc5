"""The settings of a `search` belief and of its sources."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_belief.errors import InputError
from bayes_belief.settings.beliefs import MappedConfig
from bayes_belief.settings.categorical import CategoricalCameraConfig, CategoricalConfig
from bayes_belief.settings.declare import Numbers, group, inherited, setting
from bayes_belief.settings.sources import FieldsConfig, PeriodicConfig, RatedConfig, SourceConfig
from bayes_belief.settings.view import ViewConfig

if TYPE_CHECKING:
    from bayes_belief.settings.occupancy_map import OccupancyMap


MAX_CELLS = 4096 * 4096


@dataclass(frozen=True, kw_only=True)
class GridConfig:
    origin: tuple[float, ...] = setting(
        "numbers", (), "The lower left corner, `[x, y]` or `[x, y, yaw]`; zero by default.", "[-1e9, 1e9]"
    )
    resolution: float | None = setting("number", None, "The side of a cell, in metres.", "[1e-6, 1e6]")
    size: tuple[int, ...] = setting("integers", (), "The number of cells along x and y.", "[1, inf)")
    map: str | None = setting(
        "file", None, "A map_server YAML file; replaces `origin`, `resolution` and `size`."
    )
    viewpoint: bool = setting(
        "flag", True, "Whether `next_look` is a camera viewpoint, or else the best cell's centre."
    )
    clearance: float = setting(
        "number", 0.3, "The minimum distance from a viewpoint to a wall, in metres.", "[0, 100]"
    )

    @cached_property
    def occupancy(self) -> "OccupancyMap | None":
        """The map, read on first use."""
        if self.map is None:
            return None
        from bayes_belief.settings.occupancy_map import read_map  # loads OpenCV

        return read_map(Path(self.map), MAX_CELLS)


@dataclass(frozen=True, kw_only=True)
class SearchConfig(MappedConfig, CategoricalConfig):
    prior: float | Numbers = inherited(CategoricalConfig, "prior")
    cost: Numbers = setting(
        "numbers", (), "The cost of observing each region or cell; equal by default.", "(0, inf)", live=True
    )
    grid: GridConfig | None = group(GridConfig, "A grid of cells; replaces `ids`.")

    @property
    def files(self) -> list[Path]:
        grid = self.grid
        return [Path(grid.map), grid.occupancy.image] if grid and grid.map and grid.occupancy else []

    def check(self) -> None:
        if self.grid and (self.ids or self.x or self.y):
            raise InputError(f"{self.key} has a grid, which replaces ids, x and y; remove one or the other")
        super().check()


@dataclass(frozen=True, kw_only=True)
class SearchSourceConfig(PeriodicConfig, RatedConfig):
    allows_no_false_alarms = True

    detection_rate: float | Numbers = inherited(
        RatedConfig, "detection_rate", type="number or numbers",
        meaning="The probability of detecting a target in view: one number, or one per region or cell.",
    )  # fmt: skip
    false_alarm_rate: float = inherited(RatedConfig, "false_alarm_rate", default=0.0)


@dataclass(frozen=True, kw_only=True)
class CellFields(FieldsConfig):
    cell: str | None = setting("text", None, "The path of the observed region or cell.")
    found: str | None = setting("text", None, "The path of the flag that reports a detection.")


@dataclass(frozen=True, kw_only=True)
class CellSourceConfig(SearchSourceConfig):
    """A source whose messages name the observed cell."""

    selected_by = "fields.cell", "fields.found"

    fields: CellFields = inherited(SourceConfig, "fields", group=CellFields)


@dataclass(frozen=True, kw_only=True)
class SearchCameraConfig(CategoricalCameraConfig, SearchSourceConfig):
    """A marker detector, which observes every cell in its `view`."""

    detection_rate: float | Numbers = inherited(SearchSourceConfig, "detection_rate")
    false_alarm_rate: float = inherited(SearchSourceConfig, "false_alarm_rate")
    id: str | None = inherited(CategoricalCameraConfig, "id", meaning="The marker id of the target.")
    view: ViewConfig | None = group(ViewConfig, "The field of view; needs `pose`.")
