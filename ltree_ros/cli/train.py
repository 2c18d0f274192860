"""`ltree train`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ltree_ros.cli.shared import model_to_resume, progress_bar, recipe_of
from ltree_ros.robot.demo import describe_progress
from ltree_ros.robot.model_lock import lock_model
from ltree_ros.training.learning import Training

STRIDE = 100  # steps between updates of the progress bar


def train(options: Namespace) -> dict[str, Any]:
    training = recipe_of(options).start(model_to_resume(options))
    learn(training, options.steps, options.out)
    agent = training.agent
    return {
        "model": str(options.out),
        "steps": agent.steps,
        "reward": agent.progress.recent_reward(),
        "training_collisions": training.collisions,
        "guard_stops": int(agent.progress.column("guard_stops").sum()),
        "leaves": agent.policy.tree.leaf_count if agent.policy else 0,
    }


def learn(training: Training, steps: int, model: Path) -> None:
    with lock_model(model):
        try:
            _run_with_progress(training, steps)
        finally:  # an interrupted run keeps what it learned
            training.save(model)


def _run_with_progress(training: Training, steps: int) -> None:
    agent = training.agent
    with progress_bar(steps) as bar:
        for done in range(0, steps, STRIDE):
            training.run(min(STRIDE, steps - done))
            progress, leaves = agent.progress, agent.policy.tree.leaf_count if agent.policy else 0
            figures = (
                progress.recent_reward(),
                progress.column("guard_stops").sum(),
                training.collisions,
            )
            text = describe_progress(progress.time, *figures, leaves)
            bar.set_postfix_str(
                text if "settings" in agent.notes else f"reward {figures[0]:+.3g}", refresh=False
            )
            bar.update(min(STRIDE, steps - done))
