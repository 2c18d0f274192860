import resource
import signal
import sys

from rig import is_still

from helpers import assert_refused, ltree, ltree_json
from ltree_ros import Agent

FAILING_REGROWTH = """
import sys
from ltree_ros.agent import agent
from ltree_ros.cli import main
regrow = agent.regrow
agent.regrow = lambda rows, *rest: regrow(rows, *rest) if len(rows) < 70 else 1 / 0
sys.exit(main(["node", *sys.argv[1:]]))
"""


def saved_steps(rig):
    return Agent.load(rig.model).steps if rig.model.exists() else 0


def test_it_saves_as_it_goes_survives_a_kill_and_says_that_it_resumes(rig):
    controller, _ = rig.start_driving(save_interval=0.05)
    rig.wait(lambda: saved_steps(rig) > 60)
    controller.stop(signal.SIGKILL)
    kept = saved_steps(rig)
    resumed, _ = rig.start_driving()
    assert f"resumed {rig.model}: {kept} steps" in resumed.output
    assert resumed.stop() == 0 and saved_steps(rig) > kept
    assert not list(rig.folder.glob(".*.part"))


def test_a_second_node_and_a_changed_sensor_are_refused(rig):
    controller, _ = rig.start_driving()
    assert_refused(ltree("node", *rig.arguments(rig.settings_file())), "in use by another process")
    controller.stop()
    before = rig.model.read_bytes()
    changed = ltree("node", *rig.arguments(rig.settings_file(lidar__field_of_view=6.28)))
    assert_refused(changed, "lidar.field_of_view = 3.8", "say 6.28")
    assert rig.model.read_bytes() == before


def test_a_full_disk_leaves_the_last_good_model_and_the_robot_under_control(rig):
    controller, commands = rig.start_driving(save_interval=0.2, log=None)
    rig.wait(lambda: saved_steps(rig) > 30)
    resource.prlimit(controller.popen.pid, resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
    rig.wait_for_log(controller, "the save failed", "the last good model is kept")
    kept = saved_steps(rig)
    rig.wait_for_motion(commands)
    resource.prlimit(controller.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    rig.wait(lambda: saved_steps(rig) > kept > 30)


def test_a_folder_that_cannot_be_written_any_more_is_reported(rig):
    folder = rig.folder / "models"
    controller, commands = rig.start_driving(save_interval=0.2, model=str(folder / "model.npz"))
    rig.wait((folder / "model.npz").exists)
    controller.popen.send_signal(signal.SIGSTOP)
    folder.rename(rig.folder / "moved")
    folder.touch()  # permissions would not stop root
    controller.popen.send_signal(signal.SIGCONT)
    rig.wait_for_log(controller, "the save failed")
    rig.wait_for_motion(commands)
    assert controller.stop() == 2
    rig.idle(0.5)
    assert is_still(commands[-1]) and Agent.load(rig.folder / "moved/model.npz").steps > 0


def test_a_failed_regrowth_is_reported_and_the_last_tree_keeps_driving(rig):
    controller, commands = rig.start_driving(program=[sys.executable, "-c", FAILING_REGROWTH])
    rig.wait_for_log(controller, "the regrowth failed: division by zero")
    rig.wait_for_motion(commands)
    assert controller.stop() == 0 and Agent.load(rig.model).policy is not None


def test_services_save_freeze_resume_and_start_afresh(rig):
    ltree_json("train", "--out", rig.model, "--steps", 500)
    _, commands = rig.start_driving(save_interval=1000)
    assert rig.call("freeze").success and rig.call("save").success
    frozen = rig.wait(lambda: saved_steps(rig) > 500 and saved_steps(rig))
    assert not rig.call("start_afresh").success
    rig.idle(1)
    assert rig.call("save").success
    rig.idle(1)
    assert saved_steps(rig) == frozen
    assert rig.call("resume").success
    rig.idle(1)
    kept = rig.call("start_afresh").message.split()[-1]
    assert Agent.load(kept).steps > frozen and not rig.model.exists()
    rig.wait_for_motion(commands)
    rig.call("save")
    assert rig.wait(lambda: saved_steps(rig)) < 500


def test_a_frozen_node_needs_no_reward_and_never_writes(rig):
    ltree_json("train", "--out", rig.model, "--steps", 500)
    before = rig.model.read_bytes()
    controller, commands = rig.start_driving(mode="frozen")
    del rig.streams["reward"]
    rig.idle(2)
    rig.wait_for_motion(commands)
    assert controller.stop() == 0 and rig.model.read_bytes() == before
