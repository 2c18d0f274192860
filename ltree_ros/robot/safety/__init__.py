"""What keeps the robot safe: obstacles from all sensors, the guard, and the supervisor."""
