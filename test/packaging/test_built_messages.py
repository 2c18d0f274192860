"""The messages of build_messages.py are the ones that real robots use."""

import json
import sys
from pathlib import Path

import pytest

# From builds of the published packages.
HASHES = {
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "ackermann_msgs/msg/AckermannDrive": (
        "acf287a224a947dd1b0b87d6d76cdb73f497b0237b8fc73be2173b2ebbb82c99"
    ),
    "ackermann_msgs/msg/AckermannDriveStamped": (
        "48ca7612a08d3bb72744fd98b71b7cf2ea24c6ad50fa4e1aa0bbad963c90d8cf"
    ),
}


@pytest.mark.parametrize("name", HASHES)
def test_a_built_message_has_the_published_type_hash(name):
    if not Path(sys.prefix, "share", name.split("/")[0]).is_dir():
        pytest.skip("the messages are not built into this environment")
    description = json.loads(Path(sys.prefix, "share", f"{name}.json").read_text())
    assert {"type_name": name, "hash_string": f"RIHS01_{HASHES[name]}"} in description[
        "type_hashes"
    ]
