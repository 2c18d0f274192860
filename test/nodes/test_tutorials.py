"""The commands in the README and the tutorials, run as they are written."""

import csv
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from helpers import ROOT
from ltree_ros import Agent


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def run(script, folder, **environment):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with (folder / "output").open("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=folder,
            env=os.environ | {"PATH": path} | environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(280)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    text = (folder / "output").read_text()
    assert shell.returncode == 0, text
    return text


def test_the_readme(tmp_path):
    """In this environment, and without running the tests inside themselves."""
    (tmp_path / "ltree_ros").mkdir()  # as in a workspace's src folder
    demo, tests = blocks("README.md")[0].splitlines()
    skips = f"-o {sys.prefix}/.installed -o {sys.prefix}/.test-tools"
    make = f'make() {{ command make -C {ROOT} {skips} VENV={sys.prefix} ARGS="$ARGS" "$@"; }}'
    assert "cells_per_minute" in run(f"{make}\n{demo}", tmp_path, ARGS="--steps 300")
    assert "tests collected" in run(
        f"{make}\n{tests}", tmp_path, ARGS="-n 0 --collect-only test/test_docs.py"
    )
    run(blocks("README.md")[1].replace("--watch", "").replace("3000", "40"), tmp_path)
    assert (tmp_path / "demo.gif").exists()


@pytest.mark.slow
def test_from_a_new_robot_to_one_that_learns(tmp_path):
    # Instead of sleeping for minutes, wait for the first save.
    script = re.sub(
        r"sleep 300",
        "until [ -e robot.npz ]; do sleep 1; done",
        "".join(blocks("docs/tutorial-robot.md")),
    )
    run(script, tmp_path)
    agent = Agent.load(tmp_path / "robot.npz")
    assert agent.steps > 30 and agent.notes["settings"]["response"]["type"].endswith("Stamped")
    assert "Which settings made it" in (tmp_path / "robot.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_an_experiment(tmp_path):
    run("".join(blocks("docs/tutorial-experiment.md")), tmp_path)
    with (tmp_path / "sectors/results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 2 * 3 * 2 and {row["lidar.sectors"] for row in rows} == {"3", "11"}
