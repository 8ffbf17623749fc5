"""A simulated camera on a moving robot, which feeds a tracker through `observe`."""

import cmath
import math
import random

OPTICAL = (0.0, 0.0, 0.0, -0.5, 0.5, -0.5, 0.5)
HALF_ANGLE, NEAR, FAR = 0.6, 0.5, 6.0


def get_parked_pose(_):
    return 0.0, 0.0, 0.0


def get_circling_pose(timestamp):
    """Drive round a circle of 1 m in 31 s, looking outwards and ahead."""
    return math.cos(timestamp / 5), math.sin(timestamp / 5), timestamp / 5 + 1


class SimulatedCamera:
    """`form` is the format of the positions: "poses", "polar", "unmounted" (no transform) or "ids"."""

    def __init__(self, tracker, rate=30, d=0.8, form="poses", seed=0):
        self.tracker, self.rate, self.d, self.form = tracker, rate, d, form
        self.random, self.frame_count = random.Random(seed), 0

    @property
    def time(self):
        return self.frame_count / self.rate

    def run(self, seconds, markers, path=get_parked_pose, localize=None, is_detected=None):
        """Return the updates. `markers` has (id, x + iy) pairs; `localize` adds error to the true pose."""
        updates = []
        for _ in range(round(seconds * self.rate)):
            timestamp, robot = self.time, path(self.time)
            detections = [
                (name, ray * cmath.rect(self.random.gauss(1, 0.01), self.random.gauss(0, 0.005)))
                for name, ray in find_visible(markers(timestamp) if callable(markers) else markers, robot)
                if (is_detected(timestamp, name) if is_detected else self.random.random() < self.d)
            ]
            robot = localize(*robot) if localize else robot
            updates += self.tracker.observe(
                "camera", timestamp, robot=robot, **self._make_arguments(detections)
            )
            self.frame_count += 1
        return updates

    def _make_arguments(self, detections):
        ids, rays = [name for name, _ in detections], [ray for _, ray in detections]
        poses = [(-ray.imag, 0.0, ray.real, 0.0, 0.0, 0.0, 1.0) for ray in rays]
        return {"ids": ids} | {
            "poses": {"poses": poses, "mount": OPTICAL},
            "unmounted": {"poses": poses},
            "polar": {"ranges": list(map(abs, rays)), "bearings": list(map(cmath.phase, rays))},
            "ids": {},
        }[self.form]


def find_visible(markers, robot):
    """Return each marker in the field of view, as (id, metres ahead + i * metres to the left)."""
    x, y, yaw = robot
    rays = [(name, (point - complex(x, y)) / cmath.rect(1, yaw)) for name, point in markers]
    return [
        (name, ray) for name, ray in rays if NEAR <= abs(ray) <= FAR and abs(cmath.phase(ray)) <= HALF_ANGLE
    ]


def list_released(updates):
    return [update.hypothesis for update in updates if update.decision == "released"]
