"""The topics that say where markers are: `~/BELIEF/id_7/pose` and `~/BELIEF/markers`."""

from collections.abc import Mapping
from contextlib import suppress

from bayes_belief.errors import InputError
from bayes_belief.filters.belief import AnyBelief
from bayes_belief.inputs.input_set import InputSet
from bayes_belief.outputs.messages import Message, Publisher, PublisherFactory, pose_fields, stamp_of
from bayes_belief.types import PoseEstimate

_POSE, _MARKERS = "geometry_msgs/msg/PoseWithCovarianceStamped", "vision_msgs/msg/Detection3DArray"


class PoseTopics:
    """Publishes the estimated poses of the confirmed ids of one belief."""

    def __init__(
        self,
        belief: AnyBelief,
        inputs: InputSet,
        create_publisher: PublisherFactory,
        prefix: str,
        id_prefixes: Mapping[str, str],
    ) -> None:
        """`id_prefixes` has the start of the topic names of each id that has topics of its own."""
        self._belief, self._inputs = belief, inputs
        self._pose_topics = {
            name: _LatchedPoseTopic(create_publisher(f"{id_prefix}/pose", _POSE, True))
            for name, id_prefix in id_prefixes.items()
        }
        if id_prefixes:  # a subscriber that joins later needs the poses from before
            inputs.request_poses(belief.name)
        self._markers: Publisher | None = None
        self._had_markers = False
        with suppress(InputError):  # vision_msgs is not installed, or not in this version
            self._markers = create_publisher(f"{prefix}/markers", _MARKERS, False)

    def publish(self, now: float) -> int:
        """Return how many poses were sent."""
        belief = self._belief
        pose_count = sum(topic.publish(belief, name) for name, topic in self._pose_topics.items())
        if self._markers and self._markers.wanted():
            self._inputs.request_poses(belief.name)
            detections = [
                self._make_detection(name, estimate)
                for name in belief.confirmed
                for estimate in belief.get_pose_estimates(name)
            ]
            self._had_markers = self._had_markers or bool(detections)
            pose_count += len(detections)
            if self._had_markers:  # an empty list says that the last one was released
                frame_id = detections[0]["header"]["frame_id"] if detections else ""
                header = {"stamp": stamp_of(now), "frame_id": frame_id}
                self._markers.send({"header": header, "detections": detections})
        return pose_count

    def _make_detection(self, name: str, estimate: PoseEstimate) -> Message:
        header, pose = _make_pose_message(estimate).values()
        result = {"hypothesis": {"class_id": name, "score": self._belief.get_probability(name)}, "pose": pose}
        return {"header": header, "results": [result], "bbox": {"center": pose["pose"]}, "id": name}


class _LatchedPoseTopic:
    """One id's `pose`. It starts with its first subscriber, who gets the last pose of a released id too."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        self._estimate: PoseEstimate | None = None
        self._sent_time: float | None = None
        self._was_confirmed = False

    def publish(self, belief: AnyBelief, name: str) -> bool:
        """Send the estimate if it is new, so that no filter counts one twice. Return whether it was sent."""
        is_confirmed, is_active = (
            name in belief.confirmed,
            self._sent_time is not None or self._publisher.wanted(),
        )
        if is_active if is_confirmed else self._was_confirmed:
            self._estimate = belief.leading_place(name) or self._estimate
        self._was_confirmed = is_confirmed
        if not (is_active and self._estimate and self._estimate.time != self._sent_time):
            return False
        self._sent_time = self._estimate.time
        self._publisher.send(_make_pose_message(self._estimate))
        return True


def _make_pose_message(estimate: PoseEstimate) -> Message:
    return {
        "header": {"stamp": stamp_of(estimate.time), "frame_id": estimate.frame},
        "pose": {"pose": pose_fields(estimate.pose), "covariance": estimate.covariance},
    }
