"""The fault campaign and the racer, through the real controller node and in real time."""

from stage import CONTROLLER  # isort: skip

import csv
import json
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace as Fields
from uuid import uuid4

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String
from std_srvs.srv import Trigger

import fault_kinds as kinds
import racer_body
from common import SEEDS, main
from fault_robots import settings_of, topic_of
from fault_runs import Run, trained
from fault_world import FaultyRobot, Scenario
from faults import FIRST_SEED, maps, pooled, tally
from ltree_ros.nodes.subscriptions import LATCHED, message_class
from ltree_ros.robot import messages
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.demo import GLOBAL_TOPICS
from ltree_ros.robot.warm_up import warm_up
from ltree_sim.body import START, header
from ltree_sim.node import filled

CLOCK_PERIOD = 0.02  # s


class Wire:
    """A node that stands for the robot, and the controller, in a namespace of their own."""

    def __init__(self, folder, parameters, types):
        if not rclpy.ok():
            rclpy.init()
        self.namespace = f"/run_{uuid4().hex[:8]}"
        self.node, self.executor = (
            rclpy.create_node("robot", namespace=self.namespace),
            SingleThreadedExecutor(),
        )
        self.executor.add_node(self.node)
        self.settings, self._publishers = settings_of(parameters), {}
        for (topic, sender), kind in types.items():
            qos = {messages.TRANSFORMS: LATCHED, messages.SCAN: qos_profile_sensor_data}.get(
                kind, 10
            )
            self._publishers[topic, sender] = self.node.create_publisher(
                message_class(kind, ""), topic.lstrip("/"), qos
            )
        ours = {"autostart": True, "model": f"{folder}/model.npz", "log": f"{folder}/steps.csv"}
        self._file = Path(folder, "settings.yaml")
        self._file.write_text(
            json.dumps({"/**": {"ros__parameters": self.settings.to_parameters() | ours}})
        )

    @contextmanager
    def running(self, obey, hear=lambda text: None):
        remaps = [f"__ns:={self.namespace}", *(f"{topic}:={topic[1:]}" for topic in GLOBAL_TOPICS)]
        arguments = ["--ros-args", "--params-file", self._file, "--log-level", "error"]
        process = subprocess.Popen(
            [*CONTROLLER, *arguments, *(a for r in remaps for a in ("-r", r))]
        )
        response, reports = self.settings.response, []
        self.node.create_subscription(DiagnosticArray, "diagnostics", reports.append, 10)
        try:
            while len(reports) < 3:
                self.executor.spin_once(0.1)
            self.node.create_subscription(
                message_class(response.type, ""), response.topic, obey, 10
            )
            self.node.create_subscription(
                DiagnosticArray, "diagnostics", lambda array: hear(array.status[0].message), 10
            )
            self.wait_until(time.monotonic() + 1)
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
            process.wait(30)
            self.node.destroy_node()

    def publish(self, topic, reading):
        fields = dict(vars(reading))
        publisher = self._publishers[topic, fields.pop("sender", None)]
        if "transforms" in fields:
            fields["transforms"] = [filled(TransformStamped(), each) for each in reading.transforms]
        publisher.publish(filled(publisher.msg_type(), Fields(**fields)))

    def forward(self, topic, message):
        self._publishers[topic, None].publish(message)

    def wait_until(self, moment):
        while (left := moment - time.monotonic()) > 0:
            self.executor.spin_once(left)


def _types_of(scenario):
    types = {topic_of(sensor): sensor.type for sensor in scenario.chassis.sensors}
    types |= {
        "bumper": messages.BOOL,
        "reward": messages.FLOAT64,
        "/tf_static": messages.TRANSFORMS,
    }
    types |= {"applied": scenario.chassis.command_type}
    types |= {"odom": messages.ODOMETRY} if scenario.has_odometry else {}
    types |= {"clock": messages.CLOCK} if scenario.use_sim_time else {}
    has_stop = scenario.has(kinds.StopOnce, kinds.StopAgainstMonitor, kinds.DeadMonitor)
    stops = {
        ("stop", sender): messages.BOOL
        for sender in ("StopOnce", "StopAgainstMonitor", "monitor")
        if has_stop
    }
    return {(topic, None): kind for topic, kind in types.items()} | stops


