"""The control loop on a clock that the test controls, and messages to give it."""

import math
from types import SimpleNamespace as Fields

import numpy as np

from fault_runs import run
from fault_world import Scenario
from helpers import settings_with
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.messages import ARRAY
from ltree_ros.robot.settings import Settings
from ltree_sim.body import START, header, planar_pose, transform, vector


def plain_settings(stimulus=None, **rest):
    response = {"topic": "out", "type": ARRAY, "low": [-1], "high": [1], "stop": "zero"}
    groups = {"it": {"topic": "it", "type": ARRAY} | (stimulus or {}), "response": response}
    return Settings.from_parameters({"stimuli": ["it"]} | groups | rest)


def framed(message, frame="laser", stamp=0.0):
    return Fields(**vars(message) | {"header": header(frame, stamp - START)})


def links(*entries):
    """A TFMessage. Each entry is a parent, a child, an x, y and yaw, and whether upside down."""
    return Fields(transforms=[transform(header(each[0], 0), *each[1:]) for each in entries])


def sonar(reading, low=0.02, high=2.0, frame="sonar"):
    return framed(Fields(range=reading, min_range=low, max_range=high, field_of_view=0.5), frame)


def odometry(pose=(0, 0, 0), twist=(0, 0, 0), child="base_link"):
    moving = Fields(linear=vector(*twist[:2]), angular=vector(z=twist[2]))
    message = Fields(pose=Fields(pose=planar_pose(*pose)), twist=Fields(twist=moving))
    return framed(Fields(child_frame_id=child, **vars(message)), "odom")


def joint_state(**positions):
    return Fields(name=list(positions), position=list(positions.values()), velocity=[], effort=[])


class Bench:
    """`steps` holds all that the loop has settled."""

    def __init__(self, settings=None, **changes):
        self.loop = ControlLoop(settings or settings_with(reward__sparse=True, **changes))
        self.now, self.steps = 0.0, []

    def send(self, topic, message):
        message = (
            message
            if hasattr(message, "__dict__") or isinstance(message, tuple)
            else Fields(data=message)
        )
        for each in self.loop.inputs:
            if each.topic == topic:
                self.loop.receive(each, message, self.now)

    def tick(self, wish=None, period=0.1, **messages):
        """Send the messages a period later. Returns the command, for `wish` or the agent's own."""
        loop, self.now = self.loop, self.now + period
        for topic, message in messages.items():
            self.send(topic, message)
        if wish is None:
            numbers = loop.decide(self.now) if loop.is_triggered else loop.watch(self.now)
        elif (stimulus := loop.sense(self.now)) is None:
            numbers = loop.hold(self.now)
        else:
            numbers = loop.act(stimulus, np.array(wish, float), self.now)
        self.steps += loop.settle(self.now)
        return numbers

    def replay(self, events):
        """Each event is a time, a topic and a message. Returns all the steps."""
        for time, topic, message in sorted(events, key=lambda event: event[0]):
            self.now = time
            self.tick(period=0.0, **{topic: message})
        return self.steps + self.loop.flush()

    @property
    def stimulus(self):
        return self.loop.sensors.stimulus(self.now)

    @property
    def said(self):
        return "; ".join(problem.text for problem in self.loop.problems)


def full_speed(_stimulus):
    return [0.5, 0.0]


def driven(*faults, policy=full_speed, changes=None, seconds=30.0, **scenario):
    """A run of the simulated robot. Each fault is its kind, its start and end, and maybe a size."""
    scenario = Scenario(seconds=seconds, **scenario)
    sensor = scenario.chassis.sensors[0]
    scenario.faults = [kind(start, end, sensor, *size) for kind, start, end, *size in faults]
    return run(scenario, changes, policy)


def distance(result, start=0.0, end=math.inf):
    """Metres that the robot of a run drove between two times."""
    places = np.array([pose for time, *pose in result.path if start <= time <= end]).reshape(-1, 3)
    return np.hypot(*np.diff(places[:, :2], axis=0).T).sum()


def said_at(result, words):
    return next((time for time, text in result.reports if words in text), math.inf)
