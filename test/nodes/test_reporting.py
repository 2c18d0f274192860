import re

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import qos_profile_sensor_data
from rig import laser
from sensor_msgs.msg import Range
from std_msgs.msg import Bool, Float64, Float64MultiArray
from visualization_msgs.msg import MarkerArray

from helpers import LTREE, ROOT, assert_refused, ltree, wall_scan
from ltree_ros.nodes.subscriptions import HAS_TRANSFORMS, LATCHED
from ltree_ros.robot.settings.parameter_file import read_parameters


def test_the_log_says_what_is_missing(rig):
    controller = rig.start()
    rig.wait_for_log(controller, f"no subscriber on {rig.namespace}/cmd_vel")
    assert f"nothing publishes {rig.namespace}/scan" in controller.output
    assert f"nothing publishes {rig.namespace}/reward" in controller.output


def test_the_log_names_wrong_types(rig):
    rig.listen(TwistStamped, "cmd_vel")
    rig.streams["scan"] = Range()
    controller = rig.start()
    rig.wait_for_log(controller, "as geometry_msgs/msg/TwistStamped, but response.type is")
    rig.wait_for_log(controller, "carries sensor_msgs/msg/Range, not sensor_msgs/msg/LaserScan")


def test_the_log_names_wrong_qos(rig):
    rig.listen(Twist, "cmd_vel", LATCHED)
    rig.publish("done", Bool(), qos_profile_sensor_data)
    controller = rig.start(reward__episode_topic="done")
    rig.wait_for_log(controller, "cmd_vel to be transient-local", "done is published best-effort")


def test_diagnostics_and_markers(rig):
    reports, markers = (
        rig.listen(DiagnosticArray, "diagnostics"),
        rig.listen(MarkerArray, "controller/markers"),
    )
    rig.start_driving()
    rig.wait(
        lambda: markers and {m.ns for m in markers[-1].markers} == {"sectors", "proposals", "guard"}
    )
    figures = {pair.key: float(pair.value) for pair in rig.next_of(reports, 2)[-1].status[0].values}
    assert figures["steps"] >= 50 and figures["leaves"] >= 1 and figures["robot time (s)"] > 2
    assert figures["reward"] == pytest.approx(1, abs=0.5) and figures["scan rate (Hz)"] > 0
    assert {"reward trend", "median latency (ms)", "scan age (s)", "reward age (s)"} <= set(figures)
    assert 0 <= figures["familiarity"] <= 1


def test_predictions_are_published(rig):
    heard = rig.listen(Float64MultiArray, "controller/predictions")
    rig.start_driving(learner__predict__events=["lidar[5] < 1", "lidar > 1"])
    # The first event never happens and the second always does, whichever way the robot goes.
    rig.wait(lambda: heard and min(heard[-1].data[12:]) > 0.8)
    assert len(heard[-1].data) == 2 * 4 * 3 and max(heard[-1].data[:12]) < 0.3


def test_the_reference_lists_the_nodes_topics_and_services(rig):
    rig.start_driving()
    page = (ROOT / "docs/topics.md").read_text(encoding="utf-8")
    controller = page.split("## ")[1]
    listed = set(re.findall(r"^\| `([~/\w]+)` \| `(\w+)/(\w+)`", controller, re.M))

    def found():
        kinds = ("publisher", "subscriber", "service")
        asks = [getattr(rig.node, f"get_{kind}_names_and_types_by_node") for kind in kinds]
        return {
            (
                name.replace(f"{rig.namespace}/controller", "~").removeprefix(f"{rig.namespace}/"),
                *types[0].split("/")[::2],
            )
            for ask in asks
            for name, types in ask("controller", rig.namespace)
            if not types[0].startswith(("rcl_interfaces", "lifecycle_msgs", "type_description"))
        }

    listed -= set() if HAS_TRANSFORMS else {each for each in listed if each[1] == "tf2_msgs"}
    rig.wait(lambda: "controller" in rig.node.get_node_names() and len(found()) >= len(listed))
    assert found() == {(name.lstrip("/"), *kind) for name, *kind in listed}


def test_init_reads_a_running_robot_and_publishes_nothing(rig):
    streams = {"scan": laser(wall_scan(9, angle_min=-1, sweep=2)), "reward": Float64()}
    for topic, message in streams.items():
        rig.publish(topic, message)
    rig.listen(TwistStamped, "cmd_vel")
    surveyor = rig.run([*LTREE, "init", "--out", rig.folder / "robot.yaml"])
    rig.wait(lambda: rig.node.get_subscriptions_info_by_topic(f"{rig.namespace}/scan"))
    rig.wait(lambda: ("ltree_init", "/") in rig.node.get_node_names_and_namespaces())
    rig.idle(1)
    assert rig.node.get_publisher_names_and_types_by_node("ltree_init", "/") == []
    rig.streams = streams  # only now, since it ends once it has heard enough
    rig.wait(lambda: surveyor.popen.poll() is not None)
    written = read_parameters(rig.folder / "robot.yaml")
    assert written["response.type"] == "geometry_msgs/msg/TwistStamped"
    assert written["response.topic"] == f"{rig.namespace}/cmd_vel"
    assert written["lidar.field_of_view"] == pytest.approx(2, abs=0.05)
    assert 5 < written["rate"] < 25 and written["robot.radius"] == "FILL_IN"


def test_typed_settings_under_a_node_name_reach_a_namespaced_node_with_descriptions(rig):
    typed = {"rate": 20, "response__low": [0, -1.5], "response__acceleration": []}
    controller, _ = rig.start_driving(section="controller", **typed)
    assert "response.low=[0.0, -1.5]" in controller.output
    assert rig.call("get_parameters", GetParameters, names=["rate"]).values[0].double_value == 20
    described = rig.call("describe_parameters", DescribeParameters, names=["lidar.sectors"])
    assert "nearest range" in described.descriptors[0].description


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lidar__sectros": 3}, "did you mean 'sectors'"),
        (
            {"response__type": "nope_msgs/Nope", "guard__enabled": False},
            "response.type: nope_msgs/msg/Nope is not an installed",
        ),
        (
            {"response__fields": ["linear.x", "angular.q"]},
            "response.fields: the message has no field",
        ),
        ({"stimuli": ["lidar", "x"], "x": {"topic": "x", "type": "std_msgs/String"}}, "x.fields"),
        ({"model": "/dev/null/model.npz"}, "cannot be saved there"),
        ({"mode": "frozen"}, "model.npz: No such file"),
    ],
)
def test_bad_settings_get_one_line(rig, changes, cause):
    assert_refused(ltree("node", *rig.arguments(rig.settings_file(**changes)), timeout=100), cause)
