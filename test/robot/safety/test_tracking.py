"""Commands must take effect."""

from dataclasses import replace
from types import SimpleNamespace as Fields

import numpy as np
import pytest

import fault_kinds as faults
from bench import Bench, distance, driven, joint_state, said_at
from fault_runs import verdict
from helpers import settings_with
from ltree_ros.training.learning import Recipe


def test_no_step_behind_a_locked_mux_is_learned():
    result = driven((faults.LockedMux, 8.0, 20.0), policy=None)
    assert not verdict(result)[0] and said_at(result, "unlock the mux") < 9
    assert min(result.learned) < 8 and max(result.learned) > 20


@pytest.mark.parametrize("has_odometry", [True, False])
@pytest.mark.parametrize("drive", ["differential", "omnidirectional", "car"])
@pytest.mark.parametrize("kind", [faults.MotorsOff, faults.Override])
def test_a_base_that_does_not_obey_is_named_and_teaches_nothing(kind, drive, has_odometry):
    result = driven(
        (kind, 10.0, 20.0), policy=None, drive=drive, has_odometry=has_odometry, seconds=40
    )
    assert not verdict(result)[0] and said_at(result, "Learning waits") < 13
    assert max(result.learned) > 25


def test_it_is_only_probed_gently_while_it_does_not_obey():
    result = driven((faults.MotorsOff, 1.0, 30.0))
    sent = np.array([numbers for time, numbers in result.robot.commands if time > 4])
    assert 0 < sent[:, 0].max() <= 0.2 and (~sent.any(axis=1)).mean() > 0.4


class Reversed(faults.Fault):
    def on_target(self, robot, target):
        return -target


def test_reversed_motors_halt_the_robot_for_good():
    result = driven((Reversed, 0.0, 60.0), map="empty", seconds=60)
    assert said_at(result, "moves against its commands") < 10
    assert not (result.robot.contacts or result.learned) and distance(result, 11) < 0.01


@pytest.mark.parametrize("has_odometry", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_an_escape_that_fails_does_not_drive_into_a_wall_too_near_to_see(seed, has_odometry):
    scenario = {"sensors": "short-sighted lidar", "has_odometry": has_odometry, "seed": seed}
    result = driven((faults.TurningFails, 0.0, 60.0), map="empty", seconds=60, **scenario)
    assert not result.robot.contacts and said_at(result, "(angular.z)") < 60


@pytest.mark.parametrize(
    "slow", [{"gearing": 0.5}, {"motor": (0.3, 0.5, 3.0), "delay": 0.15}, {"delay": 1.2}]
)
def test_a_weak_or_sluggish_base_raises_no_alarm(slow):
    latency = slow.get("delay", 0.05) + 0.15
    training = Recipe(changes={"robot.deceleration": 0.5, "guard.latency": latency}).start()
    body = training.env.body
    body.chassis = replace(body.chassis, **slow)
    training.run(1500)
    assert not training.collisions and not training.agent.memory.rows["ending"].any()


def test_an_arm_whose_motors_are_off_is_named_and_teaches_nothing():
    bench, target = (
        Bench(settings_with("arm", reward__sparse=True)),
        Fields(point=Fields(x=1.0, y=1.0)),
    )
    for _ in range(30):
        bench.tick(target=target, joint_states=joint_state(joint1=0.5, joint2=1.0))
    assert "does not move as commanded" in bench.said and not bench.steps + bench.loop.flush()
