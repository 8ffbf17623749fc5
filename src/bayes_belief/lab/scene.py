"""Turn a `World` into the files that Gazebo loads. Nothing is downloaded."""

import math
from pathlib import Path

import cv2
import numpy as np

from bayes_belief.lab.templates import render
from bayes_belief.lab.world import Camera, Pose, Wall, World

DICTIONARY = "DICT_4X4_50"
COLUMNS, ROWS = 400, 300
PHYSICS_STEP = 0.01  # seconds
CELLS = 6  # across a marker, with its black border
MARGIN = 1  # cells of white around it


def write_scene(world: World, camera: Camera, folder: Path, pace: float = 0.0) -> Path:
    """Write the world and its textures into `folder`, and return the world's file.

    With a `pace`, the world is for running freely at that many times real time, and Gazebo adds the
    camera's noise. Without, it is for stepping.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for id_ in {marker.id for marker in world.markers}:
        (folder / f"marker_{id_}.png").write_bytes(_texture(id_))
    text = render(
        "world.sdf.j2",
        world=world,
        walls=[_middle_and_length(wall) for wall in world.walls],
        camera=camera,
        columns=COLUMNS,
        rows=ROWS,
        board=(CELLS + 2 * MARGIN) / CELLS,
        step=PHYSICS_STEP,
        pace=pace,
    )
    path = folder / "world.sdf"
    path.write_text(text, encoding="utf-8")
    return path


def _texture(id_: int, pixels_a_cell: int = 64) -> bytes:
    dictionary = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, DICTIONARY))
    draw = getattr(cv2.aruco, "generateImageMarker", None) or vars(cv2.aruco)["drawMarker"]  # before 4.7
    board = np.pad(draw(dictionary, id_, CELLS * pixels_a_cell), MARGIN * pixels_a_cell, constant_values=255)
    return cv2.imencode(".png", cv2.cvtColor(board, cv2.COLOR_GRAY2BGR))[1].tobytes()


def _middle_and_length(wall: Wall) -> tuple[Pose, float]:
    (x0, y0), (x1, y1) = wall
    return Pose((x0 + x1) / 2, (y0 + y1) / 2, math.atan2(y1 - y0, x1 - x0)), math.dist(*wall)
