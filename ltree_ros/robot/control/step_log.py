"""The per-step log: one CSV row for each settled step."""

import csv
from collections.abc import Iterable
from pathlib import Path

from ltree_ros.agent import Agent, Step
from ltree_ros.errors import InputError

FIGURES = ("duration", "reward", "intervention", "collided", "chooser", "ending")


def check_log(path: Path) -> None:
    """A log is added to, so refuse a file that is something else."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            start = file.read(13)
    except OSError as error:
        raise InputError(f"log: {path}: {error.strerror}") from None
    if start not in (b"", b"time,duration"):
        raise InputError(f"log: {path} exists and is not a step log")


def append_steps(path: Path, agent: Agent, steps: Iterable[tuple[float, Step]]) -> None:
    # The prefixes also keep a spreadsheet from taking a user's name for a formula.
    header = ["time", *FIGURES, *(f"stimulus:{name}" for name in agent.notes["stimulus_names"])]
    header += [
        f"{kind}:{name}"
        for kind in ("proposed", "applied")
        for name in agent.notes["response_names"]
    ]
    with path.open("a+", newline="", encoding="utf-8") as file:
        file.seek(0)
        if (present := next(csv.reader(file), header)) != header:
            raise InputError(f"{path} has other columns: {', '.join(present)}")
        writer = csv.writer(file)
        if not file.seek(0, 2):
            writer.writerow(header)
        for time, step in steps:
            figures = step.duration, step.reward, step.intervention, int(step.collided)
            labels = step.chooser.name.lower(), step.ending.name.lower()
            writer.writerow(
                [time, *figures, *labels, *step.stimulus, *step.proposed, *step.applied]
            )
