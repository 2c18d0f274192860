"""Parameter files mean here what they mean to rclpy, which is asked where it is installed."""

import math

import pytest

from helpers import ROOT, settings_with
from ltree_ros import InputError
from ltree_ros.robot.settings.parameter_file import load_settings, parse_assignment, read_parameters

OBSTACLE = ROOT / "config/obstacle.yaml"


def section(name, *lines):
    return f"{name}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.yaml"
        path.write_text(text)
        return path

    return write


def read_by_rclpy(path, namespace):
    rclpy = pytest.importorskip("rclpy")
    from rclpy.signals import SignalHandlerOptions

    context = rclpy.Context()
    arguments = ["--ros-args", "--params-file", str(path)]
    rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(
            "controller",
            namespace=namespace,
            context=context,
            automatically_declare_parameters_from_overrides=True,
        )
        found = node.get_parameters_by_prefix("")
        node.destroy_node()
    finally:
        rclpy.shutdown(context=context)
    own = ("use_sim_time", "start_type_description_service")
    return {name: parameter.value for name, parameter in found.items() if name not in own}


def assert_read_like_rclpy(path, namespace="/"):
    ours = read_parameters(path, f"{namespace.rstrip('/')}/controller")
    theirs = read_by_rclpy(path, namespace)
    assert ours and repr(sorted(ours.items())) == repr(sorted(theirs.items()))


def test_values_have_the_types_that_rclpy_gives_them(write):
    values = [
        *("yes", "No", "ON", "off", "True", "FALSE", "tRue", "'yes'", '"1"', "!!str on", "!!str 5"),
        *("010", "-010", "08", "0", "0x1F", "-0X1f", "+3", "!!float 5", "!other 5", "&anchor 3"),
        *("1e3", "1.", ".5", "-.5E-2", ".inf", "-.INF", ".NaN", "inf", "-Infinity", "0x1.8p3"),
        *("1:30", "2024-01-01", "=", "<<", "1,5", "face", "two words", "~/a", "|-\n      5"),
        *("a\t# after a tab", "\t3", "[1, 0x2]", "[a, 'b']", "!!python/tuple\n    - 1.5"),
    ]
    lines = [f"v{index}: {value}" for index, value in enumerate(values)]
    assert_read_like_rclpy(write(section("/**", *lines, "on: 1", "010: 2", "y: 3", "null: 4")))


@pytest.mark.parametrize("namespace", ["/", "/a", "/a/b"])
def test_wildcards_match_and_win_as_in_rclpy(write, namespace):
    names = [
        *("/a/b/controller", "/a/controller", "controller", "/**", "/*", "'*'", "/*/*", "/**/*"),
        *("/a/**", "a/*", "/**/controller", "/*/controller", "/a/**/controller", "/**/b/**"),
        *("/a/b/controller/**", "/other", "/**/other", "/ab/**"),
    ]
    for order in names, names[::-1]:
        text = "".join(section(name, f"v{i}: 1", f"last: {i}") for i, name in enumerate(order))
        assert_read_like_rclpy(write(text), namespace)


@pytest.mark.parametrize(
    "text",
    [
        "/a:\n  b:\n    controller:\n      ros__parameters: {x: 1}\n" + section("other", "y: 1"),
        "/**:\n  controller:\n    ros__parameters: {x: 1}\n" + section("other", "y: 1"),
        "/:\n  a/b/controller:\n    ros__parameters: {x: 1}\n" + section("other", "y: 1"),
        section("/**", "x: 1") + section("/**", "y: 2"),
        section("/**", "x: 1") + section("/a/**", "x: 2", "y: 2") + section("/**", "y: 3"),
        section("/**", "x: 1", "x: 1", "group: {a: 1}", "group: {b: 2}", "group.c: 3"),
        section("/**", "group: {a: 1}", "group.a: 2"),
        "---\n" + section("/**", "x: 1") + "...\n---\n" + section("/**", "y: 2"),
    ],
)
def test_nested_and_repeated_groups_are_merged_as_in_rclpy(write, text):
    assert_read_like_rclpy(write(text), "/a/b")


