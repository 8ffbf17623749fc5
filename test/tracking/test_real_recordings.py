"""The gate on recorded poses, with default settings."""

import math
import statistics
from itertools import pairwise

from bayes_belief.config.load import make_config
from bayes_belief.replay.run import Replay
from support.configs import marker_settings
from support.planar import get_angle


def test_a_hand_held_board_goes_out_with_no_new_gap(shared_data):
    source = {"topic": "/aruco_single/pose", "id": "board", "forward": {"topic": "out", "id": "board"}}
    with Replay(shared_data / "boards/hand_held", make_config(marker_settings(source=source))) as replay:
        results = [result for step in replay.steps() for result in step.gate_results]
    accepted = [result for result in results if not result.rejection_reason]
    assert len(accepted) > 0.99 * len(results) > 900
    assert max(later.time - earlier.time for earlier, later in pairwise(accepted)) < 0.45
    pairs = [(result.pose, result.frame.detections.poses[0]) for result in accepted]
    assert max(math.dist(estimate[:3], detected[:3]) for estimate, detected in pairs) < 0.02
    assert statistics.mean(get_angle(*pair) for pair in pairs) < 0.5
