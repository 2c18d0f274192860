"""What a simulated base is like: its shape, its drive, its sensors and its commands."""

import math
from dataclasses import dataclass
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np

from ltree_sim.body import vector
from ltree_sim.lidar import Lidar
from ltree_sim.maps import Array
from ltree_sim.sonar import Sonar

TWIST, STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"


@dataclass(frozen=True)
class Chassis:
    """A differential drive, unless `max_sideways` or a car's `turning_radius` is given."""

    radius: float = 0.15
    corners: tuple[tuple[float, float], ...] = ()  # if given, the footprint instead of `radius`
    max_speed: float = 0.5
    max_sideways: float = 0.0
    max_turn: float = 2.0
    turning_radius: float = 0.0
    wheelbase: float = 0.0  # needed where commands give a steering angle
    period: float = 0.1  # s between scans
    delay: float = 0.05  # s until a command reaches the motors
    motor: tuple[float, float, float] = (0.1, 2.5, 10.0)  # time constant, most accelerations
    gearing: float = 1.0  # the share of the commanded speed that the wheels deliver
    command_type: str = TWIST
    sensors: tuple[Lidar | Sonar, ...] = (Lidar(),)

    def blank_command(self) -> Fields:
        kind = self.command_type
        if kind.endswith("MultiArray"):
            return Fields(data=[])
        if "Ackermann" in kind:
            drive = Fields(speed=0.0, steering_angle=0.0)
            return Fields(drive=drive) if kind.endswith("Stamped") else drive
        twist = Fields(linear=vector(), angular=vector())
        return Fields(twist=twist) if kind.endswith("Stamped") else twist

    def target(self, message: Any) -> Array:
        """The motion that a command asks for, as `physics.drive` takes it."""
        bare = getattr(message, "twist", None) or getattr(message, "drive", message)
        if hasattr(bare, "linear"):
            speed, left, turn = bare.linear.x, bare.linear.y, bare.angular.z
            turn = (turn / speed if speed else 0.0) if self.turning_radius else turn
        else:
            speed, angle = (
                bare.data[:2] if hasattr(bare, "data") else (bare.speed, bare.steering_angle)
            )
            left, turn = 0.0, math.tan(angle) / self.wheelbase if math.isfinite(angle) else 0.0
        sharpest = 1 / self.turning_radius if self.turning_radius else self.max_turn
        wishes = (speed, self.max_speed), (left, self.max_sideways), (turn, sharpest)
        target = [0.0 if math.isnan(wish) else min(max(wish, -most), most) for wish, most in wishes]
        return np.array([target[0] * self.gearing, target[1] * self.gearing, target[2]])


STAND_INS = {
    "turtlebot3": Chassis(
        radius=0.124,
        max_speed=0.22,
        max_turn=2.84,
        period=0.2,
        command_type=STAMPED,
        sensors=(Lidar((-0.032, 0, 0), 230, 0.0, range_min=0.16, dropouts=0.15, erratic=True),),
    ),
    "turtlebot4": Chassis(
        radius=0.171,
        max_speed=0.306,
        max_turn=1.9,
        period=0.125,
        motor=(0.1, 0.9, 7.7),
        command_type=STAMPED,
        sensors=(
            Lidar((-0.04, 0, math.pi / 2), 720, range_min=0.15, range_max=12.0, dropouts=0.5),
        ),
    ),
}
