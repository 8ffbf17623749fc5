# Two unrelated packages share this name: christianrauch/apriltag_msgs 2.0 (AprilTag...)
# and versatran01/apriltag (Apriltag...).
===
MSG: apriltag_msgs/AprilTagDetectionArray
std_msgs/Header header
AprilTagDetection[] detections
===
MSG: apriltag_msgs/AprilTagDetection
string family
int32 id
int32 hamming
float32 goodness
float32 decision_margin
Point centre
Point[4] corners
float64[9] homography
===
MSG: apriltag_msgs/Point
float64 x
float64 y
===
MSG: apriltag_msgs/ApriltagArrayStamped
std_msgs/Header header
Apriltag[] apriltags
===
MSG: apriltag_msgs/Apriltag
int32 id
string family
int32 hamming
int32 border
int32 bits
geometry_msgs/Point center
geometry_msgs/Point[4] corners
