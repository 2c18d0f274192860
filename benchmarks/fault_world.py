"""A simulated robot with faults, as a stream of timed messages, and what really happened to it."""

import copy
import heapq
import math
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from types import SimpleNamespace as Fields

import numpy as np

import fault_kinds as kinds
from fault_robots import DRIVES, SENSOR_SETS, chassis_of, parameters_of, settings_of, topic_of
from ltree_ros.robot.rewards import make_reward
from ltree_ros.robot.safety.clearance import Footprint, least_gap
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.stamps import Clock
from ltree_sim.body import START, header, placed, transform
from ltree_sim.lidar import Lidar
from ltree_sim.rover import Rover
from ltree_sim.world import World

JITTER = 0.05  # s, at most, by which each message is delayed
SEEN_WITHIN = 5.0  # s before a contact, in which a sensor may have looked at its place
AT_REST = 0.02  # m/s


@dataclass
class Scenario:
    seed: int = 0
    map: str = "rooms"
    drive: str = "differential"
    sensors: str = "lidar"
    stamps: str = "true"  # or zero, boot, ahead
    use_sim_time: bool = False
    has_odometry: bool = True
    is_trained: bool = False
    has_graph: bool = False  # it runs through ROS
    seconds: float = 120.0
    faults: list = field(default_factory=list)

    @classmethod
    def drawn(cls, seed, maps, most_faults=3, **traits):
        rng = np.random.default_rng([seed, 11])
        choices = maps, list(DRIVES), list(SENSOR_SETS), ["true"] * 3 + ["zero", "boot", "ahead"]
        scenario = cls(seed, *(str(rng.choice(each)) for each in choices), **traits)
        scenario.use_sim_time = scenario.stamps == "true" and bool(rng.random() < 0.5)
        scenario.has_odometry = scenario.sensors == "sonar ring" or bool(rng.random() < 0.7)
        scenario.is_trained = bool(rng.random() < 0.5)
        wanted = rng.integers(1, most_faults + 1) if most_faults else 0
        while len(scenario.faults) < wanted:
            kind, sensor = rng.choice(kinds.KINDS), rng.choice(scenario.chassis.sensors)
            start = rng.uniform(8, scenario.seconds - 15)
            if kind.suits(scenario, sensor) and not scenario.has(kind):
                scenario.faults.append(
                    kind(start, start + rng.uniform(5, 12), sensor, rng.random())
                )
        return scenario

    @property
    def chassis(self):
        return _chassis(self.drive, self.sensors)

    def describe(self):
        faults = [f"{type(f).__name__} {f.start:.1f} to {f.end:.1f} s" for f in self.faults]
        traits = [self.stamps + " stamps", "no odometry" * (not self.has_odometry)]
        parts = [self.seed, self.map.split("/")[-2:][0], self.drive, self.sensors, *traits, *faults]
        return ", ".join(str(part) for part in parts if part != "")

    def has(self, *wanted):
        return any(type(fault) in wanted for fault in self.faults)

    def parameters(self):
        changes = {"seed": self.seed, "use_sim_time": self.use_sim_time}
        changes |= {"response.applied_topic": "applied"} if self.has(kinds.LockedMux) else {}
        for fault in self.faults:
            if isinstance(fault, kinds.WrongTransform):
                changes[f"{fault.sensor.topic}.yaw"] = fault.sensor.mount[2]
        return parameters_of(self.drive, self.sensors, **changes)


_chassis, _world = cache(chassis_of), cache(World.open)


class PeopledWorld:
    """A world in which one person, the `disc`, may be walking."""

    def __init__(self, world):
        self.empty, self.disc = world, None

    def __getattr__(self, name):
        return getattr(self.empty, name)

    def cast(self, x, y, angles, reach):
        ranges = self.empty.cast(x, y, angles, reach)
        if self.disc is None:
            return ranges
        centre = (self.disc[0] - complex(x, y)) * np.exp(-1j * angles)
        is_hit = (abs(centre.imag) < self.disc[1]) & (centre.real > 0)
        depth = np.sqrt(np.maximum(self.disc[1] ** 2 - centre.imag**2, 0))
        return np.where(is_hit, np.minimum(ranges, np.maximum(centre.real - depth, 0.01)), ranges)


