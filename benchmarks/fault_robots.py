"""The drives and sensor sets of the fault campaign. Mountings are told only by the transforms."""

import math
from dataclasses import replace

from ltree_ros.robot import messages
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import nest, read_parameters
from ltree_ros.shipped import find_config
from ltree_ros.training.bodies import make_chassis
from ltree_sim.lidar import Lidar
from ltree_sim.sonar import Sonar

BOX = "[[0.22, 0.15], [-0.18, 0.15], [-0.18, -0.15], [0.22, -0.15]]"
BY_TWIST = {"response.type": messages.TWIST, "response.fields": ["linear.x", "angular.z"]}
DRIVES = {
    "differential": ("obstacle", {}),
    "box": ("obstacle", {"robot.radius": None, "robot.footprint": BOX, "response.low": [-0.2, -2]}),
    "omnidirectional": (
        "obstacle",
        {
            "response.fields": ["linear.x", "linear.y", "angular.z"],
            "response.low": [-0.3, -0.3, -2],
            "response.high": [0.5, 0.3, 2],
        },
    ),
    "car": ("car", {}),
    "car by Twist": (
        "car",
        BY_TWIST
        | {"robot.turning_radius": 0.43, "response.low": [-0.2, -1.2], "response.high": [0.5, 1.2]},
    ),
}


def _half(topic, frame, x, yaw):
    return Lidar((x, 0, yaw), 200, -1.75, 3.5, topic=topic, frame=frame)


def _sonars(*degrees):
    angles = map(math.radians, degrees)
    return tuple(
        Sonar(
            (0.1 * math.cos(a), 0.1 * math.sin(a), a),
            0.55,
            2.0,
            topic=f"sonar{k}",
            frame=f"sonar{k}",
        )
        for k, a in enumerate(angles)
    )


SENSOR_SETS = {
    "lidar": (Lidar(),),
    "backward lidar": (Lidar((-0.05, 0.0, math.pi)),),
    "off-centre lidar": (Lidar((0.1, -0.04, 0.4), dropouts=0.15, erratic=True),),
    "upside-down lidar": (Lidar((0.05, 0.0, 0.5), is_upside_down=True),),
    "short-sighted lidar": (Lidar(range_min=0.35),),
    "front lidar": (Lidar((0.1, 0, 0), 270, -2.35, 4.7),),
    "two lidars": (_half("scan", "front", 0.1, 0), _half("rear_scan", "rear", -0.06, math.pi)),
    "two frames": (_half("scan", "front", 0.1, 0), _half("shared", "rear", -0.06, math.pi)),
    "lidar and sonars": (Lidar(), *_sonars(0, 180)),
    "sonar ring": _sonars(0, 30, -30, 60, -60, 90, -90, 180),
}


def topic_of(sensor):
    return "scan" if sensor.topic == "shared" else sensor.topic


def parameters_of(drive, sensor_set, **changes):
    """Dotted parameters. Each topic of the set is a stimulus."""
    config, own = DRIVES[drive]
    parameters = read_parameters(find_config(config)) | own | {"response.topic": "drive"}
    parameters = {
        name: value for name, value in parameters.items() if not name.startswith("lidar.")
    }
    by_topic = {topic_of(sensor): sensor for sensor in SENSOR_SETS[sensor_set]}
    for topic, sensor in by_topic.items():
        parameters |= {f"{topic}.topic": topic, f"{topic}.type": sensor.type}
        if isinstance(sensor, Lidar):
            view = {"scan": (11, 3.8), "rear_scan": (5, 6.28)}[topic]
            parameters |= {f"{topic}.sectors": view[0], f"{topic}.field_of_view": view[1]}
    return parameters | {"stimuli": list(by_topic)} | changes


def settings_of(parameters):
    return Settings.from_parameters(nest(parameters))


def chassis_of(drive, sensor_set):
    chassis = make_chassis(settings_of(parameters_of(drive, sensor_set)))
    return replace(chassis, sensors=SENSOR_SETS[sensor_set])
