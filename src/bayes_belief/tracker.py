"""The pipeline that the node, the replay and Python programs all run. Start at `Tracker._run_stages`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bayes_belief.config.load import load_config, make_config
from bayes_belief.errors import InputError, InvalidMessageError, get_named
from bayes_belief.gates.base import GateInput
from bayes_belief.geometry.poses import Position
from bayes_belief.inputs.backlog import EdgeBacklog
from bayes_belief.inputs.source import Source
from bayes_belief.inputs.stream import Stream, Wakeup
from bayes_belief.inputs.subscriptions import MessageHandler
from bayes_belief.inputs.timestamps import Rewind
from bayes_belief.names import resolve_topic
from bayes_belief.settings.common import Config
from bayes_belief.tracker_state import TrackerState
from bayes_belief.types import (
    InputEvent,
    LargeGraph,
    Sample,
    SourceMessage,
    StepResult,
    StreamEvent,
    Timeout,
    Update,
)


@dataclass
class Hooks:
    """Optional callbacks for a program. They are called from each finished `StepResult`."""

    #: Takes each verdict of a gate: the source, the time, the id, why it was withheld ("" if it was
    #: forwarded), its position if it has one, and the frame id of that position.
    gate: Callable[[str, float, str, str, Position | None, str], None] | None = None


class Tracker(TrackerState):
    """Keeps every belief of one configuration.

    It reads no clock, so the same calls in the same order give the same beliefs. With `details=False` the
    only updates are the decisions, which is faster.
    """

    def __init__(
        self, config: Config, *, details: bool = True, resolve: Callable[[str], str] = resolve_topic
    ) -> None:
        super().__init__(config, details=details, resolve=resolve)
        self.hooks = Hooks()
        self.backlog = EdgeBacklog()  # the node enables it
        self._pending: StepResult | None = None  # what has happened since a result was last returned

    @classmethod
    def from_yaml(cls, path: Path | str, *, details: bool = True) -> "Tracker":
        """Read a ROS parameter file."""
        return cls(load_config(path), details=details)

    @classmethod
    def from_dict(cls, parameters: Mapping[str, object], *, details: bool = True) -> "Tracker":
        """Take what a parameter file has under `ros__parameters`."""
        return cls(make_config(parameters), details=details)

    def _run_stages(self, source: Source, payload: bytes | SourceMessage | Wakeup) -> StepResult:
        """Run the pipeline on one message of `source`, or on a wakeup of one of its streams."""
        belief, gate = self.beliefs[source.belief_name], self.gates.get(source.belief_name)
        result = StepResult()
        samples: Iterable[Sample | StreamEvent]
        try:
            if isinstance(payload, Wakeup):  # no message: a miss, a timeout or a transform is due
                stream, samples = payload.stream, payload.get_samples()
            else:
                # 1. Decode.
                message = payload if isinstance(payload, SourceMessage) else source.decode(payload)
                if message is None:
                    return result
                stream = source.find_stream(message) or self._add_camera(source, message)
                # 2. Validate the stamp.
                timestamp = stream.validate_stamp(message)
                if isinstance(timestamp, Rewind):
                    return self._rewind(timestamp).extend(self._run_stages(source, message))
                # 3. Infer the misses before the message.
                samples = [] if timestamp is None else stream.infer_misses(timestamp, message)
                if self.backlog.is_enabled and isinstance(message.content, (list, LargeGraph)):
                    samples = self.backlog.defer(source, stream, samples)
            for sample in samples:
                if not isinstance(sample, Sample):
                    result.extend(self._apply_stream_event(source, stream, sample))
                    continue
                # 4. Look up the poses of the robot and of the sensor.
                observation, time = stream.poses.make_observation(sample, stream.config), sample.time
                # 5. Update the pose tracks.
                observation, tracked = belief.update_tracks(stream.label, time, observation)
                # 6. Update the filter.
                filtered = belief.update(stream.label, time, observation)
                event = InputEvent(time, source.name, observation, stream.camera, self.reset_count)
                source.observation_count += 1
                result.events.append(event)
                result.updates += filtered.updates
                # 7. Gate.
                if gate and (tracked or gate.is_forwarding):
                    judged = belief.judge_detections(stream.label, time, observation, tracked, filtered)
                    output = gate.apply(GateInput(event, sample.message, filtered, belief.confirmed, judged))
                    result.gate_results += output.results
                    result.forwarded += output.messages
        except InvalidMessageError as error:
            source.decoder.rollback()
            result.error = error
        return result

    def observe(
        self, source: str, t: float, *, robot: Iterable[float] | None = None, **evidence: object
    ) -> list[Update]:
        """Take evidence stamped `t` seconds, or raise InputError and leave the beliefs as they were.

        A frame is `ids`, perhaps with `scores`, and `poses` or `ranges` and `bearings`, beside them. A loop
        closure is `query` and `match`, perhaps with `score`, `passed`, `pose` and `covariance`; odometry is
        `keyframe` and `pose`. There are also `reading`, and `cell` with `found`. A pose, such as `robot`, is
        (x, y, yaw), or (x, y, z, qx, qy, qz, qw).
        """
        return self._observe(source, t, robot, evidence).updates

    def step(
        self, source: str, t: float, *, robot: Iterable[float] | None = None, **evidence: object
    ) -> StepResult:
        """Do what `observe` does, and return the whole result."""
        return self._observe(source, t, robot, evidence)

    def receive(self, topic: str, data: bytes, arrival: float) -> StepResult:
        """Take a serialized message on a bound topic. An invalid message is counted and skipped."""
        self._advance_clock(self.inputs.to_clock_time(arrival))
        for handler in self.subscriptions[topic].handlers:
            handler.statistics.message_count += 1
            if handler.role == "source":
                error = self._collect(self._run_stages(self.sources[handler.owner], data))
            else:
                error = self._handle_support_message(handler, data)
            if error:
                handler.statistics.record_invalid_message(error)
        return self._finish_step()

    def tick(self, now: float) -> StepResult:
        """Let time pass with no message: misses are inferred, and sources time out."""
        if not math.isfinite(now):
            raise InputError(f"the time must be a finite number, not {now}")
        self._advance_clock(self.inputs.to_clock_time(now))
        result = self._pending = self._pending or StepResult()
        for source, stream in self.inputs.iterate_periodic_streams():
            if (timestamp := stream.liveness.get_stale_time()) is not None:  # its belief goes on relaxing
                result.updates += self.beliefs[source.belief_name].expire_source(stream.label, timestamp)
        return self._finish_step()

    def process_deferred_edge(self) -> StepResult:
        """Run the pipeline on the oldest edge in `backlog`."""
        self._wake(*self.backlog.pop_edge())
        return self._finish_step()

    def advance(self, now: float) -> list[Update]:
        """Do what `tick` does, and return the updates."""
        return self.tick(now).updates

    def reset(self) -> list[Update]:
        """Release every hypothesis, and return to the state before any evidence."""
        self._collect(self._reset_state())
        self._restore_priors(self._context_priors)
        return self._finish_step().updates

    def shut_down(self) -> list[Update]:
        """Release every marker, since nothing observes it any more."""
        return [update for belief in self.beliefs.values() for update in belief.shut_down(self.clock.stamp)]

    def _observe(
        self, name: str, timestamp: float, robot: Iterable[float] | None, keywords: Mapping[str, object]
    ) -> StepResult:
        source, clock = get_named("source", name, self.sources), self.clock
        message, rewind_count = source.parse_arguments(timestamp, robot, keywords), clock.rewind_count
        self._advance_clock(timestamp + clock.shift)
        source.statistics.message_count += 1
        if error := self._collect(self._run_stages(source, message)):
            source.statistics.record_invalid_message(error)
            raise error
        if clock.rewind_count != rewind_count:
            clock.shift = clock.now - timestamp
        return self._finish_step()

    def _handle_support_message(self, handler: MessageHandler, data: bytes) -> InvalidMessageError | None:
        """Apply a message that is not a source's own: a pose, a transform, a prior, a trigger or a frame."""
        try:
            value = handler.read(data) if handler.read else None
            if isinstance(value, SourceMessage):
                return self._collect(self._run_stages(self.sources[handler.owner], value))
            if value is not None:
                self.set_prior(handler.owner, value)
        except InvalidMessageError as error:
            return error
        finally:  # one invalid transform does not void the others in its message
            if handler.role in ("tf", "tf_static"):
                for source, wakeup in self.inputs.find_streams_awaiting_tf():
                    self._wake(source, wakeup)
            if handler.role in ("pose", "tf", "tf_static"):
                self.inputs.start_periodic_misses()
        return None

    def _collect(self, result: StepResult) -> InvalidMessageError | None:
        """Add `result` to the one that the current call will return, and return its error."""
        self._pending = self._pending.extend(result) if self._pending else result
        return result.error

    def _finish_step(self) -> StepResult:
        result, self._pending = self._pending or StepResult(), None
        if callback := self.hooks.gate:
            for each in result.gate_results:
                callback(
                    each.source, each.time, each.hypothesis, each.rejection_reason, *each.compute_position()
                )
        return result

    def _advance_clock(self, now: float) -> None:
        """Handle the deadlines up to `now` in order, so that the rate of the calls makes no difference."""
        clock = self.clock
        while clock.next_deadline <= now and (expired := self.inputs.find_expired_stream(now)):
            self._wake(*expired)
        if now > clock.now:
            clock.now = now

    def _wake(self, source: Source, wakeup: Wakeup) -> None:
        if error := self._collect(self._run_stages(source, wakeup)):
            source.statistics.record_invalid_message(error)

    def _apply_stream_event(self, source: Source, stream: Stream, event: StreamEvent) -> StepResult:
        result, belief = StepResult(), self.beliefs[source.belief_name]
        if isinstance(event, Timeout):
            result.events.append(InputEvent(event.time, source.name, None, stream.camera, self.reset_count))
            result.updates += belief.expire_source(stream.label, event.time)
        else:
            belief.set_source_time(stream.label, event.time)
        return result

    def _rewind(self, rewind: Rewind) -> StepResult:
        """Reset the state after time has gone back, and process the frames that were held until then."""
        result = self._reset_state(keep_stored=bool(self.config.state_file))
        # A prior that was set after the last frame belongs to the new pass.
        self._restore_priors(
            [
                name
                for name, (_, count) in self._context_priors.items()
                if count == self.count_observations(name)
            ]
        )
        self.poses.rewind(rewind.timestamp)
        if not self.clock.rewind_count:
            exception = ", but for those in state_file" if self.config.state_file else ""
            self.warnings.append(
                f"time went back to {rewind.timestamp:.3f}, so every belief started afresh{exception}"
            )
        self.clock.record_rewind()
        for source, message in self.inputs.pop_held_messages():
            result.extend(self._run_stages(source, message))
        return result

    def _reset_state(self, *, keep_stored: bool = False) -> StepResult:
        result = StepResult()
        while self.backlog:  # these edges arrived before the reset
            result.extend(self._run_stages(*self.backlog.pop_edge()))
        self.reset_count += 1
        for belief in self.beliefs.values():
            if keep_stored and (state := belief.save_state()) is not None:
                belief.reset_state()
                belief.restore_state(state)
            else:
                result.updates += belief.reset(self.clock.stamp)
            belief.reset_tracks()
        for source in self.sources.values():
            source.reset()
        for gate in self.gates.values():
            gate.reset()
        return result
