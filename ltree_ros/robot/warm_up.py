"""Loading, or compiling, every kernel before the robot moves."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from ltree_ros.agent import Agent, AgentOptions
from ltree_ros.arrays import Single
from ltree_ros.robot.actuators import make_actuator
from ltree_ros.robot.messages import SCAN, TWIST
from ltree_ros.robot.pose import Pose
from ltree_ros.robot.safety.beams import carry
from ltree_ros.robot.safety.clearance import Footprint, least_gap
from ltree_ros.robot.safety.movers import NO_POINTS
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.stamps import Clock
from ltree_ros.robot.settings import Settings

PARAMETERS = {
    "stimuli": ["lidar"],
    "lidar": {"topic": "scan", "type": SCAN},
    "robot": {"radius": 0.1, "deceleration": 1.0},
    "response": {
        "topic": "cmd_vel",
        "type": TWIST,
        "fields": ["linear.x", "angular.z"],
        "low": [-1, -1],
        "high": [1, 1],
    },
}


def warm_up_scans() -> tuple[Settings, Sensors]:
    """All that the reward node needs."""
    settings = Settings.from_parameters(PARAMETERS)
    sensors = Sensors(settings.senses, "")
    _scan(sensors, 0.0)
    least_gap(Footprint.of(settings.body), sensors.lidars[0].scans[""].points)
    return settings, sensors


def warm_up(predicting: bool = False) -> None:
    _warm_up_guard()
    options = AgentOptions.parse(
        {"first_growth": 20, "predict": {"events": ["stimulus > 0"] * predicting}}
    )
    agent, stimulus = Agent([-1] * 2, [1] * 2, [-1] * 2, [1] * 2, options=options), np.zeros(2)
    for _ in range(agent.options.first_growth + 1):
        stimulus = stimulus / 2 + agent.act(stimulus)
        agent.observe(stimulus[0], stimulus)
    agent.policy = agent.plan_regrowth()()  # a second one also uses the first
    agent.act([math.nan, 0.0], explore=False)
    if agent.policy and agent.policy.critic:
        agent.explain(stimulus)
        # These steps may not have called for the potential.
        outcome = replace(agent.policy.critic.model.outcome, evidence=np.ones((2, 1)))
        given = np.zeros((outcome.general.network.shape[0], 2), Single)
        outcomes, tapes = outcome.forward(given)
        outcome.backward(given, tapes, outcomes)


def _warm_up_guard() -> None:
    """A robot in a tight ring of walls is blocked, and so looks for a way out."""
    settings, sensors = warm_up_scans()
    base = make_actuator(settings, sensors)
    carry(NO_POINTS, Pose().numbers)
    for now in np.arange(0.0, 2.0, 0.1).tolist():
        _scan(sensors, now)
        base.update(now + 0.01)
        base.command(np.array([1.0, 0.0]), now + 0.01, 0.1, 0.25)
        base.review(True, now + 0.01)


def _scan(sensors: Sensors, now: float) -> None:
    layout = {"angle_min": -math.pi, "angle_increment": 0.1, "range_min": 0.1, "range_max": 5.0}
    (clock := Clock()).set(now)
    sensors.trigger.receive(SimpleNamespace(ranges=[0.14 + now / 1000] * 63, **layout), clock)
