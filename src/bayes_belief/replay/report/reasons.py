"""The definitions of the reasons for which a gate withholds or replaces a detection."""

from bayes_belief.filters.tracked import NOT_CONFIRMED, OFF_MAP, OTHER_CAMERA, UNCHECKED
from bayes_belief.tracking.pose_tracker import (
    FLIPPED_SOLUTION,
    INVALID_POSE,
    OUTLIER,
    SECONDARY_TRACK,
    TENTATIVE_TRACK,
)

REASON_DEFINITIONS = {
    NOT_CONFIRMED: "The belief had not confirmed the id yet, or had released it.",
    OTHER_CAMERA: "This camera's own detections were not enough to confirm the id.",
    TENTATIVE_TRACK: "Too few detections agreed on this pose so far.",
    SECONDARY_TRACK: "The detection has the right id, but is not where that marker is tracked. "
    "A reflection or a second copy of the marker causes this.",
    FLIPPED_SOLUTION: "The position fits the track, but the orientation does not. A planar solver often "
    "returns the mirror image of the true orientation.",
    OUTLIER: "The pose differs from the estimate by more than the detector's noise explains.",
    INVALID_POSE: "The detection's pose is missing, all zero or NaN.",
    OFF_MAP: "The detection is too far from the landmark's position on the map.",
    UNCHECKED: "The robot's pose or the sensor's mount was not known, so the map could not be compared.",
}
