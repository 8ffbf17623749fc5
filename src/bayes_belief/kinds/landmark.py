"""The `landmark` kind: its entry in the registry."""

from bayes_belief.errors import InputError
from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.landmark.belief import LandmarkBelief
from bayes_belief.gates.detection import DetectionGate
from bayes_belief.kinds.base import Kind, KindTopic
from bayes_belief.kinds.landmark_topics import SurveyMessageBuilder
from bayes_belief.messages.detection_decoder import DetectionDecoder
from bayes_belief.settings.common import Config
from bayes_belief.settings.landmark import LandmarkConfig, LandmarkSourceConfig


class LandmarkKind(Kind):
    settings = LandmarkConfig
    belief = LandmarkBelief
    sources = ((LandmarkSourceConfig, DetectionDecoder),)
    gate = DetectionGate
    truth = "intervals"
    calibration = "bayes_belief.calibration.detector.landmark:fit_landmark"

    def validate_config(self, config: Config, belief: str) -> None:
        has_topic = any(source.topic for source in config.get_belief_sources(belief).values())
        if config.get_belief(belief, LandmarkConfig).x and has_topic and not config.pose:
            raise InputError(
                f"beliefs.{belief}.x and y need the robot's pose; add a top-level `pose: {{topic: ...}}`, "
                "or remove them if a fixed sensor always sees every landmark"
            )

    def make_topics(self, belief: AnyBelief, config: Config) -> list[KindTopic]:
        builder = SurveyMessageBuilder(belief)
        return [KindTopic("status", "diagnostic_msgs/msg/DiagnosticArray", builder.build_message)]
