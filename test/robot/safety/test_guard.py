import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from bench import Bench
from helpers import scan_of, settings_with, wall_scan
from ltree_ros.training.evaluation import drive
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.chassis import Chassis
from ltree_sim.lidar import Lidar
from ltree_sim.rover import Rover
from ltree_sim.world import World

ROOMS = World.open("rooms")
BOX = {
    "robot__radius": None,
    "robot__footprint": "[[0.3, 0.17], [-0.2, 0.17], [-0.2, -0.17], [0.3, -0.17]]",
}
BAGS = {
    "turtlebot3_real": 0.0,
    "turtlebot3_sim_walker": 0.0,
    "neato_teleop": math.pi,
    "neato_drive_mcap": math.pi,
    "neato_test_drive_ros1.bag": math.pi,
}


def allowed(scan, wish=(0.5, 0.0), **changes):
    """The command for a robot at rest that may accelerate freely."""
    bench = Bench(response__acceleration=[99, 99], **changes)
    numbers = bench.tick(wish, scan=scan)
    assert not bench.loop.waiting_for
    return numbers


def test_speed_falls_with_the_distance_so_that_the_robot_can_always_stop():
    distances = np.arange(0.1, 0.8, 0.02)
    speeds = np.array([allowed(wall_scan(distance))[0] for distance in distances])
    assert speeds[0] == 0 and speeds[-1] == 0.5 and (np.diff(speeds) >= 0).all()
    assert (speeds * 0.25 + speeds**2 / 2 <= np.maximum(distances - 0.2, 0) + 0.01).all()


def test_it_may_turn_on_the_spot_and_drive_away_from_a_wall_it_touches():
    assert allowed(wall_scan(0.15), (0.5, 1.5)).tolist() == [0, 1.5]
    assert allowed(wall_scan(0.15, toward=math.pi)).tolist() == [0.5, 0]


def test_a_polygon_does_not_swing_its_corner_into_a_wall():
    assert allowed(wall_scan(0.23, toward=math.pi / 2), (0.3, 0.0), **BOX).tolist() == [0.3, 0]
    assert allowed(wall_scan(0.23, toward=math.pi / 2), (0.0, 2.0), **BOX).tolist() == [0, 0]


def test_the_mounting_is_honoured():
    assert allowed(wall_scan(0.2, toward=-math.pi / 2), lidar__yaw=math.pi / 2)[0] == 0
    assert allowed(wall_scan(0.7), lidar__x=-0.5)[0] == 0


def test_it_never_drives_where_the_lidar_does_not_look():
    front = scan_of([4.0] * 180, -math.pi / 2, math.pi)
    assert allowed(front, (-0.3, 1.0), response__low=[-0.3, -2]).tolist() == [0, 1]
    assert allowed(front)[0] == 0.5


@pytest.mark.parametrize("lost", [np.nan, 0.0])
def test_narrow_gaps_are_bridged_and_wide_ones_cap_the_speed(lost):
    narrow, wide, wall = wall_scan(9), wall_scan(9), wall_scan(0.2)
    narrow.ranges[176:184] = wide.ranges[150:210] = wall.ranges[np.arange(360) % 10 > 0] = lost
    assert [allowed(scan)[0] for scan in (narrow, wide, wall)] == pytest.approx([0.5, 0.15, 0])


@pytest.mark.parametrize("erratic", [False, True])
def test_a_wall_that_slips_under_the_minimum_range_is_remembered(erratic):
    chassis = Chassis(sensors=(Lidar(range_min=0.4, erratic=erratic),))
    env = RobotEnv(body=Rover(World.open("empty"), chassis))
    read = env.body.read

    def with_inf_for_too_near():
        readings = read()
        readings["scan"].ranges = np.abs(readings["scan"].ranges)
        return readings

    env.body.read = with_inf_for_too_near
    assert not any(
        drive(env, lambda _: np.array([0.5, 0.0]), 60, seed).crashes for seed in range(3)
    )


@given(
    st.integers(0, 10_000),
    st.sampled_from([{}, BOX, BOX | {"lidar__x": 0.2, "lidar__y": -0.1, "lidar__yaw": 2.0}]),
    st.integers(1, 30),
)
def test_no_sequence_of_commands_crashes_the_robot(seed, shape, hold):
    env = RobotEnv(settings_with(response__low=[-0.5, -2], **shape), ROOMS)
    wishes = np.random.default_rng(seed).uniform([-1, -3], [2, 3], (600, 2)).repeat(hold, axis=0)
    wishes = iter(wishes)
    assert not drive(env, lambda _: next(wishes), 40, seed).crashes


def test_a_lidar_with_a_blind_rear_is_safe_too():
    lidar = replace(Lidar(), angle_min=-2.0, sweep=4.0, mount=(0.1, 0, 0))
    env = RobotEnv(
        settings_with(response__low=[-0.5, -2], lidar__x=0.1),
        body=Rover(ROOMS, Chassis(sensors=(lidar,))),
    )
    wishes = iter(np.random.default_rng(0).uniform([-1, -3], [2, 3], (300, 2)).repeat(10, axis=0))
    run = drive(env, lambda _: next(wishes), 300, 0)
    assert not run.crashes and run.distance > 20


@pytest.mark.parametrize("seed", range(4))
def test_a_robot_that_only_wants_to_go_straight_is_never_trapped(seed):
    run = drive(RobotEnv(world=ROOMS), lambda _: np.array([0.5, 0.0]), 240, seed)
    steps = np.linalg.norm(np.diff(run.path, axis=0), axis=1)
    assert not run.crashes and min(part.sum() for part in np.array_split(steps, 8)) > 1


def test_commands_obey_the_acceleration_limits():
    env = RobotEnv(settings_with(response__acceleration=[0.4, 1.0], guard__enabled=False))
    env.reset(seed=0)
    sent = [env.actuator.applied]
    for wish in np.random.default_rng(0).choice([-9, 9], (200, 2)):
        env.step(wish)
        sent.append(env.actuator.applied)
    assert abs(np.diff(sent, axis=0)).max(axis=0) == pytest.approx([0.04, 0.1])


@pytest.mark.parametrize(("bag", "yaw"), BAGS.items())
def test_real_scans_neither_freeze_the_robot_nor_hide_a_wall(data, bag, yaw):
    with AnyReader(
        [data / "bags" / bag], default_typestore=get_typestore(Stores.ROS2_HUMBLE)
    ) as reader:
        topic = [connection for connection in reader.connections if connection.topic == "/scan"]
        scans = [reader.deserialize(raw, kind.msgtype) for kind, _, raw in reader.messages(topic)]
    speeds = []
    for scan in scans[::3]:
        angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges)) + yaw
        valid = np.isfinite(scan.ranges) & (scan.ranges > 0)
        ahead, aside = np.where(valid, scan.ranges, 99) * [np.cos(angles), np.sin(angles)]
        speed = allowed(scan, lidar__yaw=yaw)[0]
        if not ((ahead > -0.05) & (ahead < 0.7) & (abs(aside) < 0.3)).any():
            speeds.append(speed)
        # The same losses, before a wall that is too near: any sign of it must stop the robot.
        wall = 0.19 / np.maximum(np.cos(angles), 1e-9)
        scan.ranges = np.where(valid, np.fmin(scan.ranges, wall), scan.ranges)
        if (valid & (np.cos(angles) > 0.9)).any():
            assert allowed(scan, lidar__yaw=yaw)[0] <= 0.1
    assert len(speeds) > 3 and min(speeds) >= 0.149
