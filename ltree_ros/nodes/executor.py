"""An executor that answers a message with little delay."""

from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.subscription import Subscription

from ltree_ros.nodes.subscriptions import HAS_MESSAGE_INFO


class PromptExecutor:
    """rclpy's executor builds a wait set and a task for each callback, which takes longer than a
    decision. So this one serves subscriptions itself, as `rclpy.wait_for_message` does, and hands
    timers and services to rclpy's. The node needs a timer, or signals would never be seen.
    """

    def __init__(self, node: Any) -> None:
        self._node, self._rest = node, SingleThreadedExecutor()
        self._rest.add_node(node)
        self._entities: tuple[list[Any], ...] = ()

    def spin_once(self) -> None:
        node = self._node
        entities = list(node.subscriptions), list(node.timers), list(node.services)
        if entities != self._entities:
            self._prepare(entities)
        (subscriptions, timers, services), waiting = entities, self._wait_set
        waiting.clear_entities()
        for each in subscriptions:
            waiting.add_subscription(each.handle)
        for each in timers:
            waiting.add_timer(each.handle)
        for each in services:
            waiting.add_service(each.handle)
        waiting.wait(-1)
        for pointer in waiting.get_ready_entities("subscription"):  # in the node's order
            subscription, arguments = self._readers[pointer]
            if taken := subscription.handle.take_message(subscription.msg_type, False):
                subscription.callback(*taken[:arguments])
        if waiting.get_ready_entities("timer") or waiting.get_ready_entities("service"):
            self._rest.spin_once(timeout_sec=0)

    def _prepare(self, entities: tuple[list[Any], ...]) -> None:
        subscriptions, timers, services = self._entities = entities
        sizes = len(subscriptions), 0, len(timers), 0, len(services), 0
        self._wait_set = rclpy_implementation.WaitSet(*sizes, self._node.context.handle)
        self._readers = {each.handle.pointer: (each, _arguments(each)) for each in subscriptions}


def _arguments(subscription: Any) -> int:
    """Two if its callback also takes the message's info."""
    kinds = Subscription.CallbackType if HAS_MESSAGE_INFO else None
    return 2 if kinds and subscription._callback_type is kinds.WithMessageInfo else 1
