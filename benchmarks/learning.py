"""Robot time beside deep RL. Runs whatever is missing, then rewrites parts of docs/learning.md.

The product's runs are sweeps, kept in benchmarks/runs: delete that folder to measure afresh. The
peers' curves take hours, so they are kept in benchmarks/results/peers.jsonl. More of them are read
from reference/curves.jsonl beside the folder that LTREE_DATA names, if it is there.
"""

from common import HERE, RUNS, SEEDS, data  # isort: skip

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from functools import cache

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import reference_tasks
from ltree_ros.training.learning import Recipe
from ltree_ros.training.sweep import Sweep, plan

PEER_FILE, DOCS = HERE / "results" / "peers.jsonl", HERE.parent / "docs"
EPISODES = 50
EARLY = [500, 1000, 1500, 2000, 2500, 3000, 4000, 5000, 10_000]
LATE = [20_000, 50_000]
LIDAR = ["RefWander-v0", "RefNavigate-v0", "RefSluggish-v0"]
RACES = [*LIDAR, "Pendulum-v1", "InvertedPendulum-v5", "Reacher-v5"]
NOISY = "noisy_task:RefNavigateNoisy-v0"
TASKS = [*RACES, "MountainCarContinuous-v0", "Hopper-v5"]
PEERS = ["sac", "sac-tuned", "crossq-tuned", "ppo"]
PARTS = {
    "thesis's tree alone": {"learner.critic": False},
    "tree grown with the critic": {"learner.polish": False},
}


def measure_of(task):
    return "success_rate" if "Navigate" in task or "Sluggish" in task else "return"


def race_length(task):
    return 5000 if task == "Pendulum-v1" else 10_000


def curve(rows, measure):
    """Each checkpoint's scores, one for each seed."""
    scores = defaultdict(list)
    for row in rows:
        scores[row["steps"]].append(row[measure])
    return dict(sorted(scores.items()))


def ours(task, checkpoints, changes=None):
    env = f"reference_tasks:{task}" if task in LIDAR else task
    episodes = (
        10 if task in ("InvertedPendulum-v5", "MountainCarContinuous-v0", "Hopper-v5") else EPISODES
    )
    sweep = Sweep(
        RUNS / "learning",
        plan(Recipe(env, changes=changes or {}), {}, SEEDS, checkpoints, episodes, True),
    )
    sweep.run()
    return sweep.rows()


def whole(task):
    return ours(task, (EARLY if task in RACES else EARLY[-2:]) + LATE)


def peer_name(peer, task, has_same_inputs):
    """A peer that was given the agent's inputs is another peer, where those are not the task's."""
    return f"{peer}, same inputs" if has_same_inputs and task in LIDAR else peer


def peer_rows(task):
    rows = defaultdict(list)
    files = [
        file for file in (PEER_FILE, data().parent / "reference/curves.jsonl") if file.exists()
    ]
    for row in (json.loads(line) for file in files for line in file.read_text().splitlines()):
        if row["task"].endswith(task) and row["peer"] in PEERS:
            rows[peer_name(row["peer"], task, row["task"] != task)].append(row)
    return dict(sorted(rows.items()))


def peer_checkpoints(peer, task):
    if peer == "ppo":
        return [2048, 4096, 10_240]
    if task not in RACES:
        return [5000, 10_000, 20_000]
    return [step for step in EARLY if step <= race_length(task)]


def run_missing_peers():
    """Three seeds of each, on the inputs that the agent gets."""
    wanted = [(peer, task) for task in RACES for peer in PEERS] + [("sac", "Hopper-v5")]
    for peer, task in wanted:
        done = {row["seed"] for row in peer_rows(task).get(peer_name(peer, task, True), [])}
        steps = peer_checkpoints(peer, task)
        for seed in sorted({0, 1, 2} - done):
            command = [sys.executable, HERE / "run_peer.py", peer, task, *map(str, [seed, *steps])]
            lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            with PEER_FILE.open("a") as file:
                file.write(lines)


@cache
def random_play(task):
    space = gym.make(task).action_space
    space.seed(0)
    return reference_tasks.evaluate(task, lambda _: space.sample(), EPISODES)[measure_of(task)]


def half_width(scores):
    return stats.sem(scores) * stats.t.ppf(0.975, len(scores) - 1) if len(scores) > 1 else 0.0


def shown(scores):
    digits = 2 if abs(np.mean(scores)) < 2 else 1 if abs(np.mean(scores)) < 30 else 0
    return f"{np.mean(scores):.{digits}f}" + f" ± {half_width(scores):.{digits}f}" * (
        len(scores) > 1
    )


def reached(scores, level):
    """The first checkpoint at which the mean is at `level`, as is the next, if there is one."""
    steps = list(scores)
    above = [np.mean(scores[step]) >= level for step in steps] + [True]
    return next(
        (step for index, step in enumerate(steps) if above[index] and above[index + 1]), None
    )


