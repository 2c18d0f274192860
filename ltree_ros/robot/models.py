"""Agents for robots: made from settings, and checked against them when resumed."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ltree_ros.agent import Agent
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import Actuator
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.settings import Settings


def meaning(settings: Settings) -> dict[str, Any]:
    """The settings that give a model's numbers their meaning."""
    response = settings.response
    entries = {
        "stimuli": settings.stimuli,
        **{
            f"{name}.{key}": value
            for name, group in settings.senses.items()
            for key, value in group.model_dump(include=group.MEANING).items()
        },
        "response.fields": [
            field.removeprefix("twist." * response.is_twist) for field in response.fields
        ],
        **{
            f"response.{key}": getattr(response, key)
            for key in ("low", "high", "joints", "max_speed")
        },
        "reward.topic": settings.reward.topic.split("/")[-1],
        "reward.sparse": settings.reward.sparse,
        "learner.past_stimuli": settings.learner.past_stimuli,
        "learner.past_responses": settings.learner.past_responses,
        **{f"learner.predict.{key}": value for key, value in settings.learner.predict},
        "task.kind": settings.task.kind,
    }
    return dict(json.loads(json.dumps(entries)))


def ros_home() -> Path:
    return Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "ltree_ros"


def model_path(settings: Settings, namespace: str) -> Path:
    if settings.model:
        return Path(settings.model).expanduser().resolve()
    digest = hashlib.sha256(json.dumps(meaning(settings), sort_keys=True).encode()).hexdigest()
    return ros_home().resolve() / namespace.strip("/") / f"model-{digest[:10]}.npz"


def new_agent(settings: Settings, sensors: Sensors, actuator: Actuator) -> Agent:
    """A fresh agent. Every sensor must know its size by now."""
    agent = Agent(
        *sensors.bounds(),
        actuator.low,
        actuator.high,
        seed=settings.seed,
        options=settings.learner,
        groups={sensor.name: len(sensor.names) for sensor in sensors.all},
    )
    agent.notes["senses"] = {sensor.name: sensor.names for sensor in sensors.all}
    agent.notes["stimulus_names"] = [name for sensor in sensors.all for name in sensor.names]
    agent.notes["response_names"] = actuator.names
    agent.notes["settings"] = settings.to_parameters()
    return agent


def resume(path: Path, settings: Settings, sensors: Sensors) -> Agent:
    """The model at `path`, to go on with under `settings`; refused if it does not fit them."""
    agent = Agent.load(path)
    if "settings" not in agent.notes:
        raise InputError(f"{path}: the model was not made from a robot's settings")
    saved, present = meaning(Settings.of_model(agent.notes["settings"])), meaning(settings)
    for name, value in present.items():
        if saved.get(name) != value:
            raise InputError(
                f"{path}: the model was learned with {name} = {saved.get(name)}, but the settings "
                f"say {value}; restore that setting, or choose another model"
            )
    for sensor in sensors.all:
        sensor.names = agent.notes["senses"][sensor.name]
    agent.options = settings.learner
    agent.notes["settings"] = settings.to_parameters()
    return agent
