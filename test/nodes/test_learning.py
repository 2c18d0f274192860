"""The three real nodes, learning over DDS in lock-step."""

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from PIL import Image
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from helpers import LTREE, ltree_json, settings_with
from ltree_ros import Agent
from ltree_ros.training.evaluation import drives, score, summarise
from ltree_ros.training.robot_env import RobotEnv


@pytest.mark.slow
def test_the_demo_learns_and_keeps_off_a_real_robots_topics(rig):
    elsewhere = f"{rig.namespace}/cmd_vel"
    strays = rig.listen(Twist, elsewhere)
    result = ltree_json("demo", "--steps", 2000, "--set", f"response.topic={elsewhere}")
    rig.idle(0.2)
    assert not strays and result["ros"] and result["training_collisions"] == 0
    assert result["after"]["mean_speed"] > 0.3 > result["before"]["mean_speed"]
    assert result["after"]["collisions"] <= 3 < result["before"]["collisions"]
    assert Image.open(result["picture"]).width > 500
    assert len(Agent.load(result["model"]).notes["paths"]["late"]["path"]) > 500


@pytest.mark.parametrize(
    ("config", "steps", "figure", "least"),
    [
        ("turtlebot3", 2000, "mean_speed", 0.16),
        ("turtlebot4", 2000, "mean_speed", 0.2),
        ("goal", 2000, "goals_per_minute", 3),
    ],
)
@pytest.mark.slow
def test_shipped_settings_learn_against_their_stand_ins(config, steps, figure, least):
    result = ltree_json("demo", "--config", config, "--steps", steps)
    scores = score(Agent.load(result["model"]))
    assert result["ros"] and result["training_collisions"] == scores["collisions"] == 0
    assert scores[figure] > least and scores["cells_per_minute"] > 12


@pytest.mark.slow
def test_the_arm_learns_within_its_limits():
    result = ltree_json("demo", "--config", "arm", "--steps", 3000)
    still = summarise(drives(RobotEnv(settings_with("arm")), lambda _: np.zeros(2), 0, 5))
    assert result["after"]["final_error"] < 0.3 * still["final_error"]
    positions = Agent.load(result["model"]).memory.rows["stimulus"][:, :2]
    assert (positions >= [-1.7, 0]).all() and (positions <= [1.7, 2.8]).all()


def test_the_simulator_runs_in_real_time_without_commands(rig):
    scans = rig.listen(LaserScan, "scan", qos_profile_sensor_data)
    simulator = rig.start(program=[*LTREE, "sim", "--map", "rooms"], rate=10)
    stamps = [
        scan.header.stamp.sec + scan.header.stamp.nanosec / 1e9 for scan in rig.next_of(scans, 9)
    ]
    assert np.median(np.diff(stamps)) == pytest.approx(0.1) and len(scans[-1].ranges) == 360
    assert simulator.stop() == 0


@pytest.mark.parametrize("name", ["depot", "stata_basement_yaw", "random_100m_negate"])
def test_the_simulator_starts_clear_of_the_walls_in_a_nav2_map(rig, data, name):
    scans = rig.listen(LaserScan, "scan", qos_profile_sensor_data)
    simulator = rig.start(
        program=[*LTREE, "sim", "--map", next((data / "maps" / name).glob("*.yaml"))]
    )
    assert 0.3 < min(rig.next_of(scans, 1)[0].ranges) < 6.1
    assert ("grey 205 counts as free" in simulator.output) == (name == "depot")
