"""A stop holds until whoever asked for it lets go."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fault_kinds as faults
from bench import Bench, distance, driven, said_at
from helpers import wall_scan
from ltree_ros.robot.safety.stop_switch import StopMessage


def moves(bench, *messages):
    for data, sender, publishers in messages:
        bench.send("stop", StopMessage(data, sender, frozenset(publishers)))
    return bool(bench.tick([0.5, 0], scan=wall_scan(9)).any())


def test_a_monitor_cannot_release_a_button():
    result = driven((faults.StopAgainstMonitor, 2.0, 12.0))
    assert distance(result, 2.6, 12) < 0.01 and distance(result, 12) > 1
    assert said_at(result, "from the same publisher") < 2.2


def test_a_monitor_that_dies_stops_the_robot_until_it_is_back():
    result = driven((faults.DeadMonitor, 3.0, 12.0))
    assert said_at(result, "kept saying `false`") < 3.6
    assert distance(result, 4.2, 12) < 0.01 and distance(result, 12) > 1


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abc")), max_size=12))
def test_it_moves_only_while_no_senders_last_word_is_true(said):
    bench, last = Bench(), {}
    for last_word, sender in said:
        last[sender] = last_word
        assert moves(bench, (last_word, sender, "abc")) != any(last.values())


@pytest.mark.parametrize("monitor", ["", "m"])
def test_a_second_one_off_command_releases_the_first(monitor):
    bench = Bench()
    for _ in range(15):
        assert moves(bench, *[(False, "m", "m")] * len(monitor))
    beat = [(False, "m", "m")] * len(monitor)
    assert not moves(bench, (True, "first", "a" + monitor), *beat)
    assert not moves(bench, *beat)
    assert moves(bench, (False, "second", "b" + monitor), *beat)


def test_a_few_repeats_of_false_are_no_heartbeat():
    bench = Bench()
    assert all(moves(bench, *[(False, "a", "a")] * (step < 6)) for step in range(40))


def test_senders_that_cannot_be_told_apart_need_the_service():
    bench = Bench()
    assert not moves(bench, (True, None, "ab"), (False, None, "ab"), (False, 0, "b"))
    assert "~/release" in bench.loop.waiting_for
    bench.loop.supervisor.stop_switch.release()
    assert moves(bench)
