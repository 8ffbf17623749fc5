# The layouts of MIT-SPARK/pose_graph_tools (Kimera).
===
MSG: pose_graph_tools_msgs/PoseGraph
std_msgs/Header header
PoseGraphNode[] nodes
PoseGraphEdge[] edges
===
MSG: pose_graph_tools_msgs/PoseGraphNode
std_msgs/Header header
int32 robot_id
uint64 key
geometry_msgs/Pose pose
===
MSG: pose_graph_tools_msgs/LoopClosures
uint16 publishing_robot_id
uint16 destination_robot_id
PoseGraphEdge[] edges
===
MSG: pose_graph_tools_msgs/PoseGraphEdge
std_msgs/Header header
uint64 key_from
uint64 key_to
int32 robot_from
int32 robot_to
int32 type
geometry_msgs/Pose pose
float64[36] covariance
