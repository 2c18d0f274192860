import math

import numpy as np
import pytest
from PIL import Image

from ltree_sim.errors import WorldError
from ltree_sim.maps import load_map
from ltree_sim.physics import cast_rays
from ltree_sim.world import World

DESCRIPTION = """image: map.png
resolution: 0.5
origin: [1.0, 2.0, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


def write_map(folder, pixels, description=DESCRIPTION, dtype=np.uint8, encoding="utf-8"):
    Image.fromarray(np.array(pixels, dtype)).save(folder / "map.png")
    (folder / "map.yaml").write_bytes(description.encode(encoding))
    return folder / "map.yaml"


@pytest.mark.filterwarnings("ignore:.*grey 205")
@pytest.mark.parametrize(
    ("name", "counts"),
    {
        "turtlebot3_world": (7_939, 795, 138_722),
        "depot": (179_481, 5_947, 0),
        "warehouse": (1_422_292, 30_951, 230_801),
        "tb3_sandbox": (7_903, 870, 138_683),
        "aws_small_house": (63_021, 3_442, 183_537),
        "willow": (109_207, 544, 234_377),
        "columbia_ascii_pgm": (43_024, 109_212, 14),
        "stata_basement_yaw": (310_278, 18_384, 1_920_338),
        "carter_warehouse_rgba": (225_603, 13_889, 132_988),
        "depot_speed_scale": (123_746, 3_735, 0),
        "random_100m_negate": (3_586_940, 413_060, 0),
        "turtlebot3_absolute_path": (7_903, 870, 138_683),
    }.items(),
)
def test_public_maps_load_with_their_cell_counts(data, name, counts):
    cells = load_map(next((data / "maps" / name).glob("*.yaml"))).cells
    assert tuple((cells == value).sum() for value in (0, 100, -1)) == counts


@pytest.mark.parametrize(
    ("change", "pixels", "cells"),
    [
        (("", ""), [[0, 205, 254]], [100, -1, 0]),
        (("negate: 0", "negate: true"), [[0, 128, 254]], [0, -1, 100]),
        (("negate: 0", "negate: 0\nmode: Scale"), [[0, 147, 254]], [100, 50, 0]),
        (("negate: 0", "negate: 0\nmode: raw"), [[[0, 0], [40, 9], [101, 255]]], [0, 40, -1]),
        (("", ""), [[[254, 254, 254, 255], [254, 254, 254, 254], [0, 0, 0, 255]]], [0, -1, 100]),
    ],
)
def test_modes_negation_and_transparency(tmp_path, change, pixels, cells):
    assert (
        load_map(write_map(tmp_path, pixels, DESCRIPTION.replace(*change))).cells[0].tolist()
        == cells
    )


def test_sixteen_bit_images_are_scaled(tmp_path):
    path = write_map(tmp_path, [[0, 205 * 257, 65535]], dtype=np.uint16)
    assert load_map(path).cells[0].tolist() == [100, -1, 0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_description_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = write_map(tmp_path, [[0, 254]], DESCRIPTION.replace("\n", "\r\n"), encoding=encoding)
    assert load_map(path).origin == (1, 2, 0)


def test_unknown_grey_turning_free_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="grey 205 counts as free"):
        load_map(write_map(tmp_path, [[205]], DESCRIPTION.replace("0.196", "0.25")))


def test_the_image_is_flipped_then_turned_about_its_origin(tmp_path):
    # Only the bottom row's last two cells are free; a quarter turn lays that row along +y.
    turned = DESCRIPTION.replace("2.0, 0]", f"2.0, {math.pi / 2}]")
    world = World.open(write_map(tmp_path, [[0, 205, 0], [0, 254, 254]], turned))
    ranges = cast_rays(world.clearance, world.frame, 0.9, 2.7, np.arange(4) * math.pi / 2, 9.0)
    assert ranges == pytest.approx([0.1, 0.8, 0.4, 0.2], abs=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("resolution: 0.5", "resolution: 0,5"), "resolution"),
        (("resolution: 0.5\n", ""), "resolution: Field required"),
        (("map.png", "gone.png"), "image: cannot read 'gone.png'"),
        (("map.png", "map.yaml"), "image: cannot read"),
        (("2.0, 0]", "2.0"), "not valid YAML"),
        (("0.196", "0.9"), "free_thresh"),
        ((DESCRIPTION, ""), "not a Nav2 map"),
        (("", ""), "no free cell"),
    ],
)
def test_bad_maps_name_the_entry(tmp_path, change, cause):
    with pytest.raises(WorldError, match=cause):
        World.open(write_map(tmp_path, [[0]], DESCRIPTION.replace(*change)))
