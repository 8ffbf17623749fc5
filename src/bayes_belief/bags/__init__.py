"""Reading and writing recordings: MCAP, sqlite3 and ROS 1 bags."""
