import math
from types import SimpleNamespace as Fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import framed, joint_state, links, odometry, sonar
from demonstrations import record_bag
from helpers import assert_refused, ltree, ltree_json, scan_of
from ltree_ros import InputError
from ltree_ros.robot import messages as kinds
from ltree_ros.robot.settings.draft import Draft
from ltree_ros.robot.settings.parameter_file import load_settings, read_parameters
from ltree_ros.robot.settings.survey import Survey

LIMITS = {
    "response.low": [0, -1],
    "response.high": [0.3, 1],
    "robot.radius": 0.2,
    "robot.deceleration": 1,
}
SETS = [word for name, value in LIMITS.items() for word in ("--set", f"{name}={value}")]


def survey_of(**topics):
    """Each topic is its type, or its type and a message that comes at 5 Hz."""
    types = {name: each if isinstance(each, str) else each[0] for name, each in topics.items()}
    heard = {name: each[1] for name, each in topics.items() if not isinstance(each, str)}
    return Survey(types, {name: [(k / 5, each) for k in range(9)] for name, each in heard.items()})


def lidar(frame="laser", **layout):
    return kinds.SCAN, framed(scan_of([1] * 90, **layout), frame)


def values(draft):
    return {name: value for name, (value, _) in draft.entries.items()}


def test_limits_are_never_guessed_and_a_finished_file_teaches(tmp_path):
    record_bag(tmp_path / "bag", 200, namespace="/robot")
    draft, whole = tmp_path / "draft.yaml", tmp_path / "whole.yaml"
    assert ltree_json("init", tmp_path / "bag", "--out", draft)["fill_in"] == list(LIMITS)
    with pytest.raises(
        InputError, match=r"replace FILL_IN .* response\.low, .* robot\.deceleration"
    ):
        load_settings([draft])
    assert_refused(ltree("init", tmp_path / "bag", "--out", draft), "exists")
    assert ltree_json("init", tmp_path / "bag", "--out", whole, *SETS)["fill_in"] == []
    settings = load_settings([whole])
    assert (settings.rate, settings.autostart, settings.response.topic) == (
        10,
        False,
        "/robot/cmd_vel",
    )
    assert (
        ltree_json("teach", tmp_path / "bag", "--config", whole, "--out", tmp_path / "m")[
            "decisions"
        ]
        > 150
    )


@pytest.mark.parametrize(
    ("bag", "yaw"),
    [
        ("neato_teleop", math.pi),
        ("neato_test_drive_ros1.bag", math.pi),
        ("turtlebot3_sim_walker", 0),
    ],
)
def test_public_bags_give_their_mounting(data, tmp_path, bag, yaw):
    ltree_json("init", data / "bags" / bag, "--out", tmp_path / "robot.yaml", *SETS)
    group = load_settings([tmp_path / "robot.yaml"]).senses["lidar"]
    assert abs(group.yaw) == pytest.approx(yaw, abs=0.01) and -0.1 < group.x <= 0


def test_the_mounting_follows_a_chain_even_upside_down():
    for is_upside_down in False, True:
        chain = links(
            ("base_link", "mast", (0.1, 0, math.pi / 2)),
            ("mast", "laser", (0.2, 0, 0), is_upside_down),
        )
        draft = Draft(survey_of(scan=lidar(), tf_static=(kinds.TRANSFORMS, chain)))
        assert [values(draft)[f"lidar.{name}"] for name in ("x", "y", "yaw")] == [0.1, 0.2, 1.571]
        assert "lidar.yaw" not in draft.blanks + draft.doubts
    assert "lidar.yaw" in Draft(survey_of(scan=lidar())).doubts


