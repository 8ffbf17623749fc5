# Standard types that most bags need, which are quicker to read here than to load from rosbags.
===
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
===
MSG: std_msgs/Float64
float64 data
===
MSG: std_msgs/String
string data
===
MSG: std_msgs/Bool
bool data
