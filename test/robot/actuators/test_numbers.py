import numpy as np

from bench import Bench, plain_settings
from ltree_ros.robot.messages import ARRAY


def test_an_effort_starts_gently_and_opens_to_its_whole_range():
    effort = {"topic": "out", "type": ARRAY, "low": [0], "high": [100]}
    bench, sent = Bench(plain_settings(response=effort, reward={"sparse": True})), []
    for _ in range(200):
        sent.append(bench.tick([100], it=[0.0])[0])
        bench.loop.actuator.experience = bench.now
    assert max(sent[:10]) <= 10.001 and sent[-1] == 100 and np.diff(sent).max() <= 1.001


def test_the_loop_counts_the_agents_own_experience():
    effort = {"topic": "out", "type": ARRAY, "low": [0], "high": [100]}
    bench = Bench(plain_settings(response=effort, reward={"sparse": True}))
    assert max(bench.tick(it=[0.0])[0] for _ in range(10)) <= 10
    bench.loop.agent.progress.time = 60.0
    assert max(bench.tick(it=[0.0])[0] for _ in range(30)) > 50
