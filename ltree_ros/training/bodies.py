"""The simulated body that a robot's settings describe."""

from dataclasses import replace

from ltree_ros.errors import InputError
from ltree_ros.robot.actuators import make_actuator
from ltree_ros.robot.actuators.car import Car
from ltree_ros.robot.actuators.mobile import MobileBase
from ltree_ros.robot.rewards import make_reward
from ltree_ros.robot.sensors import Sensors
from ltree_ros.robot.sensors.laser_scan import LidarSettings
from ltree_ros.robot.sensors.ranging import RangingSensor
from ltree_ros.robot.settings import Settings
from ltree_sim.arm import Arm
from ltree_sim.body import Body
from ltree_sim.chassis import STAND_INS, Chassis
from ltree_sim.lidar import Lidar
from ltree_sim.rover import Rover
from ltree_sim.sonar import Sonar
from ltree_sim.world import World


def make_body(settings: Settings, world: World) -> Body:
    if settings.task.kind == "reach":
        return Arm()
    return Rover(world, make_chassis(settings), goals=settings.task.kind == "goal")


def topic_names(settings: Settings, body: Body) -> dict[str, str]:
    """What the settings call each of the body's topics: by the same name, or else the same type."""
    sensors = Sensors(settings.senses, settings.response.frame)
    inputs = [*sensors.inputs, *make_reward(settings, sensors).inputs]
    inputs += make_actuator(settings, sensors).inputs
    names = {
        each.topic: each.topic for each in inputs if body.reading_types.get(each.topic) == each.type
    }
    for each in inputs:
        spare = [
            t for t, kind in body.reading_types.items() if kind == each.type and t not in names
        ]
        if each.topic in names.values():
            continue
        if spare:
            names[spare[-1]] = each.topic
        elif each.required:
            raise InputError(f"{each.name}: the simulator has no {each.type} for '{each.topic}'")
    return names | {body.command_topic: settings.response.topic}


def make_chassis(settings: Settings) -> Chassis:
    sensors = Sensors(settings.senses, settings.response.frame)
    robot, base, response = settings.robot, make_actuator(settings, sensors), settings.response
    is_known = response.is_twist or not response.axes or "Ackermann" in response.type
    if not (robot and isinstance(base, MobileBase) and is_known and base.top_twist()[0]):
        raise InputError("response: the simulator needs `robot`, and a base that drives forward")
    if settings.stand_in:
        return replace(STAND_INS[settings.stand_in], command_type=response.type)
    forward, left, turn = base.top_twist().tolist()
    time_constant, acceleration, turning = Chassis.motor
    by_topic = {sensor.input.topic: sensor for sensor in reversed(sensors.ranging)}
    return Chassis(
        radius=robot.radius or 0.0,
        corners=robot.footprint,
        max_speed=forward,
        max_sideways=left,
        max_turn=turn,
        turning_radius=forward / turn if isinstance(base, Car) else 0.0,
        wheelbase=robot.wheelbase or 0.0,
        period=1 / settings.rate,
        motor=(time_constant, max(acceleration, robot.deceleration), turning),
        command_type=response.type,
        sensors=tuple(_simulated(each) for each in sensors.ranging if each in by_topic.values()),
    )


def _simulated(sensor: RangingSensor) -> Lidar | Sonar:
    group = sensor.settings
    mount = group.x or 0.0, group.y or 0.0, group.yaw or 0.0
    if isinstance(group, LidarSettings):
        reach = max(Lidar.range_max, group.max_range)
        return Lidar(mount, range_max=reach, topic=group.topic, frame=sensor.name)
    return Sonar(mount, topic=group.topic, frame=sensor.name)
