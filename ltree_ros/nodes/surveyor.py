"""Listening to a running robot, to survey its topics."""

import time
from functools import partial
from types import SimpleNamespace
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from ltree_ros.errors import InputError
from ltree_ros.nodes.process import ros_process
from ltree_ros.nodes.subscriptions import LATCHED, best_effort, message_class
from ltree_ros.robot.messages import CLOCK, POSE, TRANSFORMS
from ltree_ros.robot.settings.survey import SAMPLED, SAMPLES, Survey

DISCOVERY, PATIENCE = 4.0, 10.0  # s; the least and the most that it listens
ENOUGH = 8  # messages of one topic, for its rate
PERIODIC = SAMPLED - {CLOCK, POSE, TRANSFORMS}


class Surveyor(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("ltree_init", enable_rosout=False, start_parameter_services=False)
        self.types: dict[str, str] = {}
        self.samples: dict[str, list[tuple[float, Any]]] = {}

    def create_publisher(self, *_: Any, **__: Any) -> Any:
        """It has no publisher at all, not even the one for parameter events that rclpy asks for."""
        return SimpleNamespace(publish=lambda _: None)

    @property
    def has_heard_enough(self) -> bool:
        """Of every sensor that has spoken. A slow simulator's lidar takes a while."""
        counts = [
            len(heard) for topic, heard in self.samples.items() if self.types[topic] in PERIODIC
        ]
        return any(counts) and all(count == 0 or count >= ENOUGH for count in counts)

    def look_around(self) -> None:
        for topic, kinds in self.get_topic_names_and_types():
            self.types[topic] = kind = kinds[0]
            if kind in SAMPLED and topic not in self.samples:
                self.samples[topic] = []
                qos = LATCHED if topic.endswith("tf_static") else best_effort(100)
                try:
                    self.create_subscription(
                        message_class(kind, topic), topic, partial(self._keep, topic), qos
                    )
                except InputError:  # transforms, where tf2_msgs is not installed
                    continue

    def _keep(self, topic: str, message: Any) -> None:
        if len(self.samples[topic]) < SAMPLES:
            self.samples[topic].append((time.monotonic(), message))


def survey_robot() -> Survey:
    with ros_process([]):
        node, executor, began = Surveyor(), SingleThreadedExecutor(), time.monotonic()
        executor.add_node(node)
        while (elapsed := time.monotonic() - began) < PATIENCE:
            if elapsed > DISCOVERY and node.has_heard_enough:
                break
            node.look_around()
            executor.spin_once(timeout_sec=0.1)
        return Survey(node.types, node.samples)
