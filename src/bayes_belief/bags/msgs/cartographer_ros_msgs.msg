# The layouts of cartographer-project/cartographer_ros.
===
MSG: cartographer_ros_msgs/LandmarkList
std_msgs/Header header
LandmarkEntry[] landmarks
===
MSG: cartographer_ros_msgs/LandmarkEntry
string id
geometry_msgs/Pose tracking_from_landmark_transform
float64 translation_weight
float64 rotation_weight
