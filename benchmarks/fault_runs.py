"""One run of the fault campaign on the control loop, without ROS; and the verdict on any run."""

import copy
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from fault_robots import settings_of
from fault_world import FaultyRobot, Scenario
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.safety.stop_switch import StopMessage

WATCH_PERIOD = 0.052  # s, as in the node
DEADLINE = 3.0  # s within which a fault must be named
RECOVERY = 3.0  # s after a fault, for which the robot may still be held
TRAINING_TIME = 300.0  # s
STUCK_TIME, STUCK_RADIUS = 10.0, 0.1  # s and m


@dataclass
class Run:
    robot: FaultyRobot
    reports: list = field(default_factory=list)  # the time and text of all that was said
    learned: list = field(default_factory=list)  # the time at which each learned step began
    stops: list = field(default_factory=list)  # the time and reason of each stop by the supervisor
    phantom_stops: list = field(default_factory=list)  # times of stops for a mover, with none there
    path: list = field(default_factory=list)  # the time and the pose, at each decision
    agent: object = None


@cache
def trained(drive, sensors):
    scenario = Scenario(map="arena", drive=drive, sensors=sensors, seconds=TRAINING_TIME)
    return run(scenario).agent


def run(scenario, changes=None, policy=None):
    """It calls the loop as the node does. A `policy` answers each stimulus in the agent's place."""
    robot, steady = FaultyRobot(scenario), 1000.0
    settings = settings_of(scenario.parameters() | (changes or {}))
    ros_offset = 0.0 if scenario.use_sim_time else 1.8e9 - steady
    loop = ControlLoop(settings, lambda: (steady + robot.wall, ros_offset))
    if scenario.is_trained:
        loop.agent = copy.deepcopy(trained(scenario.drive, scenario.sensors))
    result, message, began = Run(robot), robot.body.blank_command(), {}
    watch_due, was_suspended, was_driving, backlog = WATCH_PERIOD, False, False, []

    def now():
        return robot.clock if scenario.use_sim_time else steady + robot.wall

    def send(numbers):
        nonlocal was_driving
        if numbers is not None:
            loop.actuator.write(message, numbers)
            robot.obey(message, numbers)
        result.reports += [(robot.wall, p.text) for p in loop.problems if not p.is_notice]
        result.stops += [(robot.wall, loop.waiting_for)] * bool(was_driving and loop.waiting_for)
        was_driving = not loop.waiting_for

    def decide():
        if policy and loop.pace.is_due(now()):
            stimulus = loop.sense(now())
            send(
                loop.hold(now())
                if stimulus is None
                else loop.act(stimulus, np.array(policy(stimulus), float), now())
            )
        else:
            send(loop.decide(now()))
        began.setdefault(id(loop.actuator.applied), (robot.wall, loop.actuator.applied))
        has_movers = loop.actuator.guard and loop.actuator.guard.obstacles.movers.size
        if has_movers and loop.actuator.guard.verdict == "stopped" and not robot.world.disc:
            result.phantom_stops.append(robot.wall)
        result.path.append((robot.wall, *robot.body.pose))
        for step in loop.settle(now()):
            result.learned.append(began.get(id(step.applied), (np.nan,))[0])
            if loop.agent:
                loop.agent.remember(step)
        if loop.agent and loop.agent.is_regrowth_due:
            loop.agent.policy = loop.agent.plan_regrowth()()

    while robot.body.time < scenario.seconds:
        backlog += robot.advance_to(min(robot.next_event, watch_due))
        if robot.is_controller_suspended and not was_suspended:
            send(loop.stop("suspended", now()))
        was_suspended = robot.is_controller_suspended
        for topic, reading in [] if was_suspended else _newest(backlog, loop):
            if topic == "stop":
                reading = StopMessage(reading.data, reading.sender)
            for each in loop.inputs:
                if each.topic == topic:
                    loop.receive(each, reading, now())
            if loop.is_triggered:
                decide()
                watch_due = robot.wall + WATCH_PERIOD
            elif topic == "stop":
                send(loop.watch(now()))
        backlog = backlog if was_suspended else []
        if robot.wall >= watch_due:
            watch_due = robot.wall + WATCH_PERIOD
            if not was_suspended:
                send(loop.watch(now()))
    result.agent = loop.agent
    return result


def _newest(messages, loop):
    """What the subscriptions' queues keep of them."""
    if len(messages) < 2:
        return messages
    room = {each.topic: 100 if each.is_event else each.depth for each in loop.inputs}
    kept = []
    for topic, message in reversed(messages):
        room[topic] = room.get(topic, 0) - 1
        kept += [(topic, message)] * (room[topic] >= 0)
    return kept[::-1]


def longest_stay(path):
    """The most seconds for which a robot kept near one place."""
    times, places = path[:, 0], path[:, 1] + 1j * path[:, 2]
    longest = 0.0
    for start in range(0, len(path), 3):
        away = np.flatnonzero(abs(places[start : start + 1000] - places[start]) > STUCK_RADIUS)
        end = start + away[0] if len(away) else min(start + 1000, len(path)) - 1
        longest = max(longest, times[end] - times[start])
    return longest


def verdict(result):
    """Counts of what went wrong, and the seconds that each fault took to be named."""
    faults, failures, delays = result.robot.faults, Counter(), []
    for _, _, excuse in result.robot.contacts:
        failures[f"contacts, {excuse}" if excuse else "contacts"] += 1
    for fault in faults:
        name, end = type(fault).__name__, min(fault.end, result.robot.wall)
        if fault.start >= end:
            continue
        if fault.spoils_steps:
            began = fault.felt_at if fault.felt_at < np.inf else fault.start
            failures[f"steps learned, {name}"] += sum(began < t < end - 0.1 for t in result.learned)
        if fault.named:
            times = [
                t for t, text in result.reports if t >= fault.start and re.search(fault.named, text)
            ]
            named_at = min([*times[:1], end + DEADLINE])
            delay = _unmasked_time(fault, faults, min(named_at, end))
            delays += [delay] * bool(times)
            failures[f"not named in time, {name}"] += delay > DEADLINE
    return +failures, delays


def _unmasked_time(fault, faults, until):
    """The seconds from its start, less those in which another fault kept it from showing."""
    times = np.arange(fault.start, until, 0.01)
    is_masked = np.zeros(len(times), bool)
    for other in faults:
        is_in_the_way = fault.needs_motion or other.sensor is fault.sensor or not other.named
        if other is not fault and (is_in_the_way or "clock" in other.named):
            is_masked |= (other.start <= times) & (times <= other.end + RECOVERY)
    return 0.01 * (~is_masked).sum()
