"""What acts between two points: springs, dampers, hysteresis, friction and contact."""
