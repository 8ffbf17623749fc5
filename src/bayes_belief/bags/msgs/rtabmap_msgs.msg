# The layouts of introlab/rtabmap_ros.
===
MSG: rtabmap_msgs/Info
std_msgs/Header header
int32 ref_id
int32 loop_closure_id
int32 proximity_detection_id
int32 landmark_id
geometry_msgs/Transform loop_closure_transform
int32[] wm_state
int32[] posterior_keys
float32[] posterior_values
int32[] likelihood_keys
float32[] likelihood_values
int32[] raw_likelihood_keys
float32[] raw_likelihood_values
int32[] weights_keys
int32[] weights_values
int32[] labels_keys
string[] labels_values
string[] stats_keys
float32[] stats_values
int32[] local_path
int32 current_goal_id
MapGraph odom_cache
===
MSG: rtabmap_msgs/MapGraph
std_msgs/Header header
geometry_msgs/Transform map_to_odom
int32[] poses_id
geometry_msgs/Pose[] poses
Link[] links
===
MSG: rtabmap_msgs/Link
int32 from_id
int32 to_id
int32 type
geometry_msgs/Transform transform
float64[36] information
