"""Simulated marker and landmark detections, with their truth."""

import math
import random
from pathlib import Path

from bayes_belief.calibration.runs import RecordedRun
from bayes_belief.geometry.poses import RobotPose
from bayes_belief.truth import IntervalTruth
from bayes_belief.types import DetectionFrame, Detections, InputEvent

START = 1_700_000_000.0
VIEW = {"half_angle": 0.6, "near": 0.5, "far": 6.0}


def generate_visible_intervals(ids, seconds, seed, mean_visible=8.0, mean_hidden=20.0):
    """Return the intervals in which each id is in view, with exponentially distributed durations."""
    rng, spans = random.Random(seed), {}
    for name in ids:
        timestamp, spans[str(name)] = START, []
        while (timestamp := timestamp + rng.expovariate(1 / mean_hidden)) < START + seconds:
            spans[str(name)].append((timestamp, timestamp := timestamp + rng.expovariate(1 / mean_visible)))
    return spans


def simulate_detections(spans, seconds, seed, d=0.7, f=0.03, rho=0.0, rate=10, score=None):
    """Yield (stamp, {id: score}) for each frame. `score(true, rng)` draws a hit's score."""
    rng, last_outcomes = random.Random(seed), {}
    for frame_index in range(round(seconds * rate)):
        timestamp, hits = START + frame_index / rate, {}
        for name, id_spans in spans.items():
            is_visible = any(start <= timestamp < end for start, end in id_spans)
            if name not in last_outcomes or rng.random() >= rho:
                last_outcomes[name] = rng.random() < (d if is_visible else f)
            if last_outcomes[name]:
                hits[name] = score(is_visible, rng) if score else None
        yield timestamp, hits


def make_marker_run(spans, seconds, seed, *, labelled=True, **detector):
    events = [
        InputEvent(
            timestamp,
            "camera",
            DetectionFrame(hits, Detections(list(hits), detector.get("score") and list(hits.values()))),
        )
        for timestamp, hits in simulate_detections(spans, seconds, seed, **detector)
    ]
    return RecordedRun(Path("bag"), events, IntervalTruth(Path("truth.csv"), spans) if labelled else None)


def make_ring_map(count=12):
    """Return the settings of a landmark belief whose ids are on a circle with a radius of 4 m."""
    angles = [2 * math.pi * index / count for index in range(count)]
    positions = {
        "x": [4 * math.cos(angle) for angle in angles],
        "y": [4 * math.sin(angle) for angle in angles],
    }
    return {"kind": "landmark", "ids": list(range(count)), **positions}


def make_landmark_settings(belief=None, source=None):
    """One landmark belief, `map`, with one source, `camera`."""
    return {
        "beliefs": {"map": make_ring_map() | (belief or {})},
        "sources": {"camera": {"belief": "map", "topic": "detections", "view": VIEW, **(source or {})}},
        "pose": {"topic": "pose"},
    }


def simulate_patrol(removed, seconds, seed, d=0.6, f=0.002, is_blind=lambda bearing: False):
    """Yield (stamp, ids, robot) of a drive inside the ring map. `removed` has each id's removal time."""
    rng, belief = random.Random(seed), make_ring_map()
    for frame_index in range(seconds * 5):
        elapsed = frame_index / 5
        robot, ids = RobotPose(math.cos(elapsed / 5), math.sin(elapsed / 5), elapsed / 5 + 1), []
        for name, x, y in zip(belief["ids"], belief["x"], belief["y"], strict=True):
            bearing = math.remainder(math.atan2(y - robot.y, x - robot.x) - robot.yaw, math.tau)
            visible = abs(bearing) <= VIEW["half_angle"] and not is_blind(bearing)
            if rng.random() < (d if visible and elapsed < removed.get(name, math.inf) else f):
                ids.append(name)
        yield START + elapsed, ids, robot


def format_truth(spans):
    rows = [f"{name},{start!r},{end!r}\n" for name, id_spans in spans.items() for start, end in id_spans]
    return "hypothesis,start,end\n" + "".join(rows)
