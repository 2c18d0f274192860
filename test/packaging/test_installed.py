"""The package as pip installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path, source):
    def run(*command, **options):
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    copy, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    pip = [sys.executable, "-m", "pip"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", copy)
        package = next(tmp_path.glob("*.whl"))
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in ["init"], ["add", "."], ["commit", "-m", "Test"]:
            run(*git, *step)
        package = f"git+{copy.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", site, package)
    shutil.rmtree(copy)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    }
    where = run(
        sys.executable, "-c", "import ltree_sim; print(ltree_sim.__file__)", env=environment
    )
    assert site in Path(where).parents
    assert "mean_speed" in run(site / "bin/ltree", "demo", "--steps", "200", env=environment)
    assert (site / "share/ltree_ros/launch/obstacle.launch.py").exists()
