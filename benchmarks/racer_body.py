"""The racer of robot_tasks.py, as a robot that sends and takes ROS-shaped messages."""

from types import SimpleNamespace as Fields

import gymnasium as gym
import numpy as np

import robot_tasks
from ltree_ros.robot import messages
from ltree_sim.body import header, planar_pose, vector

# The task counts a crash within 0.15 m of a wall, anywhere up to 0.25 m from the car's centre.
OUTLINE = [(0.4, 0.06), (0.31, 0.15), (-0.31, 0.15), (-0.4, 0.06)]
OUTLINE += [(x, -y) for x, y in reversed(OUTLINE)]
PARAMETERS = {
    "rate": 20.0,
    "robot.footprint": str([list(corner) for corner in OUTLINE]),
    "robot.wheelbase": robot_tasks.Car.wheelbase,
    "robot.deceleration": 6.0,
    "stimuli": ["lidar", "motion"],
    "lidar.topic": "scan",
    "lidar.type": messages.SCAN,
    "lidar.sectors": 18,
    "lidar.field_of_view": 4.71,
    "lidar.max_range": 10.0,
    "motion.topic": "odom",
    "motion.type": messages.ODOMETRY,
    "response.topic": "drive",
    "response.type": messages.ACKERMANN_STAMPED,
    "response.fields": ["speed", "steering_angle"],
    "response.low": [0.0, -0.4],
    "response.high": [3.0, 0.4],
    "reward.episode_topic": "episode",
    "reward.episode_end": "truncated",
}


class Racer:
    """`progress` holds the metres gained along the track in each period."""

    period = robot_tasks.Car.dt
    command_topic, command_type = "drive", messages.ACKERMANN_STAMPED

    def __init__(self, seed):
        self.reading_types = {
            "episode": messages.BOOL,
            "odom": messages.ODOMETRY,
            "scan": messages.SCAN,
            "reward": messages.FLOAT64,
        }
        self._env, self._action = gym.make("Racer-v0"), np.zeros(2)
        self._env.reset(seed=seed)
        self.time, self._reward, self._has_ended = 0.0, 0.0, False
        self.crashes, self.progress = 0, []

    def blank_command(self):
        return Fields(drive=Fields(speed=0.0, steering_angle=0.0))

    def command(self, message):
        self._action = np.array([message.drive.speed, message.drive.steering_angle])

    def advance(self):
        self.time += self.period
        if self._has_ended:
            self._env.reset()
            self._has_ended = False
            return
        _, self._reward, crashed, is_late, info = self._env.step(self._action)
        self._has_ended, self.crashes = crashed or is_late, self.crashes + crashed
        self.progress.append(info["progress"])

    def read(self):
        car = self._env.unwrapped
        twist = Fields(linear=vector(car.v), angular=vector(z=car.w))
        return {
            "episode": Fields(data=self._has_ended),
            "odom": Fields(
                header=header("odom", self.time),
                child_frame_id="base_link",
                pose=Fields(pose=planar_pose(*car.p, car.yaw)),
                twist=Fields(twist=twist),
            ),
            "scan": Fields(
                header=header("base_link", self.time),
                angle_min=float(car.angles[0]),
                angle_increment=float(car.angles[1] - car.angles[0]),
                range_min=0.02,
                range_max=car.far,
                ranges=car.scan.astype(np.float32),
            ),
            "reward": Fields(data=self._reward),
        }
