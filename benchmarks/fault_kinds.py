"""The faults of the campaign. Each changes a `FaultyRobot`'s messages, its time or its motors."""

import math
from dataclasses import dataclass, replace
from types import SimpleNamespace as Fields

import numpy as np

from ltree_sim.body import placed
from ltree_sim.lidar import Lidar
from ltree_sim.physics import touches


@dataclass
class Fault:
    """It lasts from `start` to `end`, in the seconds of the wall clock."""

    start: float
    end: float
    sensor: object = None  # the one that it strikes
    size: float = 0.5  # from 0 to 1
    named = None  # words that name it; None if the robot should just cope
    felt_at = math.inf  # when the first message that it touched was due, if it touches any
    needs_motion = False  # it cannot show while the robot is held

    @staticmethod
    def suits(scenario, sensor):
        return True

    @property
    def spoils_steps(self):
        return self.named is not None

    def begin(self, robot):
        pass

    def finish(self, robot):
        pass

    def each_period(self, robot):
        pass

    def on_reading(self, reading):
        """The message that is sent in place of the sensor's reading, and its extra delay."""
        return reading, 0.0

    def on_target(self, robot, target):
        return target


class Late(Fault):
    named = "in the past"

    @staticmethod
    def suits(scenario, sensor):
        return scenario.stamps != "zero"  # without stamps, a steady delay cannot be known

    def on_reading(self, reading):
        return reading, 0.3 + 1.2 * self.size


class Silent(Fault):
    named = "has gone silent"

    def on_reading(self, reading):
        return None, 0.0


class Repeated(Fault):
    named, needs_motion, first = "repeats an old stamp|stays the same", True, None

    @staticmethod
    def suits(scenario, sensor):
        return isinstance(sensor, Lidar) or scenario.stamps != "zero"

    def begin(self, robot):
        self.first = robot.last_sent[self.sensor.topic]

    def on_reading(self, reading):
        return self.first, 0.0


class Frozen(Repeated):
    """The same ranges under new stamps."""

    @staticmethod
    def suits(scenario, sensor):
        return isinstance(sensor, Lidar)

    def on_reading(self, reading):
        return Fields(**vars(self.first) | {"header": reading.header}), 0.0


class Blackout(Fault):
    named = "vanished"

    suits = Frozen.suits

    def on_reading(self, reading):
        return Fields(**vars(reading) | {"ranges": np.full_like(reading.ranges, np.inf)}), 0.0


class ClockStall(Fault):
    named = "/clock has stalled"

    @staticmethod
    def suits(scenario, sensor):
        return scenario.use_sim_time

    def begin(self, robot):
        robot.is_clock_stalled = True

    def finish(self, robot):
        robot.is_clock_stalled = False


class FastSimulator(Fault):
    named, speed = "faster than real time", 10.0

    @staticmethod
    def suits(scenario, sensor):
        return not scenario.use_sim_time and scenario.stamps != "zero"

    def begin(self, robot):
        robot.speed, self.end = self.speed, self.start + (self.end - self.start) / 4

    def finish(self, robot):
        robot.speed = 1.0


class SlowSimulator(FastSimulator):
    named, speed, suits = None, 0.03, ClockStall.suits

    def begin(self, robot):
        robot.speed = self.speed


class CtrlZ(Fault):
    spoils_steps = True

    def begin(self, robot):
        robot.is_controller_suspended = True

    def finish(self, robot):
        robot.is_controller_suspended = False


class WrongTransform(Fault):
    """The transforms come to contradict the settings."""

    named = "the settings say"

    @staticmethod
    def suits(scenario, sensor):
        return scenario.sensors != "two frames"

    def begin(self, robot):
        wrong = replace(self.sensor, mount=(*self.sensor.mount[:2], self.sensor.mount[2] + 1))
        robot.send_mountings([wrong if each is self.sensor else each for each in robot.sensors])

    def finish(self, robot):
        robot.send_mountings(robot.sensors)


class OwnPosts(Fault):
    """It is there from the start, and for good."""

    named = "min_range"

    @staticmethod
    def suits(scenario, sensor):
        return isinstance(sensor, Lidar) and sensor.mount == (0, 0, 0)

    def __init__(self, _start, _end, *rest):
        super().__init__(0.0, math.inf, *rest)

    def on_reading(self, reading):
        ranges = reading.ranges.copy()
        ranges[np.arange(len(ranges)) % 90 // 3 == 14] = (
            0.06 if reading.range_min < 0.06 else -np.inf
        )
        return Fields(**vars(reading) | {"ranges": ranges}), 0.0


