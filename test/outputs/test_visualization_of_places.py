"""Places in RViz."""

import pytest

from bayes_belief.outputs.visualization import Visualization
from support.scenes import Scene


@pytest.mark.parametrize(("pose", "frame"), [(True, "odom"), (False, "front")])
def test_the_leading_place_and_its_rival_are_drawn_in_the_frame_that_keeps_them(pose, frame):
    scene = Scene(pose=pose).run(2, lambda _: [("dock", (2.0, 0.0, 0.0)), ("copy", (3.0, 1.0, 0.0))])
    _, *markers = Visualization(scene.tracker).message()["markers"]
    labels = {each["text"]: each for each in markers if "text" in each}
    assert list(labels) == ["7:1.00", "7?:1.00", "8:0.00"]
    assert len({each["id"] for each in markers}) == len(markers) == 5
    lead, rival = labels["7:1.00"], labels["7?:1.00"]
    assert (lead["header"]["frame_id"], rival["header"]["frame_id"]) == (frame, frame)
    assert lead["color"]["r"] == 0 < rival["color"]["r"]
    assert not pose or rival["pose"]["position"]["y"] == pytest.approx(1.0, abs=0.05)
