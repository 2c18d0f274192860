"""Build the message packages that the tests need, and that have no wheels, into this environment.

Run it with the Python of a virtual environment that has the `ros` and `messages` extras.
"""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

PACKAGES = {
    "tf2_msgs": {"TFMessage": ["geometry_msgs/TransformStamped[] transforms"]},
    "ackermann_msgs": {
        "AckermannDrive": [
            "float32 steering_angle",
            "float32 steering_angle_velocity",
            "float32 speed",
            "float32 acceleration",
            "float32 jerk",
        ],
        "AckermannDriveStamped": ["std_msgs/Header header", "AckermannDrive drive"],
    },
}
MANIFEST = """\
<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>Messages for the tests of ltree_ros</description>
  <maintainer email="maintainers@example.org">The ltree_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${{package}} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${{PROJECT_SOURCE_DIR}} msg/*.msg)
rosidl_generate_interfaces({name} ${{messages}} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def repair_include_folders():
    """The wheels name Python's and NumPy's headers where the machine that built them had them."""
    folders = f"{sysconfig.get_path('include')};{np.get_include()}"
    for file in Path(sys.prefix).glob("share/*/cmake/*__rosidl_generator_pyExport.cmake"):
        file.write_text(re.sub(r'(?<=INCLUDE_DIRECTORIES ")[^"]*', folders, file.read_text()))


def write_package(folder, name, messages):
    (folder / "msg").mkdir()
    for message, fields in messages.items():
        (folder / "msg" / f"{message}.msg").write_text("\n".join(fields) + "\n")
    (folder / "package.xml").write_text(MANIFEST.format(name=name))
    (folder / "CMakeLists.txt").write_text(CMAKE_LISTS.format(name=name))


def install_package(folder):
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "AMENT_PREFIX_PATH": sys.prefix,
        "CMAKE_PREFIX_PATH": sys.prefix,
    }
    options = [
        f"-DCMAKE_INSTALL_PREFIX={sys.prefix}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
    ]
    for step in ["-G", "Ninja", "-B", "build", *options], ["--build", "build", "-t", "install"]:
        result = subprocess.run(
            ["cmake", *step], cwd=folder, env=environment, capture_output=True, text=True
        )
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}The messages could not be built.")


def main():
    if sys.prefix == sys.base_prefix:
        sys.exit("This writes into Python's own folders, so run it in a virtual environment.")
    repair_include_folders()
    for name, messages in PACKAGES.items():
        with TemporaryDirectory() as folder:
            write_package(Path(folder), name, messages)
            install_package(folder)
        print(f"Built {name}.")


if __name__ == "__main__":
    main()
