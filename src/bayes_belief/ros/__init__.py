"""The live node. Outside `lab`, this is the only part that imports rclpy."""
