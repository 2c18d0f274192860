"""Every sensor protects, from where it really is."""

import math
from itertools import groupby

import numpy as np
import pytest

import fault_kinds as faults
from bench import Bench, distance, driven, framed, links, said_at, sonar
from fault_robots import SENSOR_SETS
from fault_runs import verdict
from helpers import scan_of, settings_with, wall_scan
from ltree_ros import InputError
from ltree_ros.robot.messages import ARRAY, RANGE, SCAN
from ltree_ros.training.evaluation import drive
from ltree_ros.training.learning import Recipe
from ltree_ros.training.robot_env import RobotEnv
from ltree_sim.chassis import Chassis
from ltree_sim.lidar import Lidar
from ltree_sim.rover import Rover
from ltree_sim.world import World

AHEAD, BACK, FREE = [0.5, 0.0], [-0.3, 0.0], {"response__acceleration": [99, 99]}
HALF = {"angle_min": -1.6, "sweep": 3.2, "beams": 180}
TWO_LIDARS = {"stimuli": ["lidar", "rear"], "rear": {"topic": "rear", "type": SCAN}}


@pytest.mark.parametrize("sensors", [name for name in SENSOR_SETS if name != "sonar ring"])
def test_a_mounting_that_only_the_transforms_give_protects(sensors):
    result = driven(sensors=sensors, seconds=60)
    assert not result.robot.contacts and distance(result) > 5


def test_a_wall_in_a_second_lidar_stops_the_robot():
    bench = Bench(**TWO_LIDARS, **FREE)
    assert bench.tick(AHEAD, rear=wall_scan(0.17), scan=wall_scan(9))[0] == 0


@pytest.mark.parametrize(
    "radius_or_footprint",
    [{}, {"robot__radius": None, "robot__footprint": [0.4, 0.1, -0.4, 0.1, -0.4, -0.1, 0.4, -0.1]}],
)
@pytest.mark.parametrize("reading", [0.03, -math.inf])
def test_a_near_sonar_stops_the_robot(reading, radius_or_footprint):
    group = {"stimuli": ["lidar", "sonar"], "sonar": {"topic": "sonar", "type": RANGE}}
    bench = Bench(**group, **FREE, **radius_or_footprint)
    assert bench.tick(AHEAD, sonar=sonar(math.inf), scan=wall_scan(9))[0] == 0.5
    assert bench.tick(AHEAD, sonar=sonar(reading), scan=wall_scan(9))[0] == 0


def test_a_ranger_that_looks_at_the_floor_is_no_obstacle():
    bench = Bench(stimuli=["lidar", "cliff"], cliff={"topic": "cliff", "type": RANGE}, **FREE)
    down = links(("base_link", "sonar", (0.1, 0, 0)))
    down.transforms[0].transform.rotation.y = down.transforms[0].transform.rotation.w = 0.5**0.5
    bench.send("/tf_static", down)
    assert bench.tick(AHEAD, cliff=sonar(0.03), scan=wall_scan(9))[0] == 0.5
    assert "does not look level" in bench.said


def test_the_sonar_robot_bumps_only_into_what_is_outside_its_cone():
    training, touching, ahead = Recipe(config="sonar").start(), [False], []
    body, rng = training.env.body, np.random.default_rng(0)

    def note_a_bump():
        if body.touching and not touching[-1]:
            ahead.append(body.chassis.sensors[0].read(body.world, body.pose, 0, rng).range)
        touching.append(body.touching)

    training.after_step = note_a_bump
    training.run(3000)
    assert len(ahead) < 10 and min(ahead, default=9) > 0.17 and body.distance > 30


def test_frames_that_share_a_topic_are_sensors_of_their_own():
    bench = Bench(rate=20, response__low=[-0.3, -2], **FREE)
    bench.send(
        "/tf_static",
        links(("base_link", "front", (0, 0, 0)), ("base_link", "rear", (0, 0, math.pi))),
    )
    scans = [framed(wall_scan(0.18, **HALF), "front"), framed(wall_scan(9, **HALF), "rear")] * 4
    assert [bench.tick(AHEAD, 0.05, scan=scan)[0] for scan in scans] == [0] * 8
    assert bench.tick(BACK, 0.05, scan=scans[0])[0] == -0.3
    for _ in range(6):
        numbers = bench.tick(BACK, 0.05, scan=scans[0])
    assert not numbers.any() and "'rear' on 'scan' has gone silent" in bench.said


def test_a_rear_lidar_lets_it_reverse():
    bench = Bench(
        **TWO_LIDARS | {"rear": TWO_LIDARS["rear"] | {"yaw": math.pi}},
        response__low=[-0.3, -2],
        **FREE,
    )
    assert bench.tick(BACK, rear=wall_scan(9, **HALF), scan=wall_scan(9, **HALF))[0] == -0.3


