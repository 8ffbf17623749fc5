"""The live node as its own detector, on a best-effort camera."""

import signal

import pytest

from support.bags import header
from support.configs import marker_settings
from support.images import CAMERA, SIZE, marker_scene

pytest.importorskip("rclpy")
from support.live import BEST_EFFORT, statuses

BACKLOG = 15


def image(t, distance):
    pixels = marker_scene({7: (0.1, 0.0, distance)}, tilt=0.3).tobytes()
    return {
        "header": header(t),
        "height": 480,
        "width": 640,
        "step": 640,
        "encoding": "mono8",
        "data": pixels,
    }


def test_a_node_that_is_behind_takes_the_newest_frame_and_counts_no_miss(live):
    source = {"topic": "camera/image", "dictionary": "DICT_6X6_250", "marker_size": SIZE, "timeout": 1000.0}
    node = live.start(marker_settings({"ids": [7]}, source | {"forward": {"topic": "dock", "id": 7}}))
    info = live.publisher("camera/camera_info", "sensor_msgs/msg/CameraInfo", BEST_EFFORT)
    camera = live.publisher("camera/image", "sensor_msgs/msg/Image", BEST_EFFORT)
    updates, poses = live.listen("bayes_belief/updates"), live.listen("dock", "geometry_msgs/msg/PoseStamped")
    stamps = (1 + i / 10 for i in range(10**4))

    def film():
        t = next(stamps)
        info.send({"header": header(t), "height": 480, "width": 640, "k": list(CAMERA.flat)})
        camera.send(image(t, 2.0))
        live.wait(0.05)

    live.until(lambda: film() or poses)
    assert poses[0].pose.position.z == pytest.approx(2.0, rel=0.03)

    def burst():
        """Film while the node stands still. Once it has taken the last frame, return all that it took."""
        times = [next(stamps) for _ in range(BACKLOG)]
        backlog = [image(t, 2.0) for t in times]
        node.process.send_signal(signal.SIGSTOP)
        try:
            camera.send(*backlog)
        finally:
            node.process.send_signal(signal.SIGCONT)
        live.wait(0.7)
        taken = [status["time"] for status in statuses(updates) if status["time"] > times[0] - 0.01]
        return taken if taken[-1:] == pytest.approx(times[-1:]) else None

    assert len(live.until(burst)) < BACKLOG / 2  # again, if the best-effort link lost the last frame
    assert "miss" not in {status["message"] for status in statuses(updates)}
    live.until(lambda: poses[-1].header.stamp == updates[-1].header.stamp)
