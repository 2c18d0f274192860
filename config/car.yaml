# A simulated car, driven by a speed and a steering angle: drive fast, and keep clear of things.
# For ackermann_msgs/msg/AckermannDriveStamped, add `fields: [speed, steering_angle]`.
/**:
  ros__parameters:
    autostart: false  # true lets the robot move as soon as the node starts
    rate: 10.0
    robot:
      footprint: "[[0.33, 0.12], [-0.07, 0.12], [-0.07, -0.12], [0.33, -0.12]]"  # from the rear axle
      wheelbase: 0.26
      deceleration: 1.5
    learner:
      horizon: 3.0  # it cannot turn on the spot, so it must look further ahead
    stimuli: [lidar]
    lidar:
      topic: scan
      type: sensor_msgs/msg/LaserScan
      sectors: 11
      field_of_view: 3.8
      max_range: 3.0
    response:
      topic: drive
      type: std_msgs/msg/Float64MultiArray
      low: [-0.2, -0.55]  # m/s and rad; it can back out of a corner only if it may reverse
      high: [0.5, 0.55]
    reward:
      topic: reward
    task:
      kind: obstacle
      bumper_topic: bumper
