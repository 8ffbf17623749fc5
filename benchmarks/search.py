"""What a search's look costs, and how many looks `next_look` saves. Exits 1 if a target is missed.

python benchmarks/search.py
"""

import itertools
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from bayes_belief.geometry.poses import RobotPose
from bayes_belief.tracker import Tracker

SEARCHES, DETECTION_RATE, SIDE = 1000, 0.8, 30
MAP = "{image: map.pgm, resolution: 0.1, origin: [0, 0, 0], free_thresh: 0.2, occupied_thresh: 0.65}"


def make_tracker(belief, view=None):
    source = {"belief": "b", "detection_rate": DETECTION_RATE} | ({"id": 7, "view": view} if view else {})
    beliefs = {"b": {"kind": "search", **belief}}
    return Tracker.from_dict({"pose": {"topic": "pose"}, "beliefs": beliefs, "sources": {"s": source}})


def seconds(job, *args, **keys):
    start = time.perf_counter()
    job(*args, **keys)
    return time.perf_counter() - start


def look_cost(label, grid, far):
    """Time `Tracker.observe`, best cell included, in turns with the plain update of a million cells."""
    tracker = make_tracker({"grid": grid}, {"half_angle": 0.5, "far": far})
    belief, random = tracker.beliefs["b"], np.random.default_rng(0)
    plain, likelihood = np.full((1000, 1000), 1e-6), np.ones((1000, 1000))
    likelihood[:10, :20] = 1 - DETECTION_RATE

    def multiply_and_normalise():
        np.multiply(plain, likelihood, out=plain)
        np.divide(plain, plain.sum(), out=plain)

    ours, theirs, cells, clock = [], [], [], itertools.count(1.0, 1 / 30)
    for _ in range(40):
        x, y, yaw = random.uniform(3, belief.space.columns / 10 - 3, 3)
        poses = [RobotPose(x + k / 100, y, yaw + k / 10) for k in range(50)]
        cells += [len(belief.space.find_visible_cells(belief.sources["s"].view, pose)) for pose in poses]
        ours.append(np.mean([seconds(tracker.observe, "s", next(clock), ids=[], robot=at) for at in poses]))
        theirs.append(np.mean([seconds(multiply_and_normalise) for _ in range(5)]))
    look, whole = statistics.median(ours), statistics.median(theirs)
    advice = statistics.median(seconds(belief.next_look) for _ in range(9))
    times = f"{look * 1e6:9.0f}{whole * 1e6:9.0f}{look / whole:8.3f}{advice * 1e3:15.1f}"
    print(f"{label:32}{np.mean(cells):8.0f}{times}")
    return look / whole


def hot_spots(sigma):
    """A tenth spread evenly, and the rest in three round Gaussians of this many cells."""
    y, x = np.indices((SIDE, SIDE))
    spots = [(0.45, 22, 8), (0.3, 7, 16), (0.15, 18, 24)]
    bumps = [(share, np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * sigma**2))) for share, a, b in spots]
    return (0.1 / SIDE**2 + sum(share * bump / bump.sum() for share, bump in bumps)).ravel()


def advised(tracker):
    """Yield the cells of each look that `next_look` asks for, while none finds the target."""
    belief = tracker.beliefs["b"]
    view = belief.sources["s"].view
    for t in itertools.count(10.0, 10.0):
        look = belief.next_look()
        yield (
            belief.space.find_visible_cells(view, look.goal)
            if view
            else [belief.space.find_index(look.place)]
        )
        tracker.observe("s", t, **({"ids": [], "robot": look.goal} if view else {"cell": look.place}))


def lawnmower(belief, stride):
    """Yield the cells of each look of a back-and-forth sweep, over and over."""
    view, stops = belief.sources["s"].view, range(stride // 2, SIDE, stride)
    sweep = [(x, y) for lane, y in enumerate(stops) for x in stops[:: -1 if lane % 2 else 1]]
    for x, y in itertools.cycle(sweep):
        yield (
            belief.space.find_visible_cells(view, RobotPose(x + 0.5, y + 0.5, 0.0))
            if view
            else [y * SIDE + x]
        )


def mean_looks(plan, prior):
    """Run the searches together: a search ends at its find, so all follow one plan until then."""
    random = np.random.default_rng(1)
    hidden, looks = random.choice(len(prior), SEARCHES, p=prior), 0
    while len(hidden):
        looks += len(hidden)
        hidden = hidden[~np.isin(hidden, next(plan)) | (random.random(len(hidden)) >= DETECTION_RATE)]
    return looks / SEARCHES


def looks_saved(label, prior, stride=1):
    """With a stride, the sensor sees a disc that just covers a square of that many cells."""
    view = {"half_angle": math.pi, "far": (stride - 1) / math.sqrt(2) + 0.01} if stride > 1 else None
    tracker = make_tracker({"grid": {"size": [SIDE, SIDE], "resolution": 1.0}, "prior": list(prior)}, view)
    sweep, ours = (
        mean_looks(lawnmower(tracker.beliefs["b"], stride), prior),
        mean_looks(advised(tracker), prior),
    )
    print(f"{label:40}{ours:10.1f}{sweep:11.1f}{ours / sweep:8.2f}")
    return ours / sweep


def main():
    print(f"{'A failed look':32}{'in view':>8}{'us':>9}{'numpy us':>9}{'ratio':>8}{'next_look ms':>15}")
    look_cost("100 x 100", {"size": [100, 100], "resolution": 0.1}, 2.0)
    cost = look_cost("1000 x 1000", {"size": [1000, 1000], "resolution": 0.1}, 2.0)
    with tempfile.TemporaryDirectory() as folder:
        y, x = np.indices((1000, 1000)) % 40
        walls = (np.minimum(x, y) == 0) & (np.maximum(x, y) < 30)  # rooms of 4 m, with doors of 1 m
        cv2.imwrite(f"{folder}/map.pgm", np.where(walls, 0, 254).astype(np.uint8))
        Path(folder, "map.yaml").write_text(MAP)
        walled = look_cost("1000 x 1000, walls", {"map": f"{folder}/map.yaml"}, 2.52)
        look_cost("1000 x 1000, walls, a long view", {"map": f"{folder}/map.yaml"}, 10.0)
    print(f"\n{f'Mean looks of {SEARCHES:,} searches':40}{'next_look':>10}{'lawnmower':>11}{'ratio':>8}")
    saved = looks_saved("sigma 2, one cell a look", hot_spots(2))
    looks_saved("sigma 2, a disc of 25 cells a look", hot_spots(2), stride=5)
    looks_saved("sigma 4, one cell a look", hot_spots(4))
    looks_saved("even prior, one cell a look", np.full(SIDE**2, 1 / SIDE**2))
    verdicts = {
        "a look under 0.1": cost < 0.1,
        "and with walls": walled < 0.1,
        "looks at most 0.5": saved <= 0.5,
    }
    print("", *(f"{target}: {'met' if met else 'MISSED'}" for target, met in verdicts.items()), sep="\n")
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
