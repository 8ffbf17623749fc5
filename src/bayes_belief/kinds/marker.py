"""The `marker` kind: its entry in the registry."""

from bayes_belief.filters.marker.belief import MarkerBelief
from bayes_belief.gates.detection import DetectionGate
from bayes_belief.kinds.base import Kind
from bayes_belief.messages.detection_decoder import DetectionDecoder
from bayes_belief.settings.marker import MarkerConfig, MarkerSourceConfig


class MarkerKind(Kind):
    settings = MarkerConfig
    belief = MarkerBelief
    sources = ((MarkerSourceConfig, DetectionDecoder),)
    gate = DetectionGate
    open_ended = True
    truth = "intervals"
    calibration = "bayes_belief.calibration.detector.marker:fit_marker"
    advisor = "bayes_belief.config_generator.marker:MarkerAdvisor"
