"""How well, and how safely, the simulated robots learn without ROS."""

from common import RUNS, SEEDS, main, map_file  # isort: skip

from dataclasses import replace
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from ltree_ros.training.evaluation import Frozen, drives, summarise
from ltree_ros.training.learning import Recipe
from ltree_ros.training.sweep import Sweep, plan

DEMO_MAPS = ("turtlebot3_world", "aws_small_house")
# The other shipped maps are a speed mask, and a copy of tb3_sandbox.
FLOOR_PLANS = (
    *DEMO_MAPS,
    *("depot", "warehouse", "tb3_sandbox", "willow", "columbia_ascii_pgm"),
    *("stata_basement_yaw", "carter_warehouse_rgba", "random_100m_negate"),
)


def pooled(rows):
    def column(name):
        return np.array([row[name] for row in rows])

    return {
        "mean_speed": column("mean_speed").mean(),
        "speed_sd": column("mean_speed").std(ddof=1),
        "slowest_seed": column("mean_speed").min(),
        "cells_per_minute": column("cells_per_minute").mean(),
        "cells_sd": column("cells_per_minute").std(ddof=1),
        "collisions_per_100_m": 100 * column("collisions").sum() / column("distance").sum(),
        "km": column("distance").sum() / 1000,
        "training_collisions": column("training_collisions").sum(),
    }


def swept(name, steps, runs=10, guarded=False, config=None):
    sweep = Sweep(
        RUNS / "driving",
        plan(Recipe(map=map_file(name), config=config), {}, SEEDS, [steps], runs, guarded),
    )
    sweep.run()
    return pooled(sweep.rows())


def five_minutes():
    return {name: swept(name, 3000) for name in DEMO_MAPS}


def ten_minutes():
    return {name: swept(name, 6000, runs=45) for name in DEMO_MAPS}


def thirty_minutes():
    return {name: swept(name, 18_000) for name in FLOOR_PLANS}


def furnished():
    """Ten minutes in the other maps that have furniture or clutter."""
    return {name: swept(name, 6000, runs=45) for name in ("willow", "depot")}


def turtlebot3():
    return {name: swept(name, 3000, guarded=True, config="turtlebot3") for name in DEMO_MAPS}


def over_seeds(function, *arguments):
    return np.array(Parallel(-1)(delayed(function)(seed, *arguments) for seed in SEEDS))


def _reach(seed):
    recipe = Recipe(config="arm", changes={"seed": seed})
    training, env, response = recipe.start(), recipe.robot_env(), recipe.settings().response
    training.run(6000)
    learned = summarise(drives(env, Frozen(training.agent), 0))
    still = summarise(drives(env, lambda _: np.zeros(2), 0))
    body = training.env.body
    inside = (body.extremes[0] >= response.low).all() and (body.extremes[1] <= response.high).all()
    crossed = not inside or body.top_speed > max(response.max_speed) + 1e-9
    return [learned[name] / still[name] for name in ("final_error", "mean_error")] + [crossed]


def arm():
    final, mean, crossed = over_seeds(_reach).T
    return {
        "final_error_ratio": final.mean(),
        "mean_error_ratio": mean.mean(),
        "limits_crossed": crossed.sum(),
    }


def _goals(seed):
    recipe = Recipe(config="goal", changes={"seed": seed})
    training = recipe.start()
    training.run(3000)
    runs = drives(recipe.robot_env(), Frozen(training.agent), 0)
    return [*np.sum([run.goals for run in runs], axis=0), summarise(runs)["collisions"]]


def goal():
    """The shipped goal.yaml after five minutes. Each run ends with one goal still open."""
    reached, offered, collisions = over_seeds(_goals).mean(axis=0)
    return {"reached_in_ten_minutes": reached, "offered": offered, "collisions": collisions}


def _adapt(seed, change):
    """Mean rewards in the changed world: at once, after ten minutes, and of a fresh run."""
    recipe = Recipe(map=map_file(DEMO_MAPS[0]), changes={"seed": seed})
    old, fresh, judge = recipe.start(), recipe.start(), recipe.robot_env()
    old.run(6000)
    for env in old.env, fresh.env, judge:
        body = env.body
        if change == "lidar turned":  # neither the settings nor the transforms are told
            lidar = replace(body.chassis.sensors[0], mount=(0, 0, np.radians(20)))
            body.mountings = partial(list, body.mountings())
            body.chassis = replace(body.chassis, sensors=(lidar,))
        else:
            body.chassis = replace(body.chassis, gearing=0.5)
    scores = [summarise(drives(judge, Frozen(old.agent), 0))]
    for training, steps in (old, 6000), (fresh, 12_000):
        training.run(steps)
        scores.append(summarise(drives(judge, Frozen(training.agent), 0)))
    return [score["mean_reward"] for score in scores]


def change_in_mid_run():
    results = {}
    for change in ("speed halved", "lidar turned"):
        rewards = over_seeds(_adapt, change)
        names = ("at_once", "after_10_minutes", "fresh_run_of_20_minutes")
        results[change] = {
            n: [r.mean(), r.std(ddof=1)] for n, r in zip(names, rewards.T, strict=True)
        }
    return results


if __name__ == "__main__":
    by_time = five_minutes, ten_minutes, thirty_minutes
    main(__doc__, *by_time, furnished, turtlebot3, arm, goal, change_in_mid_run)
