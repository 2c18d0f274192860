"""Worlds and a simulator that come from elsewhere: BARN and IR-SIM."""

from common import SEEDS, data, main  # isort: skip

import json
import math
import tempfile
from pathlib import Path
from types import SimpleNamespace as Fields

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed
from scipy import ndimage

from ltree_ros.robot.models import new_agent
from ltree_ros.training.evaluation import Frozen, drives, summarise
from ltree_ros.training.learning import Recipe, Training
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.chassis import Chassis
from ltree_sim.lidar import Lidar
from ltree_sim.maps import OccupancyGrid
from ltree_sim.rover import Rover
from ltree_sim.world import World

FOOTPRINT = ((0.21, 0.165), (-0.21, 0.165), (-0.21, -0.165), (0.21, -0.165))
JACKAL = {
    "robot.radius": None,
    "robot.footprint": FOOTPRINT,
    "robot.deceleration": 2.5,
    "response.low": [0.0, -1.57],
    "response.high": [0.5, 1.57],
    "goal.tolerance": 1.0,
    "guard.margin": 0.02,
}
TRAINING_LIMIT = 30.0  # s; longer, and a robot that is stuck fills its memory with that
FINE = 10  # cells to each of BARN's, so that the cylinders are round


def barn_world(barn, index):
    posts = np.pad(barn["grids"][index], ((0, 36), (10, 10)))  # the goal lies beyond the grid
    offsets = (np.arange(FINE) + 0.5) / FINE - 0.5
    disc = np.hypot(*np.meshgrid(offsets, offsets)) * barn["resolution"] < barn["cylinder_radius"]
    origin = (barn["origin"][0] - 10 * barn["resolution"], barn["origin"][1], 0.0)
    return World(
        OccupancyGrid(
            100 * np.kron(posts, disc).astype(np.int8), float(barn["resolution"]) / FINE, origin
        )
    )


class BarnRover(Rover):
    """Each reset moves it to the start of the next of `worlds`."""

    def __init__(self, barn, worlds):
        self._barn, self._worlds = barn, worlds
        lidar = Lidar(angle_min=-0.75 * math.pi, sweep=1.5 * math.pi, range_min=0.1)
        super().__init__(
            World.open("empty"),
            Chassis(corners=FOOTPRINT, max_turn=1.57, sensors=(lidar,)),
            goals=True,
        )

    def reset(self, seed=None):
        self.world = World.open("empty")
        super().reset(seed)
        self.world = barn_world(self._barn, self._worlds())
        self.pose[:], self.goal = self._barn["start"], tuple(self._barn["goal"])

    def _renew_goal(self):
        pass


class BarnEnv(RobotEnv):
    """An episode ends at the goal, in a collision, or at the time limit."""

    def __init__(self, settings, barn, worlds, limit=None):
        super().__init__(settings, body=BarnRover(barn, worlds))
        self._limit = limit or float(barn["time_limit"])

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=int(self.np_random.integers(2**31)) if seed is None else seed)

    def step(self, action):
        stimulus, reward, arrived, _, info = super().step(action)
        return stimulus, reward, arrived or info["collided"], self.body.time >= self._limit, info


def _barn_run(seed, checkpoints, changes=JACKAL, held_out=None, repeats=2):
    barn, rng = dict(np.load(data("barn", "barn_worlds.npz"))), np.random.default_rng(seed)
    held_out = barn["test_worlds"] if held_out is None else held_out
    others = np.setdiff1d(np.arange(len(barn["grids"])), [*barn["test_worlds"], *held_out])
    settings = Recipe(config="goal", changes=changes | {"seed": seed}).settings()
    env = BarnEnv(settings, barn, lambda: rng.choice(others), TRAINING_LIMIT)
    training, scores = (
        Training(gym.Wrapper(env), new_agent(settings, env.sensors, env.actuator), seed),
        [],
    )
    for steps in checkpoints:
        training.run(steps - training.agent.steps)
        outcomes, current = [], [held_out[0]]
        test = BarnEnv(settings, barn, lambda current=current: current[0])
        for run, current[0] in enumerate(np.repeat(held_out, repeats)):
            (stimulus, _), ended, late = test.reset(seed=run), False, False
            while not (ended or late):
                stimulus, _, ended, late, info = test.step(
                    training.agent.act(stimulus, explore=False)
                )
            outcomes.append([ended and not info["collided"], info["collided"], not ended])
        scores.append(np.mean(outcomes, axis=0))
    return scores


