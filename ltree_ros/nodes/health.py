"""Telling people how the controller is doing: in its log, and on /diagnostics."""

import math
import re
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from ltree_ros.nodes.graph import why_silent, why_unconnected, why_unheard
from ltree_ros.nodes.subscriptions import advertise
from ltree_ros.robot.control.background_jobs import BackgroundJobs
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.sensors.topic_input import TopicInput

SETTLING = 2.0  # s that discovery gets before anything is called missing
REPEAT = 30.0  # s between repeats of a log line
NEEDLESS = ("stop", "tf", "clock", "odometry")  # inputs that a robot need not have


class Health:
    def __init__(self, node: Any, loop: ControlLoop, jobs: BackgroundJobs) -> None:
        self._node, self._loop, self._jobs = node, loop, jobs
        self._publisher = advertise(node, DiagnosticArray, "/diagnostics")
        self.latencies: deque[float] = deque(maxlen=200)
        self._started = self._reported = self._progress_logged = time.monotonic()
        self._counts = dict.fromkeys(loop.inputs, 0)
        self._logged: dict[str, float] = {}  # until when each line is not repeated
        self._reported_problems: set[str] = set()

    def report_news(self, now: float) -> None:
        """Report at once if the loop has found something new, which may not last a second."""
        for problem in self._loop.problems:
            is_new = not problem.is_notice and _gist(problem.text) not in self._reported_problems
            if is_new and time.monotonic() > self._started + SETTLING:
                return self.report(True, now)

    def report(self, is_active: bool, now: float) -> None:
        loop, has_settled = self._loop, time.monotonic() > self._started + SETTLING
        found = loop.problems if is_active else loop.find_problems(now)
        found = found if has_settled else []
        self._reported_problems = {_gist(problem.text) for problem in found}
        notices = [problem.text for problem in found if problem.is_notice]
        texts = [problem.text for problem in found if not problem.is_notice]
        problems = self._explain(texts, is_active, now) if has_settled else []
        self._log(problems, REPEAT)
        self._log(notices, math.inf)
        self._log_progress()
        level = DiagnosticStatus.WARN if problems or loop.waiting_for else DiagnosticStatus.OK
        status = DiagnosticStatus(
            name=self._node.get_fully_qualified_name(),
            level=DiagnosticStatus.ERROR if self._jobs.faults else level,
            message="; ".join([*(problems or [loop.waiting_for or loop.mode]), *notices]),
            values=[
                KeyValue(key=key, value=f"{value:.7g}") for key, value in self._figures(now).items()
            ],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

    def _explain(self, texts: list[str], is_active: bool, now: float) -> list[str]:
        """The loop's problems, with what the graph adds to them."""
        loop, response = self._loop, self._loop.settings.response
        texts = list(
            dict.fromkeys([*texts, *[loop.waiting_for] * (is_active and bool(loop.waiting_for))])
        )
        amiss = {
            each.complaint(): each
            for each in loop.inputs
            if each.complaint() in texts or self._is_amiss(each, now)
        }
        problems = list(self._jobs.faults.copy().values())
        problems += [why_silent(self._node, each) for each in amiss.values()]
        problems += [text for text in texts if text not in amiss]
        if not is_active:
            name = self._node.get_fully_qualified_name()
            problems.append(
                f"inactive: set `autostart: true`, or run `ros2 lifecycle set {name} activate`"
            )
        if loop.mode != "watch" and (why := why_unheard(self._node, response.topic, response.type)):
            problems.append(why)
        return problems

    def _is_amiss(self, each: TopicInput, now: float) -> bool:
        if each.name in NEEDLESS or (
            each is self._loop.reward_input and self._loop.mode != "learn"
        ):
            return False
        if each.fault:
            return True
        if each.is_event or each.name in ("applied", "bumper"):  # these may rightly be quiet
            return not each.count and bool(why_unconnected(self._node, each))
        return not each.is_fresh(now)

    def _log(self, lines: Iterable[str], repeat: float) -> None:
        now = time.monotonic()
        self._logged = {gist: until for gist, until in self._logged.items() if now < until}
        for line in lines:
            if _gist(line) not in self._logged:
                self._logged[_gist(line)] = now + repeat
                self._node.get_logger().warning(line)

    def _log_progress(self) -> None:
        loop, now = self._loop, time.monotonic()
        if (agent := loop.agent) and not loop.waiting_for and now > self._progress_logged + REPEAT:
            self._progress_logged = now
            self._node.get_logger().info(
                f"{loop.mode}: {agent.steps} steps, {agent.progress.time:.0f} s of robot "
                f"time, reward {agent.progress.recent_reward():.2f} a step"
            )

    def _figures(self, now: float) -> dict[str, float]:
        elapsed, self._reported = time.monotonic() - self._reported, time.monotonic()
        loop, latencies = self._loop, sorted(self.latencies) or [math.nan]
        figures = {
            "decision rate (Hz)": 0.0 if loop.waiting_for else 1 / loop.pace.period,
            "median latency (ms)": 1e3 * latencies[len(latencies) // 2],
            "worst latency (ms)": 1e3 * latencies[-1],
        }
        if agent := loop.agent:
            progress, familiarity = agent.progress, math.nan
            if agent.policy and not loop.waiting_for:
                familiarity = agent.explain(
                    loop.sensors.stimulus(now), loop.mode == "learn"
                ).familiarity
            figures |= {
                "steps": agent.steps,
                "robot time (s)": progress.time,
                "reward": progress.recent_reward(),
                "reward trend": progress.recent_reward() - progress.recent_reward(1),
                "guard stops": progress.column("guard_stops").sum(),
                "familiarity": familiarity,
                "leaves": agent.policy.tree.leaf_count if agent.policy else 0,
            }
        for each, count in self._counts.items():
            figures[f"{each.topic} age (s)"] = now - each.heard_at
            figures[f"{each.topic} rate (Hz)"] = (each.count - count) / elapsed
            self._counts[each] = each.count
        return figures


def _gist(text: str) -> str:
    """The same for lines that differ only in a measured figure."""
    return re.sub(r"\d+\.\d+", "", text)
