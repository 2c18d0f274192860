import ast
import subprocess
import sys

from helpers import ROOT
from ltree_ros.compiled import kernel

WARMTH = """
import gc, numba, numpy as np
from ltree_ros import Agent
from ltree_ros.robot.warm_up import warm_up
from ltree_ros.training.learning import Recipe

def signatures():
    kernels = [o for o in gc.get_objects() if isinstance(o, numba.core.dispatcher.Dispatcher)]
    ours = [k for k in kernels if str(k.py_func.__module__).startswith("ltree_ros")]
    return {(k.__name__, str(s)) for k in ours for s in k.signatures}

warm_up(predicting=True)
warm = signatures()
polygon = {"robot.radius": None, "robot.footprint": "[[0.2, 0.1], [-0.2, 0.1], [0, -0.2]]"}
for config, changes in [("turtlebot3", {}), ("goal", polygon), ("arm", {"learner.critic": False})]:
    Recipe(config=config, changes=changes).start().run(300)
for config in "sonar", "car":
    Recipe(config=config).start().run(300)
for width in (1, 50):
    agent, rng = Agent([0] * width, [1] * width, [-1], [1]), np.random.default_rng(0)
    for step in range(400):
        stimulus = np.where(rng.random(width) < 0.02, np.nan, rng.random(width))
        agent.observe(np.cos(9 * agent.act(stimulus)[0]), stimulus)
    agent.propose(stimulus, 3, rng), agent.explain(stimulus)
assert signatures() == warm, signatures() - warm
"""


def test_nothing_is_compiled_after_the_warm_up():
    result = subprocess.run([sys.executable, "-c", WARMTH], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_kernel_calls_no_kernel_of_another_file():
    files = {}
    for path in [*ROOT.glob("ltree_ros/**/*.py"), *ROOT.glob("sim/**/*.py")]:
        functions = [n for n in ast.parse(path.read_text()).body if isinstance(n, ast.FunctionDef)]
        files[path] = {
            f.name: f for f in functions if "kernel" in "".join(map(ast.dump, f.decorator_list))
        }
    everywhere = {name for kernels in files.values() for name in kernels}
    assert len(everywhere) > 30
    for path, kernels in files.items():
        calls = [n.func for f in kernels.values() for n in ast.walk(f) if isinstance(n, ast.Call)]
        assert {c.id for c in calls if isinstance(c, ast.Name)} & everywhere <= set(kernels), path


def test_a_kernel_with_no_place_for_a_cache_still_compiles_and_sees_nan():
    scope = {}
    exec("def is_nan(x): return x != x", scope)
    assert kernel(scope["is_nan"])(float("nan"))


def test_numba_failing_beside_an_old_coverage_is_explained(tmp_path):
    (tmp_path / "numba.py").write_text("raise AttributeError(\"module 'coverage' has no 'types'\")")
    command = [sys.executable, "-c", "import ltree_ros.compiled"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "pip install --upgrade coverage" in result.stderr


def test_imports_point_one_way():
    layers = ["tree predictive", "critic", "agent", "robot", "nodes training report", "cli"]
    ranks = {name: rank for rank, names in enumerate(layers) for name in names.split()}
    for path in [*ROOT.glob("ltree_ros/*/**/*.py"), *ROOT.glob("sim/*/*.py")]:
        own, tree = path.relative_to(ROOT).parts[1], ast.parse(path.read_text())
        for module in (n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)):
            top, _, layer = module.partition(".")
            layer = layer.split(".")[0]
            assert not (own == "ltree_sim" and top == "ltree_ros"), path
            assert top != "rclpy" or own in ("nodes", "ltree_sim"), path
            if top == "ltree_ros" and layer in ranks:
                assert layer == own or ranks[layer] < ranks[own], path
