# The layouts of fictionlab/ros_aruco_opencv.
===
MSG: aruco_opencv_msgs/ArucoDetection
std_msgs/Header header
MarkerPose[] markers
BoardPose[] boards
===
MSG: aruco_opencv_msgs/MarkerPose
uint16 marker_id
geometry_msgs/Pose pose
===
MSG: aruco_opencv_msgs/BoardPose
string board_name
geometry_msgs/Pose pose
