# The layouts of mgonzs13/yolo_ros.
===
MSG: yolo_msgs/DetectionArray
std_msgs/Header header
Detection[] detections
===
MSG: yolo_msgs/Detection
int32 class_id
string class_name
float64 score
string id
BoundingBox2D bbox
BoundingBox3D bbox3d
Mask mask
KeyPoint2DArray keypoints
KeyPoint3DArray keypoints3d
===
MSG: yolo_msgs/BoundingBox2D
Pose2D center
Vector2 size
===
MSG: yolo_msgs/Pose2D
Point2D position
float64 theta
===
MSG: yolo_msgs/Point2D
float64 x
float64 y
===
MSG: yolo_msgs/Vector2
float64 x
float64 y
===
MSG: yolo_msgs/BoundingBox3D
geometry_msgs/Pose center
geometry_msgs/Vector3 size
string frame_id
===
MSG: yolo_msgs/Mask
int32 height
int32 width
Point2D[] data
===
MSG: yolo_msgs/KeyPoint2DArray
KeyPoint2D[] data
===
MSG: yolo_msgs/KeyPoint2D
int32 id
Point2D point
float64 score
===
MSG: yolo_msgs/KeyPoint3DArray
KeyPoint3D[] data
string frame_id
===
MSG: yolo_msgs/KeyPoint3D
int32 id
geometry_msgs/Point point
float64 score
