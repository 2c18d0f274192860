"""Whether commands take effect: it compares the motion that was ordered with that measured."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from ltree_ros.arrays import Array
from ltree_ros.compiled import kernel
from ltree_ros.robot.problem import Problem

# Speeds are shares of an ordinary brisk one. Times are in seconds.
QUICK, SLOW = 0.2, 0.45  # time constants of the filters; their difference shows changes
DEMAND, CHANGE = 0.12, 0.04  # the least command, and change of it, that must show
RESPONSE, CHANGE_RESPONSE = 0.25, 0.15  # the shares of them that must be measured
EXCESS, SLIP = 1.3, 0.15  # times the recent commands, and beyond that, which it may do
FIT, FIT_TIME = 0.4, 0.5  # the least correlation of motion and commands, and its time constant
STALL_TIME, OVERRIDE_TIME = 1.0, 0.6
DOUBT, PROOF = 0.35, 0.5  # of failing, and twice that of passing, in a row
LAG = 1.0  # for which a robot whose motors have failed may still seem to obey
QUARANTINE, UNPROVED_TIME = 2.0, 10.0  # the least that a step waits to be learned; the most driving
REST_TIME, PROBE_TIME, PROBE = 1.0, 1.0, 0.4
WRONG_PROBES = 2

STALLED = (
    "the robot does not move as commanded{}; check its motors, its emergency stop, and whatever "
    "else drives it. Learning waits until it obeys a gentle test"
)
OVERRIDDEN = (
    "the robot moves without being commanded to; something else overrides it, or its odometry is "
    "wrong. Learning waits until it is at rest and obeys a gentle test"
)
REVERSED = (
    "the robot moves against its commands; check the directions of its motors, its odometry and "
    "its sensors, then deactivate and activate the node"
)


class Tracking(NamedTuple):
    """One moment's speeds along each axis."""

    ordered: Array  # zero where the robot may still be braking from the other way
    possible: Array  # the most that it can be doing if it obeys
    measured: Array


class TrackingMonitor:
    """After an alarm the robot rests, and is then tested with gentle probes until it obeys.

    With `stalls_together`, only a stall of all axes counts: one joint of an arm may push.
    """

    def __init__(self, names: list[str], stalls_together: bool, latency: float) -> None:
        self._names, self._stalls_together = names, stalls_together
        self._delay = max(latency - QUICK / 2, 0.0)  # the filters hide a short one
        self.reset()

    def reset(self) -> None:
        self._orders: deque[tuple[float, Tracking]] = deque()  # that have yet to take effect
        self._filters = np.zeros((9, len(self._names)))
        self._suspicions = np.zeros(len(self._names) + 3)  # each axis, fit, changes, excess
        # When each test was last passed beyond doubt: by the clock, and in seconds of driving.
        self._proofs, self._driven = [(-math.inf, 0.0)] * len(self._suspicions), 0.0
        self._proved_until, self._has_measured = math.inf, False
        self._time = self._rest_began = self._probe_began = -math.inf
        self._alarm, self._alarm_since = "", math.inf
        self._untested = np.zeros(len(self._names), bool)
        self._sign, self._wrong_probes = -1.0, 0

    def trusted_until(self, now: float) -> float:
        """Steps that ended by then were followed by proof that the robot still obeyed."""
        return min(now - QUARANTINE, self._alarm_since, self._proved_until)

    def suspect_since(self) -> float:
        """From when steps are in doubt; infinity if nothing seems wrong."""
        return self.trusted_until(self._time) if self._suspicions.max() > DOUBT else math.inf

    def problems(self) -> Iterator[Problem]:
        if self._alarm:
            yield Problem(self._alarm, since=self._alarm_since)

    def probe(self, now: float) -> Array | None:
        """The test that is due, as a speed for each axis."""
        is_due = (
            self._alarm not in ("", REVERSED) and now - self._probe_began < PROBE_TIME + self._delay
        )
        return self._untested * (self._sign * PROBE) if is_due else None

    def update(self, tracking: Tracking | None, is_driving: bool, now: float) -> None:
        """`tracking` is None while nothing measures the motion, or a contact explains it."""
        elapsed, self._time = min(max(now - self._time, 0.0), 0.5), now
        tracking = tracking and self._delayed(tracking, now)
        if self._alarm:
            if tracking:
                self._test(tracking, elapsed, now)
            elif self._alarm != REVERSED and now - self._rest_began > UNPROVED_TIME:
                self.reset()  # whatever raised the alarm can no longer be asked
            return
        if tracking:
            _weigh(self._filters, self._suspicions, *tracking, elapsed, self._stalls_together)
        self._driven += elapsed * is_driving
        for test, suspicion in enumerate(self._suspicions.tolist()):
            # Not every robot uses every axis, and not every robot has its motion measured.
            is_overdue = self._driven - self._proofs[test][1] > UNPROVED_TIME and suspicion < DOUBT
            if tracking and suspicion <= -PROOF:
                self._proofs[test] = now, self._driven
            elif is_overdue:
                self._proofs[test] = now - UNPROVED_TIME / 2, self._driven - UNPROVED_TIME / 2
        self._has_measured |= bool(tracking)
        self._proved_until = (
            min(self._proofs)[0] - LAG - self._delay if self._has_measured else math.inf
        )
        self._raise_alarm(now)

    def _delayed(self, tracking: Tracking, now: float) -> Tracking:
        """What was measured now, beside what was ordered a latency ago."""
        orders = self._orders
        orders.append((now, tracking))
        while len(orders) > 1 and orders[1][0] <= now - self._delay:
            orders.popleft()
        time, earlier = orders[0]
        return Tracking(
            earlier.ordered * (time <= now - self._delay), earlier.possible, tracking.measured
        )

    def _raise_alarm(self, now: float) -> None:
        *stalls, fit, changes, excess = self._suspicions.tolist()
        if max(*stalls, fit, changes) < STALL_TIME and excess < OVERRIDE_TIME:
            return
        self._alarm_since, self._rest_began = self.trusted_until(now), now
        self._untested[:] = np.array(stalls) > STALL_TIME / 2
        which = ", ".join(compress(self._names, self._untested))
        stalled = STALLED.format(which and f" ({which})")
        self._alarm = OVERRIDDEN if excess >= OVERRIDE_TIME else stalled
        self._untested |= not which

    def _test(self, tracking: Tracking, elapsed: float, now: float) -> None:
        ordered, measured = tracking.ordered, self._filters[1]
        measured -= math.expm1(-elapsed / QUICK) * (tracking.measured - measured)
        if self.probe(now) is not None:
            along = measured * np.sign(ordered)
            obeys = (abs(ordered) > DEMAND) & (along > 1.5 * RESPONSE * abs(ordered))
            self._untested &= not obeys.any() if self._stalls_together else ~obeys
            self._rest_began = now
            if along.min() < -2 * RESPONSE * PROBE:
                self._probe_began, self._wrong_probes = -math.inf, self._wrong_probes + 1
                self._alarm = REVERSED if self._wrong_probes >= WRONG_PROBES else self._alarm
            elif not self._untested.any():
                self.reset()
        elif abs(measured).max() > SLIP:
            self._rest_began = now
        elif now - self._rest_began >= REST_TIME + self._delay:
            self._probe_began, self._sign = now, -self._sign


