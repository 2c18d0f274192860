"""The package as pip installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT


def contents(folder):
    files = [p for p in folder.rglob("*") if p.is_file() and "dist-info" not in p.parent.name]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.slow
def test_the_demo_runs_when_installed_outside_the_checkout(tmp_path):
    def run(*command, **options):
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    copy, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    pip = [sys.executable, "-m", "pip"]
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in ["init"], ["add", "."], ["commit", "-m", "Test"]:
        run(*git, *step)
    run(*pip, "wheel", "--no-deps", copy)
    packages = {site: next(tmp_path.glob("*.whl")), tmp_path / "from_git": f"git+{copy.as_uri()}"}
    for target, package in packages.items():
        run(*pip, "install", "--no-deps", "--no-compile", "--target", target, package)
    from_wheel, from_git = map(contents, packages)
    assert from_wheel == from_git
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
