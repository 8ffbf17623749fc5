# The layouts of AprilRobotics/apriltag_ros.
===
MSG: apriltag_ros/AprilTagDetectionArray
std_msgs/Header header
AprilTagDetection[] detections
===
MSG: apriltag_ros/AprilTagDetection
int32[] id
float64[] size
geometry_msgs/PoseWithCovarianceStamped pose
