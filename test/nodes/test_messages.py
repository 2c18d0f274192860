import itertools
import math

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Twist
from nav_msgs.msg import Odometry
from rig import is_still, laser
from sensor_msgs.msg import BatteryState, Imu, JointState, Range
from std_msgs.msg import Bool, Float32, Float32MultiArray, Float64, Float64MultiArray, Int16

from helpers import scan_of, wall_scan

COUNTER = {
    "config": None,
    "stimuli": ["it"],
    "it": {"topic": "it", "type": "std_msgs/msg/Float64"},
    "response": {
        "topic": "out",
        "type": "std_msgs/msg/Float64MultiArray",
        "low": [-1],
        "high": [1],
    },
}


def test_every_scan_layout_shows_the_same_wall_to_a_turned_lidar(rig):
    """The wall is 60° to the robot's left, so 30° to the right of a lidar turned by 90°."""
    layouts = [(360, -math.pi, 2), (360, 0, 2), (720, math.pi, -2), (231, 0.01, 2), (203, 0.02, 2)]
    scans = [
        wall_scan(1, -math.pi / 6, beams, first, sweep * math.pi) for beams, first, sweep in layouts
    ]
    for scan, lost in zip(scans, (np.inf, np.nan, 0.0, 0.0, np.nan), strict=True):
        scan.ranges[(scan.ranges > 3.5) | (np.arange(len(scan.ranges)) % 7 == 0)] = lost
        scan.range_min, scan.range_max = 0.0, 100.0
    rig.streams = {"scan": itertools.cycle(map(laser, scans)).__next__, "reward": Float64(data=1.0)}
    lidar = {"topic": "scan", "type": "sensor_msgs/msg/LaserScan", "max_range": 3.0}
    lidar |= {"yaw": math.pi / 2, "sectors": 9, "field_of_view": 3.14}
    # Not a base, which would be stopped for standing still against its commands.
    rig.start(
        config=None,
        stimuli=["lidar"],
        lidar=lidar,
        response=COUNTER["response"],
        guard__enabled=False,
    )
    rig.wait(lambda: len(rig.steps()) > 20)
    expected = [3, 3, 3, 2.92, 1.56, 1.15, 1.02, 1, 1.02]
    for stimulus in rig.stimuli():
        assert stimulus == pytest.approx(expected, rel=0.12)


def test_too_close_stops_forward_motion_and_a_scan_of_errors_stops_everything(rig):
    controller, commands = rig.start_driving()
    rig.streams["scan"] = laser(scan_of([4.0] * 170 + [-np.inf] * 20 + [4.0] * 170))
    rig.wait(lambda: min(rig.stimuli()[-1] if rig.steps() else [9]) < 0.1)
    assert all(command.linear.x == 0 for command in rig.next_of(commands, 10))
    rig.streams["scan"] = laser(scan_of([np.nan] * 360))
    rig.wait_for_log(controller, "no beam of the scan is valid")
    assert is_still(commands[-1])


def test_odd_messages_cannot_crash_the_node_or_poison_its_memory(rig):
    odd = [
        scan_of([]),
        scan_of([1.0], np.nan),
        scan_of([1.0] * 9, 0, 0),
        scan_of([1e38, -5, 0] * 9),
        scan_of([1.0] * 30_000),
    ]
    rig.streams["scan"] = itertools.cycle(
        [laser(s) for bad in odd for s in [bad] + [wall_scan(9)] * 5]
    ).__next__
    rig.streams["reward"] = itertools.cycle(
        [Float64(data=x) for x in (1.0, math.nan, math.inf, 1e300)]
    ).__next__
    controller, commands = rig.start_driving()
    rig.wait(lambda: len(rig.steps()) > 90)
    assert all(0 <= c.linear.x <= 0.5 and abs(c.angular.z) <= 2 for c in commands)
    assert np.isfinite(rig.stimuli()).all()
    assert not any(abs(float(step["reward"])) > 9 for step in rig.steps())
    assert controller.stop() == 0 and "failed" not in controller.output


@pytest.mark.parametrize("order", [("it", "reward"), ("reward", "it")])
def test_a_reward_credits_the_same_decision_on_either_side_of_its_stimulus(rig, order):
    counts = {topic: itertools.count() for topic in order}
    kinds = {"it": Float64, "reward": Float32}
    rig.streams = {t: lambda t=t: kinds[t](data=float(next(counts[t]))) for t in order}
    rig.start(**COUNTER, reward__type="std_msgs/msg/Float32")
    rig.wait(lambda: len(rig.steps()) > 40)
    lags = [float(step["reward"]) - float(step["stimulus:it.data"]) for step in rig.steps()]
    assert lags.count(1) > 0.8 * len(lags)  # a busy machine may drop a stimulus


def test_sparse_rewards_and_episode_ends(rig):
    rig.streams = {"it": Float64(data=1.0), "done": Bool(data=False)}
    commands = rig.listen(Float64MultiArray, "out")
    reward = {"sparse": True, "episode_topic": "done"}
    controller = rig.start(**COUNTER, reward=reward, response__stop=[0.25])
    rig.wait(lambda: len(rig.steps()) > 5)
    rig.streams["done"] = Bool(data=True)
    rig.wait_for_log(controller, "waiting for the world to reset")
    rig.wait(lambda: rig.steps()[-1]["ending"] == "terminated")
    assert list(commands[-1].data) == [0.25] and {step["reward"] for step in rig.steps()} == {"0.0"}
    rig.streams["done"] = Bool(data=False)
    rig.wait(lambda: commands[-1].data[0] != 0.25)


