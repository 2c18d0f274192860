# A simulated robot that needs memory: its one range sensor loses sight of an obstacle before its
# body has passed it. The guard goes by that sensor and the bumper.
/**:
  ros__parameters:
    rate: 10.0
    robot:
      radius: 0.15
      deceleration: 1.0
    stimuli: [sonar, bumper]
    sonar:
      topic: range
      type: sensor_msgs/msg/Range
    bumper:
      topic: bumper
      type: std_msgs/msg/Bool
    response:
      topic: cmd_vel
      type: geometry_msgs/msg/Twist
      fields: [linear.x, angular.z]
      low: [0.0, -2.0]
      high: [0.5, 2.0]
    reward:
      topic: reward
    task:
      kind: obstacle
      bumper_topic: bumper
    learner:
      predict:
        events: ["sonar < 0.58"]  # it sees something
        classes: [1, 2]  # any speed; turning right or left
        depth: 2
        span: 3