def _play(wire, robot, process, began):
    """Keep the robot's time to the wall clock's, and act out what is not a message."""
    was_suspended, wrong_stop, clock_due = False, None, 0.0
    while robot.body.time < robot.scenario.seconds:
        wire.wait_until(began + min(robot.next_event, robot.wall + CLOCK_PERIOD))
        due = list(robot.advance_to(time.monotonic() - began))
        if robot.scenario.use_sim_time and robot.wall >= clock_due:
            clock_due = robot.wall + CLOCK_PERIOD / 2
            wire.publish("clock", Fields(clock=header("", robot.clock - START).stamp))
        for topic, message in due:
            wire.forward(topic, message) if topic == "applied" else wire.publish(topic, message)
        if robot.is_controller_suspended != was_suspended:
            was_suspended = robot.is_controller_suspended
            process.send_signal(signal.SIGTSTP if was_suspended else signal.SIGCONT)
        if robot.has_wrong_stop and not wrong_stop:
            wrong_stop = wire.node.create_publisher(String, "stop", 10)
        elif wrong_stop and not robot.has_wrong_stop:
            wire.node.destroy_publisher(wrong_stop)
            wrong_stop = None


def _learned_times(folder, commands):
    """A logged step is found among the commands by its numbers, if they were sent only once."""
    counts, times = Counter(numbers for _, numbers in commands), {n: t for t, n in commands}
    if not (log := Path(folder, "steps.csv")).exists():
        return []
    with log.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    applied = [
        tuple(float(v) for name, v in row.items() if name.startswith("applied:")) for row in rows
    ]
    return [times[numbers] for numbers in applied if counts[numbers] == 1]


def _faulty_run(seed):
    scenario = Scenario.drawn(seed, maps(), has_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        if scenario.is_trained:
            trained(scenario.drive, scenario.sensors).save(f"{folder}/model.npz")
        wire, result = Wire(folder, scenario.parameters(), _types_of(scenario)), Run(None)
        reader = ControlLoop(wire.settings).actuator
        FaultyRobot(scenario).body.advance()  # loads the map and the kernels

        def obey(message):
            if result.robot:
                result.robot.obey(message, reader.read(message))

        def hear(text):
            result.reports.append((result.robot.wall if result.robot else -1.0, text))

        with wire.running(obey, hear) as process:
            began, result.robot = time.monotonic(), FaultyRobot(scenario, epoch=time.time())
            _play(wire, result.robot, process, began)
        result.learned = _learned_times(folder, result.robot.commands)
    return tally(scenario, result)


def _side_by_side(count, work, seeds):
    # A multiprocessing Pool ends its workers with SIGTERM, which rclpy swallows.
    with ProcessPoolExecutor(count, get_context("spawn")) as pool:
        return list(pool.map(work, seeds))


def campaign(runs=30):
    seeds = range(3 * FIRST_SEED, 3 * FIRST_SEED + runs)
    return pooled(_side_by_side(6, _faulty_run, seeds))


def _race(seed):
    """Three minutes of learning from nothing, and then one frozen."""
    car = racer_body.Racer(seed)
    types = {(topic, None): kind for topic, kind in car.reading_types.items()}
    with tempfile.TemporaryDirectory() as folder:
        wire = Wire(folder, racer_body.PARAMETERS | {"seed": seed}, types)
        freeze = wire.node.create_client(Trigger, "controller/freeze")
        with wire.running(car.command):
            began, offset = time.monotonic(), time.time() - START
            for step in range(round(240 / car.period)):
                if step == round(180 / car.period):
                    freeze.call_async(Trigger.Request())
                for topic, reading in car.read().items():
                    if hasattr(reading, "header"):
                        reading.header = header(reading.header.frame_id, offset + car.time)
                    wire.publish(topic, reading)
                wire.wait_until(began + car.time + car.period)
                car.advance()
    third, frozen = np.array_split(np.array(car.progress) / car.period, 4)[2:]
    return third.mean(), frozen.mean(), car.crashes


def racer():
    learning, frozen, crashes = np.transpose(_side_by_side(3, _race, SEEDS[:6]))
    return {
        "third_minute_m_s": learning.mean(),
        "frozen_m_s": frozen.mean(),
        "slowest_frozen": frozen.min(),
        "crashes": crashes.sum(),
    }


if __name__ == "__main__":
    warm_up()
    main(__doc__, campaign, racer)
