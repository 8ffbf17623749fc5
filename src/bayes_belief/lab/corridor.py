"""The dock lab's world: a corridor with two alcoves, and a room at its end.

::

                    poster                       ______________
                  ___|                          |              | dock
         ________|   |__________________________|              |
        | rover ->                          o pillar           |
        |____________________     ______________               | poster
                             |___|              |______________|
                                 poster

Each alcove holds a poster of the dock's marker, and a third hangs on the dock's own wall. They stay in
view for metres, so no count of frames can tell them from the dock. In the demo's world the alcoves are
so narrow that a passing rover only glimpses the first two, and there is no third.
"""

import math
import random

from bayes_belief.lab.world import Camera, Marker, Pillar, Point, Pose, World, walls_around

MARKER_ID = 7
MARKER_SIZE = 0.3
HALF_WIDTH = 0.7
ROOM_START, ROOM_END, ROOM_HALF_WIDTH = 8.0, 10.6, 2.0
ALCOVE_DEPTH = 0.45
PROUD = 0.02  # how far a marker stands out from its wall
POSTER_OFFSET = HALF_WIDTH + 0.22  # of its centre from the middle of the corridor
#: The least and the most metres of corridor from which an alcove's poster is in view.
GLIMPSE, LONG_LOOK = (0.05, 0.3), (1.2, 1.6)
MAPPED_DOCK = ROOM_END, 1.4  # its rough place, which is the same in every world


def corridor(seed: int, camera: Camera, look: tuple[float, float] = LONG_LOOK) -> World:
    """Lay out the world. The seed moves the posters, the pillar and the dock."""
    draw = random.Random(seed).uniform
    sides: dict[int, list[Point]] = {}
    posters = []
    for side, x in ((1, draw(2.8, 3.4)), (-1, draw(4.8, 5.4))):
        width = _alcove_width(draw(*look), camera)
        posters.append(Marker(MARKER_ID, Pose(x, side * POSTER_OFFSET, math.pi), MARKER_SIZE, True))
        sides[side] = [(x, side * y) for x, y in _one_side(x - width, x + PROUD)]
    across = draw(-0.05, 0.05) * (1 if look == GLIMPSE else 3)
    dock = Marker(MARKER_ID, Pose(ROOM_END - PROUD, MAPPED_DOCK[1] + across, math.pi), MARKER_SIZE)
    pillar = Pillar(draw(7.6, 7.8), 0.33, 0.02)  # the rover is level with it before it turns in
    if look != GLIMPSE:
        posters.append(
            Marker(MARKER_ID, Pose(ROOM_END - PROUD, draw(-0.6, -0.2), math.pi), MARKER_SIZE, True)
        )
    return World((dock, *posters), walls_around(sides[1] + sides[-1][::-1]), (pillar,))


def _one_side(near: float, far: float) -> list[Point]:
    back = HALF_WIDTH + ALCOVE_DEPTH
    alcove = [(near, HALF_WIDTH), (near, back), (far, back), (far, HALF_WIDTH)]
    room = [(ROOM_START, HALF_WIDTH), (ROOM_START, ROOM_HALF_WIDTH), (ROOM_END, ROOM_HALF_WIDTH)]
    return [(-0.6, HALF_WIDTH), *alcove, *room]


def _alcove_width(look: float, camera: Camera) -> float:
    """Return the width at which the whole poster is in view for `look` metres of driving.

    Its outer edge, at y from the rover's path, leaves the picture y / tan(half_angle) ahead. By
    similar triangles it clears the near corner at width * y / (y - HALF_WIDTH) ahead.
    """
    edge = POSTER_OFFSET + MARKER_SIZE / 2
    return (edge / math.tan(camera.half_angle) + look) * (edge - HALF_WIDTH) / edge