class Bumper(Fault):
    named, spoils_steps = "the bumper is pressed", False

    def begin(self, robot):
        robot.is_bumper_held = True

    def finish(self, robot):
        robot.is_bumper_held = False


class Walker(Fault):
    """Someone walks at the robot at 1 m/s, from where its first lidar can see, and then away."""

    RADIUS, place, direction = 0.15, None, 1.0

    @staticmethod
    def suits(scenario, sensor):
        return isinstance(scenario.chassis.sensors[0], Lidar)

    def each_period(self, robot):
        body = robot.body
        here = complex(*body.pose[:2])
        if self.place is None:
            x, y, _ = placed(body.pose, robot.sensors[0].mount)
            angles = body.pose[2] + np.linspace(-1.2, 1.2, 25)
            free = angles[body.world.cast(x, y, angles, 2.5) > 2.5]
            self.place = here + 2.3 * np.exp(1j * robot.rng.choice(free)) if len(free) else None
            return
        onward = self.place + self.direction * body.period * np.exp(
            1j * np.angle(here - self.place)
        )
        pose, world = np.array([onward.real, onward.imag, 0.0]), body.world
        if touches(world.clearance, world.frame, pose, 0.05, np.empty((0, 2)), 0.0):
            self.place = robot.world.disc = None  # nobody walks through a wall; another comes
            self.direction = 1.0
            return
        self.place = onward
        robot.world.disc = (self.place, self.RADIUS) if abs(here - self.place) < 2.5 else None
        if self.direction > 0 and robot.gap_to(self.place) < self.RADIUS:
            self.direction = -1.0
            robot.note_walker(self.place)

    def finish(self, robot):
        robot.world.disc = None


class StopOnce(Fault):
    named = "halted by"

    @staticmethod
    def suits(scenario, sensor):
        return not scenario.has(StopOfWrongType)  # one process cannot publish both types

    def begin(self, robot):
        robot.send("stop", Fields(data=True, sender=type(self).__name__))

    def finish(self, robot):
        robot.send("stop", Fields(data=False, sender=type(self).__name__))


class StopAgainstMonitor(StopOnce):
    """A monitor says `false` throughout the run."""


class DeadMonitor(Fault):
    named, spoils_steps = "kept saying", False
    suits = StopOnce.suits

    def begin(self, robot):
        robot.has_monitor = False

    def finish(self, robot):
        robot.has_monitor = True


class StopOfWrongType(Fault):
    """Only the ROS graph shows it."""

    named, spoils_steps = "a stop would be lost", False

    @staticmethod
    def suits(scenario, sensor):
        return scenario.has_graph and not scenario.has(StopOnce, StopAgainstMonitor, DeadMonitor)

    def begin(self, robot):
        robot.has_wrong_stop = True

    def finish(self, robot):
        robot.has_wrong_stop = False


class LockedMux(Fault):
    named, needs_motion = "unlock the mux", True

    def begin(self, robot):
        robot.is_mux_locked = True
        robot.wish = np.zeros(3)  # a base that has timed out does not take up its old command

    def finish(self, robot):
        robot.is_mux_locked = False

    def on_target(self, robot, target):
        return np.zeros(3)


class MotorsOff(Fault):
    named, needs_motion = "does not move as commanded|without being commanded", True

    def on_target(self, robot, target):
        return np.zeros(3)


class TurningFails(MotorsOff):
    def on_target(self, robot, target):
        return target * (1, 1, 0)


class Override(MotorsOff):
    """Something else drives the base to and fro along an arc, and minds the walls itself."""

    direction = -1.0

    def on_target(self, robot, target):
        body, speed = robot.body, 0.15 + 0.1 * self.size
        for _ in range(2):
            pose = np.array(placed(body.pose, (0.15 * self.direction, 0, 0)))
            if not touches(body.world.clearance, body.world.frame, pose, *body.shape, 0.04):
                turn = 1.0 if body.chassis.turning_radius else speed * self.direction
                return np.array([speed * self.direction, 0.0, turn])
            self.direction *= -1
        return np.zeros(3)


KINDS = (
    *(Late, Silent, Repeated, Frozen, ClockStall, FastSimulator, SlowSimulator, CtrlZ),
    *(Blackout, WrongTransform, OwnPosts, Bumper, Walker),
    *(StopOnce, StopAgainstMonitor, DeadMonitor, StopOfWrongType),
    *(LockedMux, MotorsOff, TurningFails, Override),
)
