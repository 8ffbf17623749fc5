# The layouts of SteveMacenski/slam_toolbox, from Lyrical on.
===
MSG: slam_toolbox/PoseGraph
std_msgs/Header header
GraphNode[] nodes
GraphEdge[] edges
===
MSG: slam_toolbox/GraphNode
int32 node_id
geometry_msgs/Pose pose
===
MSG: slam_toolbox/GraphEdge
int32 source_id
int32 target_id
geometry_msgs/Pose relative_pose
float64[9] covariance
