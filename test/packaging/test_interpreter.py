"""Scripts that start in a Python without the libraries, as they do under ROS from apt."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from helpers import ROOT, assert_refused

PRINT_CHOICE = ["-c", "from ltree_ros.interpreter import find_python; print(find_python())"]


def make_venv(folder, has_libraries):
    venv.create(folder, symlinks=True)
    if has_libraries:
        site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        ours = [entry for entry in sys.path if entry.endswith("-packages")]
        (site / "libraries.pth").write_text("\n".join(ours))
    return folder


@pytest.fixture
def bare_python(tmp_path):
    python = make_venv(tmp_path / "bare", has_libraries=False) / "bin/python"

    def run(*arguments, **variables):
        path = os.pathsep.join([str(ROOT), str(ROOT / "sim")])
        environment = {"HOME": tmp_path, "PYTHONPATH": path} | variables
        return subprocess.run(
            [python, *arguments], env=environment, cwd=tmp_path, capture_output=True, text=True
        )

    return run


def test_the_active_environment_comes_first_then_the_named_or_default_one(bare_python, tmp_path):
    def choice(**variables):
        return Path(bare_python(*PRINT_CHOICE, **variables).stdout).parent.parent

    default, named, active = (make_venv(tmp_path / name, True) for name in ("ltree_venv", "n", "a"))
    assert choice() == default
    assert choice(LTREE_VENV="~/n") == named
    assert choice(LTREE_VENV=named, VIRTUAL_ENV=active) == active
    assert choice(VIRTUAL_ENV=tmp_path / "bare") == choice(VIRTUAL_ENV="/deleted") == default


@pytest.mark.parametrize(
    ("script", "command"), [("controller", "node"), ("reward", "reward"), ("simulator", "sim")]
)
def test_a_script_names_the_remedy_and_then_runs(bare_python, tmp_path, script, command):
    assert_refused(bare_python(ROOT / "scripts" / script, "--help"), "make_venv", "LTREE_VENV")
    make_venv(tmp_path / "ltree_venv", has_libraries=True)
    assert f"usage: ltree {command}" in bare_python(ROOT / "scripts" / script, "--help").stdout


def test_the_demo_is_planned_without_the_libraries(bare_python, tmp_path):
    make_venv(tmp_path / "ltree_venv", has_libraries=True)
    text = (ROOT / "config/goal.yaml").read_text().replace("topic: ", "topic: /real/")
    (tmp_path / "my.yaml").write_text(text)
    program = (
        "import json; from ltree_ros.launching import plan_demo, settings_file;"
        "print(json.dumps(vars(plan_demo(settings_file('~/my.yaml'), 'a.npz', '3', '0'))))"
    )
    plan = json.loads(bare_python("-c", program).stdout)
    named = {word for word in text.split() if word.startswith("/real/")}
    assert len(named) > 2 and dict(plan["remappings"]).keys() >= named | {"/clock", "/tf"}
    assert not any(inside.startswith("/") for _, inside in plan["remappings"])
    assert plan["environment"]["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert plan["parameters"]["model"] == str(tmp_path / "a.npz")
    assert plan["parameters"]["seed"] == 3 and plan["parameters"]["lockstep"]
