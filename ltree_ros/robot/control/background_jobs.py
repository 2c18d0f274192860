"""The slow work of a live agent, kept off the control path: regrowing, saving, logging."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from ltree_ros.agent import Agent, Step
from ltree_ros.agent.policy import Policy
from ltree_ros.errors import InputError
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.control.step_log import append_steps, check_log
from ltree_ros.robot.model_lock import lock_model
from ltree_ros.robot.models import resume

LOG_PERIOD = 1.0  # s
CONSEQUENCES = {
    "regrowth": "the last tree keeps driving",
    "save": "the last good model is kept, and learning goes on",
    "log": "those steps are missing from it",
}


class BackgroundJobs:
    """Call its methods from one thread. `faults` holds the jobs whose last run failed."""

    def __init__(self, loop: ControlLoop, path: Path, say: Callable[[str], object]) -> None:
        self._loop, self._settings, self._path, self._say = loop, loop.settings, path, say
        self.faults: dict[str, str] = {}
        self._jobs: dict[str, threading.Thread] = {}
        self._lock: IO[str] | None = None
        self._version = self._file_version()
        if loop.mode != "frozen":
            self.lock()
        if self._version or loop.mode == "frozen":
            loop.agent = agent = resume(path, self._settings, loop.sensors)
            say(f"resumed {path}: {agent.steps} steps, {agent.progress.time:.0f} s of robot time")
        else:
            say(f"starting afresh; the model will be saved as {path}")
        self._log = Path(self._settings.log).expanduser() if self._settings.log else None
        if self._log:
            check_log(self._log)
        self._unlogged: list[tuple[float, Step]] = []
        self._time = loop.agent.progress.time if loop.agent else 0.0
        self._saved = self._contents()
        self._save_due = time.monotonic() + self._settings.save_interval
        self._log_due = 0.0

    def lock(self) -> None:
        if self._lock is None:
            lock = lock_model(self._path)
            if self._file_version() != self._version:
                lock.close()
                raise InputError(f"{self._path}: another process has changed it since it was read")
            self._lock = lock

    def tend(self, now: float) -> None:
        """Remember the steps that are settled by `now`, and start whatever work is due."""
        agent = self._remember(self._loop.settle(now))
        if agent is None:
            return
        if self._loop.mode != "frozen" and agent.is_regrowth_due and self._is_idle("regrowth"):
            self._start("regrowth", partial(_regrow, agent, agent.plan_regrowth()))
            if self._settings.lockstep:
                self._wait("regrowth")
        clock = time.monotonic()
        if clock >= self._save_due and self._is_idle("save") and self._start_save():
            self._save_due = clock + self._settings.save_interval
        if self._unlogged and clock >= self._log_due and self._is_idle("log"):
            self._log_due = clock + LOG_PERIOD
            self._start_log()

    def flush(self) -> None:
        """Remember every step that has ended, whether or not its reward is complete."""
        self._remember(self._loop.flush())

    def save_soon(self) -> str:
        if self._loop.agent is None:
            raise InputError("nothing has been learned yet")
        if not (self._is_idle("save") and self._start_save()):
            self._save_due = 0.0
        return f"saving to {self._path}"

    def start_afresh(self) -> str:
        """Forget everything. The robot should be at rest, since this waits for the disk."""
        if self._loop.mode == "frozen":
            raise InputError("a frozen controller cannot start afresh; resume learning first")
        self._finish()
        if "save" in self.faults:
            raise InputError(f"not started afresh, because {self.faults['save']}")
        stamp, kept = time.strftime("%Y%m%d-%H%M%S"), self._path
        while kept.exists():
            kept = kept.with_name(f"{kept.stem}-{stamp}{kept.suffix}")
        if kept != self._path:
            try:
                self._path.rename(kept)
            except OSError as error:
                raise InputError(f"{self._path}: {error.strerror}") from None
        self._loop.agent, self._time = None, 0.0
        self._saved = self._contents()
        return "started afresh" + (
            f"; the old model is kept as {kept}" if kept != self._path else ""
        )

    def close(self) -> None:
        self._finish()
        if "save" in self.faults:
            raise InputError(self.faults["save"].partition(";")[0])
        if self._lock and self._loop.agent and self._path.exists():
            self._say(f"saved {self._path}: {self._loop.agent.steps} steps")

    def _remember(self, steps: list[Step]) -> Agent | None:
        agent = self._loop.agent
        for step in steps:
            if self._log:
                self._unlogged.append((self._time, step))
            self._time += step.duration
            if agent and self._loop.mode != "frozen":
                agent.remember(step)
        return agent

    def _finish(self) -> None:
        self.flush()
        self._wait("regrowth", 1.5)  # a launch file allows 5 s for everything
        for kind, start in ("save", self._start_save), ("log", self._start_log):
            self._wait(kind)
            start()
            self._wait(kind)

    def _contents(self) -> tuple[int, object]:
        agent = self._loop.agent
        return (agent.steps, agent.policy) if agent else (0, None)

    def _start_save(self) -> bool:
        """Whether there was anything new to save."""
        agent = self._loop.agent
        if agent and self._lock and (self._contents() != self._saved or "save" in self.faults):
            self._saved = self._contents()
            self._start("save", agent.plan_save(self._path))
            return True
        return False

    def _start_log(self) -> None:
        steps, self._unlogged = self._unlogged, []
        if steps and self._log and self._loop.agent:
            self._start("log", partial(append_steps, self._log, self._loop.agent, steps))

    def _start(self, kind: str, job: Callable[[], None]) -> None:
        def run() -> None:
            try:
                job()
            except Exception as error:  # whatever failed, the robot must stay under control
                self.faults[kind] = f"the {kind} failed: {error}; {CONSEQUENCES[kind]}"
            else:
                self.faults.pop(kind, None)

        # Daemons, so that a long regrowth cannot hold up the exit.
        self._jobs[kind] = threading.Thread(target=run, name=kind, daemon=True)
        self._jobs[kind].start()

    def _is_idle(self, kind: str) -> bool:
        return kind not in self._jobs or not self._jobs[kind].is_alive()

    def _wait(self, kind: str, timeout: float | None = None) -> None:
        if kind in self._jobs:
            self._jobs[kind].join(timeout)

    def _file_version(self) -> int | None:
        try:
            return self._path.stat().st_mtime_ns
        except (FileNotFoundError, NotADirectoryError):
            return None


def _regrow(agent: Agent, job: Callable[[], Policy | None]) -> None:
    agent.policy = job()
