"""The one control loop: messages in, commands out, and settled steps for the agent's memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ltree_ros.agent import Agent, Chooser, Ending, Step
from ltree_ros.arrays import Array
from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import make_actuator
from ltree_ros.robot.control.applied import AppliedCommands
from ltree_ros.robot.control.pace import Pace
from ltree_ros.robot.control.reward_assigner import RewardAssigner
from ltree_ros.robot.fields import measured
from ltree_ros.robot.messages import BOOL
from ltree_ros.robot.models import new_agent
from ltree_ros.robot.problem import Problem
from ltree_ros.robot.safety.supervisor import Supervisor
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.stamps import Clock
from ltree_ros.robot.sensors.topic_input import TopicInput, clock_inputs
from ltree_ros.robot.settings import Settings

RESETTING = Problem("the episode has ended; waiting for the world to reset")


class ControlLoop:
    """It serves the node, training and bags alike, and knows nothing of ROS.

    Give each message to `receive`. Once `is_triggered`, call `decide` and send what it returns;
    then call `settle`. Call `watch` between triggers, and send what that returns too.

    Args:
        wall_time: Gives a steady time, and ROS time less the control time. Without it, both are
            the control time.

    Attributes:
        problems: All that was wrong at the latest look.
        waiting_for: Why the robot is being held still; empty while it drives.
    """

    def __init__(
        self, settings: Settings, wall_time: Callable[[], tuple[float, float]] | None = None
    ) -> None:
        self.settings, self.mode, self._wall_time = settings, settings.mode, wall_time
        self.clock = Clock(settings.use_sim_time)
        self.sensors = Sensors(settings.senses, settings.response.frame)
        self.actuator = make_actuator(settings, self.sensors)
        self.supervisor = Supervisor(settings, self.sensors, self.actuator, self.clock)
        self.pace = Pace(settings.rate, self.sensors.all[0].settings.timeout)
        self.sensors.trigger.timeout, self.sensors.trigger.is_urgent = self.pace.timeout, False
        self.agent: Agent | None = None
        self.problems: list[Problem] = []
        self.waiting_for = self.sensors.trigger.complaint()
        self.is_triggered, self.time_driven = False, 0.0

        reward, is_applied = (
            settings.reward,
            settings.response.applied_topic or self.mode == "watch",
        )
        self.applied = AppliedCommands(self.actuator, self.pace) if is_applied else None
        self.reward_input = TopicInput(
            "reward",
            reward.topic,
            reward.type,
            self._read_reward,
            reward.timeout + reward.delay,
            required=False,
            is_event=reward.sparse,
            depth=100,
        )
        self.inputs = [*self.sensors.inputs, *self.actuator.inputs, self.reward_input]
        self.inputs += [self.supervisor.stop_switch.input, *self._optional_inputs()]

        self._assigner = RewardAssigner(reward.delay, reward.sparse)
        self._settled: list[Step] = []
        self._open: Step | None = None
        self._began = self._steady = self._sent_at = -math.inf
        self._targets_seen = 0
        self._is_resetting = self._is_bumped = self._is_stopped = self._is_unchecked = False

    def set_time(self, now: float) -> None:
        self._steady, ros_offset = self._wall_time() if self._wall_time else (now, 0.0)
        has_gone_back = now < self.clock.now
        if has_gone_back:  # the simulator was reset
            self._drop_open_step()
            self._settled = self.flush()
        self.clock.set(now, ros_offset)
        if self._wall_time:
            self.supervisor.clock_monitor.note(self._steady)
        if has_gone_back:
            self.restart()
            self.supervisor.stop_switch.rewind(now)
            for each in self.inputs:
                each.rewind(now)

    def receive(self, topic_input: TopicInput, message: Any, now: float) -> None:
        self.set_time(now)
        if topic_input.receive(message, self.clock) and topic_input is self.sensors.trigger:
            self.is_triggered = True

    def decide(self, now: float) -> Array | None:
        """The numbers to send, if any."""
        if not self.pace.is_due(now):
            self.is_triggered = False
            self.pace.skip()
            return self.watch(now)
        if (stimulus := self.sense(now)) is None:
            return self.hold(now)
        if self.mode == "frozen" and not (self.agent and self.agent.policy):
            return self.stop("frozen, but nothing has been learned yet", now)
        agent = self.agent = self.agent or new_agent(self.settings, self.sensors, self.actuator)
        if self.mode == "watch":
            self._open = Step(
                stimulus, self.actuator.low, self.actuator.low, chooser=Chooser.TEACHER
            )
            return None
        explore = self.mode == "learn"
        self.actuator.experience = agent.progress.time if explore else math.inf
        return self.act(stimulus, agent.act(stimulus, explore), now)

    def sense(self, now: float) -> Array | None:
        """End the open step, and return the next stimulus; None if the robot must `hold`."""
        self.set_time(now)
        sensors, targets = self.sensors, self.sensors.targets_seen
        # After a gap or a new target, the open step did not lead to this stimulus.
        if now - self._began > 2 * self.pace.timeout or self._targets_seen != targets:
            self._drop_open_step()
        self.pace.tick(now)
        sensors.trigger.timeout = self.pace.timeout
        self._targets_seen, self.is_triggered, self._is_unchecked = targets, False, True
        self._follow_override(now)
        self.actuator.update(now)
        if self._must_stop(now):
            return None
        stimulus, has_arrived = (
            sensors.stimulus(now),
            bool(sensors.goal and sensors.goal.is_reached),
        )
        if self._open is None and self.agent:
            self.agent.begin_episode(explore=self.mode == "learn")
        self._close_step(stimulus, now, Ending(Ending.TERMINATED * has_arrived))
        self.waiting_for = "the goal is reached; waiting for the next" * has_arrived
        self._began = now
        return None if has_arrived else stimulus

    def act(self, stimulus: Array, response: Array, now: float) -> Array:
        """Open a step with this response, and return the numbers to send."""
        actuator, numbers = self.actuator, self._command(response, now)
        self._open = Step(stimulus, response, actuator.applied, intervention=actuator.intervention)
        return numbers

    def hold(self, now: float) -> Array | None:
        """The numbers that keep the robot still, or that test whether it obeys again."""
        if (speeds := self._probe(now)) is not None:
            return self._command(self.actuator.probe(speeds), now)
        return self.stop(self.waiting_for, now)

    def watch(self, now: float) -> Array | None:
        """The numbers that stop the robot, if that has become necessary or is due again."""
        self.set_time(now)
        if not self._must_stop(now) or self._probe(now) is not None:
            return None
        is_due = not self._is_stopped or self._steady - self._sent_at > self.pace.timeout
        return self.stop(self.waiting_for, now) if is_due else None

    def stop(self, reason: str, now: float) -> Array | None:
        """Break off, and return the numbers that stop the robot, if any should be sent."""
        self.waiting_for = reason
        self._drop_open_step()
        numbers = None if self.mode == "watch" else self.actuator.stop(now)
        if numbers is not None:
            self._note_sent(numbers, now, is_stop=True)
        return numbers

    def settle(self, now: float) -> list[Step]:
        """The steps that have their reward and are past suspicion, oldest first."""
        is_driving = self.mode != "watch"
        if self._is_unchecked and is_driving and not self._is_resetting:
            self.actuator.review(not self.waiting_for, now)
        until = self.supervisor.trusted_until(now, is_driving)
        until = min(until, self.applied.unanswered_since) if self.applied else until
        self._assigner.is_oversampled, self._is_unchecked = self.pace.is_oversampled, False
        settled, self._settled = self._settled + self._assigner.settle(now, until), []
        return settled

    def flush(self) -> list[Step]:
        """Every step that has ended, but for those that a fault seems to have touched."""
        if self.actuator.monitor and (since := self.actuator.monitor.suspect_since()) < math.inf:
            self._assigner.discard_since(since)
        settled, self._settled = self._settled + self._assigner.flush(self.clock.now), []
        return settled

    def restart(self) -> None:
        """Believe the robot anew: it may have been moved or mended."""
        self._drop_open_step()
        self.is_triggered = False
        self.actuator.reset(self.clock.now)
        for sensor in self.sensors.all:
            sensor.reset()

    def end_episode(self, ending: Ending) -> None:
        # Like a reward, the end belongs to the nearest step boundary.
        if (now := self.clock.now) - self._began > self.pace.period / 2:
            self._follow_override(now)
            self._close_step(self.sensors.stimulus(now), now, ending)
        self._open = None
        self._assigner.end_episode(ending)

    def count_collision(self) -> None:
        if self._open:
            self._open.collided = True

    def check_mode(self, mode: object) -> None:
        if mode not in ("learn", "frozen", "watch"):
            raise InputError(f"mode: must be learn, frozen or watch, not {mode!r}")
        if mode == "watch" and not self.applied:
            raise InputError("mode: to start watching in mid-run, set `response.applied_topic`")

    @property
    def needs_reward(self) -> bool:
        return self.mode == "learn" and not self.settings.reward.sparse

    def find_problems(self, now: float) -> list[Problem]:
        found = self.supervisor.problems(now, is_driving=self.mode != "watch")
        if self._is_resetting:  # the jumps of a reset say nothing of the steps before it
            return [RESETTING, *(problem._replace(since=math.inf) for problem in found)]
        if self.time_driven >= (self.settings.run_time or math.inf) - 1e-6:
            found.append(Problem(f"halted: the run_time of {self.settings.run_time:g} s is up"))
        if self.needs_reward and not self.reward_input.is_fresh(now):
            found.append(Problem(self.reward_input.complaint()))
        if self.applied:
            found += self.applied.problems(now)
        return found

    def _must_stop(self, now: float) -> bool:
        self.problems, reason = self.find_problems(now), ""
        for problem in self.problems:
            reason = reason or problem.text * problem.stops
            if problem.since < math.inf:
                self._open = None
                self._assigner.discard_since(problem.since)
        if reason:
            self.waiting_for = reason
            self._drop_open_step()
        return bool(reason)

    def _probe(self, now: float) -> Array | None:
        monitor = self.actuator.monitor
        is_alone = sum([problem.stops for problem in self.problems]) == 1
        has_work = self.mode != "watch" and not (self.sensors.goal and self.sensors.goal.is_reached)
        return monitor.probe(now) if monitor and is_alone and has_work else None

    def _command(self, response: Array, now: float) -> Array:
        pace = self.pace
        numbers = self.actuator.command(response, now, min(pace.period, pace.timeout), pace.hold)
        self._note_sent(numbers, now, is_stop=False)
        return numbers

    def _note_sent(self, numbers: Array, now: float, is_stop: bool) -> None:
        self._is_stopped, self._sent_at = is_stop, self._steady
        if self.applied:
            self.applied.note_sent(numbers, now, is_stop)

    def _follow_override(self, now: float) -> None:
        step, numbers = self._open, self.applied.override if self.applied else None
        if step is None or numbers is None:
            return
        step.applied = self.actuator.follow(numbers, now, self.pace.period)
        step.intervention, step.chooser = 0.0, max(step.chooser, Chooser.PERSON)
        if self.agent:
            self.agent.overrule(step.applied, explore=self.mode == "learn")

    def _close_step(self, outcome: Array, now: float, ending: Ending) -> None:
        step, self._open = self._open, None
        if step is None:
            return
        step.outcome, step.duration, step.ending = outcome, now - self._began, ending
        self.time_driven += step.duration
        if step.chooser == Chooser.TEACHER and self.applied and self.applied.absent_driver(now):
            self._assigner.end_episode(Ending.TRUNCATED)
        else:
            self._assigner.add_step(now, step)

    def _drop_open_step(self) -> None:
        if self._open is not None:
            self._open = None
            self._assigner.end_episode(Ending.TRUNCATED)

    def _optional_inputs(self) -> list[TopicInput]:
        settings, inputs = self.settings, [self.applied.input] if self.applied else []
        if topic := settings.reward.episode_topic:
            inputs.append(TopicInput("episode", topic, BOOL, self._read_episode, is_event=True))
        if topic := settings.task.bumper_topic:
            inputs.append(TopicInput("bumper", topic, BOOL, self._read_bumper))
        for each in inputs:
            each.required = False
        return inputs + clock_inputs(self.clock)

    def _read_reward(self, message: Any, now: float) -> None:
        if math.isnan(measured(message.data)):
            raise InputError(f"{message.data} is not a usable reward")
        self._assigner.add_reward(float(message.data), now)

    def _read_bumper(self, message: Any, now: float) -> None:
        if message.data and not self._is_bumped:
            self.count_collision()
        self._is_bumped = bool(message.data)

    def _read_episode(self, message: Any, now: float) -> None:
        if message.data and self._open:
            self.end_episode(Ending[self.settings.reward.episode_end.upper()])
        elif self._is_resetting and not message.data:
            self.restart()
        self._is_resetting = bool(message.data)
