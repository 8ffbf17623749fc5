"""The poses that a gate judged, as layers of a map and as plots over time."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, cycle
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_belief.geometry.poses import Pose, compose, inverse
from bayes_belief.replay.report.gate import GateRecorder, PoseSample
from bayes_belief.replay.report.plane import Colour, Layer, Style
from bayes_belief.replay.report.shell import Plot

MAX_POSE_SERIES = 200  # pairs of id and frame; those with the most samples are kept
_MAX_DISTANCE_FROM_MEDIAN = 1e4  # metres; a position further out would dominate a plot's scale
#: In the order of drawing, so that the rare outcomes are on top.
_STYLES: dict[str, Style] = {"forwarded": "points", "replaced": "squares", "withheld": "crosses"}
#: For the reasons of each action, from the most frequent.
_COLOURS: dict[str, tuple[Colour, ...]] = {
    "forwarded": ("belief",),
    "replaced": ("raw", "violet"),
    "withheld": ("bad", "violet", "muted", "raw", "truth"),
}


class DetectionLayer(NamedTuple):
    """The sampled detections of one outcome in one frame, in order of time."""

    label: str
    style: Style
    colour: Colour
    is_forwarded: bool  # as measured, or replaced by the estimate
    samples: list[PoseSample]

    def get_positions(self) -> NDArray[np.float64]:
        return np.array([sample.measurement[:3] for sample in self.samples])


def make_detection_layers(recorder: GateRecorder) -> dict[str, list[DetectionLayer]]:
    """Return the layers of each frame, in the order of drawing. An outcome has one colour in all frames."""
    layers_by_frame = defaultdict(list)
    sample_sets = sorted(
        recorder.sample_sets.items(), key=lambda item: -len(item[1].samples) * item[1].stride
    )
    for action, style in _STYLES.items():
        action_sets = (item for item in sample_sets if item[0].action == action)
        for (outcome, sample_set), colour in zip(action_sets, cycle(_COLOURS[action])):
            label = outcome.label + f" (1 in {sample_set.stride})" * (sample_set.stride > 1)
            samples = sorted(sample_set.samples, key=attrgetter("time"))
            for frame, frame_samples in _group_samples(samples, "frame").items():
                layers_by_frame[frame].append(
                    DetectionLayer(label, style, colour, action != "withheld", frame_samples)
                )
    return {frame: _remove_distant_samples(layers) for frame, layers in layers_by_frame.items()}


def make_map_layer(layer: DetectionLayer, start_time: float, axes: tuple[int, int]) -> Layer:
    names = [sample.hypothesis for sample in layer.samples]
    times = [sample.time - start_time for sample in layer.samples]
    return Layer(layer.label, layer.style, layer.colour, layer.get_positions()[:, axes], names, times)


def make_pose_plots(layers_by_frame: dict[str, list[DetectionLayer]], start_time: float) -> list[Plot]:
    """Return the plot that poses.js draws, with one series per id and frame; no plot if there is no pose."""
    layers_by_series: dict[tuple[str, str], list[DetectionLayer]] = defaultdict(list)
    for frame, layers in layers_by_frame.items():
        for layer in layers:
            for name, samples in _group_samples(layer.samples, "hypothesis").items():
                layers_by_series[name, frame].append(layer._replace(samples=samples))
    keys = sorted(
        layers_by_series, key=lambda key: -sum(len(layer.samples) for layer in layers_by_series[key])
    )
    series = [_make_series(*key, layers_by_series[key], start_time) for key in keys[:MAX_POSE_SERIES]]
    return [{"type": "poses", "series": series}] if series else []


def _group_samples(samples: Sequence[PoseSample], field_name: str) -> dict[str, list[PoseSample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[getattr(sample, field_name)].append(sample)
    return groups


def _remove_distant_samples(layers: list[DetectionLayer]) -> list[DetectionLayer]:
    median = np.median(np.vstack([layer.get_positions() for layer in layers]), axis=0)
    remaining_layers = []
    for layer in layers:
        is_near = np.abs(layer.get_positions() - median).max(axis=1) < _MAX_DISTANCE_FROM_MEDIAN
        if is_near.any():
            remaining_layers.append(layer._replace(samples=list(compress(layer.samples, is_near))))
    return remaining_layers


def _make_series(
    name: str, frame: str, layers: Sequence[DetectionLayer], start_time: float
) -> dict[str, Any]:
    """Return the detections of one id and its forwarded estimates, relative to the last estimate."""
    estimates = sorted(
        (sample.time, sample.estimate)
        for layer in layers
        for sample in layer.samples
        if layer.is_forwarded and sample.estimate
    )
    reference = estimates[-1][1] if estimates else layers[0].samples[-1].measurement
    has_orientation = any(sample.has_orientation for layer in layers for sample in layer.samples)
    component_count = 6 if has_orientation else 3

    def serialize_poses(timed_poses: Sequence[tuple[float, Pose]]) -> dict[str, Any]:
        times, poses = zip(*timed_poses, strict=True)
        return {
            "times": (np.array(times) - start_time).astype(np.float32),
            "values": compute_pose_offsets(poses, reference).T[:component_count].astype(np.float32),
        }

    serialized_layers = [
        {"label": layer.label, "style": layer.style, "colour": layer.colour}
        | serialize_poses([(sample.time, sample.measurement) for sample in layer.samples])
        for layer in layers
    ]
    if estimates:
        appearance = {"label": "estimate", "style": "line", "colour": "ink", "is_estimate": True}
        serialized_layers.append(appearance | serialize_poses(estimates))
    return {
        "name": name,
        "frame": frame,
        "origin": reference[:3],
        "reference": "estimate" if estimates else "detection",
        "component_count": component_count,
        "layers": serialized_layers,
    }


def compute_pose_offsets(poses: Sequence[Pose], reference: Pose) -> NDArray[np.float64]:
    """Return a row per pose: its translation in metres and its rotation in degrees, from `reference`.

    The rotation is the rotation vector of R R_reference^T, so both are along the axes of the poses' frame.
    Unlike Euler angles, it has no singularity for an upright marker.
    """
    inverse_reference = inverse(reference)
    quaternions = np.array([compose(pose, inverse_reference)[3:] for pose in poses])
    vectors, scalars = quaternions[:, :3], quaternions[:, 3:]
    sines = np.linalg.norm(vectors, axis=1, keepdims=True)
    angles = np.degrees(2 * np.arctan2(sines, np.abs(scalars))) * np.where(scalars < 0, -1, 1)
    translations = np.array(poses)[:, :3] - reference[:3]
    return np.hstack([translations, angles * vectors / np.maximum(sines, 1e-12)])
