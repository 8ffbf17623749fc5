"""A mapped landmark's gate, fed with serialized messages."""

import pytest

from support import scenes
from support.driving import Driver

DOCK, POSTER = ("dock", (2.0, 0.0, 0.0)), ("poster", (2.0, 0.8, 0.0))


@pytest.mark.parametrize("tf", [False, True])
def test_a_poster_away_from_the_map_position_is_never_forwarded(monkeypatch, tf):
    def make_mapped_driver(settings):
        settings["beliefs"]["tag"] |= {"x": [2.0, -5.0], "y": [0.0, 0.0]}
        settings["sources"]["front"]["view"] = {"half_angle": 0.6, "far": 4.0}
        return Driver(settings)

    monkeypatch.setattr(scenes, "Driver", make_mapped_driver)
    scene = scenes.Scene("landmark", pose=True, tf=tf)
    scene.run(3, lambda _: [POSTER]).run(5, lambda _: [DOCK]).run(30, lambda _: [POSTER])
    assert scene.share("poster") == 0
    assert "away from its mapped spot" in scene.reasons
    assert scene.share("dock", since=3.5) == 1
    assert not scene.tracker.is_confirmed("tag", 7)


@pytest.fixture
def make_scene(monkeypatch):
    """Return a function that makes a scene whose map has the dock at (x, y)."""

    def make(x, y, **options):
        def make_mapped_driver(settings):
            settings["beliefs"]["tag"] |= {"x": [x, -5.0], "y": [y, 0.0]}
            return Driver(settings | {"pose": {"topic": "odom"}})

        monkeypatch.setattr(scenes, "Driver", make_mapped_driver)
        return scenes.Scene("landmark", **options)

    return make


def get_approach_pose(timestamp):
    """Drive from 4 m to 0.4 m before the dock in 12 s, and stop."""
    return min(0.3 * timestamp - 2, 1.6), 0.0, 0.0


@pytest.mark.parametrize("error", [(0.0, 0.35), (0.35, 0.0), (-0.25, -0.25)])
@pytest.mark.parametrize("cause", ["map", "localisation", "jump", "drift"])
def test_a_track_that_matched_from_afar_is_forwarded_to_the_end(make_scene, error, cause):
    def localize(timestamp):
        x, y, yaw = get_approach_pose(timestamp)
        fraction = {"map": 0, "localisation": 1, "jump": timestamp > 9, "drift": min(timestamp / 12, 1)}[
            cause
        ]
        return x + fraction * error[0], y + fraction * error[1], yaw

    map_error = error if cause == "map" else (0.0, 0.0)
    scene = make_scene(2.0 + map_error[0], map_error[1], pose=True)
    scene.run(30, lambda _: [DOCK], get_approach_pose, localize)
    assert "away from its mapped spot" not in scene.reasons
    assert scene.share("dock", since=1) == 1
    assert scene.belief.get_warnings() == []


def test_a_poster_that_matched_from_afar_gives_way_to_the_dock(make_scene):
    scene, poster = make_scene(2.0, 0.0, pose=True), ("poster", (2.0, 0.4, 0.0))
    scene.run(1, lambda _: [poster], get_approach_pose).run(15, lambda _: [poster, DOCK], get_approach_pose)
    assert scene.share("poster", since=9) == 0
    assert scene.share("dock", since=9) == 1


@pytest.mark.parametrize("cause", ["no robot pose yet", "no longer have a robot pose", "no transform"])
def test_a_track_that_was_never_checked_is_withheld_and_the_warning_names_the_cause(make_scene, cause):
    scene = make_scene(2.0, 0.0, pose=cause == "no longer have a robot pose")
    scene.run(2, lambda _: [DOCK] * scene.pose)
    scene.pose = cause == "no transform"  # it sends odometry from now on, but has sent no mount
    scene.run(3, lambda _: []).run(10, lambda _: [POSTER])
    assert scene.share("poster") == 0
    assert scene.reasons[-1] == "not checked against the map"
    assert any(cause in warning for warning in scene.belief.get_warnings())


def test_a_checked_track_is_forwarded_after_the_localisation_stops(make_scene):
    scene = make_scene(2.0, 0.0, pose=True).run(3, lambda _: [DOCK])
    scene.pose = False
    scene.run(10, lambda _: [DOCK, POSTER])
    assert (scene.share("dock", since=1), scene.share("poster")) == (1, 0)
    scene.pose = True
    assert scene.run(1, lambda _: []).belief.get_warnings() == ["7 has two tracks"]
