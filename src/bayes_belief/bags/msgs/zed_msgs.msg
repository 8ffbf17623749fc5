# The layouts of stereolabs/zed-ros2-interfaces.
===
MSG: zed_msgs/ObjectsStamped
std_msgs/Header header
Object[] objects
===
MSG: zed_msgs/Object
string label
int16 label_id
string sublabel
float32 confidence
float32[3] position
float32[6] position_covariance
float32[3] velocity
bool tracking_available
int8 tracking_state
int8 action_state
BoundingBox2Di bounding_box_2d
BoundingBox3D bounding_box_3d
float32[3] dimensions_3d
bool skeleton_available
int8 body_format
BoundingBox2Df head_bounding_box_2d
BoundingBox3D head_bounding_box_3d
float32[3] head_position
Skeleton2D skeleton_2d
Skeleton3D skeleton_3d
===
MSG: zed_msgs/BoundingBox2Di
Keypoint2Di[4] corners
===
MSG: zed_msgs/BoundingBox2Df
Keypoint2Df[4] corners
===
MSG: zed_msgs/BoundingBox3D
Keypoint3D[8] corners
===
MSG: zed_msgs/Keypoint2Di
uint32[2] kp
===
MSG: zed_msgs/Keypoint2Df
float32[2] kp
===
MSG: zed_msgs/Keypoint3D
float32[3] kp
===
MSG: zed_msgs/Skeleton2D
Keypoint2Df[70] keypoints
===
MSG: zed_msgs/Skeleton3D
Keypoint3D[70] keypoints
