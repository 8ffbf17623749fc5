# The layouts of pal-robotics/aruco_ros 5.0.
===
MSG: aruco_msgs/MarkerArray
std_msgs/Header header
Marker[] markers
===
MSG: aruco_msgs/Marker
std_msgs/Header header
uint32 id
geometry_msgs/PoseWithCovariance pose
float64 confidence
