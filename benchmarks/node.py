"""The real controller node over DDS: its timing, its endurance, and its learning."""

from stage import CONTROLLER, Stage  # isort: skip

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from common import HERE, SEEDS, main, map_file
from driving import DEMO_MAPS, pooled
from ltree_ros import Agent
from ltree_ros.training.evaluation import score
from ltree_ros.training.learning import Recipe

SCRATCH = tempfile.TemporaryDirectory()


def full_model(name):
    training, path = Recipe().start(), Path(SCRATCH.name, name)
    training.run(training.agent.options.memory)
    training.agent.save(path)
    return path


def _percentiles(latencies):
    return {
        "median_ms": 1e3 * np.median(latencies),
        "p99_ms": 1e3 * np.quantile(latencies, 0.99, method="higher"),
    }


def latency():
    """At 50 Hz, in turns. The node starts from nothing, so it regrows every second or two."""
    ours, echo, times = Stage("ours"), Stage("echo"), {"node": [], "echo": []}
    model = Path(SCRATCH.name, "latency")
    with (
        ours.running(CONTROLLER, rate=50, model=model),
        echo.running([sys.executable, HERE / "echo_node.py"]),
    ):
        for _ in range(6):
            for name, stage in ("node", ours), ("echo", echo):
                stage.until_moving()
                times[name] += list(stage.paced(520, 0.02)[20:])
    node, floor = _percentiles(times["node"]), _percentiles(times["echo"])
    return {"node": node, "echo": floor, "ratios": [node[name] / floor[name] for name in node]}


def hundred_hertz():
    stage = Stage("fast")
    with stage.running(CONTROLLER, rate=100, model=full_model("fast")):
        stage.until_moving(0.01)
        latencies = stage.paced(10_000, 0.01)
    return {"share_within_period": np.mean(latencies < 0.01), **_percentiles(latencies)}


def settled_cpu():
    """Over 100 s, which hold four regrowths of a full memory and three saves."""
    stage = Stage("settled")
    with stage.running(CONTROLLER, model=full_model("settled")) as process:
        stage.until_moving(0.1)
        (meter := psutil.Process(process.pid)).cpu_percent()
        stage.paced(1000, 0.1)
        return {"percent_of_a_core": meter.cpu_percent()}


def first_command():
    stage, model, times = Stage("start"), full_model("start"), []
    for _ in range(7):
        began = time.perf_counter()
        with stage.running(CONTROLLER, model=model):
            stage.until_moving()
            times.append(time.perf_counter() - began)
        stage.paced(5, 0.1)
    return {"median_s": np.median(times), "worst_s": max(times)}


def kills(count=200, interval=0.05, rate=100):
    """Every other kill waits for a save to be under way."""
    stage, model, rng = Stage("kills"), full_model("kills"), np.random.default_rng(0)
    losses, during_saves, steps = [], 0, Agent.load(model).steps
    for kill in range(count):
        with stage.running(CONTROLLER, model=model, save_interval=interval, rate=rate) as process:
            stage.until_moving(1 / rate)
            driven = len(stage.paced(rng.integers(10, 40), 1 / rate))
            while kill % 2 and not any(model.parent.glob(".kills.*.part")):
                driven += len(stage.paced(1, 1 / rate))
            process.kill()
        during_saves += any(model.parent.glob(".kills.*.part"))
        before, steps = steps, Agent.load(model).steps
        losses.append((driven - (steps - before)) / rate)
        stage.paced(3, 1 / rate)
    return {
        "opened": len(losses),
        "during_saves": during_saves,
        "save_interval_s": interval,
        "median_loss_s": np.median(losses),
        "worst_loss_s": max(losses),
    }


def day(hours=24):
    """A figure for each robot-hour. CPU time shows drift even on a machine that is busy."""
    stage, figures = Stage("day", Recipe(map=map_file("aws_small_house"))), []
    model = Path(SCRATCH.name, "day")
    with stage.running(CONTROLLER, model=model, lockstep=True, use_sim_time=True) as process:
        stage.until_moving(lockstep=True)
        meter = psutil.Process(process.pid)
        for _ in range(hours):
            distance, cpu = stage.body.distance, sum(meter.cpu_times()[:2])
            latency = np.median([stage.step(30, lockstep=True) for _ in range(36_000)])
            speed, cpu = (stage.body.distance - distance) / 3600, sum(meter.cpu_times()[:2]) - cpu
            figures.append([speed, 1e3 * latency, cpu / 36, meter.memory_info().rss / 2**20])
            print(f"hour {len(figures)}: {speed:.3f} m/s", file=sys.stderr)
    names = ("speed", "latency_ms", "cpu_ms_a_step", "memory_mib")
    result = dict(zip(names, np.transpose(figures).tolist(), strict=True))
    return result | {"collisions": stage.body.collisions}


def _learn_over_ros(name, seed, speed):
    model = Path(SCRATCH.name, f"{name}-{seed}-{speed}")
    options = f"--steps 3000 --json --seed {seed} --speed {speed}".split()
    command = [*CONTROLLER[:-1], "demo", "--map", map_file(name), "--model", model, *options]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return result, Agent.load(model)


def _learning(speed, at_a_time):
    """Five seeds in each map."""
    with ThreadPoolExecutor(at_a_time) as pool:
        runs = {
            name: [pool.submit(_learn_over_ros, name, seed, speed) for seed in SEEDS[:5]]
            for name in DEMO_MAPS
        }
    return {
        name: pooled(
            [result | score(agent, guarded=False) for result, agent in map(Future.result, each)]
        )
        for name, each in runs.items()
    }


def learning_in_lock_step():
    return _learning(0, 1)


def learning_in_real_time():
    return _learning(1, 10)


if __name__ == "__main__":
    main(
        __doc__,
        latency,
        hundred_hertz,
        settled_cpu,
        first_command,
        kills,
        day,
        learning_in_lock_step,
        learning_in_real_time,
    )
