"""One folder for each kind of belief. None knows of ROS or clocks: time is an argument."""
