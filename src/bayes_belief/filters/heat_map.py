"""The probabilities of a grid, in the form that a map displays."""

from typing import TYPE_CHECKING, NamedTuple

from bayes_belief.geometry.poses import RobotPose

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class HeatMap(NamedTuple):
    """A grid's probabilities. The cell in column 3 of row 4 is named x3y4."""

    probabilities: "NDArray[np.float64]"  # [row, column], row 0 at the origin; NaN at walls and unknown cells
    origin: RobotPose  # of the lower left corner
    resolution: float


class ObservedCells(NamedTuple):
    """The cells that one look observed. For a detection with a position, they are those near it."""

    indices: "NDArray[np.intp]"  # row by row, for a grid
    is_hit: bool
