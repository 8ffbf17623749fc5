"""Generates a configuration from a bag without ground truth: inspect, replay, calibrate and replay again."""

import json
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayes_belief.bags.reader import Bag
from bayes_belief.calibration.job import fit_belief
from bayes_belief.config.load import change_config
from bayes_belief.config_generator.advisor import KindAdvisor
from bayes_belief.config_generator.builder import ConfigBuilder, format_comment
from bayes_belief.config_generator.candidate import SourceCandidate
from bayes_belief.config_generator.inspection import inspect_bag
from bayes_belief.config_generator.robot_pose import PoseOption, list_pose_options
from bayes_belief.config_generator.sampler import BagSampler
from bayes_belief.config_generator.sections import add_belief, add_source
from bayes_belief.config_generator.timing import TIMING_KEYS, iterate_timing_options
from bayes_belief.config_generator.trial import TrialReplay
from bayes_belief.errors import InputError, listing
from bayes_belief.names import topic_token
from bayes_belief.settings.common import Config
from bayes_belief.settings.sources import RatedConfig
from bayes_belief.tracker import Tracker

MAX_FITTED_FRAMES = 15_000  # enough to estimate a detector's rates
FILE_HEADER = """\
# Written by `bayes-belief init`, for the node and for every command. Save it as rover.yaml, then:
#   bayes-belief replay BAG --config rover.yaml
# What it does not set has its default. With a truth file, `bayes-belief calibrate` measures more.
/**:
  ros__parameters:
"""


def generate_config(bag: Bag, msg_paths: Sequence[Path] = ()) -> tuple[str, list[str]]:
    """Return the text of a parameter file that replays `bag` without changes, and any warnings."""
    sampler = BagSampler(bag, msg_paths)
    sources, skip_reasons = inspect_bag(sampler)
    if not sources:
        reasons = [f"{topic}: {reason}" for topic, reason in skip_reasons.items()]
        topics = [f"{topic.name} ({topic.type})" for topic in sorted(bag.topics.values())]
        hint = "; ".join(reasons[:3]) or "for a type of your own, write `fields` as docs/detectors.md shows"
        raise InputError(f"found no detector among the topics of {bag.path}: {listing(topics)}; {hint}")
    generator = _ConfigGenerator(sampler, sources)
    if any(candidate.dictionary for candidate in sources):  # searching every image would take minutes
        generator.choose_pose_for_images()
    else:
        generator.measure_sources()
    used_values = generator.builder.parameters.values()
    lines = [f"    {line}" for line in generator.builder.render_lines()]
    for topic, reason in skip_reasons.items():
        lines += format_comment(f"Left out {topic}: {reason}.") if topic not in used_values else []
    return FILE_HEADER + "\n".join(lines) + "\n", generator.warnings


