"""Only fresh readings allow motion."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fault_kinds as faults
from bench import Bench, distance, driven, framed, said_at
from fault_runs import verdict
from helpers import settings_with, wall_scan
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.sensors.stamps import Clock, StampTracker


@pytest.mark.parametrize("start", [0.0, 5.0])
@pytest.mark.parametrize("size", [0.0, 0.6], ids=["0.3 s", "1 s"])
def test_late_scans_stop_the_robot_until_they_are_prompt_again(start, size):
    result = driven((faults.Late, start, 15.0, size))
    assert not verdict(result)[0] and said_at(result, "in the past") < start + 1.5
    assert distance(result, start + 2, 15) < 0.01 and distance(result, 17) > 1


def test_scans_that_are_late_within_the_timeout_are_placed_where_they_were_taken():
    result = driven((faults.Late, 0, 60, 0.6), changes={"scan.timeout": 1.3}, seconds=60)
    assert not result.robot.contacts and distance(result) > 5


@pytest.mark.parametrize("stamps", ["true", "zero"])
@pytest.mark.parametrize("kind", [faults.Repeated, faults.Frozen, faults.Silent])
def test_a_repeated_scan_counts_as_silence(kind, stamps):
    result = driven((kind, 3.0, 15.0), stamps=stamps)
    assert not verdict(result)[0]
    assert distance(result, 3, 15) < 0.3 and distance(result, 16) > 1


@pytest.mark.parametrize("stamps", ["zero", "boot", "ahead"])
def test_stamps_on_any_clock_go_on_working(stamps):
    result = driven(stamps=stamps, policy=None)
    assert not result.stops and len(result.learned) > 250


@pytest.mark.parametrize("stamps", ["boot", "ahead"])
def test_a_new_delay_shows_on_any_clock(stamps):
    result = driven((faults.Late, 5.0, 15.0), stamps=stamps)
    assert not verdict(result)[0] and said_at(result, "in the past") < 7


@given(st.sampled_from([0.0, -3600.0, 1.7e9]), st.floats(-1e-4, 0.02), st.integers(0, 999))
def test_jitter_and_drift_are_never_taken_for_lateness(offset, drift, seed):
    clock, stamps, drift = Clock(), StampTracker(), drift * (offset > 0)
    for step, delay in enumerate(np.random.default_rng(seed).uniform(0, 0.05, 3000)):
        clock.set(1.8e9 + step / 10 + delay)
        assert stamps.age(1.8e9 - offset + step / 10 * (1 - drift), clock) < 0.16
        assert not stamps.is_too_fast(clock)


def test_a_restarted_drivers_clock_and_a_step_of_our_own_are_followed():
    clock, stamps = Clock(), StampTracker()
    for now, offset, stamp in (0, 1e9, 900), (1, 1e9, 3), (2, 1e9 + 4, 4), (3, 1e9 + 4, 5):
        clock.set(now, offset)
        assert stamps.age(stamp, clock) == pytest.approx(0, abs=1e-3)


def test_a_paused_simulator_that_is_not_followed_is_judged_by_its_clock():
    bench = Bench()
    for stamp, period in (1.0, 0.1), (1.1, 0.1), (1.2, 20.0):
        bench.loop.clock.simulator = stamp
        assert bench.tick([0.5, 0], period, scan=framed(wall_scan(9), stamp=stamp))[0] > 0


def test_a_stalled_clock_stops_the_robot_though_scans_go_on():
    result = driven((faults.ClockStall, 2.0, 10.0), use_sim_time=True)
    assert not verdict(result)[0] and said_at(result, "/clock has stalled") < 2.4
    assert not any(numbers[0] for time, numbers in result.robot.commands if 2.4 < time < 10)
    assert distance(result, 11) > 1


def test_nothing_moves_before_the_clock_has_come():
    loop = ControlLoop(settings_with(use_sim_time=True, reward__sparse=True), lambda: (5.0, 0.0))
    loop.receive(loop.sensors.trigger, wall_scan(9), 0.0)
    assert not loop.decide(0.0).any() and "nothing has come on /clock" in loop.waiting_for


def test_a_fast_simulator_that_is_not_followed_is_refused():
    result = driven((faults.FastSimulator, 0.0, math.inf), seconds=60)
    assert not result.robot.contacts and result.robot.body.distance < 0.2
    assert said_at(result, "use_sim_time: true") < 0.5 and not result.learned


def test_a_slow_simulator_that_is_followed_gives_a_step_for_each_scan():
    result = driven((faults.SlowSimulator, 0.0, math.inf), use_sim_time=True, seconds=12)
    assert len(result.stops) <= 1 and said_at(result, "silent") == math.inf
    assert np.diff(result.learned[1:]) == pytest.approx(0.1 / 0.03, abs=0.06)
    assert len(result.learned) > 15


def test_a_suspended_process_waits_for_fresh_readings_when_it_wakes():
    result = driven((faults.CtrlZ, 2.0, 8.0), stamps="zero")
    assert not verdict(result)[0] and 8 <= said_at(result, "suspended") < 8.1
    assert not any(numbers[0] for time, numbers in result.robot.commands if 2 <= time < 8.4)
    assert distance(result, 9) > 1
