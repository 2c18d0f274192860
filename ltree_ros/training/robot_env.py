"""A simulated robot as a Gymnasium environment, on the control loop of the live node."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import Actuator
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import load_settings
from ltree_ros.shipped import shipped
from ltree_ros.training.bodies import make_body
from ltree_ros.training.simulated_robot import SimulatedRobot
from ltree_sim.body import Body
from ltree_sim.world import DEFAULT_WORLD, World

MOST_WAITS = 100  # periods


class RobotEnv(gym.Env[Array, Array]):
    """Observations are stimuli and actions are responses. The guard and the supervisor are part of
    the environment: while the supervisor holds the robot, actions have no effect.

    A collision ends nothing. Only reaching or changing a target ends an episode, and an unseeded
    `reset` after that leaves the robot where it is. `info` holds `applied`, `intervention`,
    `collided` and `duration`, as `Agent.observe` takes them.

    Args:
        settings: By default, those of config/obstacle.yaml.
        world: A `World`, a built-in world's name, or the path of a Nav2 map.
        body: Another simulator's robot, in place of the one that the settings describe.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        world: World | str | Path = DEFAULT_WORLD,
        body: Body | None = None,
    ) -> None:
        self.settings = settings or load_settings([shipped("obstacle.yaml")])
        self.body = body or make_body(
            self.settings, world if isinstance(world, World) else World.open(world)
        )
        self.robot = SimulatedRobot(self.settings, self.body)
        self._is_between_targets = self._is_held = False
        self._stimulus = np.empty(0)
        self.observation_space = gym.spaces.Box(*self.sensors.bounds(), dtype=np.float64)
        self.action_space = gym.spaces.Box(self.actuator.low, self.actuator.high, dtype=np.float64)

    @property
    def sensors(self) -> Sensors:
        return self.robot.loop.sensors

    @property
    def actuator(self) -> Actuator:
        return self.robot.loop.actuator

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        is_new_start, self._is_between_targets = (
            seed is not None or not self._is_between_targets,
            False,
        )
        if is_new_start:
            self.robot.reset(int(self.np_random.integers(2**63)))
            self._sense()
        for _ in range(MOST_WAITS):
            has_arrived = self.sensors.goal and self.sensors.goal.is_reached
            if not (has_arrived or (is_new_start and self._is_held)):
                return self._stimulus, {}
            self.robot.play(self.robot.loop.hold(self.robot.now))
            self._sense()
        raise InputError(self.robot.loop.waiting_for)

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        robot, actuator, goal, before = self.robot, self.actuator, self.sensors.goal, self._stimulus
        response = np.minimum(np.maximum(action, actuator.low), actuator.high)
        targets, collisions = self.sensors.targets_seen, getattr(self.body, "collisions", 0)
        loop, now = robot.loop, robot.now
        robot.play(loop.hold(now) if self._is_held else loop.act(before, response, now))
        info = {
            "intervention": 0.0 if self._is_held else actuator.intervention,
            "collided": getattr(self.body, "collisions", 0) > collisions,
            "duration": self.body.period,
            "applied": actuator.applied,
        }
        self._sense()
        terminated, truncated = bool(goal and goal.is_reached), self.sensors.targets_seen != targets
        self._is_between_targets = terminated or truncated
        if truncated:  # the jump to a new target is not the response's doing
            return before.copy(), 0.0, False, True, info
        return self._stimulus, robot.reward or 0.0, terminated, False, info

    def ready_body(self) -> Body:
        """The body at the start that the settings' seed gives, with its kernels loaded."""
        self.body.advance()
        self.body.reset(self.settings.seed)
        return self.body

    def _sense(self) -> None:
        loop, now = self.robot.loop, self.robot.now
        stimulus = loop.sense(now)
        self._is_held = stimulus is None
        self._stimulus = self.sensors.stimulus(now) if stimulus is None else stimulus
        loop.settle(now)  # the caller keeps its own steps
