"""Subscribing to the loop's inputs, each with the quality of service that it needs."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from ltree_ros.errors import InputError
from ltree_ros.robot.messages import TRANSFORMS
from ltree_ros.robot.sensors.topic_input import TopicInput

RELIABLE = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HAS_TRANSFORMS = find_spec("tf2_msgs") is not None  # the ROS wheels lack it
HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # Humble's callbacks get none


def best_effort(depth: int) -> Any:
    """It matches every publisher."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def message_class(name: str, entry: str) -> Any:
    package, _, kind = name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError):
        raise InputError(f"{entry}.type: {name} is not an installed message type") from None


def time_source(node: Any, use_sim_time: bool) -> Callable[[], float]:
    clock = node.get_clock()
    return (lambda: clock.now().nanoseconds / 1e9) if use_sim_time else time.monotonic


def wall_time(use_sim_time: bool) -> tuple[float, float]:
    """A steady time, and ROS time less that of `time_source`."""
    steady = time.monotonic()
    return steady, 0.0 if use_sim_time else time.time() - steady


# Without rclpy's own QoS handlers, each turn of the executor is quicker. `graph` reports the same
# faults.
def listen(node: Any, topic_input: TopicInput, callback: Callable[..., None], qos: Any) -> Any:
    kind = message_class(topic_input.type, topic_input.name)
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(kind, topic_input.topic, callback, qos, event_callbacks=quiet)


def advertise(node: Any, kind: Any, topic: str, depth: int = 10) -> Any:
    quiet = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, depth, event_callbacks=quiet)


def subscribe(
    node: Any, inputs: Sequence[TopicInput], deliver: Callable[[list[TopicInput], Any], None]
) -> list[Any]:
    """One subscription for each topic.

    The first input's comes last: rclpy serves ready subscriptions in order, so the trigger then
    finds the other topics up to date.
    """
    groups: dict[tuple[str, str], list[TopicInput]] = {}
    for each in inputs:
        if each.type != TRANSFORMS or HAS_TRANSFORMS:
            groups.setdefault((node.resolve_topic_name(each.topic), each.type), []).append(each)
    subscriptions = []
    for (topic, _), group in reversed(groups.items()):
        if sum(other == topic for other, _ in groups) > 1:
            raise InputError(f"{group[0].name}.topic: '{topic}' is given two different types")
        qos = best_effort(max(each.depth for each in group))
        qos = RELIABLE if any(each.is_event for each in group) else qos
        qos = LATCHED if any(each.is_latched for each in group) else qos
        subscriptions.append(listen(node, group[0], partial(deliver, group), qos))
    return subscriptions
