"""What `Tracker.reset` clears in the inputs."""

from bayes_belief import Tracker
from support.configs import marker_settings


def test_the_move_back_to_the_start_is_no_jump_of_the_localisation():
    tracker = Tracker.from_dict(marker_settings())
    for index, x in enumerate([0.0, 0.0, 8.0]):
        (event,) = tracker.step("camera", index / 10, ids=[], robot=(x, 0, 0)).events
    assert event.observation.jump_count == 1
    tracker.reset()
    (event,) = tracker.step("camera", 0.3, ids=[], robot=(0, 0, 0)).events
    assert event.observation.jump_count == 0
