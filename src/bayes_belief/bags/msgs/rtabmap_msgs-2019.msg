# Info before May 2020, with no wm_state either.
===
MSG: rtabmap_msgs/Info
std_msgs/Header header
int32 ref_id
int32 loop_closure_id
int32 proximity_detection_id
geometry_msgs/Transform loop_closure_transform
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
