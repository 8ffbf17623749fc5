"""Camera images of markers at known poses."""

import cv2
import numpy as np

CAMERA = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])
SIZE = 0.2


def marker_scene(positions, tilt=0.0):
    """A 640x480 grey view of DICT_6X6_250 markers, {id: (x, y, z)}, turned by `tilt` about the vertical."""
    draw = getattr(cv2.aruco, "generateImageMarker", None) or cv2.aruco.drawMarker
    codes = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_6X6_250)
    rotation = cv2.Rodrigues(np.array([0, tilt, 0.0]))[0]
    metres = np.array([[1, 0, -99.5], [0, 1, -99.5], [0, 0, 200 / SIZE]]) * SIZE / 200
    scene = np.full((480, 640), 255, np.uint8)
    for id, position in positions.items():
        homography = CAMERA @ np.c_[rotation[:, :2], position] @ metres
        view = cv2.warpPerspective(draw(codes, id, 200), homography, (640, 480), borderValue=255)
        scene = np.minimum(scene, view)
    return scene