def test_many_kinds_of_stimulus_and_an_integer_response_that_holds(rig):
    odometry = Odometry()
    odometry.twist.twist.linear.x = 0.25
    rig.streams = {
        "odom": odometry,
        "imu": Imu(),
        "sonar": Range(range=math.inf, max_range=4.0),
        "array": Float32MultiArray(data=[5.0, 6.0]),
        "battery": BatteryState(voltage=12.0, cell_voltage=[3.0, 4.0]),
        "reward": Float64(data=0.0),
    }
    groups = {
        topic: {
            "topic": topic,
            "type": f"{type(message).__module__.split('.')[0]}/{type(message).__name__}",
        }
        for topic, message in list(rig.streams.items())[:-1]
    }
    response = {"topic": "out", "type": "std_msgs/Int16", "fields": "data", "low": 100, "high": 900}
    commands = rig.listen(Int16, "out")
    changes = {"battery__fields": ["voltage", "cell_voltage[1]"], "response__stop": "hold"}
    controller = rig.start(
        config=None, stimuli=list(groups), response=response, **groups, **changes
    )
    rig.wait(lambda: len(rig.steps()) > 5 and len(commands) > 5)
    assert rig.stimuli()[-1] == [0.25, 0, 0, 0, 1, 1, 0, 0, *[0] * 6, 4, 5, 6, 12, 4]
    controller.stop()
    rig.idle(0.5)
    assert commands[-1].data == commands[-2].data and all(100 <= c.data <= 900 for c in commands)


def test_an_arm_waits_for_its_joints_starts_from_them_and_holds_them(rig):
    states = [
        JointState(name=["joint1", "joint2"], position=[1.0, 2.0]),
        JointState(name=["wheel", "joint2", "joint1"], position=[9.0, 2.0, 1.0]),
    ]
    rig.streams = {"it": Float64(), "reward": Float64()}
    commands = rig.listen(Float64MultiArray, "forward_position_controller/commands")
    controller = rig.start(
        config="arm", stimuli=["it", "arm", "target"], it=COUNTER["it"], target__optional=True
    )
    rig.wait_for_log(controller, "'joint_states' has not been heard yet")
    assert not commands
    rig.streams["joint_states"] = itertools.cycle(states).__next__
    rig.streams["target"] = PointStamped()
    rig.wait_for_log(controller, "does not move as commanded")
    assert 0 < np.abs([np.subtract(command.data, [1, 2]) for command in commands]).max() < 0.3
    controller.stop()
    rig.idle(0.5)
    assert list(commands[-1].data) == [1, 2] and not rig.steps()


def test_an_arm_is_driven_though_a_gripper_shares_its_topic(rig):
    commands = rig.listen(Float64MultiArray, "forward_position_controller/commands")

    def arm():
        rig.publish("joint_states", JointState(name=["finger"], position=[0.01]))
        first, second = commands[-1].data if commands else (1.0, 2.0)
        return JointState(name=["joint2", "joint1"], position=[second, first])

    rig.streams = {"target": PointStamped(), "reward": Float64(), "joint_states": arm}
    rig.start(config="arm")
    rig.wait(lambda: len(rig.steps()) > 60)
    assert [step["ending"] for step in rig.steps()].count("none") > 50
    assert {tuple(stimulus[:2]) for stimulus in rig.stimuli()} <= {
        (1, 2),
        *(tuple(c.data) for c in commands),
    }


def turning(rate):
    twist = Twist()
    twist.linear.x, twist.angular.z = 0.125, rate
    return twist


def test_a_person_at_the_mux_is_learned_as_applied(rig):
    commands = rig.listen(Twist, "cmd_vel")
    rig.streams["muxed"] = lambda: commands[-1] if commands else Twist()
    rig.start_driving(response__applied_topic="muxed")
    rig.wait(lambda: len(rig.steps()) > 40)
    assert [step["chooser"] for step in rig.steps()].count("agent") > 30
    rig.streams["muxed"] = turning(1.25)
    rig.wait(lambda: rig.steps()[-1]["applied:angular.z"] == "1.25")
    assert (rig.steps()[-1]["chooser"], rig.steps()[-1]["intervention"]) == ("person", "0.0")


def test_it_watches_a_person_without_a_reward_and_then_takes_over(rig):
    rig.streams = {"scan": laser(wall_scan(9)), "cmd_vel": turning(-1.25)}
    commands = rig.listen(Twist, "cmd_vel")
    rig.start(mode="watch")
    rig.wait(lambda: len(rig.steps()) > 80)
    assert {command.angular.z for command in commands} == {-1.25}
    del rig.streams["cmd_vel"]
    assert rig.call("freeze").success
    assert rig.next_of(commands, 30)[-1].angular.z == pytest.approx(-1.25, abs=0.05)
