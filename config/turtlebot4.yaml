# TurtleBot 4 on Jazzy or later. On Humble, the response's type is geometry_msgs/msg/Twist.
# The Create 3's reflexes override commands: see "TurtleBot 4" in docs/real-robot.md.
/**:
  ros__parameters:
    autostart: false  # true lets the robot move as soon as the node starts
    stand_in: turtlebot4
    rate: 10.0
    robot:
      radius: 0.175
      deceleration: 0.8
    stimuli: [lidar]
    lidar:
      topic: scan
      type: sensor_msgs/msg/LaserScan
      sectors: 9
      field_of_view: 3.14
      max_range: 3.0
      min_range: 0.2  # the posts of its tower
      x: -0.04
      yaw: 1.5708
    response:
      topic: cmd_vel
      type: geometry_msgs/msg/TwistStamped
      fields: [linear.x, angular.z]
      low: [0.0, -1.9]  # the base limits reversing, so it is left out
      high: [0.3, 1.9]
      acceleration: [0.9, 7.7]
    reward:
      topic: reward
    task:
      kind: obstacle
