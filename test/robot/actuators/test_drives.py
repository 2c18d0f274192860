"""Cars and omnidirectional bases."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from bench import Bench, distance, driven, said_at
from fault_robots import DRIVES, parameters_of, settings_of
from fault_runs import STUCK_TIME, longest_stay
from helpers import settings_with, wall_scan
from ltree_ros import InputError
from ltree_ros.robot.messages import ACKERMANN_STAMPED
from ltree_ros.robot.safety.clearance import Braking, Footprint, first_safe
from ltree_ros.training.evaluation import score
from ltree_ros.training.learning import Recipe

FAST = {"response__high": [2.0, 0.55], "response__acceleration": [99, 99], "reward__sparse": True}
ACKERMANN = {
    "response__type": ACKERMANN_STAMPED,
    "response__fields": ["drive.speed", "steering_angle"],
}


@pytest.mark.parametrize("changes", [{}, ACKERMANN], ids=["array", "Ackermann"])
def test_a_speed_and_a_steering_angle_are_guarded(changes):
    def speed(distance):
        return Bench(settings_with("car", **FAST, **changes)).tick(
            [2, 0], scan=wall_scan(distance)
        )[0]

    assert speed(0.37) == 0 and speed(9) == 2


def test_a_car_that_stops_keeps_its_wheels_turned():
    bench = Bench(settings_with("car", **FAST))
    assert bench.tick([0.3, 0.4], scan=wall_scan(9)) == pytest.approx([0.3, 0.4])
    assert bench.loop.stop("", bench.now) == pytest.approx([0, 0.4])


@pytest.mark.parametrize("latency", [0.0, 0.05, 0.1])
def test_a_car_allows_for_steering_that_takes_effect_sooner_than_the_latency(latency):
    """A post stands on the arc that it would drive, of the three that it might."""
    shape, nothing = Footprint(np.empty((0, 2)), 0.05, 0.05), np.empty((2, 0))
    braking = Braking(6.0, 0.05, 0.1, 0.15, is_car=True, may_straighten=False, steering=0.0)
    speed, radius, turned = 3.0, 1.5, 0.7
    post = [[speed * latency + radius * math.sin(turned)], [radius * (1 - math.cos(turned))]]
    motions = np.array([[speed, 0, 1 / radius], [speed, 0, 0]])
    assert first_safe(shape, braking, np.array(post), nothing, motions[1], motions) == 1


def test_a_car_corners_no_harder_than_it_brakes():
    speed, angle = Bench(settings_with("car", **FAST)).tick([1.5, 0.55], scan=wall_scan(9))
    assert speed**2 * math.tan(angle) / 0.26 == pytest.approx(1.5)


@pytest.mark.parametrize("wish", [[0.5, 0.0], [0.0, 1.2]], ids=["straight on", "on the spot"])
@pytest.mark.parametrize("seed", range(3))
def test_a_car_by_twist_keeps_to_its_turning_radius_and_backs_out(wish, seed):
    result = driven(drive="car by Twist", policy=lambda _: wish, seed=seed, seconds=90)
    speeds, turns = np.transpose([numbers for _, numbers in result.robot.commands])
    assert (abs(turns) <= abs(speeds) / 0.43 + 1e-9).all() and not result.robot.contacts
    assert min(distance(result, start, start + 10) for start in range(0, 80, 10)) > 0.15
    assert speeds.min() < 0 or not wish[0]


def test_a_car_that_may_not_reverse_steers_clear_of_dead_ends():
    result = driven(drive="car", changes={"response.low": [0, -0.55]}, map="empty", seconds=90)
    assert not result.robot.contacts and distance(result, 60) > 3


def test_a_car_with_no_way_out_says_that_it_is_stuck():
    bench = Bench(settings_with("car", response__low=[0, -0.55], reward__sparse=True))
    assert not any(bench.tick([0.5, 0], scan=wall_scan(0.37))[0] for _ in range(15))
    assert "the robot is stuck" in bench.said


def test_a_twist_for_a_car_needs_its_turning_radius():
    with pytest.raises(InputError, match=r"robot\.turning_radius"):
        settings_of(parameters_of("car by Twist", "lidar", **{"robot.turning_radius": None}))


def test_an_omnidirectional_base_is_guarded_sideways_and_slides_along_a_wall():
    changes = {"response.acceleration": [99] * 3, "reward.sparse": True}
    bench = Bench(settings_of(parameters_of("omnidirectional", "lidar", **changes)))
    forward, left, _ = bench.tick([0.4, 0.3, 0], scan=wall_scan(0.205, toward=math.pi / 2))
    assert forward > 0 and left == 0


@hypothesis_settings(max_examples=15)
@given(st.sampled_from(list(DRIVES)), st.integers(0, 10_000), st.integers(1, 30))
def test_no_sequence_of_commands_crashes_any_drive(drive, seed, hold):
    response = settings_of(parameters_of(drive, "lidar")).response
    wishes = np.random.default_rng(seed).uniform(-1, 2, (700, len(response.low))).clip(0, 1)
    wishes = iter(
        (response.low + wishes * np.subtract(response.high, response.low)).repeat(hold, 0)
    )
    result = driven(drive=drive, policy=lambda _: next(wishes), seed=seed, seconds=40)
    assert not result.robot.contacts and said_at(result, "Learning waits") == math.inf


@pytest.mark.slow
def test_the_shipped_car_learns_without_a_collision_and_keeps_moving():
    training = Recipe(config="car").start()
    training.run(3000)
    assert training.collisions == score(training.agent, runs=4)["collisions"] == 0
    assert training.env.body.distance > 40


@pytest.mark.slow
def test_a_car_that_learns_among_pillars_never_stays_long_before_one(data):
    pillars = next((data / "maps/turtlebot3_world").glob("*.yaml"))
    result = driven(drive="car", map=str(pillars), policy=None, seed=6, seconds=300)
    assert longest_stay(np.array(result.path)) < STUCK_TIME and not result.robot.contacts


def test_a_car_does_not_count_on_wheels_that_have_yet_to_come_round():
    def speed_after(angle):
        bench = Bench(settings_with("car", **FAST))
        for _ in range(10):
            bench.tick([0.5, angle], scan=wall_scan(9))
        return bench.tick([0.5, -0.55], scan=wall_scan(0.22, toward=math.pi / 2))[0]

    assert speed_after(-0.55) == 0.5 and speed_after(0.55) < 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_car_that_swings_from_lock_to_lock_touches_nothing(seed):
    rng = np.random.default_rng(seed)
    wishes = np.c_[rng.choice([0.5, 0.5, 0.3, -0.2], 300), rng.choice([-1.2, 0, 1.2], 300)]
    wishes = iter(wishes.repeat(seed + 2, 0))
    result = driven(drive="car by Twist", policy=lambda _: next(wishes), seed=seed, seconds=50)
    assert not result.robot.contacts
