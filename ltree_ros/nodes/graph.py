"""What the ROS graph shows: why a topic is of no use, and what has yet to be heard."""

import math
import time
from typing import Any

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ltree_ros.nodes.stop_topic import StopTopic
from ltree_ros.nodes.subscriptions import HAS_TRANSFORMS
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.sensors.topic_input import TopicInput

LATCH_PATIENCE = 7.0  # s; Fast DDS offers a kept message again every 3 s
TRANSFORM_PATIENCE = 1.5  # s from the first reading, for a publisher of transforms to be found
PERIOD = 0.5  # s between looks, once the robot has moved
AWAITING_TRANSFORMS = Problem("waiting for the transforms that give the sensors' mountings")
UNREADABLE_TRANSFORMS = Problem(
    "transforms are published, but tf2_msgs is not installed to read them; install it, or set "
    "`x`, `y` and `yaw` for each range sensor"
)


class GraphWatch:
    """Tells the supervisor what only the graph shows.

    A latched message can reach us seconds later than the readings do, so the first move waits for
    those of every known publisher. `is_discovering` is true meanwhile.
    """

    def __init__(self, node: Any, loop: ControlLoop, stop: StopTopic) -> None:
        self._node, self._loop, self._stop = node, loop, stop
        self._first_reading, self._due = math.inf, -math.inf
        self._deadlines: dict[str, float] = {}
        self.is_discovering = False

    def look(self) -> None:
        loop, now = self._loop, time.monotonic()
        if now < self._due:
            return
        self._due = now + PERIOD * bool(loop.time_driven)
        stop, problems = loop.supervisor.stop_switch.input, []
        for info in publishers_of(self._node, stop):
            if info.topic_type != stop.type:
                text = f"stop: {info.node_name} publishes '{stop.topic}' as {info.topic_type}"
                problems.append(Problem(f"{text}, so a stop would be lost; it must be {stop.type}"))
        is_assumed = any(sensor.mountings.is_assumed for sensor in loop.sensors.ranging)
        transforms = loop.sensors.transforms.inputs
        if (
            is_assumed
            and not HAS_TRANSFORMS
            and any(publishers_of(self._node, t) for t in transforms)
        ):
            problems.append(UNREADABLE_TRANSFORMS)
        awaited = [] if loop.time_driven else self._awaited(is_assumed, now)
        self.is_discovering, loop.supervisor.outside = bool(awaited), problems + awaited

    def _awaited(self, is_assumed: bool, now: float) -> list[Problem]:
        loop, awaited = self._loop, []
        stop, static = loop.supervisor.stop_switch.input, loop.sensors.transforms.inputs[0]
        if self._is_awaited(stop, self._stop.latched_count, now):
            awaited.append(Problem(f"waiting to hear whether '{stop.topic}' is in force"))
        if is_assumed:
            self._first_reading = min(self._first_reading, now)
        is_listening = HAS_TRANSFORMS and bool(loop.sensors.ranging)
        if (is_listening and self._is_awaited(static, static.count, now)) or (
            is_assumed and now < self._first_reading + TRANSFORM_PATIENCE
        ):
            awaited.append(AWAITING_TRANSFORMS)
        return awaited

    def _is_awaited(self, topic_input: TopicInput, heard: int, now: float) -> bool:
        publishers = publishers_of(self._node, topic_input)
        if sum(_is_latched(info) for info in publishers) <= heard:
            return False
        return now < self._deadlines.setdefault(topic_input.name, now + LATCH_PATIENCE)


def publishers_of(node: Any, topic_input: TopicInput) -> list[Any]:
    return list(node.get_publishers_info_by_topic(node.resolve_topic_name(topic_input.topic)))


def why_unconnected(node: Any, topic_input: TopicInput) -> str:
    """Why nothing can reach the input; empty if something can."""
    topic, kind = node.resolve_topic_name(topic_input.topic), topic_input.type
    publishers = publishers_of(node, topic_input)
    offers = [info.qos_profile.reliability for info in publishers if info.topic_type == kind]
    if not publishers:
        return f"nothing publishes {topic}"
    if not offers:
        return f"wrong type: {topic} carries {publishers[0].topic_type}, not {kind}"
    if topic_input.is_event and ReliabilityPolicy.RELIABLE not in offers:
        return f"wrong QoS: {topic} is published best-effort, and must be reliable"
    return ""


def why_silent(node: Any, topic_input: TopicInput) -> str:
    """The input's complaint, with what the graph says about its publishers."""
    complaint = topic_input.complaint()
    if ";" in complaint or topic_input.fault:  # it already says what to do
        return complaint
    return f"{complaint}; {why_unconnected(node, topic_input) or 'its publisher is not sending'}"


def why_unheard(node: Any, name: str, kind: str) -> str:
    """Why commands on the topic reach nobody; empty if they do."""
    topic = node.resolve_topic_name(name)
    everyone = node.get_subscriptions_info_by_topic(topic)
    own = node.get_name(), node.get_namespace()
    subscribers = [info for info in everyone if (info.node_name, info.node_namespace) != own]
    for info in subscribers:
        if info.topic_type != kind:
            return (
                f"response: wrong type: {info.node_name} subscribes to {topic} as "
                f"{info.topic_type}, but response.type is {kind}"
            )
        if _is_latched(info):
            return f"response: wrong QoS: {info.node_name} asks {topic} to be transient-local"
    return "" if subscribers else f"response: no subscriber on {topic}"


def _is_latched(info: Any) -> bool:
    return bool(info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL)