def nearest(scores, steps):
    """PPO's checkpoints are multiples of 2,048."""
    return next((scores[step] for step in scores if steps <= step <= 1.03 * steps), None)


def table(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def race_table():
    rows = []
    for task in RACES:
        curves = {name: curve(runs, measure_of(task)) for name, runs in peer_rows(task).items()}
        finals = {name: nearest(scores, race_length(task)) or [] for name, scores in curves.items()}
        best = max(
            (name for name in finals if len(finals[name]) >= 3),
            key=lambda name: np.mean(finals[name]),
        )
        level = random_play(task) + 0.95 * (np.mean(finals[best]) - random_play(task))
        theirs, mine = (
            reached(curves[best], level),
            reached(curve(whole(task), measure_of(task)), level),
        )
        ratio = f"{mine / theirs:.2f}" if mine else "never"
        rows.append(
            [task, best, shown([level]), f"{theirs:,}", f"{mine:,}" if mine else "never", ratio]
        )
    return table(["Task", "Best peer", "Level", "Its steps", "Our steps", "Ratio"], rows)


def score_table():
    rows, columns = [], [1000, 2000, 5000, 10_000, 20_000]
    for task in TASKS:
        for name, runs in ({"**ltree**": whole(task)} | peer_rows(task)).items():
            scores, crashes = (
                curve(runs, measure_of(task)),
                nearest(curve(runs, "collision_rate"), 10_000),
            )
            cells = [shown(found) if (found := nearest(scores, step)) else "" for step in columns]
            seeds = len({row["seed"] for row in runs})
            rows.append(
                [
                    task,
                    name,
                    seeds,
                    *cells,
                    f"{np.mean(crashes):.1%}" if crashes and task in LIDAR else "",
                ]
            )
    return table(
        ["Task", "Learner", "Seeds", *(f"{step:,}" for step in columns), "Collisions"], rows
    )


def parts_table():
    rows, steps = [], [2000]
    for task in RACES:
        runs = [ours(task, steps, changes) for changes in PARTS.values()] + [whole(task)]
        curves = [curve(each, measure_of(task)) for each in runs]
        rows += [[task, f"{step:,}", *(shown(each[step]) for each in curves)] for step in steps]
    return table(["Task", "Steps", *PARTS, "the whole"], rows)


def collapse_table():
    rows = []
    for task in TASKS:
        scores = curve(whole(task), measure_of(task))
        *earlier, last = (np.mean(values) for values in scores.values())
        kept = (last - random_play(task)) / (max(earlier) - random_play(task))
        rows.append(
            [
                task,
                shown([random_play(task)]),
                shown([max(earlier)]),
                shown(scores[LATE[-1]]),
                f"{kept:.0%}",
            ]
        )
    return table(["Task", "Random play", "Best earlier", "At 50,000", "Kept"], rows)


def noise_line():
    plain, noisy = (
        reached(curve(rows, "success_rate"), 0.9)
        for rows in (whole(LIDAR[1]), ours(NOISY, EARLY[:-2]))
    )
    return f"RefNavigate reaches 0.90 in {plain} steps, and in {noisy} with 20 channels of noise."


def plot():
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    colours = {"ltree": "black"} | {peer: f"C{index}" for index, peer in enumerate(PEERS)}
    for axes, task in zip(figure.subplots(2, 3).flat, RACES, strict=True):
        for name, runs in ({"ltree": whole(task)} | peer_rows(task)).items():
            scores = {
                k: v
                for k, v in curve(runs, measure_of(task)).items()
                if k <= 1.03 * race_length(task)
            }
            means, widths = (
                np.array([f(v) for v in scores.values()]) for f in (np.mean, half_width)
            )
            style = {
                "color": colours[name.split(",")[0]],
                "linestyle": "--" if "," in name else "-",
            }
            axes.plot(list(scores), means, marker=".", label=name, **style)
            if name == "ltree":
                axes.fill_between(
                    list(scores), means - widths, means + widths, color="black", alpha=0.15
                )
        axes.set(title=task, xlabel="steps", ylabel=measure_of(task).replace("_", " "))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(DOCS / "learning.png", dpi=90)


def write_docs(parts):
    """Replace what stands between each pair of markers."""
    page = DOCS / "learning.md"
    text = page.read_text()
    for make in parts:
        marker = f"<!-- {make.__name__} -->"
        before, _, after = text.split(marker)
        text = f"{before}{marker}\n{make()}\n{marker}{after}"
        page.write_text(text)
    plot()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip-peers", action="store_true", help="use only the stored peer curves")
    parts = {
        make.__name__: make
        for make in (race_table, score_table, parts_table, collapse_table, noise_line)
    }
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    options = parser.parse_args()
    if not options.skip_peers:
        run_missing_peers()
    write_docs([parts[name] for name in options.parts or parts])
