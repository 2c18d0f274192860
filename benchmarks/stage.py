"""A simulated robot and its reward in one lean process, to time a real node from outside."""

import common  # noqa: F401  # isort: skip

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from ltree_ros.robot.demo import LOCAL_ONLY

os.environ.update(LOCAL_ONLY, ROS_DOMAIN_ID=str(20 + os.getpid() % 10))

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64

from ltree_ros.robot.rewards import make_reward
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.stamps import Clock as StampClock
from ltree_ros.shipped import shipped
from ltree_ros.training.learning import Recipe
from ltree_sim.body import START
from ltree_sim.node import filled

CONTROLLER = [sys.executable, "-m", "ltree_ros", "node"]


class Stage:
    def __init__(self, name, recipe=None):
        if not rclpy.ok():
            rclpy.init()
        env = (recipe or Recipe()).robot_env()
        self.body, self._time = env.ready_body(), StampClock()
        self._reward = make_reward(env.settings, Sensors(env.settings.senses, "base_link"))
        self._namespace = f"/{name}_{os.getpid()}"
        self._node = node = rclpy.create_node(
            "stage", namespace=self._namespace, start_parameter_services=False
        )
        self._clock = node.create_publisher(Clock, "clock", 1)
        self._scans = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self._rewards = node.create_publisher(Float64, "reward", 10)
        node.create_subscription(Twist, "cmd_vel", self._obey, 10)
        self._executor, self._answered_at, self.has_moved = SingleThreadedExecutor(), None, False
        self._executor.add_node(node)

    @contextmanager
    def running(self, program, **settings):
        arguments = ["--ros-args", "-r", f"__ns:={self._namespace}", "-r", "/clock:=clock"]
        arguments += ["--params-file", str(shipped("obstacle.yaml")), "--log-level", "error"]
        for name, value in {"autostart": True, **settings}.items():
            arguments += ["-p", f"{name}:={value}"]
        process, self.has_moved = subprocess.Popen([*program, *arguments]), False
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(30)

    def step(self, patience, lockstep=False):
        """Send a scan, and return the seconds until its command; infinity if none came in time."""
        self.body.advance(None if lockstep else patience)
        readings = self.body.read()
        self._time.set(START + self.body.time)
        for each in self._reward.inputs:
            if each.topic in readings:
                each.receive(readings[each.topic], self._time)
        scan, reward = (
            filled(LaserScan(), readings["scan"]),
            Float64(data=self._reward.reward(self._time.now)),
        )
        scan.header.frame_id = "base_link"
        if not lockstep:
            scan.header.stamp = self._node.get_clock().now().to_msg()
        if lockstep:
            self._clock.publish(Clock(clock=scan.header.stamp))
            self._rewards.publish(reward)
        self._answered_at, began = None, time.perf_counter()
        self._scans.publish(scan)
        while self._answered_at is None and (left := began + patience - time.perf_counter()) > 0:
            self._executor.spin_once(left)
        if not lockstep:  # as from a reward node: just after its scan
            self._rewards.publish(reward)
        return (self._answered_at or np.inf) - began

    def paced(self, count, period):
        latencies, due = [], time.perf_counter()
        for _ in range(count):
            due = max(due + period, time.perf_counter())
            latencies.append(self.step(period))
            while (left := due - time.perf_counter()) > 0:
                self._executor.spin_once(left)
        return np.array(latencies)

    def until_moving(self, period=0.02, lockstep=False):
        while not self.has_moved:
            self.step(0.2, True) if lockstep else self.paced(1, period)

    def _obey(self, message):
        self._answered_at = time.perf_counter()
        self.has_moved |= bool(message.linear.x or message.angular.z)
        self.body.command(message)
