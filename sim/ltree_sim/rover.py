"""A mobile base with inertia, late commands, range sensors, odometry and a bumper."""

import math
from collections import deque
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np

from ltree_sim.body import header, planar_pose, transform, vector
from ltree_sim.chassis import Chassis
from ltree_sim.maps import Array
from ltree_sim.physics import drive, touches
from ltree_sim.world import World

BUMPER_TRAVEL = 0.01  # m that the robot must back off before a contact ends
GOAL_RADIUS = 0.3  # m
GOAL_PAUSE = 0.5  # s from an arrival to the next goal
GOAL_PATIENCE = 30.0  # s


class Rover:
    """Like a real TurtleBot3, it obeys its last command for ever, and a collision resets nothing.

    With `goals`, it also stands in for a person who names a new goal once the last is reached.
    """

    command_topic = "cmd_vel"

    def __init__(self, world: World, chassis: Chassis | None = None, goals: bool = False) -> None:
        self.world, self.chassis = world, chassis or Chassis()
        self.period, self.command_type = self.chassis.period, self.chassis.command_type
        self.reading_types = {
            "bumper": "std_msgs/msg/Bool",
            "odom": "nav_msgs/msg/Odometry",
            **({"goal_pose": "geometry_msgs/msg/PoseStamped"} if goals else {}),
            **{sensor.topic: sensor.type for sensor in reversed(self.chassis.sensors)},
        }
        corners = np.array(self.chassis.corners, float).reshape(-1, 2)
        self._radius = float(np.hypot(*corners.T).max(initial=0) or self.chassis.radius)
        self.shape = self._radius, corners
        self._rng = np.random.default_rng()
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """Start afresh from a random place."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        spot = self.world.free_spot(self._radius, self._rng)
        self.pose = np.array([*spot, self._rng.uniform(-math.pi, math.pi)])
        self.motion, self.target = np.zeros(3), np.zeros(3)  # as `physics.drive` has them
        self._orders: deque[tuple[float, Array]] = deque()  # with the time when each takes effect
        self.time = self.distance = 0.0
        self.collisions = self.goals_reached = 0
        self.touching, self._next_count, self._hit_yaw = False, 0.0, 0.0
        self.goal, self._goal_expires, self._has_arrived = spot, -1.0, True
        self.goals_set = 0
        self._renew_goal()

    @property
    def velocity(self) -> Array:
        """Forward, left and turn."""
        forward, left, turn = self.motion.tolist()
        return np.array([forward, left, turn * forward if self.chassis.turning_radius else turn])

    def mountings(self) -> list[Fields]:
        base = header("base_link", self.time)
        return [transform(base, s.frame, s.mount, s.is_upside_down) for s in self.chassis.sensors]

    def blank_command(self) -> Fields:
        return self.chassis.blank_command()

    def command(self, message: Any) -> None:
        self.order(self.chassis.target(message))

    def order(self, target: Array) -> None:
        self._orders.append((self.time + self.chassis.delay, target))

    def advance(self, duration: float | None = None) -> None:
        """Let that long pass, or else one period."""
        place, shape = (self.world.clearance, self.world.frame), self.shape
        end, hit = self.time + (duration or self.period), False
        drivetrain = self.chassis.motor, bool(self.chassis.turning_radius)
        while self.time < end:
            while self._orders and self._orders[0][0] <= self.time + 1e-9:
                self.target = self._orders.popleft()[1]
            until = min(self._orders[0][0], end) if self._orders else end
            moved, blocked = drive(
                *place, *shape, *drivetrain, self.pose, self.motion, self.target, until - self.time
            )
            self.distance, self.time, hit = self.distance + moved, until, hit or blocked
        self._hit_yaw = self.pose[2] if hit else self._hit_yaw
        was_touching = self.touching
        self.touching = hit or (was_touching and touches(*place, self.pose, *shape, BUMPER_TRAVEL))
        if self.touching and (not was_touching or self.time >= self._next_count):
            self.collisions += 1
            self._next_count = self.time + 1 - 1e-6
        self._renew_goal()

    def read(self) -> dict[str, Any]:
        forward, left, turn = (self.velocity * self._rng.normal(1, 0.01, 3)).tolist()
        twist, stamped = (
            Fields(linear=vector(forward, left), angular=vector(z=turn)),
            header("odom", self.time),
        )
        # A bumper covers half of the body, so turning away from a contact releases it.
        is_pressed = self.touching and math.cos(self.pose[2] - self._hit_yaw) > 0
        readings = {
            "bumper": Fields(data=is_pressed),
            "odom": Fields(
                header=stamped,
                child_frame_id="base_link",
                pose=Fields(pose=planar_pose(*self.pose.tolist())),
                twist=Fields(twist=twist),
            ),
        }
        if "goal_pose" in self.reading_types:
            readings["goal_pose"] = Fields(header=stamped, pose=planar_pose(*self.goal, 0))
        for sensor in reversed(self.chassis.sensors):  # the first may trigger, so it comes last
            readings[sensor.topic] = sensor.read(self.world, self.pose, self.time, self._rng)
        return readings

    def _renew_goal(self) -> None:
        if "goal_pose" not in self.reading_types:
            return
        if not self._has_arrived and math.dist(self.pose[:2], self.goal) < GOAL_RADIUS:
            self._has_arrived, self._goal_expires = True, self.time + GOAL_PAUSE
            self.goals_reached += 1
        if self.time > self._goal_expires:
            spots = [self.world.free_spot(self._radius, self._rng) for _ in range(8)]
            self.goal = min(spots, key=lambda spot: abs(math.dist(spot, self.pose[:2]) - 3))
            self._has_arrived, self._goal_expires = False, self.time + GOAL_PATIENCE
            self.goals_set += 1
