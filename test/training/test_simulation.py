import math

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from helpers import settings_with
from ltree_ros.training.evaluation import drive, score
from ltree_ros.training.learning import Recipe
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.maps import OccupancyGrid
from ltree_sim.physics import cast_rays
from ltree_sim.rover import Rover
from ltree_sim.world import World

ARENA = World.open("arena")
HALL = World(OccupancyGrid(np.zeros((400, 400), np.int8), 5.0))


def order(rover, speed, turn, steps):
    message = rover.blank_command()
    message.linear.x, message.angular.z = speed, turn
    rover.command(message)
    for _ in range(steps):
        rover.advance()


@given(st.integers(0, 10_000), st.floats(-math.pi, math.pi))
def test_a_ray_stops_at_the_first_solid_cell(seed, angle):
    x, y = ARENA.free_spot(0.15, np.random.default_rng(seed))
    distance = cast_rays(ARENA.clearance, ARENA.frame, x, y, np.array([angle]), 20.0)[0]
    along = np.r_[np.linspace(0, distance - 1e-5, 2000), distance + 1e-6]
    rows, columns = (
        np.array([y + along * math.sin(angle), x + along * math.cos(angle)]) // 0.025
    ).astype(int)
    solid = np.pad(ARENA.grid.cells, 1, constant_values=100)[rows + 1, columns + 1] > 0
    assert solid[-1] and not solid[:-1].any()


def test_commands_come_late_and_speed_builds_up_to_the_limit():
    rover = Rover(HALL)
    rover.pose[:2] = 50
    order(rover, 9.0, 0.0, 1)
    assert 0 < rover.velocity[0] <= 2.5 * 0.05 + 1e-9
    order(rover, 9.0, 0.0, 20)
    assert rover.velocity[0] == pytest.approx(0.5)


def test_a_contact_counts_once_and_then_each_second_and_resets_nothing():
    rover = Rover(World.open("empty"))
    rover.pose[:] = 4.8, 2.5, 0
    order(rover, 0.5, 0.0, 28)
    assert (rover.collisions, rover.read()["bumper"].data) == (3, True)
    assert rover.pose[0] == pytest.approx(4.85, abs=0.003)
    order(rover, -0.5, 0.0, 10)
    assert (rover.collisions, rover.touching) == (3, False)


@pytest.mark.filterwarnings("ignore:.*(Box|render modes)")
@pytest.mark.parametrize("config", ["obstacle", "turtlebot3", "goal", "arm"])
def test_the_environment_passes_gymnasiums_checks(config):
    env = RobotEnv(settings_with(config))
    check_env(env)
    assert env.reset(seed=0)[0] in env.observation_space


def test_circling_spinning_and_standing_still_score_badly():
    def mean_reward(speed, turn):
        env = RobotEnv(world=HALL)
        return np.mean(drive(env, lambda _: np.array([speed, turn]), 30, 2).rewards[100:])

    assert mean_reward(0.5, 0) > 0.95
    for speed, turn in [(0, 0), (0, 2), (0.5, 2), (0.25, -1), (0.1, 0.5)]:
        assert mean_reward(speed, turn) < 0.1
    assert mean_reward(0.5, -1) < mean_reward(0.5, 0.5) < 0.4  # circles of 0.5 m and 1 m radius


@pytest.mark.slow
def test_it_learns_to_drive_in_a_nav2_map_without_a_crash_or_leaning_on_the_guard(data):
    training = Recipe(map=str(data / "maps/turtlebot3_world/map.yaml")).start()
    training.run(3000)
    scores = score(training.agent, guarded=False)
    assert training.collisions == 0
    assert scores["mean_speed"] > 0.3 and scores["cells_per_minute"] > 20
    assert scores["collisions"] <= 0.02 * scores["distance"]


def test_a_robot_that_pushes_at_a_wall_unguarded_is_still_given_its_next_goal():
    env = RobotEnv(settings_with("goal", guard__enabled=False), "empty")
    run = drive(env, lambda _: np.array([0.5, 0.0]), 100, 0)
    assert run.crashes and run.goals[1] > 2
