"""What each part of the learner is worth: the same runs, with one part left out at a time.

Finished runs are kept in benchmarks/runs: delete that folder to measure afresh.
"""

from common import RUNS, SEEDS, main  # isort: skip

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from joblib import Memory, Parallel, delayed

from ltree_ros.arrays import Single
from ltree_ros.training.evaluation import score
from ltree_ros.training.learning import Recipe

THREE = SEEDS[:3]
# Each task's steps, and the episodes that score it. They end while learning still shows.
TASKS = {
    "control_suite:Suite/cartpole-swingup-v0": (2500, 2),
    "control_suite:Suite/cup-catch-v0": (2500, 4),
    "control_suite:Suite/reacher-easy-v0": (2500, 4),
    "robot_tasks:Quad-v0": (1000, 3),
    "robot_tasks:EffortfulPole-v0": (500, 2),
    "robot_tasks:ArmNoTip-v0": (2500, 20),
    "robot_tasks:Racer-v0": (600, 2),
    "reference_tasks:RefNavigate-v0": (1000, 20),
    "reference_tasks:RefWander-v0": (1000, 5),
    "MountainCarContinuous-v0": (2500, 2),
}
# What takes the place of each name in ltree_ros, to leave a part out.
PARTS = {
    "nothing": {},
    "curiosity": {"critic.fitting.curiosity": lambda *_: 0.0},
    "caution": {"critic.curiosity.CAUTION": 0.0},
    "mirrors": {"agent.regrowth.with_images": lambda steps, _: steps},
    "angles": {"agent.scaling.find_angles": lambda *given: np.zeros_like(given[-1])},
    "potential": {"critic.outcome.share_of": lambda _: Single(0)},
    "quadratic": {"critic.predictor.Predictor.shares": property(lambda p: 1 + 0 * p.evidence[0])},
    "smoothing": {"critic.improvement.FULL_ERROR": np.inf},
    "kept leaves": {"agent.learning.AGEING": 0.0},
    "chosen starts": {f"agent.learning.{name}": 0.0 for name in ("VALUABLE", "EARLY", "POOR")},
    "spreads by leaf": {"agent.exploration.TILT": 0.0},
}


@Memory(RUNS / "ablation", verbose=0).cache
def _return_without(part, task, seed):
    steps, episodes = TASKS[task]
    with ExitStack() as patches:
        for name, value in PARTS[part].items():
            patches.enter_context(patch(f"ltree_ros.{name}", value))
        training = Recipe(task, changes={"seed": seed}).start()
        training.run(steps)
        return score(training.agent, task, runs=episodes)["return"]


def parts():
    """The mean return on each task, and its standard deviation over the seeds."""
    runs = [(part, task, seed) for part in PARTS for task in TASKS for seed in THREE]
    returns = Parallel(-1)(delayed(_return_without)(*run) for run in runs)
    return {
        part: {
            task: [each.mean(), each.std(ddof=1)] for task, each in zip(TASKS, rows, strict=True)
        }
        for part, rows in zip(PARTS, np.reshape(returns, (len(PARTS), len(TASKS), -1)), strict=True)
    }


if __name__ == "__main__":
    main(__doc__, parts)
