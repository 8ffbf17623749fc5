"""Writes the settings of a belief and of its sources that need no replay of the bag."""

import re
from collections import Counter
from collections.abc import Sequence

from bayes_belief.config_generator.builder import ConfigBuilder
from bayes_belief.config_generator.candidate import SourceCandidate
from bayes_belief.config_generator.marker_frames import find_marker_frame
from bayes_belief.config_generator.sampler import BagSampler
from bayes_belief.config_generator.timing import compute_gaps
from bayes_belief.errors import listing
from bayes_belief.frame_period import estimate_frame_period
from bayes_belief.messages.id_normalizer import IdNormalizer


def add_belief(
    builder: ConfigBuilder, sampler: BagSampler, belief: str, candidates: Sequence[SourceCandidate]
) -> None:
    key = f"beliefs.{belief}"
    builder.set(f"{key}.kind", candidates[0].kind)
    if not candidates[0].sends_frames:
        return
    longest_period = max(
        estimate_frame_period(compute_gaps(stamp for stamp, _, _ in candidate.frames), omits_frames=True)
        for candidate in candidates
    )
    if longest_period > 1:
        builder.set(
            f"{key}.memory", float(round(8 * longest_period)), "seconds; lets frames this slow add up"
        )
    if family := _find_default_family(sampler, candidates):
        builder.set(f"{key}.family", family, "its ids go by their number alone")
    id_counts = sum((candidate.ids for candidate in candidates), Counter[str]())
    explanation = "get topics of their own; any id is tracked"
    builder.set(f"{key}.ids", [_get_most_frequent_id(id_counts)], explanation, active=False)
    if id_counts:
        entries = (f"{marker_id} ({count:,}x)" for marker_id, count in id_counts.most_common())
        builder.add_comment(f"{key}.ids", f"Seen: {listing(entries, 6)}")


def add_source(
    builder: ConfigBuilder, sampler: BagSampler, name: str, belief: str, candidate: SourceCandidate
) -> None:
    key = f"sources.{name}"
    builder.update(key, {"belief": belief, **candidate.settings})
    builder.add_comment(f"{key}.fields", "These are guessed; check them.")
    builder.add_comment(f"{key}.frame_id", "The messages do not give the frame of their poses.")
    if candidate.child_frame:
        builder.add_comment(
            f"{key}.child_frame", "This frame looks like a marker; remove the source if it is not."
        )
    else:
        builder.add_comment(f"{key}.id", "The message names no marker; give its id here.")
    if candidate.dictionary:
        explanation = (
            "found markers in a sample of the images" if candidate.ids else "a guess: no marker was found"
        )
        builder.set(f"{key}.dictionary", candidate.dictionary, explanation)
        builder.set(f"{key}.marker_size", 0.15, "metres along the black square; gives poses", active=False)
    if candidate.has_class_labels:  # a class may have many instances, so it has no single pose
        builder.set(f"{key}.forward.topic", f"{candidate.topic.name}_believed", active=False)
        builder.add_comment(
            f"{key}.forward", "To republish these messages with only the believed detections:"
        )
    elif candidate.sends_frames:
        _add_docking_gate(builder, sampler, f"{key}.forward", belief, candidate)


def _add_docking_gate(
    builder: ConfigBuilder, sampler: BagSampler, key: str, belief: str, candidate: SourceCandidate
) -> None:
    marker_id = _get_most_frequent_id(candidate.ids)
    builder.update(key, {"topic": "detected_dock_pose", "id": marker_id}, active=False)
    requirement = "; it needs marker_size" if candidate.dictionary else ""
    builder.add_comment(key, f"To pass this marker's pose to Nav2 while it is believed{requirement}:")
    if candidate.has_poses:
        return
    if frame := find_marker_frame(sampler, candidate, str(marker_id)):
        builder.set(f"{key}.tf_frame", frame, "has the stamps of its detections", active=False)
    else:
        family = builder.parameters.get(f"beliefs.{belief}.family", "tag36h11")
        frame = str(marker_id) if ":" in str(marker_id) else f"{family}:{marker_id}"
        builder.set(f"{key}.tf_frame", frame, "a guess: TF in the bag has no such frame", active=False)


def _find_default_family(sampler: BagSampler, candidates: Sequence[SourceCandidate]) -> str | None:
    """Return the tag family whose ids get no prefix, as the detector spells it."""
    normalizer, spellings = IdNormalizer(None), set[str]()
    for candidate in candidates:
        for _, (families,) in sampler.read_fields(
            candidate.topic.name, candidate.preset.paths.get("family", "")
        ):
            spellings.update(families)
            normalizer.normalize([0] * len(families), families)
    unprefixed = (name for name in sorted(spellings) if name and normalizer.normalize([0], [name]) == ["0"])
    return next(unprefixed, None)


def _get_most_frequent_id(id_counts: Counter[str]) -> int | str:
    marker_id = id_counts.most_common(1)[0][0] if id_counts else "0"
    return int(marker_id) if re.fullmatch(r"0|[1-9][0-9]{0,17}", marker_id) else marker_id
