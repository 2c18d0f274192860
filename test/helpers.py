"""Settings and message-shaped objects that several test files need."""

import json
import math
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace as Fields

import numpy as np

from ltree_ros.critic import Transitions
from ltree_ros.robot.settings.parameter_file import load_settings
from ltree_ros.shipped import find_config

ROOT = Path(__file__).resolve().parent.parent
LTREE = [sys.executable, "-m", "ltree_ros"]


def settings_with(config="obstacle", **changes):
    return load_settings([find_config(config)], dotted(changes))


def dotted(changes):
    return {name.replace("__", "."): value for name, value in changes.items()}


def scan_of(ranges, angle_min=-math.pi, sweep=2 * math.pi, range_min=0.05, range_max=10.0):
    return Fields(
        ranges=np.asarray(ranges, np.float32),
        angle_min=angle_min,
        angle_increment=sweep / max(len(ranges), 1),
        range_min=range_min,
        range_max=range_max,
    )


def wall_scan(distance, toward=0.0, beams=360, angle_min=-math.pi, sweep=2 * math.pi, **limits):
    """A wall at `distance`, whose nearest point is at the angle `toward`, in a 4 m round room."""
    facing = np.cos(angle_min + sweep / beams * np.arange(beams) - toward)
    ranges = np.minimum(distance / np.maximum(facing, 1e-9), 4.0)
    return scan_of(ranges, angle_min, sweep, **limits)


def steps_in(env, count, seed):
    """Smooth random play."""
    rng, space = np.random.default_rng(seed), env.action_space
    states, steps, drift = [env.reset(seed=seed)[0]], [], np.zeros(space.shape)
    for _ in range(count):
        drift = 0.7 * drift + 0.5 * rng.standard_normal(space.shape)
        unit = drift.clip(-1, 1)
        action = space.low + (space.high - space.low) * (unit + 1) / 2
        state, reward, terminated, truncated, _ = env.step(action)
        steps.append((len(states) - 1, unit, reward, terminated))
        states += [state, env.reset()[0]] if terminated or truncated else [state]
    return Transitions(np.array(states, float), *map(np.array, zip(*steps, strict=True)))


def ltree(*arguments, cwd=None, timeout=240):
    command = [*LTREE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=timeout)


def ltree_json(*arguments, **options):
    result = ltree(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_refused(result, *words):
    """One line that names the cause, a non-zero exit, and no traceback."""
    errors = [line for line in result.stderr.splitlines() if not line.startswith("[INFO]")]
    assert result.returncode == 2, result.stderr
    assert len(errors) == 1, result.stderr
    assert all(word in errors[0] for word in words), errors[0]
