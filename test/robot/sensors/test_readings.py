"""Messages mean what their definitions say."""

import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from bench import Bench, joint_state, odometry, plain_settings, sonar
from helpers import settings_with


def sense(group, message):
    bench = Bench(plain_settings(group))
    bench.send("it", message)
    return bench.stimulus


def test_angles_and_quaternions_do_not_jump():
    def imu(yaw, sign):
        turned = Fields(x=0, y=0, z=sign * math.sin(yaw / 2), w=sign * math.cos(yaw / 2))
        still = Fields(x=0.0, y=0.0, z=0.0)
        message = Fields(orientation=turned, angular_velocity=still, linear_acceleration=still)
        return sense({"type": "sensor_msgs/Imu"}, message)

    assert imu(3.14, 1) == pytest.approx(imu(-3.14, 1), abs=0.01)
    assert imu(1, 1) == pytest.approx(imu(1, -1)) != imu(2, 1)
    angle = {"fields": ["data[1]"], "angles": ["data[1]"]}
    assert sense(angle, Fields(data=[9, math.pi])) == pytest.approx([-1, 0])


@pytest.mark.parametrize(("reading", "value"), [(-np.inf, 0.1), (np.inf, 2.0), (0.7, 0.7)])
def test_a_range_follows_rep_117(reading, value):
    assert sense({"type": "sensor_msgs/Range"}, sonar(reading, 0.1, 2.0)) == [value]


@pytest.mark.parametrize(("reach", "far"), [(0.3, 0.3), (0.0, 1.0)])
def test_a_binary_ranger_tells_near_from_far(reach, far):
    values = [
        sense({"type": "sensor_msgs/Range"}, sonar(sign * np.inf, reach, reach)) for sign in (-1, 1)
    ]
    assert np.ravel(values).tolist() == [0, far]


def test_a_slower_optional_topic_is_held_and_then_missing():
    slow = {"topic": "slow", "type": "std_msgs/Float64", "optional": True}
    bench = Bench(plain_settings(stimuli=["it", "slow"], slow=slow, reward={"sparse": True}))
    steps = bench.replay([(k / 10, "it", [k]) for k in range(30)] + [(-0.05, "slow", 7.0)])
    assert [step.stimulus[1] for step in steps] == pytest.approx(
        [7] * 10 + [np.nan] * 19, nan_ok=True
    )


@pytest.mark.parametrize("is_split", [False, True])
def test_joints_are_merged_by_name(is_split):
    bench, place = Bench(settings_with("arm", reward__sparse=True)), [0.5, 1.0]
    bench.send("target", Fields(point=Fields(x=1.0, y=1.0)))
    for _ in range(100):
        bench.send(
            "joint_states", joint_state(finger=0.01, **{"joint2": place[1]} if is_split else {})
        )
        assert bench.loop.is_triggered == is_split
        arm = joint_state(joint1=place[0], **{} if is_split else {"joint2": place[1]})
        numbers = bench.tick(joint_states=arm)
        assert not bench.loop.waiting_for and bench.stimulus[:2].tolist() == place
        place = numbers.tolist()


def speeds_seen(heading, twist, child="base_link"):
    bench = Bench(plain_settings({"type": "nav_msgs/Odometry"}, reward={"sparse": True}))
    for step in range(20):
        pose = 0.05 * step * math.cos(heading), 0.05 * step * math.sin(heading), heading
        bench.tick(it=odometry(pose, twist, child))
    return bench


@pytest.mark.parametrize("child", ["base_link", "odom"])
@pytest.mark.parametrize("heading", [math.pi / 2, math.pi])
def test_a_twist_in_the_worlds_frame_is_turned_back_and_named(heading, child):
    bench = speeds_seen(heading, (0.5 * math.cos(heading), 0.5 * math.sin(heading), 0), child)
    assert bench.stimulus == pytest.approx([0.5, 0]) and "in the world's frame" in bench.said


@pytest.mark.parametrize("speed", [0.0, -0.5, 5.0])
def test_odometry_that_contradicts_itself_is_named(speed):
    bench = speeds_seen(1.0, (speed, 0, 0))
    assert (
        bench.stimulus == pytest.approx([0.5, 0], abs=0.01) and "contradicts itself" in bench.said
    )


def test_honest_odometry_is_left_alone_even_across_a_reset():
    bench = speeds_seen(2.0, (0.5, 0, 0))
    bench.tick(it=odometry((30, 0, 0), (0.5, 0, 0)))
    assert bench.stimulus.tolist() == [0.5, 0] and "odometry" not in bench.said
