"""Real nodes as processes, and a probe node that plays the robot around them over real DDS."""

import csv
import json
import signal
import subprocess
import time
from uuid import uuid4

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from helpers import LTREE, dotted, wall_scan
from ltree_ros.robot.demo import GLOBAL_TOPICS
from ltree_ros.robot.settings.parameter_file import read_parameters
from ltree_ros.shipped import find_config

PERIOD = 0.05
PATIENCE = 90


def laser(scan, frame="", stamp=0.0):
    names = ("angle_min", "angle_increment", "range_min", "range_max")
    message = LaserScan(ranges=scan.ranges.tolist(), **{n: float(getattr(scan, n)) for n in names})
    message.header.frame_id, message.header.stamp = frame, clock_at(stamp).clock
    return message


def clock_at(seconds):
    message = Clock()
    message.clock.sec, message.clock.nanosec = divmod(round(seconds * 1e9), 10**9)
    return message


def is_still(command):
    twist = getattr(command, "twist", command)
    return twist.linear.x == twist.angular.z == 0


class Process:
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(command, stdout=output, stderr=output, **options)

    @property
    def output(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGINT, within=20):
        self.popen.send_signal(number)
        return self.popen.wait(within)


class Rig:
    """While the test waits, everything in `streams` is published once a period, in order."""

    def __init__(self, folder):
        self.folder, self.namespace = folder, f"/test_{uuid4().hex[:8]}"
        self.model, self.log = folder / "model.npz", folder / "steps.csv"
        self.node = rclpy.create_node("probe", namespace=self.namespace)
        self.streams, self.processes, self._publishers = {}, [], {}
        self._executor, self._due, self.period = SingleThreadedExecutor(), 0.0, PERIOD
        self._executor.add_node(self.node)

    def settings_file(self, config="obstacle", section="/**", **changes):
        ours = {
            "autostart": True,
            "rate": 1 / PERIOD,
            "model": str(self.model),
            "log": str(self.log),
        }
        shipped = read_parameters(find_config(config)) if config else {}
        path = self.folder / f"settings{len(self.processes)}.yaml"
        path.write_text(
            json.dumps({section: {"ros__parameters": shipped | ours | dotted(changes)}})
        )
        return path

    def arguments(self, file):
        remaps = [f"__ns:={self.namespace}", *(f"{topic}:={topic[1:]}" for topic in GLOBAL_TOPICS)]
        return ["--ros-args", "--params-file", str(file), *(a for r in remaps for a in ("-r", r))]

    def run(self, command, **options):
        self.processes.append(
            Process(command, self.folder / f"process{len(self.processes)}.log", **options)
        )
        return self.processes[-1]

    def start(self, program=(*LTREE, "node"), **changes):
        return self.run([*program, *self.arguments(self.settings_file(**changes))])

    def start_driving(self, kind=Twist, **changes):
        """A controller in an open room, once it moves. Returns it and its commands."""
        self.streams = {"scan": laser(wall_scan(9)), "reward": Float64(data=1.0)} | self.streams
        commands, controller = self.listen(kind, "cmd_vel"), self.start(**changes)
        self.wait_for_motion(commands)
        return controller, commands

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def publish(self, topic, message, qos=None):
        if topic not in self._publishers:
            usual = qos_profile_sensor_data if topic == "scan" else 10
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos or usual)
        self._publishers[topic].publish(message)

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, "\n".join(p.output[-2000:] for p in self.processes)
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + self.period
                for topic, source in list(self.streams.items()):
                    self.publish(topic, source() if callable(source) else source)
            self._executor.spin_once(timeout_sec=0.01)
        return result

    def idle(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def next_of(self, heard, count):
        start = len(heard)
        self.wait(lambda: len(heard) >= start + count)
        return heard[start:]

    def wait_for_motion(self, commands):
        start = len(commands)
        self.wait(lambda: sum(not is_still(command) for command in commands[start:]) >= 5)

    def wait_for_rest(self, commands):
        self.wait(lambda: all(map(is_still, commands[-5:])))

    def wait_for_log(self, process, *phrases):
        self.wait(lambda: all(phrase in process.output for phrase in phrases))

    def steps(self):
        if not self.log.exists():
            return []
        whole_lines = self.log.read_text(encoding="utf-8").rpartition("\n")[0]
        return list(csv.DictReader(whole_lines.splitlines()))

    def stimuli(self):
        return [
            [float(v) for k, v in row.items() if k.startswith("stimulus:")] for row in self.steps()
        ]

    def call(self, name, kind=Trigger, **request):
        client = self.node.create_client(kind, f"controller/{name}")
        self.wait(client.service_is_ready)
        self.idle(0.3)  # the reply's way back is discovered separately
        future = client.call_async(kind.Request(**request))
        self.wait(future.done)
        return future.result()

    def close(self):
        for process in self.processes:
            try:
                process.stop()
            except subprocess.TimeoutExpired:
                process.popen.kill()
        self._executor.shutdown()
        self.node.destroy_node()
