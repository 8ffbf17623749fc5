"""The live node: a thin shell that carries messages to the tracker, and its results out."""

import gc
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from bayes_belief.errors import InputError
from bayes_belief.names import NODE_NAME
from bayes_belief.outputs.diagnostics import Problem
from bayes_belief.outputs.messages import ERROR, OK
from bayes_belief.outputs.topics import Outputs
from bayes_belief.ros.arrivals import StallMonitor
from bayes_belief.ros.clock import TrackerClock
from bayes_belief.ros.executor import Executor
from bayes_belief.ros.parameters import declare_parameters, read_config, take_parameter_files
from bayes_belief.ros.publishers import RosPublisher
from bayes_belief.ros.qos import QosOverrides
from bayes_belief.ros.subscriptions import Inputs, TopicSubscriber
from bayes_belief.settings.common import Config
from bayes_belief.state_file import StateFile
from bayes_belief.tracker import Tracker

TICK = 0.2  # the most seconds between looks at the clock, the services, the log and a signal
DISCOVERY_PERIOD = 0.1  # between looks for a topic's first publisher
GRAPH_PERIOD = 0.5  # between looks at the publishers after that
HEALTH_PERIOD = 1.0
SAVE_PERIOD = 0.5
TIMER_SHARE = 0.1  # the most of its time that the node spends on saving, or on one kind of publishing
#: A timer may run early by this share of the shortest period, straight after a message. Waking up costs
#: more than most timers' work, and with a camera at 30 Hz the node then wakes only for its frames.
TIMER_SLACK = 0.4
BACKLOG_SLICE = 0.01  # seconds of work on a large pose graph between looks for messages
MAX_BACKLOG = 2000  # messages; above this, further ones wait in the middleware's bounded queues
_FLUSH_TIME = 0.1  # for the releases to be delivered before the publishers go


def run_node(config_file: Path | None, ros_args: Sequence[str], stopped: Callable[[], bool]) -> None:
    """Run until `stopped()`."""
    files, ros_args = take_parameter_files(ros_args)
    with ExitStack() as cleanup:
        try:
            rclpy.init(args=[NODE_NAME, *ros_args], signal_handler_options=SignalHandlerOptions.NO)
            cleanup.callback(rclpy.shutdown)
            node = rclpy.create_node(NODE_NAME, automatically_declare_parameters_from_overrides=True)
            cleanup.callback(node.destroy_node)
            config = read_config(node, [config_file, *files] if config_file else files, ros_args)
            belief_node = BeliefNode(node, config)
        except (RuntimeError, NameValidationException, ParameterException) as error:
            raise InputError(f"ROS could not start: {' '.join(str(error).split())}") from error
        belief_node.spin(stopped)


