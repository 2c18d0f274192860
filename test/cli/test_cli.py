import csv
import os
import subprocess
import sys

import pytest

from helpers import LTREE, assert_refused, ltree, ltree_json
from ltree_ros import Agent


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "robot.npz"
    assert ltree_json("train", "--out", path, "--steps", 2500)["training_collisions"] == 0
    return path


def test_help_does_not_load_the_heavy_libraries():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *LTREE[1:], "--help"], capture_output=True, text=True
    )
    assert "demo" in result.stdout and "numpy" not in result.stderr


def test_a_trained_model_drives_in_another_world(model):
    scores = ltree_json("evaluate", model, "--map", "rooms", "--runs", 3)
    assert scores["mean_speed"] == pytest.approx(scores["distance"] / 180)
    assert scores["mean_speed"] > 0.25 and scores["cells_per_minute"] > 15
    assert scores["collisions"] == 0


def test_an_environment_is_trained_resumed_and_scored(tmp_path):
    arguments = "train", "--env", "Pendulum-v1", "--out", tmp_path / "m", "--steps", 1500
    ltree_json(*arguments)
    assert ltree_json(*arguments, "--resume")["steps"] == 3000
    assert ltree_json("evaluate", tmp_path / "m")["return"] > -400


def test_a_run_too_short_to_have_a_reward_trend_still_prints_json(tmp_path):
    assert "NaN" not in ltree("train", "--out", tmp_path / "m", "--steps", 1, "--json").stdout


def test_nothing_is_overwritten(model, tmp_path):
    before = model.read_bytes()
    assert_refused(ltree("train", "--out", model), "exists", "--resume")
    changed = ltree("train", "--out", model, "--resume", "--set", "lidar.sectors=5")
    assert_refused(changed, "lidar.sectors = 11", "say 5")
    assert model.read_bytes() == before
    (tmp_path / "notes.txt").write_text("mine")
    assert_refused(ltree("demo", "--model", tmp_path / "notes.txt"), "not an ltree_ros model")
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evaluate gone.npz", "gone.npz: No such file"),
        ("train --out m --map gone.yaml", "gone.yaml: no such map"),
        ("train --out m --config gone.yaml", "gone.yaml: No such file"),
        ("train --out m --env Nope-v0", "--env Nope-v0"),
        ("train --out m --env CartPole-v1", "must be a Box"),
        ("train --out m --steps -4", "--steps"),
        ("train --out m --set learner.nosie=1", "did you mean 'noise'"),
        ("train --out /dev/null/m", "cannot be saved there"),
        ("sweep --out s --vary rate=5", "expected a list"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, cause):
    assert_refused(ltree(*arguments.split(), cwd=tmp_path), cause)
    assert not os.listdir(tmp_path)


def test_the_demo_says_so_and_learns_where_there_is_no_ros():
    code = "import sys; sys.modules['rclpy'] = None; import ltree_ros.__main__"
    result = subprocess.run(
        [sys.executable, "-c", code, "demo", "--steps", "1500"], capture_output=True, text=True
    )
    assert "without ROS, because rclpy is not installed" in result.stderr
    assert "before" in result.stdout and "cells_per_minute" in result.stdout
    assert Agent.load(result.stdout.split("\nmodel")[1].split()[0]).steps == 1500


def read_results(folder):
    with (folder / "results.csv").open() as file:
        return [{k: v for k, v in row.items() if k != "cpu_s"} for row in csv.DictReader(file)]


def test_a_sweep_resumes_and_gives_the_same_on_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    sweep = [
        "sweep",
        "--env",
        "Pendulum-v1",
        "--at",
        100,
        200,
        "--runs",
        1,
        "--vary",
        "learner.noise=[0.2,0.6]",
    ]
    ltree_json(*sweep, "--out", tmp_path / "cores", "--seeds", 0, "--jobs", 1)
    assert ltree_json(*sweep, "--out", tmp_path / "cores", "--seeds", 0, 1)["resumed"] == 2
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        ltree_json(
            *sweep, "--out", tmp_path / "dask", "--seeds", 0, 1, "--dask", cluster.scheduler_address
        )
    assert len({row["return"] for row in read_results(tmp_path / "cores")}) == 8
    assert read_results(tmp_path / "cores") == read_results(tmp_path / "dask")