@kernel
def _weigh(
    filters: Array,
    suspicions: Array,
    ordered: Array,
    possible: Array,
    measured: Array,
    elapsed: float,
    stalls_together: bool,
) -> None:
    """Count up the seconds for which each test has failed, and count down as it passes."""
    quick, slow = 1 - math.exp(-elapsed / QUICK), 1 - math.exp(-elapsed / SLOW)
    change = changed = demand = response = 0.0
    long = 1 - math.exp(-elapsed / FIT_TIME)
    has_excess = False
    for axis in range(len(ordered)):
        state = filters[:, axis]
        state[0] += quick * (min(max(ordered[axis], -1.0), 1.0) - state[0])
        state[1] += quick * (measured[axis] - state[1])
        state[2] += slow * (min(max(ordered[axis], -1.0), 1.0) - state[2])
        state[3] += slow * (measured[axis] - state[3])
        state[4] = max(state[4] - elapsed, possible[axis], 0.0)
        state[5] = min(state[5] + elapsed, possible[axis], 0.0)
        state[6] += long * (state[0] * state[0] - state[6])
        state[7] += long * (state[1] * state[1] - state[7])
        state[8] += long * (state[0] * state[1] - state[8])
        change, changed = change + (state[0] - state[2]) ** 2, changed + (state[1] - state[3]) ** 2
        demand, response = max(demand, abs(state[0])), max(response, abs(state[1]))
        has_excess |= min(measured[axis], state[1]) > EXCESS * state[4] + SLIP
        has_excess |= max(measured[axis], state[1]) < EXCESS * state[5] - SLIP
    for axis in range(len(ordered)):
        if not stalls_together:
            demand, response = abs(filters[0, axis]), abs(filters[1, axis])
        suspicions[axis] = _weighed(suspicions[axis], demand, response, DEMAND, RESPONSE, elapsed)
    # A robot that moves, but not as it is told, shows only in the correlation of the two.
    told, moved = math.sqrt(filters[6].sum()), math.sqrt(filters[7].sum())
    agreed = filters[8].sum() / max(told, DEMAND)
    suspicions[-3] = _weighed(suspicions[-3], moved * (told > DEMAND), agreed, DEMAND, FIT, elapsed)
    change, changed = math.sqrt(change), math.sqrt(changed)
    suspicions[-2] = _weighed(suspicions[-2], change, changed, CHANGE, CHANGE_RESPONSE, elapsed)
    excess = max(suspicions[-1], 0.0) + elapsed if has_excess else suspicions[-1] - elapsed
    suspicions[-1] = max(excess, -PROOF)


@kernel
def _weighed(
    suspicion: float, demand: float, response: float, least: float, share: float, elapsed: float
) -> float:
    if response > (share * demand if demand >= least else least):
        return max(suspicion - 2 * elapsed, -PROOF)
    if demand >= least:
        return max(suspicion, 0.0) + elapsed
    # With nothing asked, a doubt that has not been dispelled grows until a probe settles it.
    if suspicion > DOUBT:
        return suspicion + elapsed / 2
    return suspicion - math.copysign(min(abs(suspicion), elapsed / 10), suspicion)
