"""A model in a few figures."""

from __future__ import annotations

from typing import Any

import numpy as np

from ltree_ros.agent import Agent, Chooser
from ltree_ros.errors import InputError

LEAST_STRETCHES = 8


def summarise(agent: Agent) -> dict[str, Any]:
    progress, policy, notes = agent.progress, agent.policy, agent.notes
    summary = {
        "learned_in": notes.get("env") or notes.get("map") or "not recorded",
        "steps": agent.steps,
        **({"robot_seconds": progress.time} if "settings" in notes else {}),
        "remembered": len(agent.memory),
        "taught": int((agent.memory.rows["chooser"] == Chooser.TEACHER).sum()),
        "reward": progress.recent_reward(),
        "trend": trend(agent),
        "collisions": int(progress.column("collisions").sum()),
        "guard_stops": int(progress.column("guard_stops").sum()),
        "stimuli": stimulus_names(agent),
        "responses": response_names(agent),
        "leaves": policy.tree.leaf_count if policy else 0,
    }
    if policy:
        summary |= {
            "depth": int(policy.tree.levels.max()),
            "exploration_noise": policy.exploration.noise,
        }
    if policy and policy.critic:
        summary["model_error"] = min(float(policy.critic.model.usual_errors[0]), 1.0)
    if predictive := agent.history.predictive:
        summary["predictions"] = predictive.names(response_names(agent))
    return summary


def trend(agent: Agent) -> str:
    """The last quarter's reward against the quarter before, by two standard errors."""
    counts = agent.progress.column("rewarded")
    rewards = agent.progress.column("reward")[counts > 0] / counts[counts > 0]
    if len(rewards) < LEAST_STRETCHES:
        return "too early to tell"
    before, latest = rewards[-2 * (len(rewards) // 4) :].reshape(2, -1)
    doubt = 2 * np.sqrt((before.var(ddof=1) + latest.var(ddof=1)) / len(latest))
    gain = latest.mean() - before.mean()
    return "improving" if gain > doubt else "getting worse" if gain < -doubt else "level"


def stimulus_names(agent: Agent) -> list[str]:
    return _names(agent.notes.get("stimulus_names"), "stimulus", agent.stimulus_size)


def response_names(agent: Agent) -> list[str]:
    return _names(agent.notes.get("response_names"), "response", agent.response_size)


def _names(given: list[str] | None, kind: str, size: int) -> list[str]:
    names = given or [f"{kind}[{index}]" for index in range(size)]
    if len(names) != size:
        raise InputError(f"notes: {kind}_names must hold {size} names")
    return [str(name) for name in names]


def prediction_rules(agent: Agent) -> str:
    """The TD network's trees, readably; empty if there are none."""
    predictive, policy = agent.history.predictive, agent.policy
    if not (predictive and policy and policy.answers is not None):
        return ""
    return predictive.rules(policy.answers, stimulus_names(agent), response_names(agent))
