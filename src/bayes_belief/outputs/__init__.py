"""The node's topics, built with no rclpy, so that a live node and a bag get the same."""
