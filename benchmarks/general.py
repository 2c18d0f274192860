"""One set of defaults on the Control Suite and on small robots. Needs the `peers` extra.

Finished runs are kept in benchmarks/runs: delete that folder to measure afresh.
"""

from common import HERE, RUNS, SEEDS, main  # isort: skip

import csv

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

import nuisances
from ltree_ros import Agent
from ltree_ros.arrays import as_columns
from ltree_ros.critic import lookahead
from ltree_ros.training.evaluation import score, score_episodes
from ltree_ros.training.learning import Recipe, Training
from ltree_ros.training.sweep import Sweep, plan

FIVE = SEEDS[:5]
REPEAT = 2  # of the suite's steps, in a decision
SMALL = (
    *("cartpole-balance", "cartpole-swingup", "pendulum-swingup"),
    *("cup-catch", "reacher-easy", "finger-spin"),
)
SMALL_TEST = ("cartpole-swingup-sparse", "acrobot-swingup", "reacher-hard", "finger-turn-easy")
LARGE = ("cheetah-run", "walker-walk")
LARGE_TEST = ("walker-stand", "hopper-stand", "fish-swim", "quadruped-walk")
# Each task's steps, and the episodes that score it.
ROBOTS = {
    "robot_tasks:Quad-v0": (2000, 5),
    "robot_tasks:Pole100-v0": (2000, 3),
    "robot_tasks:Pole25-v0": (500, 3),
    "robot_tasks:EffortfulPole-v0": (1000, 3),
    "robot_tasks:DriftingPendulum-v0": (2000, 20),
    "Reacher-v5": (5000, 50),
    "robot_tasks:ArmNoTip-v0": (5000, 50),
    "robot_tasks:Racer-v0": (1000, 3),
    "robot_tasks:Line-v0": (2000, 5),
    "MountainCarContinuous-v0": (5000, 5),
    "Pendulum-v1": (1000, 20),
}


def means(env, steps, episodes, changes=None):
    """The mean score over the seeds at each of `steps`, and the CPU's milliseconds a step."""
    trials = plan(Recipe(env, changes=changes or {}), {}, FIVE, steps, episodes, True)
    sweep = Sweep(RUNS / "general", trials)
    sweep.run()
    rows, measure = sweep.rows(), "success_rate" if "ArmNoTip" in env else "return"
    scores = [np.mean([row[measure] for row in rows if row["steps"] == at]) for at in steps]
    return [
        *scores,
        np.mean([1e3 * r["cpu_s"] / steps[-1] for r in rows if r["steps"] == steps[-1]]),
    ]


def bro(task, steps):
    """BRO's published score (Nauman et al., 2024), from dojeon-ai/SimbaV2's results."""
    with (HERE / "results" / "published.csv").open() as file:
        wanted = {"method": "BRO", "task": task, "suite_steps": str(steps)}.items()
        return next(float(row["return"]) for row in csv.DictReader(file) if wanted <= row.items())


def suite(tasks, steps, changes=None):
    """For each task: our scores at the suite's `steps`, our CPU, and BRO at 25,000 and 50,000."""
    decisions = [count // REPEAT for count in steps]
    table = {
        task: [
            *means(f"control_suite:Suite/{task}-v0", decisions, 5, changes),
            *(bro(task, count) for count in (25_000, 50_000)),
        ]
        for task in tasks
    }
    return table | {"mean": np.mean(list(table.values()), axis=0).tolist()}


def small():
    return suite(SMALL, [12_500, 25_000])


def small_test():
    return suite(SMALL_TEST, [12_500, 25_000])


def large():
    return suite(LARGE, [25_000, 50_000])


def large_test():
    return suite(LARGE_TEST, [25_000, 50_000])


def tree_alone():
    return suite(SMALL, [12_500], {"learner.polish": False})


def _without_tree(task, seed):
    training = Recipe(f"control_suite:Suite/{task}-v0", changes={"seed": seed}).start()
    training.run(12_500 // REPEAT)
    agent, rng = training.agent, np.random.default_rng(seed)
    policy, critic = agent.policy, agent.policy.critic

    def respond(stimulus):
        noise = rng.uniform(-1, 1, agent.response_size)
        state = as_columns(policy.state_of(stimulus))
        found = lookahead.probe(critic, policy.controllers.holding(noise), state)
        return agent.bounds.from_unit(noise + lookahead.best_offsets(critic, *found)[:, 0])

    return score_episodes(training.env, respond, 0, 5)["return"]


def tree_replaced():
    """The whole learns. It is then scored with noise in place of the tree's proposals."""
    table = {
        task: np.mean(Parallel(-1)(delayed(_without_tree)(task, seed) for seed in FIVE))
        for task in SMALL
    }
    return table | {"mean": np.mean(list(table.values()))}


def robots():
    """At each task's steps, and at twice as many."""
    return {env: means(env, [steps, 2 * steps], runs) for env, (steps, runs) in ROBOTS.items()}


def with_nuisances():
    """At one and a half times each task's steps."""
    budgets = {env.split(":")[-1]: budget for env, budget in ROBOTS.items()}
    return {
        f"{kind}-{task}": means(
            f"nuisances:Nuisance/{kind}-{task}", [budgets[task][0] * 3 // 2], budgets[task][1]
        )[0]
        for task in nuisances.TASKS
        for kind in nuisances.KINDS
    }


def _tenth_minute(seed):
    training = Recipe(changes={"seed": seed}).start()
    training.run(6000)
    agent, rows = training.agent, training.agent.memory.rows[-600:]
    span = agent.bounds.response_high[1] - agent.bounds.response_low[1]
    changes = abs(np.diff(rows["applied"][:, 1])).mean() / span
    return np.nanmean(rows["reward"]), score(agent)["mean_reward"], changes


def _joint_speed(seed):
    """The fastest joint's, over the last second of each of 20 frozen episodes."""
    env, speeds = gym.make("robot_tasks:Arm-v0"), []
    agent = Agent.for_env(env, seed)
    Training(env, agent, seed).run(5000)
    for episode in range(20):
        stimulus, _ = env.reset(seed=episode + 1_000_000)
        for step in range(50):
            response = agent.act(stimulus, explore=False)
            stimulus, *_ = env.step(response)
            speeds += [abs(response).max()] * (step >= 40)
    return np.mean(speeds)


def calm():
    """The demo's robot in its tenth minute, still learning; and an arm at its target."""
    learning, frozen, changes = np.mean(Parallel(-1)(map(delayed(_tenth_minute), FIVE)), axis=0)
    return {
        "share_of_frozen_reward": learning / frozen,
        "turn_change_share_of_range": changes,
        "arm_rad_s": np.mean(Parallel(-1)(map(delayed(_joint_speed), FIVE))),
    }


if __name__ == "__main__":
    suites = small, small_test, large, large_test, tree_alone, tree_replaced
    main(__doc__, *suites, robots, with_nuisances, calm)