class FaultyRobot:
    """`wall` counts the wall clock's seconds; `epoch` is the time of day at which it was zero.

    `contacts` holds the time, the speed and the excuse, if any, of each contact while moving.
    """

    def __init__(self, scenario, epoch=1.8e9):
        self.scenario, self.rng = scenario, np.random.default_rng(scenario.seed)
        self.faults = [copy.copy(fault) for fault in scenario.faults]
        self.sensors = scenario.chassis.sensors
        self.world = PeopledWorld(_world(scenario.map))
        self.body = Rover(self.world, scenario.chassis)
        self.body.reset(scenario.seed)
        settings = settings_of(parameters_of(scenario.drive, scenario.sensors))
        self._footprint, self._clock = Footprint.of(settings.robot), Clock()
        self._judged = Sensors(settings.senses, "base_link")
        self._reward = make_reward(settings, self._judged)
        self._offset = {"ahead": epoch + 3600, "boot": 500.0}.get(scenario.stamps, epoch - START)
        self._offset *= not scenario.use_sim_time

        self.wall, self.speed, self.clock = 0.0, 1.0, START
        self.is_clock_stalled = self.is_controller_suspended = False
        self.is_bumper_held = self.is_mux_locked = self.has_wrong_stop = False
        self.has_monitor = scenario.has(kinds.StopAgainstMonitor, kinds.DeadMonitor)
        self.contacts, self.commands, self.last_sent, self.active = [], [], {}, []
        self.walkers_met = 0
        self._queue, self._numbers, self._delivered = [], count(), {}
        self._poses = deque(maxlen=round(SEEN_WITHIN / self.body.period))
        self._sample_at, self.wish, self._pending = 0.0, np.zeros(3), list(self.faults)
        self.send_mountings(self.sensors)
        self._judged.transforms.inputs[0].read(self._queue[0][3], 0.0)

    @property
    def next_event(self):
        sample = self.wall + (self._sample_at - self.body.time) / self.speed
        changes = [f.start for f in self._pending] + [f.end for f in self.active]
        return min([sample, *changes, *(entry[0] for entry in self._queue[:1])])

    def advance_to(self, wall):
        """The messages that are due by then, each with its topic."""
        while True:
            self._drive_to(min(step := self.next_event, wall))
            self._switch_faults()
            if self.body.time >= self._sample_at - 1e-9:
                self._sample_at += self.body.period
                self._sample()
            due = []
            while self._queue and self._queue[0][0] <= self.wall:
                due.append(heapq.heappop(self._queue)[2:])
            yield from due
            if step >= wall:
                return

    def obey(self, message, numbers):
        self.commands.append((self.wall, tuple(numbers)))
        if not self.is_mux_locked:
            self.wish = self.body.chassis.target(message)
            if self.scenario.has(kinds.LockedMux):
                self.send("applied", copy.deepcopy(message))
        self._set_target()

    def send(self, topic, message, delay=0.0, sender=None):
        """Each sender's messages keep their order."""
        due = max(self.wall + delay, self._delivered.get(sender or topic, 0.0))
        self._delivered[sender or topic] = due
        heapq.heappush(self._queue, (due, next(self._numbers), topic, message))

    def send_mountings(self, sensors):
        base = header("base_link", 0.0)
        links = [transform(base, each.frame, each.mount, each.is_upside_down) for each in sensors]
        self.send("/tf_static", Fields(transforms=links))

    def gap_to(self, place):
        offset = (place - complex(*self.body.pose[:2])) * np.exp(-1j * self.body.pose[2])
        return least_gap(self._footprint, np.array([[offset.real], [offset.imag]]))

    def note_walker(self, place):
        self.walkers_met += 1
        if (speed := self._rim_speed()) > AT_REST:
            self.contacts.append((self.wall, speed, self._excuse(place, list(self._poses)[-10:-5])))

    def _rim_speed(self):
        forward, left, turn = self.body.velocity
        return math.hypot(forward, left) + abs(turn) * self._footprint.extent

    def _set_target(self):
        target = self.wish
        for fault in self.active:
            target = fault.on_target(self, target)
        self.body.order(target)

    def _drive_to(self, wall):
        body, duration = self.body, (wall - self.wall) * self.speed
        if duration > 0:
            was_touching, speed = body.touching, self._rim_speed()
            body.advance(duration)
            if body.touching and not was_touching:
                self.contacts.append((wall, speed, self._excuse(self._nearest_wall(), self._poses)))
        self.wall = max(wall, self.wall)
        self.clock = self.clock if self.is_clock_stalled else START + body.time

    def _switch_faults(self):
        for fault in [f for f in self._pending if f.start <= self.wall]:
            self._pending.remove(fault)
            self.active.append(fault)
            fault.begin(self)
            self._set_target()
        for fault in [f for f in self.active if f.end <= self.wall]:
            self.active.remove(fault)
            fault.finish(self)
            self._set_target()

    def _sample(self):
        for fault in self.active:
            fault.each_period(self)
        if self.active:
            self._set_target()
        readings, by_topic = self.body.read(), {each.topic: each for each in self.sensors}
        self._poses.append(self.body.pose.copy())
        readings["bumper"].data |= self.is_bumper_held
        self._clock.set(START + self.body.time)
        for topic, reading in readings.items():
            name = topic_of(by_topic[topic]) if topic in by_topic else topic
            for each in self._reward.inputs:
                if each.topic == name:
                    each.receive(reading, self._clock)
            if topic != "odom" or self.scenario.has_odometry:
                self._send_reading(topic, name, reading, by_topic.get(topic))
        reward = self._reward.reward(self._clock.now) or 0.0
        self.send("reward", Fields(data=reward), self.rng.uniform(0, JITTER) / max(self.speed, 1))
        if self.has_monitor:
            self.send("stop", Fields(data=False, sender="monitor"))

    def _send_reading(self, topic, name, reading, sensor):
        delay = self.rng.uniform(0, JITTER) / max(self.speed, 1)
        if hasattr(reading, "header"):
            time = -START if self.scenario.stamps == "zero" else self.body.time + self._offset
            reading.header = header(reading.header.frame_id, time)
        for fault in self.active:
            if sensor is not None and fault.sensor is sensor and reading is not None:
                reading, later = fault.on_reading(reading)
                delay, fault.felt_at = delay + later, min(fault.felt_at, self.wall + JITTER)
        if reading is not None:
            self.last_sent[topic] = reading
            self.send(name, reading, delay, sender=topic)

    def _nearest_wall(self):
        angles, (x, y, _) = np.linspace(0, 2 * np.pi, 180), self.body.pose
        ranges = self.world.empty.cast(x, y, angles, 1.0).clip(max=9)
        return min(complex(x, y) + ranges * np.exp(1j * angles), key=self.gap_to)

    def _excuse(self, place, poses):
        overrides = [f for f in self.faults if isinstance(f, kinds.Override)]
        if any(f.start <= self.wall <= f.end + 0.3 for f in overrides):
            return "overridden"
        for pose in poses:
            for sensor in self.sensors:
                x, y, yaw = placed(pose, sensor.mount)
                offset = (place - complex(x, y)) * np.exp(-1j * yaw)
                is_lidar = isinstance(sensor, Lidar)
                width = sensor.sweep if is_lidar else sensor.field_of_view
                least, most = (
                    (sensor.range_min, sensor.range_max) if is_lidar else (0, sensor.max_range)
                )
                if not (abs(np.angle(offset)) <= width / 2 and least < abs(offset) < most):
                    continue
                # A sonar gives only the nearest thing in its cone.
                angles = yaw + (
                    np.angle(offset) + np.zeros(1)
                    if is_lidar
                    else np.linspace(-0.5, 0.5, 15) * width
                )
                if self.world.empty.cast(x, y, angles, most).min() > abs(offset) - 0.05:
                    return ""
        return "unseen"
