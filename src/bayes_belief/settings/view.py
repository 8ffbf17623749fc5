"""Where a sensor can see."""

from dataclasses import dataclass

from bayes_belief.settings.declare import REQUIRED, setting


@dataclass(frozen=True, kw_only=True)
class ViewConfig:
    half_angle: float = setting(
        "number", REQUIRED, "Half the horizontal field of view, in radians.", "(0, 3.1416]"
    )
    near: float = setting("number", 0.0, "The minimum detection range, in metres.", "[0, inf)")
    far: float = setting("number", REQUIRED, "The maximum detection range, in metres.", "(0, inf)")
    yaw: float = setting(
        "number", 0.0, "The sensor's heading relative to the robot's, in radians.", "[-7, 7]"
    )
