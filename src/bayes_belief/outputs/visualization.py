"""`~/visualization`: each hypothesis and its places, for RViz."""

from collections.abc import Iterator

from bayes_belief.filters.belief import AnyBelief
from bayes_belief.filters.tracked import TrackedBelief
from bayes_belief.outputs.messages import Message
from bayes_belief.settings.beliefs import MappedConfig
from bayes_belief.tracker import Tracker
from bayes_belief.types import Location

_SPHERE, _TEXT, _DELETE_ALL = 2, 9, 3
_TEXT_HEIGHT = 0.12
_GREEN, _GREY = {"r": 0.0, "g": 0.8, "b": 0.1}, {"r": 0.6, "g": 0.6, "b": 0.6}


class Visualization:
    """A hypothesis is drawn on the map, or else at its leading place; one with neither is listed."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def message(self) -> Message:
        """Return a MarkerArray. Its stamps are zero, for which RViz takes the latest transform."""
        markers: list[Message] = [{"action": _DELETE_ALL}]
        for column, belief in enumerate(self._tracker.beliefs.values()):
            markers += [
                {"ns": belief.name, "id": i} | each for i, each in enumerate(self._markers(belief, column))
            ]
        return {"markers": markers}

    def _markers(self, belief: AnyBelief, column: int) -> Iterator[Message]:
        known, listed, list_frame = self._locations(belief), 0, self._list_frame(belief)
        for name, probability in belief.get_top_hypotheses(self._tracker.config.max_published):
            colour = _GREEN if name in belief.confirmed else {"r": 1.0, "g": 0.8 * probability, "b": 0.1}
            if name not in known:
                listed += 1
                row = Location(name, (float(column), 0.0, (listed - 1) * _TEXT_HEIGHT), list_frame)
                yield self._label(row, f"{name}:{probability:.2f}", colour)
                continue
            first, *others = known[name]
            yield self._label(first, f"{name}:{probability:.2f}", colour)
            yield self._ball(first, probability, colour)
            for place in others:
                if place.label:
                    yield self._label(place, f"{name}?:{place.probability or 0.0:.2f}", _GREY)
                yield self._ball(place, place.probability or 0.0, _GREY if place.label else colour)

    def _locations(self, belief: AnyBelief) -> dict[str, list[Location]]:
        config, known = belief.config, {}
        if isinstance(config, MappedConfig):
            mapped = zip(config.ids, config.x, config.y, strict=False)
            known = {name: [Location(name, (x, y, 0.0))] for name, x, y in mapped}
        if isinstance(belief, TrackedBelief):
            self._tracker.inputs.request_poses(belief.name)
            for location in belief.tracks.get_locations():
                if location.frame or self._tracker.config.pose:
                    known.setdefault(location.hypothesis, []).append(location)
        return known

    def _list_frame(self, belief: AnyBelief) -> str:
        """Return a camera's frame if there is no map, since RViz can draw nothing in an unknown frame."""
        sources = (each for each in self._tracker.sources.values() if each.belief_name == belief.name)
        frames = (each.frame_id for each in sources)
        return "" if self._tracker.config.pose else next(frames, "")

    def _label(self, at: Location, text: str, colour: Message) -> Message:
        return {"type": _TEXT, "text": text, "color": colour | {"a": 1.0}} | self._body(
            at, _TEXT_HEIGHT, _TEXT_HEIGHT
        )

    def _ball(self, at: Location, probability: float, colour: Message) -> Message:
        return {"type": _SPHERE, "color": colour | {"a": 0.2 + 0.8 * probability}} | self._body(at, 0.0, 0.1)

    def _body(self, at: Location, above: float, size: float) -> Message:
        x, y, z = at.position
        return {
            "header": {"frame_id": at.frame or self._tracker.config.map_frame},
            "pose": {"position": {"x": x, "y": y, "z": z + above}},
            "scale": {"x": size, "y": size, "z": size},
        }
