# TurtleBot3 Burger on Jazzy or later. On Humble, the response's type is geometry_msgs/msg/Twist.
# Its base keeps the last command for ever: give it a watchdog (docs/safety.md).
/**:
  ros__parameters:
    autostart: false  # true lets the robot move as soon as the node starts
    stand_in: turtlebot3
    rate: 5.0
    robot:
      radius: 0.13  # its rear corners are 0.124 m from the middle of the axle
      deceleration: 1.0
    stimuli: [lidar]
    lidar:
      topic: scan
      type: sensor_msgs/msg/LaserScan
      sectors: 9
      field_of_view: 3.14
      max_range: 3.0
      x: -0.032
    response:
      topic: cmd_vel
      type: geometry_msgs/msg/TwistStamped
      fields: [linear.x, angular.z]
      low: [0.0, -1.5]
      high: [0.22, 1.5]  # its limits are 0.22 m/s and 2.84 rad/s
    reward:
      topic: reward
    task:
      kind: obstacle
