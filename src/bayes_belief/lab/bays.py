"""The search lab's world: a hall with four bays, one of which holds the marker.

::

          ___________________________________
         |        |        |    m   |        |
         |   o    |   o    |   o    |   o    |
     ____|                                   |
    | rover ->                               |
    |________________________________________|

The rover looks into a bay from the left or the right of its mouth. The bay's pillar hides the marker
from one of those two spots, so half of all looks at the right bay fail.
"""

import math
import random

from bayes_belief.lab.corridor import HALF_WIDTH, MARKER_ID, MARKER_SIZE, PROUD
from bayes_belief.lab.world import Marker, Pillar, Point, Pose, Wall, World, walls_around

PRIOR = (0.4, 0.3, 0.2, 0.1)
BAY_WIDTH = 1.5  # a bay is also one square cell of the search's grid
ORIGIN = (BAY_WIDTH / 2, HALF_WIDTH)
BACK = 2.0  # the y of the bays' back wall
SPOT_OFFSET = 0.45  # from the middle of a bay's mouth to either spot


def bay_centre(bay: int) -> Point:
    return ORIGIN[0] + (bay + 0.5) * BAY_WIDTH, ORIGIN[1] + BAY_WIDTH / 2


def bay_at(place: Point) -> int:
    """Return the nearest bay, counting from 0."""
    return min(range(len(PRIOR)), key=lambda bay: math.dist(place, bay_centre(bay)))


def bays(seed: int) -> World:
    """Lay out the world. The seed draws the marker's bay from the prior, and its side at random."""
    draw = random.Random(seed)
    (hidden,) = draw.choices(range(len(PRIOR)), PRIOR)
    x = bay_centre(hidden)[0] + draw.choice((-0.3, 0.3))
    first, *between, last = (ORIGIN[0] + bay * BAY_WIDTH for bay in range(len(PRIOR) + 1))
    outline = [
        (-0.6, -HALF_WIDTH),
        (last, -HALF_WIDTH),
        (last, BACK),
        (first, BACK),
        ORIGIN,
        (-0.6, HALF_WIDTH),
    ]
    return World(
        (Marker(MARKER_ID, Pose(x, BACK - PROUD, -math.pi / 2), MARKER_SIZE),),
        walls_around(outline) + tuple(Wall((edge, HALF_WIDTH), (edge, BACK)) for edge in between),
        tuple(Pillar(bay_centre(bay)[0], 1.19, 0.15) for bay in range(len(PRIOR))),
    )
