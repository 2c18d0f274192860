"""`ltree sim`."""

from argparse import Namespace

from ltree_ros.cli.ros import require_ros


def sim(options: Namespace) -> None:
    require_ros()
    from ltree_ros.nodes.process import ros_process
    from ltree_ros.nodes.simulation import Simulation
    from ltree_ros.shipped import find_config
    from ltree_ros.training.robot_env import RobotEnv
    from ltree_sim.world import DEFAULT_WORLD

    with ros_process(options.ros_args) as process:
        process.files[:0] = [str(find_config(options.config))] if options.config else []
        env = RobotEnv(process.settings("/controller"), options.map or DEFAULT_WORLD)
        simulation = Simulation(
            env.ready_body(), env.robot.topics, 1.0 if options.speed is None else options.speed
        )
        simulation.run(process, simulation.log_progress)
