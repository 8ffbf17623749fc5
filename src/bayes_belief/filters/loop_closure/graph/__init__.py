"""Pose-graph consistency: tests each loop closure against the odometry and the accepted closures."""
