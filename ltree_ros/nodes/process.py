"""A node's process: its arguments, its signals, and its loop."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.signals import SignalHandlerOptions

from ltree_ros.errors import InputError
from ltree_ros.nodes.executor import PromptExecutor
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import load_settings, parse_assignment

HEARTBEAT = 0.2  # s; Python runs signal handlers only when the executor wakes
GIL_TURN = 1e-4  # s; the default 5 ms would let a regrowth's glue code delay a command


@dataclass
class Process:
    """Parameter files are read here, not by rcl, which refuses lists such as `[0, -2.0]`."""

    files: list[str]
    assignments: list[str]
    is_quitting: bool = False
    _has_spun: bool = False
    _is_sleepy: bool = False

    def quit(self, *_: object) -> None:
        was_quitting, self.is_quitting = self.is_quitting, True
        if not (
            self._has_spun or was_quitting
        ):  # nothing moves yet, and compiling may take a while
            raise KeyboardInterrupt

    def settings(self, node: str) -> Settings:
        if not (self.files or self.assignments):
            raise InputError("no settings: add `--ros-args --params-file FILE`")
        return load_settings(self.files, dict(map(parse_assignment, self.assignments)), node)

    def spin(
        self,
        node: Any,
        until: Callable[[], bool] = lambda: False,
        before_sleep: Callable[[], None] | None = None,
    ) -> None:
        """Run the node's callbacks until a signal comes.

        Ctrl-Z waits for `before_sleep`. A node that gives one must have a quick timer of its own.
        """
        self._has_spun = True
        if before_sleep:
            signal.signal(signal.SIGTSTP, lambda *_: setattr(self, "_is_sleepy", True))
        else:
            steady_timer(node, HEARTBEAT, lambda: None)
        executor = PromptExecutor(node)
        sys.setswitchinterval(GIL_TURN)
        gc.freeze()  # a full collection over numba's objects would take tens of milliseconds
        while not (self.is_quitting or until()):
            executor.spin_once()
            if self._is_sleepy and before_sleep:
                self._is_sleepy = False
                before_sleep()
                os.kill(os.getpid(), signal.SIGSTOP)


@contextmanager
def ros_process(arguments: Sequence[str]) -> Iterator[Process]:
    """ROS stays up after a signal, so that the last stop command still gets out."""
    parser = argparse.ArgumentParser("ltree", add_help=False, allow_abbrev=False)
    parser.add_argument("--params-file", action="append", default=[])
    parser.add_argument("-p", "--param", action="append", default=[])
    ours, for_ros = parser.parse_known_args(arguments)
    process = Process(ours.params_file, ours.param)
    try:
        rclpy.init(args=for_ros, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"--ros-args: {' '.join(str(error).split())}") from None
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    handlers = {number: signal.signal(number, process.quit) for number in signals}
    try:
        yield process
    finally:
        rclpy.try_shutdown()
        # Under `ros2 launch`, Ctrl-C comes twice; the second must not kill a clean exit.
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_IGN if process.is_quitting else handler)


def steady_timer(node: Any, period: float, callback: Callable[[], None]) -> Any:
    """A timer that neither a simulator's clock nor a change of the system time can stall."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))