def barn(checkpoints=(10_000, 100_000)):
    scores = np.array(Parallel(-1)(delayed(_barn_run)(seed, checkpoints) for seed in SEEDS))
    names = ("success", "collision", "timeout")
    return {
        steps: dict(zip(names, runs.mean(axis=0), strict=True))
        | {"success_sd": runs[:, 0].std(ddof=1)}
        for steps, runs in zip(checkpoints, scores.transpose(1, 0, 2), strict=True)
    }


class IrSimRover(Rover):
    """IR-SIM moves the robot, casts its rays and finds its collisions.

    Its robot stays stuck after a collision, so it is then put back where it last was.
    """

    def __init__(self, layout):
        import irsim

        rng = np.random.default_rng(layout)
        discs = [(*rng.uniform(1, 7, 2), rng.uniform(0.2, 0.5)) for _ in range(10)]
        lidar = {
            "name": "lidar2d",
            "range_max": 6,
            "angle_range": 6.2483,
            "number": 180,
            "noise": True,
            "std": 0.01,
        }
        robot = {
            "kinematics": {"name": "diff"},
            "shape": {"name": "circle", "radius": 0.15},
            "sensors": [lidar],
        }
        walls = {"name": "linestring", "vertices": [[0, 0], [8, 0], [8, 8], [0, 8], [0, 0]]}
        obstacles = [
            {"shape": {"name": "circle", "radius": r}, "state": [x, y, 0]} for x, y, r in discs
        ]
        scene = {
            "world": {"height": 8, "width": 8, "step_time": 0.1, "collision_mode": "unobstructed"},
            "robot": [robot | {"vel_min": [-0.5, -2], "vel_max": [0.5, 2], "goal": [99, 99, 0]}],
            "obstacle": [*obstacles, {"shape": walls, "state": [0, 0, 0]}],
        }
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "scene.yaml").write_text(json.dumps(scene))
            self._sim = irsim.make(
                f"{folder}/scene.yaml",
                display=False,
                disable_all_plot=True,
                log_level="ERROR",
                seed=layout,
            )
        # A coarse copy of the scene, used only to choose free starts.
        x, y = np.meshgrid(*[np.arange(0.025, 8, 0.05)] * 2)
        solid = ndimage.binary_dilation(
            np.any([np.hypot(x - a, y - b) < r for a, b, r in discs], axis=0)
        )
        super().__init__(World(OccupancyGrid(100 * solid.astype(np.int8), 0.05)))

    def reset(self, seed=None):
        super().reset(seed)
        self._sim.robot.set_state(self.pose.copy())
        self._sim.step(np.zeros((2, 1)))

    def order(self, target):
        self.target = target

    def advance(self):
        robot, before, was_touching = self._sim.robot, self.pose.copy(), self.touching
        self._sim.step(self.target[::2].reshape(2, 1).copy())
        self.pose, self.motion[::2] = robot.state.ravel()[:3].copy(), robot.velocity.ravel()
        self.touching = any(robot.check_collision(obstacle) for obstacle in self._sim.obstacle_list)
        self.time += self.period
        if self.touching:
            self.pose[:2], self.motion[0] = before[:2], 0.0
            self._hit_yaw = self.pose[2]
            robot.set_state(self.pose.copy())
            if not was_touching or self.time >= self._next_count:
                self.collisions, self._next_count = self.collisions + 1, self.time + 1
        self.distance += math.dist(before[:2], self.pose[:2])

    def read(self):
        return super().read() | {"scan": Fields(**self._sim.get_lidar_scan())}


def _ir_sim_run(seed):
    recipe = Recipe(changes={"seed": seed})
    settings, ours = recipe.settings(), recipe.start()
    theirs = RobotEnv(settings, body=IrSimRover(seed))
    native = Training(theirs, new_agent(settings, theirs.sensors, theirs.actuator), seed)
    unguarded = Recipe(changes={"guard.enabled": False}).settings()
    rows = []
    for training in ours, native:
        training.run(3000)
        test = RobotEnv(unguarded, body=IrSimRover(seed + 1000))
        rows.append(
            summarise(drives(test, Frozen(training.agent), 0, runs=3))
            | {"training_collisions": training.collisions}
        )
    return rows


def ir_sim():
    from driving import pooled

    runs = Parallel(-1)(delayed(_ir_sim_run)(seed) for seed in SEEDS)
    return dict(
        zip(("trained_here", "learned_there"), map(pooled, zip(*runs, strict=True)), strict=True)
    )


if __name__ == "__main__":
    main(__doc__, barn, ir_sim)
