import math

import numpy as np
import pytest

from demonstrations import ScriptedDriver, record_bag
from helpers import assert_refused, ltree, ltree_json, settings_with
from ltree_ros import InputError
from ltree_ros.robot.settings import Settings
from ltree_ros.training.evaluation import Frozen, drives, summarise
from ltree_ros.training.learning import Recipe
from ltree_ros.training.teaching.lessons import teach

ROWS = [(step / 8, step % 3, step / 16, -step / 4, step + 0.5) for step in range(8)]
TABLE = "left,right,linear.x,angular.z,reward\n" + "".join(
    ",".join(map(str, row)) + "\n" for row in ROWS
)


def table_settings(
    fields=("left", "right"), responses=("linear.x", "angular.z"), kind="geometry_msgs/Twist"
):
    response = {"topic": "cmd_vel", "type": kind, "fields": responses}
    response |= {"low": [-9] * len(responses), "high": [9] * len(responses)}
    sonar = {"topic": "sonar", "type": "my_msgs/Sonar", "fields": fields}
    return Settings.from_parameters({"stimuli": ["sonar"], "sonar": sonar, "response": response})


def taught_rows(folder, text, encoding="utf-8", settings=None):
    (folder / "table.csv").write_bytes(text.encode(encoding))
    rows = teach([folder / "table.csv"], settings or table_settings())[0].memory.rows
    return np.column_stack([rows["stimulus"], rows["applied"], rows["reward"]])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace("\n", "\r\n").rstrip(), "utf-8-sig"),
        (TABLE.replace(",", "\t"), "utf-16"),
        (
            "Fahrt im Büro, März\n\n"
            + TABLE.replace(",", ";").replace(".", ",").replace("r,", "r."),
            "cp1252",
        ),
        ("# a title\n# " + TABLE.replace(",", "; "), "utf-8"),
        (TABLE.replace("\n", ",\n,,,,,\n"), "utf-8"),
        (TABLE.replace("linear.x,angular.z", '"Linear_X",cmd_vel/angular/z'), "utf-8"),
        (TABLE.replace(",", "  "), "utf-8"),
    ],
)
def test_a_table_as_people_save_it_gives_every_decision_with_its_own_reward(
    tmp_path, text, encoding
):
    assert taught_rows(tmp_path, text, encoding).tolist() == [list(row) for row in ROWS]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("right", "rihgt", "no column 'right'; it has left, rihgt, linear.x"),
        ("reward", "Left", "two columns are called"),
        ("0.375", "soon", "line 5: 'soon' under 'left' is not a number"),
        ("0.375", "#DIV/0!", "line 5: '#DIV/0!' under 'left' is not a number"),
        ("0.375", "0,375", "line 5: it has 6 cells"),
        ("0.375", '"1,375"', "line 5: '1,375' is ambiguous"),
        (TABLE, "", "no column 'left'"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        taught_rows(tmp_path, TABLE.replace(old, new, 1))


def test_an_empty_cell_is_a_missing_stimulus_or_a_skipped_response(tmp_path):
    rows = taught_rows(tmp_path, TABLE.replace("0.125,1,", ",1,").replace(",-0.75,", ",,"))
    assert math.isnan(rows[1, 0]) and rows[:, 4].tolist() == [0.5, 1.5, 2.5, 4.5, 5.5, 6.5, 7.5]


def test_a_table_may_hold_scans(tmp_path):
    header = "angle_min,angle_increment," + ",".join(f"ranges[{n}]" for n in range(3))
    text = f"{header},linear.x,angular.z\n" + "-1,1,2.5,inf,0.5,0.25,1\n" * 3
    rows = taught_rows(tmp_path, text, settings=settings_with(lidar__sectors=3))
    assert rows[:, :5] == pytest.approx(np.array([[2.5, 3, 0.5, 0.25, 1]] * 3))


@pytest.mark.parametrize(
    ("name", "fields", "responses", "decisions"),
    [
        ("f1tenth_waypoints_semicolon.csv", ["x_m", "y_m"], ["vx_mps"], 783),
        ("sensor_readings_24.data", ["S1", "S10"], ["S24"], 5456),
        ("sensor_readings_4.data", ["column1", "column2"], ["column3"], 5456),
        ("catvehicle_cmd_vel.csv", ["linear.y"], ["linear.x"], 263),
    ],
)
def test_public_tables(data, name, fields, responses, decisions):
    settings = table_settings(fields, responses, "my_msgs/Command")
    assert teach([data / "tables" / name], settings)[1]["decisions"] == decisions


def test_public_tables_without_usable_commands_say_why(data):
    with pytest.raises(InputError, match="the command was unusable"):
        teach([data / "tables/catvehicle_cmd_vel.csv"], table_settings(["linear.y"]))
    with pytest.raises(InputError, match="it has ranges, stamp"):
        teach([data / "tables/turtlebot4_laser_line.csv"], settings_with())


@pytest.mark.parametrize(
    ("bag", "scans", "least"),
    [
        ("turtlebot3_real", 555, 450),
        ("neato_teleop", 102, 70),
        ("neato_drive_mcap", 243, 130),
        ("neato_drive_mcap/neato_drive_0.mcap", 243, 130),
        ("neato_test_drive_ros1.bag", 60, 45),
        ("turtlebot3_sim_walker", 99, 95),
    ],
)
def test_public_bags_are_taught_and_every_scan_is_accounted_for(data, bag, scans, least):
    agent, account = teach([data / "bags" / bag], settings_with("turtlebot3", rate=10))
    assert account["decisions"] == len(agent.memory) >= least and agent.policy
    assert account["decisions"] + sum(account["skipped"].values()) == scans
    assert np.isfinite(list(account["held_out_rmse"].values())).all()


def test_a_missing_topic_or_a_broken_bag_gets_one_line(data, tmp_path):
    options = "--config", "obstacle", "--out", tmp_path / "model"
    scans_only = data / "bags/turtlebot3_sim_scan_only_ros1.bag"
    assert_refused(ltree("teach", scans_only, *options), "no topic 'cmd_vel'; it has /scan")
    (tmp_path / "cut.bag").write_bytes(scans_only.read_bytes()[:6000])
    assert_refused(ltree("teach", tmp_path / "cut.bag", *options), "cut.bag: not a readable bag")
    assert not (tmp_path / "model").exists()


def test_rewards_are_used_and_a_long_bag_is_thinned_evenly(tmp_path):
    record_bag(tmp_path / "bag", 600, namespace="/robot", rewarded=True)
    agent, account = teach([tmp_path / "bag"], settings_with(learner__memory=200))
    assert (account["decisions"], account["rewarded"], account["remembered"]) == (599, 599, 199)
    assert agent.policy.critic and np.nanmean(agent.memory.rows["reward"]) > 0.2


@pytest.mark.slow
def test_a_taught_robot_drives_at_once_and_learning_does_not_wreck_it(tmp_path):
    record_bag(tmp_path / "bag", 1200)
    account = ltree_json(
        "teach", tmp_path / "bag", "--config", "obstacle", "--out", tmp_path / "model"
    )
    assert account["held_out_rmse"]["angular.z"] < account["rmse_of_the_mean_response"]["angular.z"]
    training, env = Recipe().start(tmp_path / "model"), Recipe().robot_env()
    driver = summarise(drives(env, ScriptedDriver(), 0, runs=3))["mean_reward"]
    for _ in range(3):
        assert (
            summarise(drives(env, Frozen(training.agent), 0, runs=3))["mean_reward"] > 0.7 * driver
        )
        training.run(200)
