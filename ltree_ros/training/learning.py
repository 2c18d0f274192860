"""Training an agent in an environment."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from pydantic import Field

from ltree_ros.agent import Agent, AgentOptions
from ltree_ros.errors import InputError
from ltree_ros.robot.models import new_agent, resume
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import load_settings, nest, read_parameters
from ltree_ros.shipped import find_config
from ltree_ros.training.evaluation import make_env
from ltree_ros.training.robot_env import RobotEnv
from ltree_ros.training.trail import Trail
from ltree_ros.validation import Checked
from ltree_sim.rover import Rover
from ltree_sim.world import DEFAULT_WORLD

RESCUE_TIME, RESCUE_STEPS, MOST_RESCUES = 30.0, 10, 5  # s and periods with no step; times in a row


@dataclass(frozen=True)
class Recipe:
    """What to learn: a Gymnasium environment by its id, or else a simulated robot in a map.

    `changes` override the settings in `config`, by their dotted names.
    """

    env: str | None = None
    map: str | None = None
    config: str | None = None
    changes: dict[str, Any] = field(default_factory=dict)

    def settings(self) -> Settings:
        return load_settings([find_config(self.config or "obstacle")], self.changes)

    def robot_env(self) -> RobotEnv:
        return RobotEnv(self.settings(), self.map or DEFAULT_WORLD)

    def learner(self) -> tuple[int, AgentOptions]:
        """The seed and the options for an environment, which takes no other settings."""
        given = read_parameters(find_config(self.config)) if self.config else {}
        ours = {
            name: value
            for name, value in given.items()
            if name.split(".")[0] in _ForEnv.model_fields
        }
        chosen = _ForEnv.parse(nest(ours | self.changes))
        return chosen.seed, chosen.learner

    def start(self, model: Path | None = None) -> Training:
        """A fresh agent, or the one in `model`, ready to learn."""
        if self.env is None:
            robot = self.robot_env()
            settings, sensors = robot.settings, robot.sensors
            agent = (
                resume(model, settings, sensors)
                if model
                else new_agent(settings, sensors, robot.actuator)
            )
            return Training(robot, agent, settings.seed + agent.steps)
        env, (seed, options) = make_env(self.env), self.learner()
        agent = Agent.load(model) if model else Agent.for_env(env, seed)
        if model and agent.notes.get("env") != self.env:
            raise InputError(f"{model}: the model was not learned in {self.env}")
        agent.options, agent.notes["env"] = options, self.env
        return Training(env, agent, seed + agent.steps)


class _ForEnv(Checked):
    seed: int = Field(default=0, ge=0)
    learner: AgentOptions = AgentOptions.model_construct()


@dataclass
class Training:
    """An agent at work in its environment. `run` may be called again and again."""

    env: gym.Env[Any, Any]
    agent: Agent
    seed: int
    collisions: int = 0
    after_step: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        body = getattr(self.env, "body", None)
        self._trail = Trail(body) if isinstance(body, Rover) else None
        self._steps = self._drive(self.env) if isinstance(self.env, RobotEnv) else self._play()

    def run(self, steps: int) -> None:
        for _ in range(steps):
            next(self._steps)

    def follow(self) -> None:
        """Take note of a step, even one in which something else drove the robot."""
        self.after_step()
        if self._trail:
            self._trail.follow()

    def save(self, path: Path) -> None:
        if self._trail:
            self._trail.note_in(self.agent.notes)
        self.agent.save(path)

    def _play(self) -> Iterator[None]:
        env, agent, shape = self.env, self.agent, self.env.action_space.shape or ()
        for episode in count():
            stimulus, _ = env.reset(seed=None if episode else self.seed)
            terminated = truncated = False
            while not (terminated or truncated):
                response = agent.act(stimulus).reshape(shape)
                stimulus, reward, terminated, truncated, info = env.step(response)
                collided = bool(info.get("collision"))
                agent.observe(float(reward), stimulus, terminated, truncated, collided=collided)
                self.collisions += collided
                self.follow()
                yield

    def _drive(self, env: RobotEnv) -> Iterator[None]:
        """As the node does in lock-step. A robot that gives no steps is put somewhere else."""
        agent, robot, rng, failures = self.agent, env.robot, np.random.default_rng(self.seed), 0
        while failures < MOST_RESCUES:
            robot.reset(int(rng.integers(2**63)))
            loop, learned_at = robot.loop, robot.now
            loop.agent, failures = agent, failures + 1
            while robot.now - learned_at < RESCUE_TIME + RESCUE_STEPS * env.body.period:
                collisions, numbers = getattr(env.body, "collisions", 0), loop.decide(robot.now)
                for step in loop.settle(robot.now):
                    agent.remember(step)
                    if agent.is_regrowth_due:
                        agent.policy = agent.plan_regrowth()()
                    learned_at, failures = robot.now, 0
                    yield
                robot.play(numbers)
                self.collisions += getattr(env.body, "collisions", 0) - collisions
                self.follow()
        raise InputError(
            "; ".join(p.text for p in loop.problems if not p.is_notice) or loop.waiting_for
        )
