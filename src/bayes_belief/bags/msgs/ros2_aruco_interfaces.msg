# The layout of JMU-ROBOTICS-VIVA/ros2_aruco.
===
MSG: ros2_aruco_interfaces/ArucoMarkers
std_msgs/Header header
int64[] marker_ids
geometry_msgs/Pose[] poses
