"""Transforms and cars, with the real tf2_msgs and ackermann_msgs."""

import math
from types import SimpleNamespace as Fields

import pytest
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from nav_msgs.msg import Odometry
from rig import is_still, laser
from std_msgs.msg import Float64

from bench import framed, links, odometry
from helpers import ltree_json, wall_scan
from ltree_ros.nodes.subscriptions import LATCHED
from ltree_sim.body import planar_pose
from ltree_sim.node import filled

tf2 = pytest.importorskip("tf2_msgs.msg")
ackermann = pytest.importorskip("ackermann_msgs.msg")


def transforms(*entries):
    return tf2.TFMessage(
        transforms=[filled(TransformStamped(), each) for each in links(*entries).transforms]
    )


def test_a_backward_upside_down_lidar_is_placed_by_a_transform_latched_before_the_start(rig):
    """The wall is just ahead of the robot, and a little to its left."""
    rig.publish("tf_static", transforms(("base_link", "laser", (0, 0, math.pi), True)), LATCHED)
    rig.streams = {"scan": laser(wall_scan(0.19, math.pi - 0.35), "laser"), "reward": Float64()}
    commands = rig.listen(Twist, "cmd_vel")
    rig.start(response__low=[0, -0.01], response__high=[0.5, 0.01])
    rig.wait(rig.steps)
    assert all(command.linear.x == 0 for command in commands)
    stimulus = rig.stimuli()[0]
    assert stimulus.index(min(stimulus)) == 6


def test_settings_that_contradict_a_transform_hold_the_robot(rig):
    rig.publish("tf_static", transforms(("base_link", "laser", (0.1, 0, 0))), LATCHED)
    rig.streams = {"scan": laser(wall_scan(9), "laser"), "reward": Float64()}
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start(lidar__x=0.0)
    rig.wait_for_log(
        controller, "lidar.x: the settings say 0, but the transform of 'laser' says 0.100"
    )
    assert all(map(is_still, commands))


def test_without_a_transform_the_log_says_what_it_assumes(rig):
    rig.streams["scan"] = laser(wall_scan(9), "laser")
    controller, _ = rig.start_driving()
    rig.wait_for_log(controller, "taken to be at the robot's centre")


def test_a_goal_may_come_in_the_maps_frame(rig):
    rig.streams = {
        "tf": transforms(("map", "odom", (10, 0, math.pi / 2)), ("odom", "base_link", (0, 0, 0))),
        "goal_pose": filled(PoseStamped(), framed(Fields(pose=planar_pose(8, 0, 0)), "map")),
        "odom": filled(Odometry(), odometry()),
    }
    rig.start(config="goal", mode="watch")
    moving = Twist()
    moving.linear.x = 0.1
    rig.streams |= {"scan": laser(wall_scan(9)), "cmd_vel": moving}
    rig.wait(rig.steps)
    assert rig.stimuli()[-1][9:12] == pytest.approx([2, 0, 1])


def test_an_ackermann_command_is_guarded(rig):
    rig.streams = {"scan": laser(wall_scan(9)), "reward": Float64()}
    commands, kind = (
        rig.listen(ackermann.AckermannDriveStamped, "drive"),
        "ackermann_msgs/AckermannDriveStamped",
    )
    rig.start(config="car", response__type=kind, response__fields=["speed", "steering_angle"])
    rig.wait(lambda: sum(command.drive.speed > 0.1 for command in commands) > 5)
    rig.streams["scan"] = laser(wall_scan(0.36))
    rig.next_of(commands, 10)
    assert all(command.drive.speed <= 0 for command in rig.next_of(commands, 15))
    assert any(command.drive.steering_angle for command in commands)


def test_a_simulated_car_is_driven_through_ackermann_messages():
    kind = "response.type=ackermann_msgs/AckermannDriveStamped"
    fields = "response.fields=[speed, steering_angle]"
    result = ltree_json("demo", "--config", "car", "--steps", 500, "--set", kind, "--set", fields)
    assert result["ros"] and result["steps"] > 450 and result["training_collisions"] == 0
