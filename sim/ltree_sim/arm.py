"""A planar two-joint arm behind a forward position controller, and targets for it to reach."""

import math
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np

from ltree_sim.body import header
from ltree_sim.maps import Array

JOINTS = ("joint1", "joint2")
LINKS = np.array([0.9, 1.0])  # m
LOW, HIGH = np.array([-1.5, 0.2]), np.array([1.5, 2.6])  # rad; the targets lie within these
SERVO_TIME = 0.05  # s
TARGET_TIME = 5.0  # s that each target stands


def tip(positions: Array) -> Array:
    angles = np.cumsum(positions)
    return np.array([LINKS @ np.cos(angles), LINKS @ np.sin(angles)])


class Arm:
    """It follows any command, so `extremes` and `top_speed` show what a controller asked for."""

    period = 0.1
    command_topic = "forward_position_controller/commands"
    command_type = "std_msgs/msg/Float64MultiArray"

    def __init__(self) -> None:
        self.reading_types = {
            "target": "geometry_msgs/msg/PointStamped",
            "joint_states": "sensor_msgs/msg/JointState",
        }
        self._rng = np.random.default_rng()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._target_rng = np.random.default_rng(self._rng.integers(2**63))
        self.positions = self._rng.uniform(LOW, HIGH)
        self.velocities, self._ordered = np.zeros(2), self.positions
        self.extremes, self.top_speed = np.array([self.positions] * 2), 0.0
        self.time = self._target_expires = 0.0
        self._renew_target()

    @property
    def error(self) -> float:
        return math.dist(tip(self.positions), self.target)

    def mountings(self) -> list[Fields]:
        return []

    def blank_command(self) -> Fields:
        return Fields(data=[])

    def command(self, message: Any) -> None:
        if len(message.data) == len(JOINTS):
            self._ordered = np.array(message.data)

    def advance(self) -> None:
        step = (self._ordered - self.positions) * (1 - math.exp(-self.period / SERVO_TIME))
        self.positions, self.velocities = self.positions + step, step / self.period
        self.extremes = np.sort([*self.extremes, self.positions], axis=0)[[0, -1]]
        self.top_speed = max(self.top_speed, float(abs(self.velocities).max()))
        self.time += self.period
        self._renew_target()

    def read(self) -> dict[str, Any]:
        order = self._rng.permutation(len(JOINTS))  # as from ros2_control: in no fixed order
        x, y = self.target.tolist()
        return {
            "target": Fields(header=header("base_link", self.time), point=Fields(x=x, y=y, z=0.0)),
            "joint_states": Fields(
                header=header("base_link", self.time),
                name=[JOINTS[joint] for joint in order],
                position=self.positions[order].tolist(),
                velocity=self.velocities[order].tolist(),
                effort=[],
            ),
        }

    def _renew_target(self) -> None:
        if self.time >= self._target_expires - 1e-6:
            self.target = tip(self._target_rng.uniform(LOW, HIGH))
            self._target_expires = self.time + TARGET_TIME