def test_every_range_sensor_of_the_robot_is_drafted():
    topics = {"/a/scan": lidar(), "/a/scan_filtered": lidar(), "/a/rear/scan": lidar("rear")}
    topics |= {
        "/a/sonar": (kinds.RANGE, sonar(1.0)),
        "/a/cmd_vel": kinds.TWIST,
        "/b/scan_b": lidar("b"),
    }
    chosen = values(Draft(survey_of(**topics)))
    assert [chosen[f"{name}.topic"] for name in chosen["stimuli"]] == [
        "/a/scan",
        "/a/rear/scan",
        "/a/sonar",
    ]


@pytest.mark.parametrize(
    "others", [{}, {"cmd_vel": kinds.TWIST}, {"odom": (kinds.ODOMETRY, odometry())}]
)
def test_wheels_in_joint_states_are_no_arm(others):
    wheels = kinds.JOINT_STATE, framed(joint_state(left_wheel_joint=0, right_wheel_joint=0))
    chosen = values(Draft(survey_of(joint_states=wheels, **others)))
    assert chosen["response.type"] == kinds.TWIST and "response.joints" not in chosen


def test_a_car_is_drafted_from_its_command(tmp_path):
    draft = Draft(survey_of(scan=lidar(), drive=kinds.ACKERMANN_STAMPED))
    (tmp_path / "car.yaml").write_text(draft.text())
    settings = load_settings([tmp_path / "car.yaml"], LIMITS | {"robot.wheelbase": 0.3})
    assert "robot.wheelbase" in draft.blanks and settings.response.axes == (
        "speed",
        "steering_angle",
    )


@pytest.mark.parametrize("speed", [0.3, 3.0])
def test_beside_a_simulator_the_rate_is_the_lidars_own(speed):
    scans = [(k / 5 / speed, framed(scan_of([1] * 90), stamp=1 + k / 5)) for k in range(9)]
    types = {"scan": kinds.SCAN, "clock": kinds.CLOCK}
    chosen = values(Draft(Survey(types, {"scan": scans, "clock": [(0.0, Fields())]})))
    assert (chosen["rate"], chosen["use_sim_time"]) == (5, True)
    assert "use_sim_time" not in values(Draft(survey_of(scan=lidar())))


def test_the_view_fits_the_scan_and_commands_go_to_the_same_robot():
    topics = {
        "/a/cmd_vel": kinds.TWIST,
        "/b/cmd_vel": kinds.TWIST_STAMPED,
        "/b/scan": lidar(angle_min=-1, sweep=2),
    }
    chosen = values(Draft(survey_of(**topics)))
    assert chosen["lidar.field_of_view"] == pytest.approx(2, abs=0.05) and chosen["rate"] == 5
    assert (chosen["response.topic"], chosen["response.type"]) == (
        "/b/cmd_vel",
        kinds.TWIST_STAMPED,
    )


def test_an_arm_needs_its_limits(tmp_path):
    draft = Draft(survey_of(joint_states=(kinds.JOINT_STATE, framed(joint_state(a=0, b=0)))))
    assert draft.blanks == ["response.low", "response.high", "response.max_speed"]
    (tmp_path / "arm.yaml").write_text(draft.text())
    filled = dict(zip(draft.blanks, ([-1, -1], [1, 1], [1, 1]), strict=True))
    assert load_settings([tmp_path / "arm.yaml"], filled).response.joints == ("a", "b")


@given(
    name=st.text(
        st.characters(codec="utf-8", exclude_categories=["Cc", "Cn", "Zl", "Zp"]), min_size=1
    )
    | st.just("a\nautostart: true")
)
def test_names_stay_text(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("init") / "robot.yaml"
    draft = Draft(survey_of(**{f"/{name}": lidar(), f"/{name}2": lidar()}))
    path.write_text(draft.text(), encoding="utf-8")
    assert read_parameters(path) == values(draft)


def test_a_robot_without_a_usable_sensor_is_told_what_it_has():
    with pytest.raises(InputError, match="topics: /camera"):
        Draft(survey_of(**{"/camera": "sensor_msgs/msg/Image"}))
