"""The names of topics and message types."""

import re
from typing import Annotated

from pydantic import AfterValidator

SCAN, RANGE = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Range"
JOINT_STATE, IMU = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Imu"
ODOMETRY, POSE = "nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"
TWIST, TWIST_STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
ACKERMANN = "ackermann_msgs/msg/AckermannDrive"
ACKERMANN_STAMPED = "ackermann_msgs/msg/AckermannDriveStamped"
FLOAT32, FLOAT64 = "std_msgs/msg/Float32", "std_msgs/msg/Float64"
BOOL, ARRAY = "std_msgs/msg/Bool", "std_msgs/msg/Float64MultiArray"
TRANSFORMS, CLOCK = "tf2_msgs/msg/TFMessage", "rosgraph_msgs/msg/Clock"

# The field in which a stamped command holds the bare one.
STAMPED_PREFIXES = {TWIST_STAMPED: "twist.", ACKERMANN_STAMPED: "drive."}


def _topic(name: str) -> str:
    if not re.fullmatch(r"(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"'{name}' is not a valid topic name")
    return name


def full_type_name(name: str) -> str:
    if not (parts := re.fullmatch(r"(\w+)[/.](?:msg[/.])?(\w+)", name, re.ASCII)):
        raise ValueError(f"'{name}' is not a message type such as {SCAN}")
    return f"{parts[1]}/msg/{parts[2]}"


Topic = Annotated[str, AfterValidator(_topic)]
MessageType = Annotated[str, AfterValidator(full_type_name)]
