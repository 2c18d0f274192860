"""Each feature through each interface, at its usual size and at ten times that, from a cold start.

It prints the rows of a Markdown table. Times are wall seconds, the best of three.
"""

from stage import CONTROLLER, Stage  # isort: skip

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from demonstrations import record_bag
from ltree_ros import Agent, AgentOptions, TDNetwork
from ltree_ros.report.page import render
from ltree_ros.robot.warm_up import warm_up
from ltree_ros.training.learning import Recipe
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.plans import open_plan

NUMBERS = count()
SIZES = {
    "usual": {},
    "long": {"learner.memory": 100_000},
    "wide": {"lidar.sectors": 110},
}


def seconds(work, repeats=3):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def python(*arguments, **environment):
    return lambda: subprocess.run(
        [sys.executable, *(word.replace("#", str(next(NUMBERS))) for word in arguments)],
        check=True,
        capture_output=True,
        env=os.environ | environment,
    )


def ltree(line):
    """`#` becomes a new number each time."""
    return python("-m", "ltree_ros", *line.split())


def shown(figure):
    if isinstance(figure, int):
        return str(figure)
    if figure > 0.1:
        return f"{figure:.2f} s"
    return f"{figure * 1e3:.2g} ms" if figure > 1e-3 else f"{figure * 1e6:.0f} µs"


def row(name, *figures):
    print(f"| {name} | {' | '.join(map(shown, figures))} |", flush=True)


@cache
def make_model(name):
    """With a full memory, and 200 steps short of its next regrowth."""
    training = Recipe(changes=SIZES[name]).start()
    training.run(10_000)
    agent, room = training.agent, training.agent.options.memory
    agent.memory.extend(np.tile(agent.memory.rows, room // 10_000 - 1))
    agent.policy = agent.plan_regrowth()()
    training.run(room // 10 - 200)
    training.save(Path(name))
    return agent


def make_map(name, side):
    free = open_plan("rooms").is_free
    tiled = np.tile(free, (side // len(free) + 1,) * 2)[:side, :side]
    Image.fromarray(254 * tiled.astype(np.uint8)).save(f"{name}.png")
    facts = "resolution: 0.025, origin: [0, 0, 0], negate: 0, occupied_thresh: 0.65"
    Path(f"{name}.yaml").write_text(f"{{image: {name}.png, {facts}, free_thresh: 0.19}}")


def per_stimulus(call, agent):
    stimuli = agent.memory.rows["stimulus"][-1000:]
    return seconds(lambda: [call(agent, stimulus) for stimulus in stimuli]) / len(stimuli)


def models():
    agents = {name: make_model(name) for name in SIZES}
    for name, call in ("act", Agent.act), ("explain", Agent.explain):
        row(f"`agent.{name}`", *(per_stimulus(call, agent) for agent in agents.values()))
    works = {
        "A regrowth": lambda name, agent: agent.plan_regrowth(),
        "`agent.save`": lambda name, agent: agent.plan_save("copy"),
        "`Agent.load`": lambda name, agent: lambda: Agent.load(name),
        "A report, from Python": lambda name, agent: lambda: render(agent, name),
        "Python: start, load, act once": lambda name, agent: python(
            "-c",
            f"from ltree_ros import Agent; a = Agent.load('{name}'); a.act([1] * a.stimulus_size)",
        ),
        "`ltree inspect`": lambda name, agent: ltree(f"inspect {name}"),
        "`ltree report`": lambda name, agent: ltree(f"report {name} --out page.html"),
        "`ltree evaluate`": lambda name, agent: ltree(f"evaluate {name}"),
    }
    for title, work in works.items():
        row(title, *(seconds(work(*named)) for named in agents.items()))


def time_node(name):
    """Its start, then 1,000 scans at 50 Hz, among which fall a regrowth and several saves."""
    make_model(name)
    stage, starts = Stage(name), []
    for scans in (0, 0, 1000):
        settings = SIZES[name] | {"model": shutil.copy(name, "driven"), "save_interval": 5}
        began = time.perf_counter()
        with stage.running(CONTROLLER, rate=50, **settings) as process:
            stage.until_moving()
            starts.append(time.perf_counter() - began)
            meter = psutil.Process(process.pid)
            cpu = sum(meter.cpu_times()[:2])
            latencies = stage.paced(scans, 0.02)
            cpu, began = sum(meter.cpu_times()[:2]) - cpu, time.perf_counter()
        stop = time.perf_counter() - began
        stage.paced(5, 0.1)
    return {
        "start to first command": min(starts),
        "scan to command, median": np.median(latencies),
        "scan to command, 99th percentile": np.quantile(latencies, 0.99, method="higher"),
        "commands later than the next scan, of 1,000": int(np.isinf(latencies).sum()),
        "CPU a step": cpu / scans,
        "save and exit": stop,
    }


def node():
    figures = [time_node(name) for name in SIZES]
    for title in figures[0]:
        row(f"The node: {title}", *(each[title] for each in figures))


def inputs():
    for name, side in ("room", 600), ("hall", 1900):
        make_map(name, side)
    for name, steps in ("short", 3600), ("hour", 36_000):
        record_bag(Path(name), steps)
    maps, bags = ("room.yaml", "hall.yaml"), ("short", "hour")
    row("`RobotEnv` in a map", *(seconds(lambda at=at: RobotEnv(world=at)) for at in maps))
    row("`ltree train --map`", *(seconds(ltree(f"train --map {at} --out m#"), 1) for at in maps))
    row("`ltree demo --map`", *(seconds(ltree(f"demo --map {at}"), 1) for at in maps))
    row("`ltree init BAG`", *(seconds(ltree(f"init {bag} --out s#")) for bag in bags))
    row(
        "`ltree teach BAG`",
        *(seconds(ltree(f"teach {bag} --config obstacle --out m#"), 1) for bag in bags),
    )
    rng, steps = np.random.default_rng(0), []
    for network in TDNetwork(2, 1, 3), TDNetwork(2, 10, 3):
        ticks = (
            rng.integers(2, size=5000).tolist(),
            rng.integers(2, size=(5000, network.questions.events)),
        )
        steps.append(seconds(lambda at=network, ticks=ticks: list(map(at.step, *ticks)), 1) / 5000)
    row("`TDNetwork.step`", *steps)
    sizes = [rng.random((rows, 13)) for rows in (10_000, 100_000)]
    pupils = [
        Agent([0] * 11, [1] * 11, [0] * 2, [1] * 2, options=AgentOptions(memory=len(rows)))
        for rows in sizes
    ]
    row(
        "`agent.teach`",
        *(
            seconds(lambda a=a, rows=rows: a.teach(rows[:, :11], rows[:, 11:]), 1)
            for a, rows in zip(pupils, sizes, strict=True)
        ),
    )


def compiling():
    code = (
        "from ltree_ros.robot.warm_up import warm_up; warm_up();"
        "from ltree_ros.training.learning import Recipe; Recipe().start().run(1)"
    )
    row(
        "Compiling all that the demo needs", seconds(python("-c", code, NUMBA_CACHE_DIR="cache"), 1)
    )


if __name__ == "__main__":
    warm_up(predicting=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["ROS_HOME"] = f"{folder}/home"
        for measure in (models, node, inputs, compiling):
            if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
                measure()