class BeliefNode:
    def __init__(self, node: Any, config: Config) -> None:
        self._log, name = node.get_logger(), node.get_fully_qualified_name()
        self._tracker = tracker = Tracker(config, details=False, resolve=node.resolve_topic_name)
        tracker.backlog.is_enabled = True
        self._state = StateFile(tracker, config.state_file, name) if config.state_file else None
        overrides = QosOverrides(config.given)
        declare_parameters(node, tracker, overrides.parameters)
        node.create_service(Trigger, "~/reset", self._reset)
        self._clock, self._monitor = (
            TrackerClock(node, tracker.clock),
            StallMonitor(self._distrust_silence),
        )
        self._executor = Executor(node, self._monitor)
        inputs = Inputs(node, self._executor, self._monitor, overrides, tracker, self._deliver)
        self._subscribers = [
            TopicSubscriber(inputs, subscription) for subscription in tracker.subscriptions.values()
        ]
        self._outputs = Outputs(tracker, partial(RosPublisher, node, overrides), name)
        self._details = False
        self._problems: dict[str, Problem] = {}  # by topic, or by the part of the node that it is about
        #: Each returns the seconds until its next turn.
        self._timers: list[Callable[[], float]] = [
            self._check_graph,
            partial(self._publish, self._outputs.publish_state),
            partial(self._publish, self._outputs.publish_views),
            *([self._save] if self._state else []),
            self._publish_health,
            self._tick,
        ]
        self._check_graph()
        self._log.info(f"listening to {', '.join(tracker.subscriptions) or 'nothing'}")

    def spin(self, stopped: Callable[[], bool]) -> None:
        """Deliver messages, and run the timers between them."""
        spin_once, tracker_clock, clock = self._executor.spin_once, self._tracker.clock, time.monotonic
        next_turn, slack = clock(), TIMER_SLACK * min(TICK, 1 / self._tracker.config.publish_rate)
        due, backlog = dict.fromkeys(self._timers, next_turn), self._tracker.backlog
        gc.freeze()  # so that no collection has to walk through what was imported
        self._monitor.start()
        while True:
            now = clock()
            if next_turn - now <= slack:
                if stopped():
                    break
                for timer, at in due.items():
                    if at - now <= slack:
                        due[timer] = max(at + timer(), now + slack)
                next_turn, now = min(due.values()), clock()
                if self._can_batch() and not backlog:
                    self._monitor.sleep(next_turn - now)
                    self._deliver_batch()
                    continue
            if backlog:
                self._process_backlog()
                continue
            timeout = next_turn - now
            if not self._clock.simulated:
                timeout = min(
                    timeout, max(tracker_clock.next_deadline - tracker_clock.now, self._monitor.settling)
                )
            if not spin_once(timeout):
                self._pass_time()
        self._shut_down()

    def _can_batch(self) -> bool:
        """Tell whether messages may wait for the next timer, which costs far less than waking for each.

        They may if nobody would see a result any sooner, and if their times of arrival are not lost.
        """
        return not (
            self._outputs.is_awaited()
            or self._clock.use_sim_time
            or any(subscriber.has_short_queue for subscriber in self._subscribers)
        )

    def _deliver_batch(self) -> None:
        end = time.monotonic() + TICK
        while time.monotonic() < end:
            if not self._executor.spin_once(0.0):
                self._pass_time()
                return

    def _process_backlog(self) -> None:
        """Process deferred edges for BACKLOG_SLICE seconds, and then the messages that have arrived."""
        backlog, end = self._tracker.backlog, time.monotonic() + BACKLOG_SLICE
        while backlog and time.monotonic() < end:
            try:
                self._outputs.publish(self._tracker.process_deferred_edge())
            except Exception:  # as in `_deliver`
                self._log.error(f"skipped an edge: {traceback.format_exc()}", throttle_duration_sec=60)
        if len(backlog) <= MAX_BACKLOG:
            self._deliver_batch()

    def _deliver(self, topic: str, data: bytes, arrival: float) -> None:
        if self._outputs.updates.wanted() != self._details:
            self._details = not self._details
            self._tracker.set_details(self._details)
        try:
            self._outputs.publish(self._tracker.receive(topic, data, self._clock.at(arrival)))
        except Exception:  # a fault of ours on one message must not take the other beliefs down with it
            self._log.error(
                f"skipped a message on {topic}: {traceback.format_exc()}", throttle_duration_sec=60
            )

    def _pass_time(self) -> None:
        """Infer misses and staleness. That is safe only while no message is waiting."""
        now = self._monitor.now()
        if self._monitor.record_idle(now):
            self._outputs.publish(self._tracker.tick(self._clock.at(now)))

    def _distrust_silence(self) -> None:
        for topic in self._tracker.subscriptions:
            self._tracker.inputs.record_dropped(topic, 0)

    def _set_problem(self, about: str, problem: Problem | None) -> None:
        """Keep it for /diagnostics, and log a new error."""
        if self._problems.pop(about, None) != problem and problem and problem.level == ERROR:
            self._log.error(problem.text)
        if problem:
            self._problems[about] = problem

    def _tick(self) -> float:
        self._executor.poll_services()
        if not self._executor.spin_once(0.0):  # under a steady stream, no other wait ends empty
            self._pass_time()
        for warning in self._tracker.warnings:
            self._log.warning(warning)
        self._tracker.warnings.clear()
        return TICK

    def _check_graph(self) -> float:
        for subscriber in self._subscribers:
            subscriber.check_publishers()
            self._set_problem(subscriber.key, subscriber.problem)
        self._set_problem("clock", self._clock.check_publisher())
        self._outputs.open_forwards()
        return (
            DISCOVERY_PERIOD if any(subscriber.waiting for subscriber in self._subscribers) else GRAPH_PERIOD
        )

    def _publish(self, publish: Callable[[float], None]) -> float:
        start = time.thread_time()
        publish(self._clock.ros_time())
        return max(1 / self._tracker.config.publish_rate, (time.thread_time() - start) / TIMER_SHARE)

    def _publish_health(self) -> float:
        self._outputs.publish_health(self._clock.ros_time(), self._problems)
        return HEALTH_PERIOD

    def _save(self) -> float:
        assert self._state
        start, status = time.monotonic(), Problem(OK, "ok")
        try:
            self._state.save()
        except (InputError, OSError) as error:
            reason = getattr(error.__cause__ or error, "strerror", error)
            status = Problem(ERROR, f"not saved: {self._state.path}: {reason}")
        self._set_problem("state_file", status)
        return max(SAVE_PERIOD, (time.monotonic() - start) / TIMER_SHARE)

    def _reset(self, _: Any, response: Any) -> Any:
        self._outputs.publish_updates(self._tracker.reset())
        response.success, response.message = True, "every belief is back at its prior"
        return response

    def _shut_down(self) -> None:
        if self._state:
            self._save()
        if releases := self._tracker.shut_down():
            self._outputs.publish_updates(releases)
            time.sleep(_FLUSH_TIME)
        self._executor.shut_down()
