"""Finds the topics of a bag that could be sources, and measures their behaviour."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pkgutil import resolve_name

from bayes_belief.bags.reader import Topic
from bayes_belief.config.load import make_config
from bayes_belief.config_generator.advisor import KindAdvisor
from bayes_belief.config_generator.candidate import SourceCandidate, is_detector_kind
from bayes_belief.config_generator.marker_frames import find_camera_frame, find_tf_markers
from bayes_belief.config_generator.sampler import IMAGE_TYPES, SAMPLE_SIZE, BagSampler
from bayes_belief.errors import InputError
from bayes_belief.inputs.subscriptions import TF_MESSAGE
from bayes_belief.kinds.registry import get_kind, list_kinds
from bayes_belief.tracker import Tracker
from bayes_belief.types import DetectionFrame

#: Types that are not guessed to be evidence, although some have ids.
_STANDARD_TYPE_PATTERN = re.compile(
    r"(sensor|geometry|nav2?|tf2?|std|diagnostic|visualization|rosgraph|action|lifecycle|map)(_msgs|_ros)?/"
    r"|(rcl|rosbag2)_interfaces/|\w+/(srv|action)/"
)
#: The exceptions: standard types in which a program without a message package can send evidence.
_CONTAINER_TYPE_PATTERN = re.compile(
    r"std_msgs/.*MultiArray|nav_msgs/msg/Path|geometry_msgs/msg/(Point|Transform)Stamped"
)


def inspect_bag(sampler: BagSampler) -> tuple[list[SourceCandidate], dict[str, str]]:
    """Return the sources, and the reason why each other plausible topic was skipped.

    For each kind, types with a preset take precedence over guessed fields. TF is searched for markers only
    if no detector has a detection, and images only if there is no other source.
    """
    inspector = _BagInspector(sampler)
    topics = sorted(sampler.bag.topics.values())
    sources = inspector.drop_guesses(inspector.collect_candidates(topics, inspector.inspect_messages))
    if not any(candidate.ids for candidate in sources):
        tf_topics = [topic for topic in topics if topic.type == TF_MESSAGE and "static" not in topic.name]
        sources += inspector.collect_candidates(tf_topics, inspector.inspect_transforms)
    image_names = sampler.list_topics(*IMAGE_TYPES)
    copies = {f"{name}/compressed" for name in image_names}
    images = [sampler.bag.topics[name] for name in image_names if name not in copies]
    if not sources:
        return inspector.collect_candidates(images, inspector.inspect_images), inspector.skip_reasons
    advice = "to search these images, add a source with a dictionary"
    return sources, inspector.skip_reasons | {topic.name: advice for topic in images}


class _BagInspector:
    def __init__(self, sampler: BagSampler) -> None:
        self._sampler = sampler
        self.skip_reasons: dict[str, str] = {}  # by topic
        self._advisors: dict[str, KindAdvisor] = {
            kind: resolve_name(import_path)()
            for kind in list_kinds()
            if (import_path := get_kind(kind).advisor)
        }
        self._detector_kind = next(filter(is_detector_kind, self._advisors))
        self._types = {topic.name: topic.type for topic in sampler.bag.topics.values()}
        self._preset_packages = {
            type_name.partition("/")[0] for advisor in self._advisors.values() for type_name in advisor.types
        }

    def collect_candidates(
        self, topics: Iterable[Topic], inspect: Callable[[Topic], list[SourceCandidate]]
    ) -> list[SourceCandidate]:
        """Return the candidates that `inspect` finds. If it raises InputError, record that as a reason."""
        candidates = []
        for topic in topics:
            try:
                candidates += inspect(topic)
            except InputError as error:
                self.skip_reasons[topic.name] = str(error)
        return candidates

    def drop_guesses(self, candidates: list[SourceCandidate]) -> list[SourceCandidate]:
        """Return `candidates` without those with guessed fields whose kind has a topic with a preset."""
        kinds_with_presets = {candidate.kind for candidate in candidates if not candidate.fields}
        kept = []
        for candidate in candidates:
            if candidate.fields and candidate.kind in kinds_with_presets:
                fields = ", ".join(f'{role}: "{path}"' for role, path in candidate.fields.items())
                reason = f"it may be a detector's; if so, give it fields: {{{fields}}}"
                self.skip_reasons[candidate.topic.name] = reason
            else:
                kept.append(candidate)
        return kept

    def inspect_messages(self, topic: Topic) -> list[SourceCandidate]:
        for kind, advisor in self._advisors.items():
            if preset := advisor.types.get(topic.type):
                if reason := advisor.get_skip_reason(topic.name, topic.type, self._types):
                    raise InputError(reason)
                marker_id = 0 if preset.paths.keys() == {"pose"} else None
                return [self._measure_candidate(SourceCandidate(topic, kind, advisor, marker_id=marker_id))]
        is_excluded = _STANDARD_TYPE_PATTERN.match(topic.type) or (
            topic.type.partition("/")[0] in self._preset_packages
        )
        if is_excluded and not _CONTAINER_TYPE_PATTERN.fullmatch(topic.type):
            return []
        schema, sample = (
            self._sampler.get_schema(topic.name),
            partial(self._sampler.sample_values, topic.name),
        )
        guesses = [
            SourceCandidate(topic, kind, advisor, advisor.guess_fields(topic.name, schema, sample))
            for kind, advisor in self._advisors.items()
        ]
        best_guess = max(guesses, key=lambda guess: len(guess.fields))
        if not best_guess.fields:
            return []
        if frame_id := find_camera_frame(self._sampler, self._measure_candidate(best_guess)):
            best_guess.frame_id = frame_id
        return [best_guess]

    def inspect_transforms(self, topic: Topic) -> list[SourceCandidate]:
        kind = self._detector_kind
        return [
            self._measure_candidate(
                SourceCandidate(topic, kind, self._advisors[kind], child_frame=frame, marker_id=marker_id)
            )
            for frame, marker_id in find_tf_markers(self._sampler, topic.name).items()
        ]

    def inspect_images(self, topic: Topic) -> list[SourceCandidate]:
        from bayes_belief.config_generator.dictionaries import find_best_dictionary  # loads OpenCV

        sampler, kind = self._sampler, self._detector_kind
        dictionary, ids = find_best_dictionary(sampler.bag, topic, sampler.get_schema(topic.name))
        return [SourceCandidate(topic, kind, self._advisors[kind], dictionary=dictionary, ids=ids)]

    def _measure_candidate(self, candidate: SourceCandidate) -> SourceCandidate:
        """Run the topic through a tracker, to record its frames and to verify that it can be read."""
        name, source = candidate.topic.name, {"belief": "trial", **candidate.settings}
        parameters = {"beliefs": {"trial": {"kind": candidate.kind}}, "sources": {"trial": source}}
        tracker = Tracker(make_config(parameters, calibrating=True), details=False)
        tracker.bind(name, self._sampler.get_schema(name))
        limit = 10 * SAMPLE_SIZE if candidate.child_frame else SAMPLE_SIZE
        for _, time_ns, data in islice(self._sampler.bag.messages([name]), limit):
            events = tracker.receive(name, data, time_ns / 1e9).events
            # The earlier events are inferred misses.
            if events and isinstance(frame := events[-1].observation, DetectionFrame):
                candidate.frames.append((events[-1].time, time_ns / 1e9, frame))
                candidate.ids.update(frame.hits.keys())
        statistics = tracker.sources["trial"].statistics
        if statistics.invalid_count > statistics.hit_message_count:
            raise InputError(
                f"{statistics.last_error}; if it is another version, give its .msg files with --msg-path"
            )
        if not statistics.message_count and candidate.fields:
            raise InputError("it has no messages")
        return candidate
