"""A simulated body as a ROS 2 node: it publishes readings and a clock, and takes commands."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock as ClockMessage

from ltree_sim.body import Body, header, transform
from ltree_sim.rover import Rover

FIRST_WAIT, LOCKSTEP_WAIT = 0.5, 10.0  # s without a command before the world moves on regardless


class SimulatorNode(Node):  # type: ignore[misc]
    """At `speed` 1 it runs in real time; at 0, one period for each command.

    `topics` renames the body's topics. `commanded_steps` counts periods since the first command.
    """

    def __init__(
        self,
        body: Body,
        speed: float = 1.0,
        topics: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__("simulator")
        self._body, self._is_lockstep = body, speed == 0
        self.commanded_steps, self._is_commanded = 0, False
        names = dict(topics or {})
        self._clock_publisher = self.create_publisher(ClockMessage, "/clock", 10)
        self._outlets = {
            topic: self.create_publisher(
                _message_class(kind),
                names.get(topic, topic),
                qos_profile_sensor_data if kind.endswith("LaserScan") else 10,
            )
            for topic, kind in body.reading_types.items()
        }
        self._transforms = None
        if isinstance(body, Rover) and find_spec("tf2_msgs"):
            kind = _message_class("tf2_msgs/msg/TFMessage")
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._transforms = self.create_publisher(kind, "/tf", 10)
            links = [filled(TransformStamped(), link) for link in body.mountings()]
            self.create_publisher(kind, "/tf_static", latched).publish(kind(transforms=links))
        command_topic = names.get(body.command_topic, body.command_topic)
        self.create_subscription(_message_class(body.command_type), command_topic, self._obey, 10)
        interval = FIRST_WAIT if self._is_lockstep else body.period / speed
        self._timer = self.create_timer(
            interval, self._step, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _obey(self, message: Any) -> None:
        self._body.command(message)
        self._is_commanded = True
        if self._is_lockstep:
            self._timer.timer_period_ns = int(LOCKSTEP_WAIT * 1e9)
            self._timer.reset()
            self._step()

    def _step(self) -> None:
        self._body.advance()
        self.commanded_steps += self._is_commanded
        stamped = header("odom", self._body.time)
        self._clock_publisher.publish(filled(ClockMessage(), SimpleNamespace(clock=stamped.stamp)))
        if self._transforms and isinstance(self._body, Rover):
            link = filled(
                TransformStamped(), transform(stamped, "base_link", tuple(self._body.pose))
            )
            self._transforms.publish(self._transforms.msg_type(transforms=[link]))
        for topic, reading in self._body.read().items():
            self._outlets[topic].publish(filled(self._outlets[topic].msg_type(), reading))


def _message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


def filled(message: Any, reading: SimpleNamespace) -> Any:
    """The ROS message, with the reading's fields copied into it."""
    for name, value in vars(reading).items():
        if isinstance(value, SimpleNamespace):
            filled(getattr(message, name), value)
        elif hasattr(value, "tobytes") and value.ndim:
            getattr(message, name).frombytes(value.tobytes())
        else:
            setattr(message, name, value)
    return message
