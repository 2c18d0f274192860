from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("rclpy") else ["*"]


@pytest.fixture(scope="session")
def ros():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, tmp_path):
    from rig import Rig

    rig = Rig(tmp_path)
    yield rig
    rig.close()
