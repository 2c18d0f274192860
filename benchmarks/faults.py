"""The fault campaign, false alarms, and cars and omnidirectional robots under the guard."""

from common import SEEDS, data, main, map_file  # isort: skip

import json
import sys
from collections import Counter, defaultdict
from itertools import chain

import numpy as np
from joblib import Parallel, delayed
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from driving import DEMO_MAPS
from fault_robots import parameters_of, settings_of
from fault_runs import STUCK_TIME, longest_stay, run, verdict
from fault_world import Scenario
from ltree_ros.cli.init import survey_bag
from ltree_ros.robot.control.loop import ControlLoop
from ltree_ros.robot.settings.draft import Draft
from ltree_ros.robot.warm_up import warm_up
from ltree_ros.training.learning import Recipe

FIRST_SEED = 500_000  # development used lower seeds


def maps():
    names = (*DEMO_MAPS, "willow", "depot", "stata_basement_yaw", "columbia_ascii_pgm")
    return ["arena", "rooms", *map(map_file, names)]


def tally(scenario, result):
    """What went wrong in one run, which is also printed; and the delays in naming its faults."""
    failures, delays = verdict(result)
    if failures:
        print(scenario.describe(), json.dumps(failures, default=int), file=sys.stderr)
    counts = {"runs": 1, "faults": len(scenario.faults), "steps learned": len(result.learned)}
    return failures + Counter(counts | {"runs with a failure": bool(failures)}), delays


def pooled(tallies):
    counts, delays = zip(*tallies, strict=True)
    quantiles = np.quantile(np.concatenate(delays), [0.5, 0.99])
    return dict(sum(counts, Counter()), median_naming_s=quantiles[0], p99_naming_s=quantiles[1])


def _faulty_runs(seeds):
    # Drawn here, since a fault knows its sensor by identity, which pickling would lose.
    scenarios = (Scenario.drawn(seed, maps()) for seed in seeds)
    return [tally(scenario, run(scenario)) for scenario in scenarios]


def _by_robot(runs):
    """The seeds of each kind of robot. One process runs them, and so trains its model only once."""
    kinds = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + runs):
        scenario = Scenario.drawn(seed, maps())
        kinds[scenario.drive, scenario.sensors].append(seed)
    return list(kinds.values())


def campaign(runs=1000):
    return pooled(chain.from_iterable(Parallel(-1)(map(delayed(_faulty_runs), _by_robot(runs)))))


def _sound_run(seed):
    result = run(Scenario.drawn(seed, maps(), most_faults=0, seconds=600))
    phantoms = int((np.diff([-9, *result.phantom_stops]) > 1).sum())
    excused = [excuse or "in view" for _, _, excuse in result.robot.contacts]
    counts = Counter(reason.partition(";")[0] for _, reason in result.stops)
    return (
        counts
        + Counter({"hours": 1 / 6, "a mover that was not there": phantoms})
        + Counter(f"contacts, {each}" for each in excused)
    )


def false_alarms():
    """Ten robot-hours of the campaign's robots with no fault, and so only jitter."""
    return sum(Parallel(-1)(delayed(_sound_run)(2 * FIRST_SEED + k) for k in range(60)), Counter())


def bag_alarms(path):
    """Each stop that the bag's scans, odometry and transforms would cause, by its reason."""
    changes = {"reward.sparse": True, "rate": Draft(survey_bag(path)).value("rate")}
    loop = ControlLoop(settings_of(parameters_of("differential", "lidar", **changes)))
    inputs = {f"/{each.topic.lstrip('/')}": each for each in loop.inputs if each.name != "clock"}
    stops, has_driven = Counter(), False
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        connections = [each for each in reader.connections if each.topic in inputs]
        for connection, time, raw in reader.messages(connections):
            now, message = time / 1e9, reader.deserialize(raw, connection.msgtype)
            loop.receive(inputs[connection.topic], message, now)
            if loop.is_triggered and loop.pace.is_due(now):
                loop.sense(now)
            else:
                loop.watch(now)
            loop.is_triggered = False
            stops[loop.waiting_for] += bool(has_driven and loop.waiting_for)
            has_driven = not loop.waiting_for
    return +stops if has_driven else stops + Counter([loop.waiting_for])


def bags():
    return {path.name: bag_alarms(path) for path in sorted(data("bags").iterdir())}


def _sonar_collisions(seed):
    training = Recipe(config="sonar", changes={"seed": seed}).start()
    training.run(3000)
    return training.collisions


def sonar():
    """Collisions in the first five minutes of the robot with one sonar."""
    counts = Parallel(-1)(delayed(_sonar_collisions)(seed) for seed in SEEDS)
    return {"mean": np.mean(counts), "most": max(counts)}


def _learning_run(drive, name, seed):
    result = run(Scenario(seed, map_file(name), drive, seconds=600))
    return (
        len(result.robot.contacts),
        longest_stay(np.array(result.path)),
        result.robot.body.distance,
    )


def drives(seeds=SEEDS):
    """Ten minutes of learning from nothing."""
    figures = {}
    for drive in "car", "car by Twist", "omnidirectional":
        for name in DEMO_MAPS:
            runs = Parallel(-1)(delayed(_learning_run)(drive, name, seed) for seed in seeds)
            contacts, stays, metres = np.transpose(runs)
            figures[f"{drive}, {name}"] = {
                "collisions": contacts.sum(),
                "runs_stuck": (stays >= STUCK_TIME).sum(),
                "longest_stay_s": stays.max(),
                "mean_speed": metres.mean() / 600,
            }
    return figures


if __name__ == "__main__":
    warm_up()
    main(__doc__, campaign, false_alarms, bags, drives, sonar)
