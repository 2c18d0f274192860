import pytest

from helpers import ROOT, settings_with
from ltree_ros import InputError
from ltree_ros.robot.models import model_path
from ltree_ros.robot.settings import Settings
from ltree_ros.robot.settings.parameter_file import load_settings

TEXT = (ROOT / "config/obstacle.yaml").read_text()


def load(folder, text, encoding="utf-8", node="/controller"):
    (folder / "robot.yaml").write_bytes(text.encode(encoding))
    return load_settings([folder / "robot.yaml"], node=node)


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_shipped_settings_round_trip_and_move_nothing_unasked(path):
    settings = load_settings([path])
    assert Settings.from_parameters(settings.to_parameters()) == settings
    assert not settings.autostart and "\n/**:" in path.read_text()


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("\n", "\r\n", "utf-8-sig"),
        ("", "", "utf-16"),
        ("10.0", "10", "utf-8"),
        ("10.0", "1e1", "utf-8"),
        ("10.0", "'10'", "utf-8"),
        ("[0.0, -2.0]", "[0, -2.0]", "utf-8"),
        ("[lidar]", "lidar", "utf-8"),
        ("/**:", "controller:", "utf-8"),
        ("/**:", "/**/controller:", "utf-8"),
        ("/**:", "other:\n  ros__parameters: {x: 1}\n/robot/controller:", "utf-8"),
        ("sensor_msgs/msg/", "sensor_msgs/", "utf-8"),
        ("reward:\n      topic:", "reward.topic:", "utf-8"),
        ("      low:", "      acceleration: []\n      low:", "utf-8"),
    ],
)
def test_a_file_as_people_type_it_reads_like_the_clean_one(tmp_path, old, new, encoding):
    assert load(tmp_path, TEXT.replace(old, new), encoding, "/robot/controller") == settings_with()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sectors", "sectros", "lidar: unknown setting 'sectros'; did you mean 'sectors'"),
        ("rate:", "raet:", "did you mean 'rate'"),
        ("rate: 10.0", "rate: 10,5", "rate: .*'10,5'"),
        ("rate: 10.0", "rate: .nan", "rate: "),
        ("rate: 10.0", "rate: true", "rate: "),
        ("rate: 10.0", "rate: 10.0\n    rate: 5.0", "line 5: .*duplicate key"),
        ("    rate", "\trate", "line 4: not valid YAML"),
        ("[lidar]", "[laser]", "stimuli: 'laser' has no settings"),
        ("[0.5, 2.0]", "[0.5]", "response: `high` has 1 entries"),
        ("[0.5, 2.0]", "[0.5, -3]", "`low` must be below"),
        ("      radius: 0.15\n", "", "robot: give either"),
        ("      deceleration: 1.0\n", "", "robot.deceleration: this setting is required"),
        ("topic: scan", "topic: my scan", "lidar.topic: 'my scan' is not a valid topic"),
        ("ros__parameters", "ros_parameters", "no `ros__parameters`"),
        (
            "    task:\n      kind: obstacle\n      bumper",
            "  task:\n      bumper",
            "task: stands beside",
        ),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(tmp_path, TEXT.replace(old, new))
    assert "\n" not in str(refusal.value)


def test_unsafe_or_ambiguous_settings_are_refused():
    with pytest.raises(InputError, match="robot: the guard needs"):
        settings_with(robot__radius=None, robot__deceleration=None)
    with pytest.raises(InputError, match="make a position-controlled arm jump"):
        settings_with("arm", response__joints=None, response__max_speed=None)
    with pytest.raises(InputError, match="`max_speed` has 0 entries"):
        settings_with("arm", response__max_speed=None)


def test_an_alias_bomb_is_refused_quickly(tmp_path):
    levels = [
        f"a{n}: &a{n} {{{', '.join(f'k{k}: *a{n - 1}' for k in range(30))}}}" for n in range(1, 9)
    ]
    with pytest.raises(InputError, match="too many"):
        load(tmp_path, "\n".join(["a0: &a0 {}", *levels, TEXT]))


def test_default_models_do_not_mix():
    paths = {
        model_path(settings_with(), "/"),
        model_path(settings_with(), "/other"),
        model_path(settings_with(lidar__sectors=7), "/"),
        model_path(settings_with(reward__topic="praise"), "/"),
    }
    assert len(paths) == 4
    assert model_path(settings_with(lidar__topic="laser", rate=10), "/") in paths


def test_default_models_keep_the_names_that_the_released_version_gave_them():
    names = {"obstacle": "6a67809a92", "goal": "d7314b3860", "sonar": "122dbfb27a"}
    names |= {"arm": "0bba02d76b", "turtlebot3": "c075a7f6eb", "turtlebot4": "545a5e79cc"}
    for config, digest in names.items():
        assert model_path(settings_with(config), "/").name == f"model-{digest}.npz"


def test_a_footprint_may_be_a_flat_list():
    flat, nested = [0.2, 0.1, -0.2, 0.1, 0, -0.2], "[[0.2, 0.1], [-0.2, 0.1], [0, -0.2]]"
    first, second = (
        settings_with(robot__radius=None, robot__footprint=each) for each in (flat, nested)
    )
    assert first == second
    with pytest.raises(InputError, match="an x and a y for each corner"):
        settings_with(robot__radius=None, robot__footprint=flat[:-1])
