from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Bench, joint_state
from helpers import settings_with


def arm_bench():
    bench = Bench(settings_with("arm", reward__sparse=True))
    bench.send("target", Fields(point=Fields(x=1.0, y=1.0)))
    return bench


def tick(bench, positions, wish=(1.0, 1.0)):
    return bench.tick(wish, joint_states=joint_state(joint2=positions[1], joint1=positions[0]))


@given(
    st.tuples(st.floats(-2.5, 2.5), st.floats(0.1, 3.5)), st.integers(0, 999), st.integers(1, 60)
)
def test_joints_start_where_they_are_move_by_bounded_steps_and_brake(start, seed, hold):
    bench, path = arm_bench(), [np.array(start)]
    assert bench.loop.stop("", 0.0) is None
    for wish in (
        np.random.default_rng(seed).choice([-1.0, 1.0], (150, 2)).repeat(hold, axis=0)[:150]
    ):
        path.append(tick(bench, path[-1], wish))
    speeds = np.diff([path[0], *path], axis=0) / 0.1
    assert abs(speeds).max() <= 1 + 1e-9 and abs(np.diff(speeds, axis=0)).max() <= 5 * 0.1 + 1e-9
    assert (path >= np.minimum(start, [-1.7, 0])).all() and (
        path <= np.maximum(start, [1.7, 2.8])
    ).all()
    assert bench.loop.stop("", bench.now).tolist() == path[-2].tolist()


def test_nothing_is_sent_while_the_state_is_zeros_from_a_driver_that_has_not_connected():
    bench = arm_bench()
    assert all(tick(bench, (0.0, 0.0)) is None for _ in range(30)) and "exactly zero" in bench.said
    assert tick(bench, (1.5, 1.5)) == pytest.approx([1.5, 1.5], abs=0.06)


@pytest.mark.parametrize("placeholder", [(0.0, 0.0), (0.0, 1.4)])
def test_a_placeholder_that_was_believed_never_leads_the_arm(placeholder):
    bench = arm_bench()
    tick(bench, placeholder)
    bench.loop.restart()  # as when it is activated
    for _ in range(60):
        numbers = tick(bench, placeholder)
    assert numbers == pytest.approx(placeholder, abs=0.21)
    assert tick(bench, (1.5, 2.5)) == pytest.approx([1.5, 2.5], abs=0.06)


@given(st.tuples(st.floats(-9, 9), st.floats(-9, 9)) | st.just((0.0, 0.0)), st.integers(1, 80))
def test_a_jump_in_mid_run_never_pulls_the_arm(wrong, periods):
    bench, place = arm_bench(), np.array([1.0, 1.0])
    for _ in range(5):
        place = tick(bench, place, (0.1, 0.5))
    if abs(np.subtract(wrong, place)).max() > 0.7:
        assert all(tick(bench, wrong) is None for _ in range(periods)) and "jumped" in bench.said
        assert tick(bench, place) == pytest.approx(place, abs=0.06) and not bench.loop.waiting_for


def test_a_jump_is_believed_after_a_restart():
    bench = arm_bench()
    tick(bench, tick(bench, (1.0, 1.0)))
    assert tick(bench, (-1.0, 2.0)) is None
    bench.loop.restart()
    assert tick(bench, (-1.0, 2.0)) == pytest.approx([-1, 2], abs=0.06)
