"""Building the filters, the sources and the gates that the kinds of a configuration name."""

from collections.abc import Mapping

from bayes_belief.errors import WarningLog
from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.tracked import TrackedBelief
from bayes_belief.gates.base import Gate
from bayes_belief.inputs.clock import Clock
from bayes_belief.inputs.pose_buffer import PoseBuffer
from bayes_belief.inputs.pose_lookup import PoseOptions
from bayes_belief.inputs.source import Source
from bayes_belief.kinds.registry import get_belief_kind, make_belief
from bayes_belief.messages.decoder import DecoderContext
from bayes_belief.messages.id_normalizer import IdNormalizer
from bayes_belief.settings.beliefs import DetectedConfig
from bayes_belief.settings.common import Config


def make_beliefs(config: Config, warnings: list[str]) -> dict[str, AnyBelief]:
    beliefs = {name: make_belief(config, name) for name in config.beliefs}
    for belief in beliefs.values():
        belief.log.lines, belief.is_calibrating = warnings, config.calibrating
    return beliefs


def make_sources(
    config: Config, beliefs: Mapping[str, AnyBelief], clock: Clock, poses: PoseBuffer, warnings: list[str]
) -> dict[str, Source]:
    normalizers = {
        name: IdNormalizer(belief.family if isinstance(belief, DetectedConfig) else None)
        for name, belief in config.beliefs.items()
    }
    sources = {}
    for name, settings in config.sources.items():
        kind, belief = get_belief_kind(config, settings.belief), beliefs[settings.belief]
        # A source without a topic may get the robot's pose from a program.
        tracks_poses = isinstance(belief, TrackedBelief) and bool(
            config.calibrating or settings.forward or config.pose or not settings.topic
        )
        context = DecoderContext(
            config=config,
            log=WarningLog(f"source {name}", warnings),
            id_normalizer=normalizers[settings.belief],
            keywords=kind.keywords,
            make_observation=kind.make_observation,
            tracks_poses=tracks_poses,
            filter_uses_poses=belief.uses_detection_poses,
        )
        decoder = dict(kind.sources)[type(settings)](settings, context)
        options = PoseOptions(
            needs_robot_pose=bool(settings.view) or belief.needs_robot_pose,
            tracks_poses=tracks_poses or belief.uses_detection_poses,
            detects_jumps=isinstance(belief, TrackedBelief),
        )
        sources[name] = Source(settings, decoder, options, clock, poses)
    return sources


def make_gates(config: Config, sources: Mapping[str, Source]) -> dict[str, Gate]:
    """Return a gate for each belief that has a source with `forward`, or whose gate needs none."""
    gates = {}
    for name in config.beliefs:
        gate_class, settings = get_belief_kind(config, name).gate, config.get_belief_sources(name)
        if gate_class and (
            gate_class.reports_without_forward or any(source.forward for source in settings.values())
        ):
            gates[name] = gate_class(
                settings, {source: sources[source].statistics.log for source in settings}
            )
    return gates
