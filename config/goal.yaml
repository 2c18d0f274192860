# Drive to the pose on `goal_pose`, in any frame that tf connects. The size and limits are
# those of the simulated robot: change them for yours.
/**:
  ros__parameters:
    autostart: false  # true lets the robot move as soon as it has a goal
    rate: 10.0
    robot:
      radius: 0.15
      deceleration: 1.0
    stimuli: [lidar, goal, motion]
    lidar:
      topic: scan
      type: sensor_msgs/msg/LaserScan
      sectors: 9
      field_of_view: 3.14
      max_range: 3.0
    goal:
      topic: goal_pose
      type: geometry_msgs/msg/PoseStamped
      pose_topic: odom
      tolerance: 0.3
    motion:
      topic: odom
      type: nav_msgs/msg/Odometry
    response:
      topic: cmd_vel
      type: geometry_msgs/msg/Twist
      fields: [linear.x, angular.z]
      low: [0.0, -2.0]
      high: [0.5, 2.0]
    reward:
      topic: reward
    task:
      kind: goal