def test_numbers_that_cannot_be_guarded_move_only_with_the_guard_off():
    array = {"response__type": ARRAY, "response__fields": None}
    with pytest.raises(InputError, match=r"robot\.wheelbase.*guard\.enabled: false"):
        settings_with(**array)
    bench = Bench(**array, guard__enabled=False)
    assert bench.tick(AHEAD, scan=wall_scan(0.1))[0] > 0 and "nothing guards" in bench.said


def test_a_base_with_no_range_sensor_runs_and_says_that_nothing_guards_it():
    unseeing = {
        f"lidar__{name}": None
        for name in ("topic", "type", "sectors", "field_of_view", "max_range")
    }
    bench = Bench(stimuli=["it"], it={"topic": "it", "type": ARRAY}, **unseeing, **FREE)
    assert bench.tick(AHEAD, it=[1.0])[0] == 0.5
    assert "nothing guards the robot: it has no level range sensor" in bench.said


@pytest.mark.parametrize("least_speed", [0.0, -0.3])
def test_a_pressed_bumper_is_never_pushed_against(least_speed):
    bench = Bench(response__low=[least_speed, -2])
    bench.tick(AHEAD, scan=wall_scan(9))
    speeds = [bench.tick(AHEAD, bumper=True, scan=wall_scan(9))[0] for _ in range(150)]
    assert max(speeds) == 0 and "the bumper is pressed" in bench.said


def test_it_leaves_a_wall_that_only_its_bumper_can_find():
    env = RobotEnv(world="empty")
    env.body.world.cast = lambda x, y, angles, reach: np.full(len(angles), np.inf)
    touching = []
    run = drive(env, lambda _: touching.append(env.body.touching) or np.array(AHEAD), 120, 0)
    contacts = [len(list(steps)) for is_touching, steps in groupby(touching) if is_touching]
    assert len(contacts) > 3 and max(contacts) < 40 and run.distance > 25


def test_a_scan_that_turns_all_inf_stops_the_robot():
    result = driven((faults.Blackout, 2.0, 60.0), seconds=65)
    assert not verdict(result)[0] and distance(result, 2.6, 60) < 0.01 < distance(result, 60)


def test_a_near_wall_that_fades_from_part_of_the_scan_is_remembered():
    bench, faded = Bench(**FREE), wall_scan(0.2)
    faded.ranges[140:220] = np.inf
    bench.tick([0, 0], scan=wall_scan(0.2))
    assert [bench.tick(AHEAD, scan=faded)[0] for _ in range(9)] == [0] * 9


def test_a_wall_that_was_too_near_to_see_from_the_start_is_taken_to_be_touching():
    bench = Bench(**FREE)
    scan = scan_of([4.0] * 150 + [-np.inf] * 60 + [4.0] * 150, range_min=0.5)
    assert [bench.tick(AHEAD, scan=scan)[0] for _ in range(9)] == [0] * 9


@pytest.mark.parametrize("range_min", [0.05, 0.15])
def test_its_own_posts_are_named_and_the_suggested_min_range_lets_it_drive(range_min):
    posts = tuple((angle, 0.1) for angle in (0.5, 2.0, -2.0, -0.5))
    body = Rover(World.open("arena"), Chassis(sensors=(Lidar(range_min=range_min, posts=posts),)))
    env = RobotEnv(body=body)
    env.reset(seed=0)
    (problem,) = [each for each in env.robot.loop.problems if "`lidar.min_range`" in each.text]
    assert problem.since == -math.inf
    env = RobotEnv(settings_with(lidar__min_range=float(problem.text.split()[-1])), body=body)
    run = drive(env, lambda _: np.array(AHEAD), 30, 0)
    assert run.distance > 3 and not run.crashes and max(run.rewards) > 0.9


@pytest.mark.parametrize("has_odometry", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_it_is_at_rest_before_something_that_comes_at_it_arrives(seed, has_odometry):
    met = []

    class Walker(faults.Walker):
        def finish(self, robot):
            super().finish(robot)
            met.append(robot.walkers_met > 0)

    result = driven(
        (Walker, 2.0, 14.0), map="empty", seed=seed, has_odometry=has_odometry, seconds=20
    )
    assert met == [True] and not result.robot.contacts and distance(result, 14) > 0.3
    assert said_at(result, "stuck") == math.inf


@pytest.mark.parametrize("lead", [1.1, 1.3, 1.5, 1.7])
def test_after_a_gap_in_the_scans_it_looks_for_what_moves_before_it_drives_on(lead):
    timed = (faults.Silent, 2.0, 6.0), (faults.Walker, 6.0 - lead, 12.0)
    result = driven(*timed, map="empty", seconds=16)
    assert result.robot.walkers_met and not result.robot.contacts and distance(result, 12) > 0.3
