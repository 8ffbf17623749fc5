# The layouts of lajoiepy/cslam_interfaces (Swarm-SLAM).
===
MSG: cslam_common_interfaces/InterRobotLoopClosure
uint32 robot0_keyframe_id
uint32 robot0_id
uint32 robot1_keyframe_id
uint32 robot1_id
bool success
geometry_msgs/Transform transform
===
MSG: cslam_common_interfaces/IntraRobotLoopClosure
uint32 keyframe0_id
uint32 keyframe1_id
bool success
geometry_msgs/Transform transform
===
MSG: cslam_common_interfaces/KeyframeOdom
uint32 id
nav_msgs/Odometry odom
sensor_msgs/NavSatFix gps
