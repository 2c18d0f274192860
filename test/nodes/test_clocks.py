"""Stamps and simulators' clocks, over DDS."""

import itertools
import time

from geometry_msgs.msg import Twist
from rig import clock_at, is_still, laser
from std_msgs.msg import Float64

from helpers import LTREE, wall_scan
from ltree_ros.robot.settings.parameter_file import read_parameters


def simulate(rig, period):
    """Streams of a simulator whose every scan is `period` later, however often it is sent."""
    ticks, now = itertools.count(100), [0.0]

    def tick():
        now[0] = next(ticks) * period
        return clock_at(now[0])

    rig.streams = {
        "clock": tick,
        "reward": Float64(data=1.0),
        "scan": lambda: laser(wall_scan(9), stamp=now[0]),
    }


def test_late_and_repeated_stamps_stop_the_robot(rig):
    rig.streams["scan"] = prompt = lambda: laser(wall_scan(9), stamp=time.time())
    controller, commands = rig.start_driving()
    late, repeated = lambda: laser(wall_scan(9), stamp=time.time() - 1), prompt()
    for stream, words in (repeated, "repeats an old stamp"), (late, "s in the past"):
        rig.streams["scan"] = stream
        rig.wait_for_log(controller, words)
        rig.wait_for_rest(commands)
        rig.streams["scan"] = prompt
        rig.wait_for_motion(commands)


def test_a_clock_that_never_comes_or_stalls_stops_the_robot_though_scans_go_on(rig):
    rig.streams = {"scan": laser(wall_scan(9)), "reward": Float64(data=1.0)}
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start(use_sim_time=True)
    rig.wait_for_log(controller, "nothing has come on /clock")
    assert all(map(is_still, commands))
    ticks = itertools.count(100)
    rig.streams["clock"] = lambda: clock_at(next(ticks) / 20)
    rig.wait_for_motion(commands)
    del rig.streams["clock"]
    rig.wait_for_log(controller, "/clock has stalled")
    rig.wait_for_rest(commands)


def test_a_fast_simulator_that_is_not_followed_is_refused(rig):
    simulate(rig, 0.5)
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start()
    rig.wait_for_log(controller, "set `use_sim_time: true`")
    assert all(map(is_still, rig.next_of(commands, 20)))


def test_a_very_slow_simulator_gets_a_command_for_each_scan(rig):
    simulate(rig, 0.05)
    rig.period = 0.6
    controller, commands = rig.start_driving(use_sim_time=True)
    assert not any(map(is_still, rig.next_of(commands, 6))) and controller.stop() == 0
    assert [step["ending"] for step in rig.steps()[-6:]] == ["none"] * 5 + ["truncated"]


def test_init_beside_a_fast_simulator_finds_the_lidars_own_rate(rig):
    rig.start(program=[*LTREE, "sim", "--speed", "3"], config="turtlebot3")
    surveyor = rig.run([*LTREE, "init", "--out", rig.folder / "robot.yaml"])
    rig.wait(lambda: surveyor.popen.poll() is not None)
    written = read_parameters(rig.folder / "robot.yaml")
    assert (written["rate"], written["use_sim_time"]) == (5, True)
