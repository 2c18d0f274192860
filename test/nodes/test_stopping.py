import itertools
import signal
import sys
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from hypothesis import given, settings
from hypothesis import strategies as st
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.qos import qos_profile_sensor_data
from rig import clock_at, is_still, laser
from std_msgs.msg import Bool, Float64, String

from helpers import LTREE, wall_scan
from ltree_ros import Agent
from ltree_ros.nodes.stop_topic import Copies, Heard, Senders
from ltree_ros.nodes.subscriptions import LATCHED
from ltree_ros.robot.safety.stop_switch import StopSwitch
from ltree_ros.robot.sensors.stamps import Clock

FAULTY = """
import sys
from ltree_ros.cli import main
from ltree_ros.robot.control.loop import ControlLoop
decide = ControlLoop.decide
ControlLoop.decide = lambda self, now: decide(self, now) if self.time_driven < 3 else 1 / 0
sys.exit(main(["node", *sys.argv[1:]]))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_robot_and_saves_before_launch_would_escalate(rig, number):
    controller, commands = rig.start_driving()
    assert controller.stop(number, within=5) == 0
    rig.idle(0.5)
    assert is_still(commands[-1])
    assert Agent.load(rig.model).steps >= 3 and "saved" in controller.output


def test_an_exception_stops_the_robot_and_saves(rig):
    controller, commands = rig.start_driving(program=[sys.executable, "-c", FAULTY])
    rig.wait(lambda: controller.popen.poll() is not None)
    rig.idle(0.5)
    assert is_still(commands[-1]) and controller.popen.returncode == 1
    assert Agent.load(rig.model).steps > 10


@pytest.mark.parametrize("topic", ["scan", "reward"])
def test_a_silent_topic_stops_the_robot_is_named_and_suspends_learning(rig, topic):
    controller, commands = rig.start_driving()
    rig.wait(rig.steps)
    stream = rig.streams.pop(topic)
    rig.wait_for_rest(commands)
    rig.wait_for_log(controller, f"'{topic}' has gone silent")
    rig.wait(lambda: rig.steps()[-1]["ending"] == "truncated")
    learned = len(rig.steps())
    rig.idle(4)
    assert len(rig.steps()) == learned and rig.steps()[-1]["ending"] == "truncated"
    rig.streams[topic] = stream
    rig.wait_for_motion(commands)


def test_the_clock_stamps_commands_may_go_back_and_cannot_stall_the_watchdog(rig):
    ticks = itertools.count(2000)
    rig.streams["clock"] = lambda: clock_at(next(ticks) / 20)
    stamped = {"response__type": "geometry_msgs/msg/TwistStamped", "use_sim_time": True}
    _, commands = rig.start_driving(TwistStamped, **stamped)
    assert 100 <= commands[-1].header.stamp.sec < 200
    assert commands[-1].header.frame_id == "base_link"
    ticks = itertools.count(20)
    rig.wait(lambda: commands[-1].header.stamp.sec < 100)
    rig.wait_for_motion(commands)
    rig.wait(lambda: any(step["ending"] == "truncated" for step in rig.steps()))
    assert all(0 < float(step["duration"]) < 2 for step in rig.steps())
    rig.streams.clear()
    rig.wait_for_rest(commands)


def test_a_stop_latched_before_the_start_holds_until_it_is_released(rig):
    rig.publish("stop", Bool(data=True), LATCHED)
    rig.streams = {"scan": laser(wall_scan(9)), "reward": Float64(data=1.0)}
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start()
    rig.wait_for_log(controller, "halted by 'stop'")
    assert all(map(is_still, commands))
    rig.publish("stop", Bool(data=False))
    rig.wait_for_motion(commands)


@pytest.mark.parametrize("arrives", [True, False])
def test_a_latched_stop_that_is_slow_to_arrive_is_awaited_but_not_for_ever(rig, arrives):
    latch = rig.node.create_publisher(Bool, "stop", LATCHED)
    rig.streams = {"scan": laser(wall_scan(9)), "reward": Float64(data=1.0)}
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start()
    rig.wait_for_log(controller, "waiting to hear whether 'stop' is in force")
    if arrives:
        latch.publish(Bool(data=True))
        rig.wait_for_log(controller, "halted by 'stop'")
    assert all(map(is_still, commands))
    if not arrives:
        rig.wait_for_motion(commands)


def test_a_plain_stop_message_latches_too(rig):
    _, commands = rig.start_driving()
    rig.streams["stop"] = Bool(data=True)
    rig.wait_for_rest(commands)
    del rig.streams["stop"]
    assert all(map(is_still, rig.next_of(commands, 30)))


def test_the_run_time_limit_halts_the_robot(rig):
    controller, commands = rig.start_driving(run_time=3)
    rig.wait_for_log(controller, "run_time of 3 s is up")
    assert all(map(is_still, rig.next_of(commands, 10)))


def test_nothing_moves_until_the_lifecycle_activates_it(rig):
    def change(transition):
        assert rig.call("change_state", ChangeState, transition=Transition(id=transition)).success

    rig.streams = {"scan": laser(wall_scan(9)), "reward": Float64(data=1.0)}
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start(autostart=None)
    rig.wait_for_log(controller, "inactive: set `autostart: true`")
    assert rig.call("get_state", GetState).current_state.label == "inactive" and not commands
    change(Transition.TRANSITION_CLEANUP)
    change(Transition.TRANSITION_CONFIGURE)
    change(Transition.TRANSITION_ACTIVATE)
    rig.wait_for_motion(commands)
    change(Transition.TRANSITION_DEACTIVATE)
    rig.idle(0.5)
    sent = len(commands)
    rig.idle(1)
    assert len(commands) == sent and is_still(commands[-1])


def stop_publisher(rig, qos=10, subscriptions=2):
    publisher = rig.node.create_publisher(Bool, "stop", qos)
    rig.wait(lambda: publisher.get_subscription_count() >= subscriptions)
    rig.idle(0.3)
    return publisher


@pytest.mark.parametrize("is_reliable", [True, False])
def test_one_true_from_any_publisher_is_heard(rig, is_reliable):
    controller, commands = rig.start_driving()
    button = stop_publisher(rig, *((10, 2) if is_reliable else (qos_profile_sensor_data, 1)))
    offered = {
        info.qos_profile.reliability
        for info in rig.node.get_subscriptions_info_by_topic(f"{rig.namespace}/stop")
    }
    assert len(offered) == 2  # a reliable subscription is what brings back a lost message
    reports = rig.listen(DiagnosticArray, "diagnostics")
    for _ in range(5):
        rig.wait(lambda: reports and "halted" not in reports[-1].status[0].message)
        if is_reliable:  # it cannot listen at all just then
            controller.popen.send_signal(signal.SIGSTOP)
        button.publish(Bool(data=True))
        rig.idle(0.1)
        controller.popen.send_signal(signal.SIGCONT)
        rig.wait(lambda: "halted by 'stop'" in reports[-1].status[0].message)
        rig.wait_for_rest(commands)
        assert all(map(is_still, rig.next_of(commands, 5)))
        button.publish(Bool(data=False))
        rig.wait_for_motion(commands)


def test_a_monitor_does_not_release_a_button_and_its_death_stops_the_robot(rig):
    rig.streams["stop"] = Bool(data=False)
    controller, commands = rig.start_driving()
    button = stop_publisher(rig)
    button.publish(Bool(data=True))
    rig.wait_for_log(controller, "from the same publisher")
    rig.wait_for_rest(commands)
    assert all(map(is_still, rig.next_of(commands, 30)))
    button.publish(Bool(data=False))
    rig.wait_for_motion(commands)
    del rig.streams["stop"]
    rig.wait_for_log(controller, "kept saying `false` on 'stop' has gone silent")
    rig.wait_for_rest(commands)
    assert rig.call("release").success
    rig.wait_for_motion(commands)


@pytest.mark.parametrize(
    ("heard", "senders"),
    [
        ("1f 1t 2f 3f 2f 4f", "1 2 1 1 2 1"),  # both begin at once
        ("9f 1t 10f 2f 11f", "1 2 1 2 1"),
        ("1t 2f 3t 4f", "1 1 1 1"),
        ("1t 2F 3f", "1 2 2"),  # a newcomer, whose first message was missed
    ],
)
def test_senders_are_told_apart_by_their_numbers(heard, senders):
    known, publishers, found = Senders(), frozenset("a"), []
    for word in heard.split():
        publishers |= frozenset("b" * word.isupper())
        found.append(known.identify(Heard(int(word[:-1]), word[-1] == "t", publishers)))
    assert found == [int(each) for each in senders.split()]


def test_a_sender_that_has_left_is_given_no_later_message():
    known, gone, staying = Senders(), frozenset("a"), frozenset("b")
    first = known.identify(Heard(1, True, gone))
    later = {known.identify(Heard(number, number % 2 == 0, staying)) for number in range(1, 6)}
    assert len(later) == 1 and first not in later


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_a_lost_message_that_comes_late_changes_nothing(values, data):
    """One reliable publisher. Best effort loses some, and is ahead or behind at will."""
    copies, switch, sent = Copies(), StopSwitch("stop"), list(enumerate(values, 1))
    matched_at = data.draw(st.integers(0, len(sent) - 1))
    queues = {False: sent[matched_at:], True: [each for each in sent if data.draw(st.booleans())]}
    newest = (0, False)
    while waiting := [kind for kind, queue in queues.items() if queue]:
        may_overtake = data.draw(st.sampled_from(waiting))
        number, value = queues[may_overtake].pop(0)
        if merged := copies.merge(Heard(number, value, frozenset("a")), number, may_overtake):
            switch.input.receive(merged, Clock())
        newest = max(newest, (number, value))
        assert any(switch.problems(0.0)) or not newest[1]
    assert any(switch.problems(0.0)) == values[-1]


def test_a_stop_of_the_wrong_type_stops_the_robot(rig):
    controller, commands = rig.start_driving()
    wrong = rig.node.create_publisher(String, "stop", 10)
    rig.wait_for_log(controller, "publishes 'stop' as std_msgs/msg/String")
    rig.wait_for_rest(commands)
    rig.node.destroy_publisher(wrong)
    rig.wait_for_motion(commands)


def test_ctrl_z_stops_the_robot_first(rig):
    controller, commands = rig.start_driving()
    controller.popen.send_signal(signal.SIGTSTP)
    status = Path(f"/proc/{controller.popen.pid}/status")
    rig.wait(lambda: "T (stopped)" in status.read_text())
    rig.idle(0.5)
    assert is_still(commands[-1])
    controller.popen.send_signal(signal.SIGCONT)
    rig.wait_for_motion(commands)


@pytest.mark.parametrize("command", ["node", "reward", "sim"])
def test_more_interrupts_do_not_spoil_a_clean_exit(rig, command):
    heard = {"node": "inactive", "reward": "no reward can be given", "sim": "robot time"}[command]
    process = rig.start(program=[*LTREE, command], autostart=False)
    rig.wait_for_log(process, heard)
    while process.popen.poll() is None:
        process.popen.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert process.popen.returncode == 0 and "Traceback" not in process.output


def test_no_lifecycle_request_kills_the_node_and_a_managers_order_works(rig):
    def change(**transition):
        return rig.call("change_state", ChangeState, transition=Transition(**transition)).success

    rig.streams = {"scan": laser(wall_scan(9)), "reward": Float64(data=1.0)}
    commands, controller = rig.listen(Twist, "cmd_vel"), rig.start(autostart=None)
    assert change(id=Transition.TRANSITION_CONFIGURE) and change(id=Transition.TRANSITION_ACTIVATE)
    rig.wait_for_motion(commands)
    impossible = [{"id": number} for number in (0, 1, 2, 5, 10, 255)] + [{"label": "dance"}]
    assert not any(change(**transition) for transition in impossible)
    rig.wait_for_motion(commands)
    assert controller.stop() == 0
