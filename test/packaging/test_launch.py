"""The launch files and scripts of a built workspace, under the real `ros2`."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from uuid import uuid4

import pytest

from helpers import ROOT
from ltree_ros import Agent
from ltree_ros.robot.settings.parameter_file import load_settings

OBSTACLE = (ROOT / "config/obstacle.yaml").read_text()
PATIENCE = 240  # s; the installed kernels may have to be compiled


def has_package(name):
    command = ["ros2", "pkg", "prefix", name]
    return shutil.which("ros2") and subprocess.run(command, capture_output=True).returncode == 0


pytestmark = pytest.mark.skipif(not has_package("ltree_ros"), reason="needs a built workspace")


class Program:
    """In a process group of its own, so that an orphan can be seen, and ended."""

    def __init__(self, command, log, environment):
        self._log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env=os.environ | environment,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def finish(self):
        status = self.popen.wait(60)
        with pytest.raises(ProcessLookupError):
            os.killpg(self.popen.pid, 0)
        return status

    def stop(self):
        self.popen.send_signal(signal.SIGINT)
        return self.finish()


class Shell:
    def __init__(self, folder, node, executor):
        self.folder, self.node, self.executor, self.programs = folder, node, executor, []
        executor.add_node(node)

    def ros2(self, *arguments, **environment):
        log = self.folder / f"{len(self.programs)}.log"
        self.programs.append(Program(["ros2", *map(str, arguments)], log, environment))
        return self.programs[-1]

    def launch(self, name, *arguments, **environment):
        return self.ros2("launch", "ltree_ros", f"{name}.launch.py", *arguments, **environment)

    def wait_for_motion(self, topic, count, *programs):
        from geometry_msgs.msg import Twist

        speeds, deadline = [], time.monotonic() + PATIENCE
        self.node.create_subscription(Twist, topic, lambda m: speeds.append(m.linear.x), 100)
        while sum(speed > 0 for speed in speeds) < count:
            is_alive = all(program.popen.poll() is None for program in programs)
            assert is_alive and time.monotonic() < deadline, "".join(p.output for p in programs)
            self.executor.spin_once(timeout_sec=0.1)


@pytest.fixture
def shell(tmp_path):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor(context=context)
    shell = Shell(tmp_path, rclpy.create_node("probe", context=context), executor)
    yield shell
    for program in shell.programs:
        with suppress(ProcessLookupError):
            os.killpg(program.popen.pid, signal.SIGKILL)
        program.popen.wait()
    shell.node.destroy_node()
    rclpy.shutdown(context=context)


@pytest.fixture
def home(tmp_path):
    """An environment in which `~` is the test's folder, and the libraries are where they were."""
    return {"HOME": str(tmp_path), "LTREE_VENV": sys.prefix}


def assert_refused(launch, *words):
    assert launch.finish() == 1
    errors = [line for line in launch.output.splitlines() if not line.startswith("[INFO]")]
    assert len(errors) == 1 and all(word in errors[0] for word in words), launch.output
    assert "process started" not in launch.output


def test_the_launch_file_drives_the_robot(shell, tmp_path):
    model = tmp_path / "model.npz"
    launch = shell.launch("obstacle", "speed:=0", f"model:={model}")
    shell.wait_for_motion("/ltree_demo/cmd_vel", 300, launch)
    assert launch.stop() == 0 and Agent.load(model).steps > 250


def test_the_demo_reads_settings_from_home_and_keeps_off_their_topics(shell, tmp_path, home):
    real = f"/real_{uuid4().hex[:8]}"
    text = OBSTACLE.replace("topic: cmd_vel", f"topic: {real}/cmd_vel")
    (tmp_path / "my.yaml").write_text(text.replace("topic: scan", f"topic: {real}/scan"))
    launch = shell.launch("obstacle", "config:=~/my.yaml", "speed:=0", **home)
    shell.wait_for_motion(f"/ltree_demo{real}/cmd_vel", 20, launch)
    assert not [name for name, _ in shell.node.get_topic_names_and_types() if name.startswith(real)]
    assert launch.stop() == 0


@pytest.mark.parametrize("config", ["~/my.yaml", "my.yaml"])
def test_the_robots_launch_file_drives_a_simulator(shell, tmp_path, home, config):
    (tmp_path / "my.yaml").write_text(OBSTACLE)
    namespace = f"/robot_{uuid4().hex[:8]}"
    simulator = shell.ros2("run", "ltree_ros", "simulator", *ros_args("my.yaml", namespace))
    changes = [f"namespace:={namespace}", "autostart:=true", "model:=~/model.npz"]
    launch = shell.launch("robot", f"config:={config}", *changes, **home)
    shell.wait_for_motion(f"{namespace}/cmd_vel", 10, launch, simulator)
    assert launch.stop() == 0 and Agent.load(tmp_path / "model.npz").steps > 0


def ros_args(config, namespace):
    rules = ["-r", f"__ns:={namespace}", "-r", "/clock:=clock"]
    return ["--ros-args", "--params-file", config, *rules]


@pytest.mark.parametrize("name", ["obstacle", "arm"])
def test_the_controllers_own_dump_gives_its_settings_back(shell, tmp_path, name):
    config, namespace = ROOT / f"config/{name}.yaml", f"/robot_{uuid4().hex[:8]}"
    node, deadline = f"{namespace}/controller", time.monotonic() + PATIENCE
    controller = shell.ros2("run", "ltree_ros", "controller", *ros_args(config, namespace))
    dump = ""
    while "stimuli" not in dump:
        assert controller.popen.poll() is None and time.monotonic() < deadline, controller.output
        command = ["ros2", "param", "dump", "--no-daemon", node]
        dump = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout
    (tmp_path / "dump.yaml").write_text(dump)
    assert load_settings([tmp_path / "dump.yaml"], node=node) == load_settings([config])


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("obstacle", ["config:=~/none.yaml"], ["no file /", "/none.yaml"]),
        ("robot", ["config:=turtlebot"], ["no file /", "turtlebot3"]),
        ("robot", ["config:=obstacle", "autostart:=ture"], ["autostart", "true or false"]),
        ("obstacle", ["speed:=fast"], ["speed", "'fast'"]),
    ],
)
def test_a_wrong_argument_gets_one_line_and_starts_nothing(shell, name, arguments, words):
    assert_refused(shell.launch(name, *arguments), *words)


def test_without_rviz_one_line_says_so_and_nothing_starts(shell):
    if has_package("rviz2"):
        pytest.skip("RViz is installed")
    assert_refused(shell.launch("obstacle", "rviz:=true"), "RViz is not installed")
