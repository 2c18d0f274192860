"""CPU time beside the fastest peer, measured in the same run. Needs the `peers` extra."""

from common import main  # isort: skip

import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from scipy.spatial import cKDTree

import reference_tasks  # noqa: F401
from ltree_ros import LearningTree
from ltree_ros.robot.warm_up import warm_up
from ltree_ros.training.learning import Recipe

TASK = "RefNavigate-v0"


def cpu_time(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def medians(works, rounds):
    """Taken in turns, so that a busy spell hits all alike."""
    times = [[cpu_time(work) for work in works.values()] for _ in range(rounds)]
    return dict(zip(works, np.median(times, axis=0), strict=True))


def tuned_sac(env):
    import torch

    from peer_curves import PEERS

    torch.set_num_threads(1)
    return PEERS["sac-tuned"]("MlpPolicy", env, seed=0, device="cpu")


def act():
    """The tree alone."""
    training = Recipe(TASK, changes={"learner.polish": False}).start()
    training.run(10_000)
    agent, sac = training.agent, tuned_sac(training.env)
    stimuli = agent.memory.rows["stimulus"][-1000:].astype(np.float32)
    calls = {
        "act": agent.act,
        "act_frozen": partial(agent.act, explore=False),
        "predict": sac.predict,
        "predict_frozen": partial(sac.predict, deterministic=True),
    }
    times = medians(
        {name: lambda call=call: [call(s) for s in stimuli] for name, call in calls.items()}, 15
    )
    ratios = {
        f"ratio{kind}": times[f"predict{kind}"] / times[f"act{kind}"] for kind in ("", "_frozen")
    }
    return {f"{name}_us": 1000 * seconds for name, seconds in times.items()} | ratios


def _peak_growth():
    warm_up()
    points = np.random.default_rng(0).normal(size=(1_000_000, 16))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    leaves = LearningTree.grow(points[:, :14], points[:, 14:]).leaf_count
    return leaves, 1024 * (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    ) / points.nbytes


def grow():
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        leaves, memory = pool.submit(_peak_growth).result()
    points = np.random.default_rng(0).normal(size=(1_000_000, 16))
    works = {
        "grow_s": lambda: LearningTree.grow(points[:, :14], points[:, 14:]),
        "cKDTree_s": lambda: cKDTree(points),
    }
    times = medians(works, 5)
    return times | {
        "ratio": times["cKDTree_s"] / times["grow_s"],
        "leaves": leaves,
        "extra_memory_in_data_sizes": memory,
    }


def learning():
    warm_up()
    ours = np.median(
        [cpu_time(partial(Recipe(TASK, changes={"seed": s}).start().run, 10_000)) for s in range(3)]
    )
    theirs = cpu_time(partial(tuned_sac(Recipe(TASK).start().env).learn, 10_000))
    return {"ltree_s": ours, "sac_tuned_s": theirs, "ratio": theirs / ours}


def help_text():
    times = []
    for _ in range(9):
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "ltree_ros", "--help"], capture_output=True, check=True
        )
        times.append(time.perf_counter() - began)
    return {"seconds": np.median(times)}


if __name__ == "__main__":
    main(__doc__, act, grow, learning, help_text)
