"""Scoring a policy that does not learn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from ltree_ros.agent import Agent
from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.settings import Settings
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.arm import Arm
from ltree_sim.rover import Rover
from ltree_sim.world import DEFAULT_WORLD

CELL = 0.5  # m
FIRST_SEED = 1_000_000  # far from the seeds that people train with
MOST_EPISODE_STEPS = 100_000

Responder = Callable[[Array], Array]


@dataclass
class Drive:
    """One run of a simulated robot."""

    seconds: float = 0.0
    rewards: list[float] = field(default_factory=list)
    guard_stops: int = 0
    path: list[Array] = field(default_factory=list)
    crashes: list[Array] = field(default_factory=list)
    distance: float = 0.0
    goals: tuple[int, int] = (0, 0)  # reached, and set
    errors: list[float] = field(default_factory=list)  # of an arm
    final_errors: list[float] = field(default_factory=list)  # as each target was withdrawn


def make_env(name: str) -> gym.Env[Any, Any]:
    """A Gymnasium environment by its id. `module:id` imports the module first."""
    try:
        return gym.make(name)
    except (gym.error.Error, ImportError) as error:
        raise InputError(f"--env {name}: {' '.join(str(error).split())}") from None


def score(
    agent: Agent,
    env_name: str | None = None,
    world: str | None = None,
    guarded: bool = True,
    seed: int = 0,
    runs: int = 10,
    seconds: float = 60,
) -> dict[str, float]:
    """Score the frozen agent: where it learned, unless an environment or a world is named."""
    if "settings" in agent.notes and not env_name:
        parameters = agent.notes["settings"]
        settings = Settings.of_model(
            parameters | {"guard": parameters["guard"] | {"enabled": guarded}}
        )
        robot = RobotEnv(settings, world or agent.notes.get("map", DEFAULT_WORLD))
        return summarise(drives(robot, Frozen(agent), seed, runs, seconds))
    if world:
        raise InputError("--map: the model was not made from a robot's settings")
    saved = agent.notes.get("env", "")
    # A `module:id` from a file would run that module's code, so the user must type it.
    if not env_name and (not saved or ":" in saved):
        raise InputError(f"name its environment with --env {saved}".strip())
    env = make_env(env_name or saved)
    fresh = Agent.for_env(env)
    if (fresh.stimulus_size, fresh.response_size) != (agent.stimulus_size, agent.response_size):
        raise InputError(f"its stimulus or response has another size than in {env_name or saved}")
    return score_episodes(env, Frozen(agent), seed, runs)


@dataclass(frozen=True)
class Frozen:
    """An agent's best responses."""

    agent: Agent

    def __call__(self, stimulus: Array) -> Array:
        return self.agent.act(stimulus, explore=False)


def _reset(env: gym.Env[Any, Any], respond: Responder, seed: int | None = None) -> tuple[Any, Any]:
    if isinstance(respond, Frozen):
        respond.agent.begin_episode(explore=False)
    return env.reset(seed=seed)


def drive(env: RobotEnv, respond: Responder, seconds: float, seed: int) -> Drive:
    """Run from the random start that `seed` gives."""
    run, body = Drive(), env.body
    stimulus, _ = _reset(env, respond, FIRST_SEED + seed)
    while body.time < seconds - 1e-6:
        stimulus, reward, terminated, truncated, info = env.step(respond(stimulus))
        run.rewards.append(reward)
        run.guard_stops += info["intervention"] >= 1
        if isinstance(body, Rover):
            run.path.append(body.pose[:2].copy())
            run.crashes += run.path[-1:] * (body.collisions - len(run.crashes))
            run.distance, run.goals = body.distance, (body.goals_reached, body.goals_set)
        elif isinstance(body, Arm):
            run.final_errors += run.errors[-1:] * truncated
            run.errors.append(body.error)
        if terminated or truncated:
            stimulus, _ = _reset(env, respond)
    run.seconds = body.time
    return run


def drives(
    env: RobotEnv, respond: Responder, seed: int, runs: int = 10, seconds: float = 60
) -> list[Drive]:
    return [drive(env, respond, seconds, 1000 * seed + run) for run in range(runs)]


def summarise(runs: list[Drive]) -> dict[str, float]:
    seconds = sum(run.seconds for run in runs)
    scores = {"mean_reward": float(np.mean([reward for run in runs for reward in run.rewards]))}
    if runs[0].errors:
        scores["mean_error"] = float(np.mean([run.errors for run in runs]))
        scores["final_error"] = float(
            np.mean([e for run in runs for e in run.final_errors or run.errors[-1:]])
        )
        return scores
    distance, collisions = sum(run.distance for run in runs), sum(len(run.crashes) for run in runs)
    cells = sum(len(np.unique(np.floor(np.array(run.path) / CELL), axis=0)) for run in runs)
    scores |= {
        "distance": distance,
        "mean_speed": distance / seconds,
        "collisions": collisions,
        "cells_per_minute": 60 * cells / seconds,
        "guard_stops": sum(run.guard_stops for run in runs),
    }
    if runs[0].goals[1]:
        scores["goals_per_minute"] = 60 * sum(run.goals[0] for run in runs) / seconds
    return scores


def score_episodes(
    env: gym.Env[Any, Any], respond: Responder, seed: int, episodes: int
) -> dict[str, float]:
    """The mean return, and how many episodes end in a `collision` or an `is_success`."""
    total = collisions = successes = 0.0
    for episode in range(episodes):
        stimulus, info = _reset(env, respond, FIRST_SEED + 1000 * seed + episode)
        for _ in range(MOST_EPISODE_STEPS):
            response = respond(stimulus).reshape(env.action_space.shape or ())
            stimulus, reward, terminated, truncated, info = env.step(response)
            total += float(reward)
            if terminated or truncated:
                break
        collisions += bool(info.get("collision"))
        successes += bool(info.get("is_success"))
    return {
        "return": total / episodes,
        "collision_rate": collisions / episodes,
        "success_rate": successes / episodes,
    }
