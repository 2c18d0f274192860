"""The control loop, the assignment of rewards to its steps, and its background jobs."""
