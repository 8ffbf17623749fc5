# The layouts of usrl-uofsc/stag_ros.
===
MSG: stag_ros/STagMarkerArray
STagMarker[] stag_array
===
MSG: stag_ros/STagMarker
std_msgs/Header header
std_msgs/Int32 id
geometry_msgs/Pose pose
