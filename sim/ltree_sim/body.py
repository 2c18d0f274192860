"""What every simulated robot offers, with or without ROS."""

import math
from types import SimpleNamespace as Fields
from typing import Any, Protocol

Place = tuple[float, float, float]  # x, y and yaw
START = 1.0  # s on the clock when a body's time is zero; in ROS, a zero stamp means "no time"


class Body(Protocol):
    """Readings are shaped like ROS messages, and listed in the order to publish them."""

    period: float
    time: float
    reading_types: dict[str, str]
    command_topic: str
    command_type: str

    def reset(self, seed: int | None = None) -> None: ...

    def read(self) -> dict[str, Any]: ...

    def mountings(self) -> list[Fields]: ...

    def blank_command(self) -> Any: ...

    def command(self, message: Any) -> None: ...

    def advance(self) -> None: ...


def header(frame: str, time: float) -> Fields:
    """For a reading taken so many seconds after the start."""
    sec, nanosec = divmod(round((START + time) * 1e9), 10**9)
    return Fields(frame_id=frame, stamp=Fields(sec=sec, nanosec=nanosec))


def vector(x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Fields:
    return Fields(x=float(x), y=float(y), z=float(z))


def planar_pose(x: float, y: float, yaw: float) -> Fields:
    orientation = Fields(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Fields(position=vector(x, y), orientation=orientation)


def transform(parent: Fields, child: str, place: Place, is_upside_down: bool = False) -> Fields:
    """A TransformStamped, with `parent` as its header."""
    pose = planar_pose(*place)
    rotation = pose.orientation
    if is_upside_down:  # rolled by half a turn
        rotation = Fields(x=rotation.w, y=rotation.z, z=0.0, w=0.0)
    shift = Fields(translation=pose.position, rotation=rotation)
    return Fields(header=parent, child_frame_id=child, transform=shift)


def placed(pose: Any, mount: Place) -> Place:
    """Where a sensor is, on a robot at `pose`."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    x, y = cos * mount[0] - sin * mount[1], sin * mount[0] + cos * mount[1]
    return pose[0] + x, pose[1] + y, pose[2] + mount[2]
