# The layouts of NVIDIA-ISAAC-ROS/isaac_ros_common 4.4.
===
MSG: isaac_ros_apriltag_interfaces/AprilTagDetectionArray
std_msgs/Header header
AprilTagDetection[] detections
===
MSG: isaac_ros_apriltag_interfaces/AprilTagDetection
string family
int32 id
geometry_msgs/Point center
geometry_msgs/Point[4] corners
geometry_msgs/PoseWithCovarianceStamped pose
