"""With `forward.id`, the other ids are compared with their tracks only on independent frames."""

import pytest

from bayes_belief import Tracker

SETTINGS = {
    "beliefs": {"tag": {"kind": "marker"}},
    "sources": {"camera": {"belief": "tag", "forward": {"topic": "dock", "id": 7}}},
}


def run_frames(tracker, frames, other_x):
    poses = [(0, 0, 2, 1, 0, 0, 0), (other_x, 0, 2, 1, 0, 0, 0)]
    return [tracker.step("camera", frame / 90, ids=[7, 8], poses=poses, robot=(0, 0, 0)) for frame in frames]


def test_another_id_that_moves_is_still_followed():
    tracker = Tracker.from_dict(SETTINGS)
    for frame in range(360):
        run_frames(tracker, [frame], 1.0 + max(frame - 180, 0) / 360)
    assert tracker.beliefs["tag"].leading_place(8).pose[0] == pytest.approx(1.5, abs=0.06)


def test_a_new_forwarded_id_is_judged_from_its_first_frame():
    tracker = Tracker.from_dict(SETTINGS)
    run_frames(tracker, range(200), 1.0)
    tracker.change({"sources.camera.forward.id": 8})
    steps = run_frames(tracker, range(200, 220), 1.0) + run_frames(tracker, [220], -2.0)
    reasons = [result.rejection_reason for step in steps for result in step.gate_results]
    assert reasons == [""] * 20 + ["not on the primary track"]
