"""`ltree demo`: the simulator, reward and controller nodes, then a before and after."""

import json
import os
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ltree_ros.agent import Agent
from ltree_ros.cli.ros import has_ros
from ltree_ros.cli.shared import progress_bar, recipe_of
from ltree_ros.cli.train import learn
from ltree_ros.errors import InputError
from ltree_ros.report.paths import draw_paths
from ltree_ros.report.scene import Scene
from ltree_ros.robot import demo as isolation
from ltree_ros.robot.model_lock import lock_model
from ltree_ros.robot.models import new_agent
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.warm_up import warm_up
from ltree_ros.training.evaluation import Frozen, drives, summarise
from ltree_ros.training.learning import Training
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.body import Body
from ltree_sim.rover import Rover

RUNS = 5


def demo(options: Namespace) -> dict[str, Any]:
    recipe = recipe_of(options)
    training = recipe.start(options.model if options.model and options.model.exists() else None)
    assert isinstance(training.env, RobotEnv)
    scene = _scene(training.env.body, options)
    training.after_step = scene.follow if scene else training.after_step
    _say("Preparing the kernels; the first time, they are compiled.")
    warm_up(bool(training.agent.history.predictive))
    folder = isolation.new_folder()
    model = (options.model or folder / "model.npz").resolve()
    uses_ros = has_ros() and not options.no_ros
    if uses_ros:
        speed = options.speed or 0.0
        changes = recipe.changes | isolation.overrides(model, None, speed)
        _learn_over_ros(
            training, replace(recipe, changes=changes).settings(), options.steps, speed, folder
        )
        with lock_model(model):
            training.agent = Agent.load(model)
            training.save(model)
    else:
        why = "" if options.no_ros else ", because rclpy is not installed"
        _say(f"Running the same learner without ROS{why}.")
        learn(training, options.steps, model)
    if scene and options.record:
        scene.save(options.record)

    agent = training.agent
    _say("Driving before and after, with the guard off.")
    env = replace(recipe, changes=recipe.changes | {"guard.enabled": False}).robot_env()
    novice = new_agent(env.settings, env.sensors, env.actuator)
    runs = {
        "before": drives(env, novice.act, 0, RUNS),
        "after": drives(env, Frozen(agent), 0, RUNS),
    }
    result: dict[str, Any] = {name: summarise(driven) for name, driven in runs.items()}
    result |= {
        "ros": uses_ros,
        "steps": agent.steps,
        "training_collisions": training.collisions,
        "model": str(model),
    }
    if isinstance(env.body, Rover):
        panels = {
            when: ([run.path for run in driven], [crash for run in driven for crash in run.crashes])
            for when, driven in runs.items()
        }
        result["picture"] = str(folder / "paths.png")
        draw_paths(env.body.world.grid, panels).savefig(result["picture"], dpi=110)
    return result


def _say(text: str) -> None:
    print(text, file=sys.stderr)


def _scene(body: Body, options: Namespace) -> Scene | None:
    if not (options.watch or options.record):
        return None
    if not isinstance(body, Rover):
        raise InputError("--watch and --record show only a robot that drives")
    if (record := options.record) and (record.exists() or not os.access(record.parent, os.W_OK)):
        raise InputError(f"{record}: exists or cannot be written; choose another name")
    return Scene(body, options.steps, options.watch, options.record is not None)


def _learn_over_ros(
    training: Training, settings: Settings, steps: int, speed: float, folder: Path
) -> None:
    """The training's simulated body is driven by the controller node, which saves the model."""
    os.environ.update(isolation.local_only(os.environ.get("ROS_DISTRO")))
    from ltree_ros.nodes.process import ros_process
    from ltree_ros.nodes.simulation import Simulation

    env = training.env
    assert isinstance(env, RobotEnv)
    settings_file = folder / "settings.yaml"  # JSON is YAML
    settings_file.write_text(
        json.dumps({"/**": {"ros__parameters": settings.to_parameters()}}, indent=2)
    )
    namespace = f"{isolation.NAMESPACE}_{os.getpid()}"
    ros_args = ["--ros-args", "-r", f"__ns:={namespace}", "--params-file", str(settings_file)]
    for topic, inside in isolation.remappings(settings):
        ros_args += ["-r", f"{topic}:={inside}"]
    _say(f"Starting the simulator, reward and controller nodes in {namespace}, on localhost only.")

    with ExitStack() as stack:
        process = stack.enter_context(ros_process(ros_args))
        simulation = Simulation(env.ready_body(), env.robot.topics, speed)
        logs = {command: folder / f"{command}.log" for command in ("reward", "node")}
        children = {
            log: stack.enter_context(_child([command, *ros_args], log))
            for command, log in logs.items()
        }
        bar, followed = stack.enter_context(progress_bar(steps)), 0

        def is_done() -> bool:
            nonlocal followed
            if simulation.steps > followed:
                followed += 1
                training.follow()
            for log, child in children.items():
                if child.poll() is not None:
                    last_line = "".join(log.read_text().splitlines()[-1:])
                    raise InputError(f"{last_line.removeprefix('ltree: error: ')} (see {log})")
            if simulation.steps >= bar.n + 10:
                bar.set_postfix_str(simulation.describe(), refresh=False)
                bar.update(simulation.steps - bar.n)
            return simulation.steps >= steps

        simulation.run(process, is_done)
        if process.is_quitting:
            raise KeyboardInterrupt
    training.collisions = getattr(env.body, "collisions", 0)


@contextmanager
def _child(arguments: list[str], log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with log.open("wb") as output:
        # In the user's folder, `-m` might find a checkout or a workspace of the same name.
        command = [sys.executable, "-m", "ltree_ros", *arguments]
        child = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent)
    try:
        yield child
    finally:
        child.send_signal(signal.SIGINT)
        try:
            child.wait(10)
        except subprocess.TimeoutExpired:
            child.kill()