@pytest.mark.parametrize("word", ["y", "Y", "yes", "On", "TRUE", "n", "N", "No", "off", "False"])
def test_a_switch_takes_every_word_that_ros_does(write, word):
    settings = load_settings([OBSTACLE, write(section("/**", f"autostart: {word}"))])
    assert settings.autostart == (word.lower() in ("y", "yes", "on", "true"))


def test_what_rclpy_refuses_but_people_write_is_read(write):
    lines = ["a: [x, y, on]", "b: y", "c: [0, -.inf]", "d: &d {e: 1, f: 1}", "g: {<<: *d, f: 2}"]
    assert read_parameters(write(section("/**", *lines, "h:"))) == {
        "a": ["x", "y", "on"],
        "b": "y",
        "c": [0, -math.inf],
        "d.e": 1,
        "d.f": 1,
        "g.e": 1,
        "g.f": 2,
        "h": None,
    }


@pytest.mark.parametrize("config", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_empty_text_is_unset_and_rclpys_own_parameters_are_passed_over(write, config):
    settings = load_settings([config])
    unset = [f"{name}: ''" for name, value, _ in settings.entries() if value in (None, ())]
    unset += [] if settings.robot else ["robot: {radius: '', footprint: '', deceleration: ''}"]
    own = ["start_type_description_service: true", "qos_overrides: {/clock: {depth: 1}}"]
    assert load_settings([config, write(section("/controller", *unset, *own))]) == settings


def test_empty_text_undoes_an_earlier_file(write):
    files = [OBSTACLE, write(section("/**", "model: a.npz")), write(section("/**", "model: ''"))]
    assert load_settings(files[:2]).model == "a.npz" and load_settings(files).model is None


def test_later_files_and_overrides_win_over_a_section_for_the_node(write):
    first = write(OBSTACLE.read_text() + section("/controller", "autostart: true"))
    assert load_settings([first]).autostart
    assert not load_settings([first, write(section("/**", "autostart: false"))]).autostart
    assert not load_settings([first], {"autostart": False}).autostart


def test_an_override_may_name_its_node():
    given = dict(map(parse_assignment, ["controller:rate:=5", "other:seed:=3"]))
    assert load_settings([OBSTACLE], given, "/robot/controller") == settings_with(rate=5)


@pytest.mark.parametrize("text", ["", section("/other/controller", "autostart: true")])
def test_a_further_file_that_is_not_for_the_node_is_skipped(write, text):
    with pytest.warns(UserWarning, match="no section for /controller"):
        assert load_settings([write(text), OBSTACLE]) == settings_with()


def test_a_lone_section_holds_beside_the_file_that_launch_writes(write):
    lone = write(OBSTACLE.read_text().replace("/**:", "/robot/controller:"))
    assert load_settings([lone, write(section("/**", "seed: 3"))]) == settings_with(seed=3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (section("/**", "a: 1") + section("/**", "a: 2"), "line 4: duplicate key 'a'"),
        (section("/**", "a: &a [*a]"), "line 3: the alias"),
        (section("/**", "[a]: 1"), "line 3: a name"),
        (section("/**", "a: 1", "\tb: 2"), "the tab in line 4"),
        (section("/**", "a:\xa01", "b: 2"), "the no-break space in line 3"),
        (section("/**", "a: \0"), "not valid YAML"),
        (section("/**", "a: " + "[" * 50 + "]" * 50), "nested too deeply"),
        (section("a", "x: 1") + section("b", "x: 1"), "none of /a, /b is for"),
    ],
    ids=["duplicate", "alias", "key", "tab", "space", "binary", "deep", "others"],
)
def test_an_ambiguous_or_broken_file_is_named_in_one_line(write, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_parameters(write(text))
    assert "\n" not in str(refusal.value)