class _ConfigGenerator:
    def __init__(self, sampler: BagSampler, sources: list[SourceCandidate]) -> None:
        self._sampler = sampler
        self.builder, self.warnings = ConfigBuilder(), list[str]()
        self._sources_by_belief: dict[str, dict[str, SourceCandidate]] = {}  # then by source name
        names, used_names = dict[tuple[str, str], str](), set[str]()
        for candidate in sources:
            base_name, key = candidate.advisor.get_belief_group(
                candidate.topic.name, candidate.dictionary or candidate.topic.type
            )
            base_name = "object" if candidate.has_class_labels else base_name
            # A TF marker gets its own belief, because its frames are no misses of other markers.
            key = candidate.child_frame or key
            belief = names.setdefault(
                (candidate.kind, key), _make_unique_name(base_name, self._sources_by_belief)
            )
            used_names.add(name := _make_unique_name(_make_source_name(candidate), used_names))
            self._sources_by_belief.setdefault(belief, {})[name] = candidate
        self._detectors = {
            name: candidate
            for group in self._sources_by_belief.values()
            for name, candidate in group.items()
            if candidate.sends_frames
        }
        if "/clock" in sampler.bag.topics and any(sampler.read_fields("/clock", "clock", limit=1)):
            self.builder.set("use_sim_time", True, "the bag has /clock; remove this on a real robot")
        for belief, group in self._sources_by_belief.items():
            add_belief(self.builder, sampler, belief, list(group.values()))
            for name, candidate in group.items():
                add_source(self.builder, sampler, name, belief, candidate)

    def measure_sources(self) -> None:
        """Choose the inputs that replay without warnings, then fit the model of each belief."""
        pose_options = self._list_pose_options()
        trial, pose = self._choose_inputs(pose_options)
        reasons = {belief: self._fit_belief(trial, belief) for belief in self._sources_by_belief}
        unfitted_reasons = {belief: reason for belief, reason in reasons.items() if reason}
        conservative_sources = {
            name
            for belief in unfitted_reasons
            for name in self._apply_conservative_settings(trial, belief, reasons[belief])
        }
        # A detector's warnings do not depend on its model, so only other sources are replayed again.
        non_detector_beliefs = [
            belief
            for belief, group in self._sources_by_belief.items()
            if not group.keys() <= self._detectors.keys()
        ]
        final_trial = self._run_trial(calibrating=False) if non_detector_beliefs else trial
        warned = [
            belief
            for belief in non_detector_beliefs
            if belief in unfitted_reasons and final_trial.tracker.beliefs[belief].get_warnings()
        ]
        if [
            name
            for belief in warned
            for name in self._apply_conservative_settings(
                final_trial, belief, reasons[belief], conservative_sources, warned=True
            )
        ]:
            final_trial = self._run_trial(calibrating=False)
        self.warnings += final_trial.warnings
        if map_pose := next((option for option in pose_options if option.is_map_frame), None):
            self._suggest_map(
                trial if map_pose == pose else self._run_trial(map_pose, calibrating=True), map_pose, pose
            )

    def choose_pose_for_images(self) -> None:
        """Select the first pose input that covers the stamps of the images, without searching them."""
        sources = {
            name: {"belief": "frames", "topic": candidate.topic.name, "fields.id": "header.stamp.sec"}
            for name, candidate in self._detectors.items()
        }
        parameters = {
            "use_sim_time": self.builder.parameters.get("use_sim_time", False),
            "beliefs": {"frames": {"kind": next(iter(self._detectors.values())).kind}},
            "sources": sources,
        }
        for pose in self._list_pose_options():
            if TrialReplay(self._sampler, parameters | {"pose": pose.settings}, calibrating=False).has_pose:
                self._add_pose(pose)
                return

    def _list_pose_options(self) -> list[PoseOption]:
        detector = next(iter(self._detectors.values()), None)
        return list_pose_options(self._sampler, detector.topic.name) if detector else []

    def _add_pose(self, pose: PoseOption) -> None:
        self.builder.update("pose", pose.settings)
        self.builder.add_comment("pose", f"Markers' tracks are kept in the frame {pose.frame}.")

    def _choose_inputs(self, pose_options: list[PoseOption]) -> tuple[TrialReplay, PoseOption | None]:
        """Select the first pose input that works, and the first working timing of each silent detector."""
        options = {
            name: iterate_timing_options(self._sampler, candidate)
            for name, candidate in self._detectors.items()
        }
        remaining_poses, chosen_timing, sources_to_retry = iter(pose_options), dict[str, Any](), list(options)
        pose = next(remaining_poses, None)
        while True:
            for name in sources_to_retry:
                self.builder.update(f"sources.{name}", dict.fromkeys(chosen_timing.get(name, ())))
                chosen_timing[name] = next(options[name], {})
                for key, (value, explanation) in chosen_timing[name].items():
                    self.builder.set(f"sources.{name}.{key}", value, explanation)
            trial = self._run_trial(pose, calibrating=True)
            sources_to_retry = [
                name for name in chosen_timing if chosen_timing[name] and trial.has_late_detections(name)
            ]
            if pose and not trial.has_pose:
                pose = next(remaining_poses, None)
            elif not sources_to_retry:
                break
        if pose:
            self._add_pose(pose)
        return trial, pose

    def _fit_belief(self, trial: TrialReplay, belief: str) -> str:
        """Calibrate `belief` without ground truth and add the result. Return why that failed, or ""."""
        if not self._get_advisor(belief).should_fit(trial.get_events(belief)):
            return "its model is not fitted"
        runs = trial.runs[belief]
        if is_detector := self._sources_by_belief[belief].keys() <= self._detectors.keys():
            runs = [replace(run, events=run.events[:MAX_FITTED_FRAMES]) for run in runs]
        try:
            result = fit_belief(trial.config, belief, runs)
            fitted_config = change_config(trial.config, result.settings)
            Tracker(fitted_config)  # rejects a model that could never confirm
        except InputError as error:
            return str(error).partition(";")[0]
        if is_detector and result.settings and self._is_stricter(fitted_config, trial, belief):
            return "the fitted model would withhold detections that the default model passes"
        self.builder.update("", result.settings, "measured")
        if result.settings:
            self.builder.add_comment(f"beliefs.{belief}", result.verdict)
        return ""

    def _is_stricter(self, fitted_config: Config, default_trial: TrialReplay, belief: str) -> bool:
        """Return whether a detector's fitted model may withhold detections that the default one passes.

        Without truth, a stretch of poor detection cannot be told from a stretch of false alarms. A higher
        false-alarm rate is therefore not accepted, even if it costs nothing on this bag.
        """
        defaults = default_trial.config.get_sources(belief, RatedConfig)
        for name, source in fitted_config.get_sources(belief, RatedConfig).items():
            if source.false_alarm_rate > defaults[name].false_alarm_rate:
                return True
        fitted_trial = TrialReplay(self._sampler, fitted_config.given, calibrating=True)
        return fitted_trial.withholds_more_than(default_trial, belief)

    def _apply_conservative_settings(
        self,
        trial: TrialReplay,
        belief: str,
        reason: str,
        excluded_sources: Container[str] = (),
        *,
        warned: bool = False,
    ) -> list[str]:
        """Add conservative settings to the sources of `belief`, warn, and return the changed sources."""
        changed = []
        for name in self._sources_by_belief[belief]:
            settings, effect = self._get_advisor(belief).get_conservative_settings(
                trial.config.sources[name], warned=warned
            )
            if settings and name not in excluded_sources:
                changed.append(name)
                self.builder.update(f"sources.{name}", settings, "cautious")
                self.warnings.append(f"{belief}: {reason}, {effect}")
                self.builder.add_comment(f"sources.{name}", f"{self.warnings[-1]}.")
        return changed

    def _suggest_map(self, trial: TrialReplay, map_pose: PoseOption, pose: PoseOption | None) -> None:
        for belief, group in self._sources_by_belief.items():
            settings, source_settings = self._get_advisor(belief).suggest_mapped_belief(
                trial.get_events(belief), trial.confirmed[belief]
            )
            if not settings or not trial.has_pose:
                continue
            name, parameters = f"{belief}_map", self.builder.parameters
            self.builder.update(f"beliefs.{name}", settings, active=False)
            pose_advice = f", and set pose to {json.dumps(map_pose.settings)}" if map_pose != pose else ""
            text = (
                f"To notice a marker that is moved or removed, uncomment this and its sources{pose_advice}."
            )
            self.builder.add_comment(
                f"beliefs.{name}", f"{text} Positions and views are measured, in {map_pose.frame}."
            )
            for source, extra_settings in source_settings.items():
                timing = {key: parameters.get(f"sources.{source}.{key}") for key in TIMING_KEYS}
                merged_settings = {"belief": name, **group[source].settings, **timing, **extra_settings}
                self.builder.update(f"sources.{source}_map", merged_settings, active=False)

    def _get_advisor(self, belief: str) -> KindAdvisor:
        return next(iter(self._sources_by_belief[belief].values())).advisor

    def _run_trial(self, pose: PoseOption | None = None, *, calibrating: bool) -> TrialReplay:
        parameters = self.builder.parameters
        if pose:
            parameters = {key: value for key, value in parameters.items() if not key.startswith("pose.")}
            parameters["pose"] = pose.settings
        return TrialReplay(self._sampler, parameters, calibrating=calibrating)


def _make_source_name(candidate: SourceCandidate) -> str:
    return topic_token(candidate.child_frame or candidate.topic.name[1:])


def _make_unique_name(name: str, used_names: Container[str]) -> str:
    numbered_names = (f"{name}_{number}" for number in range(2, 10**6))
    return (
        name
        if name not in used_names
        else next(numbered_name for numbered_name in numbered_names if numbered_name not in used_names)
    )
