# The layouts of ros-perception/vision_msgs 4. Version 3 has the same bytes.
===
MSG: vision_msgs/Detection2DArray
std_msgs/Header header
Detection2D[] detections
===
MSG: vision_msgs/Detection3DArray
std_msgs/Header header
Detection3D[] detections
===
MSG: vision_msgs/Detection2D
std_msgs/Header header
ObjectHypothesisWithPose[] results
BoundingBox2D bbox
string id
===
MSG: vision_msgs/Detection3D
std_msgs/Header header
ObjectHypothesisWithPose[] results
BoundingBox3D bbox
string id
===
MSG: vision_msgs/ObjectHypothesisWithPose
ObjectHypothesis hypothesis
geometry_msgs/PoseWithCovariance pose
===
MSG: vision_msgs/ObjectHypothesis
string class_id
float64 score
===
MSG: vision_msgs/BoundingBox2D
Pose2D center
float64 size_x
float64 size_y
===
MSG: vision_msgs/BoundingBox3D
geometry_msgs/Pose center
geometry_msgs/Vector3 size
===
MSG: vision_msgs/Pose2D
Point2D position
float64 theta
===
MSG: vision_msgs/Point2D
float64 x
float64 y
