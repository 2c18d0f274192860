import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bench import Bench, framed, links, odometry
from helpers import scan_of, settings_with, wall_scan
from ltree_ros.robot.sensors.transforms import Transforms
from ltree_sim.body import planar_pose

ANGLE = st.floats(-3.1, 3.1)


def turned(message, index, *roll_pitch_yaw):
    quaternion = Rotation.from_euler("xyz", roll_pitch_yaw).as_quat()
    message.transforms[index].transform.rotation = Fields(
        **dict(zip("xyzw", quaternion, strict=True))
    )
    return message


@given(st.tuples(ANGLE, ANGLE, ANGLE), st.tuples(ANGLE, ANGLE, ANGLE))
def test_a_lookup_between_two_branches_is_their_composition(first, second):
    message = links(("root", "a", (1, 2, 0)), ("root", "b", (0, -1, 0)))
    transforms = Transforms()
    transforms.inputs[0].read(turned(turned(message, 0, *first), 1, *second), 0.0)
    a, b = (Rotation.from_euler("xyz", angles) for angles in (first, second))
    expected = b.inv().apply(a.apply([1, 1, 1]) + np.array([1, 3, 0]))
    assert (transforms.lookup("a", "b", 0.0) @ [1, 1, 1, 1])[:3] == pytest.approx(expected)


def test_a_loop_of_frames_and_an_unknown_frame_give_no_transform():
    transforms = Transforms()
    transforms.inputs[0].read(links(("a", "b", (0, 0, 0)), ("b", "a", (0, 0, 0))), 0.0)
    assert transforms.lookup("a", "base_link", 0) is transforms.lookup("c", "a", 0) is None


@given(ANGLE, st.booleans())
def test_left_is_left_however_the_lidar_is_mounted(yaw, is_upside_down):
    bench, plain = Bench(), Bench()
    bench.send(
        "/tf_static",
        links(
            ("base_link", "mast", (0, 0, 1.0)), ("mast", "laser", (0, 0, yaw - 1), is_upside_down)
        ),
    )
    bench.send("scan", framed(wall_scan(1, toward=(1 - yaw) * (-1 if is_upside_down else 1))))
    plain.send("scan", wall_scan(1, toward=1))
    assert bench.stimulus == pytest.approx(plain.stimulus, rel=0.1) and bench.stimulus.argmin() > 6


def test_a_lidar_that_dips_does_not_take_the_floor_for_a_wall():
    bench, mast = Bench(), turned(links(("base_link", "laser", (0, 0, 0))), 0, 0, 0.2, 0)
    mast.transforms[0].transform.translation.z = 0.2
    bench.send("/tf_static", mast)
    floor = 0.2 / (math.sin(0.2) * np.cos(np.linspace(-1, 1, 100, endpoint=False)))
    bench.send("scan", framed(scan_of(floor, -1, 2)))
    assert bench.stimulus.min() == 3
    bench.send("scan", framed(scan_of(np.minimum(floor, 0.5), -1, 2)))
    assert bench.stimulus.min() == pytest.approx(0.5 * math.cos(0.2), abs=0.003)


@pytest.mark.parametrize(
    ("changes", "entry", "words"),
    [
        (
            {"lidar__yaw": 0.0},
            ("base_link", "laser", (0, 0, 3.14)),
            "lidar.yaw: the settings say 0",
        ),
        ({"lidar__x": 0.0}, ("base_link", "laser", (0.1, 0, 0)), "says 0.100; remove the setting"),
        ({}, ("chassis", "laser", (0.1, 0, 0)), "set `response.frame`"),
    ],
)
def test_a_mounting_in_doubt_holds_the_robot(changes, entry, words):
    bench = Bench(**changes)
    bench.send("/tf_static", links(entry))
    assert not bench.tick([0.5, 1], scan=framed(wall_scan(9))).any() and words in bench.said


@pytest.mark.parametrize(
    ("changes", "base"),
    [({"response__frame": "chassis"}, "chassis"), ({"lidar__yaw": -3.14}, "robot1/base_footprint")],
)
def test_any_base_frame_and_agreeing_settings_will_do(changes, base):
    bench = Bench(**changes)
    bench.send("/tf_static", links((base, "laser", (0, 0, 3.14))))
    assert bench.tick([0.5, 1], scan=framed(wall_scan(1, toward=math.pi))).any()
    assert bench.stimulus.argmin() == 5


def test_an_assumed_mounting_is_said():
    bench = Bench()
    assert bench.tick([0.5, 1], scan=framed(wall_scan(9))).any()
    assert "taken to be at the robot's centre, facing forward" in bench.said


def goal_seen(frame, *transforms, pose=(1, 1, math.pi)):
    bench = Bench(settings_with("goal", reward__sparse=True))
    bench.send("/tf", links(("odom", "base_link", pose), *transforms))
    bench.send("goal_pose", framed(Fields(pose=planar_pose(1, 3, 0)), frame))
    bench.tick(odom=odometry(pose), scan=wall_scan(9))
    return bench


def test_a_goal_becomes_distance_and_bearing_in_any_connected_frame():
    assert goal_seen("odom").loop.sensors.goal.values == pytest.approx([2, 0, -1])
    bench = goal_seen("map", ("map", "odom", (1, 0, math.pi / 2)))
    assert bench.loop.sensors.goal.values == pytest.approx([5**0.5, -2 / 5**0.5, 1 / 5**0.5])
    for _ in range(25):
        numbers = bench.tick(odom=odometry(), scan=wall_scan(9))
    assert not numbers.any() and "has gone silent on /tf" in bench.said


def test_a_goal_in_the_robots_own_frame_stays_where_it_was_put():
    bench = goal_seen("base_link", pose=(5, 0, 0))
    bench.tick(odom=odometry((6, 0, 0)), scan=wall_scan(9))
    assert bench.loop.sensors.goal.values == pytest.approx([3, 0, 1])


def test_a_goal_in_a_frame_that_nothing_connects_holds_the_robot():
    assert "no transform connects the goal's frame 'map'" in goal_seen("map").loop.waiting_for
