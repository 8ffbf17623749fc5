"""The rover's node of the launch file, which reacts to odometry instead of stepping the simulator."""

import pytest

from bayes_belief.lab.topics import FORWARDED, ODOMETRY, PRIOR, TYPES, VELOCITY


@pytest.fixture
def rover(live):
    from bayes_belief.lab.labs import DockLab
    from bayes_belief.lab.rover_node import FreeRover

    FreeRover(live.node, DockLab())
    odometry = live.publisher(ODOMETRY, TYPES[ODOMETRY])
    commands = live.listen(VELOCITY, TYPES[VELOCITY])

    def command_at(second, x):
        commands.clear()
        odometry.send({"header": {"stamp": {"sec": second}}, "pose": {"pose": {"position": {"x": x}}}})
        return live.until(lambda: commands)[0]

    return command_at


def test_it_turns_to_a_forwarded_pose_and_forgets_it_on_a_reset(live, rover):
    priors = live.listen(PRIOR, TYPES[PRIOR])
    onward = rover(10, 7.0)
    assert (onward.linear.x, onward.angular.z) == (0.5, 0.0)
    assert live.until(lambda: priors)[0].data == 0.5

    node = live.publisher(FORWARDED, TYPES[FORWARDED])
    to_the_left = {"header": {"stamp": {"sec": 10}}, "pose": {"position": {"x": -2.0, "z": 2.0}}}
    node.send(to_the_left)
    assert rover(11, 7.0).angular.z > 0 or rover(12, 7.0).angular.z > 0  # topics keep no order

    again = rover(1, 0.0)
    assert (again.linear.x, again.angular.z) == (0.5, 0.0)
