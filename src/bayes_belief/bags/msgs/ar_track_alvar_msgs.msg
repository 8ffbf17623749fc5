# The layouts of ros-perception/ar_track_alvar.
===
MSG: ar_track_alvar_msgs/AlvarMarkers
std_msgs/Header header
AlvarMarker[] markers
===
MSG: ar_track_alvar_msgs/AlvarMarker
std_msgs/Header header
uint32 id
uint32 confidence
geometry_msgs/PoseStamped pose
