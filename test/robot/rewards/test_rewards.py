import math

import numpy as np
import pytest

from bench import Bench, odometry
from helpers import settings_with, wall_scan
from ltree_ros.robot.rewards import make_reward


def rewards_of_steps(hertz, odometry_at):
    """Through the reward function and the loop, with a lidar at this rate."""
    bench = Bench(settings_with())
    function = make_reward(bench.loop.settings, bench.loop.sensors)
    bench.loop.inputs += [each for each in function.inputs if each not in bench.loop.inputs]
    bench.loop.actuator.monitor = None  # the odometry below does not follow the commands
    for _ in range(round(6 * hertz)):
        bench.tick(period=1 / hertz, odom=odometry_at(bench.now), scan=wall_scan(9))
        bench.send("reward", function.reward(bench.now))
    return [step.reward for step in bench.steps[10:]]


@pytest.mark.parametrize("heading", [0, math.pi / 2, math.pi])
def test_full_speed_pays_the_same_every_way_though_the_twist_is_in_the_worlds_frame(heading):
    east, north = 0.5 * math.cos(heading), 0.5 * math.sin(heading)
    rewards = rewards_of_steps(
        10, lambda t: odometry((east * t, north * t, heading), (east, north, 0))
    )
    assert len(rewards) > 40 and rewards == pytest.approx(np.ones(len(rewards)))


@pytest.mark.parametrize("hertz", [10, 11.4, 15, 62])
def test_a_step_earns_the_same_at_any_sensor_rate(hertz):
    rewards = rewards_of_steps(hertz, lambda t: odometry((0.25 * t, 0, 0), (0.25, 0, 0)))
    assert len(rewards) > 40 and rewards == pytest.approx(np.full(len(rewards), 0.5))
