"""The reward node: one reward for each message that triggers a decision."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from rclpy.parameter import Parameter

from ltree_ros.nodes.graph import why_silent
from ltree_ros.nodes.process import Process, ros_process, steady_timer
from ltree_ros.nodes.subscriptions import (
    advertise,
    message_class,
    subscribe,
    time_source,
    wall_time,
)
from ltree_ros.robot.rewards import make_reward
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.stamps import Clock
from ltree_ros.robot.sensors.topic_input import TopicInput, clock_inputs
from ltree_ros.robot.warm_up import warm_up_scans

COMPLAINT_PERIOD = 2.5  # s


class RewardNode(Node):  # type: ignore[misc]
    def __init__(self, process: Process) -> None:
        super().__init__("reward")
        # The reward belongs to the controller's settings, wherever the file keeps them.
        settings = process.settings(f"{self.get_namespace().rstrip('/')}/controller")
        self.set_parameters([Parameter("use_sim_time", value=settings.use_sim_time)])
        self._function = make_reward(settings, Sensors(settings.senses, settings.response.frame))
        for each in self._function.inputs:
            each.is_urgent = False  # the controller judges that
        warm_up_scans()
        self._now, self._complaints = time_source(self, settings.use_sim_time), set[str]()
        self._time = Clock(settings.use_sim_time)
        kind = message_class(settings.reward.type, "reward")
        self._rewards = advertise(self, kind, settings.reward.topic, 100)
        subscribe(self, [*self._function.inputs, *clock_inputs(self._time)], self._on_message)
        steady_timer(self, COMPLAINT_PERIOD, self._complain)

    def _on_message(self, inputs: list[TopicInput], message: Any) -> None:
        clock, function = self._time, self._function
        clock.set(self._now(), wall_time(clock.is_simulated)[1])
        news = [each.receive(message, clock) for each in inputs]
        is_triggered = news[0] and inputs[0] is function.inputs[0]
        if is_triggered and (reward := function.reward(clock.now)) is not None:
            self._rewards.publish(self._rewards.msg_type(data=reward))

    def _complain(self) -> None:
        missing = self._function.missing(self._now())
        complaints = {f"no reward can be given: {why_silent(self, each)}" for each in missing}
        complaints |= {problem.text for problem in self._function.problems()}
        for complaint in complaints - self._complaints:
            self.get_logger().warning(complaint)
        self._complaints = complaints


def run(arguments: Sequence[str]) -> None:
    with ros_process(arguments) as process:
        process.spin(RewardNode(process))
