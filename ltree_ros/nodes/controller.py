"""The controller node: stimuli and rewards in, commands out."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.nodes import markers, parameters
from ltree_ros.nodes.graph import GraphWatch
from ltree_ros.nodes.health import Health
from ltree_ros.nodes.lifecycle import tolerate_requests
from ltree_ros.nodes.process import Process, ros_process, steady_timer
from ltree_ros.nodes.stop_topic import StopTopic
from ltree_ros.nodes.subscriptions import (
    advertise,
    message_class,
    subscribe,
    time_source,
    wall_time,
)
from ltree_ros.robot.control.background_jobs import BackgroundJobs
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.models import model_path
from ltree_ros.robot.sensors.topic_input import TopicInput
from ltree_ros.robot.warm_up import warm_up

WATCH_PERIOD = 0.052  # s; five of them just exceed the shortest timeout
MARKER_PERIOD = 0.09  # s
SUCCESS = TransitionCallbackReturn.SUCCESS


class ControllerNode(LifecycleNode):  # type: ignore[misc]
    """Configured, it listens and reports; only while active does it publish commands."""

    def __init__(self, process: Process) -> None:
        super().__init__("controller")
        self.settings = settings = process.settings(self.get_fully_qualified_name())
        self._loop = loop = ControlLoop(settings, partial(wall_time, settings.use_sim_time))
        self._message = message_class(settings.response.type, "response")()
        self._check_paths()
        parameters.declare(self, settings)
        self.get_logger().info(f"settings: {parameters.describe(settings)}")
        path = model_path(settings, self.get_namespace())
        self._jobs = BackgroundJobs(loop, path, self.get_logger().info)
        # A stop is heard in every state. It comes early, so that discovery runs during the warm-up.
        self._stop_input = loop.supervisor.stop_switch.input
        stop = StopTopic(self, self._stop_input, partial(self._on_message, [self._stop_input]))
        warm_up(bool(settings.learner.predict.events))

        self._now = time_source(self, settings.use_sim_time)
        self._commands = advertise(self, type(self._message), settings.response.topic)
        self._markers = advertise(self, MarkerArray, "~/markers", 1)
        self._predictions = advertise(self, Float64MultiArray, "~/predictions")
        self._marker_rng, self._markers_due = np.random.default_rng(0), 0.0
        self._graph, self._health = GraphWatch(self, loop, stop), Health(self, loop, self._jobs)
        self._inputs: list[Any] = []
        self._is_active, self._decided_at = False, -math.inf
        self._last_numbers: Array | None = None
        self._watchdog = steady_timer(self, WATCH_PERIOD, self._watch)
        if settings.use_sim_time and not settings.lockstep:  # the simulator may be far quicker
            self.create_timer(WATCH_PERIOD, self._watch)
        steady_timer(self, 1.0, self._on_second)
        self._offer("save", self._jobs.save_soon)
        self._offer("freeze", partial(self._request_mode, "frozen"))
        self._offer("resume", partial(self._request_mode, "learn"))
        self._offer("start_afresh", self._start_afresh)
        self._offer("release", self._release)
        self.add_on_set_parameters_callback(self._on_parameters)
        tolerate_requests(self)

    def connect(self) -> None:
        if not self._inputs:
            inputs = [each for each in self._loop.inputs if each is not self._stop_input]
            self._inputs = subscribe(self, inputs, self._on_message)

    def on_configure(self, state: Any) -> Any:
        self.connect()
        return SUCCESS

    def on_activate(self, state: Any) -> Any:
        self._loop.set_time(self._now())
        self._loop.restart()
        self._is_active = True
        return SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        self._stop("inactive")
        self._is_active = False
        return SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        while self._inputs:
            self.destroy_subscription(self._inputs.pop())
        return SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def halt(self, reason: str) -> None:
        """Stop the robot, and see that the command is out, before the process ends or sleeps."""
        self._stop(reason)
        self._commands.wait_for_all_acked(Duration(seconds=0.3))

    def close(self) -> None:
        """Stop the robot first, then save."""
        try:
            self.halt("exiting")
        finally:
            self._jobs.close()

    def _check_paths(self) -> None:
        """Refuse, before anything moves, a field that blank messages of the real types lack."""
        for sensor in self._loop.sensors.all:
            sensor.check_paths(message_class(sensor.input.type, sensor.name)())
        try:
            self._loop.actuator.write(self._message, self._loop.actuator.low)
        except InputError as error:
            raise InputError(f"response.fields: {error}") from None

    def _on_message(self, inputs: list[TopicInput], message: Any) -> None:
        began, now, loop = time.perf_counter(), self._now(), self._loop
        for each in inputs:
            loop.receive(each, message, now)
        if loop.is_triggered and self._is_active:
            self._decide(now, began)
        elif inputs[0].is_event and not self.settings.lockstep:
            self._watch()

    def _is_world_ready(self, now: float) -> bool:
        """In lock-step, a decision waits for the clock and the reward that go with its trigger."""
        loop = self._loop
        is_rewarded = loop.reward_input.heard_at >= loop.sensors.trigger.heard_at
        has_all = now != self._decided_at and (is_rewarded or not loop.needs_reward)
        return has_all and not self._graph.is_discovering

    def _decide(self, now: float, began: float) -> None:
        loop, is_lockstep = self._loop, self.settings.lockstep
        if not loop.time_driven:
            self._graph.look()
        if is_lockstep and not self._is_world_ready(now):
            return
        numbers, self._decided_at = loop.decide(now), now
        if numbers is None and is_lockstep and loop.mode != "watch":
            numbers = self._last_numbers  # the world moves only when it is answered
        self._publish(numbers)
        self._health.latencies.append(time.perf_counter() - began)
        os.sched_yield()  # on a shared core, whoever delivers the command goes first
        self._watchdog.reset()
        self._jobs.tend(now)
        self._graph.look()
        self._health.report_news(now)
        if loop.agent and loop.agent.history.predictive and not loop.waiting_for:
            predictions = loop.agent.predictions(explore=loop.mode == "learn").tolist()
            self._predictions.publish(Float64MultiArray(data=predictions))
        if began >= self._markers_due and self._markers.get_subscription_count():
            self._markers_due = began + MARKER_PERIOD
            self._markers.publish(markers.draw(loop, now, self._marker_rng))

    def _watch(self) -> None:
        """Between triggers. In lock-step, a stop moves the world on, so it waits for a stall."""
        if not self._is_active:
            return
        loop, now = self._loop, self._now()
        if self.settings.lockstep:
            loop.set_time(now)
            if loop.is_triggered:
                self._decide(now, time.perf_counter())
            if not (loop.supervisor.clock_monitor.is_stalled or self._last_numbers is None):
                return
        self._graph.look()
        numbers = loop.watch(now)
        if not self.settings.lockstep or loop.supervisor.clock_monitor.is_stalled:
            self._publish(numbers)
        self._health.report_news(now)

    def _stop(self, reason: str) -> None:
        if self._is_active:
            self._publish(self._loop.stop(reason, self._now()))

    def _publish(self, numbers: Array | None) -> None:
        if numbers is None:
            return
        message, self._last_numbers = self._message, numbers
        self._loop.actuator.write(message, numbers)
        if hasattr(message, "header"):
            message.header.stamp = self.get_clock().now().to_msg()
            message.header.frame_id = self.settings.response.frame
        self._commands.publish(message)

    def _on_second(self) -> None:
        self._jobs.tend(self._now())
        self._health.report(self._is_active, self._now())

    def _offer(self, name: str, action: Callable[[], str]) -> None:
        def serve(_request: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(), True
            except InputError as error:
                response.message = str(error)
            self.get_logger().info(f"{name}: {response.message}")
            return response

        self.create_service(Trigger, f"~/{name}", serve)

    def _start_afresh(self) -> str:
        self._stop("starting afresh")
        return self._jobs.start_afresh()

    def _release(self) -> str:
        self._loop.supervisor.stop_switch.release()
        return (
            f"released; a publisher that says `true` on '{self._stop_input.topic}' halts it again"
        )

    def _request_mode(self, mode: str) -> str:
        result = self.set_parameters([Parameter("mode", value=mode)])[0]
        if not result.successful:
            raise InputError(result.reason)
        return f"the mode is now {mode}"

    def _on_parameters(self, changes: list[Any]) -> Any:
        try:
            for change in changes:
                if change.name != "mode":
                    raise InputError(f"{change.name} can be set only at the start")
                self._loop.check_mode(change.value)
                if change.value != "frozen":
                    self._jobs.lock()
                if change.value != self._loop.mode:
                    self._stop("changing mode")
                    self._jobs.flush()
                    self._loop.mode = change.value
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def run(arguments: Sequence[str]) -> None:
    with ros_process(arguments) as process:
        node = ControllerNode(process)
        try:
            node.connect()  # outside the transition, which would swallow its errors
            node.trigger_configure()
            if node.settings.autostart:
                node.trigger_activate()
            process.spin(node, before_sleep=partial(node.halt, "suspended"))
        finally:
            node.close()
